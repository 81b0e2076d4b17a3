#include "localizer/locate/verdict.h"

#include <math.h>

#define RIGHT_AFTER_BURST 0.99
#define BURST_LOSSES_MIN 4
/* In losses that its rate would have caused since the last one: more, and it has stopped. */
#define QUIET_LOSSES_MAX 6
/* After this much, rivals that are still tied are named together. */
#define PATIENCE_LOSSES 48
#define PATIENCE_NS (400 * NS_PER_MS)
#define PARTIAL_LOSSES_MIN 12
#define FLOWS_MIN 4
#define HEAVY_LOSS 0.3
#define HEAVY_LOSS_SPAN_NS (300 * NS_PER_MS)
#define SWITCH_PARTS_MIN 3
#define ONE_WAY_LOSSES_MIN 2
/* A dense run of losses is over after this long, and so many passes that it would have hit. */
#define BLIP_QUIET_NS (400 * NS_PER_MS)
#define BLIP_QUIET_LOSSES 14
#define BLIP_PROBES_MIN 4
#define BLIP_LOSS_MIN 0.6
/* Rivals that more probes could separate get this long. */
#define RIVALS_PATIENCE_NS (2500 * NS_PER_MS)
/* A partial fault takes longer to tell from its rivals, and does less harm meanwhile. */
#define PARTIAL_PATIENCE 3
/* A delay must hold up most probes for some time, or it is a passing queue. */
#define SLOW_SHARE_MIN 0.7
#define SLOW_PROBES_MIN 20
#define SLOW_SPAN_NS (600 * NS_PER_MS)
/* A host's own software answers, and a busy one is slower than any link. */
#define HOST_DELAY_MIN_NS (5 * NS_PER_MS)

/* Egress copies leave each loss at a leaf in doubt between a downlink and one of a few uplinks. */
static uint32_t disjoint_losses_due(const struct health *health, uint32_t node)
{
	return health->topology->nodes[node].n_links > 8 && !health->streams[node].egress ? 3 : 2;
}

/* A wider component is blamed only once enough of its parts have lost probes. */
static bool parts_agree(const struct health *health, const struct lead *lead,
                        const struct symptoms *symptoms)
{
	struct component whole = lead->suspects.list[0];
	/* Behind a total fault, it may be that no probe is left to try the other parts alone. */
	bool total = is_nearly_total(passes_total(lead->passed), symptoms->lost);

	switch (whole.type) {
	case COMPONENT_HOST:
		return symptoms->parts >=
		       MIN_OF(health_answering_nics(health, whole.id), SUSPECTS_MAX);
	case COMPONENT_SWITCH:
		return total ||
		       (symptoms->disjoint >= disjoint_losses_due(health, whole.id) &&
		        symptoms->parts >= MIN_OF(SWITCH_PARTS_MIN,
		                                  health->topology->nodes[whole.id].n_links));
	case COMPONENT_CABLE:
		return total ||
		       MIN_OF(symptoms->one_way[0], symptoms->one_way[1]) >= ONE_WAY_LOSSES_MIN;
	default:
		return true;
	}
}

/* A probe that crosses a cable both ways makes it seem likelier than its one bad direction. */
static void narrow_cables(const struct topology *topology, const struct symptoms *symptoms,
                          struct suspects *suspects)
{
	bool back = symptoms->one_way[1] > symptoms->one_way[0];

	if (symptoms->one_way[!back] > 0 || symptoms->one_way[back] < 3 * ONE_WAY_LOSSES_MIN)
		return;

	struct suspects wide = *suspects;

	suspects->count = 0;
	for (uint32_t i = 0; i < wide.count; i++) {
		struct component suspect = wide.list[i];

		if (suspect.type == COMPONENT_CABLE)
			suspect = (struct component){COMPONENT_LINK,
			                             back ? topology->links[suspect.id].reverse
			                                  : suspect.id};
		suspects_add(suspects, suspect);
	}
}

/* Beside a link a cable is named as its two directions; otherwise it stands for them. */
static void tidy(const struct topology *topology, const struct suspects *all, struct suspects *kept)
{
	bool by_links = all->list[0].type == COMPONENT_LINK;

	kept->count = 0;
	for (uint32_t i = 0; i < all->count; i++) {
		struct component suspect = all->list[i];

		if (suspect.type == COMPONENT_CABLE && by_links) {
			suspects_add(kept, (struct component){COMPONENT_LINK, suspect.id});
			suspects_add(kept, (struct component){COMPONENT_LINK,
			                                      topology->links[suspect.id].reverse});
		} else if (suspect.type != COMPONENT_LINK || by_links ||
		           !suspects_contain(all, component_cable(topology, suspect.id))) {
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
		struct component leaf = {COMPONENT_SWITCH,
		                         topology_nic_switch(hearing->health->topology, own.id)};

		/* Egress copies cannot show that a probe reached the first switch. */
		if (hearing->health->streams[leaf.id].egress && !hearing->of_delays &&
		    suspects_contain(&fault->suspects, leaf))
			suspects_add(&fault->suspects, own);
		if (!suspects_contain(&fault->suspects, own) &&
		    !suspects_contain(&fault->suspects, server))
			continue;
		fault->diagnosis = (struct diagnosis){.kind = KIND_TELEMETRY};
		fault->blindness = BLIND_OWN_LINK;
		fault->plane = hearing->planes[i].number;
		fault->server = hearing->planes[i].server;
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

static double loss_of(const struct hearing *hearing, const struct lead *lead,
                      const struct symptoms *symptoms, const struct fault *fault)
{
	if (hearing->of_delays)
		return 0;
	if (fault_is_total(fault))
		return 1;
	if (lead->passed.shared)
		return symptoms_loss(symptoms, lead->passed,
		                     health_sharing(hearing->health, lead->suspects.list[0]));
	return symptoms->lost / (double)(symptoms->lost + probes_passed(lead));
}

static void write_up(const struct hearing *hearing, unsigned number,
                     const struct symptoms *symptoms, struct fault *fault)
{
	const struct lead *lead = &hearing->solution->leads[number];

	tidy(hearing->health->topology, &lead->suspects, &fault->suspects);
	if (!is_nearly_total(passes_total(lead->passed), symptoms->lost))
		narrow_cables(hearing->health->topology, symptoms, &fault->suspects);
	fault->confidence = RIGHT_AFTER_BURST * lead->share_named;
	fault->loss = loss_of(hearing, lead, symptoms, fault);
	fault->first_seen_ns = symptoms->first_sent_ns;
	fault->proof = (struct proof){.lost = symptoms->lost,
	                              .passed = probes_passed(lead),
	                              .lost_in_burst = symptoms->lost_in_burst,
	                              .retries_lost = symptoms->retries_lost,
	                              .retries_answered = symptoms->retries_answered,
	                              .siblings_passed = siblings_passed(hearing, number),
	                              .lost_unseen = symptoms->lost_unseen,
	                              .damaged = symptoms->damaged,
	                              .damaged_bounces = symptoms->damaged_bounces,
	                              .clocked = symptoms->clocked};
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

/* Where the whole plane is slow, our own link seems the cause, and no other may be accused. */
bool verdict_may_be_latency(const struct hearing *hearing, const struct lead *lead)
{
	const struct topology *topology = hearing->health->topology;
	const struct solution *solution = hearing->solution;

	for (const struct lead *other = solution->leads;
	     other < solution->leads + solution->n_leads; other++)
		for (unsigned i = 0; i < hearing->n_planes; i++)
			if ((other == lead ||
			     (other->log_odds >= STRONG_LOG_ODDS && other->rate > HEAVY_LOSS)) &&
			    suspects_have_link(
				    topology, &other->suspects,
				    topology->nics[hearing->planes[i].prober_nic].uplink))
				return false;
	return lead->log_odds >= STRONG_LOG_ODDS && lead->rate >= SLOW_SHARE_MIN;
}

static bool is_latency(const struct hearing *hearing, const struct lead *lead,
                       const struct symptoms *symptoms, struct diagnosis *diagnosis)
{
	struct component best = lead->suspects.list[0];
	uint64_t delay_ns = symptoms->total_delay_ns / symptoms->lost;

	*diagnosis = (struct diagnosis){.kind = KIND_LATENCY, .detail = delay_ns};
	if ((best.type == COMPONENT_NIC || best.type == COMPONENT_HOST) &&
	    delay_ns < HOST_DELAY_MIN_NS)
		return false;
	return verdict_may_be_latency(hearing, lead) && symptoms->lost >= SLOW_PROBES_MIN &&
	       symptoms->last_sent_ns >= symptoms->first_sent_ns + SLOW_SPAN_NS &&
	       symptoms_loss(symptoms, lead->passed, health_sharing(hearing->health, best)) >=
	               SLOW_SHARE_MIN;
}

static bool has_stopped(const struct lead *lead, const struct symptoms *symptoms)
{
	double since = (double)passes_total(lead->passed_since);
	double share = symptoms->lost /
	               fmax(symptoms->lost + (double)passes_total(lead->passed) - since + 1, 1);

	return since * share > QUIET_LOSSES_MAX;
}

/* A black hole that has just been repaired must not pass for partial loss. */
static bool may_be_repaired(const struct lead *lead, const struct symptoms *symptoms)
{
	return is_nearly_total(symptoms->passed_early, symptoms->lost) &&
	       !is_nearly_total(passes_total(lead->passed), symptoms->lost);
}

static bool is_own_link(const struct hearing *hearing, struct component suspect)
{
	for (unsigned i = 0; i < hearing->n_planes; i++)
		if (component_equal(suspect, (struct component){COMPONENT_NIC,
		                                                hearing->planes[i].prober_nic}))
			return true;
	return false;
}

/* Paths from before a reroute may name a cable that is down, or a link that their flows have left.
 */
static bool may_be_rerouted(const struct hearing *hearing, const struct lead *lead,
                            const struct symptoms *symptoms)
{
	const struct health *health = hearing->health;
	struct component best = lead->suspects.list[0];

	if (symptoms->current >= BURST_LOSSES_MIN || best.type > COMPONENT_CABLE ||
	    lead->suspects.count > 1 ||
	    hearing->now_ns > symptoms->believed_ns + RIVALS_PATIENCE_NS)
		return false;
	return best.type == COMPONENT_CABLE || passes_total(lead->passed) > 0 ||
	       health->segments[health->topology->links[best.id].reverse].witnessed_ns <
	               symptoms->believed_ns;
}

/* Odds alone convict too early where another event can leave a few losses of the same look. */
static bool is_ripe(const struct hearing *hearing, const struct lead *lead,
                    const struct symptoms *symptoms, const struct fault *fault)
{
	bool heavy = lead->rate > HEAVY_LOSS;

	if (may_be_rerouted(hearing, lead, symptoms))
		return false;
	if (fault_is_total(fault))
		return true;
	/* Until paths are learned, a few bad links and their switch look alike. */
	if (lead->suspects.list[0].type == COMPONENT_SWITCH &&
	    hearing->now_ns < hearing->health->first_pass_ns + LEARNING_NS)
		return false;
	/* Rerouting ends an outage within this time, and leaves it looking like heavy loss. */
	if (heavy && symptoms->span_ns < HEAVY_LOSS_SPAN_NS && symptoms->lost < 4 * PATIENCE_LOSSES)
		return false;
	if (fault->diagnosis.selection == SELECTS_FLOWS && symptoms->flows < FLOWS_MIN)
		return false;
	return symptoms->lost >=
	       (heavy || lead->suspects.list[0].type == COMPONENT_SWITCH ? 2 : 1) *
	               PARTIAL_LOSSES_MIN;
}

static bool has_waited(const struct hearing *hearing, const struct symptoms *symptoms,
                       bool place_is_certain, bool total)
{
	uint64_t patience_ns = place_is_certain ? PATIENCE_NS : RIVALS_PATIENCE_NS;
	uint32_t losses = PATIENCE_LOSSES;

	if (!total && !hearing->confirmed) {
		patience_ns *= PARTIAL_PATIENCE;
		losses *= PARTIAL_PATIENCE;
	}
	return symptoms->lost >= losses &&
	       (hearing->confirmed || hearing->now_ns >= symptoms->believed_ns + patience_ns);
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
	if (!symptoms.example || has_stopped(lead, &symptoms) || may_be_repaired(lead, &symptoms) ||
	    (!hearing->confirmed && symptoms.lost_in_burst < BURST_LOSSES_MIN))
		return VERDICT_PREMATURE;
	*fault = (struct fault){0};
	if (hearing->of_delays && !is_latency(hearing, lead, &symptoms, &fault->diagnosis))
		return VERDICT_PREMATURE;

	/* No probe can clear the switch behind our own link by avoiding that. */
	bool cut_off = is_own_link(hearing, best) && symptoms.lost_in_burst >= PATIENCE_LOSSES;
	bool place_is_certain =
		cut_off || (lead->settled && parts_agree(hearing->health, lead, &symptoms));
	bool kind_is_certain =
		hearing->of_delays ||
		symptoms_diagnose(&symptoms, lead, health_sharing(hearing->health, best),
	                          dscps_in_use(hearing, &symptoms.example->record.path),
	                          &fault->diagnosis);

	if (!hearing->confirmed && !hearing->of_delays && !is_ripe(hearing, lead, &symptoms, fault))
		return VERDICT_PREMATURE;
	if (!(place_is_certain && kind_is_certain) &&
	    !has_waited(hearing, &symptoms, place_is_certain, fault_is_total(fault)))
		return VERDICT_PREMATURE;
	write_up(hearing, number, &symptoms, fault);
	return place_is_certain && kind_is_certain ? VERDICT_CERTAIN : VERDICT_OVERDUE;
}

enum ending verdict_ending(const struct hearing *hearing, unsigned number, struct fault *outage)
{
	const struct lead *lead = &hearing->solution->leads[number];
	struct symptoms symptoms;

	if (hearing->of_delays || lead->log_odds < STRONG_LOG_ODDS ||
	    passes_total(lead->passed_since) < BLIP_QUIET_LOSSES)
		return ENDING_NONE;
	symptoms_collect(hearing->health->topology, hearing->set, hearing->solution, number,
	                 &symptoms);

	double density =
		0.75 * symptoms.lost / (0.75 * symptoms.lost + (double)symptoms.passed_early);
	uint32_t sharing =
		lead->passed.shared ? health_sharing(hearing->health, lead->suspects.list[0]) : 1;

	if (!symptoms.example || hearing->now_ns < symptoms.last_sent_ns + BLIP_QUIET_NS ||
	    (double)passes_total(lead->passed_since) * density < BLIP_QUIET_LOSSES)
		return ENDING_NONE;
	if (symptoms.first_tries < BLIP_PROBES_MIN || lead->log_odds < OPEN_LOG_ODDS ||
	    density * sharing < BLIP_LOSS_MIN)
		return ENDING_QUIET;
	*outage = (struct fault){.diagnosis.kind = KIND_BLACKHOLE};
	write_up(hearing, number, &symptoms, outage);
	outage->proof.passed = symptoms.passed_early;
	return ENDING_BLIP;
}
