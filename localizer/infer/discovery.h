/* Finds the training jobs in the heard pairs, with no declaration: docs/inference.md. */
#pragma once

#include "localizer/jobs/heard.h"

/* Beyond it the jobs with the highest NICs are left out. */
#define DISCOVERY_JOBS_MAX 4096

struct found_job {
	struct job *job; /* named after its first host; two may have one name */
	uint64_t first_ns, last_ns;
	bool sampled;
};

struct discovery {
	struct found_job *jobs;
	uint32_t n_jobs;
};

/* Keeps no pointer into the table. Returns 0 or -ENOMEM; discovery_fini() is due either way. */
int discover(const struct heard *heard, const struct topology *topology,
             struct discovery *discovery);
void discovery_fini(struct discovery *discovery);
