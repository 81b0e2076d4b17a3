#!/bin/bash
# `faultline decode` on each link type, with a topology, and on files that are no whole capture.
set -euo pipefail
# shellcheck source=tests/system/decode_lib.sh
source "$(dirname "$0")/decode_lib.sh"
need text2pcap editcap tshark jq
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

write_capture two.pcapng 101 "$ipv4" "$ipv6"
editcap -F pcap two.pcapng two.pcap
for file in two.pcap two.pcapng; do
	check "$file cut off, on standard input" exits 0 - --json < <(head -c -9 "$file")
	check "  gives the first record" holds 'map(.frame) == [1]'
	check "  and a warning" grep -q 'warning: standard input: cut off inside frame 2' messages
done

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

touch empty
gzip -k two.pcap
write_capture wireless 105 "$ipv4"
check "text is refused" refuses topology.json 'not a pcap or pcapng capture'
check "an empty file is refused" refuses empty 'empty; expected'
check "a compressed capture is refused with the cure" refuses two.pcap.gz zcat
check "a missing file is refused" refuses missing 'No such file'
check "another link type is refused by name" refuses wireless '802.11'
