/* The ways that a pinned flow has left, so that successive plans cannot send it to and fro. */
#pragma once

#include "localizer/advise/ladder.h"

#define TRAIL_WAYS 8
/* For this long after a move, no plan sends a flow back to an earlier way. */
#define TRAIL_REST_NS (300 * NS_PER_S)

/* It starts zeroed. */
struct trail {
	uint16_t digests[TRAIL_WAYS]; /* the latest first */
	uint64_t rests_until_ns;
};

void trail_note_move(struct trail *trail, const struct way *from, uint64_t now_ns);
/* Wrongly true for about one other way in 4,000. */
bool trail_has(const struct trail *trail, const struct way *way);
