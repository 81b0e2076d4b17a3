/* Which ranks of a job a fault may hurt. */
#pragma once

#include "common/model/component.h"
#include "common/model/routes.h"
#include "localizer/jobs/job.h"

/*
 * The sorted, unique ranks at both ends of the job's directed pairs that may cross any suspect by
 * shortest paths. A pair with no route crosses nothing. The caller frees *ranks; *n_ranks is 0 if
 * the job is not affected. Returns 0 or -ENOMEM.
 *
 * For each suspect the work is linear in the flows or, without a layout, quadratic in the leaves.
 */
int job_impact(const struct job *job, const struct topology *topology, struct routes *routes,
               const struct component *suspects, size_t n_suspects, uint32_t **ranks,
               size_t *n_ranks);
