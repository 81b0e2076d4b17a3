/* The parts of a fabric that can be at fault. */
#pragma once

#include "common/base/units.h"
#include "common/model/topology.h"

enum component_type {
	COMPONENT_LINK,   /* id: a link between two switches */
	COMPONENT_CABLE,  /* both directions; id: the lower of its two links */
	COMPONENT_NIC,    /* with its cable; id: a NIC */
	COMPONENT_HOST,   /* all its NICs; id: a node */
	COMPONENT_SWITCH, /* all that it sends; id: a node */
	COMPONENT_TYPES,
};

struct component {
	enum component_type type;
	uint32_t id;
};

static inline bool component_equal(struct component a, struct component b)
{
	return a.type == b.type && a.id == b.id;
}

/* The cable of which a link is one direction. */
static inline struct component component_cable(const struct topology *topology, uint32_t link)
{
	return (struct component){COMPONENT_CABLE, MIN_OF(link, topology->links[link].reverse)};
}

/* Components are numbered densely, for tables with an entry for each. */
uint32_t component_count(const struct topology *topology);
uint32_t component_index(const struct topology *topology, struct component component);

/* The links that lose packets when a component fails, as i goes from 0 to the count. */
uint32_t component_n_links(const struct topology *topology, struct component component);
uint32_t component_link(const struct topology *topology, struct component component, uint32_t i);
bool component_has_link(const struct topology *topology, struct component component, uint32_t link);

#define COMPONENTS_PER_LINK 3

/* The components that hold a link, the narrowest first. Returns how many. */
unsigned components_of_link(const struct topology *topology, uint32_t link,
                            struct component components[COMPONENTS_PER_LINK]);

#define COMPONENT_TEXT_SIZE (2 * PORT_TEXT_SIZE + 32)

/* "leaf1:swp1 to spine0:swp5", "switch spine0", "NIC gpu01:eth0". */
const char *component_text(const struct topology *topology, struct component component,
                           char text[COMPONENT_TEXT_SIZE]);
