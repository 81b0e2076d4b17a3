#!/bin/bash
# The prober and the collector on veth pairs: whatever befalls them, no probe counts as lost.
set -euo pipefail
# shellcheck source=tests/system/lib.sh
. "$(dirname "$0")/lib.sh"
need ip nft jq setpriv
need_root
if [[ ${1:-} != --inside ]]; then
	unshare --net "$0" --inside
	exit
fi

declare -A pids
config=$work/faultline.json

# configure FILTER: the example configuration, changed by a jq filter.
configure() {
	jq --arg topology "$checkout/config/topology.json" \
		".topology = \$topology | .state_dir = \"state\" | $1" \
		"$checkout/config/faultline.json" >"$config"
}

# cable PORT SUBNET [OPTION...]: this namespace's kernel is the switch and every host.
cable() {
	ip link add "$1" up "${@:3}" type veth peer name "to-$1"
	ip link set "to-$1" up
	ip address add "$2.1/24" dev "to-$1"
}

start() {
	"$build/faultline-$1" -c "$config" 2>>"$work/$1.log" &
	pids[$1]=$!
}

kill_services() {
	kill -KILL "${pids[@]}" 2>/dev/null
}

count() {
	local value
	value=$(tail -n 1 "$work/reports" | jq ".$1")
	echo "${value:-0}"
}

exceeds() {
	(($(count "$1") > $2))
}

logs() {
	wait_for 20 grep -qF "$2" "$work/$1.log" || fail "the $1 logs \"$2\""
}

# Half a second of answers is longer than a probe waits, so all earlier ones have been judged.
carries_on() {
	wait_for 20 exceeds answered $(($(count answered) + 500)) && ! exceeds lost 0
}

# refused_by SERVICE STATUS TEXT [COMMAND...]: run through the command, it exits so and says so.
refused_by() {
	local status=0
	timeout 20 "${@:4}" "$build/faultline-$1" -c "$config" 2>"$work/refusal" || status=$?
	((status == $2)) && grep -qF "$3" "$work/refusal"
}

refused() {
	refused_by prober "$@"
}

configure '.prober.dscp = 64'
check "an invalid configuration is refused" refused 2 "faultline.json: prober.dscp: expected"
configure .
check "a missing interface is named" refused 1 "port probe0: no such interface"
ip link set lo up
ip address add 198.19.0.2/32 dev lo
ip address add 198.19.1.2/32 dev lo
cable probe0 198.19.250 index 100
for capability in net_raw net_admin; do
	check "a missing $capability is named" \
		refused 1 "CAP_${capability^^}" setpriv --bounding-set "-$capability"
done
configure '.prober.mtu = 9000'
check "a small MTU is named" refused 1 "ip link set probe0 mtu 9000"
configure '.prober.port = "net_nonesuch0"'
check "an unknown driver is named" refused 1 "port net_nonesuch0: DPDK cannot open it"

configure .
"$build/tests/bus_tap" -c "$config" >"$work/reports" &
defer stop $!
defer kill_services
start prober
# This index gives the collector the prober's number for an af_packet fanout group.
(
	cable mirror0 198.19.251 index $(((pids[prober] ^ 100 ^ BASHPID) | 1 << 24))
	exec "$build/faultline-collector" -c "$config" 2>"$work/collector.log"
) &
pids[collector]=$!
check "probes are answered" carries_on
check "a second prober is refused" refused 1 "another is running"

for link in probe0 to-probe0; do
	: >"$work/prober.log"
	ip link set "$link" down
	logs prober "no link"
	ip link set "$link" up
	check "$link going down is no loss" carries_on
done

ip link set probe0 mtu 1000
logs prober "MTU is below"
ip link set probe0 mtu 1500
check "a lowered MTU is no loss" carries_on

nft add table netdev jam '{ chain out { type filter hook egress device probe0 priority 0; policy drop; }; }'
logs prober "refuses its frames"
nft delete table netdev jam
check "frames that the kernel refuses are no loss" carries_on

ip link delete probe0
logs prober "is gone"
cable probe0 198.19.250
check "an interface that is created again is no loss" carries_on

for service in prober collector; do
	for pause in 0.01 0.05 0.07 0.1 0.2 0.4; do
		kill -STOP "${pids[$service]}"
		sleep "$pause"
		kill -CONT "${pids[$service]}"
		sleep 0.03
	done
	check "stopping the $service is no loss" carries_on
done

kill -STOP "${pids[collector]}"
exec {flood}>/dev/udp/198.19.251.2/9
for _ in {1..10000}; do echo >&"$flood"; done
kill -CONT "${pids[collector]}"
logs collector "ring dropped frames"
check "the collector answers ARP, and notices a full ring" carries_on

for service in prober collector; do
	check "the $service stops cleanly" stop "${pids[$service]}"
	: >"$work/$service.log"
	start "$service"
	logs "$service" "up, with gateway"
	check "the $service can start again" carries_on
done

# Each datagram has a source port of its own, so the kernel spreads them over the queues.
scatter() {
	local i
	for ((i = 0; i < $1; i++)); do echo >/dev/udp/198.19.251.2/9; done
}

stop "${pids[collector]}"
configure '.collector += {workers: 2, queues: 3, port: "net_af_packet0,iface=mirror0"}'
check "a driver with too few queues is named" \
	refused_by collector 1 "can fill 1 of the 3 receive queues"
configure '.collector += {workers: 2, queues: 3}'
: >"$work/collector.log"
start collector
logs collector "up, with gateway"
check "a collector starts with three queues" carries_on
scatter 600
check "every queue is read" wait_for 20 exceeds not_gre 599
carries_on
check "and no frame comes twice" test "$(count not_gre)" -lt 700
kill -STOP "${pids[collector]}"
scatter 15000
kill -CONT "${pids[collector]}"
accounted() {
	(($(count not_gre) + $(count missed) >= 15600)) && exceeds missed 0
}
check "every queue's overflow is counted" wait_for 20 accounted
ip link delete mirror0
logs collector "is gone"
cable mirror0 198.19.251
check "the queues carry on with a new interface" carries_on

stop "${pids[prober]}"
configure '.prober.workers = 8'
check "too many workers are refused" refused 2 "prober.workers: a plan cannot be divided"
configure '.prober.workers = 4'
: >"$work/prober.log"
start prober
logs prober "up, with gateway"
check "four workers are answered" carries_on
kill -STOP "${pids[prober]}"
sleep 0.2
kill -CONT "${pids[prober]}"
check "stopping the workers is no loss" carries_on
nft add table netdev jam '{ chain out { type filter hook egress device probe0 priority 0; policy drop; }; }'
logs prober "refuses its frames"
nft delete table netdev jam
check "workers' frames that the kernel refuses are no loss" carries_on
ip link delete probe0
logs prober "is gone"
cable probe0 198.19.250
check "workers carry on with a new interface" carries_on

ip address delete 198.19.1.2/32 dev lo
check "a host that vanishes is loss" wait_for 20 exceeds lost 0

check "the workers stop cleanly" stop "${pids[prober]}"
check "and so does the collector with its queues" stop "${pids[collector]}"
