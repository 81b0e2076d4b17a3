/* A hash table of fixed capacity that knows which of its entries was put longest ago. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cache;

/*
 * An entry starts with its key, which is compared as bytes and so must have no padding.
 * key_bytes is a multiple of 4. Returns NULL if there is no memory.
 */
struct cache *cache_new(uint32_t capacity, size_t key_bytes, size_t entry_bytes);
/* Accepts NULL. */
void cache_free(struct cache *cache);

/* These return NULL if there is no such entry. */
void *cache_find(const struct cache *cache, const void *key);
void *cache_oldest(const struct cache *cache);

/*
 * Returns the key's entry, which is now the newest. In a new one only the key is set.
 * A full cache gives up its oldest entry for it, and adds 1 to *evictions.
 */
void *cache_put(struct cache *cache, const void *key, uint64_t *evictions);
/* The entry's bytes stay as they are until the next put. */
void cache_remove(struct cache *cache, void *entry);
