/* A map from 64-bit keys to 32-bit indexes, of fixed capacity. Look-ups are safe from any thread.
 */
#pragma once

#include <stdint.h>

#include "common/base/units.h"

struct intmap_entry {
	uint64_t key;
	uint32_t value; /* NONE in a free entry */
};

struct intmap {
	struct intmap_entry *entries;
	uint32_t mask;
	uint32_t room;
};

/* Returns 0 or -ENOMEM. */
int intmap_init(struct intmap *map, uint32_t capacity);
/* Accepts a zeroed map. */
void intmap_fini(struct intmap *map);
/* Returns 0, -EEXIST (the old value stays) or -ENOSPC. */
int intmap_add(struct intmap *map, uint64_t key, uint32_t value);

static inline uint32_t intmap_home(const struct intmap *map, uint64_t key)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15)) >> 36 & map->mask;
}

PREFETCHER intmap_prefetch(const struct intmap *map, uint64_t key)
{
	__builtin_prefetch(&map->entries[intmap_home(map, key)]);
}

static inline struct intmap_entry *intmap_entry(const struct intmap *map, uint64_t key)
{
	uint32_t at = intmap_home(map, key);

	while (map->entries[at].value != NONE && map->entries[at].key != key)
		at = (at + 1) & map->mask;
	return &map->entries[at];
}

/* Returns NONE if the key is absent. */
static inline uint32_t intmap_get(const struct intmap *map, uint64_t key)
{
	return intmap_entry(map, key)->value;
}
