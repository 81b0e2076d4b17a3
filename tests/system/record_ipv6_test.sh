#!/bin/bash
# Recordings of an IPv6 fabric: each process numbers its addresses differently.
set -u
# shellcheck source=tests/system/record_lib.sh
source "$(dirname "$0")/record_lib.sh"

tape=$work/ipv6.tape
lab_up --ipv6 --containers 2 --rate 1000
start faultline run
covered
add_job boxed '.containers = [{host: "gpu01", nic: "eth0", address: "2001:db8:af4::1"},
	{host: "gpu01", nic: "eth1", address: "2001:db8:af4::2"}]' >/dev/null
eventually "the containers answer" '.focus.containers.answering == 2' status
lab break gpu01/c1
eventually "one is cut off before the window" '[.faults[].kind] == ["overlay"]' faults

begin_recording "$tape"
lab break gpu01/c0
eventually "the other within it" '[.faults[].kind] == ["overlay", "overlay"]' faults
lab repair gpu01/c1
eventually "the first returns" '[.faults[].kind] == ["overlay"]' faults
lab break spine2:swp1
eventually "a link breaks" 'any(.faults[]; .kind == "blackhole")' faults
record_on "$tape"
check "the recording ends" stop "$recorder"
check "the replay names the containers and the link" replays "$tape" '.agrees and
	[.faults[] | select(.kind != "telemetry") | [.state, .container.address // .suspects[].from]] ==
	[["closed", "2001:db8:af4::2"], ["open", "2001:db8:af4::1"], ["open", "spine2:swp1"]]'
