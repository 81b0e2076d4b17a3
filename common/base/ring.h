/*
 * A queue of equal slots from one thread to one other, without locks. Each side works on slots in
 * place, and tells the other only when it publishes or releases, so a run of slots costs one
 * exchange between their caches.
 */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "common/base/pages.h"
#include "common/base/units.h"

struct ring_side {
	_Alignas(CACHE_LINE_BYTES) uint32_t next;
	uint32_t limit; /* as far as the other side is known to allow */
	_Alignas(CACHE_LINE_BYTES) _Atomic uint32_t told;
};

/* Whatever holds one must be aligned to a cache line. */
struct ring {
	char *slots;
	size_t slot_bytes;
	uint32_t n_slots;
	struct ring_side writer, reader;
};

/* For a zeroed ring; n_slots is a power of two. Returns 0 or -ENOMEM. */
static inline int ring_init(struct ring *ring, uint32_t n_slots, size_t slot_bytes)
{
	ring->n_slots = n_slots;
	ring->slot_bytes = (slot_bytes + CACHE_LINE_BYTES - 1) & -(size_t)CACHE_LINE_BYTES;
	ring->slots = pages_new(n_slots, ring->slot_bytes);
	return ring->slots ? 0 : -ENOMEM;
}

static inline void ring_fini(struct ring *ring)
{
	pages_free(ring->slots);
}

static inline void *ring_advance(struct ring *ring, struct ring_side *own, struct ring_side *other,
                                 uint32_t lead)
{
	if (own->next == own->limit)
		own->limit = atomic_load_explicit(&other->told, memory_order_acquire) + lead;
	if (own->next == own->limit)
		return NULL;
	return ring->slots + (own->next++ & (ring->n_slots - 1)) * ring->slot_bytes;
}

/* The next slot to fill, or NULL if the ring is full. */
static inline void *ring_claim(struct ring *ring)
{
	return ring_advance(ring, &ring->writer, &ring->reader, ring->n_slots);
}

/* Whether so many claims will succeed. */
static inline bool ring_has_room(struct ring *ring, uint32_t n_slots)
{
	struct ring_side *writer = &ring->writer;

	if (writer->limit - writer->next < n_slots)
		writer->limit = atomic_load_explicit(&ring->reader.told, memory_order_acquire) +
		                ring->n_slots;
	return writer->limit - writer->next >= n_slots;
}

/* Hands over all that were claimed. */
static inline void ring_publish(struct ring *ring)
{
	atomic_store_explicit(&ring->writer.told, ring->writer.next, memory_order_release);
}

/* The next published slot, or NULL if there is none. */
static inline void *ring_take(struct ring *ring)
{
	return ring_advance(ring, &ring->reader, &ring->writer, 0);
}

/* Gives back all that were taken. */
static inline void ring_release(struct ring *ring)
{
	atomic_store_explicit(&ring->reader.told, ring->reader.next, memory_order_release);
}
