/* Measures one step from its transfers. */
#pragma once

#include "localizer/iterations/cadence.h"
#include "localizer/iterations/series.h"
#include "localizer/jobs/job.h"

/*
 * The stages of a pipeline reduce one after another, so a step ends where the longest silence of
 * the closing collective begins, within one flow's lull. Returns 0 when out of memory.
 */
uint64_t gauge_find_end(const struct transfers *all, const struct cadence *cadence,
                        struct lull lull);

struct gauging {
	const struct job *job;
	const struct cadence *cadence;
	const struct transfer *transfers;
	size_t count;
	uint64_t from_ns; /* the end of the step before */
	/* Results. */
	struct step step; /* without its times and gaps */
	uint64_t first_packet_ns;
	uint64_t *late_ns; /* by the job's NICs; 0 for all but stragglers */
};

/* Returns 0 or -ENOMEM. */
int gauge_step(struct gauging *gauging);
