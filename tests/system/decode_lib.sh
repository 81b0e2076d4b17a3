# shellcheck shell=bash
# What the decode tests share: reporting, and the comparison with tshark.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
faultline=$(realpath "${BUILD:-$checkout/build}")/faultline
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

skip() {
	echo "skip - $1"
	exit 0
}

need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

# check TEXT COMMAND...
check() {
	local text=$1
	shift
	if ! "$@"; then
		echo "not ok - $text"
		exit 1
	fi
	echo "ok - $text"
}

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
