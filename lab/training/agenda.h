/* Packets that switches are yet to see. They are noted in any order, and taken in order of time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/units.h"

#define AGENDA_SLOT_NS NS_PER_MS
#define AGENDA_SLOTS 1024

struct sighted {
	uint64_t at_ns;
	uint32_t source, destination; /* addresses */
	uint32_t qp, psn, message_bytes;
	uint32_t link; /* by which it arrives */
	uint16_t source_port, ip_id;
	uint8_t opcode, hop;
	bool marked, sampled;
};

/* Starts as zeros. */
struct agenda {
	struct agenda_slot {
		struct sighted *items; /* of this lap and later ones */
		size_t count, room;
	} slots[AGENDA_SLOTS];
	uint64_t next_slot;
};

void agenda_fini(struct agenda *agenda);

/* Returns 0 or -ENOMEM. */
int agenda_add(struct agenda *agenda, const struct sighted *sighted);
/* Visits and removes what falls in the next slot, to the microsecond in order. 0 or -ENOMEM. */
int agenda_take(struct agenda *agenda, void (*visit)(void *context, const struct sighted *sighted),
                void *context);
