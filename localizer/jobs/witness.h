/* What a job's flows have shown, as far as impact and explanations need it. Times are monotonic. */
#pragma once

#include "localizer/jobs/job.h"

#define WITNESS_STRAGGLERS_MAX 8

/* The payload of one NIC to another. It is valid during the visit only. */
struct witness_pair {
	uint32_t from, to; /* NICs */
	uint64_t heard_ns;
	const uint32_t *segments; /* that its flows crossed lately, or before they fell silent */
	uint32_t n_segments;
	uint32_t stops_at; /* a switch short of its last leaf at which a flow ends, or NONE */
	bool steady;   /* it sent again and again, as a job does and a stray transfer does not */
	bool complete; /* every hop of every flow is among the segments */
};

typedef void witness_visitor(const struct witness_pair *pair, void *context);

enum witness_gait {
	GAIT_UNKNOWN,
	GAIT_STEPPING,
	GAIT_SLOWED,
	GAIT_RESTING, /* in a checkpoint or a pause, which is no fault */
	GAIT_STALLED,
};

enum witness_cause {
	CAUSE_UNKNOWN,
	CAUSE_NETWORK, /* transfers take longer, or one was begun and never ended */
	CAUSE_COMPUTE, /* transfers are as fast as ever */
};

struct witness_pace {
	enum witness_gait gait;
	enum witness_cause cause;      /* if it is slowed or stalled */
	uint64_t since_ns;             /* when it slowed or stalled */
	uint64_t baseline_ns, step_ns; /* a healthy step and a recent one; 0 if unknown */
	/* The sum of what steps and stalls took beyond the baseline, checkpoints and pauses apart.
	 */
	uint64_t lost_ns;
	uint32_t stragglers[WITNESS_STRAGGLERS_MAX]; /* NICs whose GPUs begin to send late */
	uint32_t n_stragglers;
	/* Of a job that has gone quiet, the pair that did so first; silent_ns is 0 otherwise. */
	uint32_t silent_from, silent_to;
	uint64_t silent_ns;
};

/* Either function may be NULL. Several threads may call them at once. */
struct job_witness {
	void (*pairs)(void *context, const struct job *job, witness_visitor *visit, void *visitor);
	/* Fills in what it knows of a zeroed pace. */
	void (*pace)(void *context, const struct job *job, struct witness_pace *pace);
	void *context;
};
