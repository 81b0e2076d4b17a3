/*
 * A probe takes shortest paths from its prober, through switches that decapsulate, to a NIC or
 * back. Replies return from the NICs.
 */
#include "cli/topology/islands.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/sets.h"
#include "common/model/routes.h"

enum mark {
	IS_PROBER = 1,
	HAS_NIC = 2,
	DECAPSULATES = 4
};

struct search {
	const struct topology *topology;
	struct islands *reach;
	struct routes *routes;
	uint8_t *marks; /* by switch */
	bool *useful;   /* by switch: on the way to a target */
	uint32_t n_left;
};

void islands_fini(struct islands *reach)
{
	free(reach->islands);
	free(reach->island_of);
	free(reach->crossed);
}

static uint32_t count_uplinks(const struct topology *topology, uint32_t id)
{
	const struct node *node = &topology->nodes[id];
	uint32_t count = 0;

	for (uint32_t i = 0; i < node->n_links; i++)
		count += topology->links[node->first_link + i].nic == NONE;
	return count;
}

/* A leaf with the most uplinks sees the most of its plane. */
static bool is_better_site(const struct search *search, uint32_t id, uint32_t site)
{
	if ((search->marks[id] ^ search->marks[site]) & HAS_NIC)
		return search->marks[id] & HAS_NIC;
	return count_uplinks(search->topology, id) > count_uplinks(search->topology, site);
}

static void find_islands(const struct search *search)
{
	const struct topology *topology = search->topology;
	struct islands *reach = search->reach;

	sets_init(reach->island_of, topology->n_switches);
	for (const struct link *link = topology->links; link < topology->links + topology->n_links;
	     link++) {
		if (link->nic == NONE)
			sets_join(reach->island_of, link->from, link->to);
		else if (topology_is_switch(topology, link->from) &&
		         !topology->nodes[link->to].probe_server)
			search->marks[link->from] |= HAS_NIC;
	}
	/* A set's members point at lower ones, which are numbered by then. */
	for (uint32_t id = 0; id < topology->n_switches; id++) {
		if (reach->island_of[id] == id) {
			reach->islands[reach->n_islands] =
				(struct island){.first = id, .site = id, .server = NONE};
			reach->island_of[id] = reach->n_islands++;
		} else {
			reach->island_of[id] = reach->island_of[reach->island_of[id]];
		}

		struct island *island = &reach->islands[reach->island_of[id]];

		island->n_switches++;
		island->n_nics += topology->nodes[id].n_links - count_uplinks(topology, id);
		if (is_better_site(search, id, island->site))
			island->site = id;
		search->marks[id] |= topology->nodes[id].decap ? DECAPSULATES : 0;
	}
}

/* A server's first NIC in a plane is taken for its prober's. */
static void seat_server(const struct search *search, uint32_t host)
{
	const struct topology *topology = search->topology;
	const struct node *node = &topology->nodes[host];
	const uint32_t *island_of = search->reach->island_of;

	for (uint32_t i = 0; i < node->n_nics; i++) {
		uint32_t leaf = topology_nic_switch(topology, node->first_nic + i), count = 0;
		bool is_first = leaf != NONE;

		for (uint32_t j = 0; j < node->n_nics && is_first; j++) {
			uint32_t other = topology_nic_switch(topology, node->first_nic + j);

			if (other != NONE && island_of[other] == island_of[leaf]) {
				count++;
				is_first = j >= i;
			}
		}
		if (!is_first)
			continue;

		struct island *island = &search->reach->islands[island_of[leaf]];

		search->marks[leaf] |= IS_PROBER;
		if (count > island->n_server_nics) {
			island->n_server_nics = count;
			island->server = host;
			island->site = leaf;
		}
	}
}

static void cross(struct search *search, uint32_t link)
{
	search->n_left -= !search->reach->crossed[link];
	search->reach->crossed[link] = true;
}

/* Marks the shortest paths from one switch to every target, from the farthest switches inward. */
static void spread(struct search *search, uint32_t origin)
{
	const struct topology *topology = search->topology;
	const uint8_t *distances = routes_distances(search->routes, origin);
	unsigned farthest = 0;

	for (uint32_t id = 0; id < topology->n_switches; id++) {
		search->useful[id] = search->marks[id];
		if (distances[id] != ROUTES_UNREACHABLE)
			farthest = MAX_OF(farthest, distances[id]);
	}
	for (unsigned hops = farthest; hops > 0; hops--) {
		for (uint32_t id = 0; id < topology->n_switches; id++) {
			const struct node *node = &topology->nodes[id];

			for (uint32_t i = 0;
			     distances[id] == hops && search->useful[id] && i < node->n_links;
			     i++) {
				const struct link *back = &topology->links[node->first_link + i];

				if (back->nic != NONE || distances[back->to] >= hops)
					continue;
				search->useful[back->to] = true;
				cross(search, back->reverse);
				if (search->marks[origin] & IS_PROBER)
					cross(search, node->first_link + i);
			}
		}
	}
}

static bool is_waypoint(const struct search *search, uint32_t id)
{
	return search->marks[id] & (IS_PROBER | DECAPSULATES) &&
	       search->reach->islands[search->reach->island_of[id]].server != NONE;
}

static void find_crossed(struct search *search)
{
	const struct topology *topology = search->topology;

	for (uint32_t id = 0; id < topology->n_links; id++) {
		const struct link *link = &topology->links[id];

		if (link->nic != NONE ||
		    search->reach->islands[search->reach->island_of[link->from]].server == NONE)
			continue;
		search->n_left++;
		if (is_waypoint(search, link->from) && search->marks[link->to])
			cross(search, id);
	}
	for (uint32_t id = 0; id < topology->n_switches && search->n_left; id++)
		if (is_waypoint(search, id))
			spread(search, id);
}

int islands_init(struct islands *reach, const struct topology *topology)
{
	struct search search = {.topology = topology,
	                        .reach = reach,
	                        .routes = routes_new(topology),
	                        .marks = calloc(topology->n_switches, sizeof(uint8_t)),
	                        .useful = calloc(topology->n_switches, sizeof(bool))};

	*reach = (struct islands){.islands = calloc(topology->n_switches, sizeof(struct island)),
	                          .island_of = calloc(topology->n_switches, sizeof(uint32_t)),
	                          .crossed = calloc(topology->n_links + 1, sizeof(bool))};

	bool ready = search.routes && search.marks && search.useful && reach->islands &&
	             reach->island_of && reach->crossed;

	if (ready) {
		find_islands(&search);
		for (uint32_t id = topology->n_switches; id < topology->n_nodes; id++)
			if (topology->nodes[id].probe_server)
				seat_server(&search, id);
		find_crossed(&search);
	}
	routes_free(search.routes);
	free(search.marks);
	free(search.useful);
	return ready ? 0 : -ENOMEM;
}
