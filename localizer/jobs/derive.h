/* The flows that NCCL makes of a layout's collectives. */
#pragma once

#include "localizer/jobs/job.h"

/*
 * Fills in the flows of a job whose ranks are placed. By node, domains has a number that hosts on
 * one NVLink domain share. Returns 0, -ENOMEM, or -E2BIG with the number needed in job->n_flows.
 */
int derive_flows(struct job *job, const struct topology *topology, const uint32_t *domains);
