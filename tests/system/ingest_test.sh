#!/bin/bash
# Mirrored traffic, and sFlow and IPFIX from Open vSwitch, become live flows: from the collector's
# port and from its sockets, over IPv4 and IPv6, to the command, the API and the topic.
set -u
# shellcheck source=tests/system/kafka_lib.sh
source "$(dirname "$0")/kafka_lib.sh"
need ovs-vswitchd python3
[[ -c /dev/net/tun ]] || skip "Open vSwitch needs /dev/net/tun"

export OVS_RUNDIR=$work OVS_DBDIR=$work OVS_LOGDIR=$work OVS_SYSCONFDIR=$work
port4=198.19.201.2 port6=2001:db8:1::2 socket4=192.0.2.2 socket6=2001:db8:2::2

at() {
	"$faultline" lab exec --dir "$lab" "$@"
}

# add_ipv6 DEVICE INTERFACE ADDRESS
add_ipv6() {
	at "$1" sysctl -qw "net.ipv6.conf.$2.disable_ipv6=0"
	at "$1" ip address add "$3/64" dev "$2" nodad
}

# leaf0 gets a management cable to the probe server, and a static IPv6 neighbour on the mirror port.
connect_leaf() {
	at leaf0 ip link add manage type veth peer name manage netns "$collector"
	at leaf0 ip address add 192.0.2.1/24 dev manage
	at probe ip address add "$socket4/24" dev manage
	at leaf0 ip link set manage up
	at probe ip link set manage up
	add_ipv6 leaf0 manage 2001:db8:2::1
	add_ipv6 probe manage "$socket6"
	add_ipv6 leaf0 swp8 2001:db8:1::1
	at leaf0 ip neighbour add "$port6" dev swp8 lladdr \
		"$(at probe ip -j link show mirror0 | jq -r '.[0].address')"
}

start_switch() {
	ovsdb-tool create
	ovsdb-server --remote="punix:$work/db.sock" -vconsole:off -vsyslog:off &
	defer stop $!
	ovs-vsctl --retry --timeout=20 --no-wait init
	"$faultline" lab exec --dir "$lab" leaf0 ovs-vswitchd --disable-system -vconsole:off -vsyslog:off &
	defer stop $!
	ovs-vsctl --timeout=20 add-br sampled -- set bridge sampled datapath_type=netdev \
		-- add-port sampled entry -- set interface entry type=internal
	at leaf0 ip link set entry up
}

# export_to SFLOW_TARGET IPFIX_TARGET. Only a fresh exporter sends its templates at once.
export_to() {
	ovs-vsctl --timeout=20 clear bridge sampled sflow ipfix
	ovs-vsctl --timeout=20 -- --id=@s create sflow agent=198.18.0.1 "targets=\"$1\"" sampling=1 polling=0 \
		-- --id=@i create ipfix "targets=\"$2\"" sampling=1 \
		-- set bridge sampled sflow=@s ipfix=@i >/dev/null
}

# switch_frames N: ten RoCEv2 packets from gpu01 to gpu03 with source port and queue pair N.
switch_frames() {
	at leaf0 python3 -c 'import socket, struct, sys
port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
port.bind(("entry", 0))
number = int(sys.argv[1])
for psn in range(10):
    port.send(bytes.fromhex("020000000002 020000000001 0800 450000a4 00004000 40110000 0a000002 0a000012")
              + struct.pack("!4H3I", number, 4791, 144, 0, 0x0400ffff, number, psn) + bytes(124))' "$1"
}

# send_roce FIRST_PSN COUNT: from gpu01 to queue pair 77 of gpu03, in the class that the lab mirrors.
send_roce() {
	at gpu01 python3 -c 'import socket, struct, sys, time
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
sender.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, 7 << 2)
sender.bind(("10.0.0.2", 50000))
first, count = map(int, sys.argv[1:])
for psn in range(first, first + count):
    sender.sendto(struct.pack("!3I", 0x0400ffff, 77, psn) + bytes(1028), ("10.0.0.18", 4791))
    time.sleep(0.001)' "$@"
}

# mirror_jumbo FROM TO QUEUE_PAIR: an ERSPAN I copy from leaf0, which its kernel must fragment.
mirror_jumbo() {
	at leaf0 python3 -c 'import socket, struct, sys
sender = socket.socket(socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET, socket.SOCK_RAW, 47)
sender.bind((sys.argv[1], 0))
sender.sendto(bytes.fromhex("000088be 020000000002 020000000001 0800 4500102c 00004000 40110000 0a000006 0a000016")
              + struct.pack("!4H3I", 1, 4791, 4120, 0, 0x0400ffff, int(sys.argv[3]), 0) + bytes(4100),
              (sys.argv[2], 0))' "$@"
}

# send_netflow: NetFlow 9 from leaf0's management address, with one flow that entered at ifIndex 77.
send_netflow() {
	at leaf0 python3 -c 'import socket, struct, sys, time
template = struct.pack("!20H", 0, 40, 256, 8, 8, 4, 12, 4, 4, 1, 7, 2, 11, 2, 2, 4, 1, 4, 10, 2)
flow = struct.pack("!2H8BB2H2IHx", 256, 28, 10, 0, 0, 2, 10, 0, 0, 18, 6, 40000, 443, 9, 900, 77)
socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(
    struct.pack("!2H4I", 9, 2, 1000, int(time.time()), 0, 0) + template + flow, (sys.argv[1], 7001))' "$socket4"
}

# exports_arrive WHERE N
exports_arrive() {
	switch_frames "$2"
	eventually "sFlow on $1 gives an estimate, with its NICs and its switch" '.flows[0] |
		[.packets, .bytes, .estimated, .source, .src_nic, .dst_nic, .path[0].switch] ==
		[10, 1640, true, "sflow5", "gpu01:eth0", "gpu03:eth0", "leaf0"]' flows --qp "$2"
	eventually "IPFIX over IPv6 on $1 gives a five-tuple" \
		"any(.flows[]; [.sport, .dport, .packets] == [$2, 4791, 10])" flows --source ipfix
}

lab_up
use_broker
configure '.telemetry = {listen: ["0.0.0.0:7001", "[::]:7002"], buffer_mib: 1, interval_s: 0.2} |
	.counters.aliases = {leaf0: ["192.0.2.1"], "leaf0:swp5": [77]}'
start faultline-prober
start faultline-collector
collector=$pid
wait_for 20 grep -q 'collector: ready' "$log" || give_up "the collector starts"
check "a second collector names the port that is taken" exits 1 'cannot listen on 0.0.0.0:7001' \
	"${inside[@]}" "$build/faultline-collector" -c "$config"
inside=(env)
start faultline-localizer
covered
eventually "probes are no flows" '.telemetry | .up and .counters.flows == 0' status

send_roce 0 100
eventually "mirrored packets count once, and their links join up from NIC to leaf" '.flows[0] |
	[.packets, .bytes, .messages, .retransmissions, .estimated, .source] ==
		[100, 106800, 100, 0, false, "mirror"] and
	(.path | length == 5 and all(.packets == 100) and .[0].link == {from: "gpu01:eth0", to: "leaf0:swp5"}
		and .[-1].switch == "leaf2" and map(.link.from | split(":")[0])[1:] == map(.switch)[:-1])' \
	flows --qp 77
core=$(jq -r '.flows[0].path[2].switch' "$work/answer.json")
cable=$(jq -r '.flows[0].path[2].link.from' "$work/answer.json")
send_roce 90 60
eventually "later intervals add up, with their retransmissions" \
	'.flows[0] | [.packets, .retransmissions] == [160, 10]' flows --qp 77
check "the table names the NICs and the path" says "leaf0 > spine" ask flows --nic gpu03:eth0

connect_leaf
send_netflow
eventually "NetFlow from a management address is placed by the aliases" '.flows[0] |
	[.packets, .bytes, .dport, .path[0].switch, .path[0].link.from] == [9, 900, 443, "leaf0", "gpu01:eth0"]' \
	flows --source netflow9
start_switch
export_to "$socket4:7001" "[$socket6]:7002"
exports_arrive "a socket" 1001
at leaf0 ip route add "$port4" dev swp8 mtu lock 200 table 77
at leaf0 ip rule add ipproto udp table 77
export_to "$port4:7003" "[$port6]:7004"
exports_arrive "the port" 1002
check "  some of which came in fragments" \
	test "$(at leaf0 nstat -asz IpFragOKs | awk '/Frag/ { print $2 }')" -gt 0
mirror_jumbo 198.18.0.1 "$port4" 4
mirror_jumbo 2001:db8:1::1 "$port6" 6
eventually "copies in IPv4 and IPv6 fragments are joined" '.flows | map([.qp, .packets, .goodput_bytes]) |
	sort == [[4, 1, 4096], [6, 1, 4096]]' flows --dst 10.0.0.22

expect "the largest flow is first, and a limit keeps the total" \
	'.total >= 5 and (.flows | map(.qp)) == [77]' flows --limit 1
for filter in "--switch $core" "--port $cable" "--source mirror --host gpu03 --src 10.0.0.2"; do
	# shellcheck disable=SC2086 # options and their values
	expect "$filter selects it" '.flows | map(.qp) == [77]' flows $filter
done
expect "another NIC has none" '.flows == []' flows --nic gpu02:eth1
check "an unknown switch is refused" exits 2 'no switch "leaf9"' ask flows --switch leaf9
check "so is what is no address" exits 2 'IPv4 or IPv6' ask flows --address gpu01
holds true flows
check "the API's flows fit the schema" conforms flows '.flows[]' "$work/answer.json"
check "the topic's intervals add up to the same" wait_for 30 topic_holds flows \
	'map(select(.value.qp == 77)) | length > 1 and all(.key == "10.0.0.2>10.0.0.18") and
	(map(.value.packets) | add) == 160'
check "they fit the schema" conforms flows .value "$work/flows"
if conforms flows '.value | .packets = -1' "$work/flows" 2>/dev/null; then
	fail "the schema refuses a wrong message"
fi

expect "exporters that the topology lacks are named" '.telemetry.unknown_exporters | map(.address) |
	sort == ["2001:db8:1::1", "2001:db8:2::1"]' status
check "  also to people" says "topology: 2001:db8:" ask status
expect "nothing was dropped, and the evidence has no gap" '(.telemetry.counters |
	.frames_dropped + .socket_drops + .records_refused + .not_telemetry == 0) and
	.services[-1].counters.batch_gaps == 0 and .faults.open == 0' status

at probe python3 -c 'import socket
socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(
    bytes.fromhex("000a0018 00000000 00000000 00000000 01000008 00000000"), ("127.0.0.1", 7001))'
eventually "data without its template is seen to wait" '.telemetry.counters.sets_waiting == 1' status

kill -STOP "$collector"
at probe python3 -c 'import socket
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for _ in range(5000):
    sender.sendto(bytes(1000), ("127.0.0.1", 7002))'
kill -CONT "$collector"
eventually "every datagram of a flood is counted, read or dropped" \
	'.telemetry.counters | .socket_drops > 0 and .socket_drops + .not_telemetry == 5000' status
check "  also in the metrics" says \
	"faultline_telemetry_socket_drops_total $(jq .telemetry.counters.socket_drops "$work/answer.json")" \
	curl -s --noproxy '*' "http://$(jq -r .api.listen "$config")/metrics"
jq '.switches |= reverse | .hosts |= reverse' "$lab/topology.json" >"$work/reversed.json"
mv "$work/reversed.json" "$lab/topology.json"
check "the collector reloads a topology with other ids" "$build/faultline-collector" --reload "$collector"
check "so does the localizer" "$build/faultline-localizer" --reload "$pid"
send_roce 150 40
eventually "a flow goes on through that, with its totals" \
	'.flows[0] | [.packets, .src_nic, .path[0].switch] == [200, "gpu01:eth0", "leaf0"]' flows --qp 77
check "the collector stops cleanly" stop "$collector"
check "the localizer stops cleanly" stop "$pid"
