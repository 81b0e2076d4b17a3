/* When a job's steps begin, so that any moment has a place in a step. Times are monotonic. */
#pragma once

#include "localizer/iterations/pace.h"
#include "localizer/jobs/job.h"

#define BEAT_ENDS_MAX 16

struct beat {
	char name[NAME_MAX_BYTES + 1];
	const struct job *job;           /* valid during the review that it is given to */
	uint64_t period_ns;              /* 0 if its steps are not known */
	uint64_t ends_ns[BEAT_ENDS_MAX]; /* of its latest steps, the oldest first */
	uint32_t n_ends;
	bool partial;      /* a timetable finds that many of its flows go unseen */
	double lost_share; /* of its time that the network takes from it now */
};

struct beat beat_of(const struct job *job, const struct series *series, const struct pace *pace);

/* These two need a period. Steps beyond the known ones are taken to be like the latest. */

/* In steps: the fraction is how far into one the moment lies. */
double beat_place(const struct beat *beat, uint64_t at_ns);
/* The start of the step that is under way at a moment. */
uint64_t beat_step_start(const struct beat *beat, uint64_t at_ns);

/* The median of the steps that began since a moment; 0 with fewer than three. */
uint64_t beat_step_since(const struct beat *beat, uint64_t since_ns);
