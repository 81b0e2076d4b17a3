#include "cli/drill_lab/ring.h"

#include <errno.h>

#include "common/model/routes.h"

#define FIRST_PORT 40000
#define PORTS 20000

static bool has_host(const struct ring *ring, const struct topology *topology, uint32_t host)
{
	for (uint32_t rank = 0; rank < ring->n_ranks; rank++)
		if (topology->nics[ring->nics[rank]].host == host)
			return true;
	return false;
}

/* A NIC on the switch whose host has no rank yet, or NONE. */
static uint32_t free_nic(const struct ring *ring, const struct fabric *fabric, uint32_t id)
{
	const struct topology *topology = fabric->topology;
	const struct node *node = &topology->nodes[id];

	for (const struct link *link = topology->links + node->first_link;
	     link < topology->links + node->first_link + node->n_links; link++)
		if (link->nic != NONE && !fabric_is_server(fabric, link->to) &&
		    !has_host(ring, topology, link->to))
			return link->nic;
	return NONE;
}

/* One rank on each of some leaves, which must be of one plane. */
static void take_leaves(struct ring *ring, const struct fabric *fabric, struct routes *routes,
                        struct random *random)
{
	const struct topology *topology = fabric->topology;
	uint32_t start = random_below(random, topology->n_switches);
	const uint8_t *distances = NULL;

	for (uint32_t i = 0; i < topology->n_switches && ring->n_ranks < RING_LEAVES_MAX; i++) {
		uint32_t id = (start + i) % topology->n_switches, nic = free_nic(ring, fabric, id);

		if (nic == NONE || (distances && distances[id] == ROUTES_UNREACHABLE))
			continue;
		if (!distances)
			distances = routes_distances(routes, id);
		ring->nics[ring->n_ranks++] = nic;
	}
}

/* Gives each rank a successor on its own leaf, while hosts last. */
static void add_neighbours(struct ring *ring, const struct fabric *fabric)
{
	for (uint32_t rank = ring->n_ranks; rank--;) {
		uint32_t nic = free_nic(ring, fabric,
		                        topology_nic_switch(fabric->topology, ring->nics[rank]));

		if (nic == NONE)
			continue;
		for (uint32_t later = ring->n_ranks++; later > rank + 1; later--)
			ring->nics[later] = ring->nics[later - 1];
		ring->nics[rank + 1] = nic;
	}
}

int ring_draw(struct ring *ring, const struct fabric *fabric, struct random *random,
              struct error *error)
{
	struct routes *routes = routes_new(fabric->topology);

	if (!routes)
		return error_set(error, ENOMEM, "out of memory");
	*ring = (struct ring){.first_port = FIRST_PORT + random_below(random, PORTS)};
	take_leaves(ring, fabric, routes, random);
	routes_free(routes);
	if (ring->n_ranks < 2)
		return error_set(
			error, EINVAL,
			"the drill's job needs two hosts on different leaves of one plane");
	add_neighbours(ring, fabric);
	return 0;
}

void ring_draw_pair(const struct ring *ring, const struct topology *topology, struct random *random,
                    uint32_t pair[2])
{
	do {
		pair[0] = random_below(random, ring->n_ranks);
		pair[1] = random_below(random, ring->n_ranks);
	} while (topology_nic_switch(topology, ring->nics[pair[0]]) ==
	         topology_nic_switch(topology, ring->nics[pair[1]]));
}

void ring_swap(struct ring *ring, const uint32_t pair[2])
{
	uint32_t nic = ring->nics[pair[0]];

	ring->nics[pair[0]] = ring->nics[pair[1]];
	ring->nics[pair[1]] = nic;
}

struct transfer *ring_start(const struct ring *ring, const struct fabric *fabric,
                            struct error *error)
{
	struct transfer_plan plan = {.n_flows = ring->n_ranks,
	                             .port = TRANSFER_DEFAULT_PORT,
	                             .duration_ns = TRANSFER_SECONDS_MAX * NS_PER_S,
	                             .step_bytes = RING_STEP_BYTES,
	                             .compute_ns = RING_COMPUTE_NS};

	for (uint32_t rank = 0; rank < ring->n_ranks; rank++)
		plan.flows[rank] = (struct transfer_flow){ring->nics[rank],
		                                          ring->nics[(rank + 1) % ring->n_ranks],
		                                          ring->first_port + rank};
	return transfer_start(fabric, &plan, error);
}
