#include "collector/shadow.h"

#include <errno.h>

#include "common/wire/shadow.h"

/* More ids than the prober's cap lets it use while one trace lasts. */
#define RING_SLOTS 256

int shadow_copies_init(struct shadow_copies *copies, const struct topology *topology,
                       const struct plane *plane, const struct streams *streams)
{
	*copies = (struct shadow_copies){.enabled = plane->shadow_dscp};
	if (!copies->enabled)
		return 0;
	if (join_init(&copies->join, RING_SLOTS))
		return -ENOMEM;
	return resolver_init(&copies->resolver, topology, plane, streams);
}

void shadow_copies_fini(struct shadow_copies *copies)
{
	resolver_fini(&copies->resolver);
	join_fini(&copies->join);
}

bool shadow_copies_receive(struct shadow_copies *copies, struct cursor frame)
{
	const struct topology *topology = copies->resolver.topology;
	struct ethernet ethernet;
	struct shadow_view view;
	struct mirror mirror;
	uint32_t node;

	if (!copies->enabled || copies_find_exporter(topology, &frame, &node) ||
	    mirror_read(&frame, &topology->nodes[node].mirror, &mirror) ||
	    mirror_read_link_layer(&frame, &mirror, &ethernet) ||
	    !shadow_read(&frame, ethernet.type, &view))
		return false;
	if (view.bounce || view.tunnelled)
		return true;

	uint32_t port =
		mirror.has_index ? topology_link_by_index(topology, node, mirror.index) : NONE;
	uint32_t place = port != NONE ? port : topology->n_links + node;

	join_add(&copies->join, &(struct copy){.id = view.id,
	                                       .sighting = sighting_make(LEG_BARE, view.ttl,
	                                                                 mirror.egress, place)});
	return true;
}

/* From its leaf on, a shadow probe goes the way of an east-west probe. */
static struct shadow_path resolve(struct resolver *resolver, const struct shadow_flow *flow,
                                  const struct sightings *sightings)
{
	const struct topology *topology = resolver->topology;
	uint32_t leaf = topology_nic_switch(topology, flow->source);
	struct flow_key key = {.nic = flow->destination, .via = {leaf, NO_SWITCH}};
	struct shadow_path found = {.path.hops = {{topology->nics[flow->source].uplink, leaf}}};
	struct resolved resolved;

	resolver_run(resolver, &key, sightings, false, 0, &resolved);

	unsigned at_leaf = resolved.path.leg_starts[LEG_BARE] - 1;

	found.path.n_hops = resolved.path.leg_starts[LEG_REPLY] - at_leaf;
	for (unsigned i = 1; i < found.path.n_hops; i++)
		found.path.hops[i] = resolved.path.hops[at_leaf + i];
	for (uint32_t i = 0; i < sightings->count; i++)
		found.seen |= 1U << (resolved.hop_of[i] - at_leaf);
	found.strayed = resolved.stray_at;
	return found;
}

/* Keeps the list sorted. Returns false if it is full, or has another place at that position. */
static bool sightings_add(struct sightings *sightings, uint32_t sighting)
{
	uint32_t *list = sightings->list, position = sighting_position(sighting), at = 0;

	while (at < sightings->count && sighting_position(list[at]) < position)
		at++;
	if (at < sightings->count && sighting_position(list[at]) == position)
		return list[at] == sighting;
	if (sightings->count == PATH_HOPS_MAX)
		return false;
	memmove(&list[at + 1], &list[at], (sightings->count++ - at) * sizeof(*list));
	list[at] = sighting;
	return true;
}

/* Pools what several probes showed. Returns false if two were in different places at one TTL. */
static bool pool(const struct sightings *probes, unsigned n_probes, struct sightings *pooled)
{
	for (unsigned i = 0; i < n_probes; i++)
		for (uint32_t j = 0; j < probes[i].count; j++)
			if (!sightings_add(pooled, probes[i].list[j]))
				return false;
	return true;
}

static void add_path(struct shadow_result *result, struct shadow_path found, unsigned probes)
{
	unsigned at = 0;

	while (at < result->n_paths &&
	       memcmp(&result->paths[at].path, &found.path, sizeof(found.path)) != 0)
		at++;
	if (at == result->n_paths)
		result->paths[result->n_paths++] = found;
	result->paths[at].seen |= found.seen;
	result->paths[at].probes += probes;
}

/* Whether the last leaf received the probe with a TTL above 1, or was seen to send it on. */
static bool overran(const struct topology *topology, const struct shadow_flow *flow,
                    const struct sightings *sightings)
{
	uint32_t expiring = sighting_position(sighting_make(LEG_BARE, 1, false, 0));

	for (uint32_t i = 0; i < sightings->count; i++)
		if (sighting_switch(topology, sightings->list[i]) ==
		            topology_nic_switch(topology, flow->destination) &&
		    sighting_position(sightings->list[i]) != expiring)
			return true;
	return false;
}

static void find_paths(struct shadow_copies *copies, struct shadow_result *result)
{
	const struct shadow_notice *notice = &result->notice;
	struct sightings probes[SHADOW_PROBES], pooled = {0};
	unsigned n_seen = 0;

	for (unsigned i = 0; i < notice->sent; i++) {
		struct joined joined;

		join_take(&copies->join, notice->first_id + i, &joined);
		if (joined.sightings.count)
			probes[n_seen++] = joined.sightings;
		result->overran |=
			overran(copies->resolver.topology, &notice->flow, &joined.sightings);
	}
	if (n_seen && !result->unstable && pool(probes, n_seen, &pooled))
		add_path(result, resolve(&copies->resolver, &notice->flow, &pooled), n_seen);
	else
		for (unsigned i = 0; i < n_seen; i++)
			add_path(result, resolve(&copies->resolver, &notice->flow, &probes[i]), 1);
}

void shadow_copies_report(struct shadow_copies *copies, const struct batch *notices, bool unstable,
                          struct batch_writer *to_localizer)
{
	for (uint32_t i = 0; i < notices->header.count; i++) {
		struct shadow_result *result = batch_append(to_localizer, RECORD_SHADOW_RESULT);

		*result = (struct shadow_result){
			.notice = ((const struct shadow_notice *)notices->records)[i],
			.unstable = unstable};
		if (copies->enabled)
			find_paths(copies, result);
		if (result->notice.status == SHADOW_SENT && !result->n_paths)
			result->notice.status = SHADOW_NO_COPIES;
	}
}
