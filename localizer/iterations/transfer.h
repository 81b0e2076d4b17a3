/* The bursts of one job, as this folder keeps them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/units.h"

enum transfer_trait {
	TRAIT_CLOSING = 1,     /* its pair carries the collective that ends a step */
	TRAIT_SHARED = 2,      /* its pair may carry others too */
	TRAIT_PIPELINE = 4,    /* its pair joins two stages */
	TRAIT_LATER_STAGE = 8, /* it leads to a stage other than the first */
	TRAIT_RETRIED = 16,    /* it was stuck, and had to be begun again */
};

struct transfer {
	uint64_t start_ns, end_ns;
	uint32_t from, to; /* among the job's NICs; `to` is NONE for any other place */
	uint32_t flow;     /* a hash */
	float bytes, message_bytes;
	uint16_t packets, ecn_marks; /* both scaled down if there were more */
	uint8_t traits;
};

/* Starts as zeros, but for its bound. */
struct transfers {
	struct transfer *items;
	size_t count, room, bound;
	uint64_t dropped_ns; /* some that ended up to this time are gone */
};

/* When it is full or memory runs out, the older half goes. */
void transfers_add(struct transfers *list, const struct transfer *transfer);
/* Moves those that end by that time to the back, and returns the index of the first of them. */
size_t transfers_split(struct transfers *list, uint64_t until_ns);
void transfers_fini(struct transfers *list);

static inline bool transfer_sizes_match(float a, float b)
{
	return a <= 1.02F * b && b <= 1.02F * a;
}

/* Whether it is part of the collective that ends a step, whose messages are that long. */
static inline bool transfer_closes(const struct transfer *transfer, float message_bytes)
{
	return transfer->traits & TRAIT_CLOSING &&
	       (!(transfer->traits & TRAIT_SHARED) ||
	        transfer_sizes_match(transfer->message_bytes, message_bytes));
}
