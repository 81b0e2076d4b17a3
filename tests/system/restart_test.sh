#!/bin/bash
# The services start in any order, survive each other's restart, and forget no job or id.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

need pgrep

gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

lab_up
start faultline-prober
prober=$pid
start faultline-localizer
localizer=$pid
eventually "a missing collector is a telemetry fault" \
	'.faults | map([.kind, .suspects]) == [["telemetry", []]]' faults
expect "status shows which service is down" '[.services[] | select(.up | not).name] == ["collector"]' status
start faultline-collector
collector=$pid
covered
no_open_faults "the telemetry fault closes"
check "a second localizer is refused" \
	exits 1 "localizer" "${inside[@]}" "$build/faultline-localizer" -c "$config"
check "a second run ends, since its services cannot start" \
	exits 1 "could not start" "${inside[@]}" "$faultline" run -c "$config"

eventually "many probes are answered" '.probes.answered > 2000' status
crash "$prober"
start faultline-prober
prober=$pid
eventually "after the prober's restart, no more are answered than were sent" \
	'.services[0].counters.sent < .probes.answered and .probes.answered <= .probes.sent' status
covered
no_open_faults "its restart leaves no fault open"

add_job llama >/dev/null
lab break leaf1:swp1
eventually "a black hole is located" '[.faults[].suspects[].from] == ["leaf1:swp1"]' faults
id=$(jq '.faults[0].id' "$work/answer.json")
crash "$localizer"
start faultline-localizer
localizer=$pid
covered
expect "after a crash it is still open under its id, with its job" \
	".faults | map([.id, .suspects[].from, .jobs[].name]) == [[$id, \"leaf1:swp1\", \"llama\"]]" faults
lab repair
no_open_faults "it closes after repair"
for pid in "$prober" "$collector" "$localizer"; do
	check "a service stops cleanly" stop "$pid"
done

start faultline run
covered
mapfile -t children < <(pgrep -P "$pid")
check "run has three children" test "${#children[@]}" = 3
kill -KILL "${children[@]}"
check "run starts them again" wait_for 20 grep -q "prober ended with signal 9" "$log"
covered
lab break spine0:swp1
eventually "and they locate the next fault, having accused nothing else" \
	'[.faults[].suspects[].from] == ["spine0:swp1", "leaf1:swp1"]' faults --state all
mapfile -t children < <(pgrep -P "$pid")
crash "$pid"
for child in "${children[@]}"; do
	check "a child does not outlive run" wait_for 20 gone "$child"
done
