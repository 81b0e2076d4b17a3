#include "collector/join.h"

#include <errno.h>

#include "common/base/pages.h"

#define PREFETCH_AHEAD 16

int join_init(struct join *join, uint32_t n_slots)
{
	join->mask = n_slots - 1;
	join->slots = pages_new(n_slots, sizeof(*join->slots));
	join->clocks = pages_new(n_slots, sizeof(*join->clocks));
	return join->slots && join->clocks ? 0 : -ENOMEM;
}

void join_fini(struct join *join)
{
	pages_free(join->slots);
	pages_free(join->clocks);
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

static void sort(struct sightings *sorted, const struct sightings *arrived)
{
	uint32_t in_order = 1;

	sorted->list[0] = arrived->list[0];
	for (; in_order < arrived->count && sighting_position(arrived->list[in_order]) >
	                                            sighting_position(arrived->list[in_order - 1]);
	     in_order++)
		sorted->list[in_order] = arrived->list[in_order];
	sorted->count = in_order;
	for (uint32_t i = in_order; i < arrived->count; i++)
		insert(sorted, arrived->list[i]);
}

void join_take(struct join *join, uint32_t id, struct joined *joined)
{
	struct join_slot *slot = join_slot(join, id);
	struct sightings *sorted = &joined->sightings;

	/* Outcomes come in the order of their ids, or nearly. */
	__builtin_prefetch(join_slot(join, id + PREFETCH_AHEAD), 1);
	sorted->count = joined->stamped = 0;
	joined->damaged = false;
	if (slot->id != id || slot->sightings.count == 0)
		return;
	sort(sorted, &slot->sightings);
	joined->damaged = slot->damaged > sighting_position(sorted->list[sorted->count - 1]) + 1;
	joined->stamped = slot->stamped;
	joined->unsorted = slot->sightings.list;
	joined->clocks = join->clocks[id & join->mask];
	slot->damaged = slot->stamped = slot->sightings.count = 0;
}
