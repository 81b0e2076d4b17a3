#include "lab/netns/routing.h"

#include <errno.h>
#include <stdlib.h>

#include "common/model/routes.h"
#include "lab/netns/containers.h"
#include "lab/netns/namespace.h"

struct router {
	const struct fabric *fabric;
	struct topology live; /* in which a link that is down leads back to its own node */
	struct routes *routes;
	uint32_t node;
	unsigned version;
	FILE *batch;
};

static void write_next_hop(const struct router *router, uint32_t link, uint32_t address)
{
	char name[IFNAMSIZ], text[ADDRESS_TEXT_SIZE];

	fprintf(router->batch, " nexthop via %s dev %s onlink",
	        fabric_next_hop(address, router->version, text),
	        fabric_interface(router->fabric, link, name));
}

static void write_next_hops(const struct router *router, const uint8_t *distances)
{
	const struct topology *live = &router->live;
	const struct node *node = &live->nodes[router->node];
	/* A port keeps its fixed neighbour entry wherever its cable leads. */
	const struct link *planned = router->fabric->topology->links;
	unsigned count = 0;

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++) {
		uint32_t to = live->links[link].to;

		if (topology_is_switch(live, to) && distances[to] < distances[router->node] &&
		    count++ < ROUTING_NEXT_HOPS_MAX)
			write_next_hop(router, link, live->nodes[planned[link].to].address);
	}
}

/* A probe server's port is found by ARP or neighbour discovery. */
static void write_last_hop(const struct router *router, uint32_t prefix, uint32_t id)
{
	const struct nic *nic = &router->live.nics[id];
	uint32_t link = topology_nic_downlink(&router->live, id);
	char name[IFNAMSIZ], text[ADDRESS_TEXT_SIZE];

	if (router->version == 4 || !fabric_is_server(router->fabric, nic->host)) {
		write_next_hop(router, link, nic->address);
		return;
	}
	if (prefix != nic->address)
		fprintf(router->batch, " via %s", fabric_address_text(nic->address, 6, text));
	fprintf(router->batch, " dev %s", fabric_interface(router->fabric, link, name));
}

/* The prefix lies at the switch `last`, or, unless it is NONE, at a NIC on that switch. */
static void write_route(const struct router *router, uint32_t prefix, unsigned length,
                        uint32_t last, uint32_t nic)
{
	const uint8_t *distances = routes_distances(router->routes, last);
	bool reachable = distances[router->node] != ROUTES_UNREACHABLE;
	char text[FABRIC_PREFIX_TEXT_SIZE];

	fprintf(router->batch, "route replace %s%s", reachable ? "" : "blackhole ",
	        fabric_prefix_text(prefix, length, router->version, text));
	if (last == router->node)
		write_last_hop(router, prefix, nic);
	else if (reachable)
		write_next_hops(router, distances);
	fprintf(router->batch, "\n");
}

static void write_routes(const struct router *router)
{
	const struct fabric *fabric = router->fabric;
	const struct topology *topology = fabric->topology;

	for (uint32_t node = 0; node < topology->n_switches; node++)
		if (node != router->node)
			write_route(router, topology->nodes[node].address, 32, node, NONE);
	for (uint32_t nic = 0; nic < topology->n_nics; nic++)
		if (topology->nics[nic].uplink != NONE)
			write_route(router, topology->nics[nic].address, 32,
			            topology_nic_switch(topology, nic), nic);
	for (uint32_t index = 0; index < fabric_containers(fabric); index++) {
		struct lab_container container = lab_container_at(fabric, index);

		write_route(router, container.address, 32,
		            topology_nic_switch(topology, container.nic), container.nic);
	}
	for (uint32_t i = 0; fabric->options.sources && i < fabric->n_servers * fabric->n_planes;
	     i++) {
		uint32_t server = i / fabric->n_planes, plane = i % fabric->n_planes;
		uint32_t nic = fabric_prober_nic(fabric, server, plane);

		write_route(router, fabric_sources(server, plane), FABRIC_SOURCES_LENGTH,
		            topology_nic_switch(topology, nic), nic);
	}
}

static int install_all(struct router *router, struct error *error)
{
	for (router->node = 0; router->node < router->live.n_switches; router->node++) {
		if (namespace_enter(router->fabric->namespaces[router->node], error))
			return -EIO;
		router->batch = ip_batch_new(error);
		if (!router->batch)
			return -EIO;
		write_routes(router);
		if (ip_batch_run(router->batch, router->version, error)) {
			error_prefix(error, "routes of %s", router->live.nodes[router->node].name);
			return -EIO;
		}
	}
	return 0;
}

int routing_install(const struct fabric *fabric, const uint32_t *far_ends, struct error *error)
{
	struct router router = {
		.fabric = fabric, .live = *fabric->topology, .version = fabric_version(fabric)};
	struct link *links = calloc(router.live.n_links, sizeof(*links));

	for (uint32_t id = 0; links && id < router.live.n_links; id++) {
		links[id] = fabric->topology->links[id];
		if (far_ends)
			links[id].to = far_ends[id];
	}
	router.live.links = links;
	router.routes = links ? routes_new(&router.live) : NULL;

	int status = router.routes ? install_all(&router, error)
	                           : error_set(error, ENOMEM, "out of memory");

	router.version = fabric_mirror_version(fabric);
	if (status == 0 && router.version != fabric_version(fabric))
		status = install_all(&router, error);
	routes_free(router.routes);
	free(links);
	return status;
}
