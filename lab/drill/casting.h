/* Jobs for a scenario that has none. */
#pragma once

#include "lab/sim/scenario.h"

struct casting_wish {
	uint32_t n_jobs;  /* fewer if the hosts are few */
	bool scattered;   /* otherwise each job's hosts are adjacent, though in any order */
	uint32_t experts; /* hosts in an all-to-all group, or 0 for rings and pipelines alone */
};

/*
 * Shares out the hosts that have the commonest number of NICs, one GPU to a NIC. Returns 0, or
 * -EINVAL or -ENOMEM with a message.
 */
int casting_add_jobs(struct scenario *scenario, const struct casting_wish *wish,
                     struct random *random, struct error *error);
