/* A topology's separate planes, and the links that probes can cross in each. */
#pragma once

#include "common/model/topology.h"

/* Switches that are cabled together. */
struct island {
	uint32_t first, n_switches, n_nics;
	uint32_t site;          /* where a probe server is cabled, or else the best leaf for one */
	uint32_t n_server_nics; /* cabled NICs of the probe server with the most here */
	uint32_t server;        /* that host, or NONE */
};

struct islands {
	struct island *islands;
	uint32_t n_islands;
	uint32_t *island_of; /* by switch */
	bool *crossed;       /* by link between switches: whether some probe or reply may take it */
};

/* Returns 0 or -ENOMEM. islands_fini() is due either way. */
int islands_init(struct islands *reach, const struct topology *topology);
void islands_fini(struct islands *reach);

/* A switch with no cable is not worth a prober. */
static inline bool island_is_plane(const struct island *island)
{
	return island->n_switches > 1 || island->n_nics > 0;
}
