#!/bin/bash
# `faultline sim` gives each example scenario its verdict, the same for the same seed.
set -euo pipefail
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq

scenarios=$checkout/config/scenarios

# Every fault of a run: its kind and suspects. A link is its sending port, and <> means both ways.
declare -A verdicts=(
	[blackhole]='blackhole leaf1:swp1 (closed)'
	[blackhole-dscp]='blackhole leaf2:swp3'
	[blackhole-flows]='blackhole spine2:swp1'
	[blackhole-pattern]='blackhole leaf3:swp1'
	[corruption]='corruption leaf2:swp1'
	[dead-switch]='blackhole spine2'
	[down]='down leaf2:swp1<>'
	[five-faults]='blackhole leaf1:swp1; blackhole leaf6:swp2<>; loss leaf5:swp4; loss spine2:swp3; unreachable gpu20:eth2'
	[flap]='flap leaf2:swp1<>'
	[flowlets]='loss spine1:swp4'
	[healthy]=''
	[lag]='blackhole leaf2:swp1 leaf2:swp2'
	[latency]='latency leaf3:swp2'
	[limited-devices]='blackhole leaf4:swp1'
	[loop]='loop spine2'
	[loss]='loss leaf2:swp1<>'
	[miscabled]='miscabled leaf2:swp1<> leaf3:swp3<>'
	[mtu]='mtu leaf2:swp2'
	[older]='blackhole leaf3:swp1'
	[own-link]='telemetry probe:probe0'
	[silent-mirror]='telemetry spine1'
	[spray]='blackhole leaf5:swp2'
	[switch]='loss spine3'
	[two-planes]='blackhole leaf1:swp1; blackhole leaf6:swp3'
	[symmetric]='blackhole spine1:swp3'
	[undeclared-egress]='blackhole leaf2:swp1'
	[unreachable]='unreachable gpu01:eth1; unreachable gpu04'
)

verdict_of() {
	"$faultline" sim "$1" --json | jq -r '[.faults[] | select(.closed_reason != "merged") |
		[.kind] + ([(.unseen // .suspects)[] |
			.name // .from + (if .both_directions then "<>" else "" end)] | sort) +
		(if .state == "closed" then ["(closed)"] else [] end) | join(" ")] | sort | join("; ")'
}

for scenario in "$scenarios"/*.json; do
	name=$(basename "$scenario" .json)
	expected=${verdicts[$name]?no verdict is listed for $name}
	verdict=$(verdict_of "$scenario")
	[[ $verdict == "$expected" ]] || fail "$name: \"$verdict\" for \"$expected\""
	ok "$name: ${verdict:-no fault}"
done

run() {
	"$faultline" sim "$scenarios/blackhole.json" "$@"
}

check "a seed fixes the run" cmp <(run --seed 7 --json) <(run --seed 7 --json)
check "another seed gives another" \
	test "$(run --seed 7 --json | jq .faults)" != "$(run --seed 8 --json | jq .faults)"
run --json >"$work/out"
check "the JSON tells what was injected, what happened and what was covered" test "$(jq '
	.simulated and .injected[0].at == .faults[0].suspects[0] and
	.events[0].event == "opened" and .events[0].time_s > .injected[0].start_s and
	.events[-1].event == "closed" and .events[-1].fault == .faults[0] and
	.links == {total: 48, covered: 48} and .probes.lost > 0' "$work/out")" = true
run >"$work/out"
check "people are told that it is simulated" grep -q 'figures are simulated' "$work/out"
check "and see the fault open" grep -Eq 'opened +1 +blackhole +leaf1:swp1 to' "$work/out"

status=0
sed 's/leaf1:swp1/leaf1:swp99/' "$scenarios/blackhole.json" | "$faultline" sim - 2>"$work/err" || status=$?
check "an unknown port is refused" test "$status" = 2
check "with its line" grep -q 'line 7: faults\[0\].at: .*leaf1:swp99' "$work/err"

echo '{"topology": "fabric.json", "duration_s": 2}' >"$work/own.json"
cp "$checkout/config/topology.json" "$work/fabric.json"
check "a topology file is found beside its scenario" \
	test "$("$faultline" sim "$work/own.json" --json | jq '.probes.answered > 0')" = true
