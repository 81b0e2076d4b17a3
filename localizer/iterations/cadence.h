/*
 * Learns what a step looks like from a few NICs' flows: a run of bursts that carries the same bytes
 * each time, between silences that are clearly longer than those inside it.
 */
#pragma once

#include "localizer/iterations/transfer.h"

#define CADENCE_BURSTS_MAX 32768
#define CADENCE_OUTINGS 16

struct cadence {
	uint64_t period_ns;  /* 0 until learnt */
	uint64_t silence_ns; /* one this long parts a flow's steps */
	double step_bytes;   /* of that flow */
	float message_bytes;
};

/* Starts as zeros, but for the bound of its bursts. */
struct memoir {
	struct transfers bursts;
	uint64_t outings_ns[CADENCE_OUTINGS]; /* when the job lately wrote much to the outside */
	unsigned latest_outing;
};

void memoir_note_outing(struct memoir *memoir, uint64_t at_ns);
/* The two below need it done after bursts were added. */
void memoir_sort(struct memoir *memoir);

/* From what ended by settled_ns. The period is 0 if no flow shows one. */
struct cadence cadence_learn(const struct memoir *memoir, uint64_t settled_ns);

/* The time from the end of a flow's part in one step to the start of its part in the next. */
struct lull {
	uint64_t from_ns, until_ns;
};

/* Finds the first that begins after a time, and is known to be one by settled_ns. */
bool cadence_next_lull(const struct cadence *cadence, const struct memoir *memoir,
                       uint64_t after_ns, uint64_t settled_ns, struct lull *lull);
