#!/bin/bash
# Builds the Debian packages, and follows docs/deployment.md with them against the lab. They are
# installed on overlays, under a systemd of their own that cannot see the checkout.
set -u
# shellcheck source=tests/system/systemd_lib.sh
source "$(dirname "$0")/systemd_lib.sh"
need lintian

# Raises a package's version. dpkg then runs every step of an upgrade, without a second build.
repack() {
	dpkg-deb -R "$1" "$work/unpacked" &&
		sed -i -E 's/^Version: .*/&+1/; s/(faultline-cli \(= [^)]*)/\1+1/' "$work/unpacked/DEBIAN/control" &&
		dpkg-deb -Znone -b "$work/unpacked" "$2" >/dev/null && rm -r "$work/unpacked"
}

lists_build_dependencies() {
	local name
	while read -r name; do
		grep -q " $name," "$checkout/debian/control" || ! echo "# $name" || return
	done < <(sed '/^lab=/q' "$checkout/scripts/install-deps" | grep -oP '\b(?!linux-|libc-)[a-z][a-z0-9-]*-dev\b')
}

files_of_checkout() {
	find "$checkout" \( -path "$checkout/build*" -o -path "$build" -o -name .git -o -name __pycache__ \) \
		-prune -o -type f -printf '%P %T@\n' | sort
}

check "debian/control lists the libraries that scripts/install-deps does" lists_build_dependencies
before=$(files_of_checkout)
FAULTLINE_PACKAGE_WORK=$build/package "$checkout/scripts/package" "$work/first" >/dev/null ||
	fail "scripts/package"
check "the packages are built, and the checkout is unchanged" test "$before" = "$(files_of_checkout)"
check "lintian has no warning" lintian --fail-on error,warning "$work"/first/*.deb
mkdir "$work/next"
for package in "$work"/first/*.deb; do
	repack "$package" "$work/next" || fail "repacking $package"
done

# types LINE: as the operator would, on the probe server. What it prints is in $work/output.
types() {
	on_server env -C /run/work PATH=/usr/sbin:/usr/bin bash -o pipefail -c "$1" >"$work/output" 2>&1 ||
		! cat "$work/output"
}

ask() {
	on_server /usr/bin/faultline "$@"
}

# Container images tell dpkg to leave out manuals.
dpkg=$(printf '%q ' dpkg --no-triggers '--path-include=*')

lab_up
boot
check "the checkout is out of reach" types "test ! -e $(printf %q "$checkout")/meson.build"
check "the command installs alone" types "$dpkg -i first/faultline-cli_*.deb && faultline --version"
check "and needs no DPDK" types 'ldd /usr/bin/faultline >needs &&
	dpkg -s faultline-cli | grep ^Depends >>needs && ! grep librte needs'
check "the services install" types "$dpkg -i first/faultline_*.deb"
check "and wait for a configuration" shows prober ActiveState '^inactive$'
for name in librte-net-af-packet librte-net-mlx5 librte-mempool-ring libjs-chart.js; do
	check "they depend on $name" types "dpkg -s faultline | grep '^Depends:.* $name'"
done
# shellcheck disable=SC2016 # the server's shell expands it
check "the machine's other drivers cannot stand in for them" types '
	needed() { dpkg -s "$@" | grep -E "^(Package|Depends)" | grep -o "librte-[a-z0-9-]*" | sort -u; }
	dpkg -L $(needed $(needed faultline)) >needs &&
	ls /usr/lib/*/dpdk/pmds-*/* | grep -vxFf needs | xargs -r rm'
check "with their examples and manuals" types 'cd /usr/share && ls -L \
	faultline/{drop-ins/vfio.conf,slurm/faultline-prolog} doc/faultline/docs/deployment.md \
	faultline/config/{faults.schema.json,grafana-dashboard.json,prometheus/alerts.yml} \
	man/man{1/faultline.1,8/faultline-prober.8}.gz zsh/vendor-completions/_faultline \
	bash-completion/completions/faultline'

jq -r '(.switches | map(.name as $switch | .ports[] | {key: "\($switch):\(.name)", value: .index}) | from_entries) as $index |
	"a_device,a_port,b_device,b_port,a_index,b_index",
	(.links[] | [(.a, .b | split(":")[]), $index[.a, .b]] | @csv)' "$lab/topology.json" >"$work/cables.csv"
jq -r '"device,port,address,role,decap", (.switches[] | [.name, "", .address, .role, "yes"] | @csv),
	(.hosts[] | . as $host | .nics[] | [$host.name, .name, .address, $host.role] | @csv)' \
	"$lab/topology.json" >"$work/addresses.csv"
check "the cabling is imported" types 'faultline topology import cables.csv addresses.csv >/etc/faultline/topology.json &&
	chmod 644 /etc/faultline/topology.json && faultline topology check /etc/faultline/topology.json'
check "init writes the configuration" types 'faultline init'
check "switch-config reads it" types 'faultline switch-config --platform cumulus | grep "==== leaf1"'
check "the target starts" types 'systemctl enable --now faultline.target'
covered
check "the doctor finds nothing wrong" wait_for 60 types 'faultline doctor'
lab break leaf1:swp1
eventually "the installed services locate a black hole" \
	'[.faults[].suspects[].from] == ["leaf1:swp1"]' faults
fault=$(jq -c '.faults[0] | {id, first_seen}' "$work/answer.json")
check "the console has its charts" types 'curl -sf http://127.0.0.1:9470/console/chart.js | grep -c Chart'

old=$(ctl show --value -p MainPID faultline-localizer)
types 'echo >>/etc/faultline/faultline.json && cp -r /etc/faultline kept' || fail "editing the configuration"
check "the next version is an upgrade" types "$dpkg -i next/*.deb | grep 'Unpacking faultline (.*+1) over'"
check "which restarts the services" wait_for 30 shows localizer SubState running
check "as new processes" test "$old" != "$(ctl show --value -p MainPID faultline-localizer)"
check "the configuration is kept" types 'diff -r kept /etc/faultline && systemctl is-enabled faultline.target'
eventually "and so is the history" "any(.faults[]; {id, first_seen} == $fault)" faults --state all

check "the packages can be purged" types "$dpkg --purge faultline faultline-cli"
check "which stops the services" types '! pgrep -u faultline'
check "and leaves only the operator's files" types 'diff -r kept /etc/faultline &&
	test -s /var/lib/faultline/history.db -a ! -e /usr/bin/faultline-prober -a ! -e /usr/share/faultline'
