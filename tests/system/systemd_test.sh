#!/bin/bash
# The real units, in their sandbox, under a systemd that is the init of private namespaces.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"
need /lib/systemd/systemd systemctl nsenter findmnt pgrep python3

# Never without the namespaces, where it would reach the machine's own systemd.
ctl() {
	nsenter --target "${init:?}" --all systemctl "$@"
}

has_booted() {
	init=$(pgrep -x -P "$keeper" systemd) && ctl is-active --quiet basic.target 2>/dev/null
}

# shows SERVICE PROPERTY PATTERN
shows() {
	ctl show --value -p "$2" "faultline-$1" | grep -q "$3"
}

refuses() {
	! ctl "$@" 2>/dev/null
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

lab_up --rate 1000
configure '.state_dir = "/var/lib/faultline" | .kafka.properties["bootstrap.servers"] = "localhost:9"
	| .collector += {workers: 2, queues: 2} | .prober.workers = 2 | .telemetry.listen = ["127.0.0.1:6343"]'
configure ".prober.cpu = $(awk '/^Cpus_allowed_list/ {print $2 + 0}' /proc/self/status)"
chmod -R a+rX "$lab"
(
	echo "$BASHPID" >"$group/cgroup.procs"
	exec "${inside[@]}" unshare --pid --kill-child --mount-proc --cgroup --ipc --uts \
		"$checkout/tests/system/systemd_boot.sh" "$work" "$build" "$checkout/systemd"
) >>"$log" 2>&1 &
keeper=$!
defer crash "$keeper"
wait_for 30 has_booted || give_up "systemd boots"

ctl start faultline.target || give_up "the target starts"
covered
lab break leaf1:swp1
eventually "the units locate a fault" '[.faults[].suspects[].from] == ["leaf1:swp1"]' faults
same=".faults | map(select(.kind != \"telemetry\").id) == [$(jq '.faults[0].id' "$work/answer.json")]"
expect "and write its history" '.history.ok' status
check "the sandbox refused them nothing" test -z "$(grep -E 'not permitted|denied|closed to' "$log")"

check "systemctl reloads them" ctl reload 'faultline-*'
expect "the fault stays" "$same" faults
check "so does the target" ctl reload faultline.target
eventually "by passing it on" '.reload.applied == 2' status
cp "$lab/topology.json" "$work/good.json"
echo '{"switches": 3}' >"$lab/topology.json"
check "an invalid topology fails the reload" refuses reload 'faultline-*'
check "the unit's status says why" shows prober StatusText "Reload refused.*topology"
check "and it runs on" shows prober SubState running
check "it also fails the check before a start" refuses restart faultline-collector
cp "$work/good.json" "$lab/topology.json"
check "which succeeds once the file is mended" wait_for 30 shows collector SubState running

python3 "$checkout/tests/system/manager.py" freeze "$(pgrep -P "$init" faultline-local)" detect &
holder=$!
defer stop "$holder"
check "the watchdog ends a stuck localizer" wait_for 40 shows localizer Result watchdog
stop "$holder"
check "systemd starts it again" wait_for 30 shows localizer NRestarts '^1$'
eventually "with its fault" "$same" faults
check "the prober never had to" shows prober NRestarts '^0$'

ctl stop faultline.target
for service in prober collector localizer; do
	check "the $service stops with the target" wait_for 30 shows "$service" ActiveState '^inactive$'
done
