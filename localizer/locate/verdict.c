#include "localizer/locate/verdict.h"

#include <math.h>

#define OPEN_LOG_ODDS 9.2 /* 10,000 to 1 */
#define BURST_LOSSES_MIN 4
/* In losses that its rate would have caused since the last one: more, and it has stopped. */
#define QUIET_LOSSES_MAX 6
/* After this much, rivals that are still tied are named together. */
#define PATIENCE_LOSSES 48
#define PATIENCE_NS (400 * NS_PER_MS)
#define SWITCH_PARTS_MIN 3

/* A wider component is blamed only once enough of its parts have lost probes. */
static bool parts_agree(const struct health *health, struct component whole, uint32_t parts)
{
	if (whole.type == COMPONENT_HOST)
		return parts >= MIN_OF(health_answering_nics(health, whole.id), SUSPECTS_MAX);
	return whole.type != COMPONENT_SWITCH || parts >= SWITCH_PARTS_MIN;
}

/* Drops what says nothing beside another suspect: a cable beside one of its own links. */
static void tidy(const struct topology *topology, const struct suspects *all, struct suspects *kept)
{
	struct component best = all->list[0];

	kept->count = 0;
	for (uint32_t i = 0; i < all->count; i++) {
		struct component suspect = all->list[i];

		if (suspect.type == COMPONENT_CABLE && best.type != COMPONENT_CABLE) {
			suspects_add(kept, (struct component){COMPONENT_LINK, suspect.id});
			suspects_add(kept, (struct component){COMPONENT_LINK,
			                                      topology->links[suspect.id].reverse});
		} else if (suspect.type != COMPONENT_LINK || best.type != COMPONENT_CABLE ||
		           !component_has_link(topology, best, suspect.id)) {
			suspects_add(kept, suspect);
		}
	}
}

/* Loss on the probe server's own link is our blindness, not the fabric's fault. */
static void excuse_own_link(const struct hearing *hearing, struct fault *fault)
{
	for (unsigned i = 0; i < hearing->n_planes; i++) {
		struct component own = {COMPONENT_NIC, hearing->planes[i].prober_nic};
		struct component server = {COMPONENT_HOST,
		                           hearing->health->topology->nics[own.id].host};

		if (!suspects_contain(&fault->suspects, own) &&
		    !suspects_contain(&fault->suspects, server))
			continue;
		fault->diagnosis = (struct diagnosis){.kind = KIND_TELEMETRY};
		fault->blindness = BLIND_OWN_LINK;
		fault->plane = i;
		if (suspects_contain(&fault->suspects, own))
			fault->suspects = (struct suspects){.list = {own}, .count = 1};
		fault->n_unseen = fault->suspects.count;
		return;
	}
}

/* What the suspect's switch passed on its other links meanwhile. */
static uint32_t siblings_passed(const struct hearing *hearing, unsigned number)
{
	const struct topology *topology = hearing->health->topology;
	const struct lead *lead = &hearing->solution->leads[number];
	struct component suspect = lead->suspects.list[0];
	uint32_t first = 0;

	if (suspect.type != COMPONENT_LINK && suspect.type != COMPONENT_NIC)
		return 0;
	while (hearing->solution->lead_of[first] != number)
		first++;

	struct component sender = {COMPONENT_SWITCH,
	                           suspect.type == COMPONENT_NIC
	                                   ? topology_nic_switch(topology, suspect.id)
	                                   : topology->links[suspect.id].from};
	const struct hit *hit = loss_find_hit(hearing->set->losses[first], sender);
	uint64_t all = hit ? health_passes(hearing->health, sender).exact - hit->passes.exact : 0;

	return all - MIN_OF(all, passes_total(lead->passed));
}

/* A probe to a NIC crosses its cable twice. */
static uint64_t probes_passed(const struct lead *lead)
{
	enum component_type type = lead->suspects.list[0].type;

	return passes_total(lead->passed) /
	       (type == COMPONENT_NIC || type == COMPONENT_HOST ? 2 : 1);
}

static void write_up(const struct hearing *hearing, unsigned number,
                     const struct symptoms *symptoms, struct fault *fault)
{
	const struct lead *lead = &hearing->solution->leads[number];

	tidy(hearing->health->topology, &lead->suspects, &fault->suspects);
	fault->confidence = lead->confidence;
	fault->loss = symptoms->lost / (double)(symptoms->lost + probes_passed(lead));
	fault->first_seen_ns = symptoms->first_sent_ns;
	fault->proof = (struct proof){.lost = symptoms->lost,
	                              .passed = probes_passed(lead),
	                              .lost_in_burst = symptoms->lost_in_burst,
	                              .retries_lost = symptoms->retries_lost,
	                              .retries_answered = symptoms->retries_answered,
	                              .siblings_passed = siblings_passed(hearing, number),
	                              .lost_unseen = symptoms->lost_unseen};
	fault->has_example = true;
	fault->example = symptoms->example->record;
	excuse_own_link(hearing, fault);
}

/* The plane whose prober sent a probe is the one at the end of its path. */
static unsigned dscps_in_use(const struct hearing *hearing, const struct path *path)
{
	const struct topology *topology = hearing->health->topology;

	for (unsigned i = 0; i < hearing->n_planes; i++)
		if (path->hops[0].segment == topology->nics[hearing->planes[i].prober_nic].uplink)
			return hearing->planes[i].n_dscps;
	return 1;
}

enum readiness verdict_reach(const struct hearing *hearing, unsigned number, struct fault *fault)
{
	const struct lead *lead = &hearing->solution->leads[number];
	struct component best = lead->suspects.list[0];
	struct symptoms symptoms;

	if (lead->log_odds < OPEN_LOG_ODDS)
		return VERDICT_PREMATURE;
	symptoms_collect(hearing->health->topology, hearing->set, hearing->solution, number,
	                 &symptoms);

	double share = symptoms.lost / (double)(symptoms.lost + passes_total(lead->passed) -
	                                        passes_total(lead->passed_since) + 1);

	if (!symptoms.example ||
	    (double)passes_total(lead->passed_since) * share > QUIET_LOSSES_MAX ||
	    (!hearing->confirmed && symptoms.lost_in_burst < BURST_LOSSES_MIN))
		return VERDICT_PREMATURE;
	*fault = (struct fault){0};

	bool certain = symptoms_diagnose(&symptoms, lead,
	                                 dscps_in_use(hearing, &symptoms.example->record.path),
	                                 &fault->diagnosis) &&
	               lead->settled && parts_agree(hearing->health, best, symptoms.parts);

	if (!certain &&
	    (symptoms.lost < PATIENCE_LOSSES ||
	     (!hearing->confirmed && hearing->now_ns < symptoms.believed_ns + PATIENCE_NS)))
		return VERDICT_PREMATURE;
	write_up(hearing, number, &symptoms, fault);
	return certain ? VERDICT_CERTAIN : VERDICT_OVERDUE;
}
