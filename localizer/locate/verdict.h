/* Decides whether a lead has been confirmed, and writes it up as a fault. */
#pragma once

#include "common/model/plane.h"
#include "localizer/locate/symptoms.h"

/* A lead is strong from even odds on. */
#define STRONG_LOG_ODDS 0.0
#define OPEN_LOG_ODDS 9.2 /* 10,000 to 1 */

enum readiness {
	VERDICT_PREMATURE,
	VERDICT_OVERDUE, /* surely a fault, but waiting has not made its place or kind certain */
	VERDICT_CERTAIN,
};

struct hearing {
	const struct health *health;
	const struct plane *planes;
	unsigned n_planes;
	const struct loss_set *set;
	const struct solution *solution;
	bool confirmed; /* the fault is open already, so no burst is awaited */
	bool of_delays; /* the losses are slow probes, and the passes timely ones */
	uint64_t now_ns;
};

/* Fills in *fault unless the answer is VERDICT_PREMATURE. */
enum readiness verdict_reach(const struct hearing *hearing, unsigned number, struct fault *fault);

enum ending {
	ENDING_NONE,
	ENDING_QUIET, /* its losses have stopped, for now */
	ENDING_BLIP,  /* it was an outage, and that is over */
};

/* Fills in *outage for ENDING_BLIP. */
enum ending verdict_ending(const struct hearing *hearing, unsigned number, struct fault *outage);

/* Whether a lead could be a latency fault at all, and so deserves a burst. */
bool verdict_may_be_latency(const struct hearing *hearing, const struct lead *lead);
