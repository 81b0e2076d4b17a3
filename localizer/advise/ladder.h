/* The fabric as tiers, in which a path climbs from one leaf and descends to another. */
#pragma once

#include <string.h>

#include "common/model/routes.h"

#define WAY_LINKS_MAX 8

/* From NIC to NIC. A link that is not known is NONE. */
struct way {
	uint32_t n_links;
	uint32_t links[WAY_LINKS_MAX];
};

struct ladder {
	const struct topology *topology;
	uint8_t *tiers;          /* by switch */
	uint32_t *first_uplink;  /* by switch, and one more: into uplinks */
	uint32_t *uplinks;       /* links to a higher tier */
	uint32_t n_switch_links; /* those that leave switches, which come first */
};

/* The topology must outlive it. Returns 0 or -ENOMEM; ladder_fini() is due either way. */
int ladder_init(struct ladder *ladder, const struct topology *topology);
void ladder_fini(struct ladder *ladder);

static inline bool way_equal(const struct way *a, const struct way *b)
{
	return a->n_links == b->n_links &&
	       memcmp(a->links, b->links, a->n_links * sizeof(*a->links)) == 0;
}

static inline bool way_has(const struct way *way, uint32_t link)
{
	for (uint32_t i = 0; i < way->n_links; i++)
		if (way->links[i] == link)
			return true;
	return false;
}

static inline bool way_is_known(const struct way *way)
{
	return way->n_links && !way_has(way, NONE);
}

/* Whether it has a link that is set in a table by link. */
static inline bool way_meets(const struct way *way, const bool *marked)
{
	for (uint32_t i = 0; i < way->n_links; i++)
		if (way->links[i] != NONE && marked[way->links[i]])
			return true;
	return false;
}
