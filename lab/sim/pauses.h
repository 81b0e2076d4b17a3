/* Which links a storm, a deadlock or a lossless queue pauses. */
#pragma once

#include "lab/sim/fabric.h"

/* Finds a cycle that starts with a link and turns between two tiers. False if there is none. */
bool pauses_find_cycle(const struct topology *topology, uint32_t link, uint32_t cycle[CYCLE_LINKS]);

/* The link that a defect fills or stalls. At a NIC it is the one toward it. */
uint32_t pauses_first_link(const struct topology *topology, const struct defect *defect);

/* Marks the defect's own links and its pause tree. Returns 0 or -ENOMEM. */
int pauses_spread(struct fabric *fabric, const struct defect *defect, uint32_t bit);
