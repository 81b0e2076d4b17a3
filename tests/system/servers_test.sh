#!/bin/bash
# Two probe servers share a fabric through Kafka, and outlast each other, the broker and the localizer.
set -u
# shellcheck source=tests/system/servers_lib.sh
source "$(dirname "$0")/servers_lib.sh"

accused='[.faults[] | select(.kind != "telemetry") | [.kind, .suspects[].from]] | sort'
both=$(shares probe=serving:24 probe2=serving:24)

metric_is() {
	"${inside[@]}" curl -s http://127.0.0.1:9470/metrics | grep -qxF "faultline_$1 $2"
}

# Fails if the other server holds them before they have been seen as unknown.
watch_links_of_probe2() {
	until holds '[.links[] | select(.state == "unknown") | .server] | length >= 24 and unique == ["probe2"]' links; do
		! jq -e '[.links[].server] | unique == ["probe"]' "$work/answer.json" >/dev/null || return 1
	done
}

lab_up --servers 2 --rate 1000
start_broker
check "run must be told what runs here" exits 2 "--server NAME" "$faultline" run -c "$config"
check "and knows the servers' names" exits 2 "one of probe, probe2" \
	"$faultline" run --server probe9 -c "$config"

start faultline run --localizer
localizer=$pid
start faultline run --server probe
first=$pid
start faultline run --server probe2
second=$pid
eventually "each server holds half of the links, and all are covered" "($both) and $all_covered" status
expect "each hears the copies of its own probes only" '[.services[] | select(.name == "collector") |
	.counters.copies > 4 * .drops.not_probe] == [true, true]' status

lab break leaf1:swp1
lab break leaf3:swp2
eventually "a black hole in each share is located" \
	"$accused"' == [["blackhole", "leaf1:swp1"], ["blackhole", "leaf3:swp2"]]' faults
expect "and they are in different shares" \
	'[.links[] | select(.state == "faulty") | .server] | sort == ["probe", "probe2"]' links
lab repair
no_open_faults "both close"

crash "$second"
check "after kill -9 the dead server's links turn unknown" watch_links_of_probe2
eventually "the other takes them over" "($(shares probe=serving:48 probe2=gone:0)) and $all_covered" status
eventually "a telemetry fault names the server, and nothing is accused" \
	'.faults | map([.kind, .server, .suspects]) == [["telemetry", "probe2", []]]' faults
check "the metrics say so" metric_is 'server_up{plane="0",server="probe2"}' 0
check "and the status" says "gone" ask status
lab break leaf2:swp3
eventually "a black hole in the dead server's share is located" \
	"$accused"' == [["blackhole", "leaf2:swp3"]]' faults
lab repair

start faultline run --server probe2
second=$pid
eventually "the server returns, and gets its share back" "($both) and $all_covered" status
no_open_faults "every fault closes"

kill -STOP "$broker_pid"
eventually "without the broker every link is unknown" \
	"($(shares probe=gone:24 probe2=gone:24)) and .links.covered == 0" status
kill -CONT "$broker_pid"
eventually "with it they are covered again" "$all_covered" status
expect "only the three black holes were ever accused" \
	"$accused"' | map(.[1]) == ["leaf1:swp1", "leaf2:swp3", "leaf3:swp2"]' faults --state all

jq '.switches |= reverse | .hosts |= reverse' "$lab/topology.json" >"$work/reversed.json"
mv "$work/reversed.json" "$lab/topology.json"
kill -HUP "$localizer" "$first" "$second"
reloaded() {
	test "$(grep -c ': reloaded$' "$log")" = 5
}
check "all reload a topology with other ids" wait_for 30 reloaded
lab break leaf3:swp2
eventually "and go on to locate a black hole" "$accused"' == [["blackhole", "leaf3:swp2"]]' faults
lab repair
no_open_faults "it closes"

crash "$localizer"
start faultline run --localizer
eventually "a new localizer finds both servers" "($both) and $all_covered" status
expect "and accuses nothing" "$accused == []" faults
for pid in "$pid" "$first" "$second"; do
	check "the services stop cleanly" stop "$pid"
done
