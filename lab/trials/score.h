/* Runs one trial and scores Faultline and the baselines against what was injected. */
#pragma once

#include <stdio.h>

#include "lab/trials/baselines.h"
#include "lab/trials/draw.h"
#include "lab/trials/truth.h"

#define CLAIMS_MAX 64
#define CONFIDENCE_BINS 10

struct finding {
	struct truth truth;
	bool found;
	bool timed;    /* it began while Faultline was running */
	double took_s; /* until its place and kind were right */
	double allowed_s;
};

static inline bool finding_is_late(const struct finding *finding)
{
	return finding->timed && (!finding->found || finding->took_s > finding->allowed_s);
}

/* A fault that Faultline opened. It is right only if its first suspects and its last kind are. */
struct claim {
	uint32_t id;
	enum fault_kind kind;
	unsigned finding; /* that its first suspects match, or NONE */
	bool strayed;     /* a revision named another place */
	bool right;
	bool warned; /* its first revision was a warning */
};

struct hits {
	uint64_t claimed, right, injected, found;
};

struct confidence_bin {
	uint64_t candidates, right;
	double confidence; /* their sum */
};

struct score {
	struct finding findings[DEFECTS_MAX];
	unsigned n_findings;
	struct claim claims[CLAIMS_MAX];
	unsigned n_claims;
	unsigned n_provisional; /* faults that opened before counters came, and were then taken over
	                         */
	struct hits baselines[BASELINES];
	struct confidence_bin bins[CONFIDENCE_BINS];
	double simulated_s;
	uint64_t steady_probes, burst_probes;
};

/*
 * Runs until two seconds after the last fault is found, or long past its time, and for at least
 * min_ns. Each verdict is written to `log` unless that is NULL. Returns 0 or -ENOMEM.
 */
int score_trial(const struct trial *trial, uint64_t min_ns, FILE *log, struct score *score);

/* Whether every fault was found, every black hole in time, and every claim was right. */
bool score_is_perfect(const struct score *score);
