#include "localizer/iterations/rhythm.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/units.h"

#define LAGS_MAX (RHYTHM_VALUES_MAX / 3 + 1)
/* A peak at a whole fraction of the distance is the period, if it is nearly as high. */
#define OVERTONES 6
#define OVERTONE_SHARE 0.7
#define PEAK_WIDTH 0.03

static int compare(const void *a, const void *b)
{
	double left = *(const double *)a, right = *(const double *)b;

	return (left > right) - (left < right);
}

void rhythm_sort(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
}

double rhythm_quantile(const double *sorted, size_t count, double share)
{
	size_t rank = (size_t)ceil(share * (double)count);

	return count ? sorted[CLAMP(rank, 1, count) - 1] : 0;
}

double rhythm_median(double *values, size_t count)
{
	rhythm_sort(values, count);
	return rhythm_quantile(values, count, 0.5);
}

static void correlate(double *values, size_t count, double *by_lag, size_t n_lags)
{
	double mean = 0;

	for (size_t i = 0; i < count; i++)
		mean += values[i] / (double)count;
	for (size_t i = 0; i < count; i++)
		values[i] -= mean;
	for (size_t lag = 0; lag < n_lags; lag++) {
		double sum = 0;

		for (size_t i = lag; i < count; i++)
			sum += values[i] * values[i - lag];
		by_lag[lag] = sum / (double)(count - lag);
	}
}

/* By as much as jitter blurs a peak anyway, so that noise does not decide between peaks. */
static void smooth(double *by_lag, size_t n_lags)
{
	double sums[LAGS_MAX + 1] = {0};

	for (size_t lag = 0; lag < n_lags; lag++)
		sums[lag + 1] = sums[lag] + by_lag[lag];
	for (size_t lag = 0; lag < n_lags; lag++) {
		size_t reach = (size_t)(PEAK_WIDTH / 3 * (double)lag),
		       end = MIN_OF(lag + reach + 1, n_lags);

		by_lag[lag] = (sums[end] - sums[lag - reach]) / (double)(end - (lag - reach));
	}
}

static size_t highest(const double *by_lag, double from, double to)
{
	size_t best = (size_t)lround(from);

	for (size_t lag = best; lag <= (size_t)lround(to); lag++)
		best = by_lag[lag] > by_lag[best] ? lag : best;
	return best;
}

/* Jitter spreads a peak, so its centre is a better guess than its top. */
static double centre(const double *by_lag, size_t n_lags, size_t peak)
{
	size_t reach = (size_t)(PEAK_WIDTH * (double)peak) + (peak >= 8);
	double weight = 0, moment = 0;

	for (size_t lag = peak - reach; lag <= peak + reach && lag < n_lags; lag++) {
		double above = fmax(by_lag[lag] - by_lag[peak] / 8, 0);

		weight += above;
		moment += above * (double)lag;
	}
	return moment / weight;
}

/*
 * Whatever its finer structure, a periodic series' correlations add up to nothing over half a
 * period. That tells the period from the beats within it.
 */
struct rhythm rhythm_find(double *values, size_t count)
{
	size_t n_lags = MIN_OF(count / 3 + 1, LAGS_MAX), half = 0;
	double by_lag[LAGS_MAX] = {0};

	correlate(values, count, by_lag, n_lags);
	for (double sum = by_lag[0] / 2; sum > 0 && ++half < n_lags;)
		sum += by_lag[half];
	if (!half || 2 * half >= n_lags)
		return (struct rhythm){0};

	smooth(by_lag, n_lags);

	size_t peak =
		highest(by_lag, fmax(1.3 * (double)half, 2), (double)MIN_OF(3 * half, n_lags - 1));

	for (unsigned parts = OVERTONES; parts >= 2; parts--) {
		double near = (double)peak / parts;
		size_t shorter = highest(by_lag, near * (1 - PEAK_WIDTH), near * (1 + PEAK_WIDTH));

		if (near >= 2 && by_lag[shorter] > OVERTONE_SHARE * by_lag[peak])
			peak = shorter;
	}
	if (by_lag[peak] <= 0)
		return (struct rhythm){0};
	return (struct rhythm){centre(by_lag, n_lags, peak), by_lag[peak] / by_lag[0]};
}
