#include "localizer/iterations/swell.h"

#include <string.h>

#include "common/base/units.h"

#define BINS RHYTHM_VALUES_MAX
#define DOUBLINGS_MIN 4 /* about a minute in all */
#define DOUBLINGS_MAX 8 /* about 17 minutes in all */
#define WINDOW_STEPS 12
/* Records come late and out of order, so the first is not the earliest. */
#define MARGIN_NS NS_PER_S
#define CHANGE_MAX 1.8 /* beyond it, the latest bins have shown a multiple or a part */
#define STRENGTH_MIN 0.08

static uint64_t bin_ns(const struct swell *swell)
{
	return NS_PER_MS << swell->doublings;
}

static void make_room(struct swell *swell)
{
	uint64_t half_ns = BINS / 2 * bin_ns(swell);

	if (swell->doublings == DOUBLINGS_MAX ||
	    (swell->doublings >= DOUBLINGS_MIN && swell->period_ns &&
	     half_ns > WINDOW_STEPS * swell->period_ns + 4 * MARGIN_NS)) {
		memcpy(swell->bytes, swell->bytes + BINS / 2, sizeof(swell->bytes) / 2);
		swell->from_ns += half_ns;
	} else {
		for (size_t i = 0; i < BINS / 2; i++)
			swell->bytes[i] = swell->bytes[2 * i] + swell->bytes[2 * i + 1];
		swell->doublings++;
	}
	memset(swell->bytes + BINS / 2, 0, sizeof(swell->bytes) / 2);
}

void swell_add(struct swell *swell, uint64_t start_ns, uint64_t end_ns, double bytes)
{
	if (!swell->from_ns ||
	    elapsed_ns(end_ns, swell->from_ns) > 2 * BINS * (NS_PER_MS << DOUBLINGS_MAX))
		*swell = (struct swell){.from_ns = elapsed_ns(end_ns, MARGIN_NS) + 1};
	if (start_ns < swell->from_ns)
		return;
	while ((end_ns - swell->from_ns) / bin_ns(swell) >= BINS)
		make_room(swell);

	size_t first = elapsed_ns(start_ns, swell->from_ns) / bin_ns(swell);
	size_t last = (end_ns - swell->from_ns) / bin_ns(swell);

	for (size_t i = first; i <= last; i++)
		swell->bytes[i] += (float)(bytes / (double)(last - first + 1));
}

static uint64_t period_between(const struct swell *swell, size_t first, size_t end)
{
	double values[BINS];

	while (first < end && swell->bytes[first] <= 0)
		first++;
	for (size_t i = first; i < end; i++)
		values[i - first] = swell->bytes[i];

	struct rhythm rhythm = rhythm_find(values, end - first);

	return rhythm.strength >= STRENGTH_MIN ? (uint64_t)(rhythm.period * (double)bin_ns(swell))
	                                       : 0;
}

/* All the bins tell a step from its parts, and the latest show sooner that it has changed. */
uint64_t swell_estimate(struct swell *swell, uint64_t settled_ns)
{
	size_t end = MIN_OF(elapsed_ns(settled_ns, swell->from_ns) / bin_ns(swell), BINS);
	uint64_t long_run_ns = period_between(swell, 0, end);

	if (long_run_ns)
		swell->period_ns = long_run_ns;

	size_t window = WINDOW_STEPS * swell->period_ns / bin_ns(swell);
	uint64_t latest_ns = window && window < end ? period_between(swell, end - window, end) : 0;

	return (double)latest_ns * CHANGE_MAX > (double)swell->period_ns &&
	                       (double)latest_ns < CHANGE_MAX * (double)swell->period_ns
	               ? latest_ns
	               : long_run_ns;
}
