#!/bin/bash
# Shadow probes find the path that a real packet takes, and none reaches the host.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need nft python3

ends=(gpu01:eth1 gpu04:eth0)
route=http://127.0.0.1:9470/api/v1/trace
real_dscp=26
shadow_dscp=7

on() {
	"$faultline" lab exec --dir "$lab" "$@"
}

address_of() {
	jq -r --arg nic "$1" '.hosts[] | .name as $host | .nics[] |
		select("\($host):\(.name)" == $nic) | .address' "$lab/topology.json"
}

# watch_arrivals DEVICE: its kernel notes the port, source port and DSCP of the flows' packets.
watch_arrivals() {
	on "$1" nft -f - <<-EOF
		table ip witness {
			set arrivals { typeof iifname . udp sport . ip dscp; flags dynamic; }
			chain entry {
				type filter hook prerouting priority -300;
				ip saddr $source udp dport 4791 add @arrivals { iifname . udp sport . ip dscp }
			}
		}
	EOF
}

# arrivals SPORT DSCP DEVICE...: the ports by which such packets came in, as a sorted JSON array.
arrivals() {
	local device
	for device in "${@:3}"; do
		on "$device" nft -j -n list set ip witness arrivals |
			jq --arg device "$device" --argjson key "[$1, $2]" \
				'.nftables[].set.elem[]?.concat | select(.[1:] == $key) | "\($device):\(.[0])"'
	done | jq -cs sort
}

send_real() {
	on gpu01 python3 -c 'import socket, sys
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
sender.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, int(sys.argv[4]) << 2)
sender.bind((sys.argv[1], int(sys.argv[3])))
sender.sendto(bytes(32), (sys.argv[2], 4791))' "$source" "$destination" "$1" $real_dscp
}

has_arrived() {
	[[ $(arrivals "$1" $real_dscp gpu04) != '[]' ]]
}

# compare SPORT: traces the flow, and sends one real packet of it.
compare() {
	send_real "$1"
	wait_for 10 has_arrived "$1" || fail "a real packet from port $1 arrives"

	local real
	real=$(arrivals "$1" $real_dscp "${switches[@]}" gpu04)
	echo "$real" >>"$work/real_paths"
	eventually "port $1 is traced along the real packet's links: $real" \
		'.method == "shadow" and (.caveats | map(.code)) == ["likely"] and
		([.hops[].links[].to] | sort) == '"$real" trace "${ends[@]}" --sport "$1"
	check "  its shadow probes came to the last leaf" \
		test "$(arrivals "$1" $shadow_dscp leaf2)" != '[]'
	check "  and none to the host" test "$(arrivals "$1" $shadow_dscp gpu04)" = '[]'
}

# answers STATUS CURL_OPTION...
answers() {
	test "$("${inside[@]}" curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "${@:2}" $route)" = "$1"
}

lab_up --rate 1000
# A busy machine is no slow fabric.
configure ".prober.latency_us = 1000000"
source=$(address_of "${ends[0]}")
destination=$(address_of "${ends[1]}")
mapfile -t switches < <(jq -r '.switches[].name' "$lab/topology.json")
for device in "${switches[@]}" gpu04; do
	watch_arrivals "$device" || skip "the kernel has no nftables"
done

start faultline run
covered
eventually "without consent, the possible paths are shown" '.method == "possible" and
	.reason == "off" and .state == "healthy" and .possible_paths == {total: 32, healthy: 32} and
	[.hops[].total] == [1, 4, 4, 4, 4, 1]' trace "$source" "$destination" --sport 50000
check "  and nothing is sent" test "$(arrivals 50000 $shadow_dscp "${switches[@]}")" = '[]'
check "a host with two NICs is refused" exits 2 "give one of gpu01:eth0, gpu01:eth1" \
	ask trace gpu01 gpu04:eth0
check "a port out of range is refused" exits 2 "--sport" ask trace "${ends[@]}" --sport 65536
check "the services stop cleanly" stop "$pid"

configure ".prober.shadow_dscp = $shadow_dscp"
start faultline run
covered
body='{"src": "gpu01:eth1", "dst": "gpu04:eth0", "sport": 50000}'
check "a GET is refused" answers 405
check "a form is refused" answers 415 -d "$body"
check "another origin is refused" answers 403 --json "$body" -H "Origin: http://localhost:1"
check "  and none of them sent anything" \
	test "$(arrivals 50000 $shadow_dscp "${switches[@]}")" = '[]'

for port in 50001 50002 50003 50004; do
	compare $port
done
link=$(jq -r '.hops[2].links[0].from' "$work/answer.json")
check "those flows took several paths" test "$(sort -u "$work/real_paths" | wc -l)" -gt 1
expect "shadow probes accuse nothing" 'all(.faults[]; .suspects == [])' faults --state all
check "the table says what was done" says "Traced by shadow probes" \
	ask trace "${ends[@]}" --sport 50004

lab break "$link"
eventually "a black hole is among the possible paths" '.reason == "no-sport" and
	.state == "faulty" and .possible_paths.healthy == 24 and .faults[0].kind == "blackhole" and
	(.hops[2].links[0] | .from == "'"$link"'" and .fault != null)' trace "${ends[@]}"
check "the services stop cleanly" stop "$pid"
