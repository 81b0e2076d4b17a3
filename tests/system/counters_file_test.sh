#!/bin/bash
# `faultline counters --gnmi` on files of our own, and on public output of gnmic.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq

topology=$checkout/config/topology.json
samples=$checkout/../shared/samples/inputs/gnmic

# gives STATUS FILTER OPTION...: the filter sees all lines of the output as one array.
gives() {
	local status=0
	"$faultline" counters --json "${@:3}" >"$work/output" 2>"$work/said" || status=$?
	((status == $1)) && jq -se "$2" "$work/output" >/dev/null && return
	head -c 2000 "$work/output" "$work/said"
	false
}

# event SOURCE SECOND ERRORS
event() {
	jq -n --arg source "$1" --argjson second "$2" --arg errors "$3" '[{timestamp: (1800000000 + $second),
		tags: {$source, interface_name: "swp1"},
		values: {"/interfaces/interface/state/counters/in-errors": $errors, "/vendor/\u001b[2J": 1}}]'
}

{ event leaf0 0 5 && event leaf0 10 25; } >"$work/good"
check "alone, it lists the values" gives 0 'map([.target, .interface, .counter, .value]) ==
	[["leaf0", "swp1", "in_errors", 5], ["leaf0", "swp1", "in_errors", 25]]' --gnmi - <"$work/good"
check "  and the paths without a mapping, harmlessly" grep -qF 'line 1: /vendor/?' "$work/said"
check "with a topology, it gives rates at the file's own time" gives 0 '.[0].counters[0] |
	[.port, .time, .counters.in_errors.per_s] == ["leaf0:swp1", "2027-01-15T08:00:10.000Z", 2]' \
	--gnmi "$work/good" --topology "$topology"

{ event leaf0 0 5 && event leaf0 5 6 | head -n 5 && event leaf0 10 25; } >"$work/cut"
check "a cut message fails the check, and loses no other" gives 2 '.[0].counters[0].counters.in_errors.total == 20' \
	--gnmi "$work/cut" --topology "$topology"
check "  and its line is named" grep -q 'line 14: a message is cut off' "$work/said"

{ event 10.9.9.9:6030 0 5 && event 10.9.9.9:6030 1 6; } >"$work/stranger"
check "a file about other devices fails" gives 2 '.[0].total == 0' --gnmi "$work/stranger" --topology "$topology"
check "  with the cure" grep -q 'counters.aliases' "$work/said"
jq --arg topology "$topology" '. + {$topology, counters: {aliases: {leaf1: ["10.9.9.9"]}}}' \
	"$checkout/config/faultline.json" >"$work/config"
check "  which works" gives 0 '.[0].counters[0].port == "leaf1:swp1"' --gnmi "$work/stranger" -c "$work/config"
check "an empty file fails" gives 2 '. == []' --gnmi /dev/null

[[ -d $samples ]] || skip "the public samples are absent"
# agrees SAMPLE FILTER: whether it finds the [source, interface, value] that jq does.
agrees() {
	gives 0 "map([.target, .interface, .value]) == $(jq -sc "[$2]" "$samples/$1") and length > 20" --gnmi "$samples/$1"
}

# shellcheck disable=SC2016 # jq's variables
{
	check "every value of Arista's capture is read" agrees eos-interface-state-json.txt \
		'.[] | .source as $source | .updates[] | [$source, (.Path | capture("name=(?<name>[^]]*)").name), .values[]]'
	check "and of SR Linux's events" agrees srlinux-event.json \
		'.[][] | .tags as $tags | .values[] | [$tags.source, $tags.interface_name, tonumber]'
}
