#!/bin/bash
# faultline-apply.service runs a hook in its sandbox, under a systemd of the test's own.
set -u
# shellcheck source=tests/system/systemd_lib.sh
source "$(dirname "$0")/systemd_lib.sh"
need python3

lab_up
cp "$faultline" "$checkout/systemd"/faultline{-apply.service,.sysusers} "$work"
cat >"$work/hook" <<'END'
#!/bin/sh
cat >/var/lib/faultline-apply/order || exit
sleep 2
echo "$1" >&2
END
chmod +x "$work/hook"
boot
on_server bash -ec 'cd /run/work
	cp faultline hook /usr/bin
	cp faultline-apply.service /lib/systemd/system
	systemd-sysusers /run/work/faultline.sysusers
	mkdir -p /etc/faultline
	systemctl daemon-reload' || give_up "the unit is installed"

ctl start faultline-apply 2>/dev/null
check "without a hook it fails for good" wait_for 20 shows apply SubState failed

echo '{"ticket": 1, "order": {"operation": "apply", "action": {"id": 1}}}' >"$work/answer"
"${inside[@]}" python3 "$checkout/tests/system/mock_orders.py" 9471 "$work" >"$work/requests" 2>>"$log" &
defer stop $!
printf '%s\n' 'HOOK=/usr/bin/hook west' 'OPTIONS=--api 127.0.0.1:9471 --timeout 60' |
	on_server tee /etc/faultline/apply.env >/dev/null
check "with one it starts" ctl start faultline-apply
check "and runs it" wait_for 20 on_server test -s /var/lib/faultline-apply/order
ctl stop faultline-apply
check "stopping lets the hook finish" grep -qF '"done", "message": "west (exit status 0)"' "$work/requests"
check "and is no failure" shows apply Result success
