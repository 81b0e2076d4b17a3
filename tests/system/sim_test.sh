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
	[congestion]='congestion spine2:swp1 (closed)'
	[congestion-lossless]='congestion spine2:swp1'
	[corruption]='corruption leaf2:swp1'
	[crc-busy]='loss leaf2:swp1'
	[dead-switch]='blackhole spine2'
	[decay]='loss leaf2:swp1'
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
	[mtu-both-ways]='mtu leaf5:swp2<>'
	[older]='blackhole leaf3:swp1'
	[own-link]='telemetry probe:probe0'
	[own-link-lossy]='telemetry probe:probe0'
	[parallel-crc]='loss leaf2:swp1'
	[parallel-down]='down leaf2:swp1<>'
	[pfc-deadlock]='pfc-storm leaf2:swp1 leaf3:swp2 spine2:swp2 spine3:swp1'
	[pfc-storm]='pfc-storm gpu04:eth0 (closed)'
	[pfc-storm-port]='pfc-storm leaf2:swp1'
	[silent-mirror]='telemetry spine1'
	[spray]='blackhole leaf5:swp2'
	[spray-cable]='blackhole leaf0:swp5<>'
	[spray-unmirrored]=''
	[switch]='loss spine3'
	[symmetric]='blackhole spine1:swp3'
	[training]='loss gpu02:eth0'
	[two-planes]='blackhole leaf1:swp1; blackhole leaf6:swp3'
	[undeclared-egress]='blackhole leaf2:swp1'
	[unreachable]='unreachable gpu01:eth1; unreachable gpu04'
	[upset-counters]='loss leaf2:swp1'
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

# Whether a jq condition holds for a scenario's output.
tells() {
	test "$("$faultline" sim "$scenarios/$1.json" --json | jq "$2")" = true
}

check "CRC errors are quoted, though they came after the fault opened" tells crc-busy '
	all(.events[0].fault.evidence[]; test("CRC") | not) and all(.events[]; .fault.kind == "loss") and
	(.faults[0] | any(.evidence[]; test("^spine2:swp1 counted up to [0-9]+ CRC errors")) and
		any(.counters[]; .name == "crc_errors_per_s" and .port == "spine2:swp1"))'
check "a decay is a warning first, and keeps its id" tells decay '
	.events[0].fault.warning and (.faults | length == 1 and .[0].warning == null) and
	.events[0].time_s + 3 < first(.events[] | select(.fault.warning == null)).time_s'
check "nobody is told to drain a congested link" tells congestion '
	[.events[].fault | select(.kind == "congestion")] | length > 1 and all(.next_step | test("rain") | not)'
check "a deadlock says so, and its victims open no faults" tells pfc-deadlock '
	.faults | length == 1 and .[0].deadlock and (.[0].summary | test("deadlock"))'
check "stale counters are unknown, not clean" tells upset-counters '
	.faults[0].evidence | any(test("leaf2:swp1 .* unknown")) and all(test("silent") | not)'

check "a lossy NIC slows its job, and a slow GPU is only a straggler" tells training '
	(.jobs | map([.job, .state, .cause, (.stragglers | map(.rank) | sort)])) ==
	[["llama", "slowed", "network", []], ["alpaca", "slowed", "compute", [4, 5]]]'

share_settles() {
	jq '.duration_s = 90 | .faults[0].share = 0.1' "$scenarios/loss.json" |
		"$faultline" sim - --seed "$1" --json | jq -e '.faults[0].loss | . > 0.075 and . < 0.133' >/dev/null
}

for seed in 1 2 3 4 5 6; do
	check "a link's share of loss settles near the truth, seed $seed" share_settles $seed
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
