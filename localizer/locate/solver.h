/*
 * Finds the few components that explain a set of losses. It takes the likeliest, checks it against
 * every rival and against several narrower faults together, discounts the losses that it explains,
 * and repeats.
 */
#pragma once

#include "localizer/locate/evidence.h"
#include "localizer/locate/suspects.h"

#define LEADS_MAX 16
#define NO_LEAD UINT8_MAX
/* A known fault's weight in a loss counts this much more, since copy loss is only estimated. */
#define EXPLAINED_MARGIN 3

struct lead {
	struct suspects suspects; /* the best explanation and its close rivals */
	double log_odds;          /* that there is a fault */
	double confidence;        /* that there is one, and it is among the suspects */
	double share_named;       /* the chance of the latter alone */
	double rate;              /* the loss rate that fits best, among all probes */
	enum trait trait;         /* of those that it seems to harm */
	bool settled;             /* more probes could not narrow it down */
	bool guessed;             /* no loss is known to have taken the first suspect */
	uint32_t n_losses;
	struct passes passed;       /* by the first suspect, since the fault began */
	struct passes passed_since; /* since its latest loss */
};

/* Whether so few passes beside so many losses are only probes that were wrongly credited. */
static inline bool is_nearly_total(uint64_t passed, uint32_t lost)
{
	return passed <= lost / 32;
}

struct solution {
	struct lead leads[LEADS_MAX]; /* the strongest first */
	uint32_t n_leads;
	uint32_t work;                 /* how many observations were weighed */
	uint8_t lead_of[LOSS_SET_MAX]; /* by loss, or NO_LEAD */
};

struct solver;

/* NULL when out of memory. */
struct solver *solver_new(const struct health *health);
/* Accepts NULL. */
void solver_free(struct solver *solver);

/*
 * otherwise[i] is the chance of loss i without any new fault. Leads weaker than min_log_odds are
 * left out.
 */
void solver_run(struct solver *solver, const struct loss_set *set, const float *otherwise,
                double min_log_odds, struct solution *solution);
