/* The training jobs of `faultline sim`. */
#pragma once

#include "lab/sim/scenario.h"
#include "localizer/report/reporter.h"

/* Runs them under the scenario's faults. Returns the array of their reports, or NULL for no memory.
 */
json_t *sim_jobs_run(const struct scenario *scenario, const struct reporter *reporter);
/* Returns 0 or -ENOMEM. */
int sim_jobs_print(json_t *reports);
