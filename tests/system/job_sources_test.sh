#!/bin/bash
# The job files that `faultline job add` makes of schedulers' and launchers' files.
set -u
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"
need jq
cd "$work" || exit
export TZ=CET-1

# gives FILTER ARGUMENT...: the filter holds for the array of job files.
gives() {
	"$faultline" job add --print "${@:2}" 2>notes | jq -se "$1" >/dev/null
}

refuses() {
	"$faultline" job add --print "${@:2}" 2>notes
	(($? == 2)) && grep -qF -- "$1" notes
}

cat >scontrol <<-EOF
	JobId=7 JobName=my run NodeList=x
	 UserId=u(1) Account=u JobState=RUNNING StartTime=2026-01-05T04:00:00 EndTime=2026-01-06T04:00:00
	 ReqNodeList=z NodeList=g[1-2]
	 Nodes=g1 GRES=gpu:h100:2(IDX:0-1)
	 Nodes=g2 GRES=gpu:h100:2(IDX:4,6)

	JobId=8 JobName=next
	 JobState=PENDING NodeList=
EOF
check "scontrol gives the running job and its GPUs" gives '. == [{version: 1, name: "my_run_NodeList=x-7",
	scheduler_id: "7", hosts: "g[1-2]", start: "2026-01-05T03:00:00.000Z", gpus_per_host: 2,
	per_host: [{hosts: "g2", gpus: [4, 6]}]}]' scontrol
check "a pending job is refused" refuses 'no job "8" with hosts' scontrol --job 8

jq -n '{jobs: [1, 2] | map({job_id: ., name: "a", job_state: "RUNNING", nodes: "g[1-2]", start_time: 1700000000,
	tres_alloc_str: "cpu=1,gres/gpu=16"})}' >squeue
check "old JSON gives each job" gives 'map([.name, .gpus_per_host]) == [["a-1", 8], ["a-2", 8]]' squeue
check "a layout needs one job" refuses 'pick one with --job' squeue --parallel tp=8

jq -n '{jobs: [{job_id: 3, name: "a", state: {current: ["FAILED"]}, nodes: "g[1-2]", user: "u", account: "lab",
	time: {start: 1700000000, end: 1700000060}, tres: {allocated: [{type: "cpu", name: "", count: 96},
	{type: "gres", name: "gpumem", count: 0}, {type: "gres", name: "gpu", count: 8}]}}]}' >sacct
check "sacct's JSON gives an ended job and its GPUs" gives '. == [{version: 1, name: "a-3", scheduler_id: "3", tenant: "lab",
	hosts: "g[1-2]", start: "2023-11-14T22:13:20.000Z", end: "2023-11-14T22:14:20.000Z", gpus_per_host: 4}]' sacct

printf 'a slots = 4 # x\r\nb:2\r\nc\r\nc\r\n' | iconv -t UTF-16 >hosts.txt
check "a hostfile from Windows is read" gives '.[0] | .name == "hosts" and .hosts == ["a", "b", "c"] and
	.gpus_per_host == 4 and (.per_host | map(.gpus)) == [2, 2]' hosts.txt
check "standard input needs a name" refuses --name - <hosts.txt
check "other text is refused" refuses 'line 1: not a hostfile' - <<<"Dear operator, hello"

jq -n '{items: ["worker-10", "worker-2", "master-0"] | to_entries | map({metadata: {name: "t-\(.value)", namespace: "n",
	labels: {"training.kubeflow.org/job-name": "t"}, annotations: {"k8s.v1.cni.cncf.io/network-status":
	([{default: true, ips: ["10.9.9.9"]}, {ips: ["fd00::1", "10.0.0.\(.key + 1)"]}] | tojson)}},
	spec: {nodeName: "g\(.key)", containers: [{resources: {limits: {"nvidia.com/gpu": "8"}}}]}})}' >pods
check "pods are in rank order, with their addresses" gives '.[0] | .hosts == ["g2", "g1", "g0"] and .tenant == "n" and
	.gpus_per_host == 8 and (.containers | map(.address)) == ["10.0.0.3", "10.0.0.2", "10.0.0.1"]' pods

# Two rings of two hosts each, whose channel lines are alike.
for rank in 0 1 2 3; do
	seat=$((rank % 2))
	sed "s/^/[rank$rank]: g$rank:5:6 [0] NCCL INFO /" >"g$rank.log" <<-EOF
		NCCL_IB_TC set by environment to 106.
		NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_$rank:1/RoCE [RO]; OOB eth0:10.0.0.1<0>
		comm 0x1 rank $rank nranks 4 cudaDev 0 nvmlDev 0 busId 1b000 commId 0xa - Init COMPLETE
		comm 0x2 rank $seat nranks 2 cudaDev 0 nvmlDev 0 busId 1b000 commId 0xb$((rank / 2)) - Init COMPLETE
		Channel 00/0 : ${seat}[0] -> $((1 - seat))[0] [send] via NET/IB/1($seat)/GDRDMA
		Channel 00/0 : $((1 - seat))[0] -> ${seat}[0] [receive] via NET/IB/1/GDRDMA
	EOF
done
check "logs join within each communicator" gives '.[0] | .dscp == 26 and .connections == ([[0, 1], [1, 0], [2, 3], [3, 2]] |
	map({from: .[0], to: .[1], from_device: "mlx5_\(.[0])", to_device: "mlx5_\(.[1])"}))' g?.log
check "missing logs are refused" refuses "3 of the job's 4 ranks" g[012].log
sed 's/ commId 0x[0-9a-f]*//' g?.log >old.log
check "doubtful joins are not guessed" gives '.[0] | (.hosts | length) == 4 and .connections == null' old.log

cd "$checkout/../shared/samples/inputs" 2>/dev/null || skip "the public samples are absent"
samples=$PWD
cd "$work" || exit
check "the scontrol sample" gives '.[0] | .gpus_per_host == 8 and .scheduler_id == "8401413" and
	(tojson | contains("test_username") | not)' "$samples/slurm-jobs/scontrol-multi-node.txt"
check "the slurmrestd sample" gives 'map(.hosts) == ["cn[1-2]"]' "$samples"/slurm-jobs/slurmrestd-25.05-jobs.json
check "the hostfile sample" gives '.[0].per_host | map(.gpus) == [2, 4, 1]' "$samples"/hostfile/deepspeed-uneven.hostfile
check "the pod sample" gives '.[0] | (.hosts | length) == 1 and .containers == null' "$samples"/kubernetes/pod-network-status.json
check "the PyTorchJob sample" refuses 'kubectl get pods' "$samples"/kubernetes/pytorchjob-mlbatch.yaml
check "the NCCL sample" gives '.[0] | (.hosts | length) * .gpus_per_host == 32 and
	(.connections | map([.from, .to]) | unique | length) == 16' "$samples"/nccl-debug/a100-4hosts.log
