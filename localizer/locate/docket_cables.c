#include "localizer/locate/docket_parts.h"
#include "localizer/locate/ports.h"

static bool is_of_cable(const struct docket *docket, const struct docket_entry *entry,
                        const struct fault *fault)
{
	enum fault_kind kind = fault->diagnosis.kind;

	return (kind == KIND_LOSS || fault_is_total(fault)) &&
	       (fault->suspects.count == 1 || !entry->fault.warning) &&
	       suspects_share_link(docket->topology, &entry->fault.suspects, &fault->suspects);
}

void docket_take_over_cables(struct docket *docket, struct probed_fault *probed,
                             const struct fault *fault)
{
	for (uint32_t i = docket->n_cables; i-- > 0;) {
		struct docket_entry *entry = docket->of_cables[i];

		if (!is_of_cable(docket, entry, fault))
			continue;
		docket->of_cables[i] = docket->of_cables[--docket->n_cables];
		if (probed->entry && probed->entry->basis == BASIS_PROBES) {
			docket_close(docket, entry, probed->entry->fault.id, docket->now_ns);
		} else {
			entry->basis = BASIS_PROBES;
			docket_attach(docket, probed, entry, NONE);
		}
	}
}

static void watch_cable(struct docket *docket, struct docket_entry *entry, uint32_t link)
{
	entry->basis = BASIS_PORTS;
	entry->link = component_cable(docket->topology, link).id;
	entry->faulty_ns = docket->now_ns;
	docket->of_cables[docket->n_cables++] = entry;
}

bool docket_falls_to_ports(struct docket *docket, struct docket_entry *entry)
{
	const struct suspects *suspects = &entry->fault.suspects;
	struct fault fault;

	if (!docket_reviews(docket, &entry->fault) || suspects->count != 1 ||
	    suspects->list[0].type > COMPONENT_CABLE || docket->n_cables == DOCKET_CABLES_MAX ||
	    ports_judge(&docket->signs, suspects->list[0].id, &fault, docket->now_ns) !=
	            PORTS_FAULTY)
		return false;
	watch_cable(docket, entry, suspects->list[0].id);
	docket_publish(docket, entry, &fault, false);
	return true;
}

const struct probed_fault *docket_probed_on(const struct docket *docket, unsigned feed,
                                            struct component component)
{
	const struct ledger *ledger = docket->feeds[feed].ledger;
	const struct open_fault *open = ledger_holder(ledger, component);

	return open ? &docket->feeds[feed].faults[open - ledger->entries] : NULL;
}

struct docket_entry *docket_entry_of_cable(const struct docket *docket, uint32_t link)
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
			const struct probed_fault *probed = docket_probed_on(docket, 0, holders[i]);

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
		docket_publish(docket, entry, &fault, false);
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
		docket_publish(docket, entry, &fault, false);
		return false;
	}
	entry->fault.lapsed = lapsed;
	docket_close(docket, entry, 0, docket->now_ns);
	return true;
}

void docket_review_cables(struct docket *docket)
{
	const struct signs *signs = &docket->signs;
	struct fault fault;

	for (uint32_t i = docket->n_cables; i-- > 0;)
		if (review_cable(docket, docket->of_cables[i]))
			docket->of_cables[i] = docket->of_cables[--docket->n_cables];
	for (uint32_t i = 0; i < signs->n_noted && docket->n_cables < DOCKET_CABLES_MAX; i++) {
		uint32_t link = signs->noted[i];

		if (ports_judge(signs, link, &fault, docket->now_ns) != PORTS_FAULTY ||
		    is_spoken_for(docket, &fault.suspects) || docket_entry_of_cable(docket, link))
			continue;

		struct docket_entry *entry = docket_new_entry(docket, BASIS_PORTS, NULL);

		watch_cable(docket, entry, link);
		docket_publish(docket, entry, &fault, true);
	}
}
