#include "lab/sim/wiring.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/pages.h"

#define FAR UINT8_MAX

/* One switch's ways toward the table's destination. */
struct route {
	uint16_t first, count; /* among the switch's links; count is 0 until they are looked for */
	uint8_t distance;
	bool scattered; /* other links lie between them */
};

int wiring_init(struct wiring *wiring, const struct topology *topology)
{
	*wiring = (struct wiring){
		.topology = topology,
		.far_ends = pages_new(topology->n_links, sizeof(struct far_end)),
		.withdrawn = calloc(topology->n_links, sizeof(uint16_t)),
		.routes = pages_new((size_t)topology->n_switches * topology->n_switches,
	                            sizeof(struct route)),
		.generations = calloc(topology->n_switches, sizeof(uint32_t)),
		.queue = calloc(topology->n_switches, sizeof(uint32_t)),
		.generation = 1};
	if (!wiring->far_ends || !wiring->generations || !wiring->withdrawn || !wiring->routes ||
	    !wiring->queue)
		return -ENOMEM;
	for (uint32_t link = 0; link < topology->n_links; link++)
		wiring->far_ends[link] =
			(struct far_end){topology->links[link].reverse, topology->links[link].to};
	return 0;
}

void wiring_fini(struct wiring *wiring)
{
	pages_free(wiring->routes);
	free(wiring->generations);
	pages_free(wiring->far_ends);
	free(wiring->withdrawn);
	free(wiring->queue);
}

void wiring_withdraw(struct wiring *wiring, uint32_t link, bool withdrawn)
{
	wiring->withdrawn[link] += withdrawn ? 1 : -1;
	wiring->withdrawn[wiring->far_ends[link].port] += withdrawn ? 1 : -1;
	wiring->generation++;
}

static void plug(struct wiring *wiring, uint32_t a, uint32_t b)
{
	wiring->far_ends[a] = (struct far_end){b, wiring->topology->links[b].from};
	wiring->far_ends[b] = (struct far_end){a, wiring->topology->links[a].from};
}

void wiring_swap(struct wiring *wiring, uint32_t link, uint32_t other)
{
	uint32_t far = wiring->far_ends[link].port, other_far = wiring->far_ends[other].port;

	plug(wiring, link, other_far);
	plug(wiring, other, far);
	wiring->generation++;
}

/* The switch that routing can reach over a link, or NONE. */
static uint32_t neighbour(const struct wiring *wiring, uint32_t link)
{
	uint32_t node = wiring->far_ends[link].node;

	return !wiring->withdrawn[link] && topology_is_switch(wiring->topology, node) ? node : NONE;
}

static void measure_distances(struct wiring *wiring, uint32_t to, struct route *routes)
{
	const struct topology *topology = wiring->topology;
	uint32_t queued = 1;

	for (uint32_t i = 0; i < topology->n_switches; i++)
		routes[i] = (struct route){.distance = i == to ? 0 : FAR};
	wiring->queue[0] = to;
	for (uint32_t next = 0; next < queued && queued < topology->n_switches; next++) {
		const struct node *node = &topology->nodes[wiring->queue[next]];

		for (uint32_t i = 0; i < node->n_links; i++) {
			uint32_t far = neighbour(wiring, node->first_link + i);

			if (far == NONE || routes[far].distance != FAR)
				continue;
			routes[far].distance =
				MIN_OF(routes[wiring->queue[next]].distance + 1, FAR - 1);
			wiring->queue[queued++] = far;
		}
	}
}

static struct route *routes_toward(struct wiring *wiring, uint32_t to)
{
	struct route *routes = wiring->routes + (size_t)to * wiring->topology->n_switches;

	if (wiring->generations[to] != wiring->generation)
		measure_distances(wiring, to, routes);
	wiring->generations[to] = wiring->generation;
	return routes;
}

static bool leads_closer(const struct wiring *wiring, const struct route *routes, uint32_t from,
                         uint32_t link)
{
	uint32_t far = neighbour(wiring, link);

	return far != NONE && routes[far].distance < routes[from].distance;
}

static void find_ways(const struct wiring *wiring, struct route *routes, uint32_t from)
{
	const struct node *node = &wiring->topology->nodes[from];
	struct route *route = &routes[from];

	for (uint32_t i = 0; i < MIN_OF(node->n_links, UINT16_MAX); i++) {
		if (!leads_closer(wiring, routes, from, node->first_link + i))
			continue;
		if (route->count == 0)
			route->first = i;
		route->scattered |= i != (uint32_t)route->first + route->count;
		route->count++;
	}
}

uint32_t wiring_next_link(struct wiring *wiring, uint32_t from, uint32_t to, uint32_t hash)
{
	struct route *routes = routes_toward(wiring, to);

	if (routes[from].distance == FAR)
		return NONE;
	if (routes[from].count == 0)
		find_ways(wiring, routes, from);
	if (routes[from].count == 0)
		return NONE;

	uint32_t link = wiring->topology->nodes[from].first_link + routes[from].first;
	uint32_t choice = (uint64_t)hash * routes[from].count >> 32;

	if (!routes[from].scattered)
		return link + choice;
	for (;; link++)
		if (leads_closer(wiring, routes, from, link) && choice-- == 0)
			return link;
}
