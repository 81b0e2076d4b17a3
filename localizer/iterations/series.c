#include "localizer/iterations/series.h"

#include <math.h>
#include <string.h>

#include "localizer/iterations/rhythm.h"

#define WINDOW_STEPS 5 /* whose median stands for a stretch of the run */
#define FEWEST_STEPS 3
#define WARM_UP_STEPS_MAX 20
#define CONVERGED_STEPS 10
/* A step is long if it exceeds the baseline by this many times the usual change between steps. */
#define LONG_CHANGES 5
#define TOLERANCE_MIN 0.02
#define TOLERANCE_MAX 0.15
/* A step's critical path passes several NICs, so no single one need show all of its delay. */
#define NETWORK_SHARE (1.0 / 3)
#define OSCILLATION_STEPS_MIN 18
#define OSCILLATION_STRENGTH 0.6
#define OSCILLATION_SWING 0.03
#define ECN_MARKS_MIN 20
#define ECN_SHARE_MIN 0.01

const char *step_kind_name(enum step_kind kind)
{
	static const char *const names[STEP_KINDS] = {"normal",      "warm-up",   "checkpoint",
	                                              "pause",       "straggler", "slow-compute",
	                                              "slow-network"};

	return names[kind];
}

void series_add(struct series *series, const struct step *step)
{
	if (series->n_steps == SERIES_STEPS_MAX)
		memmove(series->steps, series->steps + 1, --series->n_steps * sizeof(*step));
	series->steps[series->n_steps] = *step;
	series->steps[series->n_steps++].number = ++series->n_seen;
}

typedef double figure(const struct step *step);

static double duration_of(const struct step *step)
{
	return (double)step->duration_ns;
}

static double start_gap_of(const struct step *step)
{
	return (double)step->start_gap_ns;
}

static double exposed_of(const struct step *step)
{
	return (double)step->exposed_ns;
}

static double outside_of(const struct step *step)
{
	return (double)step->outside_bytes;
}

static double bus_of(const struct step *step)
{
	return step->bus_bytes_per_s;
}

/* Some of a series' steps, in order. */
struct selection {
	const struct step *steps[SERIES_STEPS_MAX];
	uint32_t count;
};

static double quantile_of(const struct step *const *steps, uint32_t count, figure *of, double share)
{
	double values[SERIES_STEPS_MAX];

	for (uint32_t i = 0; i < count; i++)
		values[i] = of(steps[i]);
	rhythm_sort(values, count);
	return rhythm_quantile(values, count, share);
}

static double median_of(const struct selection *some, figure *of)
{
	return quantile_of(some->steps, some->count, of, 0.5);
}

static struct quantiles quantiles_of(const struct selection *some, figure *of)
{
	return (struct quantiles){median_of(some, of),
	                          quantile_of(some->steps, some->count, of, 0.99)};
}

struct stretches {
	double lowest, highest, latest;
};

static struct stretches stretches_of(const struct selection *some, figure *of)
{
	struct stretches medians = {.lowest = INFINITY};
	uint32_t width = MIN_OF(some->count, WINDOW_STEPS);

	for (uint32_t first = 0; first + width <= some->count; first++) {
		medians.latest = quantile_of(some->steps + first, width, of, 0.5);
		medians.lowest = fmin(medians.lowest, medians.latest);
		medians.highest = fmax(medians.highest, medians.latest);
	}
	return medians;
}

static double tolerance_of(const struct selection *all)
{
	double changes[SERIES_STEPS_MAX];
	uint32_t count = 0;

	for (; count + 1 < all->count; count++)
		changes[count] = fabs(duration_of(all->steps[count + 1]) /
		                              fmax(duration_of(all->steps[count]), 1) -
		                      1);

	double tolerance = LONG_CHANGES * rhythm_median(changes, count);

	return CLAMP(tolerance, TOLERANCE_MIN, TOLERANCE_MAX);
}

/* The baseline is the typical step of the best stretch, and stays when that has been forgotten. */
static void find_baseline(struct series *series, const struct selection *all, double tolerance)
{
	double best_ns = stretches_of(all, duration_of).lowest;
	struct selection healthy = {0};

	if (all->count < FEWEST_STEPS ||
	    (series->baseline_ns && best_ns > (double)series->baseline_ns * (1 + tolerance)))
		return;
	for (uint32_t i = 0; i < all->count; i++)
		if (duration_of(all->steps[i]) <= best_ns * (1 + tolerance))
			healthy.steps[healthy.count++] = all->steps[i];
	series->baseline_ns = (uint64_t)median_of(&healthy, duration_of);
	series->baseline_exposed_ns = (uint64_t)median_of(&healthy, exposed_of);
}

static enum step_kind kind_of_long(const struct series *series, const struct step *step,
                                   bool warming, double usual_outside)
{
	double excess_ns = (double)(step->duration_ns - series->baseline_ns);

	if ((double)elapsed_ns(step->exposed_ns, series->baseline_exposed_ns) >=
	    NETWORK_SHARE * excess_ns)
		return STEP_SLOW_NETWORK;
	if (outside_of(step) > 4 * usual_outside + (double)step->bytes / 100)
		return STEP_CHECKPOINT;
	if (warming && !step->lateness_ns)
		return STEP_WARM_UP;
	if (series->source == SERIES_NCCL_TESTS)
		return STEP_SLOW_NETWORK;
	return step->lateness_ns &&
	                       excess_ns < 2 * (double)series->baseline_ns * (step->slowness - 1)
	               ? STEP_STRAGGLER
	               : STEP_PAUSE;
}

static bool is_long(const struct series *series, const struct step *step, double tolerance)
{
	return series->baseline_ns &&
	       duration_of(step) > (double)series->baseline_ns * (1 + tolerance);
}

/* Hosts also send what is no checkpoint, and the steps of usual length show how much. */
static double usual_outside_of(const struct series *series, double tolerance)
{
	struct selection usual = {0};

	for (uint32_t i = 0; i < series->n_steps; i++)
		if (!is_long(series, &series->steps[i], tolerance))
			usual.steps[usual.count++] = &series->steps[i];
	return quantile_of(usual.steps, usual.count, outside_of, 0.75);
}

/* The wait for a straggler can pass for a transfer, but then the step is no longer for it. */
static bool straggles_as_before(const struct step *step, double tolerance)
{
	return step->lateness_ns && step[-1].kind == STEP_STRAGGLER &&
	       duration_of(step) <= duration_of(step - 1) * (1 + tolerance);
}

static void classify(struct series *series, double tolerance)
{
	double usual_outside = usual_outside_of(series, tolerance);
	struct step *steps = series->steps, *pauses[FEWEST_STEPS];
	uint32_t n_pauses = 0;
	bool warming = true;

	for (uint32_t i = 0; i < series->n_steps; i++) {
		bool too_long = is_long(series, &steps[i], tolerance);

		warming &= too_long && steps[i].number <= WARM_UP_STEPS_MAX;
		steps[i].kind = too_long ? kind_of_long(series, &steps[i], warming, usual_outside)
		                         : STEP_NORMAL;
		if (i && steps[i].kind == STEP_SLOW_NETWORK &&
		    straggles_as_before(&steps[i], tolerance))
			steps[i].kind = STEP_STRAGGLER;
		if (steps[i].kind == STEP_PAUSE)
			pauses[n_pauses++ % FEWEST_STEPS] = &steps[i];
		else if (steps[i].kind != STEP_CHECKPOINT)
			n_pauses = 0;
		for (uint32_t j = 0; n_pauses >= FEWEST_STEPS && j < FEWEST_STEPS; j++)
			pauses[j]->kind = STEP_SLOW_COMPUTE;
	}
}

static double ecn_share(const struct step *const *steps, uint32_t count, double *marks)
{
	double packets = 0;

	*marks = 0;
	for (uint32_t i = 0; i < count; i++) {
		packets += steps[i]->packets;
		*marks += steps[i]->ecn_marks;
	}
	return packets > 0 ? *marks / packets : 0;
}

static void sum_up_traffic(const struct selection *all, struct series_summary *summary)
{
	uint32_t third = all->count / 3;
	double marks, gaps = 0, short_gaps = 0;

	summary->ecn_share = ecn_share(all->steps, all->count, &marks);
	summary->ecn_share_early = ecn_share(all->steps, third, &marks);
	summary->ecn_share_late = ecn_share(all->steps + all->count - third, third, &marks);
	summary->ecn_builds_up =
		third >= 2 && marks >= ECN_MARKS_MIN &&
		summary->ecn_share_late > fmax(2 * summary->ecn_share_early, ECN_SHARE_MIN);
	for (uint32_t i = 0; i < all->count; i++) {
		gaps += all->steps[i]->gaps;
		short_gaps += all->steps[i]->short_gaps;
	}
	summary->short_gap_share = gaps > 0 ? short_gaps / gaps : 0;
}

static void find_oscillation(const struct selection *some, struct series_summary *summary)
{
	double values[SERIES_STEPS_MAX];

	if (some->count < OSCILLATION_STEPS_MIN)
		return;
	for (uint32_t i = 0; i < some->count; i++)
		values[i] = duration_of(some->steps[i]);

	struct rhythm rhythm = rhythm_find(values, some->count);
	double swing = (quantile_of(some->steps, some->count, duration_of, 0.9) -
	                quantile_of(some->steps, some->count, duration_of, 0.1)) /
	               fmax(summary->duration.p50, 1);

	if (rhythm.strength < OSCILLATION_STRENGTH || swing < OSCILLATION_SWING)
		return;
	summary->oscillation_steps = lround(rhythm.period);
	summary->oscillation_share = swing;
}

static bool has_converged(const struct selection *some)
{
	uint32_t count = MIN_OF(some->count, CONVERGED_STEPS), odd = 0;

	for (uint32_t i = some->count - count; i < some->count; i++)
		odd += some->steps[i]->kind != STEP_NORMAL;
	return count >= WINDOW_STEPS && odd <= count / CONVERGED_STEPS;
}

static void sum_up(const struct selection *regular, struct series_summary *summary)
{
	struct stretches bus = stretches_of(regular, bus_of);

	summary->duration = quantiles_of(regular, duration_of);
	summary->start_gap = quantiles_of(regular, start_gap_of);
	summary->exposed = quantiles_of(regular, exposed_of);
	summary->bus_p50 = median_of(regular, bus_of);
	summary->bus_worst = quantile_of(regular->steps, regular->count, bus_of, 0);
	summary->bus_best = quantile_of(regular->steps, regular->count, bus_of, 1);
	summary->collapsed = bus.latest < bus.highest / 2;
	find_oscillation(regular, summary);
	summary->converged = has_converged(regular) && !summary->oscillation_steps;
}

void series_judge(struct series *series)
{
	struct series_summary *summary = &series->summary;
	struct selection all = {0}, regular = {0};

	for (; all.count < series->n_steps; all.count++)
		all.steps[all.count] = &series->steps[all.count];

	double tolerance = tolerance_of(&all);

	find_baseline(series, &all, tolerance);
	classify(series, tolerance);
	*summary = (struct series_summary){.baseline_ns = series->baseline_ns};
	for (const struct step *step = series->steps; step < series->steps + series->n_steps;
	     step++) {
		summary->kinds[step->kind]++;
		if (step->kind == STEP_NORMAL || step_is_slow(step))
			regular.steps[regular.count++] = step;
	}
	sum_up(&regular, summary);
	sum_up_traffic(&all, summary);
}
