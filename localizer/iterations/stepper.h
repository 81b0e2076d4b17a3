/* Finds one job's training steps in the bursts of its flows. One thread drives it. */
#pragma once

#include "common/flows/places.h"
#include "localizer/iterations/pace.h"
#include "localizer/jobs/job.h"

/* Bursts that wait for their step, for each NIC and in all. Beyond that the older half goes. */
#define STEPPER_BURSTS_PER_NIC 4096
#define STEPPER_BURSTS_MAX (1U << 23)

struct stepper;

/*
 * The job must outlive it. interval_ns is the meter's, which tells how late a burst may be
 * reported. NULL when out of memory.
 */
struct stepper *stepper_new(const struct job *job, uint64_t interval_ns);
/* Accepts NULL. */
void stepper_free(struct stepper *stepper);

/* Takes a record with its flow_find_nics(). It ignores one that no NIC of the job sent. */
void stepper_see(struct stepper *stepper, const struct flow_record *record, struct flow_nics nics);
/* It works twice a second, however often it is called. Returns whether it did. */
bool stepper_tick(struct stepper *stepper, uint64_t now_ns);

const struct series *stepper_series(const struct stepper *stepper);
const struct pace *stepper_pace(const struct stepper *stepper);
