/* Turns probes that went round in circles into `loop` faults of the switch that turns them back. */
#pragma once

#include "common/model/routes.h"
#include "localizer/locate/ledger.h"

/* Beyond this many switches at once, further ones wait until a place is free. */
#define LOOPS_MAX 32

struct loops {
	const struct health *health;
	struct ledger *ledger;
	struct routes *routes;
	struct turning_switch {
		uint32_t node;
		uint32_t count;
		uint32_t passed;            /* by the switch, at the first of them */
		uint64_t first_ns, last_ns; /* when the probes were sent */
	} switches[LOOPS_MAX];
};

void loops_add(struct loops *loops, const struct path_record *record, uint64_t now_ns);

/* Whether a lost probe was bound for a link that a loop has silenced, and its copies missed that.
 */
bool loops_explain(const struct loops *loops, const struct blame *blame,
                   const struct outcome *probe);
