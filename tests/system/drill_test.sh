#!/bin/bash
# `faultline drill` in the simulator: its mishaps, its verdicts and its refusals.
set -euo pipefail
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq

cat >"$work/scenario.json" <<-'EOF'
	{"fabric": {"pods": 1, "leaves": 4, "spines": 4, "cores": 0, "parallel": 1, "hosts": 4, "rails": 1},
	 "clear_after_s": 2, "telemetry": {"gnmi_period_s": 1}}
EOF
echo '{"steering": {"prove_s": 2, "hold_down_s": 3}}' >"$work/config.json"

# drill NAME STATUS ARGUMENT...: runs one, which must exit with that status, into NAME.json.
drill() {
	local status=0
	"$faultline" drill "$work/scenario.json" -c "$work/config.json" --epochs 1 --seconds 30 --json \
		"${@:3}" >"$work/$1.json" || status=$?
	check "the $1 drill exits with $2" test "$status" = "$2"
}

# holds TEXT NAME FILTER
holds() {
	check "$1" jq -e "$3" "$work/$2.json"
}

refuses() {
	local status=0
	"$faultline" drill "${@:2}" >/dev/null 2>"$work/error" || status=$?
	[[ $status == 2 ]] || fail "drill ${*:2} exits with $status"
	check "it refuses with: $1" grep -qF -- "$1" "$work/error"
}

drill steered 0 --min-goodput 80
holds "all six mishaps are injected, and marked as simulated" steered \
	'.simulated and (.mishaps | length) == 6 and .total.steps > 1000'
holds "a broken link is located, drained, and restored only after its repair" steered '
	[.trials[] | select(.mishap | test("link|restart")) | .after_s
	 | .detected <= .located and .located < .acted and .acted < .repaired and .repaired < .restored]
	== [true, true, true]'
holds "a gap in the telemetry is noticed, and causes no action" steered \
	'.trials[] | select(.mishap == "telemetry-gap") | .actions == 0 and .after_s.detected > 0'
holds "the five parts add up to what was lost" steered \
	'all(.trials[]; (.lost_s | add) - (1 - .goodput) * .after_s.ended | fabs < 0.02)'

drill unsteered 1 --no-steering --only lossy-link,dead-link --min-goodput 95
check "steering keeps more goodput than ECMP on a lossy link" jq -es \
	'map(.mishaps[] | select(.mishap == "lossy-link") | .worst_job) | .[0] > 0.9 and .[1] < 0.7' \
	"$work/steered.json" "$work/unsteered.json"

drill short 1 --only lossy-link --recovery 1
holds "a link that is still drained at the end fails the drill" short '.total.left_drained == 1'
drill again 1 --only lossy-link --recovery 1
check "a seed fixes the run" cmp "$work/short.json" "$work/again.json"

check "it prints a table for people" grep -q "lossy-link .* pass" < <(
	"$faultline" drill "$work/scenario.json" -c "$work/config.json" --epochs 1 --only lossy-link
)

refuses '"fire" is no mishap' --only dead-link,fire
refuses '--loss takes a number' --loss 0
refuses 'not both' "$work/scenario.json" --topology "$work/scenario.json"
echo '{"steering": {"capacity_floor": 2}}' >"$work/config.json"
refuses 'steering.capacity_floor' -c "$work/config.json"
