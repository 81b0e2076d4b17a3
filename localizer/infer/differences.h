/* Where a job's traffic differs from its declaration. */
#pragma once

#include "localizer/jobs/heard.h"

struct differing_pair {
	uint32_t from, to; /* NICs */
	enum job_axis axis;
	uint64_t heard_ns; /* 0 if never */
};

/* The traffic that was declared for one NIC is another's. */
struct misplacement {
	uint32_t declared, observed;
};

struct differences {
	uint64_t n_heard;    /* declared pairs that send */
	uint64_t n_unjudged; /* not heard, but the feed could have missed them */
	struct differing_pair *silent, *undeclared;
	struct misplacement *misplaced;
	uint32_t n_silent, n_undeclared, n_misplaced;
};

/* Returns 0 or -ENOMEM. differences_fini() is due either way. */
int differences_find(const struct heard *heard, const struct topology *topology,
                     const struct job *job, struct differences *differences);
void differences_fini(struct differences *differences);
