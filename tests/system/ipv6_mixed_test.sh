#!/bin/bash
# Two probe servers watch an IPv6 fabric whose switches mirror over IPv4. Other mixtures are refused.
set -u
# shellcheck source=tests/system/servers_lib.sh
source "$(dirname "$0")/servers_lib.sh"

# refused CAUSE TOPOLOGY_FILTER CONFIG_FILTER
refused() {
	jq "$2" "$lab/topology.json" >"$lab/other.json"
	jq ".topology = \"other.json\" | $3" "$config" >"$lab/other-config.json"
	check "refused: $1" exits 2 "$1" "$build/faultline-localizer" --check -c "$lab/other-config.json"
}

lab_up --ipv6 --ipv4-mirrors --servers 2 --rate 1000 --sources --mirror erspan3
refused "but gpu02:eth1 has 10.1.1.1" '.hosts[1].nics[1].address = "10.1.1.1"' .
refused "but leaf1 ends tunnels at 198.18.0.2" '.switches[1].address = "198.18.0.2"' .
refused "but leaf2 mirrors from 2001:db8:c612::3" 'del(.switches[2].mirror)' .
refused "198.18.0.1 already belongs to leaf0" '.switches[1].mirror.source = "198.18.0.1"' .
refused "is not a routable unicast address" '.switches[1].address = "fe80::2"' .
refused "bounces need a second IPv6 address" . 'del(.servers[0].prober.bounce_source)'
refused "that no device of the topology has" . '.servers[0].prober.bounce_source = "2001:db8:a00::2"'
refused "or its link-local one" . '.servers[0].prober.gateway = "2001:db8:1::1"'
refused "names an interface" . '.servers[0].prober.gateway = "fe80::1%probe0"'
refused "is not another address inside" . '.servers[0].collector.gateway = "fe80::1"'
refused "of length 112 to 128" . '.servers[0].prober.sources = "2001:db8:7::/64"'
refused "in the prober's IP version" . '.servers[0].prober.overlay_prefixes = ["10.244.0.0/16"]'
refused "holds an address of gpu01" . '.servers[0].prober.sources = "2001:db8:a00::/126"'
refused "overlap those of probe" . '.servers[1].prober.sources = .servers[0].prober.sources'

start_broker
start faultline run --localizer
start faultline run --server probe
start faultline run --server probe2
eventually "the servers share the links, and cover all" \
	"($(shares probe=serving:24 probe2=serving:24)) and $all_covered" status

add_job llama >/dev/null
"$faultline" lab train --dir "$lab" "$work/job.json" --step 200 --seconds 120 >>"$log" 2>&1 &
defer stop $!
eventually "RoCE flows are joined to their NICs" '.flows | map(select(.qp)) | length > 0 and
	all(.src_nic and .dst_nic and (.src | startswith("2001:db8:a00::")))' flows
check "the search finds a NIC by its address" says gpu01:eth1 \
	"${inside[@]}" curl -s --noproxy '*' 'http://127.0.0.1:9470/api/v1/search?q=2001:db8:a00::6'

lab break spine2:swp1
eventually "a black hole is located" '[.faults[] | select(.kind != "telemetry") | [.kind, .suspects[].from]] ==
	[["blackhole", "spine2:swp1"]]' faults
