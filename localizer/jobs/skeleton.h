/* The traffic skeleton: which NICs of a job send payload to which. */
#pragma once

#include "localizer/jobs/job.h"

/* Sorts a job's flows, drops repeated ones, and fills in nics and n_pairs. Returns 0 or -ENOMEM. */
int skeleton_index(struct job *job, const struct topology *topology);

struct skeleton_pair {
	uint32_t from, to; /* NICs */
	const char *group; /* the name of the axis */
	enum job_axis axis;
	bool possible; /* no flow of the pair is certain, or only the job's hosts are known */
};

/* Returns 0 to go on. */
typedef int skeleton_visitor(const struct skeleton_pair *pair, void *context);

/*
 * Visits each of the job's n_pairs once, in the order of their NICs; a pair goes by its first flow.
 * Returns 0, or the visitor's first other result.
 */
int skeleton_visit(const struct job *job, skeleton_visitor *visit, void *context);

/* The adjacent flows from one NIC to another. Returns their number, which may be 0. */
size_t skeleton_find(const struct job *job, uint32_t from_nic, uint32_t to_nic,
                     const struct job_flow **first);
/* The place of a NIC in job->nics, or NONE. */
uint32_t skeleton_find_nic(const struct job *job, uint32_t nic);

static inline bool job_has_nic(const struct job *job, uint32_t nic)
{
	return skeleton_find_nic(job, nic) != NONE;
}
