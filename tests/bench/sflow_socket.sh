#!/bin/bash
# The sFlow samples a second that a UDP socket sustains without a drop: the running collector, with
# the localizer, beside sfcapd. The receiver has one core and the sender another, on a loopback of
# their own. The kernel counts the drops. scripts/benches/flows calls it.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
if [[ ${1:-} != --isolated || $$ != 1 ]]; then
	isolate=(unshare --net --mount --pid --fork --kill-child --mount-proc)
	if ! "${isolate[@]}" true 2>/dev/null || (($(nproc) < 2)); then
		echo "flows: the sFlow socket is not measured, which needs root and two cores" >&2
		exit 0
	fi
	# shellcheck source=tests/bench/nfdump.sh
	source "$here/nfdump.sh"
	exec "${isolate[@]}" bash "$0" --isolated "$(nfdump_tool sfcapd)" "$(nfdump_tool nfdump)"
fi
# shellcheck source=tests/system/lib.sh
source "$here/../system/lib.sh"

sfcapd=$2 nfdump=$3 port=6343 config=$work/faultline.json
trial_ms=1000 steps=6 lowest=200000 highest=12800000 samples_per_datagram=7
[[ ${FAULTLINE_BENCH_QUICK:-} != 1 ]] || steps=4
read -r sender_cpu receiver_cpu < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[-2:])')
# sfcapd cannot exceed net.core.rmem_max, so the collector keeps to it too, if it is 1 MiB or more.
peer_buffer=$(($(</proc/sys/net/core/rmem_max) < 4 << 20 ? $(</proc/sys/net/core/rmem_max) : 4 << 20))
buffer_mib=$((peer_buffer >> 20 ? peer_buffer >> 20 : 1))

die() {
	tail "$work/log" >&2
	echo "flows: $1" >&2
	exit 1
}

# The socket's line in the kernel's table.
socket_line() {
	grep ":$(printf %04X $port) 00000000:0000" /proc/net/udp
}

drained() {
	[[ $(socket_line | awk '{ print $5 }') == 00000000:00000000 ]]
}

start_ours() {
	local service
	receivers=()
	for service in localizer collector; do
		taskset -c "$receiver_cpu" "$build/faultline-$service" -c "$config" >>"$work/log" 2>&1 &
		receivers+=($!)
		wait_for 20 grep -q "$service: ready" "$work/log" || die "the $service does not start"
	done
}

# verify_ours SAMPLES: every sample was metered, and no record of them was lost.
verify_ours() {
	"$faultline" status -c "$config" --json | jq -e --argjson samples "$1" '.telemetry.counters |
		.observations == $samples and .records_received > 0 and .records_dropped == 0' >/dev/null
}

start_peer() {
	rm -rf "$work/records/"*
	taskset -c "$receiver_cpu" "$sfcapd" -4 -b 127.0.0.1 -p $port -B "$peer_buffer" -w "$work/records" \
		>>"$work/log" 2>&1 &
	receivers=($!)
	wait_for 20 socket_line >/dev/null || die "sfcapd does not start"
}

stop_receivers() {
	local receiver
	for receiver in "${receivers[@]}"; do
		stop "$receiver" || true
	done
}

verify_peer() {
	stop_receivers
	"$nfdump" -R "$work/records" -I | grep -qx "Flows: $1"
}

# offer RATE MILLISECONDS: sets $sent, $achieved and $drops.
offer() {
	read -r sent achieved < <(taskset -c "$sender_cpu" "$build/tests/bench/sflow_sender" $port "$@") ||
		die "the sender failed"
	wait_for 20 drained || die "the receiver does not read its socket"
	drops=$(socket_line | awk '{ print $NF }')
}

# trial ours|peer RATE: whether a receiver that has just started takes it without a drop.
trial() {
	local sent drops
	: >"$work/log"
	"start_$1"
	offer "$2" "$trial_ms"
	((drops > 0)) || wait_for 5 "verify_$1" "$sent" || die "$1: samples were read but not counted"
	stop_receivers
	((drops == 0))
}

# Halves the span of rates, on a logarithmic scale, and prints the best that had no drop. A rate
# gets a second try, since anything else that runs on the machine can cause one.
sustained() {
	local low=$lowest high=$highest best=0 rate step
	for ((step = 0; step < steps; step++)); do
		rate=$(jq -n "$low * $high | sqrt | floor")
		if trial "$1" "$rate" || trial "$1" "$rate"; then
			low=$rate best=$((achieved > best ? achieved : best))
		else
			high=$rate
		fi
	done
	echo "$best"
}

ip link set lo up
sysctl -qw net.ipv6.conf.default.disable_ipv6=1
ip link add mirror0 type veth peer name switch
ip link set mirror0 up
ip link set switch up
mkdir "$work/records"
mount -t tmpfs records "$work/records"
defer umount "$work/records"
jq --arg topology "$checkout/config/topology.json" --argjson mib "$buffer_mib" \
	".topology = \$topology | .state_dir = \"state\" |
	.telemetry = {listen: [\"127.0.0.1:$port\"], buffer_mib: \$mib}" "$checkout/config/faultline.json" >"$config"

ours=$(sustained ours)
peer=0
[[ -z $sfcapd ]] || peer=$(sustained peer)
jq -nc --argjson ours "$ours" --argjson peer "$peer" --arg method "generated samples of about 90,000 RoCEv2 flows, \
$samples_per_datagram a datagram, on loopback; the best trial of $trial_ms ms without a drop, on one core with a buffer of \
$buffer_mib MiB; the peer is sfcapd with $((peer_buffer >> 10)) KiB, writing to tmpfs" 'def short: . * 100 | round / 100;
	{name: "flows.sflow_socket", unit: "Msamples/s", ours: ($ours / 1e6 | short),
	 peer: (if $peer > 0 then $peer / 1e6 | short else null end),
	 ratio: (if $peer > 0 then $ours / $peer | short else null end), $method}'
