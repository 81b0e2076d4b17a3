/* Holds each probe's sightings until its outcome arrives, in a ring indexed by probe id. */
#pragma once

#include "collector/sighting.h"

struct join_slot {
	_Alignas(CACHE_LINE_BYTES) uint32_t id;
	struct sightings sightings;
};

struct join {
	struct join_slot *slots;
	uint32_t mask;
};

/* n_slots is a power of two. Returns 0 or -ENOMEM. */
int join_init(struct join *join, uint32_t n_slots);
void join_fini(struct join *join);

static inline struct join_slot *join_slot(const struct join *join, uint32_t id)
{
	return &join->slots[id & join->mask];
}

/* A newer probe takes over its slot. Returns false if the probe has too many sightings. */
static inline bool join_add(struct join *join, uint32_t id, uint32_t sighting)
{
	struct join_slot *slot = join_slot(join, id);

	if (slot->id != id) {
		slot->id = id;
		slot->sightings.count = 0;
	}
	if (slot->sightings.count == PATH_HOPS_MAX)
		return false;
	slot->sightings.list[slot->sightings.count++] = sighting;
	return true;
}

/* Removes a probe's sightings, and gives them sorted and with one for each position. */
void join_take(struct join *join, uint32_t id, struct sightings *sorted);
