/* How a job is getting on, in the few words that a fault's cost and `explain` need. */
#pragma once

#include "localizer/iterations/series.h"

enum pace_state {
	PACE_UNKNOWN, /* too few steps, or no flows */
	PACE_STEPPING,
	PACE_SLOWED,
	PACE_STALLED,
	PACE_RESTING, /* silent or writing a checkpoint, and not for long enough to be stalled */
};

enum pace_cause {
	PACE_CAUSE_UNKNOWN, /* always so from samples */
	PACE_CAUSE_NETWORK, /* transfers take longer, or one was begun and never ended */
	PACE_CAUSE_COMPUTE, /* transfers are as fast as ever: no link is to blame */
};

/* Times are those of the flow records. */
struct pace {
	enum pace_state state;
	enum pace_cause cause;         /* if slowed or stalled */
	bool estimated;                /* from samples */
	uint64_t since_ns;             /* in this state */
	uint64_t baseline_ns, step_ns; /* a healthy step and the latest ones; 0 if unknown */
	/* Lost to slow transfers and to stalls since the job was first seen. It never falls. */
	uint64_t lost_ns;
	/* Also of a job that was never faster, and so is not slowed. */
	uint32_t n_stragglers;
	struct straggler stragglers[SERIES_STRAGGLERS_MAX];
};

/* "unknown", "stepping", "slowed", "stalled", "resting"; and "unknown", "network", "compute". */
const char *pace_state_name(enum pace_state state);
const char *pace_cause_name(enum pace_cause cause);
