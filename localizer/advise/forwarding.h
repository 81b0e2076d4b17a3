/* Every switch's next hops toward every leaf, where some links are out of use. */
#pragma once

#include "localizer/advise/ladder.h"

#define WEIGHT_MAX 32
/* Leaves times the links that leave switches. About 16,000 NICs in three tiers. */
#define FORWARDING_ENTRIES_MAX (1U << 26)

struct forwarding {
	const struct topology *topology;
	uint32_t n_leaves, n_links; /* the links that leave switches */
	uint32_t *leaves;           /* the switches that have NICs */
	uint32_t *leaf_index;       /* by switch, or NONE */
	uint8_t *weights;           /* by leaf, then by link; 0 unless it is a next hop */
	bool *unusual; /* by leaf, then by switch: not plain ECMP over the whole topology */
	/* The fullest link's load when all NICs send to all others, in NICs' worth of traffic. */
	double worst_load;
};

/* Whether the fabric is small enough for a table. */
bool forwarding_fits(const struct ladder *ladder);

/*
 * `speeds` is by link, as a share of the usual one, and 0 for a link out of use. With `weighted`,
 * the weights even out that traffic; without, all are 1. NULL when out of memory.
 */
struct forwarding *forwarding_new(const struct ladder *ladder, struct routes *routes,
                                  const float *speeds, bool weighted);
/* Accepts NULL. */
void forwarding_free(struct forwarding *forwarding);

static inline const uint8_t *forwarding_weights(const struct forwarding *forwarding, uint32_t leaf)
{
	return forwarding->weights + (size_t)leaf * forwarding->n_links;
}

static inline bool forwarding_is_unusual(const struct forwarding *forwarding, uint32_t leaf,
                                         uint32_t node)
{
	return forwarding->unusual[(size_t)leaf * forwarding->topology->n_switches + node];
}
