#!/bin/bash
# On two IPv6 planes, a lossy link of the second is drained and returns, though the first is unseen.
set -u
# shellcheck source=tests/system/steer_lib.sh
source "$(dirname "$0")/steer_lib.sh"

leaf=leaf2
first_plane=(leaf0 leaf1 spine0 spine1)
second_plane=(leaf2 leaf3 spine2 spine3)

steer_lab_up 2 '{kinds: ["drain"]}' --ipv6 --planes 2
start_services
start_applier "${linux_hook[@]}"
start_transfer gpu01:eth1,gpu03:eth1
traffic "a transfer takes one uplink of the second plane" 'length == 1'
uplink=$(jq -r '.[0]' "$work/answer.json")

"${inside[@]}" ip link set probe0 down
soon "the first plane loses its prober" faults '.faults | any(.kind == "telemetry" and .plane == 0)'
lab break "$leaf:$uplink" --loss 20
drained=".kind == \"drain\" and .state == \"in-force\" and (.subject | contains(\"$leaf:$uplink \"))"
newest "the lossy uplink is drained all the same" "$drained"
traffic "the transfer leaves it" "length == 1 and . != [\"$uplink\"]"
check "the first plane's switches are left alone" untouched_on "${first_plane[@]}"
still "it stays drained while it is faulty" 5 actions ".actions | any($drained)"
now "since probes still cross it" faults '.faults | any(.kind == "loss")'

lab repair
soon "a proved repair ends the drain" actions/1 '.state == "ended" and .ending == "repaired"'
check "nothing is left on the switches" untouched_on "${second_plane[@]}"
traffic "and the transfer is back" ". == [\"$uplink\"]"
