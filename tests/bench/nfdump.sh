# shellcheck shell=bash
# The peers of the flow benchmarks. Installing their packages would start a daemon, so missing ones
# are only unpacked, under the build folder.

nfdump_root=${BUILD:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)/build}/peers/nfdump

nfdump_unpack() (
	local packages package
	mapfile -t packages < <(apt-get install --simulate --no-install-recommends nfdump nfdump-sflow |
		awk '$1 == "Inst" { print $2 }')
	rm -rf "$nfdump_root" && mkdir -p "$nfdump_root/debs" && cd "$nfdump_root/debs" || exit
	((${#packages[@]})) && apt-get download -qq -o APT::Sandbox::User=root "${packages[@]}" || exit
	for package in *.deb; do
		dpkg -x "$package" .. || exit
	done
	touch ../complete
)

# nfdump_tool NAME: prints the path of nfdump, nfpcapd or sfcapd, or fails with a message.
nfdump_tool() {
	command -v "$1" && return
	if [[ ! -e $nfdump_root/complete ]] && ! nfdump_unpack >&2; then
		echo "cannot fetch $1; run apt-get update, or install nfdump and nfdump-sflow" >&2
		return 1
	fi
	local libraries
	libraries=$(find "$nfdump_root" -name '*.so*' -printf '%h\n' | sort -u | paste -sd:)
	printf '#!/bin/bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' "$libraries" "$nfdump_root/usr/bin/$1" \
		>"$nfdump_root/$1"
	chmod +x "$nfdump_root/$1"
	echo "$nfdump_root/$1"
}
