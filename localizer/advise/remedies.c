#include "localizer/advise/remedies.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "localizer/advise/plan.h"

/* Go-back-N sends about this many packets again for each that is lost. */
#define RESENT_PER_LOSS 250
#define LEAST_EFFICIENCY 1e-3
/* A full queue can explain a loss up to this. */
#define QUEUE_LOSS_MAX 0.05
/* Copies of packets from before a black hole may be reported this much later. */
#define IN_FLIGHT_NS NS_PER_S
/* Flows' measured speeds take about this long to show a fault in full. */
#define SPEEDS_LAG_NS (10 * NS_PER_S)
/* The paths of one drain are planned in time linear in the flows, and only one is ordered. */
#define PLANNED_DRAINS_MAX 4

static bool is_damage(const struct fault *fault)
{
	enum fault_kind kind = fault->diagnosis.kind;

	return fault->suspects.count &&
	       (kind <= KIND_MTU || kind == KIND_FLAP || kind == KIND_CORRUPTION ||
	        (kind == KIND_PFC_STORM && fault->suspects.list[0].type == COMPONENT_NIC));
}

/* Routing takes a cable out in both directions, and a scheduler a host with all its NICs. */
static struct component target_of(const struct topology *topology, struct component suspect)
{
	if (suspect.type == COMPONENT_LINK)
		return component_cable(topology, suspect.id);
	if (suspect.type == COMPONENT_NIC)
		return (struct component){COMPONENT_HOST, topology->nics[suspect.id].host};
	return suspect;
}

/* A probe tells neither how much of a job's traffic is large nor how often a link flaps. */
static double efficiency_of(const struct fault *fault)
{
	enum fault_kind kind = fault->diagnosis.kind;

	if (kind != KIND_LOSS && kind != KIND_CORRUPTION)
		return LEAST_EFFICIENCY;
	return fmax((1 - fault->loss) / (1 + RESENT_PER_LOSS * fault->loss), LEAST_EFFICIENCY);
}

static bool is_ambiguous(const struct review *review, const struct fault *fault,
                         struct component target)
{
	for (uint32_t i = 1; i < fault->suspects.count; i++)
		if (!component_equal(target,
		                     target_of(review->outlook->topology, fault->suspects.list[i])))
			return true;
	return fault->warning || fault_is_mass_outage(fault) ||
	       fault->confidence < review->policy->min_confidence;
}

static bool queue_explains(const struct review *review, const struct fault *fault, uint32_t link)
{
	const struct profile *profile = &review->outlook->profiles[link];

	return fault->diagnosis.kind == KIND_LOSS && fault->loss < QUEUE_LOSS_MAX &&
	       profile->figures[PROFILE_DROPS] > fault->loss / 10;
}

static bool still_carries(const struct review *review, const struct fault *fault, uint32_t link)
{
	const struct timetable *timetable = &review->outlook->timetable;
	struct sighting seen;

	if (fault->diagnosis.kind != KIND_BLACKHOLE || !fault_is_total(fault))
		return false;
	for (uint32_t i = 0; i < timetable->n_flows; i++)
		if (way_has(&timetable->flows[i].way, link) &&
		    sightings_find(review->outlook->sightings, &timetable->flows[i].name, &seen) &&
		    sighting_arrived_ns(&seen, link) > fault->located_ns + IN_FLIGHT_NS)
			return true;
	return false;
}

void remedies_guard_evidence(const struct review *review, const struct fault *fault,
                             struct action *advice)
{
	const struct outlook *outlook = review->outlook;
	struct component first = fault->suspects.list[0];
	struct component target = target_of(outlook->topology, first);
	/* One of an earlier run is believed once this run has had the time to close it. */
	bool hearsay =
		fault->recalled && outlook->now_ns - outlook->started_ns < review->policy->prove_ns;

	advice_guard(advice, GUARD_STALE, review_is_blind_at(review, target) || hearsay);
	advice_guard(advice, GUARD_AMBIGUOUS, is_ambiguous(review, fault, target));
	advice_guard(advice, GUARD_CONTRADICTORY,
	             first.type == COMPONENT_LINK && (queue_explains(review, fault, first.id) ||
	                                              still_carries(review, fault, first.id)));
}

/*
 * It must not take two leaves' last path, nor their last without a fault, nor their last proven.
 * But even a lossy path is better than a black hole.
 */
static int assess_drain(const struct review *review, const struct fault *fault,
                        struct action *advice)
{
	struct drain spare, proven, lossy = {0};
	bool last;

	if (review_is_last_path(review, advice->target, &last) ||
	    review_assess_drain(review, advice->target, SPARE_UNACCUSED, &spare) ||
	    review_assess_drain(review, advice->target, SPARE_HEALTHY, &proven) ||
	    (fault_stops_everything(fault) &&
	     review_assess_drain(review, advice->target, SPARE_HEALTHY_OR_LOSSY, &lossy)))
		return -ENOMEM;

	bool replaceable =
		(spare.safe && proven.safe && spare.remaining) || (lossy.safe && lossy.remaining);

	if (lossy.remaining > spare.remaining)
		spare = lossy;
	advice->forecast.remaining = spare.remaining;
	advice->forecast.total = spare.total;
	advice->forecast.capacity = (double)spare.remaining / MAX_OF(spare.total, 1);
	advice_guard(advice, GUARD_LAST_PATH, last || !replaceable);
	advice_guard(advice, GUARD_FLOOR,
	             advice->forecast.capacity < review->policy->capacity_floor);
	return 0;
}

static void assess_exclusion(const struct review *review, struct action *advice)
{
	const struct topology *topology = review->outlook->topology;
	struct forecast *forecast = &advice->forecast;

	for (uint32_t id = topology->n_switches; id < topology->n_nodes; id++)
		forecast->total += !topology->nodes[id].probe_server;
	forecast->remaining = forecast->total - 1;
	JOURNAL_FOREACH(action, review->journal) {
		forecast->remaining -= action->kind == ACTION_EXCLUDE && action_is_active(action) &&
		                       forecast->remaining;
	}
	forecast->capacity = (double)forecast->remaining / forecast->total;
	advice_guard(advice, GUARD_FLOOR, forecast->capacity < review->policy->capacity_floor);
}

static bool is_advised(const struct advice *advice, const char *subject)
{
	for (uint32_t i = 0; i < advice->count; i++)
		if (strcmp(advice->list[i].subject, subject) == 0)
			return true;
	return false;
}

static bool is_repeat_offence(const struct review *review, const struct fault *fault,
                              struct component target, const char *subject)
{
	return !is_ambiguous(review, fault, target) &&
	       (journal_note_offence(review->journal, subject, fault->id, review->today_ns,
	                             elapsed_ns(review->today_ns, review->policy->memory_ns)) >=
	                review->policy->repeats ||
	        fault->diagnosis.kind == KIND_FLAP);
}

static void quarantine(struct journal *journal, struct action *action)
{
	if (action->quarantined || action->pardoned)
		return;
	action->quarantined = true;
	journal_save(journal, action, false);
}

static int assess(const struct review *review, const struct fault *fault, struct action *advice,
                  unsigned *n_planned)
{
	double efficiency = efficiency_of(fault);
	int status = 0;

	advice->forecast.gain = 1 - efficiency;
	remedies_guard_evidence(review, fault, advice);
	if (advice->kind == ACTION_EXCLUDE)
		assess_exclusion(review, advice);
	else
		status = assess_drain(review, fault, advice);
	if (!status && advice->kind == ACTION_DRAIN && advice->guard == GUARD_NONE &&
	    ++*n_planned <= PLANNED_DRAINS_MAX)
		status = plan_drain(review, advice, efficiency);
	if (elapsed_ns(review->outlook->now_ns, fault->first_seen_ns) < SPEEDS_LAG_NS)
		advice->forecast.assumed_speed = efficiency;
	advice_guard(advice, GUARD_SLIGHT, advice->forecast.gain < review->policy->min_gain);
	return status;
}

static int advise_on(const struct review *review, const struct fault *fault, unsigned *n_planned)
{
	const struct topology *topology = review->outlook->topology;
	struct component target = target_of(topology, fault->suspects.list[0]);
	enum action_kind kind = target.type == COMPONENT_HOST ? ACTION_EXCLUDE : ACTION_DRAIN;
	char subject[COMPONENT_TEXT_SIZE];

	if (kind == ACTION_EXCLUDE && topology->nodes[target.id].probe_server)
		return 0;
	component_text(topology, target, subject);

	bool repeats = is_repeat_offence(review, fault, target, subject);
	struct action *active = journal_current(review->journal, kind, subject, true);

	if (active && repeats)
		quarantine(review->journal, active);
	if (active || is_advised(review->advice, subject) ||
	    (target.type == COMPONENT_CABLE && review->outlook->gone[target.id] &&
	     !review->outlook->down[target.id]))
		return 0;

	struct action *advice = advice_add(review->advice, kind);

	if (!advice)
		return 0;
	advice->target = target;
	advice->occasion = fault->id;
	advice->quarantined = repeats;
	memcpy(advice->subject, subject, sizeof(subject));
	snprintf(advice->summary, sizeof(advice->summary), "%s %s, for fault %u (%s)%s",
	         kind == ACTION_DRAIN ? "Drain" : "Exclude", subject, fault->id,
	         fault_kind_name(fault->diagnosis.kind),
	         repeats ? ", and keep it out until it is repaired" : "");
	return assess(review, fault, advice, n_planned);
}

int remedies_advise(const struct review *review)
{
	const struct situation *situation = review->situation;
	unsigned n_planned = 0;
	int status = 0;

	for (size_t i = 0; i < situation->n_faults && !status; i++)
		if (is_damage(&situation->faults[i]))
			status = advise_on(review, &situation->faults[i], &n_planned);
	return status;
}
