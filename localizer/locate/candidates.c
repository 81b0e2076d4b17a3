#include "localizer/locate/candidates.h"

#include <math.h>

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

uint32_t candidates_observe(struct solver *solver, const struct candidate *candidate,
                            bool only_claimed, const float *otherwise)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < candidate->count; i++) {
		const struct entry *entry = &solver->entries[candidate->first + i];

		if (only_claimed && !solver->claimed[entry->loss])
			continue;
		solver->work++;
		solver->observed[count] = entry;
		solver->observations[count++] = (struct observation){
			entry->hit->passes, entry->hit->weight, otherwise[entry->loss]};
	}
	return count;
}

struct fit candidates_fit(const struct solver *solver, const struct candidate *candidate,
                          uint32_t count)
{
	if (count == 0)
		return (struct fit){.log_odds = -HUGE_VAL};

	struct fit fit = likelihood_fit(solver->observations, count, candidate->passes,
	                                health_sharing(solver->health, candidate->component));

	fit.log_odds += likelihood_log_prior(candidate->component.type);
	return fit;
}
