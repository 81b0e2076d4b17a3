/* The latest episodes in which a job was slowed, stalled or had stragglers. Times are monotonic. */
#pragma once

#include "localizer/jobs/witness.h"

#define PACE_EPISODES_MAX 4096

/* It starts zeroed. */
struct pace_log {
	uint64_t added;
	struct pace_episode {
		uint64_t serial; /* of the job's version */
		uint64_t from_ns, until_ns;
		struct witness_pace pace;
	} episodes[PACE_EPISODES_MAX];
};

/* Call it every few seconds for each running job. */
void pace_log_add(struct pace_log *log, uint64_t serial, const struct witness_pace *pace,
                  uint64_t now_ns);
/* NULL if the job was in no episode then. */
const struct witness_pace *pace_log_find(const struct pace_log *log, uint64_t serial,
                                         uint64_t at_ns);
