#!/bin/bash
# Faults in the lab are located by the real programs, and closed after repair.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

lab_up
start faultline run
covered
eventually "each link has a rate, an age and a smallest detectable loss" \
	'.links | length == 48 and all(.probes_per_s > 0 and .age_s >= 0 and .detectable_loss > 0)' links
check "a job is declared" says "8 ranks on 4 hosts" add_job llama

lab break leaf1:swp1
eventually "a black hole is one fault, with its link, its job and its ranks" '.faults |
	map({kind, suspects, jobs: (.jobs | map({name, relation, ranks}))}) == [{kind: "blackhole",
	suspects: [{type: "link", from: "leaf1:swp1", to: "spine0:swp3"}],
	jobs: [{name: "llama", relation: "possible", ranks: [3, 5]}]}]' faults
id=$(jq '.faults[0].id' "$work/answer.json")
revision=$(jq '.faults[0].revision' "$work/answer.json")
check "the next step counts the uplinks" says "3 of 4 uplinks remain on leaf1" ask fault "$id"
expect "its example is lost on that link" \
	'[.example.hops[] | select(.fate == "lost-here").from | startswith("leaf1")] == [true]' \
	fault "$id"
expect "that link alone is faulty" '[.links[].from] == ["leaf1:swp1"]' links --state faulty
expect "lost probes are listed" '.paths | length == 2 and all(.reason == "lost")' \
	paths --reason lost --limit 2
for query in status faults links paths; do
	check "$query prints a table" says leaf1 ask "$query"
done

add_job '<late>' >/dev/null
expect "a job that comes later revises the fault" \
	"[.jobs[].name] == [\"llama\", \"<late>\"] and .revision > $revision" fault "$id"
ask job remove '<late>' >/dev/null
expect "and so does its removal" '[.jobs[].name] == ["llama"]' fault "$id"

lab repair
no_open_faults "the fault closes after repair"
expect "it is kept, and was the only one" \
	"[.faults[] | [.id, .closed_reason]] == [[$id, \"cleared\"]]" faults --state all

lab break spine2:swp1 --loss 5
eventually "5% loss is located" \
	'.faults | map([.kind, .suspects[].from]) == [["loss", "spine2:swp1"]]' faults
lab repair
no_open_faults "it closes"

lab break gpu03:eth1
eventually "a dead NIC is one fault" '.faults | map([.kind, .suspects, .jobs[0].ranks]) ==
	[["unreachable", [{type: "nic", name: "gpu03:eth1"}], [3, 5, 7]]]' faults
lab repair
no_open_faults "it closes"

lab break gpu04
eventually "a dead host is one fault" \
	'.faults | map([.kind, .suspects]) == [["unreachable", [{type: "host", name: "gpu04"}]]]' faults
check "the services stop cleanly" stop "$pid"
