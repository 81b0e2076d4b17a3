#include "prober/explorer.h"

#include <stdlib.h>

#include "common/model/routes.h"

struct ids {
	uint32_t *ids;
	uint32_t count;
};

struct explorer {
	const struct topology *topology;
	const struct plane *plane;
	struct share share;
	struct random *random;
	struct routes *routes;
	const uint8_t *distances; /* from the prober's switch */
	struct ids nics;
	struct ids switches; /* that decapsulate */
	struct ids leaves;   /* those of them with NICs */
	uint32_t turn, next_nic;
};

static bool in_plane(const struct explorer *explorer, uint32_t node)
{
	return node != NONE && explorer->distances[node] != ROUTES_UNREACHABLE;
}

static bool is_target(const struct explorer *explorer, uint32_t nic)
{
	const struct topology *topology = explorer->topology;
	uint32_t host = topology->nics[nic].host;

	return !topology->nodes[host].probe_server &&
	       host != topology->nics[explorer->plane->prober_nic].host &&
	       host != topology->nics[explorer->plane->collector_nic].host &&
	       in_plane(explorer, topology_nic_switch(topology, nic));
}

static bool decapsulates(const struct explorer *explorer, uint32_t node)
{
	return explorer->topology->nodes[node].decap && in_plane(explorer, node);
}

/* Shuffled, so that consecutive probes spread over the fabric. */
static void list_targets(struct explorer *explorer)
{
	const struct topology *topology = explorer->topology;
	struct ids *nics = &explorer->nics;

	for (uint32_t nic = 0; nic < topology->n_nics; nic++) {
		if (!is_target(explorer, nic))
			continue;

		uint32_t place = random_below(explorer->random, nics->count + 1);

		nics->ids[nics->count++] = nics->ids[place];
		nics->ids[place] = nic;
	}
	for (uint32_t id = 0; id < topology->n_switches; id++) {
		const struct node *node = &topology->nodes[id];

		if (!decapsulates(explorer, id))
			continue;
		explorer->switches.ids[explorer->switches.count++] = id;
		/* Links to hosts sort last. */
		if (topology->links[node->first_link + node->n_links - 1].nic != NONE)
			explorer->leaves.ids[explorer->leaves.count++] = id;
	}
}

struct explorer *explorer_new(const struct topology *topology, const struct plane *plane,
                              struct share share, struct random *random)
{
	struct explorer *explorer = calloc(1, sizeof(*explorer));

	if (!explorer)
		return NULL;
	explorer->topology = topology;
	explorer->plane = plane;
	explorer->share = share;
	explorer->random = random;
	explorer->routes = routes_new(topology);
	explorer->nics.ids = calloc(topology->n_nics, sizeof(uint32_t));
	explorer->switches.ids = calloc(topology->n_switches, sizeof(uint32_t));
	explorer->leaves.ids = calloc(topology->n_switches, sizeof(uint32_t));
	if (!explorer->routes || !explorer->nics.ids || !explorer->switches.ids ||
	    !explorer->leaves.ids) {
		explorer_free(explorer);
		return NULL;
	}
	explorer->distances = routes_distances(explorer->routes,
	                                       topology_nic_switch(topology, plane->prober_nic));
	list_targets(explorer);
	return explorer;
}

void explorer_free(struct explorer *explorer)
{
	if (!explorer)
		return;
	routes_free(explorer->routes);
	free(explorer->nics.ids);
	free(explorer->switches.ids);
	free(explorer->leaves.ids);
	free(explorer);
}

static bool make_key(struct explorer *explorer, uint32_t nic, uint16_t first, uint16_t second,
                     struct flow_key *key)
{
	uint32_t n_sources = first == NO_SWITCH ? 1 : explorer->plane->n_sources;
	uint32_t port =
		FIRST_SOURCE_PORT + random_below(explorer->random, 65536 - FIRST_SOURCE_PORT);

	*key = (struct flow_key){.nic = nic,
	                         .via = {first, second},
	                         .port = (port & -explorer->share.count) + explorer->share.index,
	                         .source = random_below(explorer->random, n_sources)};
	return true;
}

static uint32_t pick(struct explorer *explorer, const struct ids *ids)
{
	return ids->ids[random_below(explorer->random, ids->count)];
}

static uint32_t pick_link(struct explorer *explorer, uint32_t from)
{
	const struct node *node = &explorer->topology->nodes[from];

	return node->first_link + random_below(explorer->random, node->n_links);
}

bool explorer_next(struct explorer *explorer, struct flow_key *key)
{
	const struct ids *nics = &explorer->nics;
	uint32_t roll = explorer->turn++ % 16;

	if (explorer->leaves.count && nics->count && roll < 2)
		return make_key(explorer, pick(explorer, nics), pick(explorer, &explorer->leaves),
		                NO_SWITCH, key);
	if (explorer->switches.count && (roll < 5 || !nics->count)) {
		uint32_t via = pick(explorer, &explorer->switches);

		if (roll == 4 && explorer_pin(explorer, pick_link(explorer, via), key))
			return true;
		return make_key(explorer, NONE, via, NO_SWITCH, key);
	}
	if (!nics->count)
		return false;
	if (++explorer->next_nic == nics->count)
		explorer->next_nic = 0;
	return make_key(explorer, nics->ids[explorer->next_nic], NO_SWITCH, NO_SWITCH, key);
}

bool explorer_pin(struct explorer *explorer, uint32_t link, struct flow_key *key)
{
	const struct link *ends = &explorer->topology->links[link];

	return decapsulates(explorer, ends->from) && decapsulates(explorer, ends->to) &&
	       make_key(explorer, NONE, ends->from, ends->to, key);
}

bool explorer_pass_through(struct explorer *explorer, uint32_t link, struct flow_key *key)
{
	const struct link *links = explorer->topology->links;
	uint32_t to = links[link].to;
	uint32_t start = links[pick_link(explorer, links[link].from)].to;

	return start != to && decapsulates(explorer, start) && decapsulates(explorer, to) &&
	       make_key(explorer, NONE, start, to, key);
}

/* A random link from a switch to a target NIC, or to a switch farther from the prober. */
static uint32_t step_outward(struct explorer *explorer, uint32_t from)
{
	const struct node *node = &explorer->topology->nodes[from];
	uint32_t chosen = NONE, options = 0;

	for (uint32_t id = node->first_link; id < node->first_link + node->n_links; id++) {
		const struct link *link = &explorer->topology->links[id];
		bool outward = link->nic != NONE
		                       ? is_target(explorer, link->nic)
		                       : explorer->distances[link->to] > explorer->distances[from];

		if (outward && random_below(explorer->random, ++options) == 0)
			chosen = id;
	}
	return chosen;
}

bool explorer_cross(struct explorer *explorer, uint32_t link, struct flow_key *key)
{
	const struct link *links = explorer->topology->links;
	const uint8_t *distances = explorer->distances;
	uint32_t middle = links[link].from;
	uint32_t start = links[pick_link(explorer, middle)].to;

	if (!decapsulates(explorer, start) || !decapsulates(explorer, middle))
		return false;
	if (links[link].nic == NONE && distances[links[link].to] < distances[middle])
		return start != links[link].to && make_key(explorer, NONE, start, middle, key);
	while (link != NONE && links[link].nic == NONE)
		link = step_outward(explorer, links[link].to);
	return distances[start] > distances[middle] && link != NONE &&
	       is_target(explorer, links[link].nic) &&
	       make_key(explorer, links[link].nic, start, middle, key);
}

bool explorer_aim(struct explorer *explorer, uint32_t link, struct flow_key *key)
{
	const struct link *links = explorer->topology->links;

	if (links[link].nic == NONE) {
		if (!in_plane(explorer, links[link].from))
			return false;
		if (explorer->distances[links[link].to] < explorer->distances[links[link].from])
			link = links[link].reverse;
		while (link != NONE && links[link].nic == NONE)
			link = step_outward(explorer, links[link].to);
	}
	return link != NONE && is_target(explorer, links[link].nic) &&
	       make_key(explorer, links[link].nic, NO_SWITCH, NO_SWITCH, key);
}
