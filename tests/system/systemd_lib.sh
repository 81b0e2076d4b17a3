# shellcheck shell=bash
# A probe server for the lab: a systemd of its own, where $work is /run/work and writes do not last.

# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/watch_lib.sh"
need /lib/systemd/systemd systemctl nsenter findmnt pgrep

# Never without the namespaces, where it would reach the machine's own systemd.
on_server() {
	nsenter --target "${init:?}" --all "$@"
}

ctl() {
	on_server systemctl "$@"
}

has_booted() {
	init=$(pgrep -x -P "$keeper" systemd) && ctl is-active --quiet basic.target 2>/dev/null
}

# shows SERVICE PROPERTY PATTERN
shows() {
	ctl show --value -p "$2" "faultline-$1" | grep -q "$3"
}

remove_group() {
	find "$group" -depth -type d -delete 2>/dev/null
}

group=$(findmnt -n -t cgroup2 -o TARGET | head -1)$(sed -n 's/^0:://p' /proc/self/cgroup)/faultline-test-$$
if ! findmnt -t cgroup2 >/dev/null || ! mkdir "$group" 2>/dev/null; then
	skip "systemd needs a control group of its own"
fi
defer wait_for 10 remove_group
grep -qw overlay /proc/filesystems || skip "installing out of sight needs overlayfs"

boot() {
	(
		echo "$BASHPID" >"$group/cgroup.procs"
		exec "${inside[@]}" unshare --pid --kill-child --mount-proc --cgroup --ipc --uts \
			"$checkout/tests/system/systemd_boot.sh" "$work" "$build" "$checkout"
	) >>"$log" 2>&1 &
	keeper=$!
	defer crash "$keeper"
	wait_for 30 has_booted || give_up "systemd boots"
}
