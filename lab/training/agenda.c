#include "lab/training/agenda.h"

#include <errno.h>
#include <stdlib.h>

#define BINS (AGENDA_SLOT_NS / NS_PER_US)

void agenda_fini(struct agenda *agenda)
{
	for (unsigned i = 0; i < AGENDA_SLOTS; i++)
		free(agenda->slots[i].items);
}

int agenda_add(struct agenda *agenda, const struct sighted *sighted)
{
	uint64_t due = MAX_OF(sighted->at_ns / AGENDA_SLOT_NS, agenda->next_slot);
	struct agenda_slot *slot = &agenda->slots[due % AGENDA_SLOTS];

	if (slot->count == slot->room) {
		size_t room = MAX_OF(2 * slot->room, 64);
		struct sighted *items = realloc(slot->items, room * sizeof(*items));

		if (!items)
			return -ENOMEM;
		slot->items = items;
		slot->room = room;
	}
	slot->items[slot->count++] = *sighted;
	return 0;
}

/* The last bin is for later laps. */
static size_t bin_of(const struct sighted *sighted, uint64_t start_ns)
{
	return MIN_OF(elapsed_ns(sighted->at_ns, start_ns) / NS_PER_US, BINS);
}

int agenda_take(struct agenda *agenda, void (*visit)(void *context, const struct sighted *sighted),
                void *context)
{
	uint64_t start_ns = agenda->next_slot * AGENDA_SLOT_NS;
	struct agenda_slot *slot = &agenda->slots[agenda->next_slot++ % AGENDA_SLOTS];

	if (!slot->count)
		return 0;

	uint32_t *order = calloc(slot->count, sizeof(*order)), first[BINS + 2] = {0};
	size_t kept = 0;

	if (!order)
		return -ENOMEM;
	for (size_t i = 0; i < slot->count; i++)
		first[bin_of(&slot->items[i], start_ns) + 1]++;
	for (size_t bin = 1; bin <= BINS; bin++)
		first[bin] += first[bin - 1];

	size_t n_due = first[BINS];

	for (size_t i = 0; i < slot->count; i++)
		order[first[bin_of(&slot->items[i], start_ns)]++] = i;
	for (size_t i = 0; i < n_due; i++)
		visit(context, &slot->items[order[i]]);
	for (size_t i = n_due; i < slot->count; i++)
		slot->items[kept++] = slot->items[order[i]];
	slot->count = kept;
	free(order);
	if (!kept) {
		free(slot->items);
		*slot = (struct agenda_slot){0};
	}
	return 0;
}
