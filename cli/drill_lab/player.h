/* Plays one mishap on real packets, in a lab of its own, so that no trial inherits a journal. */
#pragma once

#include "cli/drill_lab/venue.h"
#include "lab/drill/trial.h"

/*
 * The `run` of a struct venue, whose context is a struct lab_venue. From the first call on, SIGINT,
 * SIGTERM and SIGHUP fail the trial instead of ending the process.
 */
int lab_trial(void *context, const struct trial_plan *plan, struct trial *trial,
              struct error *error);
