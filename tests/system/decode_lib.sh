# shellcheck shell=bash
# What the decode tests share: the comparison with tshark.

# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# The lines that `faultline decode --json` should print for a capture, from tshark's dissection.
tshark_lines() {
	tshark -n -r "$1" -o ip.defragment:FALSE -T json --no-duplicate-keys 2>"$work/tshark.log" |
		jq -cS -f "$checkout/tests/system/decode_tshark.jq"
}

# Leaves our lines in $work/ours.
agrees_with_tshark() {
	tshark_lines "$1" >"$work/theirs" &&
		"$faultline" decode "$1" --json 2>"$work/decode.log" |
		jq -cS 'select(.type == "mirror") | del(.undecoded, .ether_type)' >"$work/ours" &&
		diff "$work/theirs" "$work/ours"
}

# Whether a jq expression is true of the array of lines in $work/ours.
holds() {
	jq -es "$1" "$work/ours" >/dev/null
}

# write_capture FILE LINK_TYPE HEX...: one packet for each HEX, as pcapng.
write_capture() {
	printf '%s\n' "${@:3}" | sed 's/ //g; s/../& /g; s/^/0 /' |
		text2pcap -q -l "$2" - "$1" >/dev/null 2>&1
}
