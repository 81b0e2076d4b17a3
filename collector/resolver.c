#include "collector/resolver.h"

#include <errno.h>
#include <stdlib.h>

/* The path so far. */
struct walk {
	struct resolver *resolver;
	const struct topology *topology;
	const struct flow_key *key;
	struct path *path;
	uint32_t at;             /* the node reached */
	uint32_t leaving;        /* the link by which an egress copy says it left, or NONE */
	uint32_t sighted, named; /* a bit for each hop: by its end, and by a port */
	uint32_t skipped; /* likewise: the TTL shows switches on it whose copies are missing */
	bool settled;
	bool toward_sighting; /* the probe is known to have got to where the walk is going */
	uint64_t now_ns;
};

int resolver_init(struct resolver *resolver, const struct topology *topology,
                  const struct plane *plane, const struct streams *streams)
{
	size_t bytes = topology->n_nics * sizeof(*resolver->reply_links);

	*resolver = (struct resolver){.topology = topology,
	                              .streams = streams,
	                              .prober_nic = plane->prober_nic,
	                              .reply_links = malloc(bytes)};
	if (!resolver->reply_links)
		return -ENOMEM;
	memset(resolver->reply_links, 0xff, bytes);
	return 0;
}

void resolver_fini(struct resolver *resolver)
{
	free(resolver->reply_links);
}

/* A path that is too long ends in one unknown stretch. */
static void append(struct walk *walk, uint32_t segment, uint32_t to)
{
	struct path *path = walk->path;

	if (path->n_hops < PATH_HOPS_MAX)
		path->hops[path->n_hops++] = (struct hop){segment, to};
	else
		path->hops[PATH_HOPS_MAX - 1] = (struct hop){NONE, to};
	walk->at = to;
	walk->leaving = NONE;
}

static void cross(struct walk *walk, uint32_t link)
{
	append(walk, link, walk->topology->links[link].to);
	walk->named |= 1U << (walk->path->n_hops - 1);
}

/* Among a host's links to one switch, a reply is taken to use the probed NIC's own. */
static uint32_t segment_to(const struct walk *walk, uint32_t to)
{
	const struct topology *topology = walk->topology;

	if (!topology_is_switch(topology, walk->at) && walk->key->nic != NONE &&
	    topology_nic_switch(topology, walk->key->nic) == to)
		return topology->nics[walk->key->nic].uplink;
	return topology_segment_between(topology, walk->at, to);
}

/* Where no flow keeps its path, repeats cannot tell a silent switch from a lost copy. */
static bool explains_gap(const struct walk *walk, uint32_t node)
{
	const struct resolver *resolver = walk->resolver;

	if (resolver->unstable)
		return walk->toward_sighting && !resolver->streams->records[node].heard_ns;
	return walk->settled && streams_silent(resolver->streams, node, walk->now_ns);
}

/* The one switch that can lie between here and `to`, or NONE. Links are sorted by their end. */
static uint32_t only_switch_between(const struct walk *walk, uint32_t to)
{
	const struct topology *topology = walk->topology;
	const struct link *a = &topology->links[topology->nodes[walk->at].first_link];
	const struct link *b = &topology->links[topology->nodes[to].first_link];
	const struct link *a_end = a + topology->nodes[walk->at].n_links;
	const struct link *b_end = b + topology->nodes[to].n_links;
	uint32_t any = NONE, silent = NONE, n_any = 0, n_silent = 0;

	for (; a < a_end && topology_is_switch(topology, a->to); a++) {
		while (b < b_end && b->to < a->to)
			b++;
		if (b == b_end || b->to != a->to || a->to == any)
			continue;
		any = a->to;
		n_any++;
		if (explains_gap(walk, any)) {
			silent = any;
			n_silent++;
		}
	}
	if (n_any == 1)
		return any;
	return n_silent == 1 ? silent : NONE;
}

static void reach(struct walk *walk, uint32_t to)
{
	const struct topology *topology = walk->topology;

	if (walk->at != to && walk->leaving != NONE && topology->links[walk->leaving].nic == NONE)
		cross(walk, walk->leaving);
	if (walk->at == to)
		return;

	uint32_t segment = segment_to(walk, to);
	uint32_t middle = segment == NONE ? only_switch_between(walk, to) : NONE;

	if (middle != NONE) {
		append(walk, segment_to(walk, middle), middle);
		segment = segment_to(walk, to);
	}
	append(walk, segment, to);
}

/* The link on which a sighting says that the probe came in, if that can be. */
static uint32_t entry_link(const struct walk *walk, uint32_t sighting)
{
	const struct topology *topology = walk->topology;
	uint32_t port = sighting_port(topology, sighting);

	if (port == NONE || !sighting_is_ingress(sighting))
		return NONE;

	uint32_t neighbour = topology->links[port].to;

	if (!topology_is_switch(topology, neighbour) && neighbour != walk->at)
		return NONE;
	return topology->links[port].reverse;
}

/* An egress copy shows the TTL that the next switch will see. */
static unsigned hops_at_arrival(uint32_t sighting)
{
	return sighting_hops(sighting) - !sighting_is_ingress(sighting);
}

struct stray resolver_stray(const struct topology *topology, const struct sightings *sightings,
                            unsigned at)
{
	uint32_t before = sightings->list[at - 1], after = sightings->list[at];
	uint32_t from = sighting_switch(topology, before), to = sighting_switch(topology, after);
	uint32_t entry = sighting_is_ingress(after) ? sighting_port(topology, after) : NONE;
	uint32_t exit = sighting_is_ingress(before) ? NONE : sighting_port(topology, before);

	if (sighting_leg(before) != sighting_leg(after) || from == to ||
	    hops_at_arrival(after) != hops_at_arrival(before) + 1)
		return (struct stray){.from = NONE};
	if (entry != NONE && topology->links[entry].to != from)
		return (struct stray){from, to, entry};
	if (exit != NONE && topology->links[exit].to != to)
		return (struct stray){from, to, exit};
	if (entry == NONE && exit == NONE && topology_segment_between(topology, from, to) == NONE)
		return (struct stray){from, to, NONE};
	return (struct stray){.from = NONE};
}

static void visit(struct walk *walk, uint32_t sighting)
{
	const struct topology *topology = walk->topology;
	uint32_t node = sighting_switch(topology, sighting);
	uint32_t entry = entry_link(walk, sighting);

	walk->toward_sighting = true;
	if (entry != NONE && walk->at != node)
		reach(walk, topology->links[entry].from);
	if (entry != NONE && walk->at != node)
		cross(walk, entry);
	else
		reach(walk, node);
	walk->toward_sighting = false;
	walk->leaving = sighting_is_ingress(sighting) ? NONE : sighting_port(topology, sighting);
	walk->sighted |= 1U << (walk->path->n_hops - 1);
}

/* The host's link that a reply's first sighting shows it to have taken, or NONE. */
static uint32_t sighted_reply_link(const struct walk *walk, uint32_t sighting)
{
	const struct topology *topology = walk->topology;
	uint32_t entry = entry_link(walk, sighting);
	uint32_t segment;

	if (entry != NONE && topology->links[entry].from == walk->at)
		return entry;
	/* Farther on, it may be passing the switch of another of the host's NICs. */
	if (sighting_hops(sighting) > 1)
		return NONE;
	segment = segment_to(walk, entry != NONE ? topology->links[entry].from
	                                         : sighting_switch(topology, sighting));
	return segment < topology->n_links ? segment : NONE;
}

/* A host may answer by any of its NICs. Without a sighting next to it, go by its other flows. */
static void leave_host(struct walk *walk, const uint32_t *next_sighting)
{
	const struct topology *topology = walk->topology;
	const struct node *host = &topology->nodes[walk->at];
	uint32_t *remembered = &walk->resolver->reply_links[walk->key->nic];
	uint32_t link = next_sighting ? sighted_reply_link(walk, *next_sighting) : NONE;

	if (host->n_links == 1)
		link = host->first_link;
	if (link != NONE)
		*remembered = link;
	if (*remembered != NONE)
		cross(walk, *remembered);
	else if (!next_sighting)
		append(walk, NONE, topology_nic_switch(topology, walk->resolver->prober_nic));
	else if (sighting_hops(*next_sighting) > 2)
		append(walk, NONE, sighting_switch(topology, *next_sighting));
}

static void deliver(struct walk *walk, uint32_t nic)
{
	reach(walk, topology_nic_switch(walk->topology, nic));
	cross(walk, topology_nic_downlink(walk->topology, nic));
}

static void finish_leg(struct walk *walk, enum leg leg)
{
	const struct flow_key *key = walk->key;

	if (leg < LEG_BARE)
		reach(walk, key->via[flow_key_tunnels(key) - (LEG_BARE - leg)]);
	else if (leg == LEG_BARE && key->nic != NONE)
		deliver(walk, key->nic);
	else
		deliver(walk, walk->resolver->prober_nic);
}

static bool is_partial(const struct walk *walk)
{
	for (unsigned i = 0; i < walk->path->n_hops; i++) {
		const struct hop *hop = &walk->path->hops[i];

		if (hop->segment == NONE ||
		    (topology_is_switch(walk->topology, hop->to) && !(walk->sighted >> i & 1)))
			return true;
	}
	return false;
}

/* The walk reads each sighting's port and its cable's other link, one after the other. */
PREFETCHER prefetch_links(const struct topology *topology, const struct flow_key *key,
                          const struct sightings *sightings)
{
	if (key->nic != NONE)
		__builtin_prefetch(&topology->nics[key->nic]);
	for (uint32_t i = 0; i < sightings->count; i++) {
		uint32_t port = sighting_port(topology, sightings->list[i]);

		if (port != NONE)
			__builtin_prefetch(&topology->links[topology->links[port].reverse]);
	}
	if (key->nic != NONE)
		__builtin_prefetch(&topology->nodes[topology->nics[key->nic].host].n_links);
}

static bool follows_gap(const struct sightings *sightings, unsigned at)
{
	uint32_t sighting = sightings->list[at];
	bool same_leg = at > 0 && sighting_leg(sightings->list[at - 1]) == sighting_leg(sighting);

	return hops_at_arrival(sighting) >
	       (same_leg ? hops_at_arrival(sightings->list[at - 1]) : 0) + 1;
}

void resolver_run(struct resolver *resolver, const struct flow_key *key,
                  const struct sightings *sightings, bool settled, uint64_t now_ns,
                  struct resolved *resolved)
{
	struct path *path = &resolved->path;
	struct walk walk = {.resolver = resolver,
	                    .topology = resolver->topology,
	                    .key = key,
	                    .path = path,
	                    .settled = settled,
	                    .now_ns = now_ns};
	enum leg first_leg = LEG_BARE - flow_key_tunnels(key);
	enum leg last_leg = key->nic == NONE ? LEG_BARE : LEG_REPLY;
	uint32_t next = 0;

	prefetch_links(resolver->topology, key, sightings);
	memset(resolved, 0, sizeof(*resolved));
	cross(&walk, resolver->topology->nics[resolver->prober_nic].uplink);
	for (enum leg leg = first_leg; leg <= last_leg; leg++) {
		if (leg != first_leg)
			path->leg_starts[leg] = path->n_hops;
		if (leg == LEG_REPLY)
			leave_host(&walk, next < sightings->count ? &sightings->list[next] : NULL);
		for (; next < sightings->count && sighting_leg(sightings->list[next]) <= leg;
		     next++) {
			struct stray stray = next ? resolver_stray(walk.topology, sightings, next)
			                          : (struct stray){.from = NONE};

			if (stray.from != NONE) {
				append(&walk, NONE, stray.to);
				/* Half keep the last, so that no stray cable hides another. */
				if (!resolved->stray_at || key->port & 1)
					resolved->stray_at = next;
			}
			visit(&walk, sightings->list[next]);
			resolved->hop_of[next] = path->n_hops - 1;
			walk.skipped |= (uint32_t)follows_gap(sightings, next)
			                << (path->n_hops - 1);
		}
		finish_leg(&walk, leg);
	}
	if (last_leg != LEG_REPLY)
		path->leg_starts[LEG_REPLY] = path->n_hops;
	for (uint32_t i = 0; i < sightings->count; i++)
		resolved->sighted |= 1U << resolved->hop_of[i];
	resolved->evident = walk.named | (walk.sighted & walk.sighted << 1 & ~walk.skipped);
	resolved->partial = !settled && is_partial(&walk);
}
