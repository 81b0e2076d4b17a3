/* A training job: where its ranks run and which of them talk. It never changes. */
#pragma once

#include "common/model/topology.h"

#define JOB_GPUS_PER_HOST_MAX 128
#define JOB_RANKS_MAX (1u << 20)
#define JOB_FLOWS_MAX (16u << 20)
#define JOB_CONTAINERS_MAX (1u << 17)
#define JOB_FILE_MAX_BYTES (8u << 20)
#define JOB_DSCP_UNKNOWN (-1)

/* The axes of the grids of ranks, then the groups that are no axis. */
enum job_axis {
	JOB_TP,
	JOB_CP,
	JOB_DP,
	JOB_PP,
	JOB_EP,
	JOB_AXES,
	JOB_EMBEDDING = JOB_AXES, /* the first stage with the last */
	JOB_ANY,                  /* the role is not known */
	JOB_GROUPS,
};

/* How the skeleton was obtained. */
enum job_source {
	JOB_FROM_HOSTS,  /* any two NICs on different hosts may talk, and no flows are listed */
	JOB_FROM_LAYOUT, /* derived from the declared sizes */
	JOB_FROM_LOG,    /* the connections that the job's library reported */
	JOB_FROM_FLOWS,  /* inferred from traffic; there are no ranks */
};

/* Payload that one rank sends to another across the fabric. */
struct job_flow {
	uint32_t from, to;         /* ranks; NONE in a job without ranks */
	uint32_t from_nic, to_nic; /* with PXN, from_nic is not the sending rank's own */
	enum job_axis axis;
	bool possible; /* a tree's edge, used only if NCCL picks that algorithm; may be silent */
};

/* An address of the job's own, reached through a NIC of its host. */
struct job_container {
	char *name; /* "" if not given */
	uint32_t address;
	uint32_t nic;
};

/* What shapes the traffic of a layout, besides its sizes. */
struct job_style {
	enum job_axis order[JOB_AXES]; /* the first varies fastest */
	uint32_t expert_tp;
	bool rings, trees, pxn, tied_embeddings, interleaved, cp_all_to_all;
};

struct job {
	char name[NAME_MAX_BYTES + 1];
	char tenant[NAME_MAX_BYTES + 1];       /* "" if not given */
	char scheduler_id[NAME_MAX_BYTES + 1]; /* such as Slurm's; "" if not given */
	uint64_t start_ns, end_ns;             /* Unix time; 0 if not given */
	int dscp;                              /* of the payload, or JOB_DSCP_UNKNOWN */
	enum job_source source;

	uint32_t n_hosts, n_ranks;
	uint32_t gpus_per_host; /* the most on any host; hosts may differ */
	uint32_t *hosts;        /* nodes, in the order given */
	uint32_t *rank_hosts;   /* the node of each rank; a host's ranks need not be adjacent */
	uint32_t *rank_nics;    /* the NIC of each rank */
	uint32_t *nics, n_nics; /* every NIC of a rank or a flow, once, ascending */
	uint32_t *nic_hosts;    /* the node of each of those */

	bool has_parallel; /* the sizes and the style are known */
	uint32_t sizes[JOB_AXES];
	struct job_style style;

	struct job_flow *flows; /* sorted by their NICs, then certain ones first, then by axis */
	size_t n_flows;
	uint64_t n_pairs; /* distinct directed pairs of NICs */

	struct job_container *containers;
	uint32_t n_containers;
};

/*
 * Reads a job file. Returns NULL with a message in *error. The caller owns the job, which keeps
 * no pointer to root or the topology but uses the topology's numbering.
 */
struct job *job_from_json(json_t *root, const struct topology *topology, struct error *error);

/*
 * A job without ranks, JOB_FROM_FLOWS, whose hosts are those of the NICs in ascending order. Copies
 * the NICs, the axis and `possible` of each pair. Returns NULL if memory runs out.
 */
struct job *job_from_pairs(const char *name, const struct job_flow *pairs, size_t n_pairs,
                           const struct topology *topology);
/* Accepts NULL. */
void job_free(struct job *job);

/* "tp", "cp", "dp", "pp", "ep", "embedding" or "any". */
const char *job_axis_name(enum job_axis axis);
/* "hosts", "declared", "log" or "inferred". */
const char *job_source_name(enum job_source source);

static inline bool job_lists_flows(const struct job *job)
{
	return job->source != JOB_FROM_HOSTS;
}

static inline uint32_t job_rank_host(const struct job *job, uint32_t rank)
{
	return job->rank_hosts[rank];
}
