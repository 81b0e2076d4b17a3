#!/bin/bash
# Jobs are inferred from the lab's RoCEv2 traffic, and declared ones are compared with it.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need tcpdump

train() {
	"$faultline" lab train --dir "$lab" "$work/job.json" --step 200 --seconds 120 "$@" \
		>>"$log" 2>&1 &
	trainer=$!
	defer stop "$trainer"
}

lab_up
start faultline run
jq -n '{name: "llama", hosts: "gpu[01-04]", gpus_per_host: 2, parallel: {tp: 2, dp: 4}}' \
	>"$work/job.json"
check "a pair that the job lacks cannot be silenced" exits 2 "such as gpu01:eth0,gpu02:eth0" \
	"$faultline" lab train --dir "$lab" "$work/job.json" --silence gpu01:eth0,gpu03:eth0
covered

"${inside[@]}" tcpdump -Z root -Uni mirror0 -w "$work/mirror.pcap" 2>/dev/null &
capturer=$!
defer stop "$capturer"
train
eventually "the two rails are inferred as one job" \
	'[.jobs[].name] == ["inferred-gpu01"]' jobs
"$faultline" skeleton "$work/job.json" --topology "$lab/topology.json" --json >"$work/pairs.json"
pairs=$(jq -c '[.pairs[] | {src, dst, group}]' "$work/pairs.json")
eventually "its pairs and roles are those that were played" ".pairs == $pairs" \
	job traffic inferred-gpu01
stop "$capturer"
"$faultline" infer "$work/mirror.pcap" --topology "$lab/topology.json" --json >"$work/found.json"
check "a capture gives the same job" \
	test "$(jq -c '[.jobs[].pairs]' "$work/found.json")" = "[$pairs]"

lab break gpu03:eth1
eventually "a stalled job keeps its skeleton, and the pair that was cut off is named" \
	".pairs == $pairs and any(.first_silent.src, .first_silent.dst; . == \"gpu03:eth1\")" \
	job traffic inferred-gpu01
stop "$trainer"
lab repair

ask job add "$work/job.json" >/dev/null
eventually "a declared job takes the inferred one's place" '[.jobs[].name] == ["llama"]' jobs
train --silence gpu02:eth0,gpu03:eth0
eventually "a declared job shows its silent pair" \
	'.counts.heard == 7 and .undeclared == [] and .first_silent == null and
	[.silent[] | [.src, .dst, .src_ranks]] == [["gpu02:eth0", "gpu03:eth0", [2]]]' \
	job traffic llama
check "and says so in words" says "7 pairs heard, 1 silent" ask job traffic llama
check "an unknown job is refused" says 'no job "alpaca"' ask job traffic alpaca
