# shellcheck shell=bash
# What the decode tests share: the comparison with tshark.

# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# Leaves out what tshark 4.0 does not decode or work out.
comparable='
	del(.undecoded, .ether_type, .port_name, .drop_reason, .start, .end)
	| if .type == "flow" then del(.sampling_rate) else . end
	| if .type == "drop" then {frame, time, type, format, exporter, sender, domain, datagram}
	  | with_entries(select(.value != null)) else . end'

# tshark_lines CAPTURE [OPTION...]: what `faultline decode --json` should print, in any order.
tshark_lines() {
	local program
	tshark -n -r "$@" -T json --no-duplicate-keys >"$work/tshark.json" 2>"$work/tshark.log" || return
	for program in decode_tshark decode_telemetry; do
		jq -cS -L "$checkout/tests/system" -f "$checkout/tests/system/$program.jq" \
			"$work/tshark.json" || return
	done
}

# agrees_with_tshark CAPTURE [OPTION...]: tshark needs options to find telemetry on odd ports.
# Leaves our lines in $work/ours.
agrees_with_tshark() {
	tshark_lines "$@" | sort >"$work/theirs" &&
		"$faultline" decode "$1" --json >"$work/ours" 2>"$work/decode.log" &&
		jq -cS "$comparable" "$work/ours" | sort | diff "$work/theirs" -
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
