#include "localizer/locate/outage.h"

#include <errno.h>
#include <stdlib.h>

/* Those last heard of within this time of each other were lost together. */
#define WAVE_NS (2 * NS_PER_S)
/* After the timeout: by then the last probes lost before a return have been reported. */
#define RETURN_MARGIN_NS (400 * NS_PER_MS)
#define REVISION_INTERVAL_NS NS_PER_S

void outage_sort_outward(struct outage *outage)
{
	const struct topology *topology = outage->health->topology;
	uint32_t count = 0;

	for (unsigned depth = 0; count < topology->n_switches; depth++)
		for (uint32_t id = 0; id < topology->n_switches; id++)
			if (outage->health->depths[id] == depth)
				outage->outward[count++] = id;
	for (; count < topology->n_nodes; count++)
		outage->outward[count] = count;
}

int outage_init(struct outage *outage, struct pulses *pulses, struct ledger *ledger)
{
	uint32_t n_nodes = pulses->health->topology->n_nodes;

	*outage = (struct outage){.health = pulses->health,
	                          .pulses = pulses,
	                          .ledger = ledger,
	                          .outward = calloc(n_nodes, sizeof(*outage->outward)),
	                          .members = calloc(n_nodes, sizeof(bool)),
	                          .joining = calloc(n_nodes, sizeof(bool)),
	                          .shadowed = calloc(n_nodes, sizeof(bool)),
	                          .return_ns = calloc(n_nodes, sizeof(*outage->return_ns))};
	if (!outage->outward || !outage->members || !outage->joining || !outage->shadowed ||
	    !outage->return_ns)
		return -ENOMEM;
	outage_sort_outward(outage);
	return 0;
}

void outage_fini(struct outage *outage)
{
	free(outage->return_ns);
	free(outage->joining);
	free(outage->members);
	free(outage->shadowed);
	free(outage->outward);
}

static struct component component_of(const struct outage *outage, uint32_t id)
{
	return (struct component){topology_is_switch(outage->health->topology, id)
	                                  ? COMPONENT_SWITCH
	                                  : COMPONENT_HOST,
	                          id};
}

static bool is_nearer(const struct health *health, uint32_t other, uint32_t id)
{
	return topology_is_switch(health->topology, other) &&
	       (!topology_is_switch(health->topology, id) ||
	        health->depths[other] < health->depths[id]);
}

/*
 * Whether probes come as far as a silent node, so that nothing before it explains its silence. One
 * dead switch starves many behind it, as does the one leaf through which a host may answer.
 */
static bool is_at_edge(const struct outage *outage, uint32_t id)
{
	const struct topology *topology = outage->health->topology;
	const struct node *node = &topology->nodes[id];
	bool is_host = !topology_is_switch(topology, id), reached = false;

	for (uint32_t i = 0; i < node->n_links; i++) {
		uint32_t other = topology->links[node->first_link + i].to;
		const struct pulse *pulse = &outage->pulses->nodes[other];

		if (!is_nearer(outage->health, other, id))
			continue;
		if (outage->shadowed[other] || (is_host && pulse->silent))
			return false;
		reached |= !pulse->silent && (pulse->busy || outage->members[id]);
	}
	return reached;
}

/* Counts the members, or those about to join, and keeps a fair sample of those at the edge. */
static void survey(const struct outage *outage, bool joining, struct fault *verdict)
{
	const struct topology *topology = outage->health->topology;
	struct extent *extent = &verdict->extent;
	struct random random = {0};

	*extent = (struct extent){0};
	verdict->suspects.count = 0;
	for (uint32_t id = 0; id < topology->n_nodes; id++) {
		bool is_switch = topology_is_switch(topology, id);

		if (!(joining ? outage->joining : outage->members)[id])
			continue;
		if (!is_at_edge(outage, id)) {
			extent->cut_off += is_switch;
			continue;
		}
		++*(is_switch ? &extent->switches : &extent->hosts);

		uint32_t place = random_below(&random, extent->switches + extent->hosts);

		if (verdict->suspects.count < SUSPECTS_MAX)
			suspects_add(&verdict->suspects, component_of(outage, id));
		else if (place < SUSPECTS_MAX)
			verdict->suspects.list[place] = component_of(outage, id);
	}
	verdict->diagnosis.kind = extent->switches ? KIND_BLACKHOLE : KIND_UNREACHABLE;
}

/* The hosts of one leaf are more likely that leaf's fault. */
static bool is_massive(const struct topology *topology, const struct fault *verdict)
{
	const struct suspects *suspects = &verdict->suspects;
	bool several_leaves = false;

	for (uint32_t i = 1; i < suspects->count; i++)
		several_leaves |= topology_first_switch(topology, suspects->list[i].id) !=
		                  topology_first_switch(topology, suspects->list[0].id);
	return verdict->extent.switches >= OUTAGE_SWITCHES_MIN ||
	       (verdict->extent.hosts >= OUTAGE_HOSTS_MIN && several_leaves);
}

/* Whether a node lies right behind the outage, as seen from the prober, or else right before it. */
static bool is_beside(const struct outage *outage, uint32_t id, bool behind)
{
	const struct topology *topology = outage->health->topology;
	const struct link *links = &topology->links[topology->nodes[id].first_link];

	for (uint32_t i = 0; i < topology->nodes[id].n_links; i++)
		if ((outage->members[links[i].to] || outage->joining[links[i].to]) &&
		    is_nearer(outage->health, links[i].to, id) == behind)
			return true;
	return false;
}

static bool may_join(const struct outage *outage, uint32_t id)
{
	if (!outage->pulses->nodes[id].silent || outage->members[id])
		return false;
	if (!topology_is_switch(outage->health->topology, id))
		return is_at_edge(outage, id);
	return outage->shadowed[id] || is_at_edge(outage, id) || is_beside(outage, id, true);
}

/* Marks those that may join and were still heard of at a time. Returns the latest sign of them. */
static uint64_t mark_since(struct outage *outage, uint64_t since_ns)
{
	uint64_t latest_ns = 0;

	for (uint32_t at = 0; at < outage->health->topology->n_nodes; at++) {
		uint32_t id = outage->outward[at];
		uint64_t sign_ns = outage->pulses->nodes[id].sign_ns;

		outage->joining[id] = sign_ns >= since_ns && may_join(outage, id);
		if (outage->joining[id])
			latest_ns = MAX_OF(latest_ns, sign_ns);
	}
	return latest_ns;
}

static bool touches_member(const struct outage *outage, struct component suspect)
{
	const struct topology *topology = outage->health->topology;

	if (suspect.type == COMPONENT_SWITCH || suspect.type == COMPONENT_HOST)
		return outage->members[suspect.id] || is_beside(outage, suspect.id, false);

	const struct link *link = &topology->links[component_link(topology, suspect, 0)];

	return outage->members[link->from] || outage->members[link->to];
}

/* The inquiry may have been quicker about a few. Older faults there are still their own. */
static void take_over_faults(struct outage *outage, uint64_t now_ns)
{
	struct ledger *ledger = outage->ledger;

	for (struct open_fault *entry = ledger->entries;
	     entry < ledger->entries + ledger->n_entries; entry++) {
		if (!ledger_is_from_losses(entry) ||
		    entry->fault.located_ns + WAVE_NS < outage->wave_ns ||
		    entry->fault.located_ns > outage->wave_ns + WAVE_NS ||
		    !touches_member(outage, entry->fault.suspects.list[0]))
			continue;
		entry->fault.merged_into = outage->entry->fault.id;
		ledger_close(ledger, entry, now_ns);
	}
}

/* Takes in a wave that is massive itself, or is the slower part of the latest one. */
static bool admit(struct outage *outage)
{
	const struct topology *topology = outage->health->topology;
	uint64_t wave_ns = mark_since(outage, 0);
	struct fault wave;

	if (!wave_ns)
		return false;
	mark_since(outage, elapsed_ns(wave_ns, WAVE_NS));
	survey(outage, true, &wave);
	if (is_massive(topology, &wave))
		outage->wave_ns = wave_ns;
	else if (!outage->entry || wave_ns > outage->wave_ns + WAVE_NS ||
	         wave_ns + WAVE_NS < outage->wave_ns)
		return false;
	for (uint32_t id = 0; id < topology->n_nodes; id++)
		outage->members[id] |= outage->joining[id];
	return true;
}

static void release(struct outage *outage, uint32_t id)
{
	outage->members[id] = false;
	outage->return_ns[id] = 0;
	if (outage->entry)
		ledger_hold(outage->ledger, outage->entry, component_of(outage, id), false);
}

/* Returns true if it has left. */
static bool follow_member(struct outage *outage, uint32_t id, uint64_t now_ns)
{
	const struct pulse *pulse = &outage->pulses->nodes[id];
	uint64_t *return_ns = &outage->return_ns[id];

	if (pulse->silent)
		*return_ns = 0;
	else if (!*return_ns)
		*return_ns =
			now_ns + outage->pulses->planes[pulse->plane].timeout_ns + RETURN_MARGIN_NS;
	if (!*return_ns || now_ns < *return_ns)
		return false;
	release(outage, id);
	return true;
}

static void cast_shadow(struct outage *outage)
{
	const struct topology *topology = outage->health->topology;

	memcpy(outage->shadowed, outage->members, topology->n_nodes * sizeof(bool));
	for (uint32_t at = 0; at < topology->n_switches; at++) {
		uint32_t id = outage->outward[at];
		const struct link *links = &topology->links[topology->nodes[id].first_link];

		for (uint32_t i = 0; outage->shadowed[id] && i < topology->nodes[id].n_links; i++)
			outage->shadowed[links[i].to] |= is_nearer(outage->health, id, links[i].to);
	}
}

/* Those that are still silent get faults of their own. */
static void disband(struct outage *outage)
{
	for (uint32_t id = 0; id < outage->health->topology->n_nodes; id++)
		if (outage->members[id])
			release(outage, id);
	cast_shadow(outage);
}

static void open_fault(struct outage *outage, uint64_t now_ns)
{
	const struct pulse *first = &outage->pulses->nodes[outage->verdict.suspects.list[0].id];

	outage->verdict.confidence = outage->verdict.loss = 1;
	outage->verdict.first_seen_ns =
		elapsed_ns(first->sign_ns, outage->pulses->planes[first->plane].timeout_ns);
	outage->entry = ledger_open(outage->ledger, &outage->verdict, 1, now_ns);
	outage->published_ns = outage->massive_ns = now_ns;
}

/* The ledger's holders tell the vigil and the reports that a member's links are accounted for. */
static void note_members(struct outage *outage, uint64_t now_ns)
{
	cast_shadow(outage);
	survey(outage, false, &outage->verdict);
	if (!outage->entry && is_massive(outage->health->topology, &outage->verdict))
		open_fault(outage, now_ns);
	if (!outage->entry) {
		disband(outage);
		return;
	}
	take_over_faults(outage, now_ns);
	for (uint32_t id = 0; id < outage->health->topology->n_nodes; id++)
		if (outage->members[id])
			ledger_hold(outage->ledger, outage->entry, component_of(outage, id), true);
}

static void publish(struct outage *outage, uint64_t now_ns)
{
	const struct extent *extent = &outage->verdict.extent;

	if (is_massive(outage->health->topology, &outage->verdict)) {
		outage->massive_ns = now_ns;
		if (now_ns >= outage->published_ns + REVISION_INTERVAL_NS &&
		    memcmp(extent, &outage->entry->fault.extent, sizeof(*extent)) != 0) {
			ledger_revise(outage->ledger, outage->entry, &outage->verdict, 1);
			outage->published_ns = now_ns;
		}
	} else if (now_ns >= outage->massive_ns + outage->ledger->clear_after_ns) {
		disband(outage);
		ledger_close(outage->ledger, outage->entry, now_ns);
		outage->entry = NULL;
		return;
	}
	/* Whether routing has gone around it or not, its cables need no vigil. */
	outage->entry->routed_around = true;
	ledger_note_loss(outage->ledger, outage->entry);
}

void outage_recall(struct outage *outage, struct open_fault *entry)
{
	const struct suspects *suspects = &entry->fault.suspects;

	outage->entry = entry;
	outage->verdict = entry->fault;
	outage->verdict.recalled = false;
	outage->published_ns = outage->massive_ns = outage->ledger->ticked_ns;
	entry->routed_around = true;
	for (uint32_t i = 0; i < suspects->count; i++) {
		if (suspects->list[i].type < COMPONENT_HOST)
			continue;
		outage->members[suspects->list[i].id] = true;
		outage->pulses->nodes[suspects->list[i].id].silent = true;
		ledger_hold(outage->ledger, entry, suspects->list[i], true);
	}
	cast_shadow(outage);
}

bool outage_review(struct outage *outage, uint64_t now_ns)
{
	bool changed = false, any_silent = false;

	for (uint32_t id = 0; id < outage->health->topology->n_nodes; id++) {
		outage->joining[id] = false;
		if (outage->members[id])
			changed |= follow_member(outage, id, now_ns);
		else
			any_silent |= outage->pulses->nodes[id].silent;
	}

	bool grown = any_silent && admit(outage);

	if (grown || changed)
		note_members(outage, now_ns);
	if (outage->entry)
		publish(outage, now_ns);
	return grown && outage->entry;
}

bool outage_explains(const struct outage *outage, const struct path_record *record)
{
	const struct path *path = &record->path;

	if (!outage->entry)
		return false;
	for (unsigned i = MAX_OF(hops_through_last(record->seen), 1); i < path->n_hops; i++) {
		uint32_t from = path->hops[i - 1].to, to = path->hops[i].to;
		bool any_way = path->hops[i].segment == NONE || record->outdated;
		const bool *harmful = any_way ? outage->shadowed : outage->members;

		if (harmful[from] || harmful[to])
			return true;
	}
	return false;
}
