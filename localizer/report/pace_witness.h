/* Tells what a job's steps show in the words that impact and explanations take. */
#pragma once

#include "localizer/iterations/pace.h"
#include "localizer/jobs/witness.h"

static inline struct witness_pace witness_pace_from(const struct pace *pace)
{
	static const enum witness_gait gaits[] = {[PACE_UNKNOWN] = GAIT_UNKNOWN,
	                                          [PACE_STEPPING] = GAIT_STEPPING,
	                                          [PACE_SLOWED] = GAIT_SLOWED,
	                                          [PACE_STALLED] = GAIT_STALLED,
	                                          [PACE_RESTING] = GAIT_RESTING};
	static const enum witness_cause causes[] = {[PACE_CAUSE_UNKNOWN] = CAUSE_UNKNOWN,
	                                            [PACE_CAUSE_NETWORK] = CAUSE_NETWORK,
	                                            [PACE_CAUSE_COMPUTE] = CAUSE_COMPUTE};
	struct witness_pace told = {.gait = gaits[pace->state],
	                            .cause = causes[pace->cause],
	                            .since_ns = pace->since_ns,
	                            .baseline_ns = pace->baseline_ns,
	                            .step_ns = pace->step_ns,
	                            .lost_ns = pace->lost_ns,
	                            .n_stragglers =
	                                    MIN_OF(pace->n_stragglers, WITNESS_STRAGGLERS_MAX)};

	for (uint32_t i = 0; i < told.n_stragglers; i++)
		told.stragglers[i] = pace->stragglers[i].nic;
	return told;
}
