/*
 * topology_link_by_index() in a twentieth of the memory, which the cache can hold. That takes a
 * switch whose indexes lie close together; for any other it asks the topology.
 */
#pragma once

#include "common/model/topology.h"

#define PORTS_NO_LINK UINT16_MAX

struct port_row {
	uint32_t first_index, n_indexes; /* n_indexes is 0 if they are scattered */
	uint32_t first_entry, first_link;
};

struct ports {
	const struct topology *topology;
	struct port_row *rows; /* by switch */
	uint16_t *entries;     /* links, counted from the switch's first; or PORTS_NO_LINK */
};

/* Returns 0 or -ENOMEM; ports_fini() is due either way. */
int ports_init(struct ports *ports, const struct topology *topology);
void ports_fini(struct ports *ports);

static inline uint32_t ports_find(const struct ports *ports, uint32_t node, uint32_t index)
{
	const struct port_row *row = &ports->rows[node];

	if (index - row->first_index >= row->n_indexes)
		return topology_link_by_index(ports->topology, node, index);

	uint16_t entry = ports->entries[row->first_entry + (index - row->first_index)];

	return entry == PORTS_NO_LINK ? NONE : row->first_link + entry;
}

PREFETCHER ports_prefetch(const struct ports *ports, uint32_t node, uint32_t index)
{
	const struct port_row *row = &ports->rows[node];

	if (index - row->first_index < row->n_indexes)
		__builtin_prefetch(&ports->entries[row->first_entry + (index - row->first_index)]);
	else
		intmap_prefetch(&ports->topology->link_by_index, topology_index_key(node, index));
}
