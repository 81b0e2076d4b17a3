#!/bin/bash
# Detection goes on while the broker hangs and once it is dead, with every queue full.
set -u
FAULTLINE_TEST_KAFKA=
# shellcheck source=tests/system/kafka_lib.sh
source "$(dirname "$0")/kafka_lib.sh"

counters='.services[-1].counters'

locates() {
	lab break "$1"
	eventually "a black hole is located while the broker $2" "[.faults[].suspects[].from] == [\"$1\"]" faults
	lab repair
	no_open_faults "and closes"
}

lab_up
use_broker
configure '.kafka.properties["queue.buffering.max.messages"] = 20'
kill -STOP "$mock"
start faultline-prober
start faultline-collector
inside=(env)
start faultline-localizer
covered
locates leaf1:swp1 hangs
expect "paths beyond the queue's bound are dropped and counted, while faults and links wait" "$counters |
	.kafka_paths_queued == 20 and .kafka_paths_dropped > 0 and .kafka_faults_waiting >= 2 and
	.kafka_links_dropped == 0 and .kafka_silent_seconds > 0" status
curl -s --noproxy '*' "http://$(jq -r .api.listen "$config")/metrics" >"$work/metrics"
check "metrics count them too" grep -q '^faultline_localizer_kafka_paths_dropped_total [1-9]' "$work/metrics"

kill -CONT "$mock"
check "once it is back, the fault arrives whole" wait_for 30 topic_holds faults \
	'map(.value | select(.kind == "blackhole")) | .[0].revision == 1 and .[-1].state == "closed"'
check "and so does the state of every link" wait_for 30 rebuilt \
	'.live and .whole and all(.links[] | select(.nic == null); .state == "healthy")' "$broker"

end_mock
locates leaf2:swp2 "is dead"
expect "no change of a fault was missed" "$counters |
	.fault_events_missed == 0 and .revisions_dropped == 0 and .kafka_faults_waiting >= 2" status
check "the status says so to people" wait_for 30 says "No Kafka broker has answered" ask status
check "the localizer stops cleanly without a broker" stop "$pid"
