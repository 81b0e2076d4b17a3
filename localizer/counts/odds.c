#include "localizer/counts/odds.h"

#include <math.h>

#define HAZARD_MAX 40
/* Integrals run over the log of the hazard, until the integrand has fallen by e^TAIL. */
#define TAIL 8
#define STEP_MAX 0.7
#define STEPS_MAX 200
#define HEALTHY_LOG_RANGE 20
#define GOLDEN 0.3819660112501051

struct integrand {
	const struct counts_seen *seen;
	double (*log_prior)(struct background background, double hazard);
	struct background background;
	double low, high;
};

static double log_likelihood(const struct counts_seen *seen, double hazard)
{
	double sum = -seen->passed * hazard;

	for (const struct lossy_path *path = seen->lossy; path < seen->lossy + seen->n_lossy;
	     path++)
		sum += path->lost * log(-expm1(-path->elsewhere - path->crossings * hazard));
	return sum;
}

/* Every order of magnitude of loss is as likely as any other, from the floor to 100%. */
static double faulty_prior(struct background background, double hazard)
{
	return log(hazard / expm1(hazard) / -log(background_fault_floor(background)));
}

static double healthy_prior(struct background background, double hazard)
{
	double shape = 1 / (background.spread * background.spread);
	double scaled = shape * hazard / background.mean;

	return shape * log(scaled) - scaled - log(tgamma(shape));
}

static double height(const struct integrand *integrand, double at)
{
	double hazard = exp(at);

	return log_likelihood(integrand->seen, hazard) +
	       integrand->log_prior(integrand->background, hazard);
}

/* A golden-section search. */
static double find_peak(const struct integrand *integrand, double tolerance)
{
	double near = integrand->low, far = integrand->high;
	double best = near + GOLDEN * (far - near), best_height = height(integrand, best);

	while (fabs(far - near) > tolerance) {
		double trial = best + GOLDEN * (far - best),
		       trial_height = height(integrand, trial);

		if (trial_height > best_height) {
			near = best;
			best = trial;
			best_height = trial_height;
		} else {
			far = near;
			near = trial;
		}
	}
	return best;
}

/* The area on one side of the peak, over its height. Each step is taken to be exponential. */
static double flank(const struct integrand *integrand, double peak, double top, double step)
{
	double area = 0, at = peak, level = 0;

	for (unsigned i = 0; i < STEPS_MAX && level > -TAIL; i++) {
		double next = CLAMP(at + step, integrand->low, integrand->high);

		if (next == at)
			break;

		double fall = level - (height(integrand, next) - top);

		area += fabs(next - at) * exp(level) *
		        (fabs(fall) > 1e-9 ? -expm1(-fall) / fall : 1);
		if (fall < 0.1 && fabs(step) < STEP_MAX / 2)
			step *= 2;
		at = next;
		level -= fall;
	}
	return area;
}

static double log_integral(const struct integrand *integrand, double step, double *peak)
{
	*peak = find_peak(integrand, step / 16);

	double top = height(integrand, *peak);
	double area = flank(integrand, *peak, top, -step) + flank(integrand, *peak, top, step);

	/* Against a bound, the integrand can be so steep that it overflows between two steps. */
	return top + (isfinite(area) ? log(area) : 0);
}

struct odds odds_of_fault(const struct counts_seen *seen, struct background background)
{
	double mildest = -log1p(-background_fault_floor(background)), lost = 0, peak;
	struct integrand healthy = {seen, healthy_prior, background,
	                            log(background.mean) - HEALTHY_LOG_RANGE, log(HAZARD_MAX)};
	struct integrand faulty = {seen, faulty_prior, background, log(mildest), log(HAZARD_MAX)};

	/* The likelihood is concave, so it only falls from here on. */
	if (log_likelihood(seen, mildest) <= log_likelihood(seen, background.mean))
		return (struct odds){-HUGE_VAL, mildest};
	for (uint32_t i = 0; i < seen->n_lossy; i++)
		lost += seen->lossy[i].lost;

	double step = STEP_MAX / sqrt(lost + 1 / (background.spread * background.spread));
	double if_healthy = log_integral(&healthy, step, &peak);
	double if_faulty = log_integral(&faulty, step, &peak);

	return (struct odds){if_faulty - if_healthy, exp(peak)};
}

/* With x more hazard, the losses grow at most (1 + x * pull / lost)^lost times likelier (Jensen).
 */
double odds_ceiling(const struct counts_seen *seen, struct background background)
{
	double lost = 0, pull = 0;

	for (const struct lossy_path *path = seen->lossy; path < seen->lossy + seen->n_lossy;
	     path++) {
		lost += path->lost;
		pull += path->lost * path->crossings /
		        (path->elsewhere + path->crossings * background.mean);
	}
	if (pull <= seen->passed)
		return -HUGE_VAL;
	if (seen->passed == 0)
		return HUGE_VAL;
	return lost * (log(pull / seen->passed) - 1 + seen->passed / pull);
}
