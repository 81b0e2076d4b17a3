#!/bin/bash
# A lossy link under real transfers, from its drain to its return.
set -u
# shellcheck source=tests/system/steer_lib.sh
source "$(dirname "$0")/steer_lib.sh"

drained='.kind == "drain" and .state == "in-force" and (.subject | contains("leaf0:swp1 "))'
only_drain=".actions | length == 1 and (.[0] | .id == 1 and $drained)"

test_drain() {
	traffic "the transfers take two uplinks" '. == ["swp1", "swp3"]'
	soon "their paths are known" congestion '.flows.with_path == 2'
	still "a healthy, balanced fabric is left alone" 6 'actions?state=all' \
		'.total == 0 and .steering.advised == 0 and .steering.applier.present'
	lab break leaf0:swp1 --loss 20
	newest "a lossy link is drained" "$drained"
	traffic "the transfers leave it, and do not collide" 'length == 2 and all(. != "swp1")'
	newest "which is found to have helped" '.outcome == "helped"'
	still "it stays drained while it is faulty" 6 'actions?state=all' "$only_drain"
	now "since probes still cross it" faults '.faults | any(.kind == "loss")'
}

test_restart_and_reload() {
	restart_localizer
	still "and across a crash of the localizer" 8 'actions?state=all' "$only_drain"
	configure '.steering.max_actions = 5'
	kill -HUP "$localizer"
	soon "a reload takes effect" steering '.max_actions == 5'
	still "and keeps the drain" 6 'actions?state=all' "$only_drain"
	traffic "the transfers have stayed away" 'length == 2 and all(. != "swp1")'
}

test_repair() {
	kill -STOP "$prober"
	defer kill -CONT "$prober"
	lab repair
	still "a repair that no probe has proved changes nothing" 7 'actions?state=all' "$only_drain"
	kill -CONT "$prober"
	newest "a proved one ends the drain" '.id == 1 and .state == "ended" and .ending == "repaired"'
	check "nothing is left on the switches" untouched
	traffic "and the transfer is back" '. == ["swp1", "swp3"]'
}

test_repeat_offender() {
	lab break leaf0:swp1 --loss 20
	newest "a link that fails again is quarantined" "$drained and .quarantined"
	lab repair
	no_open_faults "its fault closes"
	still "but it stays out" 6 actions ".actions | any($drained)"
	check "until it is declared repaired" api actions/2/repaired '{"by": "test"}'
	newest "and then returns" '.id == 2 and .state == "ended" and .ending == "repaired"'
	check "with nothing left behind" untouched
}

steer_lab_up 2 '{repeats: 2, kinds: ["drain", "place"]}'
start_services
prober=$pid
start_applier "${linux_hook[@]}"
start_transfer "$(flow_by swp1 gpu01 gpu03)" "$(flow_by swp3 gpu02 gpu04)"
test_drain
test_restart_and_reload
test_repair
test_repeat_offender
