#include "collector/join.h"

#include <errno.h>
#include <stdlib.h>

int join_init(struct join *join, uint32_t n_slots)
{
	size_t bytes = n_slots * sizeof(*join->slots);

	join->mask = n_slots - 1;
	join->slots = aligned_alloc(CACHE_LINE_BYTES, bytes);
	join->clocks = calloc(n_slots, sizeof(*join->clocks));
	if (!join->slots || !join->clocks)
		return -ENOMEM;
	memset(join->slots, 0, bytes);
	return 0;
}

void join_fini(struct join *join)
{
	free(join->slots);
	free(join->clocks);
}

/* Copies mostly arrive in order, which suits an insertion sort. */
static void insert(struct sightings *sorted, uint32_t sighting)
{
	uint32_t position = sighting_position(sighting);
	uint32_t at = sorted->count;

	while (at > 0 && sighting_position(sorted->list[at - 1]) > position)
		at--;
	if (at > 0 && sighting_position(sorted->list[at - 1]) == position) {
		/* A duplicate. Keeping the lower makes the result independent of arrival. */
		sorted->list[at - 1] = MIN_OF(sorted->list[at - 1], sighting);
		return;
	}
	for (uint32_t i = sorted->count++; i > at; i--)
		sorted->list[i] = sorted->list[i - 1];
	sorted->list[at] = sighting;
}

void join_take(struct join *join, uint32_t id, struct joined *joined)
{
	struct join_slot *slot = join_slot(join, id);
	struct sightings *sorted = &joined->sightings;

	sorted->count = joined->stamped = 0;
	joined->damaged = false;
	if (slot->id != id || slot->sightings.count == 0)
		return;
	for (uint32_t i = 0; i < slot->sightings.count; i++)
		insert(sorted, slot->sightings.list[i]);
	joined->damaged = slot->damaged > sighting_position(sorted->list[sorted->count - 1]) + 1;
	joined->stamped = slot->stamped;
	joined->unsorted = slot->sightings.list;
	joined->clocks = join->clocks[id & join->mask];
	slot->damaged = slot->stamped = slot->sightings.count = 0;
}
