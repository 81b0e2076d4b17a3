#!/bin/bash
# `faultline decode` agrees with tshark on live ERSPAN II and III from Open vSwitch.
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
need ovs-vswitchd dumpcap tshark jq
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

start_switch
connect_collector >/dev/null
add_sessions
dumpcap -q -i collector -f 'ip proto gre' -c "$copies" -a duration:10 -w "$work/live.pcapng" \
	2>"$work/dumpcap.log" &
capturer=$!
check "the capture starts" wait_for 10 grep -qs '^File:' "$work/dumpcap.log"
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
