#include "collector/counters/series.h"

#include "common/base/units.h"

/* The same value with the same time is a duplicate if it comes sooner, and else a new sample. */
#define REPEAT_MIN_NS (400 * NS_PER_MS)
#define HEAP_NS (10 * NS_PER_MS)
/* Devices read their counters on a schedule of their own, up to so long before they stamp them. */
#define CACHED_MAX_S 10

static struct step time_step(const struct series *series, const struct total *total,
                             uint64_t stale_ns)
{
	uint64_t waited_ns = elapsed_ns(total->arrival_ns, series->arrival_ns);
	uint64_t passed_ns = total->device_ns - series->device_ns;

	if (!series->begun)
		return (struct step){.kind = STEP_FIRST};
	/* If it stays behind for long, the device's clock was set back. */
	if (total->device_ns < series->device_ns)
		return (struct step){.kind = waited_ns > stale_ns ? STEP_FIRST : STEP_LATE};
	if (!passed_ns && total->value == series->value && waited_ns < REPEAT_MIN_NS)
		return (struct step){.kind = STEP_LATE};
	if (passed_ns && passed_ns <= stale_ns && !series->restamped)
		return (struct step){.kind = STEP_RISE, .interval_ns = passed_ns};
	/* A gap that the port's arrivals did not show: a backlog, or a clock set forward. */
	if (passed_ns > stale_ns && waited_ns <= stale_ns && !series->restamped)
		return (struct step){.kind = STEP_FIRST};
	/* Values that came in a heap, with no time of their own, have no rate. */
	if (waited_ns < HEAP_NS)
		return (struct step){.kind = STEP_FIRST};
	return (struct step){.kind = STEP_RISE, .interval_ns = waited_ns};
}

struct step series_follow(struct series *series, const struct total *total, uint64_t stale_ns)
{
	struct step step = time_step(series, total, stale_ns);

	if (step.kind == STEP_LATE)
		return step;
	series->restamped = series->begun && total->device_ns == series->device_ns;
	series->begun = true;
	series->value = total->value;
	series->device_ns = total->device_ns;
	series->arrival_ns = total->arrival_ns;
	return step;
}

struct step series_count(struct series *series, const struct total *total, uint64_t stale_ns)
{
	uint64_t before = series->value, before_zero = series->before_zero;
	struct step step = series_follow(series, total, stale_ns);

	if (step.kind == STEP_FIRST)
		series->before_zero = 0;
	if (step.kind != STEP_RISE)
		return step;
	step.rise = total->value - before;
	if (total->narrow)
		step.rise &= UINT32_MAX;

	double seconds = (double)step.interval_ns / NS_PER_S + CACHED_MAX_S;
	bool fell = total->value < before && step.rise > total->wrap_max;
	/* An agent that fails to read a counter may give 0 once, and then the true total again. */
	bool came_back = before_zero && total->value >= before_zero;

	series->before_zero = fell && total->value == 0 ? before : 0;
	if (fell || came_back || (double)step.rise > total->per_s_max * seconds)
		return (struct step){.kind = STEP_RESET, .interval_ns = step.interval_ns};
	return step;
}
