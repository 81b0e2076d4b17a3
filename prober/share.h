/*
 * Several probers can serve one plane, each on a core of its own. They divide its rate, its caps,
 * its flow slots and the layers of its plan. A probe's id and its source port leave the share's
 * index when divided by the count, so nothing that they send or receive is another's.
 */
#pragma once

#include <stdint.h>

#define SHARES_MAX 4

struct share {
	uint32_t index, count; /* count is a power of two */
};

/* The parts of all shares add up to the total. */
static inline uint32_t share_part(struct share share, uint32_t total)
{
	return (total + share.count - 1 - share.index) / share.count;
}
