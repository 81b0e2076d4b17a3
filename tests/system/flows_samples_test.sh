#!/bin/bash
# `faultline flows` agrees with tshark, flow by flow, on public captures from real devices.
set -euo pipefail
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"

samples=$checkout/../shared/samples/captures
[[ -d $samples ]] || skip "no sample captures in ../shared/samples/captures"
need tshark jq

tshark_flows() {
	local field fields=()
	for field in frame.protocols ip.{src,dst,proto,len} ipv6.{src,dst,nxt,plen} \
		{udp,tcp}.{srcport,dstport} infiniband.bth.destqp; do
		fields+=(-e "$field")
	done
	tshark -n -r "$1" -T fields "${fields[@]}" 2>"$work/tshark.log" |
		awk -F '\t' -f "$checkout/tests/system/flows_tshark.awk" | sort
}

counts_agree() {
	tshark_flows "$1" >"$work/theirs" &&
		jq -r 'select(.estimated | not)
			| (if .qp then "qp\(.qp)" elif .sport then "\(.sport)>\(.dport)" else "-" end) as $id
			| "\(.source) \(.src) \(.dst) \(.proto) \($id) \(.packets) \(.bytes)"' "$work/flows" |
		sort | diff "$work/theirs" -
}

# `decode` is compared with tshark by its own test. Each of its packets must be at some hop.
estimates_agree() {
	local decoded listed
	decoded=$("$faultline" decode "$1" --json 2>"$work/log" | jq -s '
		map(select(.src and (.type == "sample" or .type == "flow"))
			| (.packets // 1) * (.sampling_rate // 1)) | add')
	listed=$(jq -s '[.[] | select(.estimated) | .path[].packets] | add' "$work/flows")
	[[ $decoded == "$listed" ]] || { echo "decoded $decoded, listed $listed" && false; }
}

total=0
for capture in "$samples"/*/*.pcap*; do
	name=${capture#"$samples"/}
	# tshark 4.0 gives up on some of Arista's timestamp headers, so those frames are left out.
	if [[ $name == arista* ]]; then
		tshark -r "$capture" -Y ip -w "$work/readable" 2>"$work/log"
		capture=$work/readable
	fi
	"$faultline" flows --pcap "$capture" --json >"$work/flows" 2>"$work/log" || fail "$name is read"
	check "$name agrees with tshark" counts_agree "$capture"
	check "  and its estimates with its samples" estimates_agree "$capture"
	total=$((total + $(wc -l <"$work/theirs")))
done
check "$total flows were compared" test "$total" -ge 30
