#include "localizer/locate/rivals.h"

#include <math.h>

#include "localizer/locate/ties.h"

#define COVERING_WEIGHT 0.2
#define COVERED_SHARE 0.95
#define COVERED_LOSSES_MIN 12
#define LIKE_WEIGHT 0.75

static double log_likelihood(const struct candidate *candidate)
{
	return candidate->local.log_odds - likelihood_log_prior(candidate->component.type);
}

static struct passes passes_since_first(struct solver *solver, const struct candidate *candidate)
{
	candidates_observe(solver, candidate, TRAIT_ANY, true, solver->otherwise);
	return passes_between(solver->observations[0].passes, candidate->passes);
}

static bool are_parallel(const struct topology *topology, struct component a, struct component b)
{
	return a.type <= COMPONENT_CABLE &&
	       topology->links[a.id].bundle == topology->links[b.id].bundle;
}

/*
 * Where both are only guesses for the same losses, the likelihood compares their passes as if
 * routing had spread those evenly. Unless it sprays, the plan chose them, so only a stark
 * difference counts.
 */
static bool cleared_by_passes_alone(struct solver *solver, const struct candidate *best,
                                    const struct candidate *rival)
{
	if (candidates_latest_loss(solver)->unstable || best->local.trait != TRAIT_ANY ||
	    !best->all_guessed || !rival->all_guessed || rival->n_local < best->n_local ||
	    rival->component.type != best->component.type)
		return false;
	if (rival->local_weight < LIKE_WEIGHT * best->local_weight ||
	    (2 * best->n_in_bundle > best->n_local &&
	     !are_parallel(solver->health->topology, best->component, rival->component)))
		return false;
	uint64_t passed = passes_total(passes_since_first(solver, best));

	return passes_total(passes_since_first(solver, rival)) < 3 * passed + 8 ||
	       (passed > best->n_local &&
	        are_parallel(solver->health->topology, best->component, rival->component));
}

/* Of the claimed losses, how many a link or cable explains about as well as a switch does. */
static uint32_t count_covered(struct solver *solver, const struct candidate *narrow,
                              const float *wide_weights)
{
	uint32_t count = candidates_observe(solver, narrow, TRAIT_ANY, true, solver->otherwise),
		 covered = 0;

	for (uint32_t i = 0; i < count; i++)
		covered += solver->observations[i].weight >=
		           COVERING_WEIGHT * wide_weights[solver->observed[i]->loss];
	return covered;
}

bool rivals_undercut(struct solver *solver, const struct candidate *wide)
{
	float weights[LOSS_SET_MAX] = {0};

	if (wide->component.type != COMPONENT_SWITCH || wide->n_local < COVERED_LOSSES_MIN ||
	    is_nearly_total(passes_total(passes_since_first(solver, wide)), wide->n_local))
		return false;
	for (uint32_t i = 0; i < wide->n_local; i++)
		weights[solver->observed[i]->loss] = solver->observations[i].weight;
	for (const struct candidate *narrow = solver->candidates;
	     narrow < solver->candidates + solver->n_candidates; narrow++)
		if (!narrow->out && narrow->component.type <= COMPONENT_CABLE &&
		    narrow->n_local >= COVERED_SHARE * wide->n_local &&
		    narrow->local.log_odds > 0 &&
		    count_covered(solver, narrow, weights) >= COVERED_SHARE * wide->n_local)
			return true;
	return false;
}

/* A wider rival pays for all its passes, so it must be allowed its other losses too. */
static bool explains_more(struct solver *solver, const struct candidate *best,
                          const struct candidate *rival)
{
	double needed = best->fit.log_odds - SEPARATION -
	                likelihood_log_prior(best->component.type) +
	                likelihood_log_prior(rival->component.type);

	return rival->n_local >= COVERED_SHARE * best->n_local && rival->count > rival->n_local &&
	       rival->fit.log_odds >= needed &&
	       (!rival->stale ||
	        candidates_fit(solver, rival, false, solver->otherwise).log_odds >= needed);
}

static bool is_rival(struct solver *solver, const struct candidate *best,
                     const struct candidate *rival)
{
	/* Only a tunnel carries a payload back, so without any the way back stays untried. */
	if (best->local.trait != TRAIT_ANY && !solver->health->tunnels &&
	    rival->component.type == COMPONENT_CABLE)
		return false;
	if (log_likelihood(rival) >= log_likelihood(best) - SEPARATION ||
	    explains_more(solver, best, rival))
		return !rivals_undercut(solver, rival);
	if (best->local.rate > 0.9 && rival->n_local >= COVERED_SHARE * best->n_local &&
	    ties_in_series(solver->health, best->component, rival->component) &&
	    passes_total(passes_since_first(solver, rival)) == 0)
		return true;
	return cleared_by_passes_alone(solver, best, rival);
}

double rivals_name(struct solver *solver, struct candidate *best, struct lead *lead)
{

	double named = 1, others = 0;

	lead->guessed = best->all_guessed;
	suspects_add(&lead->suspects, best->component);
	for (uint32_t i = 0; i < solver->n_candidates; i++) {
		struct candidate *rival = &solver->candidates[i];
		double share = exp(fmin(rival->local.log_odds - best->local.log_odds, 0));

		if (rival == best || rival->out || rival->n_local == 0)
			continue;
		if (!is_rival(solver, best, rival)) {
			others += share;
			continue;
		}
		suspects_add(&lead->suspects, rival->component);
		named += share;
	}
	ties_break(solver->health, candidates_latest_loss(solver), lead);
	return named / (named + others);
}
