#!/bin/bash
# An incident is worked, watched and looked back on, across kill -9 of all three services.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

start_all() {
	start faultline-prober
	prober=$pid
	start faultline-collector
	collector=$pid
	start faultline-localizer
	localizer=$pid
}

# watch NAME [OPTION...]
watch() {
	"${inside[@]}" "$faultline" faults --watch "${@:2}" -c "$config" >"$work/$1" 2>"$work/$1.err" &
	defer stop $!
	wait_for 20 grep -q "waiting for news" "$work/$1.err"
}

lab_up
start_all
covered
add_job llama >/dev/null
sleep 2
calm=$(date -u +%FT%T.%3NZ)
sleep 1.5
check "a watch starts" watch all
check "and one of a single host" watch host --device gpu03 --json

check "a silence needs a place" exits 2 "just one of" ask silence add --for 1h
check "and a time" exits 2 "--for" ask silence add --all --for 12
check "and a device that exists" exits 2 "no switch or host" ask silence add --device gpu9 --for 1h
check "a host is silenced" says "Silence 1 covers gpu03" ask silence add --device gpu03 --for 1h --reason "new cable'; --"
lab break gpu03:eth1
eventually "its fault is found, and marked from the start" \
	'.faults | map([.kind, .silenced.id]) == [["unreachable", 1]]' faults
nic=$(jq '.faults[0].id' "$work/answer.json")
lab break leaf1:swp1
eventually "another is not marked" '.faults | map(.silenced) == [null]' faults --port leaf1:swp1
link=$(jq '.faults[0].id' "$work/answer.json")
check "it is acknowledged" says "acknowledged by ops" ask ack "$link" --by ops --note "<b>draining</b>"
check "a fault that does not exist is not" exits 1 "no fault 999" ask ack 999
eventually "the link is recorded as faulty" ".spells[0].fault == $link" link leaf1:swp1
expect "two are open" '.total == 2' faults --sort latest
kept='.faults | map([.id, .first_seen, .located_at, .acknowledged, .silenced, .jobs[].name])'
before=$(jq -c "$kept" "$work/answer.json")

for pid in "$localizer" "$prober" "$collector"; do
	crash "$pid"
done
check "the watch notices" wait_for 20 grep -q "away" "$work/all.err"
start_all
eventually "the other NICs answer a new prober" '.probes.answered > 4000' status
sleep 3
expect "both faults are as they were, even the NIC that this prober has never heard" \
	"($kept) == $before" faults --sort latest
check "the list shows who has them" says "open,acked" ask faults
check "the silence is still there" says "new cable'; --" ask silence list
expect "a time before the crash is explained" '.verdict == "no-sign"' explain llama --at "$calm"
check "the silence is removed" says "Removed" ask silence remove 1
expect "which unmarks its fault" '.silenced == null' fault "$nic"

lab repair
no_open_faults "they close after the repair"
check "the watch has followed" wait_for 20 grep -q " $link closed,acked " "$work/all"
check "and told of the opening once" test "$(grep -c " $link opened" "$work/all")" = 1
check "the other has seen its fault's end" wait_for 20 grep -q '"state":"closed"' "$work/host"
check "and every revision of it, and nothing else" jq -se \
	"all(.id == $nic) and map(.revision) == [range(1; length + 1)] and .[0].silenced.id == 1" \
	"$work/host"
eventually "the link shows its past" ".faults[0].id == $link and
	(.spells | map(.state) | .[0] == \"healthy\" and index([\"unknown\", \"faulty\"]) != null)" link leaf1:swp1
check "also to people" says "drops every packet" ask link leaf1:swp1
expect "faults are found by job, kind and time" "[.faults[].id] == [$nic]" \
	faults --job llama --kind unreachable --since "$calm"
expect "but not before they began" '.faults == []' faults --job llama --until "$calm"
expect "a page names the next" ".next == $link" faults --state all --job llama --limit 1
expect "which follows it" "[.faults[].id] == [$nic] and .next == null" \
	faults --state all --job llama --before "$link"
check "a wrong kind is refused" exits 2 "blackhole" ask faults --kind hole
began=$SECONDS
check "the localizer stops cleanly" stop "$localizer"
check "without waiting out its watchers" test $((SECONDS - began)) -lt 15
