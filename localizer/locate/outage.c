#include "localizer/locate/outage.h"

#include <errno.h>
#include <stdlib.h>

#define REVIEW_INTERVAL_NS (50 * NS_PER_MS)
#define KEPT_PER_REVIEW 0.99F
/* One probe gives a switch up to four signs of life, and a host one. */
#define SWITCH_SIGNS_MISSED 64
#define HOST_SIGNS_MISSED 12
#define SILENT_AFTER_NS (100 * NS_PER_MS)
/* With less of its usual traffic, a switch may have nothing to pass on. */
#define BUSY_SHARE 0.2F
/* Those last heard of within this time of each other were lost together. */
#define WAVE_NS (2 * NS_PER_S)
/* After the timeout: by then the last probes lost before a return have been reported. */
#define RETURN_MARGIN_NS (400 * NS_PER_MS)
#define REVISION_INTERVAL_NS NS_PER_S

/* A node's signs of life: passes and copies. Probes measure time, so a pause of ours is none. */
struct pulse {
	uint32_t count;
	float signs, probes; /* up to its latest sign, with older ones counting ever less */
	float idle;          /* probes since */
	uint64_t sign_ns;
	uint64_t return_ns; /* of a member: when it leaves, or 0 while it is silent */
	uint8_t plane;
	bool busy, silent;
	bool joining;
};

static uint32_t first_switch(const struct topology *topology, uint32_t id)
{
	const struct node *node = &topology->nodes[id];

	if (topology_is_switch(topology, id))
		return id;
	return node->n_links ? topology->links[node->first_link].to : NONE;
}

static int assign_planes(struct outage *outage)
{
	const struct topology *topology = outage->health->topology;

	for (unsigned plane = outage->n_planes; plane-- > 1;) {
		bool *switches = plane_switches(&outage->planes[plane], topology);

		if (!switches)
			return -ENOMEM;
		for (uint32_t id = 0; id < topology->n_nodes; id++)
			if (first_switch(topology, id) < topology->n_switches &&
			    switches[first_switch(topology, id)])
				outage->pulses[id].plane = plane;
		free(switches);
	}
	return 0;
}

static void sort_outward(struct outage *outage)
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

int outage_init(struct outage *outage, const struct health *health, struct ledger *ledger,
                const struct plane *planes, unsigned n_planes)
{
	uint32_t n_nodes = health->topology->n_nodes;

	*outage = (struct outage){.health = health,
	                          .ledger = ledger,
	                          .planes = planes,
	                          .n_planes = n_planes,
	                          .pulses = calloc(n_nodes, sizeof(*outage->pulses)),
	                          .outward = calloc(n_nodes, sizeof(*outage->outward)),
	                          .members = calloc(n_nodes, sizeof(bool)),
	                          .shadowed = calloc(n_nodes, sizeof(bool))};
	if (!outage->pulses || !outage->members || !outage->shadowed || !outage->outward)
		return -ENOMEM;
	sort_outward(outage);
	return assign_planes(outage);
}

void outage_fini(struct outage *outage)
{
	free(outage->pulses);
	free(outage->members);
	free(outage->shadowed);
	free(outage->outward);
}

void outage_void(struct outage *outage)
{
	for (uint32_t id = 0; id < outage->health->topology->n_nodes; id++)
		outage->pulses[id].idle = 0;
}

static struct component component_of(const struct outage *outage, uint32_t id)
{
	return (struct component){topology_is_switch(outage->health->topology, id)
	                                  ? COMPONENT_SWITCH
	                                  : COMPONENT_HOST,
	                          id};
}

static void take_pulse(struct outage *outage, uint32_t id, float probes, uint64_t now_ns)
{
	const struct health *health = outage->health;
	bool is_switch = topology_is_switch(health->topology, id);
	uint32_t count = health->switch_passed[id] + (is_switch ? health->streams[id].copies : 0);
	struct pulse *pulse = &outage->pulses[id];
	float signs = (float)(count - pulse->count);
	float needed = is_switch ? SWITCH_SIGNS_MISSED : HOST_SIGNS_MISSED;

	pulse->count = count;
	pulse->idle += probes;
	pulse->busy = signs > 0 && signs * pulse->probes >= BUSY_SHARE * probes * pulse->signs;
	if (signs == 0) {
		pulse->silent |= pulse->signs >= needed &&
		                 now_ns >= pulse->sign_ns + SILENT_AFTER_NS &&
		                 pulse->idle * pulse->signs >= needed * pulse->probes;
		return;
	}
	/* An outage says nothing of the usual rate. */
	if (!pulse->silent) {
		pulse->signs = pulse->signs * KEPT_PER_REVIEW + signs;
		pulse->probes = pulse->probes * KEPT_PER_REVIEW + pulse->idle;
	}
	pulse->idle = 0;
	pulse->silent = false;
	pulse->sign_ns = now_ns;
}

static bool is_nearer(const struct health *health, uint32_t other, uint32_t id)
{
	return topology_is_switch(health->topology, other) &&
	       (!topology_is_switch(health->topology, id) ||
	        health->depths[other] < health->depths[id]);
}

/*
 * Whether probes come as far as a silent node. One dead switch starves many behind it, and so does
 * the one leaf through which a host with a default route answers.
 */
static bool is_at_edge(const struct outage *outage, uint32_t id)
{
	const struct topology *topology = outage->health->topology;
	const struct node *node = &topology->nodes[id];
	bool is_host = !topology_is_switch(topology, id), reached = false;

	for (uint32_t i = 0; i < node->n_links && (is_host || !reached); i++) {
		uint32_t other = topology->links[node->first_link + i].to;

		if (!is_nearer(outage->health, other, id))
			continue;

		bool works = !outage->members[other] && !outage->pulses[other].silent &&
		             !ledger_holder(outage->ledger, component_of(outage, other));

		if (is_host && !works)
			return false;
		reached |= works && (outage->members[id] || outage->pulses[other].busy);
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

		if (!(joining ? outage->pulses[id].joining : outage->members[id]))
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
}

/* The hosts of one leaf are more likely that leaf's fault. */
static bool is_massive(const struct topology *topology, const struct fault *verdict)
{
	const struct suspects *suspects = &verdict->suspects;
	bool several_leaves = false;

	for (uint32_t i = 1; i < suspects->count; i++)
		several_leaves |= first_switch(topology, suspects->list[i].id) !=
		                  first_switch(topology, suspects->list[0].id);
	return verdict->extent.switches >= OUTAGE_SWITCHES_MIN ||
	       (verdict->extent.hosts >= OUTAGE_HOSTS_MIN && several_leaves);
}

static bool is_behind_outage(const struct outage *outage, uint32_t id)
{
	const struct topology *topology = outage->health->topology;
	const struct link *links = &topology->links[topology->nodes[id].first_link];

	for (uint32_t i = 0; i < topology->nodes[id].n_links; i++)
		if ((outage->members[links[i].to] || outage->pulses[links[i].to].joining) &&
		    is_nearer(outage->health, links[i].to, id))
			return true;
	return false;
}

static bool may_join(const struct outage *outage, uint32_t id)
{
	if (!outage->pulses[id].silent || outage->members[id])
		return false;
	if (!topology_is_switch(outage->health->topology, id))
		return !outage->shadowed[id] && is_at_edge(outage, id);
	return is_at_edge(outage, id) || is_behind_outage(outage, id);
}

/* Marks those that may join and were still heard of at a time. Returns the latest sign of them. */
static uint64_t mark_since(struct outage *outage, uint64_t since_ns)
{
	uint64_t latest_ns = 0;

	for (uint32_t at = 0; at < outage->health->topology->n_nodes; at++) {
		struct pulse *pulse = &outage->pulses[outage->outward[at]];

		pulse->joining =
			pulse->sign_ns >= since_ns && may_join(outage, outage->outward[at]);
		if (pulse->joining)
			latest_ns = MAX_OF(latest_ns, pulse->sign_ns);
	}
	return latest_ns;
}

static bool open_outage(struct outage *outage, const struct fault *wave, uint64_t now_ns)
{
	const struct pulse *first = &outage->pulses[wave->suspects.list[0].id];

	outage->verdict = *wave;
	outage->verdict.first_seen_ns =
		elapsed_ns(first->sign_ns, outage->planes[first->plane].timeout_ns);
	outage->entry = ledger_open(outage->ledger, &outage->verdict, 1, now_ns);
	outage->published_ns = now_ns;
	return outage->entry;
}

static bool touches_member(const struct outage *outage, struct component suspect)
{
	const struct topology *topology = outage->health->topology;

	if (suspect.type == COMPONENT_SWITCH || suspect.type == COMPONENT_HOST)
		return outage->members[suspect.id];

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
		    !touches_member(outage, entry->fault.suspects.list[0]))
			continue;
		entry->fault.merged_into = outage->entry->fault.id;
		ledger_close(ledger, entry, now_ns);
	}
}

static void name_kind(struct fault *verdict)
{
	verdict->diagnosis.kind = verdict->extent.switches ? KIND_BLACKHOLE : KIND_UNREACHABLE;
}

/* Takes in a wave that is massive itself, or is the slower part of the latest one. */
static bool admit(struct outage *outage, uint64_t now_ns)
{
	const struct topology *topology = outage->health->topology;
	uint64_t wave_ns = mark_since(outage, 0);
	struct fault wave = {.confidence = 1, .loss = 1};

	if (!wave_ns)
		return false;
	mark_since(outage, elapsed_ns(wave_ns, WAVE_NS));
	survey(outage, true, &wave);
	name_kind(&wave);
	if (is_massive(topology, &wave)) {
		if (!outage->entry && !open_outage(outage, &wave, now_ns))
			return false;
		outage->wave_ns = wave_ns;
	} else if (!outage->entry || wave_ns > outage->wave_ns + WAVE_NS ||
	           wave_ns + WAVE_NS < outage->wave_ns) {
		return false;
	}
	for (uint32_t id = 0; id < topology->n_nodes; id++)
		outage->members[id] |= outage->pulses[id].joining;
	take_over_faults(outage, now_ns);
	return true;
}

static void release(struct outage *outage, uint32_t id)
{
	outage->members[id] = false;
	outage->pulses[id].return_ns = 0;
	ledger_hold(outage->ledger, outage->entry, component_of(outage, id), false);
}

/* Returns true if it has left. */
static bool follow_member(struct outage *outage, uint32_t id, uint64_t now_ns)
{
	struct pulse *pulse = &outage->pulses[id];

	if (pulse->silent)
		pulse->return_ns = 0;
	else if (!pulse->return_ns)
		pulse->return_ns =
			now_ns + outage->planes[pulse->plane].timeout_ns + RETURN_MARGIN_NS;
	if (!pulse->return_ns || now_ns < pulse->return_ns)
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

/* The ledger's holders tell the vigil and the reports that a member's links are accounted for. */
static void note_members(struct outage *outage)
{
	for (uint32_t id = 0; id < outage->health->topology->n_nodes; id++)
		if (outage->members[id])
			ledger_hold(outage->ledger, outage->entry, component_of(outage, id), true);
	cast_shadow(outage);
	survey(outage, false, &outage->verdict);
	name_kind(&outage->verdict);
}

/* The few that are still silent get faults of their own. */
static void close_outage(struct outage *outage, uint64_t now_ns)
{
	for (uint32_t id = 0; id < outage->health->topology->n_nodes; id++)
		if (outage->members[id])
			release(outage, id);
	cast_shadow(outage);
	ledger_close(outage->ledger, outage->entry, now_ns);
	outage->entry = NULL;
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
		close_outage(outage, now_ns);
		return;
	}
	/* Whether routing has gone around it or not, its cables need no vigil. */
	outage->entry->routed_around = true;
	ledger_note_loss(outage->ledger, outage->entry);
}

bool outage_review(struct outage *outage, unsigned plane, uint64_t now_ns)
{
	const struct topology *topology = outage->health->topology;
	uint32_t uplink = topology->nics[outage->planes[plane].prober_nic].uplink;
	uint32_t probes = outage->health->segments[uplink].passed - outage->probes[plane];
	bool changed = false, any_silent = false;

	if (now_ns < outage->reviewed_ns[plane] + REVIEW_INTERVAL_NS)
		return false;
	outage->reviewed_ns[plane] = now_ns;
	outage->probes[plane] += probes;
	for (uint32_t id = 0; id < topology->n_nodes; id++) {
		if (outage->pulses[id].plane != plane)
			continue;
		take_pulse(outage, id, (float)probes, now_ns);
		if (outage->members[id])
			changed |= follow_member(outage, id, now_ns);
		else
			any_silent |= outage->pulses[id].silent;
	}

	bool grown = any_silent && admit(outage, now_ns);

	if (grown || changed)
		note_members(outage);
	if (outage->entry)
		publish(outage, now_ns);
	return grown;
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
