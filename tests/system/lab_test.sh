#!/bin/bash
# The lab forwards, mirrors and breaks real packets as its options say, and cleans up.
set -euo pipefail
# shellcheck source=tests/system/decode_lib.sh
source "$(dirname "$0")/decode_lib.sh"
need_root
need ip jq tshark
cd "$work"

leaf0=198.18.0.1 leaf1=198.18.0.2 leaf2=198.18.0.3 leaf3=198.18.0.4 spine1=198.18.0.6
gpu01_eth1=10.0.0.6 gpu03_eth0=10.0.0.18 gpu04_eth0=10.0.0.26 gpu04_eth1=10.0.0.30
all='.answered == 100' none='.answered == 0' some='.answered > 15 and .answered < 90'

lab() {
	"$faultline" lab "$@" >lab.out 2>lab.log
}

fresh() {
	lab down
	lab up --owner $$ "$@" || fail "lab up $*: $(<lab.log)"
}

only_fault() {
	lab repair
	lab break "$@" || fail "lab break $*: $(<lab.log)"
}

# probes_give CONDITION [OPTION...]: sends 100 probes, to gpu04:eth1 if there are no options.
probes_give() {
	(($# > 1)) || set -- "$1" --to $gpu04_eth1
	lab exec probe "$build/tests/lab_probe" lab/faultline.json \
		--capture copies.pcap "${@:2}" && jq -e "$1" lab.out >/dev/null
}

# expect TEXT CONDITION [OPTION...]: tries again, since a busy machine can answer late.
expect() {
	wait_for 5 probes_give "${@:2}" || fail "$1: $(cat lab.out lab.log)"
	ok "$1"
}

copies_hold() {
	"$faultline" decode copies.pcap --json --topology lab/topology.json >ours 2>/dev/null &&
		holds "$1"
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
	local status=0
	lab "${@:3}" || status=$?
	check "lab ${*:3} is refused" test $status = "$1" -a -n "$(grep -F -- "$2" lab.log)"
}

has_ended() {
	[[ ! -e /proc/$1/ns/net ]]
}

test_forwarding() {
	expect "hosts answer, and both ends mirror probe and reply once" \
		"$all and .copies[\"$leaf0\"] == 200 and .copies[\"$leaf3\"] == 200"
	check "ECMP uses every link into the far leaf" copies_hold \
		"map(select(.exporter == \"$leaf3\" and .dport == 19470).port) | unique | length == 4"
	expect "a bounce passes two tunnels" "$all and .copies[\"$leaf2\"] == 100" \
		--via $leaf2 --via $spine1
	check "  on one path" copies_hold 'map(select(.proto == 4).port) | unique | length == 8'
	expect "a probe of the full MTU passes" "$all" --via $leaf1 --payload 1440
	check "  and its copies are cut" copies_hold 'length == 500 and all(.truncated)'
}

test_link_faults() {
	only_fault leaf3:swp6 --json
	check "break tells its time" test "$(jq .injected_ms lab.out)" -le "$(date +%s%3N)"
	expect "a black hole drops what leaves" "$none and .copies[\"$leaf3\"] == 100"
	only_fault leaf3:swp6 --loss 50
	expect "--loss" "$some"
	only_fault leaf3:swp6 --flows 50
	expect "--flows" "$some"
	expect "  strikes the same flows again" ".answered == $(jq .answered lab.out)"
	only_fault leaf3:swp6 --dscp 7
	lab break leaf3:swp6 --larger-than 1000
	lab break leaf3:swp6 --pattern 0xaa
	expect "selective faults spare other packets" "$all" --to $gpu04_eth1 --payload 960
	expect "  --dscp" "$none" --to $gpu04_eth1 --dscp 7
	expect "  --larger-than" "$none" --to $gpu04_eth1 --payload 961
	expect "  --pattern" "$none" --to $gpu04_eth1 --pattern 3
	only_fault leaf3:swp6 --flap 3600000
	expect "--flap strikes first" "$none"
	only_fault leaf3:swp6 --flap 1
	expect "  and then rests" "$some"
	only_fault leaf0:swp7 --corrupt
	expect "--corrupt" "$all and .damaged == 100" --via $leaf1
	only_fault leaf3:swp6 --delay 40
	expect "--delay" '.answered == 1 and .ms >= 40' --to $gpu04_eth1 --count 1
	only_fault leaf0:swp1 --loop
	expect "--loop" "$some"
	check "  runs the TTL down" copies_hold 'map(.ttl) | min == 1'
	only_fault leaf0:swp7 --both --dscp 5
	expect "--both" "$none and .copies == {}"
	only_fault leaf3:swp1 --swap leaf2:swp3
	expect "--swap is routed over" "$all"
	check "  so spine2 no longer reaches leaf3 by that port" copies_hold \
		'map(select(.sport == 19470).port) | index("spine3:swp1") and (index("spine2:swp3") | not)'
	only_fault leaf3:swp1 --down
	expect "--down is routed around" "$all"
	check "  and carries nothing" copies_hold 'all(.port != "leaf3:swp1")'
	lab repair spine2:swp3
	expect "either end repairs a cable" "$all"
	check "  which is used again" copies_hold 'any(.port == "leaf3:swp1")'
}

test_device_faults() {
	only_fault gpu04:eth1
	expect "a dead NIC" "$none"
	expect "  spares its sibling" "$all" --to $gpu04_eth0
	only_fault gpu04
	expect "a dead host" "$none" --to $gpu04_eth0
	expect "  spares its neighbour" "$all" --to $gpu03_eth0
	only_fault leaf3
	expect "a dropping switch still mirrors" "$none and .copies[\"$leaf3\"] == 100"
	only_fault leaf3 --dead
	expect "a dead one does not" "$none and .copies[\"$leaf3\"] == null"
	only_fault leaf0 --copies
	expect "--copies" "$all and .copies[\"$leaf0\"] == null and .copies[\"$leaf3\"] == 200"
	only_fault spine0 --down
	expect "a switch that is down is routed around" "$all"
}

test_formats() {
	local format
	for format in erspan1 erspan2 gre nvidia erspan3; do
		fresh --mirror $format
		expect "--mirror $format" '.copies | add == 10' --to $gpu04_eth1 --count 1
		check "  decodes" copies_hold \
			"length == 10 and all(.format == \"${format/nvidia/gre}\" and .dscp == 5)"
	done
	check "  and tshark agrees" agrees_with_tshark copies.pcap
}

test_options() {
	fresh --mirror-egress --no-mirror leaf0 --no-decap leaf1 --mtu 9000 --hash inner --sources
	expect "--no-mirror, --mtu" "$all and .copies[\"$leaf0\"] == null" \
		--to $gpu04_eth1 --payload 8960
	check "--mirror-egress" copies_hold 'any(.port == "leaf3:swp6" and .dport == 19470)'
	expect "--no-decap" "$none" --via $leaf1
	expect "--sources" "$all" --via $leaf3 --source 198.19.100.63
	check "--hash inner" copies_hold 'map(select(.proto == 4).port) | unique | length == 12'
	fresh --tiers 2 --host-routes default
	expect "with one default route" "$all" --to $gpu01_eth1
	check "  replies leave by the first NIC" copies_hold \
		'map(select(.sport == 19470).port) | unique == ["leaf0:swp5"]'
	fresh --host-routes default --rp-filter
	expect "  and with --rp-filter never come" "$none" --to $gpu01_eth1
	fresh --planes 2 --rails 1 --rp-filter
	expect "a second plane has its own ports" "$all and .copies[\"$leaf0\"] == null" \
		--plane 1 --to $gpu01_eth1
	expect "  and no link to the first" "$none" --to $gpu01_eth1
}

test_refusals() {
	refuses 1 'already up' up
	refuses 2 'no port "leaf0:swp99"' break leaf0:swp99
	refuses 2 'percentage' break leaf0 --loss 101
	refuses 2 'routes cannot follow' break leaf0:swp1 --down --flap 500
	refuses 2 'two cables' break leaf0:swp1 --swap spine0:swp1
	refuses 2 'needs a switch' break gpu01 --dead
	refuses 2 'no switch or host' exec gpu99 true
	refuses 1 'no lab is up' repair --dir absent
	refuses 2 'no switch "leaf9"' up --dir absent --no-mirror leaf0,leaf9
	PATH=/nowhere "$faultline" lab up --dir absent 2>lab.log || true
	check "a failed up names the cure" grep -q 'install iproute2' lab.log
	check "  and leaves nothing" test ! -e absent
	echo '{}' >topology.json
	refuses 2 "not a lab's" up --dir .
	lab down --dir .
	check "  and the file is kept" test -s topology.json
}

test_ending() {
	local owner resident
	sleep 60 &
	owner=$!
	defer stop $owner
	lab up --dir second --owner $owner
	"$faultline" lab exec --dir second gpu01 sleep 60 &
	resident=$!
	check "exec keeps the pid" wait_for 10 grep -q sleep "/proc/$resident/comm"
	stop $owner || true
	check "a lab ends with its owner" wait_for 10 test ! -e second/lab.json
	check "  and so do its programs" has_ended $resident
	check "  while another lab stays" lab exec gpu01 test -e /sys/class/net/eth1
	lab down
	check "down removes the folder" test ! -e lab
}

defer lab down
fresh
test_forwarding
test_link_faults
test_device_faults
test_formats
test_options
test_refusals
test_ending
