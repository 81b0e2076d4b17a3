#include "common/model/component.h"

#include <stdio.h>

uint32_t component_count(const struct topology *topology)
{
	return 2 * topology->n_links + topology->n_nics + topology->n_nodes;
}

uint32_t component_index(const struct topology *topology, struct component component)
{
	switch (component.type) {
	case COMPONENT_LINK:
		return component.id;
	case COMPONENT_CABLE:
		return topology->n_links + component.id;
	case COMPONENT_NIC:
		return 2 * topology->n_links + component.id;
	default:
		return 2 * topology->n_links + topology->n_nics + component.id;
	}
}

uint32_t component_n_links(const struct topology *topology, struct component component)
{
	switch (component.type) {
	case COMPONENT_LINK:
		return 1;
	case COMPONENT_CABLE:
		return 2;
	case COMPONENT_NIC:
		return topology->nics[component.id].uplink == NONE ? 0 : 2;
	case COMPONENT_HOST:
		return 2 * topology->nodes[component.id].n_links;
	default:
		return topology->nodes[component.id].n_links;
	}
}

uint32_t component_link(const struct topology *topology, struct component component, uint32_t i)
{
	uint32_t link = component.id;

	if (component.type == COMPONENT_SWITCH)
		return topology->nodes[component.id].first_link + i;
	if (component.type == COMPONENT_HOST)
		link = topology->nodes[component.id].first_link + i / 2;
	else if (component.type == COMPONENT_NIC)
		link = topology->nics[component.id].uplink;
	return i % 2 ? topology->links[link].reverse : link;
}

bool component_has_link(const struct topology *topology, struct component component, uint32_t link)
{
	const struct link *found = &topology->links[link];

	switch (component.type) {
	case COMPONENT_LINK:
		return link == component.id;
	case COMPONENT_CABLE:
		return link == component.id || found->reverse == component.id;
	case COMPONENT_NIC:
		return found->nic == component.id;
	case COMPONENT_HOST:
		return found->from == component.id || found->to == component.id;
	default:
		return found->from == component.id;
	}
}

unsigned components_of_link(const struct topology *topology, uint32_t link,
                            struct component components[COMPONENTS_PER_LINK])
{
	const struct link *found = &topology->links[link];

	if (found->nic == NONE) {
		components[0] = (struct component){COMPONENT_LINK, link};
		components[1] = (struct component){COMPONENT_CABLE, MIN_OF(link, found->reverse)};
	} else {
		components[0] = (struct component){COMPONENT_NIC, found->nic};
		components[1] = (struct component){COMPONENT_HOST, topology->nics[found->nic].host};
	}
	if (!topology_is_switch(topology, found->from))
		return 2;
	components[2] = (struct component){COMPONENT_SWITCH, found->from};
	return 3;
}

const char *component_text(const struct topology *topology, struct component component,
                           char text[COMPONENT_TEXT_SIZE])
{
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];

	if (component.type == COMPONENT_LINK || component.type == COMPONENT_CABLE)
		snprintf(text, COMPONENT_TEXT_SIZE, "%s to %s%s",
		         topology_from_port(topology, component.id, from),
		         topology_to_port(topology, component.id, to),
		         component.type == COMPONENT_CABLE ? " (both directions)" : "");
	else if (component.type == COMPONENT_NIC)
		snprintf(text, COMPONENT_TEXT_SIZE, "NIC %s",
		         topology_nic_name(topology, component.id, from));
	else
		snprintf(text, COMPONENT_TEXT_SIZE, "%s %s",
		         component.type == COMPONENT_HOST ? "host" : "switch",
		         topology->nodes[component.id].name);
	return text;
}
