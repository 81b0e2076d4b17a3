#!/bin/bash
# The switches' counters, as gnmic writes SONiC's, shape the verdicts of the real programs.
set -u
# shellcheck source=tests/system/kafka_lib.sh
source "$(dirname "$0")/kafka_lib.sh"
need python3

# Every switch port moves 100,000 packets a second, and counts what $work/rates adds.
export_counters() {
	exec python3 -c 'import collections, json, sys, time
topology, rates, output = sys.argv[1:]
fabric = json.load(open(topology))
switches = {switch["name"] for switch in fabric["switches"]}
ports = [end for link in fabric["links"] for end in (link["a"], link["b"]) if end.split(":")[0] in switches]
calm = {"PORT_STAT_" + name: rate for name, rate in dict(
    IF_IN_UCAST_PKTS=1e5, IF_OUT_UCAST_PKTS=1e5, IF_IN_OCTETS=1e8, IF_OUT_OCTETS=1e8, IF_OUT_DISCARDS=0,
    DOT3_STATS_FCS_ERRORS=0, PFC_3_RX_PKTS=0, PFC_3_RX_PAUSE_DURATION_US=0).items()}
calm["QUEUE_STAT_WRED_ECN_MARKED_PACKETS"] = 0
totals, before = collections.Counter(), time.time()
for _ in range(1200):
    time.sleep(0.5)
    now, added = time.time(), json.load(open(rates))
    with open(output, "a") as file:
        for port in ports:
            switch, name = port.split(":")
            values = {}
            for counter, rate in {**calm, **added.get(port, {})}.items():
                totals[port, counter] += rate * (now - before)
                place = name + ":3" if counter.startswith("QUEUE") else name
                values[f"/COUNTERS/{place}/SAI_{counter}"] = str(int(totals[port, counter]))
            print(json.dumps({"name": "ports", "timestamp": int(now * 1e9),
                              "tags": {"source": switch + ":8080"}, "values": values}), file=file)
    before = now' "$lab/topology.json" "$work/rates" "$lab/gnmi.json"
}

# count PORT RATES: what the port counts from now on, besides.
count() {
	jq --arg port "$1" ".[\$port] = $2" "$work/rates" >"$work/rates.new"
	mv "$work/rates.new" "$work/rates"
}

all_three='.faults | map([.kind, (.suspects[] | .name // .from)]) | sort ==
	[["congestion", "leaf3:swp1"], ["loss", "leaf1:swp1"], ["pfc-storm", "gpu01:eth0"]]'
stalled='{PORT_STAT_PFC_3_RX_PKTS: 24000, PORT_STAT_PFC_3_RX_PAUSE_DURATION_US: 1e6, PORT_STAT_IF_OUT_UCAST_PKTS: 10}'

lab_up
use_broker
configure '.counters.gnmi = [{file: "gnmi.json"}]'
echo '{}' >"$work/rates"
export_counters &
defer stop $!
start faultline-prober
start faultline-collector
collector=$pid
inside=(env)
start faultline-localizer
covered

count spine0:swp3 '{PORT_STAT_DOT3_STATS_FCS_ERRORS: 50}'
eventually "CRC errors warn of a link that loses no probes yet" \
	'.faults | map([.kind, .warning, .suspects[].from]) == [["loss", true, "leaf1:swp1"]]' faults
id=$(jq '.faults[0].id' "$work/answer.json")
count spine0:swp3 '{PORT_STAT_DOT3_STATS_FCS_ERRORS: 30000}'
lab break leaf1:swp1 --loss 30
eventually "probes confirm it under the same id, and the errors are quoted" '(.warning | not) and
	.state == "open" and any(.evidence[]; test("spine0:swp3 counted .* CRC errors")) and
	any(.counters[]; .name == "crc_errors_per_s" and .value > 20000)' fault "$id"

count leaf3:swp1 '{QUEUE_STAT_WRED_ECN_MARKED_PACKETS: 50000}'
lab break leaf3:swp1 --loss 30
eventually "loss at a queue that marks half its packets is congestion, and no cable to drain" \
	'any(.faults[]; .kind == "congestion" and .loss > 0 and (.next_step | test("Leave it in service")))' faults

count leaf0:swp5 "$stalled"
count spine1:swp1 "$stalled"
count leaf1:swp3 "$stalled"
eventually "a chain of pauses is one storm at the NIC where it ends" "($all_three) and
	any(.faults[]; .paused_links == 2 and .deadlock == false)" faults
expect "its victims are shown as paused" \
	'[.links[] | select(.warning == "paused").from] | contains(["spine1:swp1", "leaf1:swp3"])' links
check "the topic has them all" wait_for 30 topic_holds faults \
	'map(.value) | any(.warning) and (["congestion", "pfc-storm"] - map(.kind)) == []'
check "its messages fit the schema" conforms faults .value "$work/faults"

expect "three are open" "$all_three" faults
ids=$(jq -c '[.faults[].id] | sort' "$work/answer.json")
crash "$pid"
start faultline-localizer
covered
eventually "after a crash the counters are read again" \
	'[.links[] | select(.warning == "paused").from] | contains(["spine1:swp1", "leaf1:swp3"])' links
sleep 3
eventually "and the same faults are open under the same ids" "($all_three) and ([.faults[].id] | sort) == $ids" faults

lab repair
echo '{}' >"$work/rates.new"
mv "$work/rates.new" "$work/rates"
no_open_faults "they close once probes pass and counters rest"
check "the collector stops cleanly" stop "$collector"
check "the localizer stops cleanly" stop "$pid"
