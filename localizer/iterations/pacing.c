#include "localizer/iterations/pacing.h"

#include <math.h>
#include <string.h>

#include "localizer/iterations/rhythm.h"

#define RECENT_STEPS 3
#define SLOW_STEPS 2 /* of the recent ones */
#define ESTIMATES_AGREE 0.02
#define ESTIMATE_SLOWED 1.05
/* Silence alone is a stall only after all of these, since a job may pause for long. */
#define STALL_NS (10 * NS_PER_S)
#define STALL_STEPS 5
#define STALL_RESTS 2
#define REST_STEPS 1.5

static void set_gait(struct pacing *pacing, enum pace_state state, enum pace_cause cause,
                     uint64_t since_ns)
{
	if (pacing->gait.state != state)
		pacing->gait.since_ns = since_ns;
	pacing->gait.state = state;
	pacing->gait.cause = cause;
}

static void count_step(struct pacing *pacing, const struct step *step, uint64_t baseline_ns)
{
	uint64_t excess_ns = elapsed_ns(step->duration_ns, baseline_ns);

	if (step->kind == STEP_SLOW_NETWORK)
		pacing->pace.lost_ns += elapsed_ns(excess_ns, pacing->stalled_ns);
	if (step->kind == STEP_PAUSE || step->kind == STEP_CHECKPOINT)
		pacing->longest_rest_ns = MAX_OF(pacing->longest_rest_ns, excess_ns);
	if (step->end_ns > pacing->counted_ns)
		pacing->stalled_ns = 0;
	pacing->counted_steps = step->number;
}

/* By the latest steps that were no checkpoint or pause. */
static void judge_gait(struct pacing *pacing, const struct series *series)
{
	double recent[RECENT_STEPS];
	uint32_t count = 0, slow = 0, network = 0;
	uint64_t slow_from_ns = 0, normal_from_ns = 0;

	for (const struct step *step = series->steps + series->n_steps;
	     step > series->steps && count < RECENT_STEPS;) {
		if ((--step)->kind != STEP_NORMAL && !step_is_slow(step))
			continue;
		recent[count++] = (double)step->duration_ns;
		slow += step_is_slow(step);
		network += step->kind == STEP_SLOW_NETWORK;
		*(step_is_slow(step) ? &slow_from_ns : &normal_from_ns) =
			step->end_ns - step->duration_ns;
	}
	pacing->pace.step_ns = (uint64_t)rhythm_median(recent, count);
	if (slow >= SLOW_STEPS)
		set_gait(pacing, PACE_SLOWED,
		         2 * network >= slow ? PACE_CAUSE_NETWORK : PACE_CAUSE_COMPUTE,
		         slow_from_ns);
	else if (count > slow)
		set_gait(pacing, PACE_STEPPING, PACE_CAUSE_UNKNOWN, normal_from_ns);
}

void pacing_take_steps(struct pacing *pacing, const struct series *series)
{
	struct pace *pace = &pacing->pace;

	pace->estimated = false;
	pace->baseline_ns = series->baseline_ns;
	pace->n_stragglers = series->n_stragglers;
	memcpy(pace->stragglers, series->stragglers, sizeof(pace->stragglers));
	if (!series->baseline_ns)
		return;
	for (uint32_t i = 0; i < series->n_steps; i++)
		if (series->steps[i].number > pacing->counted_steps)
			count_step(pacing, &series->steps[i], series->baseline_ns);
	judge_gait(pacing, series);
}

/* An estimate counts once the next agrees. The baseline follows those that are not slow. */
void pacing_take_estimate(struct pacing *pacing, uint64_t step_ns, uint64_t settled_ns)
{
	struct pace *pace = &pacing->pace;
	bool agrees = step_ns &&
	              fabs((double)pacing->estimate_ns / (double)step_ns - 1) < ESTIMATES_AGREE;

	pacing->estimate_ns = step_ns;
	pace->estimated = true;
	pace->n_stragglers = 0;
	if (!agrees)
		return;

	bool is_slow =
		pace->baseline_ns && (double)step_ns > ESTIMATE_SLOWED * (double)pace->baseline_ns;

	pace->step_ns = step_ns;
	if (!pace->baseline_ns || (double)step_ns * ESTIMATE_SLOWED < (double)pace->baseline_ns)
		pace->baseline_ns = step_ns;
	else if ((double)step_ns < (1 + ESTIMATES_AGREE) * (double)pace->baseline_ns)
		pace->baseline_ns = (7 * pace->baseline_ns + step_ns) / 8;
	set_gait(pacing, is_slow ? PACE_SLOWED : PACE_STEPPING, PACE_CAUSE_UNKNOWN, settled_ns);
}

static void count_stall(struct pacing *pacing, uint64_t settled_ns)
{
	uint64_t more_ns =
		elapsed_ns(settled_ns, MAX_OF(pacing->counted_ns, pacing->pace.since_ns));

	pacing->pace.lost_ns += more_ns;
	pacing->stalled_ns += more_ns;
	pacing->counted_ns = settled_ns;
}

void pacing_judge(struct pacing *pacing, uint64_t settled_ns)
{
	const struct signs *signs = &pacing->signs;
	struct pace *pace = &pacing->pace;
	uint64_t step_ns = MAX_OF(pace->baseline_ns, pace->step_ns);
	uint64_t silent_ns = elapsed_ns(settled_ns, signs->progress_ns);
	uint64_t patience_ns = MAX_OF(
		STALL_NS, MAX_OF(STALL_STEPS * step_ns, STALL_RESTS * pacing->longest_rest_ns));
	bool retrying =
		signs->progress_ns && signs->retry_ns > signs->progress_ns && silent_ns > step_ns;

	if (pace->state == PACE_STALLED && signs->progress_ns > pace->since_ns)
		pacing->gait.since_ns = MAX_OF(pacing->gait.since_ns, settled_ns);
	pace->cause = retrying ? PACE_CAUSE_NETWORK : PACE_CAUSE_UNKNOWN;
	pace->since_ns = signs->progress_ns;
	if (retrying || (step_ns && MIN_OF(silent_ns, elapsed_ns(settled_ns, signs->outing_ns)) >
	                                    patience_ns)) {
		pace->state = PACE_STALLED;
		count_stall(pacing, settled_ns);
	} else if (step_ns && (double)silent_ns > REST_STEPS * (double)step_ns) {
		pace->state = PACE_RESTING;
	} else {
		pace->state = pacing->gait.state;
		pace->cause = pacing->gait.cause;
		pace->since_ns = pacing->gait.since_ns;
	}
}
