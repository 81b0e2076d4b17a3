/* How the probes are split between the jobs and the rest of the fabric. */
#pragma once

#include "localizer/jobs/steering.h"
#include "localizer/report/reporter.h"
#include "localizer/report/snapshot.h"

struct focus_view {
	uint64_t steady_rate; /* over all planes */
	uint32_t n_jobs;
	struct job_focus jobs[STEERED_JOBS_MAX];
};

/* Lists up to `limit` jobs, those with a warning first. */
json_t *report_focus(const struct focus_view *view, const struct snapshot *snapshot,
                     uint32_t limit);
