#!/bin/bash
# An incident in the lab is worked from the console, in Chromium.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need "${FAULTLINE_TEST_CHROMIUM:-chromium}" python3

# Faultline knows one host, one switch and the job by names that would be markup.
export HOSTILE_HOST='<img src=x onerror=alert(1)>' HOSTILE_SWITCH='"><b>leaf&amp;#?' HOSTILE_JOB="</p><i>it's"

lab_up
jq 'walk(if type == "string" then sub("^gpu04"; env.HOSTILE_HOST) | sub("^leaf3"; env.HOSTILE_SWITCH) else . end)' \
	"$lab/topology.json" >"$lab/hostile.json"
configure '.topology = "hostile.json" | .telemetry.listen = ["127.0.0.1:6343"]'
start faultline-localizer
localizer=$pid
start faultline-collector
start faultline-prober
covered
add_job "$HOSTILE_JOB" '.hosts = ["gpu01", "gpu02", "gpu03", env.HOSTILE_HOST]' >/dev/null || give_up "the job is declared"
jq '.hosts = "gpu[01-04]"' "$work/job.json" >"$work/played.json"
"$faultline" lab train --dir "$lab" "$work/played.json" --step 200 --seconds 280 >>"$log" 2>&1 &
defer stop $!

"${inside[@]}" python3 -B "$checkout/tests/system/console_incident.py" \
	"http://$(jq -r .api.listen "$config")/" "$faultline" "$lab" "$localizer" "$pid" || give_up "the console works"
