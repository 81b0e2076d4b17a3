#!/bin/bash
# faultline-hook-linux in the lab, judged by where real packets go.
# shellcheck disable=SC2016 # jq and the runners expand them
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/system/hook_lib.sh
source "$(dirname "$0")/hook_lib.sh"
need ip jq nft python3
need_root
hook=$build/faultline-hook-linux

on() {
	"$faultline" lab exec --dir "$lab" "$@"
}

# at A.B.C.D [LENGTH]: that address or prefix in this lab's IP version.
at() {
	local a b c d length=${2-}
	if ((version == 4)); then
		echo "$1${length:+/$length}"
		return
	fi
	IFS=. read -r a b c d <<<"$1"
	printf '2001:db8:%x:%x::%x%s\n' $((a * 256 + b)) "$c" "$d" "${length:+/$((96 + length))}"
}

snapshot() {
	local node
	for node in leaf1 spine0; do
		printf 'rule show\nroute show table all\n' | on "$node" ip "-$version" -batch - | grep -v 'fe80::.* table local'
	done
}

restored() {
	obeys "$nothing" && diff "$work/before" <(snapshot)
}

# Traffic runs between gpu01:eth1 on leaf1 and gpu03:eth0 on leaf2. leaf1:swp1 meets spine0:swp3.
lab_up() {
	lab=$work/lab$version
	"$faultline" lab up --dir "$lab" --owner $$ "$@" >/dev/null || fail "lab up $*"
	defer "$faultline" lab down --dir "$lab"
	runner=("$faultline" lab exec --dir "$lab" '{}')
	near=$(at 10.0.0.6) far=$(at 10.0.0.18) probes=$(at 198.19.200.0 24)
	base='{"version": 1, "operation": "apply", "action": {"id": 1, "kind": "drain"},
		"weighted": false, "routes_complete": true, "probe_prefixes": ["'$probes'"],
		"destinations": {"leaf1": ["'$(at 10.0.0.6 32)'"], "leaf2": ["'$(at 10.0.0.18 32)'"]}}'
	nothing='.operation = "undo" | .switches = [switch("leaf1", "spine0"; {})]'
	drain='.switches = [
		switch("leaf1"; {drained: [drain("swp1"; null)], routes: [route("leaf2"; {swp2: 1, swp3: 1, swp4: 1})]}),
		switch("spine0"; {drained: [drain("swp3"; null)], routes: [route("leaf1"; {swp4: 1})]})]'
	weights='.weighted = true | .switches = [switch("leaf1"; {routes: [route("leaf2"; {swp2: 9, swp3: 1})]})]'
	pins='{src: "'$near'", dst: "'$far'"} as $pair | .switches = [switch("leaf1"; {pins: [$pair + {port: "swp3"},
		$pair + {proto: 17, sport: 49152, dport: 4791, in_port: "swp5", port: "swp4"}]})]'
	snapshot >"$work/before"
}

test_drain() {
	check "IPv$version: traffic takes the cable at first" leaves leaf1 .swp1 gpu01 udp "$near" "$far"
	obeys "$drain" --dry-run >"$work/commands" || fail "a dry run succeeds"
	check "a dry run prints the commands" grep -q '^route replace .* dev swp2' "$work/commands"
	check "and changes nothing" diff "$work/before" <(snapshot)
	check "a drain is done" obeys "$drain"
	check "traffic leaves the cable" leaves leaf1 'keys == ["swp2", "swp3", "swp4"]' gpu01 udp "$near" "$far"
	check "also to an address that the order lacks" leaves leaf1 '.swp1 == null' gpu01 udp "$near" "$(at 10.0.0.26)"
	check "and at the far end" leaves spine0 'keys == ["swp4"]' spine0 udp "$far" "$near"
	check "probes to a host cross it" leaves leaf1 .swp1 leaf1 udp "$probes" "$far"
	check "replies cross it" leaves leaf1 .swp1 gpu01 udp "$near" "$(at 198.19.200.2)"
	check "tunnels to a switch cross it the other way" leaves spine0 .swp3 spine0 tunnel "$probes" "$(at 198.18.0.2)"
	"$faultline" lab break --dir "$lab" leaf1:swp1 --both >/dev/null
	check "nothing is lost when the cable is dead" arrives gpu03 gpu01 "$near" "$far"
	check "nor on the way back" arrives gpu01 gpu03 "$far" "$near"
	"$faultline" lab repair --dir "$lab" >/dev/null
	check "a second drain has nothing to do" in_place "$drain"
	check "an undo restores every rule and route" restored
	check "a second undo has nothing to do" in_place "$nothing"
}

test_weights_and_pins() {
	check "weights are set" obeys "$weights"
	check "flows follow them" leaves leaf1 'length == 2 and .swp2 > 3 * .swp3' gpu01 udp "$near" "$far"
	check "they are set once" in_place "$weights"
	check "pins replace them" obeys "$pins"
	check "a pinned flow takes its port" leaves leaf1 '.swp4 == 200' gpu01 udp "$near" "$far" 49152
	check "the pair's other flows take the wider pin's" leaves leaf1 '.swp3 == 200' gpu01 udp "$near" "$far"
	check "pins are set once" in_place "$pins"
	check "an undo removes them" restored
}

# Runs a change one command at a time, and looks after each.
never_falls_back() {
	local command
	obeys "$1" --dry-run >"$work/commands" || return
	while read -r command; do
		on leaf1 ip "-$version" -batch - <<<"$command" || return
		leaves leaf1 '.swp1 == null' gpu01 udp "$near" "$far" || return
	done < <(grep -v '^#' "$work/commands")
	in_place "$1"
}

test_replacement() {
	local wider
	wider='.destinations.leaf2 = ["'$(at 10.0.0.0 24)'"] | .switches |= .[:1]'
	obeys "$drain | .switches[0].pins = ($pins).switches[0].pins" || fail "a drain with pins is done"
	check "no step of a replacement uses the drained cable" never_falls_back "$drain | $wider"
	check "a destination inside another keeps its route" arrives gpu01 gpu03 "$far" "$near"
	check "an undo restores that too" restored
}

test_default_route() {
	on leaf1 ip route add default nexthop via 198.18.0.5 dev swp1 onlink nexthop via 198.18.0.6 dev swp3 onlink
	obeys "$drain" || fail "a drain beside a default route is done"
	check "a default route leaves the cable" leaves leaf1 '.swp3 == 200' gpu01 udp "$near" 10.9.9.9
	check "and hides no longer route" arrives gpu01 gpu03 "$far" "$near"
	check "its exceptions are set once" in_place "$drain"
	on leaf1 ip route del default
	check "and are undone" restored
}

test_refusals() {
	check "a scheduler's action is refused" ends_with 2 "for a scheduler" "$drain"' | .action.kind = "move"'
	check "and a drain without routes" ends_with 2 "too large" "$drain | .routes_complete = false"
	check "and an unknown port" ends_with 2 "spine0: there is no interface swp9" "$drain"' | .switches[1].drained[0].port = "swp9"'
	check "and an unknown switch" ends_with 2 "spine9: ip through" "$drain"' | .switches[1].name = "spine9"'
	check "and a port that no rule matches" ends_with 2 65535 "$pins | .switches[0].pins[1].sport = 65535"
	check "and a wrong option" ends_with 2 "--jobs needs" "$drain" --jobs 0
	on spine0 ip rule add priority 32003 lookup 7
	check "and a priority that is taken" ends_with 2 "priority 32003 is not Faultline's" "$drain"
	on spine0 ip rule del priority 32003
	check "none changed anything" diff "$work/before" <(snapshot)
}

gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

test_runners() {
	local real=("${runner[@]}") runner pid
	runner=("$work/absent" '{}')
	check "a missing runner is a refusal" ends_with 2 "cannot run $work/absent: No such file" "$drain"
	runner=(true '{}')
	check "and a silent one" ends_with 2 "passes on standard input" "$drain"
	runner=("${real[@]:0:5}" leaf1)
	check "and one that names no switch" ends_with 2 "cannot tell 2 switches apart" "$drain"
	runner=(sh -c 'echo "$0" >&2; exit 9' 'to-{address}')
	check "an address is filled in" ends_with 2 "exited with 9: to-198.18.0.2" "$pins"' | .switches[0].address = "198.18.0.2"'
	runner=(sh -c 'case $* in *"spine0 ip -4 -batch"*) echo "connection lost" >&2; exit 255;; esac; exec "$@"' sh "${real[@]}")
	check "a runner that fails in a change is a failure" ends_with 1 "spine0: ip through sh exited with 255: connection lost" "$drain"
	runner=(sh -c 'eval "$*"' sh "${real[@]}")
	check "which an undo clears, also through a shell as ssh has" restored

	jq "$parts $pins" <<<"$base" >"$work/order"
	"$hook" -- sh -c 'echo $$ >"$0"; exec sleep 60' "$work/pid" <"$work/order" &
	pid=$!
	wait_for 20 test -s "$work/pid" || fail "a runner starts"
	stop $pid
	check "a runner that hangs ends with the hook" wait_for 20 gone "$(cat "$work/pid")"
}

for version in 6 4; do
	if ((version == 6)); then lab_up --ipv6; else lab_up; fi
	test_drain
	test_weights_and_pins
	test_replacement
done
test_default_route
test_refusals
test_runners
