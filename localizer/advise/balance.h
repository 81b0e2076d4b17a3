/* How evenly a switch spreads its traffic over its uplinks. */
#pragma once

#include "localizer/advise/outlook.h"

struct balance {
	uint32_t uplinks, unused; /* in service; of those, with no flow */
	uint32_t flows, most_flows;
	uint32_t fullest;            /* a link */
	double mean_load, most_load; /* shares of a link's speed */
	bool by_counters; /* the loads are; otherwise they are of the flows that were seen */
	bool polarized;   /* a fair hash is so uneven once in 100,000 times */
	bool uneven;      /* the fullest carries half as much again as the mean */
};

struct balance balance_of(const struct outlook *outlook, uint32_t node);
