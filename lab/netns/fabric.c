#include "lab/netns/fabric.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "lab/ipv6.h"

static int check_size(const struct fabric *fabric, struct error *error)
{
	const struct topology *topology = fabric->topology;

	if (fabric_namespaces(fabric) > LAB_NODES_MAX || topology->n_links > LAB_LINKS_MAX)
		return error_set(
			error, EINVAL,
			"the fabric has %u devices and %u cables, and the lab takes %u and "
			"%u; make it smaller",
			fabric_namespaces(fabric), topology->n_links / 2, LAB_NODES_MAX,
			LAB_LINKS_MAX / 2);
	return 0;
}

static int check_plan(const struct fabric *fabric, struct error *error)
{
	const struct topology *topology = fabric->topology;
	bool ipv6 = false;

	for (uint32_t id = 0; id < topology->n_switches; id++)
		ipv6 |= address_is_ipv6(topology->nodes[id].address);
	for (uint32_t id = 0; id < topology->n_nics; id++)
		ipv6 |= address_is_ipv6(topology->nics[id].address);
	if (ipv6)
		return error_set(
			error, EINVAL,
			"the lab makes its IPv6 addresses itself; give it IPv4 ones, and --ipv6");
	return 0;
}

static bool has_fellow(const struct fabric *fabric)
{
	const struct node *nodes = fabric->topology->nodes, *first = &nodes[fabric->probe_server];
	uint32_t id = fabric->probe_server + fabric->n_servers;

	return id < fabric->topology->n_nodes && nodes[id].probe_server &&
	       nodes[id].n_nics == first->n_nics && nodes[id].n_links == first->n_links;
}

static int find_probe_server(struct fabric *fabric, struct error *error)
{
	const struct topology *topology = fabric->topology;

	for (uint32_t id = topology->n_switches; id < topology->n_nodes; id++) {
		const struct node *host = &topology->nodes[id];

		if (host->probe_server && host->n_nics >= 2 && host->n_links == host->n_nics) {
			fabric->probe_server = id;
			fabric->n_planes = MIN_OF(host->n_nics / 2, PLANES_MAX);
			while (fabric->n_servers < LAB_SESSIONS_MAX && has_fellow(fabric))
				fabric->n_servers++;
			return 0;
		}
	}
	return error_set(error, EINVAL,
	                 "the lab needs a host with the role \"probe-server\" and two cabled NICs "
	                 "for each plane");
}

struct fabric *netns_fabric_new(json_t *topology, const struct fabric_options *options,
                                struct error *error)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));

	if (!fabric) {
		error_format(error, "out of memory");
		return NULL;
	}
	for (size_t node = 0; node < LAB_NODES_MAX; node++)
		fabric->namespaces[node] = -1;
	fabric->options = *options;
	fabric->topology = topology_from_json(topology, ADDRESSES_REQUIRED, error);
	if (fabric->topology && find_probe_server(fabric, error) == 0 &&
	    check_size(fabric, error) == 0 && check_plan(fabric, error) == 0)
		return fabric;
	netns_fabric_free(fabric);
	return NULL;
}

void netns_fabric_free(struct fabric *fabric)
{
	if (!fabric)
		return;
	for (size_t node = 0; node < LAB_NODES_MAX; node++)
		if (fabric->namespaces[node] >= 0)
			close(fabric->namespaces[node]);
	topology_free(fabric->topology);
	free(fabric);
}

/* A digit at the end keeps it apart from "lo", "all" and the lab's own interfaces. */
static bool is_interface_name(const char *name)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]))
		length++;
	return length > 0 && length < IFNAMSIZ && !name[length] &&
	       isdigit((unsigned char)name[length - 1]);
}

const char *fabric_interface(const struct fabric *fabric, uint32_t link, char name[IFNAMSIZ])
{
	const char *port = fabric->topology->links[link].port;

	if (is_interface_name(port))
		snprintf(name, IFNAMSIZ, "%s", port);
	else
		snprintf(name, IFNAMSIZ, "link-%u", link);
	return name;
}

/* The services want a gateway in their own subnet; a kernel takes any address. */
uint32_t fabric_gateway(const struct fabric *fabric, uint32_t nic)
{
	const struct topology *topology = fabric->topology;
	uint32_t address = topology->nics[nic].address;
	uint32_t first = (address & ~(UINT32_MAX >> FABRIC_PROBE_SUBNET_LENGTH)) + 1;

	if (fabric_is_server(fabric, topology->nics[nic].host))
		return address == first ? first + 1 : first;
	return topology->nodes[topology_nic_switch(topology, nic)].address;
}

uint32_t fabric_nic_address(const struct fabric *fabric, uint32_t nic)
{
	uint32_t address = fabric->topology->nics[nic].address;

	return fabric->options.ipv6 ? ipv6_of_plan(address) : address;
}

union socket_address fabric_socket_address(uint32_t address, uint16_t port)
{
	union socket_address made = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};

	if (address_is_ipv6(address))
		memcpy(&made.v6.sin6_addr, address_ipv6(address), IPV6_ADDRESS_BYTES);
	else
		made.v4 = (struct sockaddr_in){.sin_family = AF_INET,
		                               .sin_port = htons(port),
		                               .sin_addr = {htonl(address)}};
	return made;
}

const char *fabric_address_text(uint32_t address, unsigned version, char text[ADDRESS_TEXT_SIZE])
{
	return address_text(version == 6 ? ipv6_of_plan(address) : address, text);
}

const char *fabric_prefix_text(uint32_t address, unsigned length, unsigned version,
                               char text[FABRIC_PREFIX_TEXT_SIZE])
{
	fabric_address_text(address, version, text);
	text_append(text, FABRIC_PREFIX_TEXT_SIZE, "/%u",
	            version == 6 ? ipv6_length_of_plan(length) : length);
	return text;
}

const char *fabric_next_hop(uint32_t address, unsigned version, char text[ADDRESS_TEXT_SIZE])
{
	if (version == 4)
		return address_text(address, text);
	snprintf(text, ADDRESS_TEXT_SIZE, FABRIC_LINK_LOCAL);
	return text;
}
