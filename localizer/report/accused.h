/* How many open faults suspect each link: the `accused` that drain_assess() takes. */
#pragma once

#include "localizer/locate/fault.h"

/* Adds `step` for each link of an open accusation. Returns whether any lies between switches. */
static inline bool accused_count(const struct topology *topology, const struct fault *fault,
                                 int step, uint16_t *accused)
{
	const struct suspects *suspects = &fault->suspects;
	bool between_switches = false;

	for (uint32_t i = 0; fault->open && fault_accuses(fault) && !fault->warning &&
	                     fault->diagnosis.kind != KIND_OVERLAY && i < suspects->count;
	     i++) {
		for (uint32_t j = 0; j < component_n_links(topology, suspects->list[i]); j++) {
			uint32_t link = component_link(topology, suspects->list[i], j);

			accused[link] += step;
			between_switches |= topology->links[link].nic == NONE;
		}
	}
	return between_switches;
}
