#!/bin/bash
# systemd_boot.sh WORK BUILD UNITS: becomes systemd, with Faultline installed and no other unit.
# It must be process 1 of new PID, mount, cgroup, IPC and UTS namespaces. Only WORK is written to.
set -eu
work=$1 build=$2 units=$3
test $$ = 1

overlay() {
	mkdir -p "/run/layers$1/upper" "/run/layers$1/work"
	mount -t overlay overlay -o "lowerdir=$1,upperdir=/run/layers$1/upper,workdir=/run/layers$1/work" "$1"
}

mount --make-rprivate /
mount --bind -o ro /proc/sys /proc/sys
mount -t sysfs -o ro sysfs /sys 2>/dev/null || mount -o remount,bind,ro /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs /run
overlay /etc
overlay /usr/bin

mkdir -p /run/dev/{pts,shm} /run/units/service.d /run/work /etc/faultline
for device in null zero full random urandom tty; do
	cp -a "/dev/$device" /run/dev
done
ln -s pts/ptmx /run/dev/ptmx
mount --bind "$work" /run/work
mount --bind "$work/lab" /etc/faultline
cp "$build"/faultline-{prober,collector,localizer} /usr/bin
cp "$units"/faultline{.target,-*.service} /run/units
systemd-sysusers "$units/faultline.sysusers"
for target in sysinit basic; do
	echo '[Unit]' >"/run/units/$target.target"
done
# There is no journal, and the test cannot wait a minute for the watchdog.
printf '[Service]\nStandardOutput=append:/run/work/services.log\nWatchdogSec=6\nRestartSec=1\nLimitCORE=0\n' \
	>/run/units/service.d/test.conf

mount --bind /run/dev /dev
mount -t devpts devpts /dev/pts
for folder in /tmp /var/tmp /var/lib /var/log; do
	mount -t tmpfs tmpfs "$folder"
done
chmod 755 /var/lib
cd /
exec env -i container=other SYSTEMD_UNIT_PATH=/run/units SYSTEMD_GENERATOR_PATH=/run/none \
	/lib/systemd/systemd --unit=basic.target --log-target=null --show-status=no
