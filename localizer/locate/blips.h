/* Outages that ended before they could be confirmed. One accuses nothing, but several are a flap.
 */
#pragma once

#include "localizer/locate/suspects.h"

/* With this many places at once, the one that has been quiet longest is forgotten. */
#define BLIPS_MAX 64
/* Outages count together while no more than this lies between them. */
#define BLIP_MEMORY_NS (60 * NS_PER_S)

struct blip {
	struct suspects suspects; /* what all of its outages have in common */
	uint32_t count;
	uint64_t first_ns, noted_ns;
};

struct blips {
	struct blip places[BLIPS_MAX];
};

/* The recent outages that some of the suspects had, or NULL. */
struct blip *blips_find(struct blips *blips, const struct topology *topology,
                        const struct suspects *suspects, uint64_t now_ns);

/* Counts an outage, unless it was already noted while it lasted or when it ended. */
struct blip *blips_add(struct blips *blips, const struct topology *topology,
                       const struct suspects *suspects, uint64_t began_ns, uint64_t now_ns);
