/* The lab drill's job: ranks on a few leaves, each of which sends to the next in every step. */
#pragma once

#include "common/base/random.h"
#include "lab/netns/transfer.h"

#define RING_LEAVES_MAX 4
#define RING_RANKS_MAX (2 * RING_LEAVES_MAX)
/* A step takes a third of a second on free links of 10 Mb/s. */
#define RING_STEP_BYTES 250000
#define RING_COMPUTE_NS (120 * NS_PER_MS)

struct ring {
	uint32_t nics[RING_RANKS_MAX]; /* by rank; those of a leaf are neighbours at first */
	uint32_t n_ranks;
	uint16_t first_port;
};

/* Each rank gets a host of its own. Returns 0, or -errno with a message. */
int ring_draw(struct ring *ring, const struct fabric *fabric, struct random *random,
              struct error *error);
/* Draws two ranks that are on different leaves. */
void ring_draw_pair(const struct ring *ring, const struct topology *topology, struct random *random,
                    uint32_t pair[2]);
void ring_swap(struct ring *ring, const uint32_t pair[2]);
/* As transfer_start(). */
struct transfer *ring_start(const struct ring *ring, const struct fabric *fabric,
                            struct error *error);
