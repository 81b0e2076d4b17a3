#include "localizer/advise/plan.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "localizer/advise/guards.h"
#include "localizer/advise/placer.h"

#define IMPROVED 0.99
/* Of steering.stale_s: a flow that has been silent for less keeps its pin. */
#define LULL_STALES 6

struct planner {
	const struct review *review;
	const struct timetable *timetable;
	struct action *action;
	double efficiency;
	bool *leaving, *closed; /* by link */
	float *capacity;
	uint8_t *liberties;                                   /* by flow */
	const struct trail **barred;                          /* likewise */
	float *before, *after, *surely_before, *surely_after; /* one allocation */
	uint32_t *pins;                                       /* by switch */
	struct crowding *crowding;
	struct placing *placing;
	uint32_t n_worthy, n_fresh;
};

static bool is_drain(const struct planner *planner)
{
	return planner->action->kind == ACTION_DRAIN;
}

static bool may_be_rehashed(const struct planner *planner, const struct way *way)
{
	const struct outlook *outlook = planner->review->outlook;
	const struct link *links = outlook->topology->links;

	return !is_drain(planner) ||
	       routes_may_meet(outlook->routes, links[way->links[0]].to,
	                       links[way->links[way->n_links - 1]].from, planner->action->target);
}

static enum liberty liberty_of(struct planner *planner, const struct timed_flow *flow)
{
	const struct review *review = planner->review;
	bool pinned = pinning_find(review->pinning, &flow->name);

	if (flow->way.n_links < 4 || flow->way.n_links % 2 || !flow->source_port ||
	    !way_is_known(&flow->way) ||
	    elapsed_ns(planner->timetable->heard_ns, flow->heard_ns) >
	            review->policy->stale_ns +
	                    2 * timetable_period_ns(planner->timetable, flow->phase))
		return FLOW_FIXED;
	planner->n_worthy++;
	planner->n_fresh += flow->fresh;
	if (!(flow->fresh || pinned) || !may_be_rehashed(planner, &flow->way))
		return FLOW_FIXED;
	return pinned ? FLOW_PINNED : FLOW_FREE;
}

/* A flow that must leave a link may take any way. */
static const struct trail *ways_barred(const struct planner *planner, const struct timed_flow *flow)
{
	const struct pin *held = pinning_find(planner->review->pinning, &flow->name);

	return held && planner->review->outlook->now_ns < held->trail.rests_until_ns &&
	                       !way_meets(&flow->way, planner->leaving)
	               ? &held->trail
	               : NULL;
}

static void grant_liberties(struct planner *planner)
{
	const struct timetable *timetable = planner->timetable;
	const struct policy *policy = planner->review->policy;

	if (planner->action->kind != ACTION_PLACE &&
	    (!policy_allows(policy, ACTION_PLACE) || policy->by_source_port))
		return;
	for (const struct phase *phase = timetable->phases;
	     phase < timetable->phases + timetable->n_phases; phase++) {
		if (!timetable_matters(timetable, phase) ||
		    guards_leave_alone(planner->review, timetable_job_name(timetable, phase->job)))
			continue;
		for (uint32_t i = phase->first; i < phase->first + phase->count; i++) {
			planner->liberties[i] = liberty_of(planner, &timetable->flows[i]);
			if (planner->liberties[i] == FLOW_PINNED)
				planner->barred[i] = ways_barred(planner, &timetable->flows[i]);
		}
	}
}

static void foresee(struct crowding *crowding, float *slowdowns, float *sure_slowdowns)
{
	crowding->surely = true;
	crowding_foresee(crowding, sure_slowdowns);
	crowding->surely = false;
	crowding_foresee(crowding, slowdowns);
}

static void foresee_before(struct planner *planner)
{
	const struct outlook *outlook = planner->review->outlook;

	for (uint32_t link = 0; link < outlook->topology->n_links; link++)
		planner->capacity[link] = outlook->capacity[link] *
		                          (planner->leaving[link] ? (float)planner->efficiency : 1);
	foresee(planner->crowding, planner->before, planner->surely_before);
	for (uint32_t link = 0; link < outlook->topology->n_links; link++) {
		planner->capacity[link] = planner->leaving[link] ? 0 : outlook->capacity[link];
		planner->closed[link] = planner->leaving[link] || outlook->closed[link];
	}
}

/* A collision that the model sees and the flows' own speed does not show is not believed. */
static bool discount_phantoms(struct planner *planner)
{
	const struct timetable *timetable = planner->timetable;
	float *shown = calloc(timetable->n_flows, sizeof(*shown)); /* by collective */
	float line_rate = (float)(planner->review->policy->link_bits_per_s / 8);

	if (!shown)
		return false;
	for (const struct timed_flow *flow = timetable->flows;
	     flow < timetable->flows + timetable->n_flows; flow++)
		shown[flow->collective] =
			fmaxf(shown[flow->collective],
		              flow->timed && flow->speed > 0 ? line_rate / flow->speed : INFINITY);
	for (uint32_t i = 0; i < timetable->n_flows; i++) {
		if (planner->before[i] <= planner->after[i] ||
		    2 * shown[timetable->flows[i].collective] >
		            planner->before[i] + planner->after[i])
			continue;
		planner->before[i] = planner->after[i];
		planner->surely_before[i] = planner->surely_after[i];
	}
	free(shown);
	return true;
}

/* Such flows may share a link very unevenly, so the gain can all go to the one that stays. */
static bool is_steady(const struct timetable *timetable, const struct timed_flow *flow)
{
	const struct phase *phase = &timetable->phases[flow->phase];

	return !timetable_has_step(timetable, phase) && timetable_matters(timetable, phase);
}

static bool is_moved(const struct planner *planner, uint32_t flow)
{
	return !way_equal(&planner->crowding->ways[flow], &planner->timetable->flows[flow].way);
}

static struct pin pin_of(struct planner *planner, uint32_t index)
{
	const struct timed_flow *flow = &planner->timetable->flows[index];
	const struct way *way = &planner->crowding->ways[index];
	enum liberty liberty = planner->liberties[index];
	bool displaced = way_meets(&flow->way, planner->leaving);
	struct pin pin = {.name = flow->name,
	                  .source_port = flow->source_port,
	                  .destination_port = flow->destination_port,
	                  .enforced = is_moved(planner, index),
	                  .way = *way,
	                  .rate = flow->rate,
	                  .speed = flow->speed};

	if (planner->action->kind == ACTION_PLACE) {
		pin.watched = (pin.enforced || is_steady(planner->timetable, flow)) &&
		              planner->after[index] < IMPROVED * planner->before[index];
		return pin;
	}
	if (!pin.enforced && !displaced && liberty == FLOW_FREE)
		pin.enforced = placer_reserve(planner->placing, way);
	pin.watched = is_drain(planner) ? displaced : pin.enforced;
	return pin;
}

/* A placement replaces the one before, so it takes over the pins of flows that still send. */
static bool takes_over_pins(const struct action *action)
{
	return action->kind == ACTION_PLACE && !action->by_source_port;
}

static void carry_pin(const struct planner *planner, uint32_t index, struct pin *pin)
{
	const struct pin *held = pinning_find(planner->review->pinning, &pin->name);

	if (held)
		pin->trail = held->trail;
	if (is_moved(planner, index))
		trail_note_move(&pin->trail, &planner->timetable->flows[index].way,
		                planner->review->outlook->now_ns);
	if (held && !pin->enforced && takes_over_pins(planner->action)) {
		pin->enforced = true;
		pin->way = held->way;
	}
}

/* Lost records or a pause keep a flow out of the timetable, and it would fall back to its hash. */
static bool carry_quiet_pins(const struct planner *planner)
{
	const struct review *review = planner->review;
	const struct pinning *pinning = review->pinning;
	struct action *action = planner->action;
	bool *listed = calloc(pinning->count + 1, sizeof(*listed));
	struct sighting seen;

	if (!listed)
		return false;
	for (uint32_t i = 0; i < action->n_pins; i++) {
		uint32_t index = pinning_index(pinning, &action->pins[i].name);

		if (index != NONE)
			listed[index] = true;
	}
	for (uint32_t i = 0; i < pinning->count; i++) {
		if (listed[i] ||
		    !sightings_find(review->outlook->sightings, &pinning->pins[i]->name, &seen) ||
		    elapsed_ns(review->outlook->now_ns, seen.heard_ns) >
		            LULL_STALES * review->policy->stale_ns)
			continue;
		action->pins[action->n_pins] = *pinning->pins[i];
		action->pins[action->n_pins++].watched = false;
	}
	free(listed);
	return true;
}

static int enforced_first(const void *a, const void *b)
{
	return ((const struct pin *)b)->enforced - ((const struct pin *)a)->enforced;
}

static bool list_pins(struct planner *planner)
{
	struct action *action = planner->action;
	double before = 0, after = 0, surely_saved = 0;

	action->pins = calloc(planner->timetable->n_flows + planner->review->pinning->count + 1,
	                      sizeof(*action->pins));
	if (!action->pins)
		return false;
	for (uint32_t i = 0; i < planner->timetable->n_flows; i++) {
		struct pin pin = pin_of(planner, i);

		carry_pin(planner, i, &pin);
		if (pin.enforced || pin.watched)
			action->pins[action->n_pins++] = pin;
		if (pin.watched) {
			before += (double)pin.rate * planner->before[i];
			after += (double)pin.rate * planner->after[i];
			surely_saved += (double)pin.rate *
			                (planner->surely_before[i] - planner->surely_after[i]);
		}
	}
	if (before > 0) {
		action->forecast.gain = 1 - after / before;
		action->forecast.sure_gain = MIN_OF(surely_saved / before, action->forecast.gain);
	}
	if (takes_over_pins(action) && !carry_quiet_pins(planner))
		return false;
	qsort(action->pins, action->n_pins, sizeof(*action->pins), enforced_first);
	return true;
}

static bool is_touched(const struct planner *planner, uint32_t flow)
{
	return planner->before[flow] != planner->after[flow] || is_moved(planner, flow);
}

static bool any_flow(const struct planner *planner, uint32_t job,
                     bool (*test)(const struct planner *planner, uint32_t flow))
{
	const struct timetable *timetable = planner->timetable;

	for (const struct phase *phase = timetable->phases;
	     phase < timetable->phases + timetable->n_phases; phase++)
		for (uint32_t i = phase->first;
		     phase->job == job && i < phase->first + phase->count; i++)
			if (test(planner, i))
				return true;
	return false;
}

static bool list_parties(struct planner *planner)
{
	const struct timetable *timetable = planner->timetable;
	struct action *action = planner->action;

	action->parties = calloc(timetable->n_beats + 1, sizeof(*action->parties));
	for (uint32_t job = 0; action->parties && job <= timetable->n_beats; job++) {
		if (!any_flow(planner, job, is_touched))
			continue;

		struct party *party = &action->parties[action->n_parties++];
		double saved = crowding_job_time(timetable, planner->before, job) -
		               crowding_job_time(timetable, planner->after, job);

		snprintf(party->name, sizeof(party->name), "%s",
		         timetable_job_name(timetable, job));
		party->moved = any_flow(planner, job, is_moved);
		party->step_ns = timetable->beats[job].period_ns;
		party->step_gain = saved / (1 + MAX_OF(saved, 0));
	}
	return action->parties;
}

static bool work_out(struct planner *planner)
{
	const struct review *review = planner->review;
	const struct topology *topology = review->outlook->topology;

	if (crowding_init(planner->crowding, planner->timetable, planner->capacity,
	                  topology->n_links))
		return false;
	planner->after = planner->before + planner->timetable->n_flows;
	planner->surely_before = planner->after + planner->timetable->n_flows;
	planner->surely_after = planner->surely_before + planner->timetable->n_flows;
	outlook_mark(topology, planner->action->target, planner->leaving);
	foresee_before(planner);
	grant_liberties(planner);
	*planner->placing = (struct placing){
		.ladder = &review->outlook->ladder,
		.liberties = planner->liberties,
		.barred = planner->barred,
		.closed = planner->closed,
		.pins = planner->pins,
		.max_pins = review->policy->max_pins,
		/* Another review may have more luck, but source ports need a plan that stands
	           still. */
		.seed = planner->action->by_source_port ? 0 : review->outlook->now_ns,
		.max_moves = planner->action->by_source_port ? PLAN_SOURCE_PORTS_MAX : UINT32_MAX};
	for (uint32_t i = 0; i < review->pinning->count; i++)
		placer_count(planner->placing, &review->pinning->pins[i]->way, 1);
	if (placer_run(planner->crowding, planner->placing))
		return false;
	foresee(planner->crowding, planner->after, planner->surely_after);
	return (is_drain(planner) || discount_phantoms(planner)) && list_pins(planner) &&
	       list_parties(planner);
}

static int plan(const struct review *review, struct action *action, double efficiency,
                double *fresh_share)
{
	const struct topology *topology = review->outlook->topology;
	size_t n_links = topology->n_links + 1, n_flows = review->outlook->timetable.n_flows + 1;

	*fresh_share = 0;
	if (n_flows == 1)
		return 0;

	struct crowding crowding = {0};
	struct placing placing;
	struct planner planner = {.crowding = &crowding,
	                          .placing = &placing,
	                          .review = review,
	                          .timetable = &review->outlook->timetable,
	                          .action = action,
	                          .efficiency = efficiency,
	                          .leaving = calloc(n_links, sizeof(bool)),
	                          .closed = calloc(n_links, sizeof(bool)),
	                          .capacity = calloc(n_links, sizeof(float)),
	                          .liberties = calloc(n_flows, 1),
	                          .barred = calloc(n_flows, sizeof(const struct trail *)),
	                          .before = calloc(4 * n_flows, sizeof(float)),
	                          .pins = calloc(topology->n_switches + 1, sizeof(uint32_t))};
	bool done = planner.leaving && planner.closed && planner.capacity && planner.liberties &&
	            planner.barred && planner.before && planner.pins && work_out(&planner);

	*fresh_share = (double)planner.n_fresh / MAX_OF(planner.n_worthy, 1);
	crowding_fini(&crowding);
	free(planner.leaving);
	free(planner.closed);
	free(planner.capacity);
	free(planner.liberties);
	free(planner.barred);
	free(planner.before);
	free(planner.pins);
	return done ? 0 : -ENOMEM;
}

int plan_placement(const struct review *review, struct action *action, double *fresh_share)
{
	action->by_source_port = review->policy->by_source_port;
	return plan(review, action, 1, fresh_share);
}

int plan_with_weights(const struct review *review, struct action *action)
{
	double fresh_share;

	return plan(review, action, 1, &fresh_share);
}

int plan_drain(const struct review *review, struct action *action, double efficiency)
{
	double fresh_share;

	return plan(review, action, efficiency, &fresh_share);
}
