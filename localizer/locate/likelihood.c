#include "localizer/locate/likelihood.h"

#include <math.h>

/* Odds are kept as mantissa * RESCALE^scale, since a black hole soon exceeds a double. */
#define RESCALE 1e100
#define LOG_RESCALE 230.25850929940458
/* Smaller factors count as zero, which keeps slow subnormal numbers out. */
#define LOG_VANISHING (-LOG_RESCALE - 50)

static const struct {
	double rate, prior;
} rates[] = {{0.999, 0.30}, {0.7, 0.07},  {0.4, 0.07},   {0.2, 0.07},   {0.1, 0.07},  {0.05, 0.07},
             {0.02, 0.07},  {0.01, 0.07}, {0.005, 0.07}, {0.002, 0.07}, {0.001, 0.07}};

/* A fault that selects by a trait takes most probes that have it, so it has the first few rates. */
#define SELECTIVE_RATES 3
#define LARGE_PRIOR 0.2
#define PATTERN_PRIOR 0.05

double likelihood_log_prior(enum component_type type)
{
	static const double priors[COMPONENT_TYPES] = {[COMPONENT_LINK] = 1,
	                                               [COMPONENT_CABLE] = 0.3,
	                                               [COMPONENT_NIC] = 1,
	                                               [COMPONENT_HOST] = 0.2,
	                                               [COMPONENT_SWITCH] = 0.05};

	return log(priors[type]);
}

/* A weight above 1 means several crossings, of which a high rate leaves only the first. */
static double loss_ratio(const struct observation *observation, double rate)
{
	double weight = observation->weight;

	if (weight > 1)
		weight = 1 + (1 - rate) * (weight - 1);
	return MAX_OF(1, 1 - rate + rate * weight / observation->otherwise);
}

struct pass_cost {
	double exact, shared;
};

static double log_survival(struct pass_cost cost, struct passes before, struct passes after)
{
	struct passes passes = passes_between(before, after);

	return cost.exact * passes.exact + cost.shared * passes.shared;
}

static struct fit fit_rate(const struct observation *observations, uint32_t count,
                           struct passes passes_now, uint32_t sharing, double rate)
{
	double exact_cost = log1p(-rate), hazard = FAULT_HAZARD / rate;
	struct pass_cost cost = {exact_cost, sharing > 1 ? log1p(-rate / sharing) : exact_cost};
	struct fit fit = {.rate = rate};
	double odds = 0;
	int scale = 0;

	for (uint32_t i = 0; i < count; i++) {
		double exponent =
			i ? log_survival(cost, observations[i - 1].passes, observations[i].passes)
			  : -HUGE_VAL;

		for (; scale > 0 && exponent < -LOG_RESCALE; scale--)
			exponent += LOG_RESCALE;

		double survival = exponent >= 0 ? 1 : exponent < LOG_VANISHING ? 0 : exp(exponent);

		odds *= survival;
		for (; scale > 0 && odds < 1; scale--)
			odds *= RESCALE;
		if (scale == 0) {
			/* The fault may have begun at any pass since the previous loss. */
			double newly = hazard * (1 - survival * (1 - rate));

			if (newly > odds)
				fit.onset = i;
			odds += newly;
		}
		odds *= loss_ratio(&observations[i], rate);
		if (odds > RESCALE) {
			odds /= RESCALE;
			scale++;
		}
	}
	fit.log_odds = log(odds) + scale * LOG_RESCALE +
	               log_survival(cost, observations[count - 1].passes, passes_now);
	return fit;
}

struct fit likelihood_fit(const struct observation *observations, uint32_t count,
                          struct passes passes_now, uint32_t sharing, enum trait trait)
{
	unsigned n_rates = trait == TRAIT_ANY ? ARRAY_SIZE(rates) : SELECTIVE_RATES;
	struct fit best = {.log_odds = -HUGE_VAL};
	double sum = 0; /* of all terms, relative to the best */

	for (unsigned i = 0; i < n_rates; i++) {
		struct fit fit = fit_rate(observations, count, passes_now, sharing, rates[i].rate);

		fit.log_odds += log(rates[i].prior);
		if (fit.log_odds > best.log_odds) {
			sum = sum * exp(best.log_odds - fit.log_odds) + 1;
			best = fit;
		} else {
			sum += exp(fit.log_odds - best.log_odds);
		}
	}
	best.log_odds += log(sum * (trait == TRAIT_ANY     ? 1
	                            : trait == TRAIT_LARGE ? LARGE_PRIOR
	                                                   : PATTERN_PRIOR));
	best.trait = trait;
	return best;
}
