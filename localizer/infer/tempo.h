/* Whether two sets of pairs keep time with each other, as the parts of one job do. */
#pragma once

#include "localizer/jobs/heard.h"

/* Pairs beyond this many add little. */
#define TEMPO_PAIRS_MAX 256

enum tempo_match {
	TEMPO_UNKNOWN, /* too few samples, or traffic without a pause */
	TEMPO_SAME,
	TEMPO_OTHER,
};

struct tempo {
	const struct heard_pair *const *pairs;
	uint32_t n_pairs; /* at least one */
};

/* One may trail the other by a constant time, as stages of a pipeline do, unless `in_step`. */
enum tempo_match tempo_compare(struct tempo a, struct tempo b, bool in_step);
