#!/bin/bash
# A job's links get half of the probes, and one of two containers on a host is found to be cut off.
# shellcheck source=tests/system/watch_lib.sh
source "$(dirname "$0")/watch_lib.sh"

lab_up --containers 2
configure '.prober.workers = 2'
start faultline run
covered

add_job boxed '.dscp = 26 | .containers = [
	{host: "gpu01", nic: "eth0", address: "10.244.0.1"},
	{host: "gpu01", nic: "eth1", address: "10.244.0.2"},
	{host: "gpu02", nic: "eth0", address: "10.244.9.9"},
	{host: "gpu02", nic: "eth0", address: "10.245.0.1"}]' >/dev/null || give_up "add a job"
eventually "the job gets up to half of the rate, and its containers answer" '.focus |
	.job_probes > 100 and .job_rate > 700 and .job_rate <= .steady_rate / 2 and
	.containers.answering == 2 and .containers.first_unknown[0].address == "10.244.9.9"' status
check "status names a class that is not configured" says "DSCP 26 is not in prober.dscp" ask status
check "and an address that is not allowed" says "such as 10.245.0.1, are not probed" ask status
check "the metrics count the containers" says 'faultline_containers{state="answering"} 2' \
	"${inside[@]}" curl -s http://127.0.0.1:9470/metrics

check "a container takes no condition" exits 2 "can only be cut off" \
	"$faultline" lab break --dir "$lab" gpu01/c1 --loss 5
lab break gpu01/c1
eventually "the container that is cut off is one overlay fault" '.faults | length == 1 and (.[0] |
	.kind == "overlay" and .suspects == [{type: "nic", name: "gpu01:eth1"}] and
	.container == {address: "10.244.0.2", job: "boxed"} and .jobs[0].name == "boxed")' faults
lab repair
no_open_faults "it closes on repair"

lab break gpu01:eth0
lab break gpu01/c0
eventually "a dead NIC is unreachable" 'any(.faults[]; .kind == "unreachable")' faults
expect "and its container is not accused" 'all(.faults[]; .kind != "overlay")' faults
lab repair gpu01:eth0
eventually "until the NIC answers again" '[.faults[].container.address] == ["10.244.0.1"]' faults

ask job remove boxed >/dev/null || give_up "remove the job"
eventually "the fault closes with its job" 'any(.faults[]; .closed_reason == "job-ended")' \
	faults --state all
eventually "and the probes go back to the whole fabric" '.focus | .job_rate == 0 and .jobs == []' status
