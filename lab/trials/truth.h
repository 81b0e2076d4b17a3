/* The right answer for an injected fault, from the topology and the switches' capabilities alone.
 */
#pragma once

#include "lab/sim/scenario.h"
#include "localizer/locate/fault.h"

struct truth {
	const char *kind;
	struct suspects exact;
	struct suspects suspects; /* with whatever no probe can separate from it */
	bool total;               /* a black hole that routing does not avoid */
	uint64_t counts_from_ns;  /* when it began, or crossed its documented threshold */
	/* Unless this is 0, counters are to name it exactly, and may take so much longer than
	 * probes. */
	double counters_s;
	bool by_counters_alone;
};

struct truth truth_of(const struct scenario *scenario, const struct defect *defect);

/* How long naming it may take, for one that harms `hits` probes a second on each of its links. */
double truth_allowed_s(const struct truth *truth, double hits);
