/*
 * A job's latest steps, or the cycles of a benchmark, and what they add up to. Whoever finds the
 * steps adds them; docs/iterations.md defines each figure.
 */
#pragma once

#include <stdbool.h>

#include "common/base/units.h"

#define SERIES_STEPS_MAX 512
#define SERIES_STRAGGLERS_MAX 64

enum series_source {
	SERIES_MIRROR,     /* whole packets */
	SERIES_SAMPLES,    /* only a typical step time is known, and no single step */
	SERIES_NCCL_TESTS, /* a step is one row of a log */
};

enum step_kind {
	STEP_NORMAL,
	STEP_WARM_UP,
	STEP_CHECKPOINT,   /* long, while the job wrote to somewhere outside it */
	STEP_PAUSE,        /* long, while the job was silent */
	STEP_STRAGGLER,    /* long, because some ranks computed longer */
	STEP_SLOW_COMPUTE, /* long again and again, though its transfers were not */
	STEP_SLOW_NETWORK, /* long, because its transfers were */
	STEP_KINDS,
};

/* What a source cannot tell stays 0. */
struct step {
	uint64_t number;               /* from 1; series_add() sets it */
	uint64_t end_ns;               /* of its last collective */
	uint64_t duration_ns;          /* from the end of the step before */
	uint64_t start_gap_ns;         /* from the first packet of the step before to its own */
	uint64_t exposed_ns;           /* the longest that any NIC spent sending or receiving */
	uint64_t bytes, outside_bytes; /* among the job's NICs, and from them to others */
	uint64_t lateness_ns;          /* of its worst straggler */
	double slowness;               /* that one's compute time over its peers' */
	double bus_bytes_per_s;
	uint32_t packets, ecn_marks; /* seen in its own bursts */
	uint32_t gaps, short_gaps;   /* between a flow's messages; too short for flowlets */
	enum step_kind kind;         /* series_judge() sets it */
};

struct straggler {
	uint32_t rank; /* or NONE if the job's ranks are not known */
	uint32_t nic;
	uint32_t steps;   /* in a row */
	uint64_t late_ns; /* in the latest of them */
};

struct quantiles {
	double p50, p99;
};

/* Times are nanoseconds. Warm-up, checkpoints and pauses count in none of the quantiles. */
struct series_summary {
	uint32_t kinds[STEP_KINDS]; /* how many of the kept steps are of each */
	uint64_t baseline_ns;       /* a healthy step; 0 until known */
	struct quantiles duration, start_gap, exposed;
	double bus_p50, bus_worst, bus_best;               /* bytes a second */
	double ecn_share, ecn_share_early, ecn_share_late; /* all, the first and the last third */
	double short_gap_share;
	bool ecn_builds_up;
	bool converged;             /* the latest steps agree, on the baseline */
	bool collapsed;             /* their bus bandwidth is under half of what it has been */
	uint32_t oscillation_steps; /* the period, or 0 */
	double oscillation_share;   /* its swing, over the median */
};

/* Starts as zeros, but for its source. It holds no pointer, so it can be copied. */
struct series {
	enum series_source source;
	uint64_t n_seen;
	uint32_t n_steps;
	struct step steps[SERIES_STEPS_MAX]; /* the oldest first; beyond the bound it goes */
	uint32_t n_stragglers, stragglers_omitted;
	struct straggler stragglers[SERIES_STRAGGLERS_MAX]; /* the latest to be late first */
	uint64_t baseline_ns, baseline_exposed_ns; /* outlive the steps that they came from */
	struct series_summary summary;
};

static inline bool step_is_slow(const struct step *step)
{
	return step->kind >= STEP_STRAGGLER;
}

void series_add(struct series *series, const struct step *step);
/* Sets each step's kind and the summary. Call it after adding steps. */
void series_judge(struct series *series);

/* "normal", "warm-up", "checkpoint", "pause", "straggler", "slow-compute", "slow-network". */
const char *step_kind_name(enum step_kind kind);
