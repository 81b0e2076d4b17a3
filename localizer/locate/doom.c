#include "localizer/locate/doom.h"

#define DOOMING_RATE 0.9

static bool takes_for_sure(const struct open_fault *entry, const struct path_record *record,
                           unsigned hop)
{
	const struct diagnosis *diagnosis = &entry->fault.diagnosis;
	const struct probe_variant *variant = &record->probe.variant;
	enum leg leg = path_leg_of(&record->path, hop);

	if (diagnosis->kind == KIND_MTU)
		return outcome_bytes_on(&record->probe, leg) >= diagnosis->detail;
	if (diagnosis->selection == SELECTS_DSCP)
		return variant->dscp == diagnosis->detail;
	if (diagnosis->selection == SELECTS_PATTERN)
		return leg != LEG_REPLY &&
		       probe_pattern_byte(variant->pattern) == diagnosis->detail;
	return entry->rate > DOOMING_RATE && diagnosis->kind != KIND_MISCABLED;
}

static bool lies_on_path(const struct ledger *ledger, const struct path_record *record)
{
	const struct topology *topology = ledger->health->topology;

	for (unsigned i = hops_through_last(record->seen); i < record->path.n_hops; i++) {
		uint32_t segment = record->path.hops[i].segment;
		struct link_span span = segment == NONE ? (struct link_span){0}
		                                        : topology_segment_links(topology, segment);

		for (uint32_t link = span.first; link < span.first + span.count; link++) {
			struct component holders[COMPONENTS_PER_LINK];

			for (unsigned j = components_of_link(topology, link, holders); j-- > 0;) {
				const struct open_fault *entry = ledger_holder(ledger, holders[j]);

				if (entry && takes_for_sure(entry, record, i) &&
				    ledger_is_active(ledger, entry))
					return true;
			}
		}
	}
	return false;
}

/* A host drops a damaged probe, even where no copy was whole enough to show the damage. */
static bool crossed_corruption(const struct ledger *ledger, const struct path_record *record)
{
	const struct topology *topology = ledger->health->topology;

	for (const struct open_fault *entry = ledger->entries;
	     entry < ledger->entries + ledger->n_entries; entry++) {
		if (!entry->fault.id || entry->fault.diagnosis.kind != KIND_CORRUPTION)
			continue;
		for (const struct hop *hop = record->path.hops;
		     hop < record->path.hops + record->path.n_hops; hop++)
			if (hop->segment == NONE ||
			    suspects_have_link(
				    topology, &entry->fault.suspects,
				    topology_segment_links(topology, hop->segment).first))
				return record->probe.variant.ip_bytes > SMALL_PROBE_BYTES ||
				       hop->segment != NONE;
	}
	return false;
}

static bool may_meet(const struct topology *topology, struct routes *routes, uint32_t from,
                     uint32_t to, struct component suspect)
{
	if (suspect.type == COMPONENT_SWITCH)
		return routes_may_visit(routes, from, to, suspect.id);
	if (suspect.type == COMPONENT_CABLE &&
	    routes_may_cross(routes, from, to, topology->links[suspect.id].reverse))
		return true;
	return (suspect.type == COMPONENT_LINK || suspect.type == COMPONENT_CABLE) &&
	       routes_may_cross(routes, from, to, suspect.id);
}

static bool lies_between(const struct ledger *ledger, struct routes *routes,
                         const struct path_record *record, unsigned hop, uint32_t from, uint32_t to)
{
	for (const struct open_fault *entry = ledger->entries;
	     entry < ledger->entries + ledger->n_entries; entry++)
		if (ledger_is_from_losses(entry) && !entry->routed_around &&
		    (entry->rate > 0.5 || takes_for_sure(entry, record, hop)) &&
		    ledger_is_active(ledger, entry) &&
		    may_meet(ledger->health->topology, routes, from, to,
		             entry->fault.suspects.list[0]))
			return true;
	return false;
}

/* A flow that was rehashed into a black hole leaves no copy to correct its remembered path. */
static bool lies_on_other_path(const struct ledger *ledger, struct routes *routes,
                               const struct path_record *record)
{
	const struct topology *topology = ledger->health->topology;
	unsigned hop = MAX_OF(hops_through_last(record->seen), 1);

	if (hop >= record->path.n_hops)
		return false;

	uint32_t to = blame_destination(topology, record, path_leg_of(&record->path, hop));

	return lies_between(ledger, routes, record, hop, record->path.hops[hop - 1].to, to) ||
	       (!record->seen &&
	        lies_between(ledger, routes, record, hop, to, record->path.hops[0].to));
}

bool doom_may_await(const struct ledger *ledger, struct routes *routes,
                    const struct path_record *record)
{
	const struct topology *topology = ledger->health->topology;
	const struct hop *hops = record->path.hops;

	for (unsigned i = MAX_OF(hops_through_last(record->seen), 1); i < record->path.n_hops;
	     i++) {
		/* A reply is taken to start at the switch before its host. */
		uint32_t from =
			hops[i - 1 - (i > 1 && !topology_is_switch(topology, hops[i - 1].to))].to;

		if (hops[i].segment == NONE && topology_is_switch(topology, from) &&
		    topology_is_switch(topology, hops[i].to) &&
		    lies_between(ledger, routes, record, i, from, hops[i].to))
			return true;
	}
	return false;
}

bool doom_awaited(const struct ledger *ledger, struct routes *routes,
                  const struct path_record *record)
{
	return lies_on_path(ledger, record) || crossed_corruption(ledger, record) ||
	       (record->outdated && !record->unstable &&
	        lies_on_other_path(ledger, routes, record));
}
