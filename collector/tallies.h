/* Counts the probes that crossed each segment, until the next report. */
#pragma once

#include "common/model/batch.h"

struct tallies {
	struct tally *counts; /* by segment */
	uint64_t *touched;    /* a bit for each segment, so that a report skips the rest */
	uint32_t n_words;
};

/* Returns 0 or -ENOMEM; tallies_fini() is due either way. */
int tallies_init(struct tallies *tallies, const struct topology *topology);
void tallies_fini(struct tallies *tallies);

/* Returns the segment's tally, for whatever else is to be noted of the probe. */
static inline struct tally *tallies_pass(struct tallies *tallies, uint32_t segment)
{
	tallies->counts[segment].passed++;
	tallies->touched[segment / 64] |= UINT64_C(1) << segment % 64;
	return &tallies->counts[segment];
}

/* Writes the tallies in the order of their segments, and clears them. */
void tallies_report(struct tallies *tallies, struct batch_writer *writer);
