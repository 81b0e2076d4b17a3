#include "localizer/locate/candidates.h"

#include <math.h>

/* Fewer probes than this share a trait by chance. */
#define TRAIT_LOSSES_MIN 3

static struct candidate *candidate_for(struct solver *solver, struct component component)
{
	uint32_t *place = &solver->places[component_index(solver->health->topology, component)];

	if (*place >= solver->n_candidates ||
	    !component_equal(solver->candidates[*place].component, component)) {
		*place = solver->n_candidates++;
		solver->candidates[*place] =
			(struct candidate){.component = component,
		                           .passes = health_passes(solver->health, component),
		                           .fit.log_odds = HUGE_VAL,
		                           .stale = true};
	}
	return &solver->candidates[*place];
}

void candidates_list(struct solver *solver)
{
	const struct loss_set *set = solver->set;
	uint32_t first_loss = set->count, n_hits = 0;

	solver->n_candidates = 0;
	while (first_loss > 0 && n_hits + set->losses[first_loss - 1]->n_hits <= HITS_MAX) {
		const struct loss *loss = set->losses[--first_loss];

		n_hits += loss->n_hits;
		for (uint32_t j = 0; j < loss->n_hits; j++)
			candidate_for(solver, loss->hits[j].component)->count++;
	}
	n_hits = 0;
	for (uint32_t i = 0; i < solver->n_candidates; i++) {
		solver->candidates[i].first = n_hits;
		n_hits += solver->candidates[i].count;
		solver->candidates[i].count = 0;
	}
	for (uint32_t i = first_loss; i < set->count; i++) {
		for (uint32_t j = 0; j < set->losses[i]->n_hits; j++) {
			const struct hit *hit = &set->losses[i]->hits[j];
			struct candidate *candidate = candidate_for(solver, hit->component);

			solver->entries[candidate->first + candidate->count++] =
				(struct entry){hit, i};
		}
	}
}

static bool has_trait(const struct loss *loss, const struct hit *hit, enum trait trait)
{
	if (trait == TRAIT_ANY)
		return true;
	return hit->payload_weight > 0 &&
	       (trait == TRAIT_LARGE ? loss_is_large(loss) : loss_pattern(loss) == trait);
}

uint32_t candidates_observe(struct solver *solver, const struct candidate *candidate,
                            enum trait trait, bool only_claimed, const float *otherwise)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < candidate->count; i++) {
		const struct entry *entry = &solver->entries[candidate->first + i];
		const struct hit *hit = entry->hit;

		if ((only_claimed && !solver->claimed[entry->loss]) ||
		    !has_trait(solver->set->losses[entry->loss], hit, trait))
			continue;
		solver->work += trait == TRAIT_ANY;
		solver->observed[count] = entry;
		solver->observations[count++] = (struct observation){
			.passes = trait == TRAIT_ANY     ? hit->passes
		                  : trait == TRAIT_LARGE ? hit->large
		                                         : hit->alike,
			.weight = trait == TRAIT_ANY ? hit->weight : hit->payload_weight,
			.otherwise = otherwise[entry->loss]};
	}
	return count;
}

static struct fit fit_observed(const struct solver *solver, const struct candidate *candidate,
                               enum trait trait, uint32_t count)
{
	const struct health *health = solver->health;
	struct passes passes = trait == TRAIT_ANY
	                               ? candidate->passes
	                               : health_passes_with(health, candidate->component, trait);
	struct fit fit = likelihood_fit(solver->observations, count, passes,
	                                health_sharing(health, candidate->component), trait);

	fit.log_odds += likelihood_log_prior(candidate->component.type);
	return fit;
}

/* A bit for each trait that at least half of the probes just observed have, by their weight. */
static unsigned common_traits(const struct solver *solver, uint32_t count)
{
	double weights[TRAITS] = {0};
	unsigned counts[TRAITS] = {0}, traits = 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct loss *loss = solver->set->losses[solver->observed[i]->loss];
		const struct hit *hit = solver->observed[i]->hit;

		/* A retry repeats its probe's traits. */
		if (loss->record.probe.retries)
			continue;
		weights[TRAIT_ANY] += hit->weight;
		weights[TRAIT_LARGE] += loss_is_large(loss) ? hit->payload_weight : 0;
		weights[loss_pattern(loss)] += hit->payload_weight;
		counts[TRAIT_LARGE] += loss_is_large(loss);
		counts[loss_pattern(loss)]++;
	}
	for (enum trait trait = TRAIT_LARGE; trait < TRAITS; trait++)
		traits |= (counts[trait] >= TRAIT_LOSSES_MIN &&
		           2 * weights[trait] > weights[TRAIT_ANY])
		          << trait;
	return traits;
}

struct fit candidates_fit(struct solver *solver, const struct candidate *candidate,
                          bool only_claimed, const float *otherwise)
{
	uint32_t count = candidates_observe(solver, candidate, TRAIT_ANY, only_claimed, otherwise);

	if (count == 0)
		return (struct fit){.log_odds = -HUGE_VAL};

	struct fit best = fit_observed(solver, candidate, TRAIT_ANY, count);

	/* The passes of a trait are not sampled. */
	if (solver->health->sampler.stride > 1)
		return best;
	for (unsigned traits = common_traits(solver, count); traits; traits &= traits - 1) {
		enum trait trait = __builtin_ctz(traits);
		struct fit fit = fit_observed(
			solver, candidate, trait,
			candidates_observe(solver, candidate, trait, only_claimed, otherwise));

		if (fit.log_odds > best.log_odds)
			best = fit;
	}
	return best;
}
