#include <math.h>

#include "localizer/locate/docket_parts.h"
#include "localizer/locate/ports.h"
#include "localizer/locate/quotes.h"

#define PAUSES_LAST_NS (3 * NS_PER_S)
#define LOST_TRAIL_CONFIDENCE 0.5

static bool cable_is_to_blame(const struct docket *docket, const struct fault *fault)
{
	for (struct suspect_walk walk = {0};
	     suspects_next_link(docket->topology, &fault->suspects, &walk);)
		if (quotes_blame_cable(&docket->signs, walk.link, fault, docket->now_ns))
			return true;
	return false;
}

static bool is_victim(const struct docket *docket, const struct probed_fault *probed, uint32_t link)
{
	const struct storm *storm = storms_holding(&docket->storms, link);
	uint64_t margin_ns =
		2 * sign_span_ns(&docket->signs.links[link], SIGN_PAUSED) + LOSS_LAG_NS;

	/* What is older than the storm has another cause, unless that was the storm gathering. */
	return storm && docket->of_storms[storm - docket->storms.list] &&
	       (probed->anchor != NONE ||
	        onset_ns(&probed->open->fault) + margin_ns >= storm->since_ns);
}

static bool is_class_bound(const struct fault *fault)
{
	return fault->diagnosis.kind == KIND_BLACKHOLE &&
	       fault->diagnosis.selection == SELECTS_DSCP;
}

const struct probed_fault *docket_fellow_of_class(struct docket *docket,
                                                  const struct probed_fault *probed)
{
	const struct fault *fault = &probed->open->fault;
	const struct probed_fault *other, *found = NULL;

	for (uint32_t at = 0; is_class_bound(fault) && (other = docket_next_probed(docket, &at));)
		if (other != probed && is_class_bound(&other->open->fault) &&
		    other->open->fault.diagnosis.detail == fault->diagnosis.detail &&
		    other->entry && (!found || other->entry->basis == BASIS_STORM))
			found = other;
	return found;
}

static bool has_own_queue(const struct docket *docket, const struct fault *fault)
{
	for (struct suspect_walk walk = {0};
	     suspects_next_link(docket->topology, &fault->suspects, &walk);)
		if (fault->suspects.list[walk.suspect].type != COMPONENT_SWITCH &&
		    signs_show_congestion(&docket->signs, walk.link, docket->now_ns) &&
		    !sign_stands_out(&docket->signs.links[walk.link], SIGN_PAUSED, docket->now_ns))
			return true;
	return false;
}

/* Among many victims, probes can put a loss beside its place. Its class or its path then tells. */
static uint32_t victim_beside(struct docket *docket, const struct probed_fault *probed)
{
	const struct fault *fault = &probed->open->fault;
	const struct probed_fault *fellow = docket_fellow_of_class(docket, probed);
	const struct path *path = &fault->example.path;

	if (fellow && fellow->anchor != NONE && is_victim(docket, probed, fellow->anchor))
		return fellow->anchor;
	if (has_own_queue(docket, fault) || docket_awaits_recalled(docket, probed))
		return NONE;
	for (unsigned i = 0; fault->has_example && !fault_is_total(fault) && i < path->n_hops;
	     i++) {
		struct link_span span =
			path->hops[i].segment == NONE || fault->example.seen >> i
				? (struct link_span){0}
				: topology_segment_links(docket->topology, path->hops[i].segment);

		for (uint32_t link = span.first; link < span.first + span.count; link++)
			if (is_victim(docket, probed, link))
				return link;
	}
	return NONE;
}

/* A switch that nothing can enter looks like one that lets nothing leave. */
static uint32_t link_in_storm(struct docket *docket, const struct probed_fault *probed)
{
	const struct fault *fault = &probed->open->fault;
	enum fault_kind kind = fault->diagnosis.kind;

	if (kind == KIND_MTU || kind == KIND_CORRUPTION || kind == KIND_LOOP ||
	    kind == KIND_MISCABLED)
		return NONE;
	for (struct suspect_walk walk = {0};
	     suspects_next_link(docket->topology, &fault->suspects, &walk);) {
		uint32_t reverse = docket->topology->links[walk.link].reverse;

		/* A stalled link passes no probes either, but its ports stay up. */
		if (kind == KIND_DOWN && ports_are_down(&docket->signs, walk.link, docket->now_ns))
			return NONE;
		if (is_victim(docket, probed, walk.link))
			return walk.link;
		if (fault->suspects.list[walk.suspect].type == COMPONENT_SWITCH &&
		    is_victim(docket, probed, reverse))
			return reverse;
	}
	return victim_beside(docket, probed);
}

static bool join_storm(struct docket *docket, struct probed_fault *probed)
{
	uint32_t link = link_in_storm(docket, probed);

	if (link != NONE)
		docket_attach(docket, probed,
		              docket->of_storms[storms_holding(&docket->storms, link) -
		                                docket->storms.list],
		              link);
	return link != NONE;
}

/* Whether it goes on losing probes through a whole reading that shows its link at ease, or
 * without readings once the storm has closed. */
static bool outlasts_its_cause(const struct docket *docket, struct probed_fault *probed)
{
	const struct link_signs *link = &docket->signs.links[probed->anchor];
	uint64_t troubled_ns =
		stamp_ns(MAX_OF(link->paused.until, link->crowded.until)) + LOSS_LAG_NS;
	uint64_t loss_ns = probed->open->loss_ns;

	if (probed->doubt_ns <= troubled_ns)
		probed->doubt_ns = loss_ns > troubled_ns ? loss_ns : 0;
	return probed->doubt_ns && loss_ns > probed->doubt_ns + LOSS_LAG_NS &&
	       elapsed_ns(docket->now_ns, loss_ns) < LOSS_LAG_NS &&
	       ledger_is_active(
		       docket->feeds[probed->open->fault.diagnosis.kind == KIND_LATENCY].ledger,
		       probed->open) &&
	       (!probed->entry || !isnan(sign_value(link, SIGN_SENT, docket->now_ns))) &&
	       !sign_is_awaited(link, SIGN_SENT, probed->doubt_ns, docket->now_ns);
}

static void publish_congestion(struct docket *docket, const struct probed_fault *probed)
{
	const struct fault *found = &probed->open->fault;
	struct docket_entry *entry = probed->entry;
	struct fault fault = entry->fault;
	bool delays = found->diagnosis.kind == KIND_LATENCY;
	/* Loss tells more than delay, and the first of several like faults speaks for them. */
	bool leads = fault.diagnosis.kind != KIND_CONGESTION || (!delays && fault.loss == 0) ||
	             (found->has_example && !fault.has_example);

	if (leads) {
		fault = *found;
		fault.diagnosis = (struct diagnosis){
			.kind = KIND_CONGESTION, .detail = delays ? found->diagnosis.detail : 0};
		fault.probed_at = found->suspects.list[0];
		fault.suspects =
			(struct suspects){{suspect_of_link(docket->topology, entry->link)}, 1};
	}
	fault.quotes = (struct quotes){0};
	docket_publish(docket, entry, &fault, leads);
}

/* The first suspected link that a full queue holds up, and that queue. */
struct holdup {
	uint32_t anchor, queue;
	uint32_t n_links, n_held;
};

static bool counts_harm(const struct docket *docket, uint32_t id)
{
	const struct link_signs *link = &docket->signs.links[id];

	return sign_stands_out(link, SIGN_DISCARDS, docket->now_ns) ||
	       sign_stands_out(link, SIGN_QUEUE_DROPS, docket->now_ns) ||
	       sign_value(link, SIGN_PAUSED, docket->now_ns) >= HARMED_SHARE ||
	       signs_link_notices(&docket->signs, id, true, docket->now_ns);
}

static void look_for_queue(const struct docket *docket, const struct fault *fault, uint32_t link,
                           struct holdup *holdup)
{
	uint32_t queue = storms_bottleneck(&docket->storms, link, onset_ns(fault), docket->now_ns);

	/* A whole class is not lost at a queue that counts no drops and is not paused. */
	if (queue == link && is_class_bound(fault) && !counts_harm(docket, link))
		return;
	holdup->n_held += queue != NONE;
	if (queue != NONE && holdup->queue == NONE) {
		holdup->anchor = link;
		holdup->queue = queue;
	}
}

/* It waits for the error counters, which may yet show a bad cable. */
static bool find_holdup(const struct docket *docket, const struct fault *fault,
                        struct holdup *holdup)
{
	bool of_switch = false;

	*holdup = (struct holdup){.queue = NONE};
	for (struct suspect_walk walk = {0};
	     suspects_next_link(docket->topology, &fault->suspects, &walk);) {
		if (fault->diagnosis.kind != KIND_LATENCY &&
		    sign_is_awaited(&docket->signs.links[walk.link], SIGN_ERRORS, onset_ns(fault),
		                    docket->now_ns))
			return false;
		holdup->n_links++;
		look_for_queue(docket, fault, walk.link, holdup);
		if (fault->suspects.list[walk.suspect].type != COMPONENT_SWITCH)
			continue;
		of_switch = true;
		look_for_queue(docket, fault, docket->topology->links[walk.link].reverse, holdup);
	}
	/* One full queue that pauses nobody does not explain trouble across a switch. */
	return holdup->queue != NONE &&
	       (!of_switch || (holdup->n_held > 1 && 8 * holdup->n_held >= holdup->n_links));
}

/* Several delays on one path blur their places, so a slow probe's whole path counts. */
static bool find_holdup_beside(const struct docket *docket, const struct fault *fault,
                               struct holdup *holdup)
{
	const struct path *path = &fault->example.path;

	for (unsigned i = 0; fault->diagnosis.kind == KIND_LATENCY && i < path->n_hops; i++) {
		if (path->hops[i].segment == NONE)
			continue;

		struct link_span span =
			topology_segment_links(docket->topology, path->hops[i].segment);

		for (uint32_t link = span.first; link < span.first + span.count; link++) {
			*holdup = (struct holdup){.queue = NONE};
			look_for_queue(docket, fault, link, holdup);

			const struct docket_entry *entry =
				docket_find_congestion(docket, holdup->queue);

			if (entry && entry->faulty_ns)
				return true;
		}
	}
	return false;
}

static bool join_congestion(struct docket *docket, struct probed_fault *probed,
                            const struct fault *narrowed)
{
	struct holdup holdup;

	if (!may_be_congestion(&probed->open->fault) ||
	    !(find_holdup(docket, narrowed, &holdup) ||
	      find_holdup_beside(docket, &probed->open->fault, &holdup)))
		return false;

	struct docket_entry *entry = docket_find_congestion(docket, holdup.queue);

	entry = entry ? entry : docket_own_entry(docket, probed, BASIS_CONGESTION);
	entry->link = holdup.queue;
	docket_attach(docket, probed, entry, holdup.anchor);
	publish_congestion(docket, probed);
	return true;
}

bool docket_is_part_of_jam(struct docket *docket, struct probed_fault *probed,
                           const struct fault *narrowed)
{
	if (cable_is_to_blame(docket, &probed->open->fault))
		return false;
	if (join_storm(docket, probed))
		return true;
	if (probed->anchor == NONE)
		return join_congestion(docket, probed, narrowed);
	if (outlasts_its_cause(docket, probed))
		return false;
	/* A storm may ease into congestion. */
	if (!probed->entry) {
		if (probed->open->loss_ns + LOSS_LAG_NS > docket->now_ns)
			join_congestion(docket, probed, narrowed);
		return true;
	}
	if (probed->entry->basis == BASIS_STORM)
		return true;
	if (!may_be_congestion(&probed->open->fault))
		return false;
	publish_congestion(docket, probed);
	return true;
}

/* Its probes are those of the victim that lost the most. */
static void borrow_probes(struct docket *docket, const struct docket_entry *entry,
                          struct fault *fault)
{
	const struct probed_fault *probed;

	for (uint32_t at = 0; (probed = docket_next_probed(docket, &at));) {
		const struct fault *victim = &probed->open->fault;

		if (probed->entry != entry || !victim->has_example ||
		    (fault->has_example && victim->loss <= fault->loss))
			continue;
		fault->diagnosis.detail =
			victim->diagnosis.kind == KIND_LATENCY ? victim->diagnosis.detail : 0;
		fault->loss = victim->loss;
		fault->proof =
			(struct proof){.lost = victim->proof.lost, .passed = victim->proof.passed};
		fault->probed_at = victim->suspects.list[0];
		fault->has_example = true;
		fault->example = victim->example;
	}
}

static void publish_storm(struct docket *docket, const struct storm *storm,
                          struct docket_entry *entry)
{
	struct fault fault = {.diagnosis.kind = KIND_PFC_STORM,
	                      .confidence = storm->trail_lost ? LOST_TRAIL_CONFIDENCE
	                                                      : COUNTERS_CONFIDENCE,
	                      .first_seen_ns = storm->since_ns,
	                      .pausing = {.origin = storm->deadlock     ? ORIGIN_DEADLOCK
	                                            : storm->trail_lost ? ORIGIN_UNSEEN
	                                                                : ORIGIN_FOUND,
	                                  .victims = storm->victims}};

	storm_suspects(docket->topology, storm, &fault.suspects);
	borrow_probes(docket, entry, &fault);
	/* A switch's own links are those that it sends on, and the stalled ones lead to it. */
	quotes_gather_link(&docket->signs, storm->ends[0], &fault, docket->now_ns);
	docket_publish(docket, entry, &fault, fault.has_example && !entry->fault.has_example);
}

void docket_review_storms(struct docket *docket)
{
	storms_review(&docket->storms, docket->now_ns);
	for (unsigned i = 0; i < STORMS_MAX; i++) {
		const struct storm *storm = &docket->storms.list[i];
		struct docket_entry **entry = &docket->of_storms[i];

		if (storm->open) {
			*entry = *entry ? *entry : docket_new_entry(docket, BASIS_STORM, NULL);
			publish_storm(docket, storm, *entry);
		} else if (*entry) {
			(*entry)->fault.lapsed = storm->lapsed;
			docket_close(docket, *entry, 0, docket->now_ns);
			*entry = NULL;
		}
	}
}

/* The full queue that has paused a link for three readings or more, or NONE. */
static uint32_t lasting_bottleneck(const struct docket *docket, uint32_t id)
{
	const struct link_signs *link = &docket->signs.links[id];

	if (!(sign_value(link, SIGN_PAUSED, docket->now_ns) >= HARMED_SHARE) ||
	    storms_holding(&docket->storms, id) ||
	    stamp_ns(link->harmed.until - link->harmed.from) <
	            MAX_OF(PAUSES_LAST_NS, sign_span_ns(link, SIGN_PAUSED) * 5 / 2))
		return NONE;

	uint32_t queue =
		storms_bottleneck(&docket->storms, id, stamp_ns(link->harmed.from), docket->now_ns);

	return queue == NONE || sign_stands_out(&docket->signs.links[queue], SIGN_PAUSED,
	                                        docket->now_ns)
	               ? NONE
	               : queue;
}

static void publish_queue(struct docket *docket, struct docket_entry *entry, uint32_t victim)
{
	struct fault fault = entry->fault;

	if (!fault.revision)
		fault = (struct fault){
			.diagnosis.kind = KIND_CONGESTION,
			.confidence = COUNTERS_CONFIDENCE,
			.suspects = {{suspect_of_link(docket->topology, entry->link)}, 1},
			.first_seen_ns = stamp_ns(docket->signs.links[victim].harmed.from)};
	fault.quotes = (struct quotes){0};
	quotes_gather_link(&docket->signs, victim, &fault, docket->now_ns);
	entry->faulty_ns = docket->now_ns;
	docket_publish(docket, entry, &fault, false);
}

/* It stays open for as long as it stands for a ledger's fault. */
static void retire_queue(struct docket *docket, struct docket_entry *entry)
{
	const struct storm *storm = storms_holding(&docket->storms, entry->link);
	const struct docket_entry *successor =
		storm ? docket->of_storms[storm - docket->storms.list] : NULL;

	if (!successor && docket->now_ns < entry->faulty_ns + docket->clear_after_ns)
		return;
	entry->faulty_ns = 0;
	if (docket_has_others(docket, &(struct probed_fault){.entry = entry}))
		return;
	entry->fault.lapsed = !successor && !sign_is_live(&docket->signs.links[entry->link],
	                                                  SIGN_SENT, docket->now_ns);
	docket_close(docket, entry, successor ? successor->fault.id : 0, docket->now_ns);
}

/* Pauses hold up all that shares the paused links, whether or not probes are slow enough to tell.
 */
void docket_review_queues(struct docket *docket)
{
	const struct signs *signs = &docket->signs;
	uint32_t count = 0;

	for (struct docket_entry *entry = docket->entries;
	     entry < docket->entries + docket->n_entries; entry++) {
		if (entry->fault.id && entry->basis == BASIS_CONGESTION && entry->faulty_ns) {
			retire_queue(docket, entry);
			count++;
		}
	}
	for (const uint32_t *link = signs->noted; link < signs->noted + signs->n_noted; link++) {
		uint32_t queue = lasting_bottleneck(docket, *link);
		struct docket_entry *entry =
			queue == NONE ? NULL : docket_find_congestion(docket, queue);
		bool counted = entry && entry->faulty_ns;

		if (queue == NONE ||
		    (counted ? entry->faulty_ns == docket->now_ns : count++ >= DOCKET_QUEUES_MAX))
			continue;
		entry = entry ? entry : docket_new_entry(docket, BASIS_CONGESTION, NULL);
		entry->link = queue;
		publish_queue(docket, entry, *link);
	}
}
