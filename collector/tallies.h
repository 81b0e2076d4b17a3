/*
 * Counts the probes that crossed each segment, until the next report. An ordinary pass changes one
 * byte and one bit, so that the counts of a large fabric stay in the cache.
 */
#pragma once

#include "common/model/batch.h"

#define TALLY_HAS_DETAILS 1
#define TALLY_ONE_PASS 2

struct tallies {
	uint8_t *brief;        /* by segment: TALLY_ONE_PASS for each pass, and TALLY_HAS_DETAILS */
	struct tally *details; /* by segment, with the passes that brief had no room for */
	uint64_t *touched;     /* a bit for each segment, so that a report skips the rest */
	uint32_t n_words;
};

/* Returns 0 or -ENOMEM; tallies_fini() is due either way. */
int tallies_init(struct tallies *tallies, const struct topology *topology);
void tallies_fini(struct tallies *tallies);

PREFETCHER tallies_prefetch(const struct tallies *tallies, uint32_t segment)
{
	__builtin_prefetch(&tallies->brief[segment], 1);
	__builtin_prefetch(&tallies->touched[segment / 64], 1);
}

/* For whatever else is to be noted of a probe that passed the segment. */
static inline struct tally *tallies_details(struct tallies *tallies, uint32_t segment)
{
	tallies->brief[segment] |= TALLY_HAS_DETAILS;
	return &tallies->details[segment];
}

static inline void tallies_pass(struct tallies *tallies, const struct hop *hops, unsigned n_hops)
{
	uint8_t *brief = tallies->brief;
	uint64_t *touched = tallies->touched;

	for (unsigned i = 0; i < n_hops; i++) {
		uint32_t segment = hops[i].segment;

		if (segment == NONE)
			continue;
		touched[segment / 64] |= UINT64_C(1) << segment % 64;
		if (__builtin_add_overflow(brief[segment], TALLY_ONE_PASS, &brief[segment]))
			tallies_details(tallies, segment)->passed +=
				(UINT8_MAX + 1) / TALLY_ONE_PASS;
	}
}

/* Writes the tallies in the order of their segments, and clears them. */
void tallies_report(struct tallies *tallies, struct batch_writer *writer);
