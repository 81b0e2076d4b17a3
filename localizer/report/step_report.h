/* Describing a job's steps, or a benchmark's cycles. docs/iterations.md has the fields. */
#pragma once

#include "localizer/iterations/pace.h"
#include "localizer/report/reporter.h"

/*
 * The summary, its findings in words, and the latest `limit` steps. The pace may be NULL, and the
 * reporter needs a topology only for stragglers.
 */
json_t *report_series(const struct reporter *reporter, const struct series *series,
                      const struct pace *pace, size_t limit);

/*
 * A message of faultline.iterations: the job's pace, and a step unless that is NULL. The job is an
 * object that names it, whose reference is taken.
 */
json_t *report_iteration(const struct reporter *reporter, json_t *job, const struct series *series,
                         const struct pace *pace, const struct step *step);
