#!/bin/bash
# One probe server watches two separate planes, and trouble in one does not blind it in the other.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

lab_up --planes 2 --rate 1000
start faultline run
covered
expect "both planes are counted" '.links.total == 96 and .nics.total == 16' status

lab break leaf1:swp1
lab break leaf6:swp2
eventually "a black hole in each plane is a fault of its own" '.faults |
	map([.kind, .suspects[].from]) | sort ==
	[["blackhole", "leaf1:swp1"], ["blackhole", "leaf6:swp2"]]' faults
lab repair
no_open_faults "they close after repair"

lab break gpu03
eventually "a dead host is one fault across the planes" \
	'.faults | map([.kind, .suspects]) == [["unreachable", [{type: "host", name: "gpu03"}]]]' faults
lab repair
no_open_faults "it closes"

"${inside[@]}" ip link set probe1 down
eventually "a port that is down is a telemetry fault of its plane" \
	'.faults | map([.kind, .plane]) == [["telemetry", 1]]' faults
lab break spine0:swp3
eventually "while the other plane is still watched" \
	'[.faults[].suspects[].from] == ["spine0:swp3"]' faults
lab repair
"${inside[@]}" ip link set probe1 up
no_open_faults "both close"
covered
check "the services stop cleanly" stop "$pid"
