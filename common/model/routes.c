#include "common/model/routes.h"

#include <stdlib.h>
#include <string.h>

/* The topology's links again, in a sixteenth of the room, so that a search stays in the cache. */
struct neighbours {
	uint16_t *switches; /* by link: the switch that it leads to, or else its own */
	uint16_t *counts;   /* by node: its links up to the last one to a switch */
};

struct routes {
	const struct topology *topology;
	uint32_t n_tables;
	uint32_t *origins; /* of each table, plus one; 0 while unused */
	uint8_t *tables;
	uint32_t *queue;
	struct neighbours neighbours;
};

static void neighbours_fini(struct neighbours *neighbours)
{
	free(neighbours->switches);
	free(neighbours->counts);
}

/* Returns false when out of memory; neighbours_fini() is due either way. */
static bool neighbours_init(struct neighbours *neighbours, const struct topology *topology)
{
	neighbours->switches = calloc(topology->n_links + 1, sizeof(uint16_t));
	neighbours->counts = calloc(topology->n_nodes, sizeof(uint16_t));
	if (!neighbours->switches || !neighbours->counts)
		return false;
	for (uint32_t id = 0; id < topology->n_links; id++) {
		const struct link *link = &topology->links[id];
		bool to_switch = topology_is_switch(topology, link->to);

		neighbours->switches[id] = to_switch ? link->to : link->from;
		if (to_switch)
			neighbours->counts[link->from] =
				id + 1 - topology->nodes[link->from].first_link;
	}
	return true;
}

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
	if (routes->origins && routes->tables && routes->queue &&
	    neighbours_init(&routes->neighbours, topology))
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
	neighbours_fini(&routes->neighbours);
	free(routes);
}

/* The first `queued` switches of the queue are at distance 0. */
static void spread(const struct topology *topology, const struct neighbours *neighbours,
                   uint32_t *queue, uint32_t queued, uint8_t *distances)
{
	memset(distances, ROUTES_UNREACHABLE, topology->n_switches);
	for (uint32_t i = 0; i < queued; i++)
		distances[queue[i]] = 0;
	for (uint32_t next = 0; next < queued && queued < topology->n_switches; next++) {
		const uint16_t *to = &neighbours->switches[topology->nodes[queue[next]].first_link];
		uint8_t farther = distances[queue[next]] + 1;

		if (farther == ROUTES_UNREACHABLE)
			break;
		for (const uint16_t *end = to + neighbours->counts[queue[next]]; to < end; to++) {
			if (distances[*to] == ROUTES_UNREACHABLE) {
				distances[*to] = farther;
				queue[queued++] = *to;
			}
		}
	}
}

static uint8_t *table_of(const struct routes *routes, uint32_t origin)
{
	return routes->tables + (size_t)(origin % routes->n_tables) * routes->topology->n_switches;
}

static bool is_cached(const struct routes *routes, uint32_t origin)
{
	return routes->origins[origin % routes->n_tables] == origin + 1;
}

bool routes_are_twins(const struct routes *routes, uint32_t a, uint32_t b)
{
	const struct neighbours *neighbours = &routes->neighbours;
	const struct node *nodes = routes->topology->nodes;

	return neighbours->counts[a] == neighbours->counts[b] &&
	       memcmp(&neighbours->switches[nodes[a].first_link],
	              &neighbours->switches[nodes[b].first_link],
	              neighbours->counts[a] * sizeof(uint16_t)) == 0;
}

const uint8_t *routes_distances(struct routes *routes, uint32_t origin)
{
	uint8_t *distances = table_of(routes, origin);

	if (is_cached(routes, origin))
		return distances;
	if (origin && is_cached(routes, origin - 1) &&
	    routes_are_twins(routes, origin - 1, origin)) {
		memmove(distances, table_of(routes, origin - 1), routes->topology->n_switches);
		distances[origin - 1] = distances[origin];
		distances[origin] = 0;
	} else {
		routes->queue[0] = origin;
		spread(routes->topology, &routes->neighbours, routes->queue, 1, distances);
	}
	routes->origins[origin % routes->n_tables] = origin + 1;
	return distances;
}

void routes_fill(struct routes *routes)
{
	for (uint32_t id = 0;
	     routes->n_tables == routes->topology->n_switches && id < routes->n_tables; id++)
		routes_distances(routes, id);
}

uint32_t routes_next_links(struct routes *routes, uint32_t from, uint32_t to, uint32_t *links,
                           uint32_t max)
{
	const uint8_t *distances = routes_distances(routes, to);
	uint32_t first = routes->topology->nodes[from].first_link, count = 0;
	unsigned here =
		topology_is_switch(routes->topology, from) ? distances[from] : ROUTES_UNREACHABLE;

	for (uint32_t link = first; link < first + routes->neighbours.counts[from]; link++)
		if (distances[routes->neighbours.switches[link]] < here && count++ < max)
			links[count - 1] = link;
	return count;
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
	struct neighbours neighbours;
	uint8_t *tiers = neighbours_init(&neighbours, topology) && queue
	                         ? malloc(topology->n_switches + 1)
	                         : NULL;
	uint32_t n_leaves = 0;

	for (uint32_t id = 0; tiers && id < topology->n_switches; id++)
		if (is_leaf(topology, &topology->nodes[id]))
			queue[n_leaves++] = id;
	if (tiers)
		spread(topology, &neighbours, queue, n_leaves, tiers);
	neighbours_fini(&neighbours);
	free(queue);
	return tiers;
}

bool routes_may_meet(struct routes *routes, uint32_t from, uint32_t to, struct component component)
{
	if (component.type == COMPONENT_SWITCH)
		return routes_may_visit(routes, from, to, component.id);
	if (component.type == COMPONENT_CABLE &&
	    routes_may_cross(routes, from, to, routes->topology->links[component.id].reverse))
		return true;
	return (component.type == COMPONENT_LINK || component.type == COMPONENT_CABLE) &&
	       routes_may_cross(routes, from, to, component.id);
}
