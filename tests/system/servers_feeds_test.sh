#!/bin/bash
# With three probe servers, counters and flows come through Kafka, and jobs' briefs, containers and
# traces go out through it, also once the first server is dead.
set -u
# shellcheck source=tests/system/servers_lib.sh
source "$(dirname "$0")/servers_lib.sh"
need python3

# export_sflow SECOND: leaf0 samples a RoCE packet, and swp1 has had ten CRC errors a second.
export_sflow() {
	"${inside[@]}" python3 -c 'import socket, sys
from struct import pack
second = int(sys.argv[1])
def tagged(tag, body): return pack("!2I", tag, len(body)) + body
frame = bytes(12) + pack("!H2B3H2BH4s4s4H", 0x800, 0x45, 0, 50, 0, 0, 64, 17, 0, bytes([10, 0, 0, 2]),
	bytes([10, 0, 0, 18]), 50000, 4791, 30, 0) + pack("!2BH2I", 4, 0, 0xffff, 77, second) + bytes(10)
sample = pack("!8I", second, 101, 1, second, 0, 101, 102, 1) + tagged(1, pack("!4I", 1, 68, 4, 64) + frame)
errors = pack("!3I", second, 101, 1) + tagged(2, pack("!2I", 0, 10 * second) + bytes(44))
socket.socket(type=socket.SOCK_DGRAM).sendto(pack("!2I4B4I", 5, 1, 198, 18, 0, 1, 0, second, second * 1000, 2)
	+ tagged(1, sample) + tagged(2, errors), ("127.0.0.1", 6343))' "$1"
}

lab_up --servers 3 --rate 500 --containers 1 --sources
start_broker
configure '.servers[].prober.shadow_dscp = 7 | .servers[1].prober.workers = 2 |
	.servers[2].telemetry = {listen: ["127.0.0.1:6343"], interval_s: 0.2}'
start faultline run --server probe
first=$pid
start faultline run --server probe2
start faultline run --server probe3 --localizer
serving='[.servers[] | select(.state == "serving" and .links > 0) | .name]'
eventually "all three hold a share" "$serving == [\"probe\", \"probe2\", \"probe3\"] and $all_covered" status

export_sflow 100
export_sflow 102
eventually "a flow that one server hears of reaches the localizer" \
	'any(.flows[]; .qp == 77 and .src == "10.0.0.2")' flows
eventually "and so do its counters" '.counters[0].counters.crc_errors.rise == 20' \
	counters --port leaf0:swp1

add_job boxed '.containers = [{host: "gpu01", nic: "eth0", address: "10.244.0.1"}]' >/dev/null ||
	give_up "add a job"
probers='[.services[] | select(.name == "prober") | .counters'
eventually "every prober works for the job, and the first alone probes its container" \
	"$probers"' | [.job_probes > 0, .container_probes > 0]] ==
	[[true, true], [true, false], [true, false]]' status

crash "$first"
eventually "the other two divide the first one's share" \
	"$serving == [\"probe2\", \"probe3\"] and $all_covered" status
eventually "the second probes the container" \
	"$probers.container_probes > 0] == [true, true, false]" status
eventually "and traces a flow" '.method == "shadow"' trace gpu01:eth0 gpu04:eth0 --sport 50001
expect "no probe was taken for a flow" 'all(.flows[]; .dport != 19470 and .sport != 19470)' flows
expect "probes have accused nothing" \
	'all(.faults[]; .kind == "telemetry" or .suspects[0].to == "leaf0:swp1")' faults --state all
