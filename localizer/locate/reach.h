/* Where probes can be expected to go, with the cables that are known to be gone left out. */
#pragma once

#include "common/model/plane.h"
#include "localizer/locate/ledger.h"

struct reach {
	const struct topology *topology;
	const struct plane *planes;
	unsigned n_planes;
	uint8_t *depths; /* by switch: hops from its plane's prober */
	bool *useful;    /* by switch: a shortest way to some NIC leads through it */
	uint32_t *queue;
	uint64_t revision; /* of the ledger that the tables reflect */
};

/* Returns 0 or -ENOMEM; reach_fini() is due either way. */
int reach_init(struct reach *reach, const struct topology *topology, const struct plane *planes,
               unsigned n_planes);
void reach_fini(struct reach *reach);
/* Call it when another server has become a plane's lead. */
void reach_forget(struct reach *reach);

/* Whether a link lies on a shortest way between a prober and a NIC. */
bool reach_expects(struct reach *reach, const struct ledger *ledger, uint32_t link);
/* Of a link's nearer end. Valid after reach_expects(). */
unsigned reach_depth(const struct reach *reach, uint32_t link);
