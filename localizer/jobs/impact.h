/* Which ranks of a job a fault hurts, by the job's flows where they were seen, else by its
 * skeleton. */
#pragma once

#include "common/model/routes.h"
#include "localizer/jobs/witness.h"
#include "localizer/locate/suspects.h"

enum relation {
	RELATION_NONE,
	RELATION_POSSIBLE, /* a pair has a shortest path across a suspect */
	RELATION_OBSERVED, /* a pair was seen on it, or up to it if it is a black hole */
	RELATIONS,
};

/* One thread at a time may use it, since routes are cached. */
struct assessor {
	const struct topology *topology;
	struct routes *routes;
	struct job_witness witness;
};

struct harm {
	struct suspects suspects;
	uint64_t since_ns; /* monotonic; a pair that fell silent long before is not counted as seen
	                    */
	bool stalls;       /* a collective that meets it cannot finish */
	bool swallows;     /* flows end there, so nothing beyond can show that they came */
	bool diverts;      /* flows leave it, so seeing one elsewhere does not clear its pair */
};

/* It starts zeroed. What was once observed stays so. */
struct impact {
	enum relation relation;     /* the strongest of any pair */
	uint8_t *ranks;             /* the relation of each */
	uint8_t *nics;              /* likewise, in the order of job->nics */
	uint32_t groups[RELATIONS]; /* a bit for each enum job_axis */
	uint64_t testimony;         /* a digest of what the witness said last time; never 0 */
};

/*
 * Judges a job, or judges it again for the same harm. A pair with no route crosses nothing.
 * Returns 1 if the impact may have changed, 0 if not, or -ENOMEM.
 *
 * For each suspect the work is linear in the flows or, without a layout, quadratic in the leaves.
 */
int impact_assess(struct impact *impact, const struct assessor *assessor, const struct job *job,
                  const struct harm *harm);
/* Leaves it zeroed. */
void impact_fini(struct impact *impact);

const char *relation_name(enum relation relation);

/* A job known only from its flows is taken to have one GPU for each NIC. */
static inline uint32_t job_gpus(const struct job *job)
{
	return job->n_ranks ? job->n_ranks : job->n_nics;
}
