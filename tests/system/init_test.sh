#!/bin/bash
# faultline init writes configurations that the services accept, and loses no file.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq
cd "$work" || exit

# fabric FILTER: the example topology, edited, and no configuration.
fabric() {
	rm -f faultline.json*
	jq "$1" "$checkout/config/topology.json" >topology.json
}

init() {
	"$faultline" init -c faultline.json "$@" >out 2>&1
}

# writes FILTER [OPTION...]: whether the result satisfies the filter and the services.
writes() {
	local server=()
	if init "${@:2}" && jq -e "$1" faultline.json >/dev/null; then
		! jq -e .servers faultline.json >/dev/null || server=(--server probe)
		"$build/faultline-prober" --check -c faultline.json "${server[@]}" 2>>out &&
			"$build/faultline-collector" --check -c faultline.json "${server[@]}" 2>>out &&
			"$build/faultline-localizer" --check -c faultline.json 2>>out && return
	fi
	! cat out faultline.json
}

# refuses TEXT [OPTION...]: with status 2, leaving the folder as it was.
refuses() {
	local before
	before=$(find . -type f ! -name out -exec cksum {} + | sort)
	init "${@:2}"
	[[ $? == 2 && $before == "$(find . -type f ! -name out -exec cksum {} + | sort)" ]] &&
		grep -qF -- "$1" out || ! cat out
}

fabric .
check "the example's topology gives the example's ports" writes "
	$(jq -c '{prober, collector}' "$checkout/config/faultline.json") == {prober, collector}
	and .topology == \"topology.json\"" --dscp 5
check "it says what it guessed" grep -q 'probe:mirror0.*198.19.251.1 (a guess)' out
echo '{"mine": 1}' >faultline.json
check "it does not overwrite" refuses "exists already"
check "an invalid result replaces nothing" refuses "listed twice" --force --dscp 3,3
check "--force replaces" writes '.prober.dscp == [26, 48] and .prober.mtu == 9000' \
	--force --dscp '26, 48' --mtu 9000
init --force
check "and keeps every former file" test "$(jq -sc '[.[0].mine, .[1].prober.mtu]' faultline.json.~{1,2}~)" = "[1,9000]"

fabric '.hosts[2].nics |= reverse'
check "a NIC named mirror takes the copies" writes '.collector.port == "mirror0"'
fabric .
check "gateways that are given count" writes \
	'.prober.gateway == "198.19.250.3" and .collector.address == "198.19.251.2/22"' \
	--gateways 198.19.250.3,198.19.248.1
fabric .
check "too few are refused" refuses "needs 2 addresses" --gateways 198.19.250.1
check "and so is one that is no address" refuses "cannot be the gateway of probe:mirror0" \
	--gateways 198.19.250.1,leaf0
check "or far from its port" refuses "cannot be the gateway of probe:probe0" --gateways 189.19.250.1,198.19.251.1

fabric '.switches += [{name: "other", address: "198.18.255.9"}]
	| .hosts[2].nics |= [.[0], {name: "b0", address: "198.19.240.2"}, .[1],
		{name: "b1", address: "198.19.241.1"}]
	| .links += [{a: "other:swp1", b: "probe:b0"}, {a: "other:swp2", b: "probe:b1"}]'
check "each plane gets its pair of ports" writes '[.prober[].port, .collector[].port] ==
	["probe0", "b0", "mirror0", "b1"] and .collector[1].gateway == "198.19.241.2"'

fabric '.hosts += [{name: "second", role: "probe-server",
		nics: [{name: "a", address: "198.19.240.2"}, {name: "b", address: "198.19.241.2"}]}]
	| .links += [{a: "leaf1:swp8", b: "second:a"}, {a: "leaf1:swp9", b: "second:b"}]'
check "two servers need Kafka" refuses "--kafka"
check "with it both are listed" writes '[.servers[].name] == ["probe", "second"]' --kafka 127.0.0.1:1
check "or one is chosen" writes '.prober.port == "a"' --server second --force

fabric 'del(.hosts[2].role)'
check "a topology without a probe server is refused" refuses 'role "probe-server"'
fabric 'del(.links[-1])'
check "and one whose server has one cable" refuses "two cabled NICs"
rm topology.json
check "a missing one names the cure" refuses "topology import"
