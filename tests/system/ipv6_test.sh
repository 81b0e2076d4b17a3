#!/bin/bash
# On an IPv6-only fabric, faults are located, and tshark finds the frames right.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need tshark tcpdump

on() {
	"$faultline" lab exec --dir "$lab" "$@"
}

# located KIND PLACE: waits until that is the only open fault.
located() {
	eventually "$1 at $2" ".faults | map([.kind, (.suspects[] | .name // .from)]) == [[\"$1\", \"$2\"]]" faults
}

repaired() {
	lab repair
	no_open_faults "  closes after repair"
}

# frames CAPTURE: a line for each, of its protocols, ICMPv6 type, checksums and tshark's complaints.
# Copies that were cut short, and the packets that redirects quote, have no checksum to judge.
frames() {
	tshark -r "$work/$1.pcap" -Y '!(erspan.truncated == 1 || icmpv6.type == 137)' \
		-n -o tcp.check_checksum:TRUE -o udp.check_checksum:TRUE \
		-o tcp.analyze_sequence_numbers:FALSE -d tcp.port==19470,echo -T fields -E separator=';' \
		-e frame.protocols -e icmpv6.type -e icmpv6.checksum.status -e tcp.checksum.status \
		-e _ws.malformed -e tcp.flags.reset -e ipv6.src -e tcp.dstport -e ipv6.flow >"$work/$1.txt" 2>/dev/null
}

# has CAPTURE PATTERN...
has() {
	local pattern
	for pattern in "${@:2}"; do
		grep -qE "$pattern" "$work/$1.txt" || { echo "no frame like $pattern" && return 1; }
	done
}

is_flawless() {
	awk -F';' '$3 == "0" || $4 ~ /^0/ || $5 || $1 ~ /:(ip|arp)(:|$)/ { print; bad = 1 } END { exit bad }' "$work/$1.txt"
}

# Some flows must have been answered more than once.
replies_keep_their_labels() {
	awk -F';' '$6 == 1 || $6 == "True" { flow = $7 " " $8; if (flow in label) { again++; changed += label[flow] != $9 }
		label[flow] = $9 } END { exit changed || !again }' "$work/probe0.txt"
}

lab_up --ipv6 --sources --containers 1
configure '.prober.shadow_dscp = 7'
captures=()
# At the switch, since what DPDK sends passes by a capture on its own interface.
for port in probe0 mirror0; do
	far_end=$(jq -r --arg near "probe:$port" '.links[] | [.a, .b] | select(index($near)) - [$near] | .[0]' "$lab/topology.json")
	"$faultline" lab exec --dir "$lab" "${far_end%:*}" \
		tcpdump -Z root -ni "${far_end#*:}" -c 4000 -w "$work/$port.pcap" 2>"$work/$port.log" &
	captures+=($!)
	defer stop $!
	wait_for 20 grep -qs listening "$work/$port.log" || fail "tcpdump starts"
done
cp "$lab/topology.json" "$work/whole.json"
jq '.hosts |= map(select(.name != "gpu02")) | .links |= map(select([.a, .b] | any(startswith("gpu02:")) | not))' \
	"$work/whole.json" >"$lab/topology.json"
start faultline run
covered
expect "nothing is accused" '.faults == []' faults --state all
eventually "redirects of probes are metered" '.telemetry.counters.observations > 0' status
expect "but they are no flow telemetry to the doctor" 'any(.missing_feeds[]; .feed == "Flow telemetry")' \
	doctor --seconds 1

wait "${captures[@]}"
frames probe0
frames mirror0
check "tshark sees solicitations, reports, replies and probes in up to two tunnels" has probe0 \
	'icmpv6;135;1;;;;2001:db8:c613:c8::2;' 'icmpv6;143;1' 'type:ipv6:tcp;;;1' \
	'type:ipv6:ipv6:tcp.*;;;1' 'type:ipv6:ipv6:ipv6:tcp.*;;;1'
check "and their copies in ERSPAN over IPv6" has mirror0 'type:ipv6:gre:erspan:eth:ethertype:ipv6:ipv6:tcp.*;;;1'
check "no probe is malformed, has a wrong checksum or is IPv4" is_flawless probe0
check "nor is a copy" is_flawless mirror0
check "Linux gives all replies of a flow one label" replies_keep_their_labels

on leaf0 ip -6 neighbour flush all
knows_the_ports() {
	[[ $(on leaf0 ip -6 -j neighbour | jq '[.[] | select(.state == ["REACHABLE"])] | length') == 2 ]]
}
check "both ports answer a switch that has forgotten them" wait_for 20 knows_the_ports
no_open_faults "  which leaves no fault"

lab break leaf1:swp1
located blackhole leaf1:swp1
cp "$work/whole.json" "$lab/topology.json"
kill -HUP "$pid"
eventually "a reload brings a host with new addresses" '.reload.ok and [.nics.total, .nics.covered] == [8, 8]' status
expect "  and keeps the fault" '[.faults[] | select(.kind != "telemetry") | .state] == ["open"]' faults --state all
expect "  and explains an error with IPv6 GIDs" '.verdict == "fabric" and (.summary | contains("gpu03:eth1"))' \
	explain "NCCL WARN NET/IB: Got completion from peer 10.9.9.9<4021> with status=12 opcode=0 len=0 \
vendor err 129 (Send) localGid 2001:db8:a00::e remoteGids2001:db8:a00::16"
repaired

add_job boxed '.containers = [{host: "gpu01", nic: "eth0", address: "2001:DB8:af4:0::1"}]' >/dev/null
eventually "a container answers" '.focus.containers.answering == 1' status
expect "a flow is traced by its addresses" '.method == "shadow" and .src.address == "2001:db8:a00::6"' \
	trace 2001:db8:a00::6 gpu04:eth0 --sport 50001 --flow-label 77

lab break spine2:swp1 --loss 5
located loss spine2:swp1
repaired

lab break spine1:swp3 --larger-than 1300
located mtu spine1:swp3
eventually "  with the size that passes" '.faults[0] | .passing_bytes > 1200 and .passing_bytes <= 1300 and
	.failing_bytes > 1300' faults
repaired

lab break gpu03:eth1
located unreachable gpu03:eth1
repaired

lab break gpu01/c0
eventually "a container that is cut off is named" '[.faults[].container.address] == ["2001:db8:af4::1"]' faults
expect "nothing else was ever accused" '[.faults[].kind | select(. != "telemetry")] | sort ==
	["blackhole", "loss", "mtu", "overlay", "unreachable"]' faults --state all
check "the services stop cleanly" stop "$pid"
