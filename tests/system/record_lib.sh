# shellcheck shell=bash
# What the tests of recordings share.

# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/watch_lib.sh"

# replays FILE FILTER [STATUS]
replays() {
	"$faultline" replay "$1" --json >"$work/replayed.json" 2>/dev/null
	(($? == ${3:-0})) && jq -e "$2" "$work/replayed.json" >/dev/null && return
	"$faultline" replay "$1"
	false
}

size_exceeds() {
	[[ -e $1 ]] && (($(stat -c %s "$1") > $2))
}

# begin_recording FILE [OPTION...]: sets $recorder.
begin_recording() {
	"$faultline" record "$@" -c "$config" --seconds 200 >"$work/record.log" 2>&1 &
	recorder=$!
	defer stop "$recorder"
	wait_for 20 size_exceeds "$1" 500000 || fail "the recording begins: $(cat "$work/record.log")"
}

# record_on FILE: lets about two seconds of probes pass.
record_on() {
	wait_for 40 size_exceeds "$1" $(($(stat -c %s "$1") + 6000000)) || fail "the recording grows"
}
