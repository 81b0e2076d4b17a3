/* Random training jobs side by side on a rail-optimized Clos fabric, for tests and benchmarks. */
#pragma once

#include "common/base/random.h"
#include "localizer/jobs/job.h"

#define LAYOUTS_GPUS_PER_HOST 8
#define LAYOUTS_JOBS_MAX 16

struct layouts_wish {
	uint32_t gpus;   /* of all jobs together: a power of two, at least 16 for each job */
	uint32_t n_jobs; /* 1 to LAYOUTS_JOBS_MAX */
	bool scattered;  /* a job's hosts are anywhere, not adjacent */
	bool trees;      /* some jobs may use trees besides rings */
};

struct layouts {
	json_t *topology_file;
	struct topology *topology;
	uint32_t n_jobs;
	json_t *files[LAYOUTS_JOBS_MAX];
	struct job *jobs[LAYOUTS_JOBS_MAX]; /* job1 onward; no two share a host */
};

/* Returns false with a message in *error. layouts_fini() is due either way. */
bool layouts_draw(struct layouts *layouts, const struct layouts_wish *wish, struct random *random,
                  struct error *error);
void layouts_fini(struct layouts *layouts);
