#include "common/model/translation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SAME_ADDRESS(a, b) (memcmp(&(a)->address, &(b)->address, sizeof((a)->address)) == 0)

static uint32_t match_node(const struct translation *translation, uint32_t id)
{
	const struct topology *from = translation->from, *to = translation->to;
	uint32_t found = topology_find_node(to, from->nodes[id].name);

	return found != NONE && topology_is_switch(to, found) == topology_is_switch(from, id) &&
	                       SAME_ADDRESS(&from->nodes[id], &to->nodes[found])
	               ? found
	               : NONE;
}

static uint32_t match_link(const struct translation *translation, uint32_t id)
{
	const struct topology *from = translation->from, *to = translation->to;
	const struct link *old = &from->links[id];
	uint32_t sender = translation->nodes[old->from], receiver = translation->nodes[old->to];
	uint32_t segment = sender == NONE || receiver == NONE
	                           ? NONE
	                           : topology_segment_between(to, sender, receiver);

	if (segment == NONE)
		return NONE;

	struct link_span span = topology_segment_links(to, segment);

	for (uint32_t found = span.first; found < span.first + span.count; found++) {
		const struct link *link = &to->links[found];

		if (strcmp(link->port, old->port) == 0 &&
		    strcmp(to->links[link->reverse].port, from->links[old->reverse].port) == 0 &&
		    (old->nic == NONE || SAME_ADDRESS(&from->nics[old->nic], &to->nics[link->nic])))
			return found;
	}
	return NONE;
}

static uint32_t match_bundle(const struct translation *translation, uint32_t id)
{
	struct link_span span = topology_segment_links(translation->from, id);

	for (uint32_t link = span.first; link < span.first + span.count; link++)
		if (translation->segments[link] == NONE)
			return NONE;

	uint32_t found = translation->to->links[translation->segments[span.first]].bundle;

	return topology_segment_links(translation->to, found).count == span.count ? found : NONE;
}

static uint32_t match_nic(const struct translation *translation, uint32_t id)
{
	uint32_t uplink = translation->from->nics[id].uplink;

	return uplink == NONE || translation->segments[uplink] == NONE
	               ? NONE
	               : translation->to->links[translation->segments[uplink]].nic;
}

int translation_init(struct translation *translation, const struct topology *from,
                     const struct topology *to)
{
	*translation =
		(struct translation){.from = from,
	                             .to = to,
	                             .nodes = calloc(from->n_nodes + 1, sizeof(uint32_t)),
	                             .nics = calloc(from->n_nics + 1, sizeof(uint32_t)),
	                             .segments = calloc(from->n_segments + 1, sizeof(uint32_t))};
	if (!translation->nodes || !translation->nics || !translation->segments)
		return -ENOMEM;
	for (uint32_t id = 0; id < from->n_nodes; id++)
		translation->nodes[id] = match_node(translation, id);
	for (uint32_t id = 0; id < from->n_segments; id++)
		translation->segments[id] = id < from->n_links ? match_link(translation, id)
		                                               : match_bundle(translation, id);
	for (uint32_t id = 0; id < from->n_nics; id++)
		translation->nics[id] = match_nic(translation, id);
	return 0;
}

void translation_fini(struct translation *translation)
{
	free(translation->nodes);
	free(translation->nics);
	free(translation->segments);
}

/* NONE stays NONE. */
static bool look_up(const uint32_t *table, uint32_t *id)
{
	if (*id == NONE)
		return true;
	*id = table[*id];
	return *id != NONE;
}

bool translate_component(const struct translation *translation, struct component *component)
{
	const uint32_t *table = component->type <= COMPONENT_CABLE ? translation->segments
	                        : component->type == COMPONENT_NIC ? translation->nics
	                                                           : translation->nodes;

	if (!look_up(table, &component->id))
		return false;
	if (component->type == COMPONENT_CABLE)
		*component = component_cable(translation->to, component->id);
	return true;
}

bool translate_flow_key(const struct translation *translation, struct flow_key *key)
{
	for (unsigned i = 0; i < PROBE_TUNNELS_MAX && key->via[i] != NO_SWITCH; i++) {
		uint32_t node = translation->nodes[key->via[i]];

		if (node == NONE || !translation->to->nodes[node].decap)
			return false;
		key->via[i] = node;
	}
	return look_up(translation->nics, &key->nic);
}

bool translate_path_record(const struct translation *translation, struct path_record *record)
{
	struct stray *stray = &record->stray;

	for (struct hop *hop = record->path.hops; hop < record->path.hops + record->path.n_hops;
	     hop++)
		if (!look_up(translation->segments, &hop->segment) ||
		    !look_up(translation->nodes, &hop->to))
			return false;
	return translate_flow_key(translation, &record->probe.key) &&
	       (stray->from == NONE || (look_up(translation->nodes, &stray->from) &&
	                                look_up(translation->nodes, &stray->to) &&
	                                look_up(translation->segments, &stray->port)));
}
