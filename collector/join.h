/* Holds each probe's sightings until its outcome arrives, in a ring indexed by probe id. */
#pragma once

#include "collector/sighting.h"

struct join_slot {
	_Alignas(CACHE_LINE_BYTES) uint32_t id;
	uint32_t damaged; /* the latest position of a damaged copy, plus one; or 0 */
	uint32_t stamped; /* a bit for each sighting whose switch told its time */
	struct sightings sightings;
};

struct join {
	struct join_slot *slots;
	uint32_t (
		*clocks)[PATH_HOPS_MAX]; /* by slot and sighting; apart, since few switches stamp */
	uint32_t mask;
};

/* n_slots is a power of two. Returns 0 or -ENOMEM. */
int join_init(struct join *join, uint32_t n_slots);
void join_fini(struct join *join);

static inline struct join_slot *join_slot(const struct join *join, uint32_t id)
{
	return &join->slots[id & join->mask];
}

struct copy {
	uint32_t id, sighting;
	uint32_t clock_ns; /* of its switch, or 0 */
	bool damaged;
};

/* A newer probe takes over its slot. Returns false if the probe has too many sightings. */
static inline bool join_add(struct join *join, const struct copy *copy)
{
	struct join_slot *slot = join_slot(join, copy->id);

	/* Its id may be what was damaged, so it takes over nothing. */
	if (copy->damaged) {
		if (slot->id == copy->id)
			slot->damaged =
				MAX_OF(slot->damaged, sighting_position(copy->sighting) + 1);
		return true;
	}
	if (slot->id != copy->id) {
		slot->id = copy->id;
		slot->damaged = slot->stamped = slot->sightings.count = 0;
	}
	if (slot->sightings.count == PATH_HOPS_MAX)
		return false;
	if (copy->clock_ns) {
		join->clocks[copy->id & join->mask][slot->sightings.count] = copy->clock_ns;
		slot->stamped |= 1U << slot->sightings.count;
	}
	slot->sightings.list[slot->sightings.count++] = copy->sighting;
	return true;
}

/* What the copies of one probe showed. */
struct joined {
	struct sightings sightings; /* sorted, with one for each position */
	bool damaged;               /* a copy after the last of them was */
	/* As the copies arrived, until the next join_add(). */
	uint32_t stamped;
	const uint32_t *unsorted, *clocks;
};

/* Removes a probe's copies from the ring. */
void join_take(struct join *join, uint32_t id, struct joined *joined);
