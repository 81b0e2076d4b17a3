#!/bin/bash
# What keeps steering from acting, while faults are still located.
set -u
# shellcheck source=tests/system/steer_lib.sh
source "$(dirname "$0")/steer_lib.sh"
need python3

none_applied='.actions | all(.applied_at == null)'

located() {
	soon "$1" faults ".faults | any(.kind == \"loss\" and (.summary | contains(\"$2 \")))"
}

reload() {
	configure ".steering += $1 | .steering.max_actions += 1"
	kill -HUP "$localizer"
	soon "a reload sets $1" steering ".max_actions == $(jq .steering.max_actions "$config")"
}

test_kill_switch() {
	check "steering is stopped" api steering '{"stopped": true, "by": "test", "reason": "works"}'
	lab break leaf1:swp1 --loss 20
	located "a fault is still located" leaf1:swp1
	withheld "its drain is withheld" stopped
	restart_localizer
	now "the switch survives a crash" steering '.switch | .stopped and .reason == "works"'
	withheld "and still withholds it" stopped
	still "nothing is applied" 3 'actions?state=all' "$none_applied"
	check "or on the switches" untouched
}

# A reader, such as a backup, keeps the journal from being written.
test_unsaved_stop() {
	python3 -c 'import sqlite3, sys, time
file = sqlite3.connect(sys.argv[1], timeout=60)
file.execute("BEGIN").execute("SELECT * FROM kill_switch").fetchall()
open(sys.argv[2], "w").close()
time.sleep(200)' "$lab/state/actions.db" "$work/reading" &
	local reader=$!
	defer stop "$reader"
	wait_for 60 test -e "$work/reading" || give_up "the journal is being read"
	api steering '{"stopped": true, "by": "test"}'
	now "a stop that cannot be written holds, and shows" steering '.switch.stopped and .journal_ok == false'
	reload '{}'
	now "it outlasts a reload" steering '.switch.stopped'
	stop "$reader"
	soon "and is written in the end" steering '.journal_ok'
	restart_localizer
	now "so it outlasts a crash too" steering '.switch.stopped'
}

test_floor() {
	reload '{capacity_floor: 0.6}'
	check "steering is resumed" api steering '{"stopped": false, "by": "test"}'
	withheld "one of two uplinks is not drained below the floor" capacity-floor
	still "nothing is applied" 3 'actions?state=all' "$none_applied"
	reload '{capacity_floor: 0}'
	newest "without the floor it is" '.kind == "drain" and .state == "in-force"'
	check "as the switches show" touched
}

test_last_path() {
	lab break leaf1:swp2 --loss 20
	withheld "the other uplink is the last path" last-path
	still "and stays in use" 4 actions '.actions | length == 1 and (.[0].subject | contains("leaf1:swp1"))'
	check "by the leaf's routes too" says "dev swp2" on leaf1 ip route get "$(address_of gpu01)"
	lab break leaf1:swp2 --both
	soon "once that drops everything, the drain gives way" 'actions?state=all' \
		'.actions | any(.ending == "last-path" and .state == "ended")'
	newest "to that of the black hole" '.state == "in-force" and (.subject | contains("leaf1:swp2"))'
	lab repair
	soon "the repair ends it all" steering '.active == 0 and .advised == 0'
}

test_corrupt_journal() {
	stop "$localizer"
	rm -f "$lab"/state/actions.db-*
	head -c 8192 /dev/urandom >"$lab/state/actions.db"
	start_localizer
	now "with a corrupt journal it only observes" steering '.stage == "observe" and .journal_ok == false'
	check "and says why" grep -q 'actions.db.*steering only observes' "$log"
	lab break leaf1:swp2 --loss 20
	located "faults are still located" leaf1:swp2
	soon "and advice is given" advice '.advice | any(.kind == "drain")'
	still "but not taken" 3 'actions?state=all' '.total == 0'
	check "so the switches are untouched" untouched
}

test_emptied_journal() {
	stop "$localizer"
	: >"$lab/state/actions.db"
	start_localizer
	now "nor is an emptied one taken for new" steering '.stage == "observe" and .journal_ok == false'
}

steer_lab_up 1 '{max_actions: 4, repeats: 10}'
start_services
start_applier "${linux_hook[@]}"
test_unsaved_stop
test_kill_switch
test_floor
test_last_path
test_corrupt_journal
test_emptied_journal
