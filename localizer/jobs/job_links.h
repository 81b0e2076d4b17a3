/* The directed links that a job's payload uses, NIC cables included. */
#pragma once

#include "common/model/routes.h"
#include "localizer/jobs/witness.h"

struct job_links {
	uint32_t *links; /* ascending; the caller frees them */
	uint32_t count;
	uint32_t n_observed; /* of those: its flows were seen there */
	uint64_t work;       /* roughly, how many links were looked at */
};

/*
 * A pair whose paths the witness wholly knows gives those links, and any other pair every link of
 * its shortest ways. Returns 0 or -ENOMEM.
 */
int job_links_find(const struct job *job, const struct topology *topology, struct routes *routes,
                   const struct job_witness *witness, struct job_links *found);
