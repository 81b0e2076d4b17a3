# shellcheck shell=bash disable=SC2154 # lib.sh and the test set them
# What the tests of both hooks share. A test gives `on NODE COMMAND...`, $hook, the array $runner,
# and $base, the order that the others are made from.

# For jq: the parts of a switch's entry.
parts='def switch(name; lists): {name: name, drained: [], routes: [], pins: []} + lists;
	def drain(port; address): {port: port, peer: "peer", peer_address: address};
	def route(to; weights): {to: to, next_hops: (weights | to_entries | map({port: .key, weight: .value}))};'

# order FILTER [OPTION...]: gives the hook the base order after the filter, and notes its complaint.
order() {
	jq "$parts $1" <<<"$base" | "$hook" "${@:2}" -- "${runner[@]}" 2>"$work/said"
}

obeys() {
	order "$@" || ! sed 's/^/# /' "$work/said"
}

# ends_with STATUS MESSAGE FILTER [OPTION...]
ends_with() {
	order "${@:3}"
	[[ $? == "$1" && $(tail -n 1 "$work/said") == *"$2"* ]] || ! sed 's/^/# /' "$work/said"
}

# in_place FILTER: the hook sees nothing to do.
in_place() {
	obeys "$1" --dry-run >"$work/commands" && diff /dev/null "$work/commands"
}

# count_on NODE: counts the test's packets by the port that they leave, or as "here".
count_on() {
	local port
	{
		echo "table inet count; delete table inet count; table inet count {"
		echo 'chain in { type filter hook input priority 0; udp dport 4791 counter drop comment "here"; }'
		echo "chain ports {"
		for port in swp{1..6}; do
			echo "oifname $port counter comment \"$port\""
		done
		echo "}; chain out { type filter hook postrouting priority 0"
		echo "udp dport 4791 jump ports; meta l4proto { 4, 41 } jump ports; }; }"
	} | on "$1" nft -f -
}

# counted NODE FILTER: tests its counts, such as {"swp1": 3}, which leave out those of zero.
counted() {
	on "$1" nft -j list table inet count | jq -c '[.nftables[].rule | select(.comment) |
		{key: .comment, value: (.expr[].counter.packets | select(. > 0))}] | from_entries' >"$work/counts"
	jq -e "$2" "$work/counts" >/dev/null
}

send() {
	on "$1" python3 "$checkout/tests/system/send_flows.py" "${@:2}"
}

# leaves NODE FILTER HOST udp|tunnel SOURCES DESTINATION [SOURCE-PORT]: how 200 packets leave a node.
leaves() {
	count_on "$1" && send "${@:3:4}" 200 "${@:7}" || return
	wait_for 20 counted "$1" "add == 200 and ($2)" || ! echo "# $1: $(cat "$work/counts")"
}

# arrives NODE HOST SOURCE DESTINATION
arrives() {
	leaves "$1" '.here == 200' "$2" udp "${@:3}"
}
