/*
 * Counts the probes that crossed each segment, until the next report. An ordinary pass changes two
 * bytes and a bit, so that the counts of a large fabric stay in the cache.
 */
#pragma once

#include "common/model/batch.h"

#define TALLY_HAS_DETAILS 1
#define TALLY_ONE_PASS 2

struct brief_tally {
	uint8_t passed; /* TALLY_ONE_PASS for each, and TALLY_HAS_DETAILS */
	uint8_t fresh;
};

struct tallies {
	struct brief_tally *brief; /* by segment */
	struct tally *details;     /* by segment, with what brief had no room for */
	uint64_t *touched;         /* a bit for each segment, so that a report skips the rest */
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
	tallies->brief[segment].passed |= TALLY_HAS_DETAILS;
	return &tallies->details[segment];
}

/* Moves a brief tally whose passes have just wrapped into the details. */
void tallies_spill(struct tallies *tallies, uint32_t segment);

/* The passes from hop first_fresh on are fresh ones. */
static inline void tallies_pass(struct tallies *tallies, const struct hop *hops, unsigned n_hops,
                                unsigned first_fresh)
{
	struct brief_tally *briefs = tallies->brief;
	uint64_t *touched = tallies->touched;

	for (unsigned i = 0; i < n_hops; i++) {
		uint32_t segment = hops[i].segment;

		if (segment == NONE)
			continue;

		struct brief_tally *brief = &briefs[segment];

		touched[segment / 64] |= UINT64_C(1) << segment % 64;
		brief->fresh += i >= first_fresh;
		if (__builtin_add_overflow(brief->passed, TALLY_ONE_PASS, &brief->passed))
			tallies_spill(tallies, segment);
	}
}

/* Writes the tallies in the order of their segments, and clears them. */
void tallies_report(struct tallies *tallies, struct batch_writer *writer);
