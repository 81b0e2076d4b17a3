#include <stdlib.h>
#include <string.h>

#include "cli/sources/sources.h"
#include "lab/clos.h"
#include "localizer/jobs/skeleton.h"

#include "tests/fuzz/fuzz.h"

static int count_pair(const struct skeleton_pair *pair, void *count)
{
	assert(pair->from != pair->to);
	++*(uint64_t *)count;
	return 0;
}

static void declare(json_t *file)
{
	static struct topology *topology;
	struct error error;
	uint64_t count = 0;

	if (!topology) {
		json_t *root = clos_topology(&CLOS_DEFAULT, &error);

		topology = topology_from_json(root, ADDRESSES_REQUIRED, &error);
		json_decref(root);
	}

	struct job *job = job_from_json(file, topology, &error);

	assert(job || error.text[0]);
	if (job) {
		skeleton_visit(job, count_pair, &count);
		assert(count == job->n_pairs);
	}
	job_free(job);
}

void fuzz_one(const uint8_t *bytes, size_t length)
{
	struct error error;
	struct source_text file = {"input", encoding_decode((const char *)bytes, length, &error)};
	struct source_wishes wishes = {NULL, json_object()};
	struct findings findings = {0};

	if (file.text && sources_read(&findings, &file, 1, &wishes, &error) == 0)
		declare(json_array_get(findings.jobs, 0));
	findings_fini(&findings);
	json_decref(wishes.members);
	free(file.text);
}

void fuzz_write_seeds(void)
{
	static const char *const seeds[] = {
		"{'name': 'a', 'hosts': 'gpu[01-04]', 'gpus_per_host': 2, 'distribution': "
		"'cyclic', "
		"'parallel': {'cp': 2, 'ep': 2, 'pp': 2, 'order': 'cp-ep-pp-dp'}, "
		"'nvlink_domains': ['gpu0[1-2]'], "
		"'traffic': {'algorithms': ['tree']}, 'per_host': [{'hosts': 'GPU01.dc', 'gpus': "
		"[1, 3], 'nics': [1]}]}",
		"gpu01 slots=2\ngpu02:1\n",
		"JobId=1 JobName=a\n JobState=RUNNING\n NodeList=gpu[01-02]\n Nodes=gpu01 "
		"GRES=gpu:2(IDX:0,2)\n",
		"{'jobs': [{'job_id': 1, 'nodes': 'gpu01', 'job_state': ['RUNNING'], "
		"'gres_detail': ['gpu:1']}]}",
		"{'items': [{'metadata': {'name': 'a', 'annotations': "
		"{'k8s.v1.cni.cncf.io/network-status': "
		"'[{\\'ips\\': [\\'10.0.0.1\\']}]'}}, 'spec': {'nodeName': 'gpu01', 'containers': "
		"[]}}]}",
		"gpu01:1:1 [0] NCCL INFO comm 0x1 rank 0 nranks 2 cudaDev 0 busId 1 - Init START\n"
		"gpu02:1:1 [0] NCCL INFO comm 0x1 rank 1 nranks 2 cudaDev 0 busId 1 - Init START\n"
		"gpu01:1:1 [0] NCCL INFO NET/IB : Using [0]eth1:1/RoCE\n"
		"gpu01:1:1 [0] NCCL INFO Channel 00 : 0[0] -> 1[0] [send] via NET/IB/0(0)\n"
		"gpu02:1:1 [0] NCCL INFO Channel 00 : 0[0] -> 1[0] [receive] via NET/IB/0\n"};

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++) {
		char *text = strdup(seeds[i]);

		for (char *quote = text; (quote = strchr(quote, '\''));)
			*quote = '"';
		fuzz_seed(text, strlen(text));
		free(text);
	}
}
