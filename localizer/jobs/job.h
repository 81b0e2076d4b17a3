/* A declared training job: where its ranks run and which of them talk. It never changes. */
#pragma once

#include "common/model/topology.h"

#define JOB_GPUS_PER_HOST_MAX 128
#define JOB_RANKS_MAX (1u << 20)
#define JOB_FILE_MAX_BYTES (8u << 20)

/* The axes of the grid of ranks in Megatron's order: the first varies fastest. */
enum job_axis {
	JOB_TP,
	JOB_DP,
	JOB_PP,
	JOB_AXES,
};

/* Payload that one rank sends to another on a different host. */
struct job_flow {
	uint32_t from, to; /* ranks */
	enum job_axis axis;
};

struct job {
	char name[NAME_MAX_BYTES + 1];
	uint32_t n_hosts, gpus_per_host, n_ranks;
	uint32_t *hosts;     /* nodes, in rank order */
	uint32_t *rank_nics; /* the NIC of each rank */
	uint64_t n_pairs;    /* distinct directed pairs of NICs */

	/* Without a layout any two NICs on different hosts may talk, and no flows are listed. */
	bool has_parallel;
	uint32_t sizes[JOB_AXES];
	struct job_flow *flows; /* sorted by their NICs */
	size_t n_flows;
};

/*
 * Reads a job file. Returns NULL with a message in *error. The caller owns the job, which keeps
 * no pointer to root or the topology but uses the topology's numbering.
 */
struct job *job_from_json(json_t *root, const struct topology *topology, struct error *error);
/* Accepts NULL. */
void job_free(struct job *job);

/* "tp", "dp" or "pp". */
const char *job_axis_name(enum job_axis axis);

static inline uint32_t job_rank_host(const struct job *job, uint32_t rank)
{
	return job->hosts[rank / job->gpus_per_host];
}
