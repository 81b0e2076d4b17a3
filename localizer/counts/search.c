#include "localizer/counts/search.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "localizer/counts/odds.h"

/* Before any evidence: Faultline is built for one to five faults at once. */
#define FAULTS_EXPECTED 3.0
/* Rivals this close are named beside the best, if the fault is then all but sure. */
#define RIVAL_ODDS 2
#define RIVALS_CONFIDENCE_MIN 0.9
#define NEGLIGIBLE (-7.0) /* log odds */
#define BACKGROUND_ROUNDS 2
#define ROUNDS_MAX 6
#define REFITS_MAX 64
#define REFIT_TOLERANCE 0.01

struct standing {
	double passed;
	/* These two are given the chosen candidates, but for itself. */
	double ceiling;
	struct odds odds;
	enum {
		KNOWN_NOTHING,
		KNOWN_CEILING,
		KNOWN_ODDS
	} known;
	bool chosen;
	uint32_t visit;
};

struct search {
	const struct candidates *candidates;
	const struct trace *trace;
	struct background background;
	struct standing *standings; /* by candidate */
	double *explained;          /* by path: the hazard that the chosen candidates add */
	uint32_t chosen[CAUSES_MAX], n_chosen;

	struct lossy_path *lossy;
	uint32_t *neighbours, n_neighbours, visit;
};

static const struct crossing *crossings_of(const struct search *search, uint32_t id)
{
	return search->candidates->crossings + search->candidates->list[id].first_crossing;
}

/* Valid until the next call. */
static struct counts_seen counts_of(struct search *search, uint32_t id)
{
	const struct crossing *crossings = crossings_of(search, id);
	struct counts_seen seen = {search->lossy, search->candidates->list[id].n_crossings,
	                           search->standings[id].passed};

	for (uint32_t i = 0; i < seen.n_lossy; i++) {
		const struct counted_path *path = &search->trace->paths[crossings[i].path];

		search->lossy[i] = (struct lossy_path){
			path->lost * background_weight(search->background, path->sent),
			crossings[i].times,
			(path->n_hops - crossings[i].times) * search->background.mean +
				search->explained[crossings[i].path]};
	}
	return seen;
}

/* Of adding a candidate to the chosen ones. Odds below `needed` may come out as -HUGE_VAL. */
static double log_odds(struct search *search, uint32_t id, double needed)
{
	const struct candidate *candidate = &search->candidates->list[id];
	struct standing *standing = &search->standings[id];

	if (standing->chosen || candidate->n_crossings == 0)
		return -HUGE_VAL;

	double prior = log(candidate->weight * FAULTS_EXPECTED / search->trace->topology->n_links);

	if (standing->known == KNOWN_NOTHING) {
		struct counts_seen seen = counts_of(search, id);

		standing->ceiling = odds_ceiling(&seen, search->background);
		standing->known = KNOWN_CEILING;
	}
	if (standing->ceiling + prior < needed)
		return -HUGE_VAL;
	if (standing->known == KNOWN_CEILING) {
		struct counts_seen seen = counts_of(search, id);

		standing->odds = odds_of_fault(&seen, search->background);
		standing->known = KNOWN_ODDS;
	}
	return standing->odds.log_ratio + prior;
}

/* Adds or removes a fault, and lists as neighbours the candidates that share a loss with it. */
static void set_chosen(struct search *search, uint32_t id, bool chosen)
{
	const struct crossing *crossings = crossings_of(search, id);
	double excess = search->standings[id].odds.hazard - search->background.mean;
	uint32_t ids[PATH_PLACES_MAX];

	search->standings[id].chosen = chosen;
	search->standings[id].visit = ++search->visit;
	search->n_neighbours = 0;
	for (uint32_t i = 0; i < search->candidates->list[id].n_crossings; i++) {
		uint32_t path = crossings[i].path;

		search->explained[path] =
			fmax(0, search->explained[path] +
		                        (chosen ? excess : -excess) * crossings[i].times);
		for (uint32_t n = candidates_on_path(search->candidates, path, ids); n-- > 0;) {
			struct standing *other = &search->standings[ids[n]];

			if (other->visit == search->visit)
				continue;
			other->visit = search->visit;
			other->known = KNOWN_NOTHING;
			search->neighbours[search->n_neighbours++] = ids[n];
		}
	}
}

static bool add_likeliest(struct search *search)
{
	uint32_t best = NONE;
	double best_odds = 0;

	for (uint32_t id = 0; search->n_chosen < CAUSES_MAX && id < search->candidates->count;
	     id++) {
		double odds = log_odds(search, id, best_odds);

		if (odds > best_odds) {
			best = id;
			best_odds = odds;
		}
	}
	if (best == NONE)
		return false;
	search->chosen[search->n_chosen++] = best;
	set_chosen(search, best, true);
	return true;
}

/*
 * Takes one fault out and puts back the best of it, nothing and, if `exchange`, its neighbours.
 * Returns whether that changed anything.
 */
static bool reconsider(struct search *search, uint32_t slot, bool exchange)
{
	uint32_t id = search->chosen[slot], best = id;
	double hazard = search->standings[id].odds.hazard;

	set_chosen(search, id, false);

	double best_odds = log_odds(search, id, -HUGE_VAL);

	for (uint32_t i = 0; exchange && i < search->n_neighbours; i++) {
		double odds = log_odds(search, search->neighbours[i], best_odds);

		if (odds > best_odds) {
			best = search->neighbours[i];
			best_odds = odds;
		}
	}
	if (best_odds <= 0) {
		search->chosen[slot] = search->chosen[--search->n_chosen];
		return true;
	}
	search->chosen[slot] = best;
	set_chosen(search, best, true);
	return best != id || fabs(search->standings[id].odds.hazard / hazard - 1) > REFIT_TOLERANCE;
}

static bool reconsider_all(struct search *search, bool exchange)
{
	bool changed = false;

	for (uint32_t slot = search->n_chosen; slot-- > 0;)
		changed |= reconsider(search, slot, exchange);
	return changed;
}

static void start(struct search *search)
{
	uint32_t ids[PATH_PLACES_MAX];

	search->n_chosen = 0;
	memset(search->standings, 0, search->candidates->count * sizeof(*search->standings));
	for (uint32_t i = 0; i < search->trace->n_paths; i++) {
		const struct counted_path *path = &search->trace->paths[i];
		double passed = (path->sent - path->lost) *
		                background_weight(search->background, path->sent);

		search->explained[i] = 0;
		for (uint32_t n = candidates_on_path(search->candidates, i, ids); n-- > 0;)
			search->standings[ids[n]].passed += passed;
	}
}

static void choose(struct search *search)
{
	bool changed = true;

	start(search);
	for (unsigned round = 0; changed && round < ROUNDS_MAX; round++) {
		changed = false;
		while (add_likeliest(search))
			continue;
		for (unsigned i = 0; i < REFITS_MAX && reconsider_all(search, false); i++)
			changed = true;
		changed |= reconsider_all(search, true);
	}
}

/*
 * Weighs the worlds with this fault against those with a neighbour in its place, or with nothing.
 * A neighbour that could as well be faulty beside it is no rival, and counts on both sides.
 */
static struct cause assess(struct search *search, uint32_t id)
{
	struct cause cause = {.candidates = {id}, .n_candidates = 1};
	double with = 1, named = 0;

	set_chosen(search, id, false);

	double own = log_odds(search, id, -HUGE_VAL), without = exp(-own);

	for (uint32_t i = 0; i < search->n_neighbours; i++) {
		uint32_t rival = search->neighbours[i];
		double share = exp(fmin(log_odds(search, rival, own + NEGLIGIBLE) - own, 0));

		without += share;
		if (share * RIVAL_ODDS > 1 && cause.n_candidates < CAUSE_RIVALS_MAX) {
			cause.candidates[cause.n_candidates++] = rival;
			named += share;
		}
	}
	set_chosen(search, id, true);
	for (uint32_t i = 0; i < search->n_neighbours; i++)
		with += exp(fmin(log_odds(search, search->neighbours[i], NEGLIGIBLE), 0));
	if ((with + named) / (with + without) < RIVALS_CONFIDENCE_MIN) {
		cause.n_candidates = 1;
		named = 0;
	}
	cause.confidence = (with + named) / (with + without);
	cause.loss = -expm1(-search->standings[id].odds.hazard);
	return cause;
}

static void taint_chosen(const struct search *search, bool *tainted)
{
	uint32_t ids[PATH_PLACES_MAX];

	for (uint32_t i = 0; i < search->trace->n_paths; i++) {
		tainted[i] = false;
		for (uint32_t n = candidates_on_path(search->candidates, i, ids); n-- > 0;)
			tainted[i] |= search->standings[ids[n]].chosen;
	}
}

static int explain(struct search *search, bool *tainted, struct explanation *explanation)
{
	if (background_guess(search->trace, tainted, &search->background))
		return -ENOMEM;
	choose(search);
	for (unsigned round = 1; round < BACKGROUND_ROUNDS; round++) {
		taint_chosen(search, tainted);
		if (background_estimate(search->trace, tainted, &search->background))
			return -ENOMEM;
		choose(search);
	}
	explanation->background = search->background;
	explanation->n_causes = search->n_chosen;
	for (uint32_t slot = 0; slot < search->n_chosen; slot++)
		explanation->causes[slot] = assess(search, search->chosen[slot]);
	return 0;
}

int search_explain(const struct candidates *candidates, struct explanation *explanation)
{
	size_t n_paths = candidates->trace->n_paths + 1, count = candidates->count + 1;
	struct search search = {.candidates = candidates,
	                        .trace = candidates->trace,
	                        .standings = calloc(count, sizeof(*search.standings)),
	                        .explained = calloc(n_paths, sizeof(*search.explained)),
	                        .lossy = calloc(n_paths, sizeof(*search.lossy)),
	                        .neighbours = calloc(count, sizeof(*search.neighbours))};
	bool *tainted = calloc(n_paths, sizeof(*tainted));
	int status = -ENOMEM;

	if (search.standings && search.explained && search.lossy && search.neighbours && tainted)
		status = explain(&search, tainted, explanation);
	free(search.standings);
	free(search.explained);
	free(search.lossy);
	free(search.neighbours);
	free(tainted);
	return status;
}
