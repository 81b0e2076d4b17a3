# shellcheck shell=bash
# The real prober on one end of a veth pair, in a namespace of its own. At the far end the kernel
# answers ARP, and counts and discards every IP packet.

[[ ${1:-} == --inside ]] || exec unshare --net "$0" --inside
# shellcheck source=tests/bench/testpmd.sh
. "$(dirname "${BASH_SOURCE[0]}")/testpmd.sh"

examples=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../config")
far_mac=02:00:00:00:00:01
cpu=$(awk '{ print $39 }' /proc/self/stat)
sender=
trap 'stop_sender; rm -rf "$work"' EXIT

ip link add near up type veth peer name far address "$far_mac"
ip link set far up
ip address add 198.19.250.1/24 dev far
nft -f - <<-EOF
	table netdev far {
		counter arrived {}
		chain in {
			type filter hook ingress device far priority 0
			ether daddr $far_mac meta protocol ip counter name arrived drop
		}
	}
EOF

arrived() {
	nft list counter netdev far arrived | awk '$1 == "packets" { print $2 }'
}

# start_sender COMMAND...: returns once its frames arrive.
start_sender() {
	local before deadline=$((SECONDS + 30))
	before=$(arrived)
	timeout 120 "$@" >"$work/sender.log" 2>&1 &
	sender=$!
	until (($(arrived) > before + 1000)); do
		if ((SECONDS > deadline)) || ! kill -0 "$sender" 2>/dev/null; then
			die "nothing arrives from $1: $(tail "$work/sender.log")"
		fi
		sleep 0.1
	done
}

stop_sender() {
	[[ -n $sender ]] || return 0
	kill "$sender" 2>/dev/null || true
	wait "$sender" || true
	sender=
}

# start_prober PORT RATE: on the example topology, with caps that the rate cannot reach.
start_prober() {
	jq --arg topology "$examples/topology.json" --arg port "$1" --argjson rate "$2" \
		--argjson cpu "$cpu" '.topology = $topology | .state_dir = "state" |
		.prober += {$port, $rate, $cpu, mtu: 256, max_per_nic: $rate, max_per_switch: $rate}' \
		"$examples/faultline.json" >"$work/faultline.json"
	start_sender "$drivers/../../faultline-prober" -c "$work/faultline.json"
}

# capture DUMPCAP-OPTION...: IP packets at the far end, into $work/far.pcapng.
capture() {
	if ! timeout 60 dumpcap -q -i far -f ip -B 64 -w - "$@" >"$work/far.pcapng" 2>"$work/capture.log"; then
		die "cannot capture: $(cat "$work/capture.log")"
	fi
}
