#!/bin/bash
# `faultline decode` agrees with tshark on live ERSPAN II and III, sFlow and IPFIX from Open vSwitch.
set -euo pipefail

# The test is process 1 of its own namespaces, so no daemon or interface outlives it.
if [[ ${1:-} != --isolated || $$ != 1 ]]; then
	isolate=(unshare --net --mount --pid --fork --kill-child --mount-proc)
	if ! "${isolate[@]}" true 2>/dev/null; then
		echo "skip - making namespaces needs root"
		exit 0
	fi
	exec "${isolate[@]}" bash "$0" --isolated
fi
# shellcheck source=tests/system/decode_lib.sh
source "$(dirname "$0")/decode_lib.sh"
need ovs-vswitchd dumpcap tshark jq python3
[[ -c /dev/net/tun ]] || skip "Open vSwitch needs /dev/net/tun"

export OVS_RUNDIR=$work OVS_DBDIR=$work OVS_LOGDIR=$work OVS_SYSCONFDIR=$work
collector=198.18.0.2
macs='020000000002 020000000001'
addresses='c6130001 c6130002'
padding=$(printf '%048d' 0)
frames=(
	# RoCEv2, ICMP, TCP in a VLAN, UDP over IPv6, and no IP at all.
	"$macs 0800 4568001c 00004000 3f110000 $addresses edd112b7 00080000 $padding"
	"$macs 0800 4500001c 00004000 40010000 $addresses 0800f7ff 00000000 $padding"
	"$macs 8100 6007 0800 45140028 00004000 3e060000 $addresses
	 9c400009 00000001 00000000 50020400 00000000 $padding"
	"$macs 86dd 61400000 00081109 20010db8 ${padding:26}01 20010db8 ${padding:26}02
	 c35012b7 00080000"
	"$macs 88b5 $padding $padding"
)
copies=$((2 * ${#frames[@]}))

start_switch() {
	ovsdb-tool create
	ovsdb-server --remote="punix:$work/db.sock" -vconsole:off -vsyslog:off --log-file --pidfile --detach
	ovs-vsctl --no-wait init
	ovs-vswitchd --disable-system -vconsole:off -vsyslog:off --log-file --pidfile --detach
}

# Bridge "underlay" routes the copies to a veth whose far end is captured.
connect_collector() {
	ip link add uplink type veth peer name collector
	ip link set uplink up
	ip link set collector up
	ovs-vsctl --timeout=10 add-br underlay -- set bridge underlay datapath_type=netdev \
		-- add-port underlay uplink
	ip address add 198.18.0.1/24 dev underlay
	ip link set underlay up
	wait_for 10 ovs-appctl ovs/route/add 198.18.0.0/24 underlay
	ovs-appctl tnl/neigh/set underlay "$collector" 02:00:00:00:00:99
}

# Bridge "fabric" sends each frame out of two ERSPAN ports.
add_sessions() {
	ovs-vsctl --timeout=10 add-br fabric -- set bridge fabric datapath_type=netdev \
		-- add-port fabric two -- set interface two type=erspan ofport_request=2 \
		options:remote_ip="$collector" options:key=22 options:erspan_ver=1 options:erspan_idx=65 \
		-- add-port fabric three -- set interface three type=erspan ofport_request=3 \
		options:remote_ip="$collector" options:key=33 options:erspan_ver=2 \
		options:erspan_dir=1 options:erspan_hwid=4
}

send_frames() {
	local frame
	for frame in "${frames[@]}"; do
		ovs-ofctl packet-out fabric "in_port=controller packet=${frame//[[:space:]]/} actions=2,3"
	done
}

# Bridge "sampled" exports every packet to odd ports on this namespace's loopback. The small MTU
# makes the kernel fragment the sFlow datagrams.
add_exporters() {
	ip route replace local 127.0.0.1 dev lo table local mtu lock 128
	ovs-vsctl --timeout=10 add-br sampled -- set bridge sampled datapath_type=netdev \
		-- add-port sampled entry -- set interface entry type=internal ofport_request=1 \
		-- --id=@s create sflow agent=127.0.0.1 'targets="127.0.0.1:7001"' sampling=1 polling=0 \
		-- --id=@i create ipfix 'targets="[::1]:7002"' sampling=1 obs_domain_id=42 \
		-- set bridge sampled sflow=@s ipfix=@i
	# No chatter from the kernel's end of the port.
	sysctl -qw net.ipv6.conf.entry.disable_ipv6=1
	ip link set entry up
}

# Without listeners the kernel refuses the datagrams, and the switch then leaves some unsent.
listen() {
	python3 -c 'import signal, socket
ipv4, ipv6 = (socket.socket(family, socket.SOCK_DGRAM) for family in (socket.AF_INET, socket.AF_INET6))
ipv4.bind(("127.0.0.1", 7001))
ipv6.bind(("::1", 7002))
signal.pause()' &
	defer stop $!
	wait_for 10 grep -q ":$(printf %04X 7002) " /proc/net/udp6
}

send_traffic() {
	local frame
	for frame in "${frames[@]}"; do
		python3 -c 'import socket, sys
port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
port.bind(("entry", 0))
port.send(bytes.fromhex(sys.argv[1]))' "$frame"
	done
}

# start_capture FILE OPTION...: sets $capturer.
start_capture() {
	dumpcap -q -w "$@" 2>"$1.log" &
	capturer=$!
	check "the capture starts" wait_for 10 grep -qs '^File:' "$1.log"
}

# so_far CAPTURE EXPRESSION
so_far() {
	"$faultline" decode "$1" --json >"$work/ours" 2>/dev/null && holds "$2"
}

start_switch
connect_collector >/dev/null
add_sessions
start_capture "$work/live.pcapng" -i collector -f 'ip proto gre' -c "$copies" -a duration:10
send_frames
wait "$capturer"

check "live copies agree with tshark" agrees_with_tshark "$work/live.pcapng"
check "each frame arrives as ERSPAN II with its session and index" \
	holds "map(select(.format == \"erspan2\" and .session == 22 and .index == 101))
	       | length == ${#frames[@]}"
check "each frame arrives as ERSPAN III with its session and direction" \
	holds "map(select(.format == \"erspan3\" and .session == 33 and .direction == \"egress\"))
	       | length == ${#frames[@]}"
check "the RoCE packet keeps its addresses, ports and class" \
	holds '.[0] | [.src, .dst, .sport, .dport, .dscp] == ["198.19.0.1", "198.19.0.2", 60881, 4791, 26]'

ip link set lo up
listen
start_capture "$work/exports.pcapng" -i lo -a duration:60
add_exporters >/dev/null
send_traffic
check "each frame gives two flows, in and out, and a sample" wait_for 30 so_far "$work/exports.pcapng" \
	"group_by(.type) | map(length) == [2 * ${#frames[@]}, ${#frames[@]}]"
stop "$capturer"

check "live sFlow and IPFIX agree with tshark" \
	agrees_with_tshark "$work/exports.pcapng" -d udp.port==7001,sflow -d udp.port==7002,cflow
check "both tell of the RoCE packet" \
	holds 'map(select([.src, .dst, .sport, .dport, .dscp] == ["198.19.0.1", "198.19.0.2", 60881, 4791, 26])
	           | [.format, .exporter]) | unique == [["ipfix", "::1"], ["sflow5", "127.0.0.1"]]'
check "some came in fragments" \
	test -n "$(tshark -r "$work/exports.pcapng" -Y ip.flags.mf==1 2>/dev/null)"
check "nothing is lost" test ! -s "$work/decode.log"

# tshark 4.0 loses its place at this switch's OpenFlow records, so what was sent is the measure.
start_capture "$work/counters.pcapng" -i lo -a duration:60
ovs-vsctl --timeout=10 set sflow sampled polling=1
sent=$(tr -d '[:space:]' <<<"${frames[*]}")
check "the port's counters show the frames" wait_for 30 so_far "$work/counters.pcapng" \
	"any([.port_name, .oper_up, .in_unicast, .in_bytes] == [\"entry\", true, ${#frames[@]}, $((${#sent} / 2))])"
stop "$capturer"
