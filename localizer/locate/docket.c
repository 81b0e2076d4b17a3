#include "localizer/locate/docket.h"

#include <errno.h>

#include "localizer/locate/docket_parts.h"
#include "localizer/locate/ports.h"
#include "localizer/locate/quotes.h"

#define REVIEW_INTERVAL_NS (100 * NS_PER_MS)
/* A fabric full of trouble is reviewed less often, so that this takes a small share of the time. */
#define REST_PER_LINK_NS (4 * NS_PER_US)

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

static void review_probed(struct docket *docket, struct probed_fault *probed, bool changed)
{
	struct fault fault = probed->open->fault;

	if (docket_reviews(docket, &fault)) {
		narrow(docket, probed, &fault);
		if (docket_is_part_of_jam(docket, probed, &fault) ||
		    docket_awaits_counters(docket, probed))
			return;
		notice_reroute(docket, probed, &fault);
		docket_take_over_cables(docket, probed, &fault);
	}
	if (docket_awaits_recalled(docket, probed))
		return;
	docket_attach(docket, probed, docket_own_entry(docket, probed, BASIS_PROBES), NONE);
	docket_publish(docket, probed->entry, &fault, changed);
}

static uint32_t published_id(struct docket *docket, uint32_t id)
{
	const struct probed_fault *probed;

	for (uint32_t at = 0; id && (probed = docket_next_probed(docket, &at));)
		if (probed->open->fault.id == id && probed->entry)
			return probed->entry->fault.id;
	return 0;
}

static void withdraw(struct docket *docket, struct probed_fault *probed, const struct fault *closed)
{
	struct docket_entry *entry = probed->entry;
	bool last = entry && (entry->basis == BASIS_PROBES || (entry->basis == BASIS_CONGESTION &&
	                                                       !docket_has_others(docket, probed)));

	*probed = (struct probed_fault){0};
	if (last && (closed->merged_into || !docket_falls_to_ports(docket, entry)))
		docket_close(docket, entry, published_id(docket, closed->merged_into),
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

void docket_tick(struct docket *docket, uint64_t now_ns)
{
	struct probed_fault *probed;

	docket->now_ns = now_ns;
	if (!(docket->signs.any || (docket->recall && docket->recall->count)) ||
	    now_ns < docket->review_ns)
		return;
	docket->review_ns = now_ns + REVIEW_INTERVAL_NS + docket->signs.n_noted * REST_PER_LINK_NS;
	signs_prune(&docket->signs, now_ns);
	docket_review_storms(docket);
	docket_review_queues(docket);
	for (uint32_t at = 0; (probed = docket_next_probed(docket, &at));)
		review_probed(docket, probed, false);
	docket_review_cables(docket);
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
			docket_probed_on(docket, i % DOCKET_LEDGERS, holders[i / DOCKET_LEDGERS]);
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
		entry = docket_find_congestion(docket, link);
	if (!entry)
		entry = docket_entry_of_cable(docket, link);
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
