#!/bin/bash
# The steps of a job in the lab reach `faultline job show`, the API and the topic.
set -u
# shellcheck source=tests/system/kafka_lib.sh
source "$(dirname "$0")/kafka_lib.sh"

lab_up
use_broker
start faultline-collector
inside=(env)
start faultline-localizer
eventually "the localizer answers" '.jobs == []' jobs
jq -n '{name: "llama", hosts: "gpu[01-04]", gpus_per_host: 2, parallel: {tp: 2, dp: 4}}' \
	>"$work/job.json"
ask job add "$work/job.json" >/dev/null
eventually "a job without traffic has no steps" '.state == "unknown" and .steps == []' job show llama
check "and says why" says "No steps found yet" ask job show llama
check "an unknown job is refused" says 'no job "alpaca"' ask job show alpaca

"$faultline" lab train --dir "$lab" "$work/job.json" --step 200 --seconds 120 >>"$log" 2>&1 &
defer stop $!
eventually "its steps are found" \
	'.source == "mirror" and (.steps | length) == 6 and .baseline_ms >= 190 and .baseline_ms < 400' \
	job show llama --limit 6
check "and drawn" says "====" ask job show llama
check "they reach the topic once each, keyed by the job" wait_for 30 topic_holds iterations \
	'all(.key == "llama") and (map(.value.step.number // empty) | length >= 6 and . == unique)'
check "they fit their schema" conforms iterations .value "$work/iterations"
