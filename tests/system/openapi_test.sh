#!/bin/bash
# The running system, with a job at work, faults and advice, keeps to config/openapi.json.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need jsonschema

# reading SECOND ERRORS: a line of gnmic's about a port.
reading() {
	jq -cn --argjson second "$1" --arg errors "$2" '[{name: "s", timestamp: (now - 10 + $second | floor),
		tags: {source: "leaf1", interface_name: "swp1"},
		values: {"/interfaces/interface/state/counters/in-errors": $errors}}]'
}

is_served() {
	"${inside[@]}" curl -fs --noproxy '*' "http://127.0.0.1:9470/api/v1/$1" | cmp - "$checkout/config/$1"
}

lab_up
(umask 077 && echo 0123456789abcdef >"$lab/token")
touch "$lab/gnmi.json"
configure '.api.token_file = "token" | .counters.gnmi = [{file: "gnmi.json"}]
	| .steering += {stage: "recommend", repeats: 2}
	| .notifiers = [{type: "webhook", url: "http://127.0.0.1:9470/absent"}]'
start faultline run
covered
check "the document is served as it is in config/" is_served openapi.json
check "and so are the schemas" is_served faults.schema.json

add_job llama >/dev/null
"$faultline" lab train --dir "$lab" "$work/job.json" --step 200 --seconds 120 >>"$log" 2>&1 &
defer stop $!
{ reading 1 0 && reading 2 0; } >>"$lab/gnmi.json"
eventually "there are steps" '.steps | length > 2' job show llama
eventually "flows" '.total > 0' flows
eventually "and counters" '.total > 0' counters
lab break leaf1:swp1
eventually "and a fault" 'any(.faults[]; .kind == "blackhole")' faults
offend_twice leaf2:swp1

check "the server and the document agree" \
	"${inside[@]}" /usr/bin/python3 "$checkout/tests/system/openapi_check.py" 9470 "$lab/token"
