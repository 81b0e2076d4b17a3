#!/bin/bash
# Rate-limited links, and TCP transfers over them. A slow machine can only lower a rate, so rates are
# held to upper bounds alone.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need tc

far=gpu01:eth0,gpu03:eth0
lines=$work/lines.json
transfer=("$faultline" lab transfer --dir "$lab")

# shows FILTER: whether the lines that the last transfer has printed satisfy it, as an array.
shows() {
	jq -e -s "$1" "$lines" >/dev/null 2>&1
}

# gives FILTER ARGUMENT...: runs a transfer to its end.
gives() {
	"${transfer[@]}" --json "${@:2}" >"$lines" 2>>"$log"
	shows "$1" || ! cat "$lines"
}

begin() {
	"${transfer[@]}" --json --seconds 250 "$@" >"$lines" 2>>"$log" &
	sender=$!
	defer stop "$sender"
}

refuses() {
	check "refused: $1" exits 2 "$1" "$faultline" lab "$2" --dir "$lab" "${@:3}"
}

# runs_at NODE PORT RATE
runs_at() {
	says "rate $3 " "$faultline" lab exec --dir "$lab" "$1" tc class show dev "$2"
}

# bypassed NODE: how many packets have passed by the queues of its ports.
bypassed() {
	"$faultline" lab exec --dir "$lab" "$1" tc -j qdisc show |
		jq '[.[].options.direct_packets_stat] | add'
}

has_bypassed() {
	(($(bypassed "$1") > 0))
}

lab_up
check "links have no speed by default" test "$(bypassed leaf0)" = null
refuses "needs links with a speed" break leaf0:swp1 --congest
lab_down
refuses "--link-mbps" up --link-mbps 10001

lab_up --link-mbps 8
check "the configuration has the speed" grep -q '"link_gbps": 0.008$' "$config"
refuses "a flow is SRC,DST" transfer gpu01:eth0
refuses "a flow is SRC,DST" transfer "$far,65536"
refuses 'no NIC "leaf0:swp1"' transfer leaf0:swp1,gpu01:eth0
refuses "is a probe server's" transfer gpu01:eth0,probe:probe0
refuses "on one host" transfer gpu01:eth0,gpu01:eth1
refuses "flow 2: it repeats" transfer "$far,41000" "$far,41000"
refuses "add --step-bytes" transfer --compute 5 "$far"
mapfile -t many < <(yes "$far" | head -257)
refuses "at most 256 flows" transfer "${many[@]}"
refuses "needs a port" break spine0 --congest
refuses "needs a port" break probe:probe0 --congest
refuses "cannot follow --flap" break leaf0:swp1 --congest --flap 100

check "two flows to one NIC share its cable, and are reported each half second" gives \
	'(.[-1].flows | all(.bytes > 0) and (map(.goodput_mbps) | add) < 8.5) and
	(.[:-1] | map(.number) == [1, 2, 3, 4] and all(.type == "interval" and .unix_ms > 1e12))' \
	--seconds 2 "$far" gpu02:eth0,gpu03:eth0
check "a step waits for all its bytes" gives \
	'.[-1].steps == length - 1 and .[-1].steps > 0 and
	(.[:-1] | all(.bytes == [100000, 100000] and .seconds > 0.08))' \
	--seconds 3 --step-bytes 100000 --compute 50 "$far" gpu04:eth1,gpu02:eth1
check "the table gives the goodput" says "Mb/s" "${transfer[@]}" --seconds 1 "$far"

lab break leaf0:swp1 --congest
lab break gpu03:eth0 --congest
check "congestion leaves a quarter" gives '.[-1].flows[0].goodput_mbps | . > 0 and . < 2.3' \
	--seconds 2 "$far"
lab repair gpu03:eth0
check "a repair restores the speed" runs_at gpu03 eth0 8Mbit
check "of its target alone" runs_at leaf0 swp1 2Mbit
lab repair

start faultline run
services=$pid
covered
begin "$far,41000" gpu02:eth0,gpu03:eth0 gpu03:eth0,gpu01:eth0
eventually "a flow is seen with its whole path" \
	'.flows | any(.sport == 41000 and (.path | length) == 5)' flows
check "a second transfer to that port is refused" exits 1 "5001 is in use" "${transfer[@]}" "$far"
lab break gpu03:eth0 --congest
check "the links stay full for a while" wait_for 40 shows 'length > 12'
expect "which is no fault of theirs" '.faults | all(.kind == "telemetry")' faults
check "since probes and replies pass by the queues" has_bypassed gpu03
lab repair
stop "$sender"
stop "$services"

lab break gpu03:eth0
check "a transfer that ends stalled says so" exits 1 "stalled, waiting for $far" \
	"${transfer[@]}" --seconds 2 "$far"
lab repair
begin "$far"
check "data flows" wait_for 20 shows '.[-1].bytes[0] > 0'
lab break gpu03:eth0
check "until a black hole stops it" wait_for 20 shows '.[-4:] | map(.bytes[0]) == [0, 0, 0, 0]'
lab repair
check "and flows again after the repair" wait_for 20 shows '.[-1].bytes[0] > 0'
lab_down
wait "$sender"
check "the lab's end is the transfer's" test $? = 143

rm -rf "$lab"
lab_up --link-mbps 8 --ipv6 --sources --planes 2
check "IPv6 is limited too" gives '.[-1].flows[0].goodput_mbps | . > 0 and . < 8.5' --seconds 2 "$far"
start faultline run
covered
check "but not its probes" has_bypassed gpu03
