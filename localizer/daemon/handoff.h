/* The bounded queues from the detection thread to the one that keeps and exports. */
#pragma once

#include "localizer/locate/fault.h"

#define HANDOFF_FAULTS_MAX 4096
#define HANDOFF_PATHS_MAX 8192

struct handoff;

/* NULL when out of memory. */
struct handoff *handoff_new(void);
/* Accepts NULL. */
void handoff_free(struct handoff *handoff);

/*
 * These never wait for the other side. What finds no room is counted. Once a fault has found
 * none, so do all that follow, until the receiver has caught up and called handoff_resume().
 */
void handoff_put_fault(struct handoff *handoff, const struct fault *fault);
void handoff_put_path(struct handoff *handoff, const struct path_record *record);

/* Returns at once if anything is waiting, and otherwise with the next fault or at the timeout. */
void handoff_wait(struct handoff *handoff, uint64_t timeout_ns);
bool handoff_take_fault(struct handoff *handoff, struct fault *fault);
bool handoff_take_path(struct handoff *handoff, struct path_record *record);

/* Whether faults were missed after the last one taken. */
bool handoff_has_gap(struct handoff *handoff);
void handoff_resume(struct handoff *handoff);

struct handoff_counts {
	uint64_t faults_missed, paths_missed;
};

struct handoff_counts handoff_counts(struct handoff *handoff);
