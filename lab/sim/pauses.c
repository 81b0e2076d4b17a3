#include "lab/sim/pauses.h"

#include <errno.h>
#include <stdlib.h>

#include "common/model/routes.h"

/* Of the time, that a full lossless queue pauses its senders. */
#define CONGESTED_PAUSE_MAX 0.6
#define VICTIM_EASE_MAX 0.4

static uint32_t link_between(const struct topology *topology, uint32_t from, uint32_t to)
{
	uint32_t segment = topology_segment_between(topology, from, to);

	return segment == NONE ? NONE : topology_segment_links(topology, segment).first;
}

static bool closes_square(const struct topology *topology, uint32_t cycle[CYCLE_LINKS])
{
	const struct link *first = &topology->links[cycle[0]];
	const struct node *third = &topology->nodes[topology->links[cycle[1]].to];

	for (cycle[2] = third->first_link; cycle[2] < third->first_link + third->n_links;
	     cycle[2]++) {
		const struct link *link = &topology->links[cycle[2]];

		cycle[3] = link_between(topology, link->to, first->from);
		if (link->nic == NONE && link->to != first->to && cycle[3] != NONE)
			return true;
	}
	return false;
}

bool pauses_find_cycle(const struct topology *topology, uint32_t link, uint32_t cycle[CYCLE_LINKS])
{
	const struct link *first = &topology->links[link];
	const struct node *second = &topology->nodes[first->to];

	cycle[0] = link;
	for (cycle[1] = second->first_link; cycle[1] < second->first_link + second->n_links;
	     cycle[1]++)
		if (topology->links[cycle[1]].nic == NONE &&
		    topology->links[cycle[1]].to != first->from && closes_square(topology, cycle))
			return true;
	return false;
}

uint32_t pauses_first_link(const struct topology *topology, const struct defect *defect)
{
	struct component place = defect->component;

	return place.type == COMPONENT_NIC ? topology_nic_downlink(topology, place.id) : place.id;
}

struct tree {
	struct fabric *fabric;
	const struct defect *defect;
	const uint8_t *tiers;
	struct random random;
	uint32_t bit;
};

/* Traffic goes up and then down, and the probe server sends too little to be paused. */
static bool feeds(const struct tree *tree, const struct link *in, const struct link *out)
{
	const struct topology *topology = tree->fabric->topology;
	bool from_below = in->nic != NONE || tree->tiers[in->from] < tree->tiers[in->to];
	bool goes_up = out->nic == NONE && tree->tiers[out->to] > tree->tiers[out->from];

	return in->from != out->to && !topology->nodes[in->from].probe_server &&
	       (from_below || !goes_up);
}

static void mark(const struct tree *tree, uint32_t link, double share)
{
	tree->fabric->links[link].defects |= tree->bit;
	tree->fabric->links[link].paused = (float)share;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the defect says, which is bounded
static void climb(struct tree *tree, uint32_t link, double share, unsigned depth)
{
	const struct topology *topology = tree->fabric->topology;
	const struct link *out = &topology->links[link];
	const struct node *node = &topology->nodes[out->from];

	if (depth == 0 || !topology_is_switch(topology, out->from))
		return;
	for (uint32_t port = node->first_link; port < node->first_link + node->n_links; port++) {
		uint32_t in = topology->links[port].reverse;
		double ease = VICTIM_EASE_MAX * (2 * random_unit(&tree->random) - 1);

		if (random_unit(&tree->random) >= tree->defect->spread ||
		    !feeds(tree, &topology->links[in], out) ||
		    tree->fabric->links[in].defects & tree->bit)
			continue;
		mark(tree, in, share * (1 - MAX_OF(ease, 0)));
		climb(tree, in, tree->fabric->links[in].paused, depth - 1);
	}
}

int pauses_spread(struct fabric *fabric, const struct defect *defect, uint32_t bit)
{
	uint8_t *tiers = routes_tiers(fabric->topology);
	struct tree tree = {fabric, defect, tiers, {random_mix(fabric->seed ^ bit)}, bit};
	bool deadlock = defect->effect == EFFECT_DEADLOCK,
	     stalls = defect->effect != EFFECT_CONGEST;
	uint32_t first = pauses_first_link(fabric->topology, defect);
	const uint32_t *roots = deadlock ? defect->cycle : &first;
	unsigned n_roots = deadlock ? CYCLE_LINKS : 1;

	if (!tiers)
		return -ENOMEM;
	for (unsigned i = 0; i < n_roots; i++)
		mark(&tree, roots[i], stalls ? 1 : fabric->links[first].paused);
	for (unsigned i = 0; i < n_roots; i++)
		climb(&tree, roots[i],
		      stalls ? 1 : CONGESTED_PAUSE_MAX * (1 - random_unit(&tree.random) / 2),
		      defect->depth);
	free(tiers);
	return 0;
}
