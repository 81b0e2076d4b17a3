#include "localizer/locate/likelihood.h"

#include <math.h>

/* Odds are kept as mantissa * RESCALE^scale, since a black hole soon exceeds a double. */
#define RESCALE 1e100
#define LOG_RESCALE 230.25850929940458
/* Smaller factors count as zero, which keeps slow subnormal numbers out. */
#define LOG_VANISHING (-LOG_RESCALE - 50)
/* So does what is far below the odds of a new onset, or below the best rate's. */
#define LOG_NEGLIGIBLE (-25)

/* The rates that are tried, each with log(1 - rate) and the log of its prior chance. */
static const struct rate {
	double rate, pass_cost, log_prior;
} rates[] = {{0.999, -6.907755, -1.204}, {0.7, -1.203973, -2.659},  {0.4, -0.510826, -2.659},
             {0.2, -0.223144, -2.659},   {0.1, -0.105361, -2.659},  {0.05, -0.051293, -2.659},
             {0.02, -0.020203, -2.659},  {0.01, -0.01005, -2.659},  {0.005, -0.005013, -2.659},
             {0.002, -0.002002, -2.659}, {0.001, -0.001001, -2.659}};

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
                           struct passes passes_now, uint32_t sharing, const struct rate *tried)
{
	double rate = tried->rate, exact_cost = tried->pass_cost, hazard = FAULT_HAZARD / rate;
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

		double least = scale == 0 && odds < 1 ? LOG_NEGLIGIBLE : LOG_VANISHING;
		double survival = exponent >= 0 ? 1 : exponent < least ? 0 : exp(exponent);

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
		struct fit fit = fit_rate(observations, count, passes_now, sharing, &rates[i]);

		fit.log_odds += rates[i].log_prior;
		if (fit.log_odds > best.log_odds) {
			sum = sum * exp(best.log_odds - fit.log_odds) + 1;
			best = fit;
		} else if (fit.log_odds > best.log_odds + LOG_NEGLIGIBLE) {
			sum += exp(fit.log_odds - best.log_odds);
		}
	}
	best.log_odds += log(sum * (trait == TRAIT_ANY     ? 1
	                            : trait == TRAIT_LARGE ? LARGE_PRIOR
	                                                   : PATTERN_PRIOR));
	best.trait = trait;
	return best;
}
