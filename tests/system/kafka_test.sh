#!/bin/bash
# Faults and paths reach Kafka: a mock cluster, or the broker that FAULTLINE_TEST_KAFKA names.
set -u
# shellcheck source=tests/system/kafka_lib.sh
source "$(dirname "$0")/kafka_lib.sh"

lab_up
use_broker
start faultline-prober
start faultline-collector
inside=(env)
start faultline-localizer
covered
add_job llama >/dev/null

lab break leaf1:swp1
eventually "a black hole is located" '[.faults[].suspects[].from] == ["leaf1:swp1"]' faults
lab repair
no_open_faults "it closes"
check "its revisions arrive in order, keyed by its id" wait_for 30 topic_holds faults \
	'map(select(.value.kind == "blackhole")) | all(.key == (.value.id | tostring)) and
	(map(.value) | .[0].state == "open" and .[0].jobs[0].name == "llama" and
		.[-1].state == "closed" and map(.revision) == [range(1; length + 1)])'
ask job end llama >/dev/null
check "a job's states arrive, keyed by its name" wait_for 30 topic_holds jobs \
	'map([.key, .value.state]) == [["llama", "active"], ["llama", "ended"]]'
check "and fit their schema" conforms jobs .value "$work/jobs"
check "paths arrive" wait_for 30 topic_holds paths 'any(.value.reason == "new")'
check "they fit their schema" conforms paths .value "$work/paths"

[[ -z $mock ]] || kill -STOP "$mock"
lab break gpu03:eth1
eventually "a fault is located${mock:+ while the broker hangs}" \
	'[.faults[].suspects[].name] == ["gpu03:eth1"]' faults
id=$(jq '.faults[0].id' "$work/answer.json")
crash "$pid"
lab repair
[[ -z $mock ]] || kill -CONT "$mock"
start faultline-localizer
check "after a crash, consumers learn that it opened and is over" wait_for 60 topic_holds faults \
	"map(.value | select(.id == $id)) | .[0].state == \"open\" and .[-1].closed_reason == \"cleared\""
eventually "nothing is left waiting" '.services[-1].counters.kafka_faults_waiting == 0' status

lab break leaf3 --copies
check "a telemetry fault names what is unseen" wait_for 30 topic_holds faults \
	'any(.value.unseen == [{type: "switch", name: "leaf3"}])'
check "the faults fit their schema" conforms faults .value "$work/faults"
check "their examples fit that of paths" conforms paths '.value.example | values' "$work/faults"
if conforms faults '.value | .state = "shut"' "$work/faults" 2>/dev/null; then
	fail "the schema refuses a wrong message"
fi
check "the localizer stops cleanly" stop "$pid"
