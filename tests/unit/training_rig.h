/* Sixteen hosts of eight GPUs, half of them under each rail's leaf, for jobs to train on. */
#pragma once

#include "lab/clos.h"
#include "lab/training/taps.h"
#include "tests/unit/unit.h"

#define RIG_PIPELINE "\"hosts\": \"gpu[01-16]\", \"parallel\": {\"tp\": 8, \"pp\": 4, \"dp\": 4}"
#define RIG_DATA "\"hosts\": \"gpu[01-16]\", \"parallel\": {\"tp\": 8, \"dp\": 16}"

static inline struct topology *rig_topology(void)
{
	struct error error;
	json_t *file = clos_topology(&(struct clos){.planes = 1,
	                                            .pods = 1,
	                                            .leaves = 16,
	                                            .spines = 4,
	                                            .parallel = 2,
	                                            .hosts = 8,
	                                            .rails = 8},
	                             &error);
	struct topology *topology = topology_from_json(file, ADDRESSES_REQUIRED, &error);

	ck_assert_msg(topology, "%s", error.text);
	json_decref(file);
	return topology;
}

static inline struct job *rig_job(const struct topology *topology, const char *members)
{
	char text[512];
	struct error error;

	snprintf(text, sizeof(text), "{\"name\": \"llama\", \"gpus_per_host\": 8, %s}", members);

	json_t *file = json_loads(text, 0, NULL);
	struct job *job = job_from_json(file, topology, &error);

	ck_assert_msg(job, "%s", error.text);
	json_decref(file);
	return job;
}

/* One that drops a share of the packets at a rank's NIC from then on. */
static inline struct defect rig_loss(const struct job *job, uint32_t rank, double share,
                                     uint64_t from_ns)
{
	struct defect defect = defect_on(
		EFFECT_DROP, (struct component){COMPONENT_NIC, job->rank_nics[rank]}, from_ns);

	defect.share = share;
	return defect;
}
