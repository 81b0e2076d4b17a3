#!/bin/bash
# The real units, in their sandbox, under a systemd that is the init of private namespaces.
set -u
# shellcheck source=tests/system/systemd_lib.sh
source "$(dirname "$0")/systemd_lib.sh"
need python3

refuses() {
	! ctl "$@" 2>/dev/null
}

lab_up --rate 1000
configure '.state_dir = "/var/lib/faultline" | .kafka.properties["bootstrap.servers"] = "localhost:9"
	| .collector += {workers: 2, queues: 2} | .prober.workers = 2 | .telemetry.listen = ["127.0.0.1:6343"]'
configure ".prober.cpu = $(awk '/^Cpus_allowed_list/ {print $2 + 0}' /proc/self/status)"
chmod -R a+rX "$lab"
cp "$build"/faultline-{prober,collector,localizer} "$work"
cp -r "$checkout/systemd" "$work"
boot
on_server bash -ec 'cd /run/work
	cp faultline-* /usr/bin
	cp systemd/faultline{.target,-*.service} /lib/systemd/system
	systemd-sysusers /run/work/systemd/faultline.sysusers
	mkdir /etc/faultline
	mount --bind lab /etc/faultline
	systemctl daemon-reload' || give_up "the units are installed"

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
