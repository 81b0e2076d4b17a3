#!/bin/bash
# With two workers each, the prober and the collector find a fault, and own up to a lack of time.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

counters='.services[] | select(.name == "collector") | .counters'

# Its ring fills several times over while it is stopped.
starve() {
	for _ in {1..20}; do
		kill -STOP "$collector"
		sleep 0.08
		kill -CONT "$collector"
		sleep 0.01
	done
}

has_metric() {
	"${inside[@]}" curl -fsS http://127.0.0.1:9470/metrics | grep -Eq "^$1(\{.*\})? [1-9]"
}

lab_up --rate 1000
configure '.collector.workers = 3'
check "three workers are refused" exits 2 "3 is no power of two" \
	"$build/faultline-collector" --check -c "$config"
configure '.collector += {workers: 2, queues: 2} | .prober.workers = 2'
start faultline-localizer
start faultline-prober
start faultline-collector
collector=$pid
covered
eventually "every switch's copies are joined, whichever queue they take" \
	'[.. | objects | select(has("copy_loss")) | .copy_loss // 1] | length > 0 and max < 0.05' status

lab break leaf1:swp1
eventually "two workers find a black hole" \
	'.faults | map([.kind, .suspects[].from]) == [["blackhole", "leaf1:swp1"]]' faults
lab repair
no_open_faults "it closes after repair"
check "the collector stops cleanly" stop "$collector"

configure '.collector.port |= "net_af_packet0,iface=\(.),framecnt=128,qpairs=2"'
start faultline-collector
collector=$pid
eventually "it starts again with a small ring" "$counters | .copies > 0 and .lost == 0" status
starve
eventually "starved, it sheds and counts what it missed and shed" \
	"$counters | .shedding > 0 and .frames_missed > 0 and .copies_shed > 0 and .probes_shed > 0" status
check "status says so" says "is overloaded" ask status
check "and so do the metrics" has_metric faultline_collector_probes_shed_total
eventually "it stops shedding" "$counters | .shedding == 0" status
expect "nothing more was accused" '[.faults[] | select(.kind != "telemetry")] | length == 1' \
	faults --state all
