#!/bin/bash
# faultline drill --lab: its marks, its verdict, and that it leaves nothing behind however it ends.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need tc pgrep

export TMPDIR=$work/tmp
mkdir "$TMPDIR"
drill=("$faultline" drill --lab --warm-up 3)

# reports STATUS FILTER ARGUMENT...
reports() {
	"${drill[@]}" --json "${@:3}" >"$work/report.json"
	[[ $? == "$1" ]] && jq -e "$2" "$work/report.json" >/dev/null || ! cat "$work/report.json"
}

# Each of its programs has the folder among its arguments.
is_clean() {
	[[ -z $(ls -A "$TMPDIR") ]] && ! pgrep -f "$TMPDIR/" >/dev/null
}

is_running() {
	pgrep -f "faultline-prober -c $TMPDIR/" >/dev/null
}

# Job control, or the shell would make the drill ignore SIGINT.
begin() {
	set -m
	"${drill[@]}" >"$work/said" 2>&1 &
	pid=$!
	set +m
	defer stop "$pid"
	wait_for 60 is_running || fail "the drill starts its services"
}

check "a scenario is refused" exits 2 "is for the simulator" "${drill[@]}" scenario.json
check "and a simulated hook" exits 2 "hook is real" "${drill[@]}" --hook-seconds 1
check "a missing topology is named" exits 1 nowhere.json "${drill[@]}" --topology "$work/nowhere.json"
check "and leaves nothing behind" is_clean

check "a lossy link is located, drained, and restored after its repair" reports 0 \
	'.venue == "lab" and .simulated == false and (.trials[0] | .steps > 0 and .actions > 0 and
	(.after_s | 0 < .detected and .detected <= .located and .located < .acted and
	.acted < .repaired and .repaired < .restored))' \
	--only lossy-link --seconds 12 --recovery 20 --min-goodput 0
check "without steering, a dead link stops the job and fails the drill" reports 1 \
	'.passed == false and (.trials[0] | .actions == 0 and .after_s.located > 0 and .after_s.acted == null)' \
	--only dead-link --no-steering --seconds 10 --recovery 1
check "nothing is left behind" is_clean

begin
kill -INT "$pid"
wait "$pid"
check "SIGINT fails it" test $? = 1
check "with a message" grep -q interrupted "$work/said"
check "once all is cleaned up" is_clean

begin
crash "$pid"
check "so it is after a crash" wait_for 40 is_clean
