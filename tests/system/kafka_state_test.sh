#!/bin/bash
# The example consumer rebuilds from Kafka alone what the API and the topology file say.
# shellcheck disable=SC2016 # the variables are jq's
set -u
# shellcheck source=tests/system/kafka_lib.sh
source "$(dirname "$0")/kafka_lib.sh"
need /usr/bin/python3

# agrees FILTER: whether the rebuilt state satisfies it, and equals the API's and the file's.
agrees() {
	local part
	rebuilt ".live and .whole and ($1)" "$broker" || return
	for part in links faults jobs status; do
		ask "$part" --json >"$work/api_$part.json" || return
	done
	jq -se 'def same(f): map(f | sort) | .[0] == .[1];
		def bare: del(.schema_version, .record_id);
		.[0] as $kafka | .[1] as $file | (.[2:5] | add) as $api | .[5] as $status |
		([$kafka, $file] | same([.switches[] | [.name, .role, .address]]) and
			same([.hosts[] | [.name, (.nics[] | .name, .address)]]) and
			same([(.cables // .links)[] | [.a, .b] | sort])) and
		([$kafka, $api] | same([.links[] | select(.nic == null) | [.from, .to, .state, .fault]]) and
			same([.faults[] | bare]) and same([.jobs[] | [.name, .version, .state, .ranks, .valid_from]])) and
		$kafka.status.links == $status.links and $kafka.status.nics.covered == $status.nics.covered' \
		"$work/state.json" "$lab/topology.json" "$work"/api_{links,faults,jobs,status}.json >/dev/null
}

lab_up
use_broker
start faultline-prober
prober=$pid
start faultline-collector
inside=(env)
start faultline-localizer
covered
add_job llama >/dev/null
add_job over '.hosts = "gpu[01-02]" | .parallel.dp = 2' >/dev/null
ask job end over >/dev/null
check "a healthy fabric is rebuilt" wait_for 30 agrees \
	'[.jobs[].name] == ["llama"] and all(.links[] | select(.nic == null); .state == "healthy")'

lab break leaf1:swp1
check "so is a black hole, with its link and its job" wait_for 40 agrees \
	'(.faults[] | select(.kind == "blackhole")) as $fault | $fault.jobs[0].name == "llama" and
	[.links[] | select(.state == "faulty") | [.from, .fault]] == [["leaf1:swp1", $fault.id]]'
lab repair
check "and its repair" wait_for 40 agrees '.faults == [] and all(.links[]; .state != "faulty")'
check "links that do not change are repeated" wait_for 30 topic_holds links \
	'all(.key == .value.from) and any(.value | .reason == "refresh" and .state == "healthy")'

for topic in topology status jobs faults paths; do
	read_topic "$topic"
done
for topic in links topology status; do
	check "$topic fits its schema" conforms "$topic" .value "$work/$topic"
done
if conforms links '.value | .state = "fine"' "$work/links" 2>/dev/null; then
	fail "the schema refuses a wrong message"
fi
check "every topic names ports, devices and jobs as the topology and the jobs do" quietly jq -se '
	map(.value) | [.[] | select(.type == "cable") | .a, .b] as $ports |
	[.[] | select(.type == "switch" or .type == "host") | .name] as $devices |
	[.. | objects | .from, .to, .nic, .target, .port, .via[]? | strings] as $named |
	[.[].jobs[]?.name] as $hurt | ($named | length) > 500 and $named - $ports - $devices == [] and
	$hurt != [] and $hurt - map(.job) == []' "$work"/{topology,links,jobs,faults,paths}

stop "$prober"
check "without probes every link turns unknown" wait_for 40 agrees 'all(.links[]; .state == "unknown")'

stop "$pid"
check "a stop is the heartbeat's last word" rebuilt '.status.state == "stopped" and (.live | not)' "$broker"
jq 'del(.hosts[] | select(.name == "gpu04")) | del(.links[] | select(any(.[]; startswith("gpu04:"))))' \
	"$lab/topology.json" >"$work/smaller.json"
mv "$work/smaller.json" "$lab/topology.json"
start faultline-localizer
check "a host that left the topology is gone after a restart, with its links" wait_for 40 agrees \
	'[.hosts[].name, .links[].from | select(startswith("gpu04"))] == []'
check "by tombstones" topic_holds topology \
	'map(select(.value == null).key) | sort == ["gpu04", "gpu04:eth0", "gpu04:eth1"]'
same_id='map(select(.key == $key).value.record_id) | length > 1 and .[-1] == .[-2]'
check "a switch that is sent again has the same record id" topic_holds topology "\"leaf0\" as \$key | $same_id"
check "and so has a job" topic_holds jobs "\"over\" as \$key | $same_id"
