/* Chooses a path for each flow that others crowd, and leaves the rest where they are. */
#pragma once

#include "localizer/advise/crowding.h"
#include "localizer/advise/trail.h"

enum liberty {
	FLOW_FIXED,
	FLOW_FREE,
	FLOW_PINNED, /* free, and its rules are in the switches already */
};

struct placing {
	const struct ladder *ladder;
	const uint8_t *liberties;          /* by flow */
	const struct trail *const *barred; /* by flow: ways that it may not move to, or NULL */
	const bool *closed;                /* by link: no further flow may go there */
	uint32_t *pins;                    /* by switch; raised by the flows that move */
	uint32_t max_pins;                 /* on a switch */
	uint32_t max_moves;
	uint64_t seed; /* breaks ties */
};

/* Changes the crowding's ways. The work is bounded. Returns 0 or -ENOMEM. */
int placer_run(struct crowding *crowding, const struct placing *placing);

/* Changes the count of pins on each switch of a way. */
void placer_count(const struct placing *placing, const struct way *way, int change);
/* Counts one more on each, if all have room for it. */
bool placer_reserve(const struct placing *placing, const struct way *way);
