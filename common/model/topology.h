/*
 * The fabric as a graph. It never changes once loaded, so any thread may read it.
 *
 * Nodes are the switches, then the hosts. A cable is two directed links. Links are sorted by
 * their two nodes, so a node's outgoing links are adjacent, and so are parallel links.
 *
 * A segment is what one hop of a path is known to have crossed: a link, or a bundle, which is
 * "one of these parallel links". Segment ids are the link ids followed by the bundles'.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/document.h"
#include "common/base/error.h"
#include "common/base/intmap.h"
#include "common/wire/mirror_profile.h"

#define TOPOLOGY_SWITCHES_MAX 60000
#define TOPOLOGY_HOSTS_MAX 500000
#define TOPOLOGY_CABLES_MAX 1000000
#define TOPOLOGY_HOST_NICS_MAX 64
#define TOPOLOGY_SWITCH_PORTS_MAX 4096
#define TOPOLOGY_FILE_MAX_BYTES (256u << 20)
#define PORT_TEXT_SIZE (2 * NAME_MAX_BYTES + 2)

struct node {
	const char *name;
	const char *role; /* "" if not given */
	uint32_t first_link, n_links;
	uint32_t first_nic, n_nics; /* hosts; in rail order */
	uint32_t address;           /* switches; 0 if not given */
	uint32_t mirror_source;     /* of its copies: its address, unless the file gives another */
	bool decap;
	bool probe_server;
	struct mirror_profile mirror;
};

struct link {
	uint32_t from, to; /* nodes */
	uint32_t reverse;
	uint32_t bundle;  /* the segment of all links from `from` to `to`; this link if alone */
	uint32_t nic;     /* the NIC at either end, or NONE between two switches */
	const char *port; /* on `from` */
};

struct nic {
	const char *name;
	uint32_t host;
	uint32_t address; /* 0 if not given */
	uint32_t uplink;  /* from the NIC to its switch; NONE if it has no cable */
};

/* A run of links. */
struct link_span {
	uint32_t first, count;
};

struct topology {
	struct node *nodes;
	struct link *links;
	struct nic *nics;
	struct link_span *bundles;
	uint32_t n_switches, n_nodes, n_links, n_nics, n_segments;
	/* Equal for files that number everything alike, so that their services may talk. */
	uint64_t fingerprint;

	struct intmap switch_by_address; /* and by the source of its copies */
	struct intmap nic_by_address;
	struct intmap link_by_index; /* see topology_link_by_index() */
	/* What else exporters of flows call switches and ports. Zeroed unless a service's file
	 * says. */
	struct intmap switch_by_alias, link_by_alias;
	uint32_t *nodes_by_name;
	struct name_block *names;
};

enum topology_addresses {
	ADDRESSES_REQUIRED,
	ADDRESSES_OPTIONAL,
};

/* Both return NULL with a message in *error. The caller owns the topology. */
struct topology *topology_load(const char *path, enum topology_addresses addresses,
                               struct error *error);
struct topology *topology_from_json(json_t *root, enum topology_addresses addresses,
                                    struct error *error);
/* False for a device, NIC or link marked "management" or "ignore", which loading leaves out. */
bool topology_entry_is_probed(const json_t *entry);
/* Accepts NULL. */
void topology_free(struct topology *topology);

/* Look-ups return NONE if there is no such thing. */
uint32_t topology_find_node(const struct topology *topology, const char *name);
uint32_t topology_find_nic(const struct topology *topology, uint32_t host, const char *name);
/* The link that leaves "device:port". */
uint32_t topology_find_port(const struct topology *topology, const char *port);
/* The segment of all links from one node to another. */
uint32_t topology_segment_between(const struct topology *topology, uint32_t from, uint32_t to);

/* "device:port" at the sending and the receiving end of a link, and "host:nic". */
const char *topology_from_port(const struct topology *topology, uint32_t link,
                               char text[PORT_TEXT_SIZE]);
const char *topology_to_port(const struct topology *topology, uint32_t link,
                             char text[PORT_TEXT_SIZE]);
const char *topology_nic_name(const struct topology *topology, uint32_t nic,
                              char text[PORT_TEXT_SIZE]);

static inline bool topology_is_switch(const struct topology *topology, uint32_t node)
{
	return node < topology->n_switches;
}

/* Both take an address as a packet holds it. */
static inline uint32_t topology_switch_at(const struct topology *topology, unsigned version,
                                          const uint8_t *address)
{
	return intmap_get(&topology->switch_by_address, address_find(version, address));
}

static inline uint32_t topology_nic_at(const struct topology *topology, unsigned version,
                                       const uint8_t *address)
{
	return intmap_get(&topology->nic_by_address, address_find(version, address));
}

static inline uint64_t topology_index_key(uint32_t node, uint32_t index)
{
	return (uint64_t)node << 32 | index;
}

/* The link that leaves the port which a switch's telemetry calls index. */
static inline uint32_t topology_link_by_index(const struct topology *topology, uint32_t node,
                                              uint32_t index)
{
	return intmap_get(&topology->link_by_index, topology_index_key(node, index));
}

static inline struct link_span topology_segment_links(const struct topology *topology,
                                                      uint32_t segment)
{
	if (segment < topology->n_links)
		return (struct link_span){.first = segment, .count = 1};
	return topology->bundles[segment - topology->n_links];
}

/* The switch that a NIC is cabled to, or NONE. */
static inline uint32_t topology_nic_switch(const struct topology *topology, uint32_t nic)
{
	uint32_t uplink = topology->nics[nic].uplink;

	return uplink == NONE ? NONE : topology->links[uplink].to;
}

/* A switch itself, or the first one that a host is cabled to; NONE if there is none. */
static inline uint32_t topology_first_switch(const struct topology *topology, uint32_t id)
{
	const struct node *node = &topology->nodes[id];

	if (topology_is_switch(topology, id))
		return id;
	return node->n_links ? topology->links[node->first_link].to : NONE;
}

/* The link from its switch to a cabled NIC. */
static inline uint32_t topology_nic_downlink(const struct topology *topology, uint32_t nic)
{
	return topology->links[topology->nics[nic].uplink].reverse;
}
