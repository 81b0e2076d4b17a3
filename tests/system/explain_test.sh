#!/bin/bash
# A job's life in the lab: a fault, its explanation, a move to other hosts, its end, and the past.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

now() {
	date -u +%FT%T.%3NZ
}

address() {
	jq -r --arg host "$1" '.hosts[] | select(.name == $host).nics[1].address' "$lab/topology.json"
}

get() {
	"${inside[@]}" curl -s --noproxy '*' "http://127.0.0.1:9470/api/v1/explain?$1"
}

lab_up
start faultline run
covered
add_job llama '.scheduler_id = "4711"' >/dev/null
healthy=$(now)
expect "a healthy fabric shows no sign" '.verdict == "no-sign" and
	.coverage.links.total > 0 and .coverage.links.covered == .coverage.links.total' explain llama
expect "a time before the record is unknown" '.verdict == "unknown"' explain 'gpu[01-04]' --at 1h

lab break leaf1:swp1
eventually "a black hole costs the job" '.faults[0].jobs[0] | .groups == ["dp"] and
	.cost.basis == "estimated"' faults
broken=$(now)
expect "and is the fabric's, by Slurm id" '.verdict == "fabric" and .where[0].from == "leaf1:swp1" and
	.faults[0].ranks == [3, 5]' explain 4711
check "in words" says "Drain" ask explain llama
check "and over HTTP" says '"verdict":"fabric"' get "job=llama&at=$broken"
expect "hosts that cannot meet it are spared" '.verdict == "no-sign"' explain 'gpu[03-04]'
error="gpu02:91:97 [1] transport/net_ib.cc:2146 NCCL WARN NET/IB: Got completion from peer 10.9.9.9<4021> \
with status=12 opcode=0 len=0 vendor err 129 (Send) localGid ::ffff:$(address gpu02) remoteGids::ffff:$(address gpu03)"
expect "a pasted error finds it" '.verdict == "fabric" and (.summary | contains("gpu03:eth1"))' explain "$error"
expect "also from standard input" '.verdict == "fabric"' explain <<<"$error"

add_job llama '.hosts = "gpu[03-04]" | .parallel.dp = 2' >/dev/null
expect "a job that has moved leaves its old paths" '.verdict == "no-sign" and .job.version == 2' explain llama
expect "and stays with the fault that it met" '.faults[0].jobs | map([.version, .valid_until != null]) == [[1, true]]' faults
lab repair leaf1:swp1
no_open_faults "the fault closes"
lab break gpu04:eth0
eventually "a dead NIC is the host's" '.verdict == "host" and .where[0].name == "gpu04:eth0"' explain llama
check "the job ends" says "ended" ask job end llama
expect "and is explained by its last moments" '.verdict == "host" and .job.state == "ended"' explain llama
expect "the past keeps its fault" '.verdict == "fabric" and .job.version == 1' explain llama --at "$broken"
expect "and its health" '.verdict == "no-sign"' explain llama --at "$healthy"
expect "both versions are listed" '.versions | map([.version, .state]) == [[2, "ended"], [1, "replaced"]]' \
	job versions llama

mkdir "$work/bin"
printf '#!/bin/sh\necho "gpu[03-04]"\n' >"$work/bin/squeue"
chmod +x "$work/bin/squeue"
PATH=$work/bin:$PATH expect "an undeclared id is looked up in Slurm" '.verdict == "host"' explain 99
check "an unknown job is a failure" exits 1 "no job" ask explain alpaca
check "an unknown host is named" exits 2 "gpu05" ask explain 'gpu[04-05]'
check "a missing log is wrong input" exits 2 "cannot read" ask explain "$work/absent.log"
check "a bad time is refused" exits 2 "2026-01-05" ask explain llama --at yesterday
check "as is a text without an error" exits 2 "no NCCL completion error" ask explain <<<"hello"

lab repair
no_open_faults "the NIC is back"
add_job alpaca >/dev/null
"$faultline" lab train --dir "$lab" "$work/job.json" --step 200 --seconds 120 >>"$log" 2>&1 &
defer stop $!
eventually "a job with traffic is seen stepping" 'any(.evidence[]; contains("as usual"))' explain alpaca
lab break gpu03:eth1
eventually "a fault on its flows is observed, and its cost measured" '[.faults[].jobs[]] | map(select(.name == "alpaca") |
	[.relation, .ranks, .cost.basis]) == [["observed", [3, 5, 7], "measured"]]' faults
