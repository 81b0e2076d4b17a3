#include "collector/counters/waiting.h"

#include <errno.h>
#include <string.h>

int waiting_init(struct waiting *waiting)
{
	waiting->count = 0;
	waiting->cache = cache_new(waiting->capacity, waiting->key_bytes,
	                           waiting->entry_bytes + sizeof(uint64_t));
	return waiting->cache ? 0 : -ENOMEM;
}

void waiting_fini(struct waiting *waiting)
{
	cache_free(waiting->cache);
}

static uint64_t *due_ns(const struct waiting *waiting, void *entry)
{
	return (uint64_t *)entry + waiting->entry_bytes / sizeof(uint64_t);
}

void waiting_release(struct waiting *waiting, void *entry)
{
	waiting->release(waiting->context, entry);
	cache_remove(waiting->cache, entry);
	waiting->count--;
}

void *waiting_entry(struct waiting *waiting, const void *key, uint64_t now_ns)
{
	uint8_t *entry = cache_find(waiting->cache, key);
	uint64_t never = 0;

	if (entry)
		return entry;
	if (waiting->count == waiting->capacity)
		waiting_release(waiting, cache_oldest(waiting->cache));
	waiting->count++;
	entry = cache_put(waiting->cache, key, &never);
	memset(entry + waiting->key_bytes, 0, waiting->entry_bytes - waiting->key_bytes);
	*due_ns(waiting, entry) = now_ns + waiting->wait_ns;
	return entry;
}

void waiting_release_due(struct waiting *waiting, uint64_t now_ns)
{
	void *entry;

	while ((entry = cache_oldest(waiting->cache)) && *due_ns(waiting, entry) <= now_ns)
		waiting_release(waiting, entry);
}
