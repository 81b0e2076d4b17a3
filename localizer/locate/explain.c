#include "localizer/locate/explain.h"

#include <math.h>

#include "localizer/locate/solver.h"

#define DOOMING_RATE 0.9
#define CHANCE_MARGIN 2

/* The chance that a fault takes a probe that crosses it with so many bytes. */
static double harm(const struct open_fault *entry, const struct outcome *probe, uint32_t bytes,
                   bool with_payload)
{
	const struct diagnosis *diagnosis = &entry->fault.diagnosis;

	if (diagnosis->kind == KIND_MISCABLED ||
	    (probe->result == RESULT_DAMAGED && diagnosis->kind != KIND_CORRUPTION))
		return 0;
	if (diagnosis->kind == KIND_MTU) {
		if (!with_payload || bytes <= entry->search.passing ||
		    !outcome_is_large_at(probe, bytes))
			return 0;
		return bytes >= diagnosis->detail ? 1 : 0.5;
	}
	if (diagnosis->selection == SELECTS_DSCP)
		return probe->variant.dscp == diagnosis->detail;
	if (diagnosis->selection == SELECTS_PATTERN)
		return with_payload &&
		       probe_pattern_byte(probe->variant.pattern) == diagnosis->detail;
	return entry->rate;
}

static bool takes_for_sure(const struct open_fault *entry, const struct path_record *record,
                           unsigned hop)
{
	enum leg leg = path_leg_of(&record->path, hop);

	return harm(entry, &record->probe, outcome_bytes_on(&record->probe, leg),
	            leg != LEG_REPLY) > DOOMING_RATE;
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

static bool lies_between(const struct ledger *ledger, struct routes *routes,
                         const struct path_record *record, unsigned hop, uint32_t from, uint32_t to)
{
	for (const struct open_fault *entry = ledger->entries;
	     entry < ledger->entries + ledger->n_entries; entry++)
		if (ledger_is_from_losses(entry) && !entry->routed_around &&
		    (entry->rate > 0.5 || takes_for_sure(entry, record, hop)) &&
		    ledger_is_active(ledger, entry) &&
		    routes_may_meet(routes, from, to, entry->fault.suspects.list[0]))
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

	enum leg leg = path_leg_of(&record->path, hop);
	uint32_t to = blame_destination(topology, record, leg);

	return lies_between(ledger, routes, record, hop, record->path.hops[hop - 1].to, to) ||
	       ((!record->seen || (leg == LEG_BARE && record->probe.key.nic != NONE)) &&
	        lies_between(ledger, routes, record, hop, to, record->path.hops[0].to));
}

bool explain_may_be_doomed(const struct ledger *ledger, struct routes *routes,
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

bool explain_is_doomed(const struct ledger *ledger, struct routes *routes,
                       const struct path_record *record)
{
	return lies_on_path(ledger, record) || (record->outdated && !record->unstable &&
	                                        lies_on_other_path(ledger, routes, record));
}

static bool corrupts(const struct open_fault *entry)
{
	return entry->fault.id && entry->fault.diagnosis.kind == KIND_CORRUPTION;
}

static bool may_have_crossed(const struct topology *topology, struct routes *routes,
                             const struct path_record *record, const struct suspects *suspects)
{
	const struct hop *hops = record->path.hops;

	for (unsigned i = 1; i < record->path.leg_starts[LEG_REPLY]; i++)
		if (hops[i].segment == NONE
		            ? routes_may_meet(routes, hops[i - 1].to, hops[i].to, suspects->list[0])
		            : suspects_have_link(
				      topology, suspects,
				      topology_segment_links(topology, hops[i].segment).first))
			return true;
	return false;
}

/* A host drops a damaged probe, even where no copy was whole enough to show the damage. */
static double chance_of_hidden_damage(const struct ledger *ledger, struct routes *routes,
                                      const struct loss *loss)
{
	uint32_t nic = loss->record.probe.key.nic;
	const struct hit *target =
		nic != NONE && loss_is_large(loss)
			? loss_find_hit(loss, (struct component){COMPONENT_NIC, nic})
			: NULL;
	double chance = 0;

	for (uint32_t i = 0; target && i < ledger->n_entries; i++)
		if (corrupts(&ledger->entries[i]) &&
		    may_have_crossed(ledger->health->topology, routes, &loss->record,
		                     &ledger->entries[i].fault.suspects))
			chance += fmin(CHANCE_MARGIN * ledger->entries[i].rate, 1) *
			          fmin(target->weight, 1);
	return chance;
}

/* A lossy switch loses its own copies too, and the probe then seems to have died before it. */
static double chance_just_beyond(const struct ledger *ledger, const struct hit *hit)
{
	if (hit->component.type != COMPONENT_LINK)
		return 0;

	uint32_t next = ledger->health->topology->links[hit->component.id].to;
	const struct open_fault *entry =
		ledger_holder(ledger, (struct component){COMPONENT_SWITCH, next});

	return entry && ledger_is_active(ledger, entry)
	               ? fmin(CHANCE_MARGIN * hit->weight, 1) * entry->rate * entry->rate
	               : 0;
}

double explain_loss(const struct ledger *ledger, struct routes *routes, const struct loss *loss,
                    struct open_fault **owner)
{
	double chance = chance_of_hidden_damage(ledger, routes, loss), likeliest = 0;
	bool repeats = loss->record.probe.retries && !loss->record.unstable;

	*owner = NULL;
	for (const struct hit *hit = loss->hits; hit < loss->hits + loss->n_hits; hit++) {
		struct open_fault *entry = ledger_holder(ledger, hit->component);

		chance += chance_just_beyond(ledger, hit);
		if (!entry || !ledger_is_active(ledger, entry))
			continue;

		double rate = harm(
			entry, &loss->record.probe,
			blame_bytes_at(ledger->health->topology, &loss->record, hit->component),
			hit->payload_weight > 0);

		chance += fmin(CHANCE_MARGIN * hit->weight, 1) * rate;
		/* A retry takes the same way, so a black hole that may have taken its probe takes
		 * it too. */
		if (repeats && hit->guessed && hit->weight >= BLAMED_WEIGHT_MIN &&
		    (rate > DOOMING_RATE || entry->fault.diagnosis.selection == SELECTS_FLOWS))
			chance = fmax(chance, 1);
		if (EXPLAINED_MARGIN * hit->weight >= loss->top_weight &&
		    hit->weight * rate > likeliest) {
			likeliest = hit->weight * rate;
			*owner = entry;
		}
	}
	return chance;
}

bool explain_damaged_copy(const struct ledger *ledger, struct routes *routes,
                          const struct path_record *record)
{
	const struct hop *hops = record->path.hops;
	unsigned first = MAX_OF(hops_through_last(record->seen), 1);

	for (uint32_t i = 0; i < ledger->n_entries; i++)
		for (unsigned hop = first;
		     corrupts(&ledger->entries[i]) && hop < MIN_OF(first + 2, record->path.n_hops);
		     hop++)
			if (topology_is_switch(ledger->health->topology, hops[hop].to) &&
			    routes_may_meet(routes, hops[hop].to, hops[0].to,
			                    ledger->entries[i].fault.suspects.list[0]))
				return true;
	return false;
}
