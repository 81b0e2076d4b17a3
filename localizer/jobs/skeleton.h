/* The traffic skeleton: which NICs of a job send payload to which. */
#pragma once

#include "localizer/jobs/job.h"

/* Fills in flows, n_flows and n_pairs of a job whose ranks are placed. Returns 0 or -ENOMEM. */
int skeleton_derive(struct job *job);

struct skeleton_pair {
	uint32_t from, to; /* NICs */
	const char *group; /* the name of an axis, or "any" for a job without a layout */
};

/* Returns 0 to go on. */
typedef int skeleton_visitor(const struct skeleton_pair *pair, void *context);

/*
 * Visits each of the job's n_pairs once; a pair that serves several axes goes by the first.
 * Returns 0, or the visitor's first other result.
 */
int skeleton_visit(const struct job *job, skeleton_visitor *visit, void *context);
