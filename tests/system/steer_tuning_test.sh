#!/bin/bash
# Steering that cures no fault: paths for colliding flows, and weights for an uneven fabric.
set -u
# shellcheck source=tests/system/steer_lib.sh
source "$(dirname "$0")/steer_lib.sh"

test_collision() {
	start_transfer "$(flow_by swp1 gpu01 gpu03)" "$(flow_by swp1 gpu02 gpu04)"
	traffic "two transfers share an uplink" '. == ["swp1"]'
	soon "which is seen as a collision" congestion '.collisions | any(.from == "leaf0:swp1")'
	start_applier "${linux_hook[@]}"
	newest "one is given another path" '.kind == "place" and .state == "in-force"'
	traffic "and takes it" 'length == 2'
	newest "which is found to have helped" '.outcome == "helped" and .measured_gain > 0.1'
	still "no further action follows" 6 'actions?state=all' '[.actions[] | select(.applied_at)] | length == 1'
	check "the operator undoes it" api "actions/$(jq '.actions[0].id' "$work/answer.json")/undo" '{"by": "test"}'
	traffic "and they collide again" '. == ["swp1"]'
	check "with nothing left on the switches" wait_for 40 untouched
	stop "$sender"
}

# weights NODE HOST: those of the hook's route to the host, by port.
weights() {
	on "$1" ip -j route show table 241000000 "$(address_of "$2")" |
		jq -c '.[0].nexthops | map({(.dev): .weight}) | add'
}

test_weights() {
	lab break leaf1:swp1 --down
	soon "a cable that goes down brings weights" actions '.actions | any(.kind == "weights" and .state == "in-force")'
	check "the other leaf sends less to that spine" \
		jq -e '.swp1 == .swp2 and .swp3 > .swp1 and .swp4 == .swp3' <<<"$(weights leaf0 gpu03)"
	lab repair
	soon "they end when it is back" 'actions?state=all' \
		'.steering.active == 0 and (.actions | any(.kind == "weights" and .ending == "obsolete"))'
	check "and leave nothing behind" untouched
}

steer_lab_up 2 '{}'
start_services
test_collision
test_weights
