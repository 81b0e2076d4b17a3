#!/bin/bash
# systemd accepts the units, alone and with each drop-in, and rates their sandbox at 3.0 or better.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need systemd-analyze

# It only warns of a key or a value that it does not know.
verifies() {
	systemd-analyze verify "$@" >"$work/said" 2>&1 && ! grep faultline "$work/said"
}

is_confined() {
	systemd-analyze security --offline=true --threshold=30 "$1" >"$work/rating" &&
		grep -o 'faultline-.*: [0-9.]*' "$work/rating" | tail -1
}

for unit in "$checkout"/systemd/faultline{.target,-*.service}; do
	sed "s|/usr/bin/|$build/|" "$unit" >"$work/${unit##*/}"
done
check "the units verify" verifies "$work"/faultline{.target,-*.service}
for service in prober collector localizer apply; do
	check "faultline-$service is confined" is_confined "$work/faultline-$service.service"
done
mkdir "$work/faultline-prober.service.d"
for file in "$checkout"/systemd/drop-ins/*.conf; do
	cp "$file" "$work/faultline-prober.service.d/local.conf"
	check "${file##*/} verifies" verifies "$work/faultline-prober.service"
	check "and leaves it confined" is_confined "$work/faultline-prober.service"
done
