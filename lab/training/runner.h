/*
 * One job's way through its steps. A step is a forward and a backward pass of every micro-batch
 * through the pipeline, in ticks; in a tick each busy stage computes one and hands it on.
 */
#pragma once

#include "lab/training/cast.h"
#include "lab/training/network.h"

/* What the jobs of a model share. */
struct theatre {
	struct network network;
	struct training_observer observer;
	struct random random;
};

struct runner {
	struct theatre *theatre;
	struct workload workload;
	struct cast cast;
	struct attempt *attempts;  /* in step with the cast's flows */
	struct training_step step; /* under way */
	uint64_t slice_ns;         /* of compute: one micro-batch's forward pass */
	uint64_t next_ns; /* nothing that is yet to be told starts earlier; or TRAINING_NEVER */
	uint32_t tick;
	uint32_t n_held;      /* messages that it waits for */
	uint64_t released_ns; /* when the latest of those ended */
	bool aborted;
};

/* Returns 0 or -ENOMEM; runner_fini() is due either way. */
int runner_init(struct runner *runner, struct theatre *theatre, const struct job *job,
                uint32_t index, const struct workload *workload);
void runner_fini(struct runner *runner);

/* Runs the next tick. */
void runner_advance(struct runner *runner);

/* Tells the observer of a message of this flow, split as RDMA's limit on its length demands. */
void theatre_tell(struct theatre *theatre, struct training_flow *flow,
                  struct training_message message);
