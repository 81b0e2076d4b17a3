#!/bin/bash
# Hosts with one default route are not accused, and status names their NICs and the cure.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

# watch_hosts CAUSE CURE LAB_OPTION...
watch_hosts() {
	lab_up --host-routes default "${@:3}"
	start faultline run
	eventually "status gives the cause $1 for each second NIC" '.probes.sent > 8000 and
		.links.covered == .links.total and (.nics.unseen | map([.cause, .nics])) ==
		[["'"$1"'", ["gpu01:eth1", "gpu02:eth1", "gpu03:eth1", "gpu04:eth1"]]]' status
	check "its table gives the cure" says "$2" ask status
	expect "nothing has been accused" 'all(.faults[]; .suspects == [])' faults --state all
	check "the services stop cleanly" stop "$pid"
	lab_down
}

watch_hosts replies-elsewhere "ip rule add"
watch_hosts silent-beside-others "rp_filter=2" --rp-filter
