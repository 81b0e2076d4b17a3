#!/bin/bash
# The kinds of fault beyond plain loss get their name and their place from the real programs.
set -u
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

# located KIND PLACE...: waits until that is the only open fault. A cable is named by either end.
located() {
	local places
	places=$(jq -nc '$ARGS.positional' --args "${@:2}")
	eventually "$1 at ${*:2}" ".faults | map([.kind, (.suspects | map(.name //
		if .both_directions then [.from, .to] | sort | join(\"=\") else .from end) | sort)]) ==
		[[\"$1\", $places]]" faults
}

repaired() {
	lab repair
	no_open_faults "  closes after repair"
}

lab_up
lab break spine1:swp3 --larger-than 1000
start faultline run
located mtu spine1:swp3
eventually "  with the size that passes" \
	'.faults[0] | .passing_bytes <= 1000 and .failing_bytes > 1000' faults
repaired
covered

lab break leaf2:swp1 --corrupt
located corruption leaf2:swp1
repaired

lab break spine2:swp5 --loop
located loop core0
repaired

lab break leaf1:swp1 --down
located down leaf1:swp1=spine0:swp3
repaired

lab break spine3 --dead
located blackhole spine3
repaired

lab break probe:probe0
located telemetry
check "the services stop cleanly" stop "$pid"
lab_down

lab_up --clear-after 10
lab break leaf1:swp1 --swap leaf2:swp3
start faultline run
located miscabled leaf1:swp1=spine0:swp3 leaf2:swp3=spine3:swp1

lab break leaf3:swp1 --both --flap 1000
eventually "a flapping cable is one more fault, with its count" '.faults | length == 2 and
	(.[0] | .kind == "flap" and .flaps >= 3 and [.suspects[] | .from, .to] - ["spine2:swp3"] ==
	["leaf3:swp1"])' faults
check "the services stop cleanly" stop "$pid"
lab_down

# Nearly every probe that crosses one of these cables has crossed the other before.
lab_up
start faultline run
covered
lab break leaf0:swp1 --swap leaf2:swp3
eventually "a swap at the probe server's leaf names both cables" \
	'any(.faults[]; .kind == "miscabled" and (.suspects | length) == 2)' faults
