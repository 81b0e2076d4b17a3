/* Judges a job's pace from its steps and its silences. */
#pragma once

#include "localizer/iterations/pace.h"

/* The latest times that the job did each of these. */
struct signs {
	uint64_t progress_ns; /* sent new data among its NICs */
	uint64_t retry_ns;    /* sent only old data on a flow for a whole interval */
	uint64_t outing_ns;   /* wrote much to the outside */
};

/* Starts as zeros. */
struct pacing {
	struct signs signs; /* the caller keeps them */
	struct pace pace;
	struct {
		enum pace_state state;
		enum pace_cause cause;
		uint64_t since_ns;
	} gait;                   /* by the steps alone */
	uint64_t counted_steps;   /* those up to this number are in lost_ns */
	uint64_t counted_ns;      /* and so is any stall up to this time */
	uint64_t stalled_ns;      /* counted as a stall, but not yet seen as a step */
	uint64_t longest_rest_ns; /* that ended by itself */
	uint64_t estimate_ns;     /* the latest, from samples */
};

/* The series must have been judged. */
void pacing_take_steps(struct pacing *pacing, const struct series *series);
/* A step time from samples, or 0 if they show none now. */
void pacing_take_estimate(struct pacing *pacing, uint64_t step_ns, uint64_t settled_ns);
/* Brings the pace up to date, after either of those. */
void pacing_judge(struct pacing *pacing, uint64_t settled_ns);
