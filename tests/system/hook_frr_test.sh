#!/bin/bash
# faultline-hook-frr against real daemons, judged by the kernel's routes and where packets go.
# shellcheck disable=SC2016 # jq expands them
set -u
if [[ ${1-} != inside ]] && unshare --net --mount true 2>/dev/null; then
	exec unshare --net --mount "$0" inside
fi
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/system/hook_lib.sh
source "$(dirname "$0")/hook_lib.sh"
# shellcheck source=tests/system/frr_lib.sh
source "$(dirname "$0")/frr_lib.sh"
need ip jq nft python3 vtysh
need_root

hook=$build/faultline-hook-frr
runner=(ip netns exec '{}')
base='{"version": 1, "operation": "apply", "action": {"id": 1, "kind": "drain"},
	"weighted": false, "routes_complete": true, "probe_prefixes": ["10.0.9.0/24", "2001:db8:9::/64"],
	"destinations": {"four": ["10.0.2.0/24"], "six": ["2001:db8:2::/64"]}}'
four=(h1 udp 10.0.1.2 10.0.2.2)
six=(h1 udp 2001:db8:1::2 2001:db8:2::2)
nothing='.operation = "undo" | .switches = [switch("leaf1", "leaf2", "spine1", "spine2"; {})]'
numbered='.routes_complete = false | .switches = [switch("leaf1"; {drained: [drain("swp1"; "198.18.0.11")]}),
	switch("spine1"; {drained: [drain("swp1"; "198.18.0.1")]})]'
unnumbered='.switches = [switch("leaf2"; {drained: [drain("swp2"; "2001:db8:ff::12")]}),
	switch("spine2"; {drained: [drain("swp2"; "2001:db8:ff::2")]})]'
weights='.weighted = true | .switches = [switch("leaf1";
	{routes: [route("four"; {swp1: 1, swp3: 9}), route("six"; {swp2: 9, swp3: 1})]})]'
pins='.switches = [switch("leaf1"; {pins: [{src: "10.0.1.2", dst: "10.0.2.2", port: "swp3"},
	{src: "10.0.1.2", dst: "10.0.2.2", proto: 17, in_port: "swp5", port: "swp1"},
	{src: "2001:db8:1::2", dst: "2001:db8:2::2", port: "swp2"}]})]'

# routes SWITCH PREFIX PORT...: the kernel's route has just these ports.
routes() {
	local version=4
	[[ $2 != *:* ]] || version=6
	[[ $(ip -n "$1" "-$version" route show "$2" | grep -o 'swp[0-9]' | sort | xargs) == "${*:3}" ]]
}

settled() {
	local prefix
	for prefix in 10.0.%d.0/24 2001:db8:%d::/64; do
		routes leaf1 "${prefix/\%d/2}" swp1 swp2 swp3 && routes spine2 "${prefix/\%d/2}" swp2 &&
			routes spine1 "${prefix/\%d/1}" swp1 swp3 && routes leaf2 "${prefix/\%d/1}" swp1 swp2 || return
	done
}

snapshot() {
	local node
	for node in "${switches[@]}"; do
		vty "$node" "show running-config"
		ip -n "$node" -4 rule
		ip -n "$node" -6 rule
		ip -n "$node" route show table all proto pbr
	done
}

as_before() {
	snapshot | diff "$work/before" - >"$work/difference"
}

restored() {
	obeys "$nothing" || return
	wait_for 30 as_before || ! cat "$work/difference" || return
	wait_for 60 settled
}

test_numbered_drain() {
	check "traffic takes every cable at first" leaves leaf1 'length == 3' "${four[@]}"
	obeys "$numbered" --dry-run >"$work/commands" || fail "a dry run succeeds"
	check "a dry run prints the commands" grep -q 'neighbor 10.0.11.2 prefix-list' "$work/commands"
	check "and changes nothing" as_before
	check "a drain needs no routes in the order" obeys "$numbered"
	check "the kernel's route leaves the cable" wait_for 60 routes leaf1 10.0.2.0/24 swp2 swp3
	check "in IPv6 too" wait_for 60 routes leaf1 2001:db8:2::/64 swp2 swp3
	check "and at the far end" wait_for 60 routes spine1 10.0.1.0/24 swp3
	check "packets leave it" leaves leaf1 'keys == ["swp2", "swp3"]' "${four[@]}"
	check "and arrive" arrives h2 h1 10.0.1.2 10.0.2.2
	check "tunnels to the peer cross it" leaves leaf1 .swp1 probe tunnel 10.0.9.0/24 198.18.0.11
	check "packets to the prober cross it the other way" leaves spine1 .swp1 spine1 udp 10.0.2.2 10.0.9.2
	check "the operator's route map still applies" grep -q 'metric 7' <(vty leaf1 "show bgp ipv4 198.18.0.11/32" | grep -A2 '10.0.11.2 from')
	check "a second drain has nothing to do" in_place "$numbered"
	check "other probe prefixes replace the list" obeys "$numbered"' | .probe_prefixes = ["2001:db8:9::/64"]'
	check "and the routes follow" wait_for 60 routes spine1 10.0.9.0/24 swp3
	check "an undo restores the configuration and the routes" restored
}

test_unnumbered_drain() {
	check "a spine's only cable to a leaf is drained" obeys "$unnumbered"
	check "the other leaf avoids that spine" wait_for 60 routes leaf1 2001:db8:2::/64 swp1 swp3
	check "so do its packets" leaves leaf1 '.swp2 == null' "${six[@]}"
	check "tunnels still reach the cable" leaves leaf1 .swp2 probe tunnel 2001:db8:9::/64 2001:db8:ff::2
	check "and it is their route" routes spine2 2001:db8:ff::2 swp2
	check "as it is back to the prober" routes leaf2 2001:db8:9::/64 swp1 swp2
	check "that is undone" restored
}

test_weights_and_pins() {
	check "weights are set" obeys "$weights"
	check "flows follow them" leaves leaf1 'length == 2 and .swp3 > 3 * .swp1' "${four[@]}"
	check "in IPv6 too, unnumbered" leaves leaf1 'length == 2 and .swp2 > 3 * .swp3' "${six[@]}"
	check "probes do not" leaves leaf1 'length == 3' probe udp 10.0.9.2 10.0.2.2
	check "they are set once" in_place "$weights"
	check "they are changed" obeys "$weights | .switches[0].routes[0].next_hops[0].weight = 32"
	check "and flows follow" leaves leaf1 '.swp1 > 1.5 * .swp3' "${four[@]}"
	check "a destination is put inside another" obeys "$weights"' | .destinations.inner = ["10.0.2.2/32"]'
	check "and keeps BGP's route" leaves leaf1 'length == 3' "${four[@]}"
	check "pins join the weights" obeys "$weights | .switches[0].pins = ($pins).switches[0].pins"
	check "the narrower pin wins" leaves leaf1 '.swp1 == 200' "${four[@]}"
	check "an IPv6 pair takes its port" leaves leaf1 '.swp2 == 200' "${six[@]}"
	check "probes still take every cable" leaves leaf1 'length == 3' probe udp 2001:db8:9::2 2001:db8:2::2
	check "one pin is removed" obeys "$pins | del(.switches[0].pins[1])"
	check "and the wider one applies" leaves leaf1 '.swp3 == 200' "${four[@]}"
	check "an undo removes the rest" restored
}

test_pins_by_address() {
	local flows='.switches = [switch("leaf1"; {pins: [49152, 49153 | {src: "10.0.1.2", dst: "10.0.2.2",
		proto: 17, sport: ., dport: 4791, in_port: "swp5", port: "swp3"}]})]'
	local apart="$flows"' | .switches[0].pins[1].port = "swp1"'
	check "pins of one pair that disagree cannot be widened" \
		ends_with 2 "leaf1: flows from 10.0.1.2 to 10.0.2.2 are pinned to both" "$apart" --pin-by-address
	check "and change nothing" as_before
	check "those that agree can" obeys "$flows" --pin-by-address
	check "and all the pair's flows take that port" leaves leaf1 '.swp3 == 200' "${four[@]}"
	check "another pair may take another" obeys "$apart"' | .switches[0].pins[0].src = "10.0.1.3"' --pin-by-address
	check "and does" leaves leaf1 '.swp1 == 200' "${four[@]}"
	check "they are undone" restored
}

test_refusals() {
	check "a pin by ports is refused" ends_with 2 "by its ports" "$pins | .switches[0].pins[1].sport = 49152"
	check "and IPv4 weights on an unnumbered link" ends_with 2 "number the link" "$weights"' | .switches[0].routes[0].next_hops[0].port = "swp2"'
	check "and weights without routes" ends_with 2 "too large" "$weights | .routes_complete = false"
	check "and too many prefixes" ends_with 2 "700 sequences" "$weights"' | .destinations.four = [range(700) | "10.1.\(. / 256 | floor).\(. % 256)/32"]'
	check "and a port without BGP" ends_with 2 "no BGP neighbor on swp5" "$numbered"' | .switches[0].drained[0].port = "swp5"'
	check "and a peer that probes could not reach" ends_with 2 "advertise the peer" "$numbered"' | .switches[1].drained[0].peer_address = "198.18.0.99"'
	check "and a prober that they could not" ends_with 2 "advertise the prober" "$numbered"' | .probe_prefixes = ["10.0.9.2/32"]'
	check "none changed anything" as_before

	vty leaf1 configure "interface swp6" "pbr-policy THEIRS"
	check "the operator's PBR is not replaced" ends_with 2 "swp6 already has the pbr-policy THEIRS" "$weights"
	vty spine1 configure "ip prefix-list THEIRS permit any" "router bgp" "address-family ipv4 unicast" "neighbor FOUR prefix-list THEIRS in"
	check "nor a peer group's prefix list" ends_with 2 "spine1: neighbor 10.0.11.1 already has the inbound list THEIRS" "$numbered"
	stop "${daemon_pid[leaf1/pbrd]}"
	check "pins need pbrd" ends_with 2 "need pbrd" "$pins"
	check "a drain does not" obeys "$numbered | .switches |= .[:1]"
	stop "${daemon_pid[leaf1/bgpd]}"
	check "but it needs bgpd" ends_with 2 "must both be running" "$numbered | .switches |= .[:1]"
}

frr_fabric_up
check "BGP converges" wait_for 90 settled
snapshot >"$work/before"
test_numbered_drain
test_unnumbered_drain
test_weights_and_pins
test_pins_by_address
test_refusals
