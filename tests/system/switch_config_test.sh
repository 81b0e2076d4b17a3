#!/bin/bash
# What faultline switch-config prints. No switch runs it: shells run it against stand-ins, which
# show that it is well formed and that its removal undoes it, but not that a vendor accepts it.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq /usr/bin/python3
cd "$work" || exit

# fabric TOPOLOGY-FILTER CONFIGURATION-FILTER
fabric() {
	jq "$1" "$checkout/config/topology.json" >topology.json
	jq "$2" "$checkout/config/faultline.json" >faultline.json
}

# prints PLATFORM [OPTION...]: into out.
prints() {
	"$faultline" switch-config -c faultline.json --platform "$@" >out 2>err || fail "$(cat err)"
}

has() {
	local text
	for text; do
		grep -qF -- "$text" out || ! echo "# missing: $text" || return
	done
}

lacks() {
	! grep -v '^[#!]' out | grep -E -- "$1"
}

refuses() {
	"$faultline" switch-config -c faultline.json "${@:2}" >out 2>err
	[[ $? == 2 && ! -s out ]] && grep -qF -- "$1" err || ! cat err
}

# Runs out in a shell where the switch's commands only write themselves into ran.
# shellcheck disable=SC2016 # that shell expands them
rehearse() {
	rm -f ran faultline-*.json
	bash -e <(printf '%s() { echo "$FUNCNAME $*" >>ran; }\n' sudo nv show sonic-db-cli; cat out) ||
		fail "the commands do not run"
}

entries() {
	jq -se "reduce .[] as \$each ({}; . * \$each) | $1" faultline-*.json >/dev/null
}

undoes_every_entry() {
	jq -r 'to_entries[] | "sonic-db-cli CONFIG_DB DEL \(.key)|\(.value | keys[])"' faultline-*.json |
		sort >wanted
	prints "$@" --remove
	rehearse
	grep CONFIG_DB ran | sort | diff wanted -
}

# Every rule selects a prober's addresses, or feeds a session with a policer.
# shellcheck disable=SC2016 # jq's variable
bounded='. as $db | all(.ACL_RULE[]; (.SRC_IP // .DST_IP // "" | test("^198.19.25"))
	or $db.POLICER[$db.MIRROR_SESSION[.MIRROR_INGRESS_ACTION].policer // ""].red_packet_action == "drop")'

fabric . '.prober.sources = "198.19.252.0/27"'
for platform in sonic sonic-nvidia eos cumulus; do
	prints $platform --feeds probes,sflow,roce
	check "$platform: every switch, the estimates and the warning" \
		has "==== "{leaf0,leaf1,spine0} "not run on hardware" " Probes: about" " sFlow: about" " RoCE: "
done
check "cumulus: nothing selects RoCE" lacks 4791

prints sonic --switch leaf0 --feeds probes,sflow,roce --roce-cap 5000
check "sonic: the cap gives the bandwidth" has "5000 copies a second from each of 1 leaves, or 6.3 Mb/s"
rehearse
check "sonic: the session leads from the switch to the collector" entries \
	'.MIRROR_SESSION.FAULTLINE_1 | .src_ip == "198.18.255.1" and .dst_ip == "198.19.251.2"'
check "sonic: the rules select the prober and its sources" entries '[.ACL_RULE[] | .SRC_IP // .DST_IP // empty]
	== ["198.19.250.2/32", "198.19.250.2/32", "198.19.252.0/27"]'
check "sonic: probes on every port, RoCE on the GPUs' only" entries \
	'(.ACL_TABLE.FAULTLINE.ports | sort) == ["swp1", "swp2", "swp3", "swp4"]
	and .ACL_TABLE.FAULTLINE_ROCE.ports == ["swp2"]
	and [.ACL_RULE[].BTH_OPCODE // empty] == ["0x11/0xff", "0x81/0xff"]'
check "sonic: every mirror is bounded" entries "$bounded"
check "sonic: a missing decapsulation is added" grep -q swssconfig ran
check "sonic: the removal deletes every entry" undoes_every_entry sonic --switch leaf0 --feeds probes,roce
prints sonic-nvidia --switch 'spine*' --table EVERFLOW --feeds probes,naks
rehearse
check "sonic: an existing table gets only rules, and a spine no RoCE" entries \
	'.ACL_TABLE == null and .ACL_RULE["EVERFLOW|FAULTLINE_1_TO"] and [.MIRROR_SESSION[].gre_type] == ["0x8949"]'
check "sonic: nor is that table removed" undoes_every_entry sonic --switch spine0 --table EVERFLOW

prints eos --switch leaf1 --feeds probes,roce
check "eos: list, session and decapsulation" has "permit ip any 198.19.250.2/32" \
	"gre source 198.18.255.2 destination 198.19.251.2" "tunnel decap-ip 198.18.255.2"
check "eos: no source is without its list, and nothing selects RoCE" lacks 'source swp[0-9]+( rx)?$|4791'
prints eos --switch leaf1 --remove --feeds probes,sflow
check "eos: the removal" has "no monitor session FAULTLINE_1" "no ip access-list FAULTLINE_1" \
	"no ip decap-group FAULTLINE" "no sflow destination 198.19.251.2"

prints cumulus --switch leaf1
check "cumulus: it says that it cannot decapsulate" has "no decapsulation of IP-in-IP"
rehearse
check "cumulus: each rule has its match" test "$(grep -c ' match ip ' ran) $(grep -c 'erspan dest-ip' ran)" = "3 3"
# shellcheck disable=SC2016
check "cumulus: nothing is applied after a refusal" test -z \
	"$(bash <(echo 'nv() { [[ $* != *match* ]] || return; [[ $1 != config ]] || echo applied; }'; cat out))"

fabric '.switches[1].mirror.format = "none"' '.prober.shadow_dscp = 7'
prints sonic --switch leaf0
rehearse
check "the shadow class is policed on SONiC" entries "($bounded) and any(.ACL_RULE[]; .DSCP == \"7\")"
prints eos --switch leaf0
check "limited on EOS" has "dscp 7" "FAULTLINE_1 rate-limit"
prints cumulus --switch leaf0
check "and left out on Cumulus" lacks dscp
prints eos --switch leaf1
check "a switch that cannot mirror gets no session" lacks monitor

fabric '.hosts += [{name: "second", role: "probe-server",
		nics: [{name: "a", address: "198.19.254.2"}, {name: "b", address: "198.19.255.2"}]}]
	| .links += [{a: "leaf1:swp8", b: "second:a"}, {a: "leaf1:swp9", b: "second:b"}]' .
"$faultline" init -c faultline.json --force --kafka 127.0.0.1:1 >/dev/null
prints sonic --switch spine0
rehearse
check "each probe server has its own session" entries '.MIRROR_SESSION.FAULTLINE_2.dst_ip == "198.19.255.2"
	and (.ACL_RULE["FAULTLINE|FAULTLINE_2_TO"] | .DST_IP == "198.19.254.2/32" and .MIRROR_INGRESS_ACTION == "FAULTLINE_2")'

fabric '.links += [{a: "leaf0:swp9", b: "spine0:swp9"}]
	| .switches[0].ports = [{name: "swp1", lag: "bond1"}, {name: "swp9", lag: "bond1"}]' .
prints sonic --switch leaf0
rehearse
check "an ACL is bound to a LAG, once" entries '.ACL_TABLE.FAULTLINE.ports | sort == ["bond1", "swp2", "swp3", "swp4"]'

# The example in IPv6, except for the addresses that begin with $keep.
ipv6='walk(if type == "string" and (startswith(env.keep) | not) then
	sub("^198.(?<a>[0-9]+).(?<b>[0-9]+)."; "2001:db8:\(.a):\(.b)::") | sub("/24$"; "/64") else . end)'
keep=none fabric "$ipv6" "$ipv6"' | .prober.sources = "2001:db8:1::/123"'
"$faultline" init -c first.json >/dev/null
check "init guesses IPv6 gateways" test "$(jq -c .collector first.json)" = "$(jq -c .collector faultline.json)"
prints sonic --switch leaf0 --feeds probes,roce
rehearse
check "IPv6 on SONiC" entries '.ACL_TABLE.FAULTLINE.type == "MIRRORV6"
	and .MIRROR_SESSION.FAULTLINE_1.dst_ip == "2001:db8:19:251::2"
	and [.ACL_RULE[].SRC_IPV6 // empty] == ["2001:db8:19:250::2/128", "2001:db8:1::/123"]'
check "with its decapsulation" has "IPINIP_V6_TUNNEL:2001:db8:18:255::1"
prints eos --switch leaf0
check "IPv6 on EOS" has "permit ipv6 any 2001:db8:19:250::2/128" "rx ipv6 access-group"
prints cumulus --switch leaf0
check "Cumulus says that it cannot mirror there" has "cannot mirror to an IPv6 address"
check "and does not try" lacks erspan
keep=198.19.251 fabric "$ipv6"' | .switches |= [to_entries[] | .value + {mirror: {source: "198.18.0.\(.key + 1)"}}]' .
"$faultline" init -c faultline.json --force --bounce-source 2001:db8:19:250::3 >/dev/null
prints cumulus --switch leaf0
check "but it mirrors IPv6 probes to an IPv4 collector" has "type ipv6" "erspan source-ip 198.18.0.1" \
	"match ip dest-ip 2001:db8:19:250::2/128"

# shellcheck disable=SC2016
export odd='a"; touch made `touch made` $(touch made)? \ #é'
fabric 'walk(if type == "string" then sub("leaf0"; env.odd) else . end)' \
	'.counters.gnmi = [{topic: "gnmi", properties: {"bootstrap.servers": "127.0.0.1:1", "sasl.password": "hidden"}}]'
for platform in sonic cumulus; do
	prints $platform
	rehearse
	check "$platform: a switch's name stays text" test ! -e made
done
prints eos
check "eos: nor does it ask for help" has '! ==== a%22%3B touch made %60touch made%60 %24%28touch made%29%3F'
prints sonic --gnmic
check "gnmic: the file is YAML, with each switch and the collector's topic" /usr/bin/python3 -c '
import yaml
file = yaml.safe_load(open("out"))
assert list(file["targets"]) == ["198.18.255.1:8080", "leaf1:8080", "spine0:8080"], file
assert file["outputs"]["faultline"]["topic"] == "gnmi" and "hidden" not in str(file), file
assert file["subscriptions"]["faultline-ports"]["target"] == "COUNTERS_DB", file'

for port in 'swp1; reload' swp1-48 'swp1,swp2' -h; do
	port=$port fabric '.links[0].a = "leaf0:" + env.port' .
	check "the port \"$port\" is refused" refuses "cannot go into a command" --platform cumulus
done
prints cumulus --switch leaf1
check "which spares the other switches" has "==== leaf1"
check "a platform is required" refuses "sonic|"
check "an unknown switch is refused" refuses 'no switch "gpu01"' --platform eos --switch gpu01
check "and an unknown feed" refuses '"all" is no feed' --platform eos --feeds sflow,all
check "and RoCE without a cap" refuses "--roce-cap" --platform sonic --feeds roce --roce-cap 0
