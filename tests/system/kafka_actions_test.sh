#!/bin/bash
# Steering can be followed from Kafka alone: its actions, its hold-down and its kill switch.
set -u
# shellcheck source=tests/system/kafka_lib.sh
source "$(dirname "$0")/kafka_lib.sh"
need /usr/bin/python3

# agrees FILTER: whether the rebuilt state satisfies it, and has the API's actions and kill switch.
agrees() {
	rebuilt ".live and ($1)" "$broker" && ask actions --json >"$work/api.json" &&
		quietly jq -se '(.[0].actions | map(del(.schema_version, .record_id))) == .[1].actions and
			.[0].status.steering.switch == .[1].steering.switch' "$work/state.json" "$work/api.json"
}

lab_up
use_broker
configure '.steering = {stage: "recommend", kinds: ["drain"], hold_down_s: 600}'
start faultline-prober
start faultline-collector
inside=(env)
start faultline-localizer
localizer=$pid
"$faultline" apply -c "$config" -- sh -c 'cat >/dev/null' >>"$log" 2>&1 &
defer stop $!
covered

lab break leaf1:swp1
check "a recommended drain arrives as the API gives it" wait_for 60 agrees \
	'[.actions[] | [.id, .kind, .state]] == [[1, "drain", "recommended"]] and
	(.status.steering | .stage == "recommend" and (.holding or .switch.stopped | not))'
ask action approve 1 >/dev/null
check "once it is in force, the heartbeat tells of the hold-down" wait_for 60 agrees \
	'.actions[0].state == "in-force" and .status.steering.hold_down_until > .status.sent_at'
ask steering stop --reason maintenance >/dev/null
check "and of the kill switch" wait_for 30 agrees '.status.steering.switch | .stopped and .reason == "maintenance"'

read_topic actions
sent=$(wc -l <"$work/actions")
crash "$localizer"
start faultline-localizer
localizer=$pid
check "after a crash it is sent again" wait_for 30 topic_holds actions "length > $sent"
check "and the kill switch still holds" wait_for 30 agrees '.status.steering.switch.stopped'
configure '.steering.max_actions = 5'
kill -HUP "$localizer"
check "the export goes on after a reload" wait_for 30 agrees '.status.steering.max_actions == 5'

[[ -z $mock ]] || kill -STOP "$mock"
ask action undo 1 >/dev/null
eventually "it is undone${mock:+ while the broker hangs}" '.actions == []' actions
[[ -z $mock ]] || kill -CONT "$mock"
# shellcheck disable=SC2016 # the variable is jq's
check "every state has arrived in order, keyed by its id" wait_for 60 topic_holds actions \
	'all(.key == "1") and .[-1].value.ending == "by-operator" and
	reduce .[].value.state as $state ([]; if .[-1] == $state then . else . + [$state] end) ==
	["recommended", "queued", "applying", "in-force", "undoing", "ended"]'
check "the actions fit their schema" conforms actions .value "$work/actions"
if conforms actions '.value | .state = "advised"' "$work/actions" 2>/dev/null; then
	fail "the schema refuses a wrong message"
fi
read_topic status
check "the heartbeats fit theirs" conforms status .value "$work/status"
check "the localizer stops cleanly" stop "$localizer"
