/* The solver's working state: the components that a set of losses implicates, and their odds. */
#pragma once

#include "localizer/locate/likelihood.h"
#include "localizer/locate/solver.h"

/* Hits beyond this are left out, the oldest losses first. */
#define HITS_MAX (1U << 16)
/* A rival is ruled out once the losses are e^8, or 3,000 times, less likely under it. */
#define SEPARATION 8.0

struct candidate {
	struct component component;
	struct passes passes;
	uint32_t first, count; /* its entries */
	struct fit fit;
	bool stale; /* fit is only an upper bound */
	bool out;   /* chosen or refuted */
	/* While one lead is examined: over that lead's losses alone. */
	struct fit local;
	uint32_t n_local;
	bool all_guessed;
	uint32_t n_in_bundle;
	double local_weight;
};

/* One candidate's hit. A candidate's entries are adjacent and in order of time. */
struct entry {
	const struct hit *hit;
	uint32_t loss; /* its place in the set */
};

struct solver {
	const struct health *health;
	const struct loss_set *set;
	uint32_t *places; /* by component: its place among the candidates, if they hold it */
	struct candidate candidates[HITS_MAX];
	uint32_t n_candidates;
	uint32_t work;
	struct entry entries[HITS_MAX];
	float otherwise[LOSS_SET_MAX];
	float shares[LEADS_MAX][LOSS_SET_MAX]; /* what each lead adds to `otherwise` */
	bool claimed[LOSS_SET_MAX];            /* by the lead being examined */
	struct observation observations[LOSS_SET_MAX];
	const struct entry *observed[LOSS_SET_MAX];
};

void candidates_list(struct solver *solver);

/*
 * Lists a candidate's observations with a trait, among all losses or only the claimed ones. Returns
 * how many.
 */
uint32_t candidates_observe(struct solver *solver, const struct candidate *candidate,
                            enum trait trait, bool only_claimed, const float *otherwise);
/* The candidate's odds, prior included, under the trait that fits best. */
struct fit candidates_fit(struct solver *solver, const struct candidate *candidate,
                          bool only_claimed, const float *otherwise);

static inline const struct path_record *candidates_latest_loss(const struct solver *solver)
{
	return &solver->set->losses[solver->set->count - 1]->record;
}
