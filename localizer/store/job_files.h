/*
 * The job table on disk. jobs.json holds the current declared jobs, and is written before a change
 * is acknowledged. job_history.json holds the past and the inferred versions, and follows.
 */
#pragma once

#include "localizer/store/job_table.h"

/* Fills an empty table. Returns 0 or -EINVAL. */
int job_files_load(struct job_table *table, struct error *error);
/* Saves the table as it would be less one version and plus another; either may be NULL. */
int job_files_save_declared(const struct job_table *table, const struct job_version *less,
                            const struct job_version *plus, struct error *error);
int job_files_save_history(struct job_table *table, struct error *error);
