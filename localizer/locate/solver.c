#include "localizer/locate/solver.h"

#include <math.h>
#include <stdlib.h>

#include "localizer/locate/likelihood.h"
#include "localizer/locate/ties.h"

/* Hits beyond this are left out, the oldest losses first. */
#define HITS_MAX (1U << 16)
/* A rival is ruled out once the losses are e^8, or 3,000 times, less likely under it. */
#define SEPARATION 8.0
/* A link is far likelier to be faulty once its other direction is. */
#define REVERSE_LOG_ODDS (-4.0)

#define CALIBRATED_SLOPE 0.8
#define CALIBRATED_EVEN_ODDS (-7.0)
#define RIGHT_BEFORE_BURST 0.93
#define SELECTIVE_SHARE 0.9
#define SELECTIVE_WEIGHT 0.6
#define COVERING_WEIGHT 0.2
#define COVERED_SHARE 0.95
#define COVERED_LOSSES_MIN 12
#define LIKE_WEIGHT 0.75
/* Rates lie between those tried and differ by port, which costs one wide fault this much a loss. */
#define MISFIT_PER_LOSS 0.15
#define SPLIT_PARTS_MAX 8
#define ROUNDS_MAX (3 * LEADS_MAX)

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
	bool claimed[LOSS_SET_MAX]; /* by the lead being examined */
	struct observation observations[LOSS_SET_MAX];
	const struct entry *observed[LOSS_SET_MAX];
};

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

static void list_candidates(struct solver *solver)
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

/* Lists a candidate's observations, among all losses or only the claimed ones. */
static uint32_t observe(struct solver *solver, const struct candidate *candidate, bool only_claimed,
                        const float *otherwise)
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

static struct fit fit_observed(const struct solver *solver, const struct candidate *candidate,
                               uint32_t count)
{
	if (count == 0)
		return (struct fit){.log_odds = -HUGE_VAL};

	struct fit fit = likelihood_fit(solver->observations, count, candidate->passes,
	                                health_sharing(solver->health, candidate->component));

	fit.log_odds += likelihood_log_prior(candidate->component.type);
	return fit;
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
				fit_observed(solver, candidate,
			                     observe(solver, candidate, false, solver->otherwise));
		candidate->stale = false;
		if (!best || candidate->fit.log_odds > best->fit.log_odds)
			best = candidate;
	}
	return best;
}

/* Makes the losses just observed less surprising, now that a fault explains them. */
static void discount(const struct solver *solver, uint32_t count, struct fit fit, float *otherwise)
{
	for (uint32_t i = fit.onset; i < count; i++)
		otherwise[solver->observed[i]->loss] +=
			fmin(1, EXPLAINED_MARGIN * solver->observations[i].weight) * fit.rate;
}

/* Marks the losses that are more the candidate's than anything else's. */
static void claim(struct solver *solver, const struct candidate *best, struct lead *lead)
{
	uint32_t count = observe(solver, best, false, solver->otherwise);
	const struct observation *observations = solver->observations;

	memset(solver->claimed, 0, solver->set->count * sizeof(bool));
	*lead = (struct lead){
		.log_odds = best->fit.log_odds, .rate = best->fit.rate, .settled = true};
	for (uint32_t i = best->fit.onset; i < count; i++) {
		if (observations[i].weight * best->fit.rate < observations[i].otherwise)
			continue;
		if (lead->n_losses++ == 0)
			lead->passed = passes_between(observations[i].passes, best->passes);
		lead->passed_since = passes_between(observations[i].passes, best->passes);
		solver->claimed[solver->observed[i]->loss] = true;
	}
}

static void fit_claimed(struct solver *solver)
{
	for (uint32_t i = 0; i < solver->n_candidates; i++) {
		struct candidate *candidate = &solver->candidates[i];

		candidate->n_local = observe(solver, candidate, true, solver->otherwise);
		candidate->local = fit_observed(solver, candidate, candidate->n_local);
		candidate->all_guessed = true;
		candidate->local_weight = 0;
		for (uint32_t j = 0; j < candidate->n_local; j++) {
			const struct hit *hit = solver->observed[j]->hit;

			candidate->all_guessed &= hit->guessed || hit->weight < 0.1;
			candidate->local_weight += hit->weight;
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

			uint32_t count = observe(solver, candidate, true, otherwise);
			struct fit fit = fit_observed(solver, candidate, count);

			if (fit.log_odds / count > purest) {
				purest = fit.log_odds / count;
				part = candidate;
				part_fit = fit;
			}
		}
		if (!part)
			break;
		total += part_fit.log_odds;
		discount(solver, observe(solver, part, true, otherwise), part_fit, otherwise);
	}
	return total;
}

static double log_likelihood(const struct candidate *candidate)
{
	return candidate->local.log_odds - likelihood_log_prior(candidate->component.type);
}

static struct passes passes_since_first(struct solver *solver, const struct candidate *candidate)
{
	observe(solver, candidate, true, solver->otherwise);
	return passes_between(solver->observations[0].passes, candidate->passes);
}

static const struct path_record *latest_loss(const struct solver *solver)
{
	return &solver->set->losses[solver->set->count - 1]->record;
}

/*
 * Where both are only guesses for the same losses, the likelihood compares their passes as if
 * routing had spread those evenly. Unless it sprays, the plan chose them, so only a stark
 * difference counts.
 */
static bool cleared_by_passes_alone(struct solver *solver, const struct candidate *best,
                                    const struct candidate *rival)
{
	if (latest_loss(solver)->unstable || !best->all_guessed || !rival->all_guessed ||
	    rival->n_local < best->n_local || rival->component.type != best->component.type)
		return false;
	if (rival->local_weight < LIKE_WEIGHT * best->local_weight)
		return false;
	return passes_total(passes_since_first(solver, rival)) <
	       3 * passes_total(passes_since_first(solver, best)) + 8;
}

/* Of the claimed losses, how many a link or cable explains about as well as a switch does. */
static uint32_t count_covered(struct solver *solver, const struct candidate *narrow,
                              const float *wide_weights)
{
	uint32_t count = observe(solver, narrow, true, solver->otherwise), covered = 0;

	for (uint32_t i = 0; i < count; i++)
		covered += solver->observations[i].weight >=
		           COVERING_WEIGHT * wide_weights[solver->observed[i]->loss];
	return covered;
}

/* A switch that still passes probes is at fault only if no one of its cables explains it all. */
static bool is_needlessly_wide(struct solver *solver, const struct candidate *wide)
{
	float weights[LOSS_SET_MAX] = {0};

	if (wide->component.type != COMPONENT_SWITCH || wide->n_local < COVERED_LOSSES_MIN ||
	    passes_total(passes_since_first(solver, wide)) <= wide->n_local / 32)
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

/* Whether nearly all the claimed losses are large, or have one pattern. */
static bool seems_selective(const struct solver *solver)
{
	uint32_t by_pattern[PROBE_PATTERNS] = {0}, commonest = 0, large = 0, count = 0;

	for (uint32_t i = 0; i < solver->set->count; i++) {
		const struct probe_variant *variant = &solver->set->losses[i]->record.probe.variant;

		if (!solver->claimed[i])
			continue;
		count++;
		large += variant->ip_bytes > SMALL_PROBE_BYTES;
		by_pattern[variant->pattern % PROBE_PATTERNS]++;
		commonest = MAX_OF(commonest, by_pattern[variant->pattern % PROBE_PATTERNS]);
	}
	return MAX_OF(large, commonest) >= SELECTIVE_SHARE * count;
}

static bool is_rival(struct solver *solver, const struct candidate *best,
                     const struct candidate *rival, bool selective)
{
	if (log_likelihood(rival) >= log_likelihood(best) - SEPARATION)
		return !is_needlessly_wide(solver, rival);
	/* A fault that selects lets most probes pass, so passes clear no link that shares its
	 * losses. */
	if (selective && !best->all_guessed && best->component.type == COMPONENT_LINK &&
	    rival->component.type == COMPONENT_LINK &&
	    rival->n_local >= COVERED_SHARE * best->n_local &&
	    rival->local_weight >= SELECTIVE_WEIGHT * best->local_weight)
		return true;
	return cleared_by_passes_alone(solver, best, rival);
}

/* Names the best and its rivals, and gives the share of the probability that they hold. */
static double name_suspects(struct solver *solver, struct candidate *best, struct lead *lead)
{
	bool selective = seems_selective(solver);
	double named = 1, others = 0;

	lead->guessed = best->all_guessed;
	suspects_add(&lead->suspects, best->component);
	for (uint32_t i = 0; i < solver->n_candidates; i++) {
		struct candidate *rival = &solver->candidates[i];
		double share = exp(fmin(rival->local.log_odds - best->local.log_odds, 0));

		if (rival == best || rival->out || rival->n_local == 0)
			continue;
		if (!is_rival(solver, best, rival, selective)) {
			others += share;
			continue;
		}
		suspects_add(&lead->suspects, rival->component);
		named += share;
	}
	ties_break(solver->health, latest_loss(solver), lead);
	return named / (named + others);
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
	if (is_needlessly_wide(solver, best))
		return false;

	double lead_over_split = best->local.log_odds + MISFIT_PER_LOSS * lead->n_losses -
	                         split_log_odds(solver, best);

	if (lead_over_split < 0 && best->local.log_odds > 0)
		return false;
	lead->share_named = name_suspects(solver, best, lead);

	lead->settled &= lead_over_split > SEPARATION;
	lead->confidence = lead->share_named * chance_of_fault(lead_over_split);
	return true;
}

static void adopt_lead(struct solver *solver, const struct candidate *best,
                       struct solution *solution)
{
	for (uint32_t i = 0; i < solver->set->count; i++)
		if (solver->claimed[i] && solution->lead_of[i] == NO_LEAD)
			solution->lead_of[i] = solution->n_leads;
	discount(solver, observe(solver, best, false, solver->otherwise), best->fit,
	         solver->otherwise);
	for (uint32_t i = 0; i < solver->n_candidates; i++) {
		struct candidate *candidate = &solver->candidates[i];

		candidate->stale |= candidate->n_local > 0;
		candidate->out |= candidate->n_local > 0 &&
		                  suspects_contain(&solution->leads[solution->n_leads].suspects,
		                                   candidate->component);
	}
	solution->n_leads++;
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
	ties_break(solver->health, latest_loss(solver), lead);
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
	list_candidates(solver);
	for (unsigned round = 0; round < ROUNDS_MAX && solution->n_leads < LEADS_MAX; round++) {
		struct candidate *best = likeliest(solver);

		if (!best || best->fit.log_odds < min_log_odds)
			break;
		if (examine(solver, best, &solution->leads[solution->n_leads]))
			adopt_lead(solver, best, solution);
		best->out = true;
	}
	join_directions(solver, solution);
	solution->work = solver->work;
}
