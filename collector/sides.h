/*
 * Learns which switches mirror on egress without saying so. A reply heads for the prober, so a copy
 * of it that names a port facing the prober was taken on the way out.
 */
#pragma once

#include <stdlib.h>

#include "common/model/plane.h"

#define SIDES_VOTES_MAX 16
#define SIDES_SAMPLE_EVERY 256

struct sides {
	const struct topology *topology;
	uint32_t prober_nic;
	uint8_t *depths; /* by switch: hops from the prober's */
	int8_t *votes;   /* by switch: for egress, less those against */
};

/* Returns 0 or -ENOMEM; sides_fini() is due either way. */
int sides_init(struct sides *sides, const struct topology *topology, const struct plane *plane);
void sides_fini(struct sides *sides);

/* Takes a copy that names a port, by the link that leaves it. */
void sides_vote(struct sides *sides, uint32_t port, enum leg leg);

/* Once the votes are clear, only a few copies need a look at the topology. */
static inline bool sides_want_vote(const struct sides *sides, uint32_t node, uint32_t id)
{
	return abs(sides->votes[node]) < SIDES_VOTES_MAX / 2 || (id >> 2) % SIDES_SAMPLE_EVERY == 0;
}

static inline bool sides_is_egress(const struct sides *sides, uint32_t node)
{
	return sides->votes[node] > 0;
}
