/* Where a flow record's addresses and indexes lie in the topology. Each gives NONE if nowhere. */
#pragma once

#include "common/flows/record.h"
#include "common/model/topology.h"

/* These accept a NULL topology. */
static inline uint32_t flow_find_switch(const struct topology *topology,
                                        const struct ip_address *exporter)
{
	return topology && exporter->version == 4
	               ? intmap_get(&topology->switch_by_address, load_be32(exporter->bytes))
	               : NONE;
}

static inline uint32_t flow_find_nic(const struct topology *topology, uint8_t version,
                                     const uint8_t *address)
{
	return topology && version == 4 ? intmap_get(&topology->nic_by_address, load_be32(address))
	                                : NONE;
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

	if (place.node != NONE && hop->port != NONE)
		place.port = topology_link_by_index(topology, place.node, hop->port);
	if (place.port != NONE)
		place.link = hop->egress ? place.port : topology->links[place.port].reverse;
	return place;
}
