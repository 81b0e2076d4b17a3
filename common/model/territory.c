#include "common/model/territory.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/random.h"
#include "common/model/routes.h"

static void divide_leaves(const struct topology *topology, const bool *inside, const uint8_t *tiers,
                          uint8_t *lots)
{
	uint32_t n_leaves = 0, rank = 0;

	for (uint32_t id = 0; id < topology->n_switches; id++)
		n_leaves += inside[id] && tiers[id] == 0;
	for (uint32_t id = 0; id < topology->n_switches; id++)
		if (inside[id])
			lots[id] = tiers[id] == 0 && n_leaves ? rank++ * LOTS / n_leaves : 0;
}

/* Switches that stand above the same ones choose differently, by their numbers. */
static uint32_t pick_below(const struct topology *topology, const uint8_t *tiers, uint32_t id)
{
	const struct node *node = &topology->nodes[id];
	uint32_t start = random_mix(id + 1) % node->n_links;

	for (uint32_t i = 0; i < node->n_links; i++) {
		uint32_t to = topology->links[node->first_link + (start + i) % node->n_links].to;

		if (topology_is_switch(topology, to) && tiers[to] < tiers[id])
			return to;
	}
	return id;
}

static void divide_above(const struct topology *topology, const bool *inside, const uint8_t *tiers,
                         uint8_t *lots)
{
	bool any = true;

	for (unsigned tier = 1; any && tier < ROUTES_UNREACHABLE; tier++) {
		any = false;
		for (uint32_t id = 0; id < topology->n_switches; id++) {
			if (!inside[id] || tiers[id] != tier)
				continue;
			lots[id] = lots[pick_below(topology, tiers, id)];
			any = true;
		}
	}
}

int territory_divide(const struct plane *plane, const struct topology *topology, uint8_t *lots)
{
	bool *inside = plane_switches(plane, topology);
	uint8_t *tiers = routes_tiers(topology);
	int status = inside && tiers ? 0 : -ENOMEM;

	if (!status) {
		divide_leaves(topology, inside, tiers, lots);
		divide_above(topology, inside, tiers, lots);
	}
	free(inside);
	free(tiers);
	return status;
}

uint32_t territory_switch_of_link(const struct topology *topology, const uint8_t *tiers,
                                  uint32_t link)
{
	uint32_t low = MIN_OF(topology->links[link].from, topology->links[link].to);
	uint32_t high = MAX_OF(topology->links[link].from, topology->links[link].to);

	/* Hosts are numbered after the switches. */
	return topology_is_switch(topology, high) && tiers[high] < tiers[low] ? high : low;
}

unsigned territory_holder(unsigned lot, unsigned n_seats, struct roll_call roll)
{
	unsigned home = territory_home(lot, n_seats);
	unsigned serving = roll.serving & ((1U << n_seats) - 1);

	if (!serving || serving >> home & 1)
		return home;
	for (unsigned skip = lot % __builtin_popcount(serving); skip; skip--)
		serving &= serving - 1;
	return __builtin_ctz(serving);
}
