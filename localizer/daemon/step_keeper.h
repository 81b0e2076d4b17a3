/* Follows the steps of every running job on the flow thread, and answers for them on any. */
#pragma once

#include "common/service/config.h"
#include "localizer/advise/beat.h"
#include "localizer/export/publisher.h"
#include "localizer/iterations/stepper.h"
#include "localizer/store/store.h"

/* Further jobs on one NIC do not get its flows. */
#define STEP_KEEPER_JOBS_PER_NIC 4

struct step_keeper;

/* The arguments must outlive it; the publisher may be NULL. NULL with a message in *error. */
struct step_keeper *step_keeper_new(const struct config *config, struct store *store,
                                    struct publisher *publisher, struct error *error);
/* Accepts NULL. */
void step_keeper_free(struct step_keeper *keeper);

/* These two make a struct flow_observer. */
void step_keeper_see(void *context, const struct flow_record *record);
void step_keeper_tick(void *context, uint64_t now_ns);

/* Times are monotonic. False if no job of that name is followed. */
bool step_keeper_pace(struct step_keeper *keeper, const char *name, struct pace *pace);
/* Of a job that is not followed, it has no period. */
struct beat step_keeper_beat(struct step_keeper *keeper, const struct job *job);
/* For a name or a scheduler's id. Returns 0 with a new reference in *report, -ENOENT or -ENOMEM. */
int step_keeper_report(struct step_keeper *keeper, const char *job, size_t limit, json_t **report);
