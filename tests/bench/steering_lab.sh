#!/bin/bash
# Goodput of real TCP transfers before and after Faultline drains a lossy link or ends a collision.
#
# Prints JSON lines for scripts/bench. Each repeat has a lab of its own. It measures in the observe
# stage, reloads into the apply stage, and measures the same transfers again once the hook is done.
set -u
exec {results}>&1 >&2
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/../system/lib.sh"
need_root

repeats=3
[[ ${FAULTLINE_BENCH_QUICK-} != 1 ]] || repeats=1
intervals=6 # of half a second, in one measurement
least_ratio=1.2

printed() {
	(($(wc -l <"$lines") >= $1))
}

# The Mb/s of all flows together, from the next whole interval on.
goodput() {
	local first=$(($(wc -l <"$lines") + 1))
	wait_for 60 paced printed $((first + intervals)) || fail "the transfers go on"
	head -n $((first + intervals)) "$lines" |
		jq -s ".[$first:] | (map(.bytes[]) | add) * 8e-6 / (map(.seconds) | add)"
}

# compare KIND: notes the goodput without and with an action of that kind.
compare() {
	local before after
	soon "$1 is advised" advice ".advice | any(.kind == \"$1\")"
	before=$(goodput) || exit
	configure '.steering.stage = "apply"'
	kill -HUP "$localizer"
	soon "and applied" actions ".actions | any(.kind == \"$1\" and .state == \"in-force\")"
	after=$(goodput) || exit
	echo "{\"before\": $before, \"after\": $after}" >>"$samples/$1"
}

try_drain() {
	start_transfer "$(flow_by swp1 gpu01 gpu03)"
	soon "the transfer's path is known" congestion '.flows.with_path == 1'
	lab break leaf0:swp1 --loss 20
	compare drain
}

try_place() {
	start_transfer "$(flow_by swp1 gpu01 gpu03)" "$(flow_by swp1 gpu02 gpu04)"
	compare place
}

# In a subshell, whose end takes the lab down.
repeat() (
	# shellcheck source=tests/system/steer_lib.sh
	source "$checkout/tests/system/steer_lib.sh"
	steer_lab_up 2 '{stage: "observe"}'
	start_services
	start_applier "${linux_hook[@]}"
	"try_$1"
)

# report KIND NAME PEER
report() {
	jq -c -s --arg name "$2" --arg peer "$3" '
		def rounded: . * 100 | round / 100;
		def median: sort | .[length / 2 | floor];
		(map(.after) | median) as $ours | (map(.before) | median) as $before |
		{name: $name, unit: "Mb/s", ours: ($ours | rounded), peer: ($before | rounded),
		 ratio: ($ours / ([$before, 0.01] | max) | rounded), peer_name: $peer, link_mbps: 10,
		 repeats: map(map_values(rounded))}' "$samples/$1" | tee -a "$samples/all" >&"$results"
}

# shellcheck disable=SC2031 # each repeat has a folder of its own
samples=$work
for ((i = 0; i < repeats; i++)); do
	repeat drain && repeat place || exit
done
report drain steering-lab-drain "the same 20% loss in the observe stage"
report place steering-lab-collision "the same two flows in the observe stage"
check "both are speed-ups" jq -e -s "length == 2 and all(.ratio >= $least_ratio)" "$samples/all"
