#include "common/model/routes.h"

#include <stdlib.h>
#include <string.h>

struct routes {
	const struct topology *topology;
	uint32_t n_tables;
	uint32_t *origins; /* of each table, plus one; 0 while unused */
	uint8_t *tables;
	uint32_t *queue;
};

struct routes *routes_new(const struct topology *topology)
{
	struct routes *routes = calloc(1, sizeof(*routes));
	uint32_t n_switches = topology->n_switches;

	if (!routes)
		return NULL;
	routes->topology = topology;
	routes->n_tables = MIN_OF(n_switches, ROUTES_CACHE_BYTES / n_switches);
	routes->origins = calloc(routes->n_tables, sizeof(*routes->origins));
	routes->tables = calloc(routes->n_tables, n_switches);
	routes->queue = calloc(n_switches, sizeof(*routes->queue));
	if (routes->origins && routes->tables && routes->queue)
		return routes;
	routes_free(routes);
	return NULL;
}

void routes_free(struct routes *routes)
{
	if (!routes)
		return;
	free(routes->origins);
	free(routes->tables);
	free(routes->queue);
	free(routes);
}

/* The first `queued` switches of the queue are at distance 0. */
static void spread(const struct topology *topology, uint32_t *queue, uint32_t queued,
                   uint8_t *distances)
{
	memset(distances, ROUTES_UNREACHABLE, topology->n_switches);
	for (uint32_t i = 0; i < queued; i++)
		distances[queue[i]] = 0;
	for (uint32_t next = 0; next < queued && queued < topology->n_switches; next++) {
		const struct node *node = &topology->nodes[queue[next]];
		uint8_t farther = distances[queue[next]] + 1;

		if (farther == ROUTES_UNREACHABLE)
			break;
		for (uint32_t i = 0; i < node->n_links; i++) {
			uint32_t to = topology->links[node->first_link + i].to;

			if (topology_is_switch(topology, to) &&
			    distances[to] == ROUTES_UNREACHABLE) {
				distances[to] = farther;
				queue[queued++] = to;
			}
		}
	}
}

const uint8_t *routes_distances(struct routes *routes, uint32_t origin)
{
	uint32_t slot = origin % routes->n_tables;
	uint8_t *distances = routes->tables + (size_t)slot * routes->topology->n_switches;

	if (routes->origins[slot] != origin + 1) {
		routes->queue[0] = origin;
		spread(routes->topology, routes->queue, 1, distances);
		routes->origins[slot] = origin + 1;
	}
	return distances;
}

/* Whether going from `from` to `enter`, `hops` more to `leave`, and on to `to` is no detour. */
static bool on_the_way(struct routes *routes, uint32_t from, uint32_t enter, unsigned hops,
                       uint32_t leave, uint32_t to)
{
	unsigned before = routes_distances(routes, enter)[from];
	unsigned after = routes_distances(routes, leave)[to];
	unsigned direct = routes_distances(routes, to)[from];

	return direct != ROUTES_UNREACHABLE && before + hops + after == direct;
}

bool routes_may_cross(struct routes *routes, uint32_t from, uint32_t to, uint32_t link)
{
	const struct link *crossed = &routes->topology->links[link];

	return on_the_way(routes, from, crossed->from, 1, crossed->to, to);
}

bool routes_may_visit(struct routes *routes, uint32_t from, uint32_t to, uint32_t node)
{
	return on_the_way(routes, from, node, 0, node, to);
}

static bool is_leaf(const struct topology *topology, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_links; i++) {
		uint32_t to = topology->links[node->first_link + i].to;

		if (!topology_is_switch(topology, to) && !topology->nodes[to].probe_server)
			return true;
	}
	return strcmp(node->role, "leaf") == 0;
}

uint8_t *routes_tiers(const struct topology *topology)
{
	uint32_t *queue = calloc(topology->n_switches + 1, sizeof(*queue));
	uint8_t *tiers = queue ? malloc(topology->n_switches + 1) : NULL;
	uint32_t n_leaves = 0;

	for (uint32_t id = 0; tiers && id < topology->n_switches; id++)
		if (is_leaf(topology, &topology->nodes[id]))
			queue[n_leaves++] = id;
	if (tiers)
		spread(topology, queue, n_leaves, tiers);
	free(queue);
	return tiers;
}
