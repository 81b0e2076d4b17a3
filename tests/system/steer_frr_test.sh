#!/bin/bash
# A fault in the lab, whose orders go unedited to a twin of its fabric that runs FRR.
set -u
if [[ ${1-} != inside ]] && unshare --net --mount true 2>/dev/null; then
	exec unshare --net --mount "$0" inside
fi
# shellcheck source=tests/system/steer_lib.sh
source "$(dirname "$0")/steer_lib.sh"
# From here on, `on` reaches the twin.
# shellcheck source=tests/system/frr_lib.sh
source "$(dirname "$0")/frr_lib.sh"
need vtysh

# routes SWITCH PREFIX PORT...: the twin's route has just these ports.
routes() {
	[[ $(ip -n "$1" route show "$2" | grep -o 'swp[0-9]' | sort | xargs) == "${*:3}" ]]
}

jq -n '{version: 1,
	switches: ({leaf1: 1, leaf2: 2, spine1: 11, spine2: 12} | to_entries |
		map({name: .key, address: "198.18.0.\(.value)"})),
	hosts: [1, 2 | {name: "h\(.)", nics: [{name: "eth0", address: "10.0.\(.).2"}]}],
	links: ["leaf1:swp1 spine1:swp1", "leaf2:swp1 spine1:swp2", "leaf1:swp3 spine1:swp3",
		"leaf1:swp2 spine2:swp1", "leaf2:swp2 spine2:swp2", "leaf1:swp5 h1:eth0",
		"leaf2:swp5 h2:eth0" | split(" ") | {a: .[0], b: .[1]}]}' >"$work/twin.json"
frr_fabric_up
lab_up --topology "$work/twin.json" --rate 1000
configure '.steering = {stage: "apply", kinds: ["drain"], hold_down_s: 2, prove_s: 2}'
# Orders name the probe server's addresses, so the twin must advertise each as a host route.
for address in $(jq -r '.prober.address, .collector.address | split("/")[0]' "$config"); do
	ip -n leaf1 address add "$address/32" dev lo
	wait_for 90 routes spine1 "$address" swp1 swp3 || fail "BGP converges"
done
check "the twin uses every cable" wait_for 90 routes leaf1 10.0.2.0/24 swp1 swp2 swp3

start_services
start_applier --timeout 60 "$build/faultline-hook-frr" --pin-by-address -- ip netns exec '{}'
lab break leaf1:swp1 --loss 20
newest "a lossy link is drained through FRR" '.kind == "drain" and .state == "in-force"'
check "BGP takes the route off it" wait_for 60 routes leaf1 10.0.2.0/24 swp2 swp3
check "at both ends" wait_for 60 routes spine1 10.0.1.0/24 swp3
check "but for probes" routes spine1 "$address" swp1 swp3
lab repair
newest "its repair is proved" '.state == "ended" and .ending == "repaired"'
check "and the route returns" wait_for 60 routes leaf1 10.0.2.0/24 swp1 swp2 swp3
