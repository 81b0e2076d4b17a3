#!/bin/bash
# systemd_boot.sh WORK HIDDEN...: becomes systemd, with no unit and without the hidden folders.
# It must be process 1 of new PID, mount, cgroup, IPC and UTS namespaces. Only WORK is written to.
set -eu
work=$1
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
mkdir -p /run/dev/{pts,shm} /run/units/service.d /run/work
mount --bind "$work" /run/work
overlay /etc
overlay /usr
overlay /var
# Container images forbid packages to start services.
rm -rf /etc/faultline /var/lib/faultline /usr/sbin/policy-rc.d

for device in null zero full random urandom tty; do
	cp -a "/dev/$device" /run/dev
done
ln -s pts/ptmx /run/dev/ptmx
for target in sysinit basic; do
	echo '[Unit]' >"/run/units/$target.target"
done
# There is no journal, and the test cannot wait a minute for the watchdog.
printf '[Service]\nStandardOutput=append:/run/work/services.log\nWatchdogSec=6\nRestartSec=1\nLimitCORE=0\n' \
	>/run/units/service.d/test.conf

mount --bind /run/dev /dev
mount -t devpts devpts /dev/pts
for folder in "${@:2}" /etc/systemd/system /lib/systemd/system; do
	[[ ! -d $folder ]] || mount -t tmpfs -o mode=755 tmpfs "$folder"
done
mount -t tmpfs tmpfs /tmp
cd /
exec env -i container=other SYSTEMD_GENERATOR_PATH=/run/none \
	SYSTEMD_UNIT_PATH=/run/units:/etc/systemd/system:/lib/systemd/system \
	/lib/systemd/systemd --unit=basic.target --log-target=null --show-status=no
