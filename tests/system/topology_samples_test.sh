#!/bin/bash
# Public topology files import with the counts that their SOURCES.tsv gives.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq
samples=$checkout/../shared/samples/inputs
[[ -d $samples ]] || skip "no sample inputs in ../shared/samples/inputs"

# The files that are one device's view have that device at the first end of every link.
# shellcheck disable=SC2016
counts='def distinct: unique | length;
	(.links | map([.a, .b])) as $ends | ($ends | map(map(split(":")[0]))) as $pairs |
	(.switches | map(select(.name == $pairs[0][0]))[0]) as $own | (.locality // []) as $groups |
	{devices: (.switches + .hosts | length), linked_devices: ($pairs | flatten | distinct),
	 device_pairs: ($pairs | map(sort) | distinct), reused_ports: ($ends | flatten | length - distinct),
	 local_ports: ($ends | map(.[0]) | distinct), cables: (($ends | length) + $skipped),
	 ports: ($own.ports | length), lag_members: ([$own.ports[]?.lag | values] | length),
	 interface_addresses: ([$own.ports[]?.addresses[]?] | length),
	 lag_addresses: ([$own.lags[]?.addresses[]] | length),
	 switches_or_blocks: ($groups | length), leaves: ($groups | map(.hosts | values) | length),
	 hosts: (.hosts | length), host_leaf_memberships: ([$groups[].hosts[]?] | length),
	 switch_child_edges: ([$groups[].groups[]?] | length)} |
	.["links", "interface_links", "neighbour_entries"] = ($ends | length) |
	.["remote_systems", "remote_devices"] = ($pairs | map(.[1]) | distinct)'

while IFS=$'\t' read -r file _ _ _ _ _ expected; do
	[[ $file =~ ^(containerlab|lldp|netbox|slurm-topology|sonic-config-db)/ ]] || continue
	"$faultline" topology import "$samples/$file" >"$work/out" 2>"$work/notes" || fail "$file imports"
	skipped=$(sed -n 's/^skipped: .* cables: //p' "$work/notes")
	found=$(jq -r --argjson skipped "${skipped:-0}" --arg expected "$expected" "$counts"' | . as $counts |
		[$expected | scan("[a-z_]+") | "\(.)=\($counts[.])"] | join("; ")' "$work/out")
	check "$file has $found" test "$found" = "$expected"
done <"$samples/SOURCES.tsv"
