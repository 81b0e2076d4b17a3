/* Records that are still being added to. Each leaves a fixed time after it was begun. */
#pragma once

#include "common/telemetry/cache.h"

struct waiting {
	struct cache *cache;
	size_t key_bytes, entry_bytes;
	uint32_t count, capacity;
	uint64_t wait_ns;
	void (*release)(void *context, void *entry);
	void *context;
};

/*
 * The caller has set all but cache and count. An entry starts with its key, as in a cache, and its
 * size is a multiple of 8. Returns 0 or -ENOMEM; waiting_fini() is due either way.
 */
int waiting_init(struct waiting *waiting);
void waiting_fini(struct waiting *waiting);

/* A new entry is 0 but for its key. To make room the oldest leaves early, so nothing is lost. */
void *waiting_entry(struct waiting *waiting, const void *key, uint64_t now_ns);
void waiting_release(struct waiting *waiting, void *entry);
void waiting_release_due(struct waiting *waiting, uint64_t now_ns);
