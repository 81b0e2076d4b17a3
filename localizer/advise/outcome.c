#include "localizer/advise/outcome.h"

#include "common/wire/shadow.h"

#define SEEN_SHARE_MIN 0.6
/* Of steering.stale_s: an action whose flows stay unseen for so long is left in force unjudged. */
#define PATIENCE_STALES 6
/* A collective also waits for its GPUs, so it shows only a part of what its transfers gain. */
#define GAIN_SHARE_MIN 0.25
#define LEAST_SURE_GAIN 0.04
#define NOISE 0.1 /* of a transfer's or a step's time */

struct findings {
	uint32_t watched, seen, astray;
	double before, after; /* time, for the same bytes */
};

static bool touches(const struct topology *topology, const struct way *way, struct component target)
{
	for (uint32_t i = 1; target.id != NONE && i + 1 < way->n_links; i++)
		if (component_has_link(topology, target, way->links[i]))
			return true;
	return false;
}

static bool meets_trouble(const struct review *review, const struct way *way)
{
	for (uint32_t i = 0; i < way->n_links; i++)
		if (review->situation->links[way->links[i]].fault)
			return true;
	return false;
}

static bool is_astray(const struct review *review, const struct action *action,
                      const struct pin *pin, const struct way *way)
{
	if (action->kind == ACTION_DRAIN)
		return touches(review->outlook->topology, way, action->target);
	return (action->by_source_port || pinning_find(review->pinning, &pin->name) == pin) &&
	       !way_equal(way, &pin->way);
}

/* An RDMA flow goes by its queue pair, and any other by its ports. */
static struct flow_name name_now(const struct pin *pin)
{
	struct flow_name name = pin->name;

	if (pin->new_port && name.transport == FLOW_PLAIN)
		name.selector = (uint32_t)pin->new_port << 16 | pin->destination_port;
	return name;
}

/* Too few samples cannot tell, and plain UDP is sent as fast however much of it arrives. */
static bool shows_its_speed(const struct sighting *seen)
{
	if (seen->phased)
		return seen->timed;
	return seen->name.protocol != IPPROTO_UDP || seen->destination_port == ROCE_PORT;
}

static void look_at(const struct review *review, const struct action *action, const struct pin *pin,
                    struct findings *findings)
{
	uint64_t since_ns = review->outlook->changed_ns;
	struct flow_name name = name_now(pin);
	struct sighting seen;

	findings->watched++;
	if (!sightings_find(review->outlook->sightings, &name, &seen) ||
	    sighting_way_ns(&seen) <= since_ns)
		return;

	uint64_t lately_ns = elapsed_ns(seen.heard_ns, review->policy->hold_down_ns);
	double speed = sighting_speed(&seen, MAX_OF(lately_ns, since_ns));

	if (speed <= 0)
		speed = sighting_speed(&seen, since_ns);
	if (is_astray(review, action, pin, &seen.way)) {
		findings->seen++;
		findings->astray++;
	} else if (!shows_its_speed(&seen)) {
		findings->seen++;
	} else if (speed > 0 && pin->speed > 0 && !meets_trouble(review, &seen.way)) {
		findings->seen++;
		findings->before += pin->rate / pin->speed;
		findings->after += pin->rate / speed;
	}
}

static bool has_uncured_fault(const struct review *review)
{
	for (uint32_t link = 0; link < review->outlook->topology->n_links; link++)
		if (review->situation->links[link].state == LINK_FAULTY &&
		    !review->outlook->gone[link] && review->outlook->crowding.first[link])
			return true;
	return false;
}

static bool has_slowed_a_job(const struct review *review, const struct action *action)
{
	const struct timetable *timetable = &review->outlook->timetable;

	for (const struct party *party = action->parties;
	     party < action->parties + action->n_parties; party++)
		for (const struct beat *beat = timetable->beats;
		     beat < timetable->beats + timetable->n_beats; beat++)
			if (party->step_ns && strcmp(beat->name, party->name) == 0 &&
			    (double)beat_step_since(beat, review->outlook->changed_ns) >
			            (1 + NOISE) * (double)party->step_ns)
				return !has_uncured_fault(review);
	return false;
}

/* What it gains only when two jobs coincide may not show in the few steps that are measured. */
static enum action_outcome weigh_gain(const struct action *action)
{
	double gain = action->measured_gain, sure = action->forecast.sure_gain;
	double assumed = action->forecast.assumed_speed;

	if (action->kind == ACTION_WEIGHTS)
		return gain >= -NOISE ? OUTCOME_HELPED : OUTCOME_NO_GAIN;
	/* It has helped if its flows are as fast as they were before the fault. */
	if (assumed > 0 && gain >= -NOISE)
		return OUTCOME_HELPED;
	if (assumed > 0)
		return (1 - gain) * assumed <= 1 + NOISE ? OUTCOME_UNVERIFIED : OUTCOME_NO_GAIN;
	if (action->kind == ACTION_DRAIN)
		sure = 0;
	if (gain >= MAX_OF(GAIN_SHARE_MIN * sure, LEAST_SURE_GAIN / 2))
		return OUTCOME_HELPED;
	return sure < LEAST_SURE_GAIN && gain >= -NOISE ? OUTCOME_UNVERIFIED : OUTCOME_NO_GAIN;
}

static bool fault_has_moved(const struct review *review, const struct action *action)
{
	const struct situation *situation = review->situation;

	for (const struct fault *fault = situation->faults;
	     fault < situation->faults + situation->n_faults; fault++)
		if (fault->id == action->occasion)
			return !suspects_share_link(review->outlook->topology, &fault->suspects,
			                            &(struct suspects){{action->target}, 1});
	return false;
}

/* A pass of some parallel link, or one from before the action, proves nothing of this one. */
static bool is_clean(const struct review *review, const struct action *action)
{
	const struct outlook *outlook = review->outlook;
	bool passed = false;

	for (uint32_t i = 0; i < component_n_links(outlook->topology, action->target); i++) {
		const struct link_coverage *link =
			&review->situation
				 ->links[component_link(outlook->topology, action->target, i)];

		/* A NIC whose host answers through another is never seen to send. */
		if (link->state == LINK_UNKNOWN && !link->passed_ns &&
		    action->kind == ACTION_EXCLUDE)
			continue;
		if (link->state != LINK_HEALTHY || !link->exact ||
		    outlook_unix_ns(outlook, link->passed_ns) <= action->applied_ns)
			return false;
		passed = true;
	}
	return passed && !review_is_blind_at(review, action->target);
}

static enum action_outcome measure(const struct review *review, struct action *action)
{
	struct findings findings = {0};

	for (uint32_t i = 0; i < action->n_pins; i++)
		if (action->pins[i].watched)
			look_at(review, action, &action->pins[i], &findings);
	if (findings.seen < SEEN_SHARE_MIN * findings.watched)
		return OUTCOME_PENDING;
	if (2 * findings.astray > findings.seen)
		return OUTCOME_NO_EFFECT;
	if (findings.before > 0)
		action->measured_gain = 1 - findings.after / findings.before;
	if (action_is_tuning(action) && has_slowed_a_job(review, action))
		return OUTCOME_HARMED;
	if (findings.before <= 0)
		return OUTCOME_UNVERIFIED;
	return weigh_gain(action);
}

enum action_outcome outcome_judge(const struct review *review, struct action *action)
{
	const struct policy *policy = review->policy;
	uint64_t waited_ns = review->outlook->now_ns - review->outlook->changed_ns;

	if (action->target.id != NONE && fault_has_moved(review, action) &&
	    is_clean(review, action))
		return OUTCOME_WRONG_PLACE;
	if (action->outcome != OUTCOME_PENDING || waited_ns < policy->hold_down_ns)
		return action->outcome;

	enum action_outcome outcome = measure(review, action);

	/* Telemetry that is late, and does not say so, still shows the old paths. */
	if (outcome >= OUTCOME_NO_EFFECT && waited_ns < policy->hold_down_ns + policy->stale_ns)
		return OUTCOME_PENDING;
	return outcome == OUTCOME_PENDING && waited_ns > PATIENCE_STALES * policy->stale_ns
	               ? OUTCOME_UNVERIFIED
	               : outcome;
}

/* The table forgets a flow after ten idle minutes, and knows none just after a start. */
static bool has_lost_its_flows(const struct review *review, const struct action *action)
{
	struct sighting seen;

	for (uint32_t i = 0; i < action->n_pins; i++) {
		struct flow_name name = name_now(&action->pins[i]);

		if (sightings_find(review->outlook->sightings, &name, &seen))
			return false;
	}
	return review->outlook->now_ns - review->outlook->started_ns > SIGHTINGS_IDLE_NS;
}

static bool is_needless(const struct review *review, const struct weighing *weighing,
                        const struct action *action)
{
	if (action->kind == ACTION_PLACE)
		return has_lost_its_flows(review, action);
	if (action->kind == ACTION_WEIGHTS)
		return weighing->done && weighing->gain < review->policy->min_gain;
	return !action->quarantined && is_clean(review, action);
}

enum action_ending outcome_ending(const struct review *review, const struct weighing *weighing,
                                  struct action *action)
{
	if (action->kind <= ACTION_EXCLUDE && action->target.id == NONE)
		return END_OBSOLETE;
	if (!is_needless(review, weighing, action))
		action->clean_since_ns = 0;
	else if (!action->clean_since_ns)
		action->clean_since_ns = review->today_ns;
	if (!action->clean_since_ns ||
	    review->today_ns - action->clean_since_ns < review->policy->prove_ns)
		return END_NONE;
	return action_is_tuning(action) ? END_OBSOLETE : END_REPAIRED;
}
