#!/bin/bash
# Steering is worked from the console, in Chromium.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need "${FAULTLINE_TEST_CHROMIUM:-chromium}" python3

lab_up --link-mbps 20
configure '.steering += {stage: "recommend", kinds: ["drain"], repeats: 2, hold_down_s: 600}'
start faultline run
covered
offend_twice leaf1:swp1

"${inside[@]}" python3 -B "$checkout/tests/system/console_steering.py" \
	"http://$(jq -r .api.listen "$config")/" "$faultline" "$lab" || give_up "the console steers"
