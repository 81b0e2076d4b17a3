#include "collector/ports.h"

#include <errno.h>
#include <string.h>

#include "common/base/pages.h"

/* Breakout ports leave gaps between the indexes. */
#define INDEXES_PER_LINK_MAX 16

/* The switch whose index an entry of the topology's map holds, or NONE. */
static uint32_t switch_of(const struct topology *topology, const struct intmap_entry *entry)
{
	return entry->value != NONE && topology_is_switch(topology, entry->key >> 32)
	               ? entry->key >> 32
	               : NONE;
}

/* Returns how many entries the rows need. */
static uint32_t lay_out(struct port_row *rows, const struct topology *topology)
{
	const struct intmap *map = &topology->link_by_index;
	uint32_t n_entries = 0;

	for (uint32_t node = 0; node < topology->n_switches; node++)
		rows[node].first_index = UINT32_MAX;
	/* Until the rows are placed, n_indexes holds the highest index. */
	for (uint32_t i = 0; i <= map->mask; i++) {
		uint32_t node = switch_of(topology, &map->entries[i]), index = map->entries[i].key;

		if (node == NONE)
			continue;
		rows[node].first_index = MIN_OF(rows[node].first_index, index);
		rows[node].n_indexes = MAX_OF(rows[node].n_indexes, index);
	}
	for (uint32_t id = 0; id < topology->n_switches; id++) {
		const struct node *node = &topology->nodes[id];
		struct port_row *row = &rows[id];
		uint64_t span = (uint64_t)row->n_indexes - row->first_index;
		bool close = span < (uint64_t)node->n_links * INDEXES_PER_LINK_MAX &&
		             node->n_links < PORTS_NO_LINK;

		row->n_indexes = close ? span + 1 : 0;
		row->first_entry = n_entries;
		row->first_link = node->first_link;
		n_entries += row->n_indexes;
	}
	return n_entries;
}

int ports_init(struct ports *ports, const struct topology *topology)
{
	const struct intmap *map = &topology->link_by_index;

	*ports = (struct ports){topology, pages_new(topology->n_switches, sizeof(*ports->rows)),
	                        NULL};
	if (!ports->rows)
		return -ENOMEM;

	uint32_t n_entries = lay_out(ports->rows, topology);

	ports->entries = pages_new(n_entries, sizeof(*ports->entries));
	if (!ports->entries)
		return -ENOMEM;
	memset(ports->entries, 0xff, n_entries * sizeof(*ports->entries));
	for (uint32_t i = 0; i <= map->mask; i++) {
		uint32_t node = switch_of(topology, &map->entries[i]), index = map->entries[i].key;
		const struct port_row *row = node == NONE ? NULL : &ports->rows[node];

		if (row && row->n_indexes)
			ports->entries[row->first_entry + (index - row->first_index)] =
				map->entries[i].value - row->first_link;
	}
	return 0;
}

void ports_fini(struct ports *ports)
{
	pages_free(ports->rows);
	pages_free(ports->entries);
}
