/* The thread that steers the probers toward the store's running jobs. */
#pragma once

#include "localizer/daemon/detector.h"
#include "localizer/report/focus_report.h"
#include "localizer/store/store.h"

struct job_steerer;

/* The arguments must outlive it. NULL with a message in *error. */
struct job_steerer *job_steerer_start(const struct config *config, struct store *store,
                                      struct job_witness witness, struct detector *detector,
                                      struct error *error);
/* Ends the thread and frees it. Accepts NULL. */
void job_steerer_stop(struct job_steerer *steerer);

/* As report_focus(), from any thread. It never waits for a job to be worked out. */
json_t *job_steerer_report(struct job_steerer *steerer, const struct snapshot *snapshot,
                           uint32_t limit);
