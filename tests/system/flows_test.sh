#!/bin/bash
# `faultline flows`: its output, its options, and files that are no whole capture.
set -euo pipefail
# shellcheck source=tests/system/decode_lib.sh
source "$(dirname "$0")/decode_lib.sh"
need text2pcap jq
cd "$work"

# copy EXPORTER TTL PSN: ERSPAN II from port 101, of a SEND of 1,000 bytes cut after its BTH.
copy() {
	echo "4500005a 00004000 402f0000 c612ff$1 c613fb02 100088be 00000007 10000016 00000065" \
		"020000000002 020000000001 0800 45680414 00004000 ${2}110000 c6130001 c6130002" \
		"edd112b7 04000000 0400ffff 00000123 000000$3"
}

write_capture roce 101 "$(copy 02 3f 01)" "$(copy 01 40 01)" "$(copy 01 40 02)" "$(copy 01 40 02)"
cat >topology.json <<-'EOF'
	{"version": 1, "links": [{"a": "leaf \"0\":swp1", "b": "gpu01:eth0"}],
	 "hosts": [{"name": "gpu01", "nics": [{"name": "eth0", "address": "198.19.0.1"}]}],
	 "switches": [{"name": "leaf \"0\"", "address": "198.18.255.1",
	               "ports": [{"name": "swp1", "index": 101}]}]}
EOF

# exits STATUS ARGUMENT...: leaves the output in "ours" and the messages in "messages".
exits() {
	local status=0
	"$faultline" flows "${@:2}" >ours 2>messages || status=$?
	((status == $1))
}

# refuses MESSAGE ARGUMENT...
refuses() {
	exits 2 "${@:2}" && grep -q -- "$1" messages && [[ ! -s ours ]]
}

check "a mirrored queue pair" exits 0 --pcap roce --json --topology topology.json
check "  is one line, at its original length" holds 'map([.src, .dst, .qp, .packets, .bytes]) ==
	[["198.19.0.1", "198.19.0.2", 291, 3, 3132]]'
check "  with its retransmission" holds '.[0] | .retransmissions == 1 and .goodput_bytes == 2000'
check "  its source and its times" holds '.[0] | .source == "mirror" and .estimated == false and
	.age_s == 0 and .first_seen < .last_seen and (.last_seen | test("^[0-9-]{10}T[0-9:.]{15}Z$"))'
check "  and its path" holds '.[0].path | map(.port // .exporter) == ["leaf \"0\":swp1", "198.18.255.2"]'
check "the table" exits 0 --pcap roce
check "  has the same figures" grep -Eq 'roce qp 291 +3 +3132 +2 +1 .* 198.18.255.1 > 198.18.255.2$' ours
check "DSCP 26 may mean trimmed" exits 0 --pcap roce --json --trimmed-dscp 7,26
check "  and then delivers nothing" holds '.[0] | .trimmed == 3 and .goodput_bytes == 0'

write_capture csig 1 "020000000002 020000000001 88b5 628a 0800 45000028 00004000 40110000 \
c6130001 c6130002 0001bffe 00140000 38000000 00000009 00050006"
check "Ultra Ethernet on another port, under a CSIG tag" \
	exits 0 --pcap csig --json --uet-port 49150 --csig-compact 0x88b5
check "  is read" holds '.[0] | .pdc == 5 and .acks == 1 and .csig == {queue: {signal: 5, locator: 5}}'

check "a capture that is cut off" exits 0 --pcap - --json < <(head -c -9 roce)
check "  gives its records so far" holds 'map(.packets) == [2]'
check "  and a warning" grep -q 'warning: standard input: cut off inside frame 4' messages

check "an option for captures, without one" refuses 'needs --pcap' --topology topology.json
check "a filter for live flows, with a capture" refuses 'running system' --pcap roce --qp 7
check "a missing file" refuses 'cannot read it' --pcap absent
check "a file that is no capture" refuses 'not a pcap' --pcap topology.json
check "a file that is no topology" refuses roce --pcap roce --topology roce
check "a wrong DSCP" refuses --trimmed-dscp --pcap roce --trimmed-dscp 7,64
check "a wrong EtherType" refuses --csig-wide --pcap roce --csig-wide 0x800
check "no room for flows" refuses --max-flows --pcap roce --max-flows 0
