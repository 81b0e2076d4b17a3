#include "localizer/locate/docket.h"

#include <errno.h>
#include <math.h>

#include "localizer/locate/ports.h"
#include "localizer/locate/quotes.h"

#define REVIEW_INTERVAL_NS (100 * NS_PER_MS)
/* A fabric full of trouble is reviewed less often, so that this takes a small share of the time. */
#define REST_PER_LINK_NS (4 * NS_PER_US)
/* Lost probes are reported this much later than counters may show their cause to have ended. */
#define LOSS_LAG_NS NS_PER_S
#define STORM_PERIODS 3
#define STORM_WAIT_MAX_NS (15 * NS_PER_S)
#define LOST_TRAIL_CONFIDENCE 0.5

int docket_init(struct docket *docket, const struct topology *topology, struct fault_sink sink,
                uint64_t clear_after_ns, uint32_t *next_id)
{
	docket->topology = topology;
	docket->sink = sink;
	docket->clear_after_ns = clear_after_ns;
	docket->next_id = next_id;
	if (signs_init(&docket->signs, topology))
		return -ENOMEM;
	return storms_init(&docket->storms, &docket->signs, clear_after_ns);
}

void docket_fini(struct docket *docket)
{
	storms_fini(&docket->storms);
	signs_fini(&docket->signs);
}

/* Walks the ledgers' open faults. *at starts at 0. */
static struct probed_fault *next_probed(struct docket *docket, uint32_t *at)
{
	while (*at < DOCKET_LEDGERS * OPEN_FAULTS_MAX) {
		struct docket_feed *feed = &docket->feeds[*at / OPEN_FAULTS_MAX];
		uint32_t index = *at % OPEN_FAULTS_MAX;

		*at += feed->ledger && index < feed->ledger->n_entries ? 1
		                                                       : OPEN_FAULTS_MAX - index;
		if (feed->faults[index].open)
			return &feed->faults[index];
	}
	return NULL;
}

static bool has_others(struct docket *docket, const struct probed_fault *probed)
{
	const struct probed_fault *other;

	for (uint32_t at = 0; (other = next_probed(docket, &at));)
		if (other != probed && other->entry == probed->entry)
			return true;
	return false;
}

/* There is room for every ledger's fault, storm and cable at once. */
static struct docket_entry *new_entry(struct docket *docket, enum basis basis,
                                      struct probed_fault *probed)
{
	struct docket_entry *entry = docket->entries;
	bool inherits = probed && !probed->published;

	while (entry->fault.id)
		entry++;
	docket->n_entries = MAX_OF(docket->n_entries, entry - docket->entries + 1);
	*entry = (struct docket_entry){
		.fault = {.id = inherits ? probed->open->fault.id : (*docket->next_id)++,
	                  .first_seen_ns = UINT64_MAX,
	                  .located_ns = docket->now_ns},
		.basis = basis};
	if (probed)
		probed->published = true;
	return entry;
}

static void announce(struct docket *docket, struct docket_entry *entry)
{
	entry->fault.revision++;
	docket->sink.changed(docket->sink.context, &entry->fault);
}

static bool is_news(const struct fault *shown, const struct fault *fault)
{
	return !shown->revision || shown->diagnosis.kind != fault->diagnosis.kind ||
	       shown->warning != fault->warning || shown->outages != fault->outages ||
	       shown->pausing.origin != fault->pausing.origin ||
	       fault->pausing.victims > shown->pausing.victims * 5 / 4 ||
	       !suspects_equal(&shown->suspects, &fault->suspects) ||
	       quotes_are_news(&shown->quotes, &fault->quotes);
}

static bool is_reviewed(const struct docket *docket, const struct fault *fault)
{
	return docket->signs.any && (fault_accuses(fault) || fault->blindness == BLIND_OWN_LINK);
}

/* Adds the counters' quotes to a verdict, and makes it the entry's next revision if it is news. */
static void publish(struct docket *docket, struct docket_entry *entry, struct fault *fault,
                    bool changed)
{
	const struct fault *shown = &entry->fault;

	if (is_reviewed(docket, fault)) {
		quotes_gather(&docket->signs, fault, docket->now_ns);
		quotes_keep(docket->topology, &shown->quotes, fault);
	}
	if (!changed && !is_news(shown, fault))
		return;
	fault->id = shown->id;
	fault->revision = shown->revision;
	fault->open = true;
	fault->first_seen_ns = MIN_OF(fault->first_seen_ns, shown->first_seen_ns);
	fault->located_ns = shown->located_ns;
	entry->fault = *fault;
	announce(docket, entry);
}

static void close_entry(struct docket *docket, struct docket_entry *entry, uint32_t merged_into,
                        uint64_t closed_ns)
{
	struct probed_fault *probed;

	entry->fault.open = false;
	entry->fault.closed_ns = closed_ns;
	entry->fault.merged_into = merged_into;
	announce(docket, entry);
	entry->fault.id = 0;
	for (uint32_t at = 0; (probed = next_probed(docket, &at));)
		if (probed->entry == entry)
			probed->entry = NULL;
}

/* Moves a ledger's fault to an entry, and closes the one that it leaves empty. */
static void attach(struct docket *docket, struct probed_fault *probed, struct docket_entry *entry,
                   uint32_t anchor)
{
	struct docket_entry *old = probed->entry;

	if (old && old != entry && old->basis != BASIS_STORM && !has_others(docket, probed)) {
		entry->fault.first_seen_ns =
			MIN_OF(entry->fault.first_seen_ns, old->fault.first_seen_ns);
		close_entry(docket, old, entry->fault.id, docket->now_ns);
	}
	probed->entry = entry;
	probed->anchor = anchor;
	probed->doubt_ns = 0;
}

/* The entry that a ledger's fault has to itself, or else a new one. */
static struct docket_entry *own_entry(struct docket *docket, struct probed_fault *probed,
                                      enum basis basis)
{
	struct docket_entry *entry = probed->entry;

	if (!entry || entry->basis == BASIS_STORM ||
	    (entry->basis == BASIS_CONGESTION && has_others(docket, probed)))
		return new_entry(docket, basis, probed);
	entry->basis = basis;
	return entry;
}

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
	        probed->open->fault.first_seen_ns + margin_ns >= storm->since_ns);
}

static bool is_class_bound(const struct fault *fault)
{
	return fault->diagnosis.kind == KIND_BLACKHOLE &&
	       fault->diagnosis.selection == SELECTS_DSCP;
}

/* Another published fault that takes the same class, and only that; one of a storm if there is one.
 */
static const struct probed_fault *fellow_of_class(struct docket *docket,
                                                  const struct probed_fault *probed)
{
	const struct fault *fault = &probed->open->fault;
	const struct probed_fault *other, *found = NULL;

	for (uint32_t at = 0; is_class_bound(fault) && (other = next_probed(docket, &at));)
		if (other != probed && is_class_bound(&other->open->fault) &&
		    other->open->fault.diagnosis.detail == fault->diagnosis.detail &&
		    other->entry && (!found || other->entry->basis == BASIS_STORM))
			found = other;
	return found;
}

/* Among many victims, probes can put a loss beside its place. Its class or its path then tells. */
static uint32_t victim_beside(struct docket *docket, const struct probed_fault *probed)
{
	const struct fault *fault = &probed->open->fault;
	const struct probed_fault *fellow = fellow_of_class(docket, probed);
	const struct path *path = &fault->example.path;

	if (fellow && fellow->anchor != NONE && is_victim(docket, probed, fellow->anchor))
		return fellow->anchor;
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
		attach(docket, probed,
		       docket->of_storms[storms_holding(&docket->storms, link) -
		                         docket->storms.list],
		       link);
	return link != NONE;
}

/* Whether it goes on losing probes through a whole reading that shows its link at ease. */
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
	       !isnan(sign_value(link, SIGN_SENT, docket->now_ns)) &&
	       !sign_is_awaited(link, SIGN_SENT, probed->doubt_ns, docket->now_ns);
}

/* A full queue takes a share of the packets, if perhaps of one class only, or makes them wait. */
static bool may_be_congestion(const struct fault *fault)
{
	return fault->diagnosis.kind == KIND_LOSS || fault->diagnosis.kind == KIND_LATENCY ||
	       (fault->diagnosis.selection == SELECTS_DSCP &&
	        fault->diagnosis.kind == KIND_BLACKHOLE);
}

static struct docket_entry *find_congestion(const struct docket *docket, uint32_t queue)
{
	for (const struct docket_entry *entry = docket->entries;
	     entry < docket->entries + docket->n_entries; entry++)
		if (entry->fault.id && entry->basis == BASIS_CONGESTION && entry->link == queue)
			return (struct docket_entry *)entry;
	return NULL;
}

static void publish_congestion(struct docket *docket, const struct probed_fault *probed)
{
	const struct fault *found = &probed->open->fault;
	struct docket_entry *entry = probed->entry;
	struct fault fault = entry->fault;
	bool delays = found->diagnosis.kind == KIND_LATENCY;
	/* Loss tells more than delay, and the first of several like faults speaks for them. */
	bool leads = fault.diagnosis.kind != KIND_CONGESTION || (!delays && fault.loss == 0);

	if (leads) {
		fault = *found;
		fault.diagnosis = (struct diagnosis){
			.kind = KIND_CONGESTION, .detail = delays ? found->diagnosis.detail : 0};
		fault.probed_at = found->suspects.list[0];
		fault.suspects =
			(struct suspects){{suspect_of_link(docket->topology, entry->link)}, 1};
	}
	fault.quotes = (struct quotes){0};
	publish(docket, entry, &fault, leads);
}

/* The first suspected link that a full queue holds up, and that queue. */
struct holdup {
	uint32_t anchor, queue;
	uint32_t n_links, n_held;
};

static void look_for_queue(const struct docket *docket, const struct fault *fault, uint32_t link,
                           struct holdup *holdup)
{
	uint32_t queue =
		storms_bottleneck(&docket->storms, link, fault->first_seen_ns, docket->now_ns);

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
		if (sign_is_awaited(&docket->signs.links[walk.link], SIGN_ERRORS,
		                    fault->first_seen_ns, docket->now_ns))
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

static bool join_congestion(struct docket *docket, struct probed_fault *probed)
{
	struct holdup holdup;

	if (!may_be_congestion(&probed->open->fault) ||
	    !find_holdup(docket, &probed->open->fault, &holdup))
		return false;

	struct docket_entry *entry = find_congestion(docket, holdup.queue);

	entry = entry ? entry : own_entry(docket, probed, BASIS_CONGESTION);
	entry->link = holdup.queue;
	attach(docket, probed, entry, holdup.anchor);
	publish_congestion(docket, probed);
	return true;
}

static bool is_of_cable(const struct docket *docket, const struct docket_entry *entry,
                        const struct fault *fault)
{
	enum fault_kind kind = fault->diagnosis.kind;

	return (kind == KIND_LOSS || fault_is_total(fault)) &&
	       (fault->suspects.count == 1 || !entry->fault.warning) &&
	       suspects_share_link(docket->topology, &entry->fault.suspects, &fault->suspects);
}

/* What counters showed first keeps its id once probes confirm it. */
static void take_over_cables(struct docket *docket, struct probed_fault *probed,
                             const struct fault *fault)
{
	for (uint32_t i = docket->n_cables; i-- > 0;) {
		struct docket_entry *entry = docket->of_cables[i];

		if (!is_of_cable(docket, entry, fault))
			continue;
		docket->of_cables[i] = docket->of_cables[--docket->n_cables];
		if (probed->entry && probed->entry->basis == BASIS_PROBES) {
			close_entry(docket, entry, probed->entry->fault.id, docket->now_ns);
		} else {
			entry->basis = BASIS_PROBES;
			attach(docket, probed, entry, NONE);
		}
	}
}

/* Passes over its parallel links make a link that routing has gone around look repaired. */
static void notice_reroute(const struct docket *docket, const struct probed_fault *probed,
                           struct fault *fault)
{
	struct component *suspect = &fault->suspects.list[0];
	enum fault_kind kind = fault->diagnosis.kind;

	if (fault->suspects.count > 1 || suspect->type > COMPONENT_CABLE ||
	    (kind != KIND_LOSS && kind != KIND_BLACKHOLE) ||
	    !ports_are_down(&docket->signs, suspect->id, docket->now_ns) ||
	    docket->now_ns < probed->open->loss_ns + 2 * LOSS_LAG_NS ||
	    ledger_is_active(docket->feeds[0].ledger, probed->open))
		return;
	fault->diagnosis = (struct diagnosis){.kind = KIND_DOWN};
	*suspect = component_cable(docket->topology, suspect->id);
}

/* Errors that have stopped do not make the other suspects likely again. */
static void narrow(const struct docket *docket, const struct probed_fault *probed,
                   struct fault *fault)
{
	const struct fault *shown = probed->entry ? &probed->entry->fault : NULL;

	quotes_narrow(&docket->signs, fault, docket->now_ns);
	if (!fault->quotes.narrowed_from && shown && shown->quotes.narrowed_from &&
	    shown->suspects.count < fault->suspects.count &&
	    suspects_within(&shown->suspects, &fault->suspects)) {
		fault->quotes.narrowed_from = fault->suspects.count;
		fault->suspects = shown->suspects;
	}
}

static void stand_alone(struct docket *docket, struct probed_fault *probed, bool changed)
{
	struct fault fault = probed->open->fault;

	if (is_reviewed(docket, &fault)) {
		narrow(docket, probed, &fault);
		notice_reroute(docket, probed, &fault);
		take_over_cables(docket, probed, &fault);
	}
	attach(docket, probed, own_entry(docket, probed, BASIS_PROBES), NONE);
	publish(docket, probed->entry, &fault, changed);
}

static bool is_part_of_more(struct docket *docket, struct probed_fault *probed)
{
	if (!is_reviewed(docket, &probed->open->fault) ||
	    cable_is_to_blame(docket, &probed->open->fault))
		return false;
	if (join_storm(docket, probed))
		return true;
	if (probed->anchor == NONE)
		return join_congestion(docket, probed);
	if (outlasts_its_cause(docket, probed))
		return false;
	/* A storm may ease into congestion. */
	if (!probed->entry) {
		if (probed->open->loss_ns + LOSS_LAG_NS > docket->now_ns)
			join_congestion(docket, probed);
		return true;
	}
	if (probed->entry->basis == BASIS_STORM)
		return true;
	if (!may_be_congestion(&probed->open->fault))
		return false;
	publish_congestion(docket, probed);
	return true;
}

static bool is_paused_at(const struct docket *docket, const struct suspects *suspects)
{
	for (struct suspect_walk walk = {0}; suspects_next_link(docket->topology, suspects, &walk);)
		if (sign_value(&docket->signs.links[walk.link], SIGN_PAUSED, docket->now_ns) >=
		    HELD_SHARE)
			return true;
	return false;
}

/*
 * A storm takes a few periods to show in full, and would meanwhile open a fault for each victim. So
 * a new fault waits if its link is paused already, or if it is not the first to take one class. A
 * total black hole never waits.
 */
static bool awaits_a_storm(struct docket *docket, const struct probed_fault *probed)
{
	const struct fault *fault = &probed->open->fault;
	if (probed->published || fault_is_total(fault) || !is_reviewed(docket, fault) ||
	    !(docket->signs.tells_pauses || signs_are_starting(&docket->signs, docket->now_ns)) ||
	    docket->now_ns >
	            fault->located_ns + MIN_OF(STORM_PERIODS * signs_period_ns(&docket->signs),
	                                       STORM_WAIT_MAX_NS))
		return false;
	return is_paused_at(docket, &fault->suspects) || fellow_of_class(docket, probed);
}

static void review_probed(struct docket *docket, struct probed_fault *probed, bool changed)
{
	if (!is_part_of_more(docket, probed) && !awaits_a_storm(docket, probed))
		stand_alone(docket, probed, changed);
}

static uint32_t published_id(struct docket *docket, uint32_t id)
{
	const struct probed_fault *probed;

	for (uint32_t at = 0; id && (probed = next_probed(docket, &at));)
		if (probed->open->fault.id == id && probed->entry)
			return probed->entry->fault.id;
	return 0;
}

static void watch_cable(struct docket *docket, struct docket_entry *entry, uint32_t link)
{
	entry->basis = BASIS_PORTS;
	entry->link = component_cable(docket->topology, link).id;
	entry->faulty_ns = docket->now_ns;
	docket->of_cables[docket->n_cables++] = entry;
}

/* Probes pass again, but the fault stays open if the cable is still down or counting errors. */
static bool falls_to_ports(struct docket *docket, struct docket_entry *entry)
{
	const struct suspects *suspects = &entry->fault.suspects;
	struct fault fault;

	if (!is_reviewed(docket, &entry->fault) || suspects->count != 1 ||
	    suspects->list[0].type > COMPONENT_CABLE || docket->n_cables == DOCKET_CABLES_MAX ||
	    ports_judge(&docket->signs, suspects->list[0].id, &fault, docket->now_ns) !=
	            PORTS_FAULTY)
		return false;
	watch_cable(docket, entry, suspects->list[0].id);
	publish(docket, entry, &fault, false);
	return true;
}

static void withdraw(struct docket *docket, struct probed_fault *probed, const struct fault *closed)
{
	struct docket_entry *entry = probed->entry;
	bool last = entry && (entry->basis == BASIS_PROBES ||
	                      (entry->basis == BASIS_CONGESTION && !has_others(docket, probed)));

	*probed = (struct probed_fault){0};
	if (last && (closed->merged_into || !falls_to_ports(docket, entry)))
		close_entry(docket, entry, published_id(docket, closed->merged_into),
		            closed->closed_ns);
}

static void take_change(void *context, const struct fault *fault)
{
	struct docket_feed *feed = context;
	/* A ledger announces the fault with which its entry begins. */
	const struct open_fault *open = (const struct open_fault *)fault;
	struct probed_fault *probed = &feed->faults[open - feed->ledger->entries];

	if (!fault->open) {
		withdraw(feed->docket, probed, fault);
		return;
	}
	if (!probed->open)
		*probed = (struct probed_fault){.open = open, .anchor = NONE};
	review_probed(feed->docket, probed, true);
}

struct fault_sink docket_feed(struct docket *docket, const struct ledger *ledger)
{
	struct docket_feed *feed = &docket->feeds[docket->feeds[0].ledger != NULL];

	feed->docket = docket;
	feed->ledger = ledger;
	return (struct fault_sink){take_change, feed};
}

/* Its probes are those of the victim that lost the most. */
static void borrow_probes(struct docket *docket, const struct docket_entry *entry,
                          struct fault *fault)
{
	const struct probed_fault *probed;

	for (uint32_t at = 0; (probed = next_probed(docket, &at));) {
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
	publish(docket, entry, &fault, fault.has_example && !entry->fault.has_example);
}

static void review_storms(struct docket *docket)
{
	storms_review(&docket->storms, docket->now_ns);
	for (unsigned i = 0; i < STORMS_MAX; i++) {
		const struct storm *storm = &docket->storms.list[i];
		struct docket_entry **entry = &docket->of_storms[i];

		if (storm->open) {
			*entry = *entry ? *entry : new_entry(docket, BASIS_STORM, NULL);
			publish_storm(docket, storm, *entry);
		} else if (*entry) {
			(*entry)->fault.lapsed = storm->lapsed;
			close_entry(docket, *entry, 0, docket->now_ns);
			*entry = NULL;
		}
	}
}

static const struct probed_fault *probed_on(const struct docket *docket, unsigned feed,
                                            struct component component)
{
	const struct ledger *ledger = docket->feeds[feed].ledger;
	const struct open_fault *open = ledger_holder(ledger, component);

	return open ? &docket->feeds[feed].faults[open - ledger->entries] : NULL;
}

static struct docket_entry *entry_of_cable(const struct docket *docket, uint32_t link)
{
	for (uint32_t i = 0; i < docket->n_cables; i++)
		if (docket->of_cables[i]->link == component_cable(docket->topology, link).id)
			return docket->of_cables[i];
	return NULL;
}

/* Whether a published fault of the probes already speaks of these suspects. */
static bool is_spoken_for(const struct docket *docket, const struct suspects *suspects)
{
	struct component holders[COMPONENTS_PER_LINK];

	for (struct suspect_walk walk = {0};
	     suspects_next_link(docket->topology, suspects, &walk);) {
		for (unsigned i = components_of_link(docket->topology, walk.link, holders);
		     i-- > 0;) {
			const struct probed_fault *probed = probed_on(docket, 0, holders[i]);

			if (probed && probed->entry && probed->entry->basis == BASIS_PROBES &&
			    (holders[i].type > COMPONENT_CABLE ||
			     suspects_have_link(docket->topology, &probed->entry->fault.suspects,
			                        walk.link)))
				return true;
		}
	}
	return false;
}

/* Returns true if it has closed. */
static bool review_cable(struct docket *docket, struct docket_entry *entry)
{
	struct fault fault;
	enum port_finding finding =
		ports_judge(&docket->signs, entry->link, &fault, docket->now_ns);

	if (finding == PORTS_FAULTY) {
		entry->faulty_ns = docket->now_ns;
		publish(docket, entry, &fault, false);
		return false;
	}

	if (ports_are_down(&docket->signs, entry->link, docket->now_ns))
entry->faulty_ns = docket->now_ns;

bool lapsed = finding == PORTS_UNKNOWN ||
	              ports_have_lapsed(&docket->signs, entry->link, docket->now_ns);

	if (docket->now_ns <
	    entry->faulty_ns +
	            (finding == PORTS_UNKNOWN ? SIGNS_LAPSE_NS : docket->clear_after_ns)) {
		fault = entry->fault;
		fault.quotes = (struct quotes){0};
		publish(docket, entry, &fault, false);
		return false;
	}
	entry->fault.lapsed = lapsed;
	close_entry(docket, entry, 0, docket->now_ns);
	return true;
}

static void review_cables(struct docket *docket)
{
	const struct signs *signs = &docket->signs;
	struct fault fault;

	for (uint32_t i = docket->n_cables; i-- > 0;)
		if (review_cable(docket, docket->of_cables[i]))
			docket->of_cables[i] = docket->of_cables[--docket->n_cables];
	for (uint32_t i = 0; i < signs->n_noted && docket->n_cables < DOCKET_CABLES_MAX; i++) {
		uint32_t link = signs->noted[i];

		if (ports_judge(signs, link, &fault, docket->now_ns) != PORTS_FAULTY ||
		    is_spoken_for(docket, &fault.suspects) || entry_of_cable(docket, link))
			continue;

		struct docket_entry *entry = new_entry(docket, BASIS_PORTS, NULL);

		watch_cable(docket, entry, link);
		publish(docket, entry, &fault, true);
	}
}

void docket_tick(struct docket *docket, uint64_t now_ns)
{
	struct probed_fault *probed;

	docket->now_ns = now_ns;
	if (!docket->signs.any || now_ns < docket->review_ns)
		return;
	docket->review_ns = now_ns + REVIEW_INTERVAL_NS + docket->signs.n_noted * REST_PER_LINK_NS;
	signs_prune(&docket->signs, now_ns);
	review_storms(docket);
	for (uint32_t at = 0; (probed = next_probed(docket, &at));)
		review_probed(docket, probed, false);
	review_cables(docket);
}

uint32_t docket_fault_on(const struct docket *docket, uint32_t link, bool *unproven)
{
	const struct storm *storm = storms_holding(&docket->storms, link);
	const struct docket_entry *entry =
		storm ? docket->of_storms[storm - docket->storms.list] : NULL;
	struct component holders[COMPONENTS_PER_LINK];
	unsigned count = components_of_link(docket->topology, link, holders);

	for (unsigned i = 0; i < count * DOCKET_LEDGERS; i++) {
		const struct probed_fault *probed =
			probed_on(docket, i % DOCKET_LEDGERS, holders[i / DOCKET_LEDGERS]);
		const struct fault *fault = probed && probed->entry ? &probed->entry->fault : NULL;

		if (!fault || !fault_accuses(fault))
			continue;
		*unproven = probed->anchor != NONE &&
		            !suspects_have_link(docket->topology, &fault->suspects, link);
		if (!fault->quotes.narrowed_from ||
		    suspects_have_link(docket->topology, &fault->suspects, link))
			return fault->id;
	}
	if (!entry && signs_warning(&docket->signs, link, docket->now_ns) == WARNING_CONGESTED)
		entry = find_congestion(docket, link);
	if (!entry)
		entry = entry_of_cable(docket, link);
	*unproven = entry && (entry->fault.warning ||
	                      !suspects_have_link(docket->topology, &entry->fault.suspects, link));
	return entry ? entry->fault.id : 0;
}

size_t docket_list_open(const struct docket *docket, struct fault *open, size_t room)
{
	size_t count = 0;

	for (uint32_t i = 0; i < docket->n_entries && count < room; i++)
		if (docket->entries[i].fault.id)
			open[count++] = docket->entries[i].fault;
	return count;
}
