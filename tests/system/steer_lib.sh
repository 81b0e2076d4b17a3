# shellcheck shell=bash
# What the tests of steering share: two leaves under two spines, the services, `faultline apply`,
# and ways to ask the switches themselves what became of an order.
#
# gpu01 and gpu02 are on leaf0, and gpu03 and gpu04 on leaf1. A leaf's first ports are its uplinks.

# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/watch_lib.sh"
need tc

# shellcheck disable=SC2034 # the tests use it
linux_hook=("$build/faultline-hook-linux" -- "$faultline" lab exec --dir "$lab" '{}')
lines=$work/transfer.json
leaf=leaf0 # whose uplinks `traffic` looks at

on() {
	"$faultline" lab exec --dir "$lab" "$@"
}

# api ROUTE [BODY]
api() {
	"${inside[@]}" curl -sS --fail-with-body --noproxy '*' ${2:+--json "$2"} \
		"http://127.0.0.1:9470/api/v1/$1" >"$work/answer.json" 2>&1
}

# answers ROUTE FILTER
answers() {
	api "$1" && jq -e "$2" "$work/answer.json" >/dev/null
}

# now TEXT ROUTE FILTER
now() {
	answers "${@:2}" || give_up "$1"
	ok "$1"
}

# Slower than wait_for alone, since each try starts several programs.
paced() {
	"$@" || ! sleep 0.2
}

# soon TEXT ROUTE FILTER
soon() {
	wait_for 60 paced answers "${@:2}" || give_up "$1"
	ok "$1"
}

# still TEXT SECONDS ROUTE FILTER: it holds throughout.
still() {
	local deadline=$((SECONDS + $2))
	while ((SECONDS <= deadline)); do
		answers "${@:3}" || give_up "$1"
		sleep 0.3
	done
	ok "$1"
}

# newest TEXT FILTER: the latest action of the journal comes to satisfy it.
newest() {
	soon "$1" 'actions?state=all' ".actions[0] | . != null and ($2)"
}

# withheld TEXT GUARD
withheld() {
	soon "$1" advice ".advice | any(.withheld.guard == \"$2\")"
}

# steer_lab_up PARALLEL-CABLES STEERING [OPTION...]
steer_lab_up() {
	lab_up --tiers 2 --leaves 2 --spines 2 --rails 1 --parallel "$1" --link-mbps 10 --rate 1000 "${@:3}"
	configure ".steering += {stage: \"apply\", hold_down_s: 2, prove_s: 2, stale_s: 4} + $2"
}

start_localizer() {
	start faultline-localizer
	localizer=$pid
	wait_for 40 paced api steering || give_up "the localizer starts"
}

start_services() {
	start_localizer
	start faultline-collector
	start faultline-prober
	covered
}

restart_localizer() {
	crash "$localizer"
	start_localizer
}

# start_applier [OPTION...] HOOK...
start_applier() {
	"${inside[@]}" "$faultline" apply -c "$config" "$@" >>"$log" 2>&1 &
	applier=$!
	defer stop "$applier"
}

# start_transfer ARGUMENT...
start_transfer() {
	"$faultline" lab transfer --dir "$lab" --json --seconds 280 "$@" >"$lines" 2>>"$log" &
	sender=$!
	defer stop "$sender"
}

address_of() {
	jq -r --arg host "$1" '.hosts[] | select(.name == $host).nics[0].address' "$lab/topology.json"
}

# uplink_of FROM TO PROTOCOL SOURCE-PORT PORT: the port by which leaf0 would send that flow.
# Only for IPv4: Linux hashes an IPv6 packet otherwise than a question about it.
uplink_of() {
	local way_in
	way_in=$(on leaf0 ip -j route get "$(address_of "$1")" | jq -r '.[0].dev')
	on leaf0 ip -j route get "$(address_of "$2")" from "$(address_of "$1")" iif "$way_in" \
		ipproto "$3" sport "$4" dport "$5" | jq -r '.[0].dev'
}

# port_by UPLINK FROM TO [PROTOCOL PORT]: a source port that leaf0 hashes onto the uplink.
port_by() {
	local port
	for port in {50001..50200}; do
		[[ $(uplink_of "$2" "$3" "${4:-tcp}" "$port" "${5:-5001}") == "$1" ]] || continue
		echo "$port"
		return
	done
	false
}

# flow_by UPLINK FROM TO: an operand of `lab transfer`.
flow_by() {
	echo "$2:eth0,$3:eth0,$(port_by "$@")"
}

# The bytes that each port of $leaf has queued for a spine. Probes and copies pass by the queues.
queued_bytes() {
	on "$leaf" tc -s -j qdisc show | jq -c --argjson uplinks "$uplinks" \
		'map(select(.kind == "bfifo" and (.dev | IN($uplinks[]))) | {(.dev): .bytes}) | add'
}

# carry FILTER: whether the sorted list of $leaf's uplinks that carry data now satisfies it.
carry() {
	local before
	before=$(queued_bytes)
	sleep 1
	queued_bytes | jq -c --argjson before "$before" \
		'[to_entries[] | select(.value > $before[.key] + 1000).key] | sort' >"$work/answer.json"
	jq -e "$1" "$work/answer.json" >/dev/null
}

# traffic TEXT FILTER
traffic() {
	local uplinks
	uplinks=$(jq -c --arg leaf "$leaf:" '[.links[] | [.a, .b] | select(any(startswith("spine"))) | .[] |
		select(startswith($leaf)) | ltrimstr($leaf)]' "$lab/topology.json")
	wait_for 40 carry "$2" || give_up "$1"
	ok "$1"
}

# untouched_on SWITCH...: whether none has a rule or a route of the hook's.
untouched_on() {
	local node
	for node; do
		on "$node" sh -c 'ip -d rule && ip -6 -d rule && ip route show table all' >"$work/routing" || return
		! grep -q 'proto 241' "$work/routing" || return
	done
}

untouched() {
	untouched_on leaf0 leaf1 spine0 spine1
}

touched() {
	! untouched
}
