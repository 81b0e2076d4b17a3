/* A topology as the lab builds it: what the file leaves open, and a namespace for each node. */
#pragma once

#include <net/if.h>

#include "common/model/plane.h"
#include "common/model/topology.h"
#include "common/service/endpoint.h"
#include "lab/netns/tables.h"

#define FABRIC_MTU_DEFAULT 1500
#define FABRIC_SOURCES_LENGTH 26
#define FABRIC_PROBE_SUBNET_LENGTH 24
#define FABRIC_PREFIX_TEXT_SIZE (ADDRESS_TEXT_SIZE + 4)
/* Whatever is at the far end of a cable, as an IPv6 next hop. */
#define FABRIC_LINK_LOCAL "fe80::1"

struct fabric_options {
	enum mirror_format format; /* of switches whose profile names none */
	uint32_t mtu;              /* 0 for the default */
	bool hash_inner;           /* ECMP looks inside tunnels too */
	bool one_default_route;    /* on hosts, in place of one for each NIC */
	bool rp_filter;            /* strict, on hosts */
	bool sources;              /* a prefix is routed to each prober */
	bool ipv6;                 /* the topology is the plan, which lab/ipv6.h translates */
	bool ipv4_mirrors;         /* with ipv6: copies travel in IPv4 */
	uint32_t containers;       /* on each host but the probe server */
	uint32_t link_mbps;        /* 0 if links have no speed */
};

struct fabric {
	struct topology *topology;
	struct fabric_options options;
	/* The first of a run of hosts, whose NICs are a prober's and a collector's for each plane.
	 * They all have the first one's namespace, since the mock cluster listens on loopback only.
	 */
	uint32_t probe_server;
	uint32_t n_servers;
	uint32_t n_planes;
	int namespaces[LAB_NODES_MAX]; /* by node, then by container; -1 until made */
};

/* Returns NULL, with a message, for a topology that the lab cannot build. */
struct fabric *netns_fabric_new(json_t *topology, const struct fabric_options *options,
                                struct error *error);
/* Accepts NULL. */
void netns_fabric_free(struct fabric *fabric);

/* The interface that sends a link: named after its port, if the kernel allows that name. */
const char *fabric_interface(const struct fabric *fabric, uint32_t link, char name[IFNAMSIZ]);
/* The address by which a cabled NIC knows its switch. */
uint32_t fabric_gateway(const struct fabric *fabric, uint32_t nic);

/* A NIC's address, in the IP version of hosts. */
uint32_t fabric_nic_address(const struct fabric *fabric, uint32_t nic);
/* Such an address and a port, for bind() and connect(). */
union socket_address fabric_socket_address(uint32_t address, uint16_t port);

/* An address or a prefix of the plan, in IP version 4 or 6. */
const char *fabric_address_text(uint32_t address, unsigned version, char text[ADDRESS_TEXT_SIZE]);
const char *fabric_prefix_text(uint32_t address, unsigned length, unsigned version,
                               char text[FABRIC_PREFIX_TEXT_SIZE]);
/* How a route names the neighbour that has this address of the plan. */
const char *fabric_next_hop(uint32_t address, unsigned version, char text[ADDRESS_TEXT_SIZE]);

/* The IP version of probes and hosts, and that of mirror copies. */
static inline unsigned fabric_version(const struct fabric *fabric)
{
	return fabric->options.ipv6 ? 6 : 4;
}

static inline unsigned fabric_mirror_version(const struct fabric *fabric)
{
	return fabric->options.ipv4_mirrors ? 4 : fabric_version(fabric);
}

static inline uint32_t fabric_containers(const struct fabric *fabric)
{
	return (fabric->topology->n_nodes - fabric->topology->n_switches - fabric->n_servers) *
	       fabric->options.containers;
}

static inline uint32_t fabric_namespaces(const struct fabric *fabric)
{
	return fabric->topology->n_nodes + fabric_containers(fabric);
}

static inline uint32_t fabric_mtu(const struct fabric *fabric)
{
	return fabric->options.mtu ? fabric->options.mtu : FABRIC_MTU_DEFAULT;
}

static inline bool fabric_is_server(const struct fabric *fabric, uint32_t node)
{
	return node - fabric->probe_server < fabric->n_servers;
}

static inline uint32_t fabric_prober_nic(const struct fabric *fabric, uint32_t server,
                                         uint32_t plane)
{
	return fabric->topology->nodes[fabric->probe_server + server].first_nic + 2 * plane;
}

static inline uint32_t fabric_collector_nic(const struct fabric *fabric, uint32_t server,
                                            uint32_t plane)
{
	return fabric_prober_nic(fabric, server, plane) + 1;
}

/* The prefix that the option `sources` routes to a prober: 198.19.100.0 and up. */
static inline uint32_t fabric_sources(uint32_t server, uint32_t plane)
{
	return 0xc6136400U + ((server * PLANES_MAX + plane) << 8);
}
