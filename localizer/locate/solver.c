#include "localizer/locate/solver.h"

#include <math.h>
#include <stdlib.h>

#include "localizer/locate/rivals.h"
#include "localizer/locate/ties.h"

/* A link is far likelier to be faulty once its other direction is. */
#define REVERSE_LOG_ODDS (-4.0)

#define CALIBRATED_SLOPE 0.6
#define CALIBRATED_EVEN_ODDS (-5.7)
#define RIGHT_BEFORE_BURST 0.95
/* Rates lie between those tried and differ by port, which costs one wide fault this much a loss. */
#define MISFIT_PER_LOSS 0.15
/* A later lead makes an earlier one be weighed again, if it is this strong and explains so much. */
#define CONTESTING_LOG_ODDS 4.0
#define CONTESTING_SHARE 0.02
#define CONTESTING_SPAN_NS (40 * NS_PER_MS)
#define SPLIT_PARTS_MAX 8
#define ROUNDS_MAX (3 * LEADS_MAX)

struct solver *solver_new(const struct health *health)
{
	struct solver *solver = calloc(1, sizeof(*solver));

	if (!solver)
		return NULL;
	solver->health = health;
	solver->places = calloc(component_count(health->topology), sizeof(*solver->places));
	if (solver->places)
		return solver;
	free(solver);
	return NULL;
}

void solver_free(struct solver *solver)
{
	if (solver)
		free(solver->places);
	free(solver);
}

/* Discounting only lowers odds, so a stale fit need not be redone until it comes out on top. */
static struct candidate *likeliest(struct solver *solver)
{
	struct candidate *best = NULL;

	for (uint32_t i = 0; i < solver->n_candidates; i++) {
		struct candidate *candidate = &solver->candidates[i];

		if (candidate->out || (best && candidate->fit.log_odds <= best->fit.log_odds))
			continue;
		if (candidate->stale)
			candidate->fit =
				candidates_fit(solver, candidate, false, solver->otherwise);
		candidate->stale = false;
		if (!best || candidate->fit.log_odds > best->fit.log_odds)
			best = candidate;
	}
	return best;
}

/* Makes a candidate's losses less surprising, now that a fault explains them. */
static void discount(struct solver *solver, const struct candidate *candidate, struct fit fit,
                     bool only_claimed, float *otherwise)
{
	uint32_t count = candidates_observe(solver, candidate, fit.trait, only_claimed, otherwise);

	for (uint32_t i = fit.onset; i < count; i++)
		otherwise[solver->observed[i]->loss] +=
			fmin(1, EXPLAINED_MARGIN * solver->observations[i].weight) * fit.rate;
}

/* Marks the losses that are more the candidate's than anything else's. */
static void claim(struct solver *solver, const struct candidate *best, struct lead *lead)
{
	uint32_t count =
		candidates_observe(solver, best, best->fit.trait, false, solver->otherwise);
	const struct observation *observations = solver->observations;

	memset(solver->claimed, 0, solver->set->count * sizeof(bool));
	*lead = (struct lead){.log_odds = best->fit.log_odds,
	                      .rate = best->fit.rate,
	                      .trait = best->fit.trait,
	                      .settled = true};
	for (uint32_t i = best->fit.onset; i < count; i++) {
		if (observations[i].weight * best->fit.rate < observations[i].otherwise)
			continue;
		lead->passed_since = passes_between(solver->observed[i]->hit->passes, best->passes);
		if (lead->n_losses++ == 0)
			lead->passed = lead->passed_since;
		solver->claimed[solver->observed[i]->loss] = true;
	}
	if (lead->trait != TRAIT_ANY)
		lead->rate =
			fmin(lead->rate, lead->n_losses / (lead->n_losses + 1.0 +
		                                           (double)passes_total(lead->passed)));
}

static void fit_claimed(struct solver *solver)
{
	for (uint32_t i = 0; i < solver->n_candidates; i++) {
		struct candidate *candidate = &solver->candidates[i];

		candidate->local = candidates_fit(solver, candidate, true, solver->otherwise);
		candidate->n_local =
			candidates_observe(solver, candidate, TRAIT_ANY, true, solver->otherwise);
		candidate->all_guessed = true;
		candidate->local_weight = 0;
		candidate->n_in_bundle = 0;
		for (uint32_t j = 0; j < candidate->n_local; j++) {
			const struct hit *hit = solver->observed[j]->hit;

			candidate->all_guessed &= hit->guessed || hit->weight < 0.1;
			candidate->local_weight += hit->weight;
			candidate->n_in_bundle += hit->in_bundle;
		}
	}
}

static bool is_part(const struct candidate *candidate, const struct candidate *whole)
{
	return !candidate->out && candidate->local.log_odds > 0 &&
	       candidate->component.type != COMPONENT_SWITCH && candidate != whole &&
	       candidate->local.log_odds < whole->local.log_odds - SEPARATION;
}

/*
 * The odds of the claimed losses having several narrower causes, such as two bad links of one
 * switch. Those with the most evidence for each loss go first, or a broad one would take all.
 */
static double split_log_odds(struct solver *solver, const struct candidate *best)
{
	float otherwise[LOSS_SET_MAX];
	double total = 0;

	memcpy(otherwise, solver->otherwise, solver->set->count * sizeof(float));
	for (unsigned n_parts = 0; n_parts < SPLIT_PARTS_MAX; n_parts++) {
		const struct candidate *part = NULL;
		struct fit part_fit = {0};
		double purest = 0;

		for (uint32_t i = 0; i < solver->n_candidates; i++) {
			const struct candidate *candidate = &solver->candidates[i];

			if (!is_part(candidate, best))
				continue;

			struct fit fit = candidates_fit(solver, candidate, true, otherwise);
			uint32_t count = candidate->n_local;

			if (fit.log_odds / count > purest) {
				purest = fit.log_odds / count;
				part = candidate;
				part_fit = fit;
			}
		}
		if (!part)
			break;
		total += part_fit.log_odds;
		discount(solver, part, part_fit, true, otherwise);
	}
	return total;
}

/*
 * The odds are too cautious to be a probability: their prior is set to keep false alarms away. The
 * constants were fitted to random trials, as docs/accuracy.md describes.
 */
static double chance_of_fault(double log_odds)
{
	return RIGHT_BEFORE_BURST /
	       (1 + exp(-CALIBRATED_SLOPE * (log_odds - CALIBRATED_EVEN_ODDS)));
}

/* Returns false if several narrower faults explain the candidate's losses better. */
static bool examine(struct solver *solver, struct candidate *best, struct lead *lead)
{
	claim(solver, best, lead);
	if (lead->n_losses == 0)
		return false;
	fit_claimed(solver);
	if (rivals_undercut(solver, best))
		return false;

	double lead_over_split = best->local.log_odds + MISFIT_PER_LOSS * lead->n_losses -
	                         split_log_odds(solver, best);

	if (lead_over_split < 0 && best->local.log_odds > 0)
		return false;
	lead->share_named = rivals_name(solver, best, lead);

	lead->settled &= lead_over_split > SEPARATION;
	lead->confidence = lead->share_named * chance_of_fault(lead_over_split);
	return true;
}

static void note_claims(struct solver *solver, const struct candidate *best,
                        struct solution *solution, unsigned number)
{
	uint32_t count = solver->set->count;

	for (uint32_t i = 0; i < count; i++)
		if (solver->claimed[i] && solution->lead_of[i] == NO_LEAD)
			solution->lead_of[i] = number;
	memset(solver->shares[number], 0, count * sizeof(float));
	discount(solver, best, best->fit, false, solver->shares[number]);
}

static void adopt_lead(struct solver *solver, const struct candidate *best,
                       struct solution *solution)
{
	unsigned number = solution->n_leads++;

	note_claims(solver, best, solution, number);
	for (uint32_t i = 0; i < solver->set->count; i++)
		solver->otherwise[i] += solver->shares[number][i];
	for (uint32_t i = 0; i < solver->n_candidates; i++) {
		struct candidate *candidate = &solver->candidates[i];

		candidate->stale |= candidate->n_local > 0;
		candidate->out |=
			candidate->n_local > 0 &&
			suspects_contain(&solution->leads[number].suspects, candidate->component);
	}
}

/* A report tells its passes first, so its own losses always look like a black hole's beginning. */
static bool has_lasted(const struct solver *solver, const struct solution *solution,
                       unsigned number)
{
	uint64_t first_ns = 0;

	for (uint32_t i = 0; i < solver->set->count; i++) {
		uint64_t sent_ns = solver->set->losses[i]->record.probe.sent_ns;

		if (solution->lead_of[i] != number)
			continue;
		first_ns = first_ns ? first_ns : sent_ns;
		if (sent_ns > first_ns + CONTESTING_SPAN_NS)
			return true;
	}
	return false;
}

/* Lets the lead's losses be only as surprising as the other strong leads leave them. */
static bool set_against_others(struct solver *solver, const struct solution *solution,
                               unsigned number, const float *otherwise)
{
	bool contested = false;

	memcpy(solver->otherwise, otherwise, solver->set->count * sizeof(*otherwise));
	for (unsigned other = 0; other < solution->n_leads; other++) {
		if (other == number || solution->leads[other].log_odds < CONTESTING_LOG_ODDS ||
		    (other > number && !has_lasted(solver, solution, other)))
			continue;
		for (uint32_t i = 0; i < solver->set->count; i++) {
			solver->otherwise[i] += solver->shares[other][i];
			contested |= other > number && solution->lead_of[i] == number &&
			             solver->shares[other][i] > CONTESTING_SHARE;
		}
	}
	return contested;
}

/* The first lead took every loss that it could, also those that a later one explains. */
static void reexamine(struct solver *solver, struct solution *solution, unsigned number,
                      const float *otherwise)
{
	struct lead *lead = &solution->leads[number], revised;

	if (lead->log_odds < CONTESTING_LOG_ODDS ||
	    !set_against_others(solver, solution, number, otherwise))
		return;
	for (struct candidate *candidate = solver->candidates;
	     candidate < solver->candidates + solver->n_candidates; candidate++) {
		uint32_t shared = 0;

		for (uint32_t i = 0; i < candidate->count; i++)
			shared += solution->lead_of[solver->entries[candidate->first + i].loss] ==
			          number;
		candidate->out = 4 * shared < lead->n_losses;
		candidate->stale = true;
		candidate->fit.log_odds = HUGE_VAL;
	}
	for (unsigned round = 0; round < SPLIT_PARTS_MAX; round++) {
		struct candidate *best = likeliest(solver);

		if (!best || best->fit.log_odds < CONTESTING_LOG_ODDS)
			break;
		if (examine(solver, best, &revised)) {
			for (uint32_t i = 0; i < solver->set->count; i++)
				if (solution->lead_of[i] == number)
					solution->lead_of[i] = NO_LEAD;
			note_claims(solver, best, solution, number);
			*lead = revised;
			return;
		}
		best->out = true;
	}
	lead->log_odds = fmin(lead->log_odds, CONTESTING_LOG_ODDS);
}

/* The cables that have one direction in each of two leads. */
static void common_cables(const struct topology *topology, const struct lead *a,
                          const struct lead *b, struct suspects *cables)
{
	cables->count = 0;
	for (const struct component *link = a->suspects.list;
	     link < a->suspects.list + a->suspects.count; link++) {
		if (link->type != COMPONENT_LINK)
			continue;

		uint32_t reverse = topology->links[link->id].reverse;

		if (suspects_contain(&b->suspects, (struct component){COMPONENT_LINK, reverse}))
			suspects_add(cables, (struct component){COMPONENT_CABLE,
			                                        MIN_OF(link->id, reverse)});
	}
}

static void absorb(const struct solver *solver, struct solution *solution, unsigned kept,
                   unsigned gone, const struct suspects *cables)
{
	struct lead *lead = &solution->leads[kept];
	const struct lead *other = &solution->leads[gone];

	lead->suspects = *cables;
	lead->settled = true;
	ties_break(solver->health, candidates_latest_loss(solver), lead);
	lead->log_odds += other->log_odds;
	lead->confidence = fmax(lead->confidence, other->confidence);
	lead->n_losses += other->n_losses;
	lead->passed = passes_sum(lead->passed, other->passed);
	lead->passed_since =
		(struct passes){MIN_OF(lead->passed_since.exact, other->passed_since.exact),
	                        MIN_OF(lead->passed_since.shared, other->passed_since.shared)};
	for (uint32_t i = 0; i < solver->set->count; i++)
		if (solution->lead_of[i] != NO_LEAD && solution->lead_of[i] >= gone)
			solution->lead_of[i] =
				solution->lead_of[i] == gone ? kept : solution->lead_of[i] - 1U;
	memmove(&solution->leads[gone], &solution->leads[gone + 1],
	        (--solution->n_leads - gone) * sizeof(*lead));
}

/* The two directions of a cable may fail at different rates, and then come out as two leads. */
static void join_directions(const struct solver *solver, struct solution *solution)
{
	struct suspects cables;

	for (unsigned i = 0; i < solution->n_leads; i++) {
		for (unsigned j = i + 1; j < solution->n_leads; j++) {
			if (solution->leads[j].log_odds < REVERSE_LOG_ODDS)
				continue;
			common_cables(solver->health->topology, &solution->leads[i],
			              &solution->leads[j], &cables);
			if (cables.count)
				absorb(solver, solution, i, j, &cables);
		}
	}
}

void solver_run(struct solver *solver, const struct loss_set *set, const float *otherwise,
                double min_log_odds, struct solution *solution)
{
	solver->set = set;
	memcpy(solver->otherwise, otherwise, set->count * sizeof(*otherwise));
	memset(solution->lead_of, NO_LEAD, set->count);
	solution->n_leads = solver->work = 0;
	candidates_list(solver);
	for (unsigned round = 0; round < ROUNDS_MAX && solution->n_leads < LEADS_MAX; round++) {
		struct candidate *best = likeliest(solver);

		if (!best || best->fit.log_odds < min_log_odds)
			break;
		if (examine(solver, best, &solution->leads[solution->n_leads]))
			adopt_lead(solver, best, solution);
		best->out = true;
	}
	for (unsigned i = 0; i + 1 < solution->n_leads; i++)
		reexamine(solver, solution, i, otherwise);
	join_directions(solver, solution);
	solution->work = solver->work;
}
