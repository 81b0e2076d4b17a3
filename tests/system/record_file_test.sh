#!/bin/bash
# A recording in the first format still replays, and what is no whole recording is refused.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq

# From a lab in which gpu01:eth0 was already cut off when leaf1:swp1 broke. Never make it anew.
kept=$checkout/tests/system/record_version1.tape.gz

# refused TEXT FILE
refused() {
	"$faultline" replay "$2" >/dev/null 2>"$work/error"
	(($? == 2)) && grep -qF "$1" "$work/error" && return
	cat "$work/error"
	false
}

replays_as_ever() {
	"$faultline" replay "$kept" --json >"$work/replayed.json" && jq -e '.agrees and
		[.faults[] | [.kind, .state, (.suspects[] | .name // .from)]] ==
		[["unreachable", "open", "gpu01:eth0"], ["blackhole", "open", "leaf1:swp1"]]' \
		"$work/replayed.json" >/dev/null
}

check "version 1 gives the verdicts that it gave when it was made" replays_as_ever
check "and the same bytes each time" cmp "$work/replayed.json" <("$faultline" replay - --json <"$kept")

zcat "$kept" >"$work/tape"
check "a cut in the topology is refused" refused "within its topology" <(head -c 500 "$work/tape")
check "standard input is named in words" refused "standard input: " - </dev/null
check "a cut in the gzipped file is named" refused "is cut off after" <(head -c -5000 "$kept")
check "and one of a single byte" refused "is cut off after" <(head -c -1 "$work/tape")
check "a missing byte is found" refused "is damaged from byte" \
	<(head -c 100000 "$work/tape" && tail -c +100002 "$work/tape")
check "a later format is refused" refused "its format is version 9" \
	<(head -c 16 "$work/tape" && printf '\11' && tail -c +18 "$work/tape")
check "so is another file" refused "this is no recording" "$checkout/README.md"
check "an empty one" refused "this is no recording" /dev/null
check "and a missing one" refused "No such file" "$work/nonesuch"
