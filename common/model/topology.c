#include "common/model/topology.h"

#include <stdio.h>
#include <string.h>

uint32_t topology_find_node(const struct topology *topology, const char *name)
{
	uint32_t low = 0, high = topology->n_nodes;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		uint32_t node = topology->nodes_by_name[middle];
		int order = strcmp(name, topology->nodes[node].name);

		if (order == 0)
			return node;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NONE;
}

uint32_t topology_find_nic(const struct topology *topology, uint32_t host, const char *name)
{
	const struct node *node = &topology->nodes[host];

	for (uint32_t nic = node->first_nic; nic < node->first_nic + node->n_nics; nic++)
		if (strcmp(topology->nics[nic].name, name) == 0)
			return nic;
	return NONE;
}

uint32_t topology_find_port(const struct topology *topology, const char *port)
{
	const char *colon = strchr(port, ':');
	char device[NAME_MAX_BYTES + 1];

	if (!colon || colon - port > NAME_MAX_BYTES)
		return NONE;
	snprintf(device, sizeof(device), "%.*s", (int)(colon - port), port);

	uint32_t found = topology_find_node(topology, device);

	if (found == NONE)
		return NONE;

	const struct node *node = &topology->nodes[found];

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++)
		if (strcmp(topology->links[link].port, colon + 1) == 0)
			return link;
	return NONE;
}

uint32_t topology_segment_between(const struct topology *topology, uint32_t from, uint32_t to)
{
	uint32_t low = topology->nodes[from].first_link;
	uint32_t high = low + topology->nodes[from].n_links;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		const struct link *link = &topology->links[middle];

		if (link->to == to)
			return link->bundle;
		if (link->to > to)
			high = middle;
		else
			low = middle + 1;
	}
	return NONE;
}

/* Names are bounded, and every exported flow needs a dozen of these, so it avoids snprintf(). */
static const char *join_names(const char *device, const char *port, char text[PORT_TEXT_SIZE])
{
	char *at = mempcpy(text, device, strnlen(device, NAME_MAX_BYTES));

	*at++ = ':';
	*(char *)mempcpy(at, port, strnlen(port, NAME_MAX_BYTES)) = '\0';
	return text;
}

const char *topology_from_port(const struct topology *topology, uint32_t link,
                               char text[PORT_TEXT_SIZE])
{
	const struct link *found = &topology->links[link];

	return join_names(topology->nodes[found->from].name, found->port, text);
}

const char *topology_to_port(const struct topology *topology, uint32_t link,
                             char text[PORT_TEXT_SIZE])
{
	return topology_from_port(topology, topology->links[link].reverse, text);
}

const char *topology_nic_name(const struct topology *topology, uint32_t nic,
                              char text[PORT_TEXT_SIZE])
{
	const struct nic *found = &topology->nics[nic];

	return join_names(topology->nodes[found->host].name, found->name, text);
}
