/* A job as the model runs it: its queue pairs by role and stage, and who waits for whom. */
#pragma once

#include "lab/training/training.h"

enum role {
	ROLE_CONTEXT,
	ROLE_EXPERT,
	ROLE_GRADIENT,
	ROLE_FORWARD,
	ROLE_BACKWARD,
	ROLE_EMBEDDING,
	ROLE_CHECKPOINT,
	ROLES,
};

/* A tensor-parallel group, whose GPUs keep in step. */
struct unit {
	uint64_t ready_ns;   /* it has computed all that it can */
	uint64_t input_ns;   /* the next micro-batch has arrived */
	uint64_t reduced_ns; /* its gradients have */
	uint32_t stage;
	uint32_t leader[ROLES]; /* the one unit that stands for its collective */
	/* In a leader, of the collective under way. */
	uint64_t joined_ns, longest_ns, done_ns;
};

struct ends {
	uint32_t from, to; /* units */
};

struct cast {
	struct unit *units;
	struct training_flow *flows; /* by role, then by the sender's stage */
	struct ends *ends;           /* in step with the flows */
	size_t *first_flow;          /* see cast_first_flow() */
	size_t n_flows;
	uint32_t n_units, n_stages;
	uint32_t slow_unit; /* or NONE */
};

/* Returns 0 or -ENOMEM; cast_fini() is due either way. */
int cast_init(struct cast *cast, const struct topology *topology, const struct job *job,
              uint32_t index, const struct workload *workload, struct random *random);
void cast_fini(struct cast *cast);

/* The stage may be one past the last. */
static inline size_t cast_first_flow(const struct cast *cast, enum role role, uint32_t stage)
{
	return cast->first_flow[(size_t)role * cast->n_stages + stage];
}

/* A flow with a queue pair, a port and a first packet number of its own. */
struct training_flow cast_connect(enum training_purpose purpose, uint32_t source,
                                  uint32_t destination, struct random *random);
