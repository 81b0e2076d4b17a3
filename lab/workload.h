/* The sizes, times and mishaps of a simulated training job. */
#pragma once

#include <stdbool.h>

#include "common/base/random.h"
#include "common/base/units.h"

/* What a job does in a step. Start from workload_default(). */
struct workload {
	uint64_t start_ns;
	uint32_t steps;      /* after which it ends; 0 for never */
	uint64_t compute_ns; /* of one GPU in one step */
	double jitter;       /* each piece of compute is longer by up to this share */
	uint32_t micro_batches;
	uint32_t buckets;     /* of gradients; all but the last overlap the backward pass */
	uint32_t queue_pairs; /* for each of the job's flows */
	bool uses_trees;      /* the flows that the job marks as possible send too */
	/* What one flow carries: once a step, or for each micro-batch in each pass. */
	uint64_t gradient_bytes, pipeline_bytes, expert_bytes, context_bytes;

	uint32_t warm_up_steps; /* the first takes twice its compute, and the rest ever less */
	uint32_t checkpoint_every;
	uint64_t checkpoint_bytes; /* from each host to storage, while the GPUs wait */
	uint32_t pause_every;      /* steps, on average, between waits for data */
	uint64_t pause_ns;

	uint32_t slow_rank; /* or NONE; its tensor-parallel group waits for it */
	double slow_factor;
	uint64_t slow_from_ns;
	uint32_t swapped_ranks[2]; /* or NONE: each runs where the other was declared */
	uint32_t silent_flow;      /* or NONE: an index into job->flows that never sends */

	uint64_t retry_ns; /* between tries of a message that gets nowhere; seven end the job */
};

/* Steps of about half a second, with no mishap. */
struct workload workload_default(void);
/* Random sizes and times, with no mishap. */
struct workload workload_draw(struct random *random);
/* Each doubling is as likely as any other. */
uint64_t workload_draw_between(struct random *random, uint64_t low, uint64_t high);
