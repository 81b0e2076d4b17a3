/* Whether a set of faults could be seen at all, by any method that probes from where we do. */
#pragma once

#include "lab/sim/scenario.h"

/*
 * False if two faults touch one device, if one hides another from every probe, or if the last one
 * needs what the switches cannot give. docs/accuracy.md lists the cases. With by_counters, the
 * first fault is one that counters are to tell.
 */
bool visible_all(const struct scenario *scenario, bool by_counters);

/* Whether some copy tells a link from those parallel to it. */
bool visible_link_is_named(const struct scenario *scenario, uint32_t link);
/* Whether it takes every packet. */
bool visible_is_total(const struct defect *defect);
/* The plane whose prober is on this NIC, or NULL. */
const struct plane *visible_prober_at(const struct scenario *scenario, struct component component);

/* The link from a switch toward the prober if it has just one, and otherwise NONE. */
uint32_t visible_only_way_in(const struct scenario *scenario, uint32_t id);
