#include "localizer/iterations/transfer.h"

#include <stdlib.h>

#define ROOM_AT_FIRST 256

static bool grow(struct transfers *list)
{
	size_t room = MIN_OF(MAX_OF(2 * list->room, ROOM_AT_FIRST), list->bound);
	struct transfer *items =
		room > list->room ? realloc(list->items, room * sizeof(*items)) : NULL;

	if (!items)
		return false;
	list->items = items;
	list->room = room;
	return true;
}

static void drop_older_half(struct transfers *list)
{
	double mean_ns = 0;

	for (size_t i = 0; i < list->count; i++)
		mean_ns += (double)list->items[i].end_ns / (double)list->count;

	size_t newer = transfers_split(list, (uint64_t)mean_ns);

	/* However the times lie, a quarter goes, so that this is not done for each new one. */
	list->count = MIN_OF(newer, list->count * 3 / 4);
	list->dropped_ns = MAX_OF(list->dropped_ns, (uint64_t)mean_ns);
}

void transfers_add(struct transfers *list, const struct transfer *transfer)
{
	if (list->count == list->room && !grow(list))
		drop_older_half(list);
	if (list->count < list->room)
		list->items[list->count++] = *transfer;
}

size_t transfers_split(struct transfers *list, uint64_t until_ns)
{
	size_t later = 0;

	for (size_t i = 0; i < list->count; i++) {
		struct transfer transfer = list->items[i];

		if (transfer.end_ns <= until_ns)
			continue;
		list->items[i] = list->items[later];
		list->items[later++] = transfer;
	}
	return later;
}

void transfers_fini(struct transfers *list)
{
	free(list->items);
}
