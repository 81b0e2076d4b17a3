#!/bin/bash
# The doctor's checks of PCI ports, on a made-up /sys, since the lab has no such port.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq ip
need_root

devices=$work/sys/bus/pci/devices
pages=$work/sys/kernel/mm/hugepages/hugepages-2048kB
group=$work/sys/kernel/iommu_groups/7

# finds TEXT STAGE PATTERN CURE
finds() {
	# shellcheck disable=SC2016
	unshare --mount --net sh -c 'mount --bind "$1/sys" /sys && exec "$2" doctor --json -c "$1/faultline.json"' \
		sh "$work" "$faultline" >"$work/answer.json"
	jq -e --arg stage "$2" --arg text "$3" --arg cure "$4" '.first_wrong |
		.stage == $stage and (.text | test($text)) and (.cure | contains($cure))' "$work/answer.json" >/dev/null ||
		fail "$1: $(cat "$work/answer.json")"
	ok "$1"
}

# bind ADDRESS DRIVER
bind() {
	mkdir -p "$devices/$1"
	ln -sfn "../../drivers/$2" "$devices/$1/driver"
}

cp "$checkout/config/topology.json" "$work"
jq '.state_dir = "state" | .prober.port = "3B:00.0" | .collector.port = "0000:5e:00.0,rxq_cqe_comp_en=0"' \
	"$checkout/config/faultline.json" >"$work/faultline.json"
mkdir -p "$pages" "$group/devices"
bind 0000:3b:00.0 ice
bind 0000:3b:00.1 ice
finds "no hugepages" hugepages "^0 MiB" vm.nr_hugepages
echo 512 >"$pages/nr_hugepages"
finds "none free" hugepages "^1024 MiB.* 0 MiB are free" vm.nr_hugepages
echo 512 >"$pages/free_hugepages"
finds "no IOMMU" iommu "0000:3b:00.0 is in no" intel_iommu=on
ln -s "$group" "$devices/0000:3b:00.0/iommu_group"
ln -s "$devices"/0000:3b:00.* "$group/devices"
finds "a shared group" iommu "with 0000:3b:00.1 \(ice\)$" vfio-pci
bind 0000:3b:00.1 vfio-pci
finds "the kernel's driver" driver "bound to ice" "set-override 0000:3b:00.0 vfio-pci"
bind 0000:3b:00.0 vfio-pci
finds "no such device" driver "no PCI device 0000:5e:00.0$" lspci
bind 0000:5e:00.0 vfio-pci
echo 0x15b3 >"$devices/0000:5e:00.0/vendor"
finds "an NVIDIA NIC without its kernel driver" driver "not to mlx5_core" mlx5.conf
bind 0000:5e:00.0 mlx5_core
finds "then only the services are missing" services "no status" systemctl
