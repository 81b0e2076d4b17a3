#!/bin/bash
# Dependencies point one way, and the cores use no DPDK, sockets or clocks.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"

rules=$checkout/tests/system/layers.awk

# refuses FOLDER LINE MESSAGE: the rules object to that line in a file of that folder.
refuses() {
	mkdir -p "$work/$1"
	echo "$2" >"$work/$1/file.c"
	if env -C "$work" awk -f "$rules" "$1/file.c" >"$work/said"; then
		fail "$2 is refused in $1"
	fi
	check "$2 is refused in $1" grep -qF "$1/file.c:1: $3" "$work/said"
}

cd "$checkout" || exit
mapfile -t sources < <(find common prober collector localizer lab cli hooks -name '*.[ch]')
check "the ${#sources[@]} source files keep to the table" awk -f "$rules" "${sources[@]}"

refuses prober '#include <rte_mbuf.h>' "prober may not use DPDK"
refuses cli '#include "common/port/port.h"' "cli may not use common/port"
refuses collector '#include <sys/socket.h>' "a core may not include sys/socket.h"
refuses collector '#include "common/service/clock.h"' "collector may not use common/service"
refuses localizer/locate '#include <time.h>' "a core may not include time.h"
refuses common/base 'now = time(NULL);' "a core may not open a socket or read a clock"
refuses localizer/locate '#include "localizer/jobs/job.h"' "localizer/locate may not use"
refuses localizer/api '#include "localizer/store/store.h"' "localizer/api may not use"
refuses localizer/daemon '#include "lab/netns/lab.h"' "localizer/daemon may not use lab/netns"
refuses prober '#  include "../collector/join.h"' "prober may not use ../collector"
refuses localizer/novel '' "localizer/novel is not in the table"
