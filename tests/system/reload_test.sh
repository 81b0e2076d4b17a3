#!/bin/bash
# Cables and hosts come and go while a fault is open, and invalid files are refused.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

# rewire FILTER: the lab's whole topology, edited with jq.
rewire() {
	jq "$1" "$work/whole.json" >"$work/edited.json" && mv "$work/edited.json" "$lab/topology.json"
}

# without HOST PORT: a filter that takes away a host and a cable.
without() {
	echo ".hosts |= map(select(.name != \"$1\")) |
		.links |= map(select([.a, .b] | any(. == \"$2\" or startswith(\"$1:\")) | not))"
}

# reload SERVICE
reload() {
	"$build/faultline-$1" --reload "${pids[$1]}"
}

packet_sockets() {
	"${inside[@]}" cat /proc/net/packet | awk '{print $NF}' | sort
}

# Notes the status of each answer, until it is ended.
keep_asking() {
	while [ ! -e "$work/enough" ]; do
		"${inside[@]}" curl -s -o /dev/null -w '%{http_code}\n' http://127.0.0.1:9470/api/v1/faults
		sleep 0.02
	done >"$work/codes"
}

only_that_fault() {
	expect "$1" "[.faults[] | select(.kind != \"telemetry\") | [.id, .state, .suspects[].from, .jobs[].name]]
		== [[$id, \"open\", \"leaf1:swp1\", \"llama\"]]" faults --state all
}

# settles LINKS NICS: probes of the new topology come through, and cover it.
settles() {
	eventually "$1 links and $2 NICs are covered" "[.links.total, .links.covered, .nics.total, .nics.covered]
		== [$1, $1, $2, $2]" status
	eventually "and more probes are judged" \
		".probes.answered > $(jq .probes.answered "$work/answer.json") + 2000" status
}

lab_up --rate 1000
cp "$lab/topology.json" "$work/whole.json"
rewire "$(without gpu01 leaf2:swp2)"
configure '.collector += {workers: 2, queues: 2} | .prober.workers = 2'
declare -A pids
for service in localizer collector prober; do
	start "faultline-$service"
	pids[$service]=$pid
done
settles 46 6
add_job llama '.hosts = "gpu[02-03]" | .parallel.dp = 2' >/dev/null
lab break leaf1:swp1
eventually "a black hole is located" '[.faults[].suspects[].from] == ["leaf1:swp1"]' faults
id=$(jq '.faults[0].id' "$work/answer.json")
sockets=$(packet_sockets)
keep_asking &
asker=$!
defer stop "$asker"

rewire .
check "the localizer takes a new host and a new cable" reload localizer
expect "alone, it knows the old links and not the new" \
	'[.links.total, .links.covered, .nics.total, .nics.covered] == [48, 46, 8, 6]' status
check "the prober follows" reload prober
check "a lasting disagreement is logged" wait_for 20 grep -q "another topology" "$log"
check "the collector follows" reload collector
settles 48 8
only_that_fault "the fault keeps its id and its job, and nothing else was accused"
expect "an old link keeps its past" '.spells | map(.state) | index("healthy") != null' \
	link leaf1:swp1
eventually "a new link has none" '.spells | map(.state) | .[0] == "healthy" and .[-1] == "unknown"' \
	link leaf2:swp2

rewire '.links[0].a = "leaf9:swp1"'
for service in prober collector localizer; do
	check "the $service refuses an invalid topology" exits 2 refused reload "$service"
done
expect "the status gives the cause, and the old one stays" \
	'(.reload | .ok == false and (.problem | test("leaf9"))) and .links.total == 48' status
expect "a counter says so" '.services[-1].counters.reload_ok == 0' status
check "so does the log" grep -q "prober: error: reload refused.*leaf9" "$log"
rewire .
configure '.prober.workers = 1'
check "a key that takes a restart is refused" exits 2 refused reload localizer
check "by its name" says "prober.workers" ask status
configure '.prober.workers = 2 | .notifiers = [{name: "pager", type: "webhook", url: "http://127.0.0.1:9/"}]'
echo broken >"$lab/state/notifier-pager.json"
check "a configuration that cannot start is refused" exits 2 refused reload localizer
only_that_fault "and the old one is back"
configure 'del(.notifiers)'

touch "$work/enough"
wait "$asker"
check "the API answered throughout" test "$(sort -u "$work/codes")" = 200
check "the ports stayed open" test "$(packet_sockets)" = "$sockets"
for service in prober collector localizer; do
	check "the $service stops cleanly" stop "${pids[$service]}"
done

start faultline run
covered
echo '{' >"$lab/topology.json"
kill -HUP "$pid"
eventually "run refuses an invalid topology" '.reload.ok == false' status
rewire "$(without gpu04 leaf3:swp2)"
kill -HUP "$pid"
settles 46 6
expect "run takes a host and a cable away" '.reload | .ok and .applied == 1 and .refused == 1' status
only_that_fault "the fault is still the same"
lab repair
no_open_faults "it closes after repair"
lab break gpu02:eth0
eventually "the next one is located" '[.faults[].suspects[].name] == ["gpu02:eth0"]' faults
check "run stops cleanly" stop "$pid"
