#!/bin/bash
# `faultline decode` agrees with tshark, field by field, on public captures from real devices.
set -euo pipefail
# shellcheck source=tests/system/decode_lib.sh
source "$(dirname "$0")/decode_lib.sh"

samples=$checkout/../shared/samples/captures
[[ -d $samples ]] || skip "no sample captures in ../shared/samples/captures"
need tshark jq

for capture in "$samples"/*/*.pcap*; do
	name=${capture#"$samples"/}
	check "$name agrees with tshark" agrees_with_tshark "$capture"
	if [[ $name == erspan* ]]; then
		check "$name holds $(wc -l <"$work/ours") copies" test -s "$work/ours"
	fi
done
