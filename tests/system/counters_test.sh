#!/bin/bash
# Port counters from an sFlow socket and from gnmic's JSON in a file, a pipe and a Kafka topic
# reach the command, the API and the topic. All of it runs on the loopback of a new namespace.
set -u
if [[ ${1:-} != isolated ]] && unshare --net true 2>/dev/null; then
	# shellcheck disable=SC2016 # for the inner shell
	FAULTLINE_TEST_KAFKA='' exec unshare --net sh -c 'ip link set lo up; exec "$0" isolated' "$0"
fi
# shellcheck source=tests/system/kafka_lib.sh
source "$(dirname "$0")/kafka_lib.sh"
need python3

inside=(env)
mkdir "$lab"
ip link add mirror0 up type veth peer name wire
ip link set wire up
# Without any address but the loopback's, the resolver refuses even that.
ip address add 192.0.2.254/32 dev wire
jq '.switches[0].ports = [{name: "swp1", index: 101}]' "$checkout/config/topology.json" >"$lab/topology.json"
cp "$checkout/config/faultline.json" "$config"
use_broker
configure '.state_dir = "state" | .telemetry.listen = ["127.0.0.1:6343"] | .counters = {
	gnmi: [{file: "gnmi.json"}, {pipe: "gnmi.pipe"},
		{topic: "gnmi", properties: (.kafka.properties + {"auto.offset.reset": "earliest"})}],
	aliases: {leaf0: ["192.0.2.1"], "spine0:swp2": ["Ethernet4"]},
	mappings: [{path: "/vendor/port/bad-frames", counter: "crc_errors", port_key: "port_id"}]}'

# sflow SECOND CRC_ERRORS: a counter sample of leaf0:swp1, and two notices of drops on their way there.
sflow() {
	python3 -c 'import socket, struct, sys
second, crc = map(int, sys.argv[1:])
def item(kind, body): return struct.pack("!2I", kind, len(body)) + body
port = struct.pack("!2IQ2IQ6IQ6I", 101, 6, 400 * 10**9, 1, 3, second * 10**9, *[0] * 13)
counters = item(2, struct.pack("!3I", second, 101, 2) + item(2, struct.pack("!13I", 0, crc, *[0] * 11)) + item(1, port))
drop = item(5, struct.pack("!8I", second, 0, 101, 0, 0, 101, 259, 0))
head = struct.pack("!2I4B4I", 5, 1, 192, 0, 2, 1, 0, second, second * 1000, 3)
socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(head + counters + drop * 2, ("127.0.0.1", 6343))' "$@"
}

# event DEVICE PORT PATH SECOND VALUE
event() {
	printf '[{"name": "s", "timestamp": %d, "tags": {"source": "%s:6030", "port_id": "%s"}, "values": {"%s": "%s"}}]\n' \
		$(((1800000000 + $4) * 10 ** 9)) "$1" "$2" "$3" "$5"
}

# update SECOND VALUE: indented, in gnmic's default format.
update() {
	jq -n --argjson second "$1" --argjson value "$2" '{source: "LEAF1.example.net:6030",
		timestamp: (1800000000 + $second), prefix: "interfaces/interface[name=swp1]",
		updates: [{Path: "state/counters/in-discards", values: {"state/counters/in-discards": $value}}]}'
}

pauses=/COUNTERS/Ethernet4/SAI_PORT_STAT_PFC_3_RX_PKTS
{ event spine0 - $pauses 0 10 && event spine0 - $pauses 4 30; } | kcat -P -b "$broker" -t gnmi -k spine0
{ event leaf1 swp2 /vendor/port/bad-frames 0 1 && event leaf1 swp2 /vendor/port/bad-frames 1 2; } >"$lab/gnmi.json"
start faultline-localizer
localizer=$pid
eventually "at first nothing is known" '.counters == []' counters
start faultline-collector
wait_for 20 grep -q 'collector: ready' "$log" || give_up "the collector starts"

sflow 100 4294967290
sflow 102 4
eventually "sFlow gives rates across a wrap, and drop notices" '.counters[0] |
	[.peer, .state, .rising, .drops[0].reason, .drops[0].total] == ["spine0:swp1", "up", ["crc_errors", "drops"], "buffer", 4] and
	(.counters | [.crc_errors.per_s, .in_bytes.rise, .crc_errors.source] == [5, 2e9, "sflow"])' counters --port leaf0:swp1

update 0 7 >"$lab/gnmi.pipe"
printf '{"source": "leaf1", "upd' >"$lab/gnmi.pipe"
eventually "a writer that dies in mid-message is counted" '.port_counters.gnmi_bad_messages == 1' status
check "  and logged with its cause" grep -q 'gnmi.pipe: a message is cut off' "$log"
update 5 17 >"$lab/gnmi.pipe"
eventually "the pipe's next writer carries on" '.counters[0].counters.in_discards.per_s == 2' counters --port leaf1:swp1

event leaf1 swp2 /vendor/port/bad-frames 2 100 >>"$lab/gnmi.json"
mv "$lab/gnmi.json" "$lab/gnmi.json.1"
{ event leaf9 swp2 /vendor/port/bad-frames 3 1 && event leaf1 swp2 /vendor/port/bad-frames 3 103; } >"$lab/gnmi.json"
eventually "a file is followed from its end and across a rotation, with the operator's mapping" \
	'.counters[0].counters.crc_errors.total == 3' counters --device leaf1 --port swp2
check "an unknown device is named" grep -q '"leaf9:6030", which the topology does not know' "$log"
eventually "Kafka gives SONiC's pauses with their priority" \
	'.counters[0] | .counters.pfc_received.per_s == 5 and .pfc_priorities.received == [3]' counters --port spine0:swp2

expect "pauses alone are no rising errors" '.counters | map(.port) | sort == ["leaf0:swp1", "leaf1:swp1", "leaf1:swp2"]' counters --rising
expect "a limit keeps the total" '.total == 2 and (.counters | length) == 1' counters --device leaf1 --limit 1
check "the table says what rises" says 'rising: in_discards' ask counters
check "one port is shown in full" says 'Drop notices: 4 for no buffer space' ask counters --port leaf0:swp1
check "an unknown port is refused" exits 2 'no port "leaf0:swp9"' ask counters --port leaf0:swp9
check "the metrics count" says 'faultline_port_counters_drop_notices_total 4' \
	curl -s --noproxy '*' "http://$(jq -r .api.listen "$config")/metrics"

check "the topic has each rise once" wait_for 30 topic_holds counters 'all(.key == .value.device) and
	(map(.value) | [map(.rises.crc_errors), map(.rises.pfc_received), map(.count)] | map(add)) == [13, 20, 4]'
check "its messages fit the schema" conforms counters .value "$work/counters"
if conforms counters '.value | .rises.crc = 1' "$work/counters" 2>/dev/null; then
	fail "the schema refuses a wrong message"
fi
expect "counters make no gap in the evidence" '.services[-1].counters.batch_gaps == 0' status

end_mock
check "the collector stops cleanly without its broker" stop "$pid"
check "so does the localizer" stop "$localizer"
configure '.counters.gnmi[2].properties.fetch = 1'
check "a wrong property is refused" exits 2 'counters.gnmi[2].properties: No such' "$build/faultline-collector" -c "$config" --check
