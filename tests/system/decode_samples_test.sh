#!/bin/bash
# `faultline decode` agrees with tshark, field by field, on public captures from real devices.
set -euo pipefail
# shellcheck source=tests/system/decode_lib.sh
source "$(dirname "$0")/decode_lib.sh"

samples=$checkout/../shared/samples/captures
[[ -d $samples ]] || skip "no sample captures in ../shared/samples/captures"
need tshark jq

# What tshark does not decode or work out, read from the captures' bytes.
declare -A beyond_tshark=(
	[sflow/hsflowd-drop.wrapped.pcap]='.[0] | [.src, .dport, .in_index, .drop_reason, .drop_cause]
		== ["192.168.1.31", 3289, 2, 289, "NOT_SPECIFIED"]'
	[ipfix/pmacct-cisco-options.pcap]='all(.sampling_rate == 256)'
	[netflow9/pmacct-cisco.pcap]='.[0].start == "2023-02-28T09:46:39.650000Z"'
)

mapfile -t captures < <(find "$samples/" -type f ! -name SOURCES.tsv | sort)
check "there are captures to compare" test "${#captures[@]}" -gt 0
for capture in "${captures[@]}"; do
	name=${capture#"$samples"/}
	check "$name agrees with tshark" agrees_with_tshark "$capture" -d udp.port==9991-9992,cflow
	if [[ $name =~ ^(erspan|sflow|ipfix|netflow) ]]; then
		check "  in $(wc -l <"$work/ours") records" test -s "$work/ours"
	fi
	if [[ -v beyond_tshark[$name] ]]; then
		check "  and tells more" holds "${beyond_tshark[$name]}"
	fi
done

# The comparison itself is tried on a decoder whose last line has a wrong port.
misread() {
	"$build/faultline" "$@" | jq -cs '.[-1].dport += 1 | .[]'
}

notices_misreading() {
	! faultline=misread agrees_with_tshark "$samples/$1" >"$work/difference" &&
		grep -q '^> ' "$work/difference"
}

check "a misread copy would be noticed" notices_misreading erspan3/zeek-iii.pcap
check "and so would a misread sample" notices_misreading sflow/akvorado-vxlan.pcap
