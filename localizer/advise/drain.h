/* What the fabric would have left if a fault's suspects were taken out of service. */
#pragma once

#include "localizer/locate/suspects.h"

/* In `accused`, on both directions: a cable that is no path even if it is among the suspects. */
#define DRAIN_DEAD UINT16_MAX

struct drain {
	/* The switch at the lower end of the suspects that would have the fewest cables left. */
	uint32_t node;
	uint32_t remaining, total; /* its cables towards the top of the fabric */
	bool safe;                 /* no leaf would lose its last way up and down to another */
};

/*
 * `tiers` is from routes_tiers(). `accused` has an entry for each link, nonzero if an open fault
 * suspects it, or is NULL. Such cables count as gone. NICs and hosts among the suspects are
 * ignored, and node is NONE if that leaves nothing. Returns 0 or -ENOMEM.
 */
int drain_assess(const struct topology *topology, const uint8_t *tiers,
                 const struct suspects *suspects, const uint16_t *accused, struct drain *drain);
