/* Where a flow record's addresses and indexes lie in the topology. Each gives NONE if nowhere. */
#pragma once

#include <string.h>

#include "common/base/random.h"
#include "common/flows/record.h"
#include "common/model/topology.h"

/* Of topology->switch_by_alias. */
static inline uint64_t flow_alias_key(const struct ip_address *address)
{
	uint64_t words[2];

	memcpy(words, address->bytes, sizeof(words));
	return random_mix(random_mix(words[0] + address->version) + words[1]);
}

/* These accept a NULL topology. */
static inline uint32_t flow_find_switch(const struct topology *topology,
                                        const struct ip_address *exporter)
{
	uint32_t node = NONE;

	if (topology && topology->switch_by_alias.entries)
		node = intmap_get(&topology->switch_by_alias, flow_alias_key(exporter));
	if (topology && node == NONE)
		node = topology_switch_at(topology, exporter->version, exporter->bytes);
	return node;
}

static inline uint32_t flow_find_nic(const struct topology *topology, uint8_t version,
                                     const uint8_t *address)
{
	return topology ? topology_nic_at(topology, version, address) : NONE;
}

struct flow_nics {
	uint32_t source, destination;
};

/* Of a tunnel that runs between NICs, its ends count: overlay addresses may mean anything. */
static inline struct flow_nics flow_find_nics(const struct topology *topology,
                                              const struct flow_record *record)
{
	const struct flow_underlay *outer = &record->underlay;
	const struct flow_id *key = &record->key;
	struct flow_nics nics = {NONE, NONE};

	if (outer->kind != TUNNEL_NONE)
		nics = (struct flow_nics){
			flow_find_nic(topology, outer->version, outer->source),
			flow_find_nic(topology, outer->version, outer->destination)};
	if (nics.source == NONE)
		nics.source = flow_find_nic(topology, key->version, key->source);
	if (nics.destination == NONE)
		nics.destination = flow_find_nic(topology, key->version, key->destination);
	return nics;
}

struct hop_place {
	uint32_t node;
	uint32_t port; /* as the link that leaves it */
	uint32_t link; /* that the flow crossed: into the port, or out of it at an egress hop */
};

static inline struct hop_place flow_find_hop(const struct topology *topology,
                                             const struct flow_hop *hop)
{
	struct hop_place place = {flow_find_switch(topology, &hop->exporter), NONE, NONE};

	if (place.node == NONE || hop->port == NONE)
		return place;
	if (topology->link_by_alias.entries)
		place.port = intmap_get(&topology->link_by_alias,
		                        topology_index_key(place.node, hop->port));
	if (place.port == NONE)
		place.port = topology_link_by_index(topology, place.node, hop->port);
	if (place.port != NONE)
		place.link = hop->egress ? place.port : topology->links[place.port].reverse;
	return place;
}
