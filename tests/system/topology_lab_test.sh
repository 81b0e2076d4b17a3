#!/bin/bash
# An operator's cable list becomes a lab, in which a fault is located under the operator's names.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

cat >"$work/cables.csv" <<-EOF
	Device A;Port A;Device B;Port B
	hall-leaf1;Ethernet49/1;hall-spine1;et-0/0/1
	hall-leaf1;Ethernet50/1;hall-spine2;et-0/0/1
	hall-leaf2;Ethernet49/1;hall-spine1;et-0/0/2
	hall-leaf2;Ethernet50/1;hall-spine2;et-0/0/2
	hall-leaf1;Ethernet1/1;dgx1;enp24s0np0
	hall-leaf2;Ethernet1/1;dgx2;enp24s0np0
	hall-leaf1;Management1;oob1;swp1
	hall-leaf2;Management1;oob1;swp2
EOF
check "sizes do not go with a topology" exits 2 'leave out --pods' \
	"$faultline" lab up --dir "$lab" --topology "$work/cables.csv" --pods 2

lab_up --topology "$work/cables.csv"
start faultline run
covered
expect "the management network is left out" '.links.total == 8 and .nics.total == 2' status
"$faultline" topology check --json "$lab/topology.json" >"$work/check.json"
check "topology check agrees with the running system" \
	jq -e '.ready and .links == {total: 8, reachable: 8}' "$work/check.json"
lab break hall-leaf2:Ethernet50/1
eventually "a black hole is located" '.faults | map([.kind, .suspects[].from, .suspects[].to]) ==
	[["blackhole", "hall-leaf2:Ethernet50/1", "hall-spine2:et-0/0/2"]]' faults
check "the services stop cleanly" stop "$pid"
