#include "common/base/intmap.h"

#include <errno.h>
#include <string.h>

#include "common/base/pages.h"

int intmap_init(struct intmap *map, uint32_t capacity)
{
	size_t size = round_up_pow2(2 * capacity + 2);

	map->entries = pages_new(size, sizeof(*map->entries));
	if (!map->entries)
		return -ENOMEM;
	memset(map->entries, 0xff, size * sizeof(*map->entries));
	map->mask = size - 1;
	map->room = capacity;
	return 0;
}

void intmap_fini(struct intmap *map)
{
	pages_free(map->entries);
	map->entries = NULL;
}

int intmap_add(struct intmap *map, uint64_t key, uint32_t value)
{
	struct intmap_entry *entry = intmap_entry(map, key);

	if (entry->value != NONE)
		return -EEXIST;
	if (!map->room)
		return -ENOSPC;
	map->room--;
	*entry = (struct intmap_entry){.key = key, .value = value};
	return 0;
}
