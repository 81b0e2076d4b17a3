#!/bin/bash
# `faultline decode` on each link type, with a topology, and on files that are no whole capture.
set -euo pipefail
# shellcheck source=tests/system/decode_lib.sh
source "$(dirname "$0")/decode_lib.sh"
need text2pcap editcap mergecap tshark jq
cd "$work"

macs='020000000002 020000000001'
zeros=0000000000000000000000
frame="$macs 0800 4568001c 00004000 3f110000 c6130001 c6130002 edd112b7 00080000"
gre="100088be 00000007 10000016 00000065 $frame"
ipv4="4500004e 00004000 402f0000 c612ff01 c613fb02 $gre"
ipv6="60000000 003a2f40 20010db8 ${zeros}01 20010db8 ${zeros}02 $gre"

# exits STATUS ARGUMENT...: leaves the output in "ours" and the messages in "messages".
exits() {
	local status=0
	"$faultline" decode "${@:2}" >ours 2>messages || status=$?
	((status == $1))
}

reads_link_type() {
	write_capture link "$@" && agrees_with_tshark link && holds 'map(.dport) == [4791]'
}

refuses() {
	exits 2 "$1" && grep -q "$2" messages
}

check "Ethernet with two tags" reads_link_type 1 "$macs 88a80001 81000002 0800 $ipv4"
check "outer IPv6" reads_link_type 1 "$macs 86dd $ipv6"
check "Linux cooked" reads_link_type 113 "0000 0001 0006 0200000000010000 0800 $ipv4"
check "Linux cooked v2" reads_link_type 276 "0800 0000 00000002 0001 00 06 0200000000010000 $ipv4"
check "raw IPv4" reads_link_type 101 "$ipv4"
check "raw IPv6" reads_link_type 101 "$ipv6"
check "BSD loopback" reads_link_type 0 "02000000 $ipv4"

# The copy in two fragments, of 24 and 34 bytes, with the last one first.
bytes=${gre// /}
write_capture fragments.pcapng 101 \
	"45000036 00070003 402f0000 c612ff01 c613fb02 ${bytes:48}" \
	"4500002c 00072000 402f0000 c612ff01 c613fb02 ${bytes::48}" \
	"60000000 002a2c40 20010db8 ${zeros}01 20010db8 ${zeros}02 2f000018 00000007 ${bytes:48}" \
	"60000000 00202c40 20010db8 ${zeros}01 20010db8 ${zeros}02 2f000001 00000007 ${bytes::48}" \
	"4500002c 00082000 402f0000 c612ff01 c613fb02 ${bytes::48}"
check "fragments" exits 0 fragments.pcapng --json
check "  are joined" holds 'map([.frame, .dport, .bytes]) == [[2, 4791, 42], [4, 4791, 42]]'
check "  or missed" grep -q 'counted 1 fragments_missing' messages

# udp HEX: a datagram from leaf0, between two ports that mean nothing.
udp() {
	local payload=${1//[[:space:]]/}
	printf '4500%04x 00004000 40110000 c612ff01 c613fb02 c3500035 %04x0000 %s' \
		$((${#payload} / 2 + 28)) $((${#payload} / 2 + 8)) "$payload"
}

write_capture exports.pcapng 101 \
	"$(udp '000a001c 6553f100 00000001 00000003 0101000c c6130001 c6130002')" \
	"$(udp '000a0020 6553f100 00000002 00000003 00020010 01010002 00080004 000c0004')" \
	"$(udp '000a001c 6553f100 00000003 00000003 0102000c c6130001 c6130002')" \
	"$(udp '00000005 00000001 c612ff01 00000000 00000001 00000000 00000002
	        00000001 00000044 00000001 00000065 00001000 00001000 00000000 00000065 00000066 00000003
	        0000040c 00000004 00000003 0000040f 00000004 000004d2 00000410 00000004 00010000
	        00000002 0000007c 00000001 00000065 00000003 000003ed 00000008 00000004 73771bff
	        0000000b 00000014 00000015 00000016 00000017 00000018 ffffffff
	        0000000a 0000003c 00000011 00000001 00000ce4 ffffec78 00000001
	        00000001 00001770 00000320 00000000 00000000 00000000 000002bc 00000000 00000000 00000000')"
check "telemetry on the port of DNS" exits 0 exports.pcapng --json
check "  data before its template keeps its frame" \
	holds '.[0] | [.frame, .type, .format, .src] == [1, "flow", "ipfix", "198.19.0.1"]'
check "  data without one is counted" grep -q 'counted 1 template_missing' messages
check "  a sample tells of its queue" \
	holds '.[1] | [.queue, .transit_delay_ns, .queue_depth_bytes] == [3, 1234, 65536]'
check "  counters tell of pauses and light, and names are made printable" \
	holds '.[2] | [.pfc_received, .pfc_storms_restored, .optics.temperature_mc,
	               .optics.lanes[0].rx_power_uw, .port_name] == [22, null, -5000, 700, "sw??"]'

write_capture two.pcapng 101 "$ipv4" "$ipv6"
editcap -F pcap two.pcapng two.pcap
for file in two.pcap two.pcapng; do
	check "$file cut off, on standard input" exits 0 - --json < <(head -c -9 "$file")
	check "  gives the first record" holds 'map(.frame) == [1]'
	check "  and a warning" grep -q 'warning: standard input: cut off inside frame 2' messages
done

write_capture ethernet.pcapng 1 "$macs 0800 $ipv4"
write_capture wireless 105 "$ipv4"
editcap -F nsecpcap -s 500 -t 0.000001234 ethernet.pcapng ethernet.pcap
mergecap -a -w merged.pcapng two.pcap wireless ethernet.pcap
check "interfaces of several link types, snapshot lengths and clocks" agrees_with_tshark merged.pcapng
check "  give all that is readable" holds 'map(.frame) == [1, 2, 4]'

write_bytes() {
	printf '%b' "$(tr -d '[:space:]' <<<"$2" | sed 's/../\\x&/g')" >"$1"
}

# Big-endian, with a clock of 2^-10 s that starts at 256 s; then each of the three packet blocks.
section='0a0d0d0a 0000001c 1a2b3c4d 00010000 ffffffffffffffff 0000001c'
interface='00000001 0000002c 00650000 00000000 00090001 8a000000 000e0008 0000000000000100 00000000 0000002c'
block="00000006 00000070 00000000 00000000 00000600 0000004e 0000004e $ipv4 0000 00000070"
write_bytes big.pcapng "$section $interface $block ${block/00000006/00000002}
	00000003 00000060 0000004e $ipv4 0000 00000060"
cat two.pcapng big.pcapng >sections.pcapng
check "sections in both byte orders" exits 0 sections.pcapng --json
check "  give every packet, at its time" \
	holds 'map(.dport) == [range(5) | 4791] and (.[2:4] | all(.time == "1970-01-01T00:04:17.500000Z"))'

write_bytes damaged "$section $block"
check "a packet without an interface is refused" refuses damaged 'frame 1: its interface was never'
write_bytes damaged "$section $interface $block ${block/0000004e/0000014e}"
check "so is one that overflows its block" refuses damaged 'frame 2: it is longer than its block'
write_bytes damaged "$section $interface ${block/00000070/7fffff00}"
check "and a block that is too long" refuses damaged 'above 16 MiB'

editcap -s 72 two.pcap short.pcap
check "a short snapshot length" exits 0 short.pcap --json
check "  loses the ports, but the copy was whole" \
	holds '.[0] | [.src, .sport, .truncated, .bytes] == ["198.19.0.1", null, false, 42]'

write_capture cut.pcapng 101 "${ipv4/4568001c/45681000}" "${ipv4/402f/4011}"
check "a copy shorter than its IP packet" exits 0 cut.pcapng --json
check "  is truncated" holds 'map(.truncated) == [true]'
check "  and other packets are counted" grep -q 'skipped 1 other_traffic' messages

cat >topology.json <<'END'
{"switches": [{"name": "leaf0", "address": "198.18.255.1", "ports": [{"name": "swp1", "index": 101}],
               "mirror": {"format": "erspan2", "direction": "egress"}}],
 "hosts": [{"name": "gpu01", "nics": [{"name": "eth0", "address": "198.19.0.1"}]}],
 "links": [{"a": "leaf0:swp1", "b": "gpu01:eth0"}]}
END
write_capture odd.pcapng 101 "${ipv4/88be/6558}" "$ipv6"
check "with a topology" exits 0 odd.pcapng --json --topology topology.json
check "  the profile applies and the port is named" \
	holds '.[0] | [.format, .port, .direction, .dport] == ["erspan2", "leaf0:swp1", "egress", 4791]'
check "  a stranger is pointed out" grep -q 'ignore 1 unknown_exporter' messages
check "for people" exits 0 odd.pcapng --topology topology.json
check "  in columns" grep -Eq 'mirror +erspan2 +leaf0:swp1 +198.19.0.1:60881 +198.19.0.2:4791 +udp' ours
check "telemetry for people" exits 0 exports.pcapng --topology topology.json
check "  names the port" grep -Eq 'counters +sflow5 +leaf0:swp1 .* pfc_received 22' ours

gzip -k two.pcap two.pcapng
editcap -F modpcap two.pcap modified.pcap
for file in two.pcap.gz two.pcapng.gz modified.pcap; do
	check "$file" agrees_with_tshark "$file"
	check "  gives both records" holds 'map(.frame) == [1, 2]'
done

touch empty
printf '\x28\xb5\x2f\xfd' >two.pcap.zst
check "text is refused" refuses topology.json 'not a pcap or pcapng capture'
check "an empty file is refused" refuses empty 'empty; expected'
check "another compression is refused with the cure" refuses two.pcap.zst zstdcat
check "a missing file is refused" refuses missing 'No such file'
check "another link type is refused by name" refuses wireless '802.11'
