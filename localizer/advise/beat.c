#include "localizer/advise/beat.h"

#include <math.h>
#include <string.h>

#define STEPS_FOR_MEDIAN 3

struct beat beat_of(const struct job *job, const struct series *series, const struct pace *pace)
{
	struct beat beat = {.job = job,
	                    .period_ns = pace->step_ns,
	                    .n_ends = MIN_OF(series->n_steps, BEAT_ENDS_MAX)};

	memcpy(beat.name, job->name, sizeof(beat.name));
	for (uint32_t i = 0; i < beat.n_ends; i++)
		beat.ends_ns[i] = series->steps[series->n_steps - beat.n_ends + i].end_ns;
	if (pace->state == PACE_STALLED && pace->cause != PACE_CAUSE_COMPUTE)
		beat.lost_share = 1;
	else if (pace->state == PACE_SLOWED && pace->cause != PACE_CAUSE_COMPUTE && pace->step_ns)
		beat.lost_share = 1 - fmin((double)pace->baseline_ns / (double)pace->step_ns, 1);
	return beat;
}

static double periods_between(const struct beat *beat, uint64_t from_ns, uint64_t to_ns)
{
	return (double)(int64_t)(to_ns - from_ns) / (double)beat->period_ns;
}

double beat_place(const struct beat *beat, uint64_t at_ns)
{
	uint32_t step = beat->n_ends ? beat->n_ends - 1 : 0;

	if (at_ns >= beat->ends_ns[step])
		return step + periods_between(beat, beat->ends_ns[step], at_ns);
	while (step && at_ns < beat->ends_ns[step])
		step--;
	if (at_ns < beat->ends_ns[step])
		return periods_between(beat, beat->ends_ns[0], at_ns);
	return step + (double)(at_ns - beat->ends_ns[step]) /
	                      (double)(beat->ends_ns[step + 1] - beat->ends_ns[step]);
}

uint64_t beat_step_start(const struct beat *beat, uint64_t at_ns)
{
	uint64_t known_ns = beat->ends_ns[beat->n_ends ? beat->n_ends - 1 : 0];

	return known_ns + elapsed_ns(at_ns, known_ns) / beat->period_ns * beat->period_ns;
}

uint64_t beat_step_since(const struct beat *beat, uint64_t since_ns)
{
	uint64_t sorted_ns[BEAT_ENDS_MAX];
	unsigned count = 0;

	for (uint32_t i = 1; i < beat->n_ends; i++) {
		uint64_t step_ns = beat->ends_ns[i] - beat->ends_ns[i - 1];
		unsigned at = count;

		if (beat->ends_ns[i - 1] < since_ns)
			continue;
		for (count++; at && sorted_ns[at - 1] > step_ns; at--)
			sorted_ns[at] = sorted_ns[at - 1];
		sorted_ns[at] = step_ns;
	}
	return count >= STEPS_FOR_MEDIAN ? sorted_ns[count / 2] : 0;
}
