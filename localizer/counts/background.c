#include "localizer/counts/background.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define MEAN_MIN 1e-9
#define MEAN_MAX 0.01
/* A few lossy paths are a fault rather than a lossy fabric, so each vouches for only so much. */
#define MEAN_UNVOUCHED 1e-4
#define MEAN_PER_LOSSY_PATH 2.5e-5
#define SPREAD_MIN 0.25
#define SPREAD_MAX 1.5

#define FAULT_TIMES_MEAN 10
#define FAULT_RATE_MIN 1e-4

#define OUTLIER_RATIO 1.5
#define GUESS_ROUNDS_MAX 8

/* Over the untainted paths that cross one segment. */
struct sums {
	double lost, expected, sent;
	double residuals_squared, sent_squared;
};

/* Keeps a few huge flows from deciding an estimate. The spread is not known yet. */
static double weight_of(const struct counted_path *path, double mean)
{
	return background_weight((struct background){mean, 1}, path->sent);
}

static double weighted_mean(const struct trace *trace, const bool *tainted, double earlier_mean)
{
	double lost = 0.5, crossings = 1, n_lossy = 0; /* Jeffreys' prior */

	for (uint32_t i = 0; i < trace->n_paths; i++) {
		const struct counted_path *path = &trace->paths[i];
		double weight = weight_of(path, earlier_mean);

		if (tainted[i])
			continue;
		lost += weight * path->lost;
		crossings += weight * path->sent * path->n_hops;
		n_lossy += path->lost > 0;
	}
	return CLAMP(lost / crossings, MEAN_MIN,
	             CLAMP(n_lossy * MEAN_PER_LOSSY_PATH, MEAN_UNVOUCHED, MEAN_MAX));
}

static double estimate_mean(const struct trace *trace, const bool *tainted)
{
	return weighted_mean(trace, tainted, weighted_mean(trace, tainted, 0));
}

static struct sums *sum_segments(const struct trace *trace, const bool *tainted, double mean)
{
	struct sums *all = calloc(trace->topology->n_segments + 1, sizeof(*all));

	for (uint32_t i = 0; all && i < trace->n_paths; i++) {
		const struct counted_path *path = &trace->paths[i];
		double weight = weight_of(path, mean);
		double sent = weight * path->sent, lost = weight * path->lost;
		double expected = sent * path->n_hops * mean;

		for (uint32_t hop = 0; !tainted[i] && hop < path->n_hops; hop++) {
			struct sums *sums = &all[trace_hops(trace, path)[hop]];

			sums->lost += lost;
			sums->expected += expected;
			sums->sent += sent;
			sums->residuals_squared += (lost - expected) * (lost - expected);
			sums->sent_squared += sent * sent;
		}
	}
	return all;
}

/*
 * Two paths that share a link deviate together, by that link's variance. Where the trace says
 * little, the estimate falls back on a spread of 1, which assumes the least.
 */
static double estimate_spread(const struct sums *all, uint32_t count, double mean)
{
	double covariance = 0, pairs = 0, noise = 1;

	for (const struct sums *sums = all; sums < all + count; sums++) {
		covariance += pow(sums->lost - sums->expected, 2) - sums->residuals_squared;
		pairs += (sums->sent * sums->sent - sums->sent_squared) * mean * mean;
		noise += 2 * sums->expected * sums->expected;
	}

	double variance = (covariance * pairs + noise) / (pairs * pairs + noise);

	return fmin(sqrt(fmax(variance, SPREAD_MIN * SPREAD_MIN)), SPREAD_MAX);
}

int background_estimate(const struct trace *trace, const bool *tainted,
                        struct background *background)
{
	double mean = estimate_mean(trace, tainted);
	struct sums *sums = sum_segments(trace, tainted, mean);

	if (!sums)
		return -ENOMEM;
	*background =
		(struct background){mean, estimate_spread(sums, trace->topology->n_segments, mean)};
	free(sums);
	return 0;
}

/* Whether it lost clearly more than expected, and more than chance gives one of so many links. */
static bool stands_out(const struct sums *sums, double log_links)
{
	return sums->lost > OUTLIER_RATIO * sums->expected &&
	       sums->lost * log(sums->lost / sums->expected) - sums->lost + sums->expected >
	               log_links;
}

int background_guess(const struct trace *trace, bool *tainted, struct background *background)
{
	double log_links = log(trace->topology->n_links + 1);
	bool changed = true;

	for (unsigned round = 0; changed && round < GUESS_ROUNDS_MAX; round++) {
		struct sums *sums = sum_segments(trace, tainted, estimate_mean(trace, tainted));

		if (!sums)
			return -ENOMEM;
		changed = false;
		for (uint32_t i = 0; i < trace->n_paths; i++) {
			const uint32_t *hops = trace_hops(trace, &trace->paths[i]);

			for (uint32_t hop = 0; !tainted[i] && hop < trace->paths[i].n_hops; hop++)
				if (stands_out(&sums[hops[hop]], log_links))
					changed = tainted[i] = true;
		}
		free(sums);
	}
	return background_estimate(trace, tainted, background);
}

double background_fault_floor(struct background background)
{
	return fmax(FAULT_TIMES_MEAN * background.mean, FAULT_RATE_MIN);
}
