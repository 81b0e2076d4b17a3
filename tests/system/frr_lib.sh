# shellcheck shell=bash disable=SC2154 # lib.sh gives $work
# An eBGP fabric of real FRR daemons. Source it in a mount namespace of the test's own.
#
#   h1, probe - leaf1 = spine1, spine2 = leaf2 - h2
#
# Port swpN of a leaf leads to spineN, and of a spine to leafN. The sessions with spine1 are
# numbered, and those with spine2 unnumbered. leaf1:swp3 is a second, numbered cable to spine1.

switches=(leaf1 leaf2 spine1 spine2)
declare -A number=([leaf1]=1 [leaf2]=2 [spine1]=11 [spine2]=12)
declare -A daemon_pid

on() {
	ip netns exec "$@"
}

# vty SWITCH COMMAND...
vty() {
	local command words=()
	for command in "${@:2}"; do
		words+=(-c "$command")
	done
	on "$1" vtysh "${words[@]}"
}

# The namespaces share /run, so this stand-in points vtysh to the sockets of the one it runs in.
make_vtysh() {
	mkdir "$work/bin"
	cat >"$work/bin/vtysh" <<-END
		#!/bin/sh
		exec $(type -P vtysh) --config_dir "$work" --vty_socket "/run/frr/\$(ip netns identify)" "\$@"
	END
	chmod +x "$work/bin/vtysh"
	touch "$work/vtysh.conf"
	PATH=$work/bin:$PATH
}

make_node() {
	ip netns add "$1"
	on "$1" sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
		net.ipv{4,6}.fib_multipath_hash_policy=1 net.ipv6.conf.default.accept_dad=0 \
		net.ipv4.conf.{all,default}.rp_filter=0
	ip -n "$1" link set lo up
}

# cable NODE PORT NODE PORT [NETWORK]: the ends are .1 and .2 of the network.
cable() {
	ip -n "$1" link add "$2" up type veth peer name "$4" netns "$3"
	ip -n "$3" link set "$4" up
	[[ ${5-} ]] || return 0
	ip -n "$1" address add "10.0.$5.1/24" dev "$2"
	ip -n "$3" address add "10.0.$5.2/24" dev "$4"
	ip -n "$1" address add "2001:db8:$5::1/64" dev "$2"
	ip -n "$3" address add "2001:db8:$5::2/64" dev "$4"
}

# host NAME LEAF PORT NETWORK
host() {
	make_node "$1"
	cable "$2" "$3" "$1" eth0 "$4"
	ip -n "$1" route add default via "10.0.$4.1"
	ip -n "$1" route add default via "2001:db8:$4::1"
}

start_daemon() {
	ip netns exec "$1" "/usr/lib/frr/$2" -N "$1" -P 0 -f /dev/null --log stdout \
		>>"$work/$1.log" 2>&1 &
	# shellcheck disable=SC2034 # the test uses it
	daemon_pid[$1/$2]=$!
	defer stop $!
	wait_for 60 test -S "/run/frr/$1/$2.vty" || fail "$2 starts on $1"
}

# bgp_config SWITCH UNNUMBERED-PORTS NUMBERED-ENDS, an end being NETWORK.HOST
bgp_config() {
	local peer family
	echo "route-map THEIRS permit 10
		set metric 7
		exit
		router bgp $((65000 + ${number[$1]}))
		bgp router-id 198.18.0.${number[$1]}
		no bgp default ipv4-unicast
		no bgp ebgp-requires-policy
		bgp bestpath as-path multipath-relax
		coalesce-time 0"
	for peer in FOUR SIX BOTH; do
		printf "neighbor $peer %s\n" peer-group "remote-as external" "timers connect 1"
	done
	for peer in $2; do
		echo "neighbor $peer interface peer-group BOTH"
	done
	for peer in $3; do
		echo "neighbor 10.0.$peer peer-group FOUR"
		echo "neighbor 2001:db8:${peer/./::} peer-group SIX"
	done
	for family in ipv4:FOUR ipv6:SIX; do
		echo "address-family ${family%:*} unicast"
		echo "redistribute connected"
		for peer in "${family#*:}" BOTH; do
			printf "neighbor $peer %s\n" activate "route-map THEIRS in"
		done
		echo exit-address-family
	done
}

start_switch() {
	local daemon
	ip -n "$1" address add "198.18.0.${number[$1]}/32" dev lo
	ip -n "$1" address add "2001:db8:ff::${number[$1]}/128" dev lo
	for daemon in zebra bgpd pbrd; do
		start_daemon "$1" "$daemon"
	done
	bgp_config "$@" >"$work/$1.conf"
	on "$1" vtysh -f "$work/$1.conf" >/dev/null || fail "$1 takes its configuration"
}

frr_fabric_up() {
	local node
	mount -t tmpfs tmpfs /run
	mount -t tmpfs tmpfs /var/tmp # for the daemons' crash logs
	install -d -o frr -g frr /run/frr
	make_vtysh
	for node in "${switches[@]}"; do
		make_node "$node"
	done
	cable leaf1 swp1 spine1 swp1 11
	cable leaf2 swp1 spine1 swp2 12
	cable leaf1 swp3 spine1 swp3 13
	cable leaf1 swp2 spine2 swp1
	cable leaf2 swp2 spine2 swp2
	host h1 leaf1 swp5 1
	host h2 leaf2 swp5 2
	host probe leaf1 swp6 9
	start_switch leaf1 swp2 "11.2 13.2"
	start_switch leaf2 swp2 12.2
	start_switch spine1 "" "11.1 12.1 13.1"
	start_switch spine2 "swp1 swp2" ""
}
