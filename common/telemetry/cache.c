#include "common/telemetry/cache.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/random.h"
#include "common/base/units.h"

/* Slots count from 1. Slot 0 ends a chain, and heads the ring that orders the others by age. */
struct slot {
	uint32_t next; /* in its bucket, or among the free */
	uint32_t older, newer;
};

struct cache {
	size_t key_bytes, entry_bytes;
	uint32_t capacity, n_touched, first_free, mask;
	uint32_t *buckets;
	struct slot *slots;
	uint8_t *entries;
};

struct cache *cache_new(uint32_t capacity, size_t key_bytes, size_t entry_bytes)
{
	struct cache *cache = malloc(sizeof(*cache));

	if (!cache)
		return NULL;
	capacity = MAX_OF(capacity, 1);

	uint32_t n_buckets = round_up_pow2(2 * capacity);

	*cache = (struct cache){.key_bytes = key_bytes,
	                        .entry_bytes = entry_bytes,
	                        .capacity = capacity,
	                        .mask = n_buckets - 1,
	                        .buckets = calloc(n_buckets, sizeof(*cache->buckets)),
	                        .slots = calloc(capacity + 1, sizeof(*cache->slots)),
	                        .entries = calloc(capacity, entry_bytes)};
	if (cache->buckets && cache->slots && cache->entries)
		return cache;
	cache_free(cache);
	return NULL;
}

void cache_free(struct cache *cache)
{
	if (!cache)
		return;
	free(cache->buckets);
	free(cache->slots);
	free(cache->entries);
	free(cache);
}

static void *entry_in(const struct cache *cache, uint32_t slot)
{
	return slot ? cache->entries + (slot - 1) * cache->entry_bytes : NULL;
}

/* The link that leads to the key's slot, or the 0 that ends its chain. */
static uint32_t *link_to(const struct cache *cache, const void *key)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < cache->key_bytes; at += 4) {
		uint32_t word;

		memcpy(&word, (const uint8_t *)key + at, sizeof(word));
		hash = random_mix(hash + word + 1);
	}

	uint32_t *link = &cache->buckets[hash & cache->mask];

	while (*link && memcmp(entry_in(cache, *link), key, cache->key_bytes) != 0)
		link = &cache->slots[*link].next;
	return link;
}

void *cache_find(const struct cache *cache, const void *key)
{
	return entry_in(cache, *link_to(cache, key));
}

void *cache_oldest(const struct cache *cache)
{
	return entry_in(cache, cache->slots[0].newer);
}

static void leave_ring(struct slot *slots, uint32_t slot)
{
	slots[slots[slot].older].newer = slots[slot].newer;
	slots[slots[slot].newer].older = slots[slot].older;
}

void cache_remove(struct cache *cache, void *entry)
{
	uint32_t *link = link_to(cache, entry);
	uint32_t slot = *link;

	*link = cache->slots[slot].next;
	leave_ring(cache->slots, slot);
	cache->slots[slot].next = cache->first_free;
	cache->first_free = slot;
}

static uint32_t add(struct cache *cache, const void *key, uint64_t *evictions)
{
	if (!cache->first_free && cache->n_touched == cache->capacity) {
		cache_remove(cache, cache_oldest(cache));
		++*evictions;
	}

	uint32_t slot = cache->first_free ? cache->first_free : ++cache->n_touched;

	cache->first_free = cache->slots[slot].next;
	cache->slots[slot].next = 0;
	*link_to(cache, key) = slot;
	memcpy(cache->entries + (slot - 1) * cache->entry_bytes, key, cache->key_bytes);
	return slot;
}

void *cache_put(struct cache *cache, const void *key, uint64_t *evictions)
{
	struct slot *slots = cache->slots;
	uint32_t slot = *link_to(cache, key);

	if (slot)
		leave_ring(slots, slot);
	else
		slot = add(cache, key, evictions);
	slots[slot].older = slots[0].older;
	slots[slot].newer = 0;
	slots[slots[0].older].newer = slot;
	slots[0].older = slot;
	return entry_in(cache, slot);
}
