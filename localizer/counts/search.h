/*
 * The likeliest set of faulty candidates. It adds the one that raises the posterior most, refits
 * the rates together, and drops or exchanges earlier choices, until nothing improves.
 */
#pragma once

#include "localizer/counts/background.h"
#include "localizer/counts/candidates.h"

#define CAUSES_MAX 256
#define CAUSE_RIVALS_MAX 8

struct cause {
	/* The likeliest candidate, then those that explain the same losses nearly as well. */
	uint32_t candidates[CAUSE_RIVALS_MAX];
	uint32_t n_candidates;
	double confidence; /* that one of them is faulty */
	double loss;
};

struct explanation {
	struct background background;
	struct cause causes[CAUSES_MAX];
	uint32_t n_causes;
};

/* Returns 0 or -ENOMEM. */
int search_explain(const struct candidates *candidates, struct explanation *explanation);
