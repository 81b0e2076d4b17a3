#include "localizer/locate/blame.h"

/* The search ends where a probe is this unlikely to have come unseen. */
#define NEGLIGIBLE 0.004
#define SILENT_MISS 0.5

/* The nodes that the probe may have reached after some number of hops. */
struct front {
	struct {
		uint32_t node;
		double chance;
	} entries[BLAMED_LINKS_MAX];
	uint32_t count;
};

struct search {
	const struct health *health;
	const struct path_record *record;
	struct routes *routes;
	struct blame *blame;
	uint32_t sighted; /* the node of the last copy, until the search has left it */
	bool with_payload;
};

/* The chances that a node's copy went missing, as they bear on its own links and on later ones. */
struct unseen {
	double own, later;
};

static struct unseen unseen_at(const struct search *search, uint32_t node, uint32_t next)
{
	const struct health *health = search->health;

	if (node == search->sighted || search->record->unplaced ||
	    !topology_is_switch(health->topology, node))
		return (struct unseen){1, 1};

	/* Its copy goes the same way, and a fault that selects by size or pattern takes both. */
	if (search->with_payload && next != NONE && topology_is_switch(health->topology, next) &&
	    health->depths[next] < health->depths[node])
		return (struct unseen){1, 1};

	double missed = health_copy_miss(health, node, search->record, search->with_payload);

	/* A link on the probe's way back that selects by pattern takes the earlier copies too. */
	bool taken_later =
		search->with_payload && health_lacks_pattern(health, node, &search->record->probe);

	/* A port that drops a packet may do so before it makes an egress copy. */
	return (struct unseen){health->streams[node].egress ? 1 : missed, taken_later ? 1 : missed};
}

static void add(const struct search *search, struct blamed_link blamed)
{
	blamed.with_payload = search->with_payload;
	if (search->blame->count < BLAMED_LINKS_MAX)
		search->blame->links[search->blame->count++] = blamed;
}

/* Only the first `known` entries can hold the node already. */
static void advance(struct front *front, uint32_t known, uint32_t node, double chance)
{
	uint32_t at = 0;

	while (at < known && front->entries[at].node != node)
		at++;
	if (at == known)
		at = front->count - (front->count && front->entries[front->count - 1].node == node);
	if (at == BLAMED_LINKS_MAX)
		return;
	if (at == front->count) {
		front->entries[front->count].node = node;
		front->entries[front->count++].chance = 0;
	}
	front->entries[at].chance += chance;
}

/* Shares a node's chance evenly among its next hops. */
static void fan_out(struct search *search, uint32_t from, uint32_t to, double chance,
                    struct front *next)
{
	uint32_t ways[BLAMED_LINKS_MAX], known = next->count;
	uint32_t n_ways = routes_next_links(search->routes, from, to, ways, BLAMED_LINKS_MAX);
	struct unseen unseen = unseen_at(
		search, from, n_ways ? search->health->topology->links[ways[0]].to : NONE);

	for (uint32_t i = 0; i < MIN_OF(n_ways, BLAMED_LINKS_MAX); i++) {
		add(search, (struct blamed_link){.link = ways[i],
		                                 .weight = chance * unseen.own / n_ways,
		                                 .guessed = n_ways > 1});
		advance(next, known, search->health->topology->links[ways[i]].to,
		        chance * unseen.later / n_ways);
	}
}

static bool has_silent_switch(const struct search *search, const struct front *front)
{
	for (uint32_t i = 0; i < front->count; i++)
		if (unseen_at(search, front->entries[i].node, NONE).later > SILENT_MISS)
			return true;
	return false;
}

/* Follows every shortest way across an unknown stretch; returns the chance of arriving unseen. */
static double cross_unknown(struct search *search, uint32_t from, uint32_t to, double chance)
{
	struct front fronts[2];
	double arrived = 0;

	fronts[0].entries[0].node = from;
	fronts[0].entries[0].chance = chance;
	fronts[0].count = 1;
	for (unsigned step = 0; chance >= NEGLIGIBLE; step++) {
		struct front *front = &fronts[step % 2], *next = &fronts[1 - step % 2];
		uint32_t before = search->blame->count;

		next->count = 0;
		for (uint32_t i = 0; i < front->count && search->blame->count < BLAMED_LINKS_MAX;
		     i++) {
			if (front->entries[i].node == to)
				arrived += front->entries[i].chance;
			else
				fan_out(search, front->entries[i].node, to,
				        front->entries[i].chance, next);
		}
		search->sighted = NONE;
		for (uint32_t i = before; i < search->blame->count; i++)
			search->blame->links[i].guessed |= front->count > 1;
		/* Blaming only some links of a tier would favour the first ones. */
		if (search->blame->count == BLAMED_LINKS_MAX && before > 0) {
			search->blame->count = before;
			search->blame->cut_short = has_silent_switch(search, front);
			return 0;
		}
		chance = 0;
		for (uint32_t i = 0; i < next->count; i++)
			chance += next->entries[i].chance;
	}
	return arrived;
}

static double cross_known(struct search *search, uint32_t from, uint32_t segment, double chance)
{
	struct link_span span = topology_segment_links(search->health->topology, segment);
	struct unseen unseen =
		unseen_at(search, from, search->health->topology->links[span.first].to);

	if (chance * unseen.own >= NEGLIGIBLE)
		for (uint32_t i = 0; i < span.count; i++)
			add(search, (struct blamed_link){.link = span.first + i,
			                                 .weight = chance * unseen.own / span.count,
			                                 .guessed = span.count > 1,
			                                 .in_bundle = span.count > 1});
	search->sighted = NONE;
	return chance * unseen.later;
}

uint32_t blame_destination(const struct topology *topology, const struct path_record *record,
                           enum leg leg)
{
	const struct flow_key *key = &record->probe.key;
	unsigned n_tunnels = flow_key_tunnels(key);

	if (leg < LEG_BARE && n_tunnels)
		return key->via[n_tunnels - MIN_OF(LEG_BARE - leg, n_tunnels)];
	if (leg != LEG_REPLY && key->nic != NONE)
		return topology_nic_switch(topology, key->nic);
	return topology->links[record->path.hops[0].segment].to;
}

static void note_destination(const struct topology *topology, const struct path_record *record,
                             unsigned hop, struct blame *blame)
{
	enum leg leg = path_leg_of(&record->path, hop);
	bool to_nic = leg == LEG_BARE && record->probe.key.nic != NONE;

	blame->short_of_destination =
		(to_nic || leg < LEG_BARE) && record->reason == PATH_LOST && !record->damaged;
	blame->destination = to_nic ? (struct component){COMPONENT_NIC, record->probe.key.nic}
	                            : (struct component){COMPONENT_SWITCH,
	                                                 blame_destination(topology, record, leg)};
}

uint32_t blame_bytes_at(const struct topology *topology, const struct path_record *record,
                        struct component component)
{
	const struct path *path = &record->path;
	unsigned first = hops_through_last(record->seen);

	for (unsigned i = first; i < path->n_hops; i++) {
		uint32_t segment = path->hops[i].segment;
		struct link_span span = segment == NONE ? (struct link_span){0}
		                                        : topology_segment_links(topology, segment);

		for (uint32_t link = span.first; link < span.first + span.count; link++)
			if (component_has_link(topology, component, link))
				return outcome_bytes_on(&record->probe, path_leg_of(path, i));
	}
	return outcome_bytes_on(&record->probe, path_leg_of(path, first));
}

void blame_lost_probe(const struct health *health, struct routes *routes,
                      const struct path_record *record, struct blame *blame)
{
	const struct topology *topology = health->topology;
	const struct path *path = &record->path;
	unsigned first = hops_through_last(record->seen);
	unsigned end =
		record->late ? MIN_OF(__builtin_ctz(record->late) + 1, path->n_hops) : path->n_hops;
	struct health room;
	struct search search = {.health = health_seen_by(health, record, &room),
	                        .record = record,
	                        .routes = routes,
	                        .blame = blame};
	double chance = 1;

	blame->count = 0;
	blame->cut_short = false;
	if (first >= end)
		return;

	uint32_t at =
		first ? path->hops[first - 1].to : topology->links[path->hops[0].segment].from;

	search.sighted = at;
	note_destination(topology, record, first, blame);
	for (unsigned i = first; i < end && chance >= NEGLIGIBLE; i++) {
		const struct hop *hop = &path->hops[i];

		search.with_payload = i < path->leg_starts[LEG_REPLY];
		if (hop->segment != NONE)
			chance = cross_known(&search, at, hop->segment, chance);
		else if (topology_is_switch(topology, hop->to))
			chance = cross_unknown(&search, at, hop->to, chance);
		else
			break;
		at = hop->to;
	}
}
