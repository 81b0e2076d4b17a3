#include "localizer/report/sensitivity.h"

#include <math.h>

#include "localizer/locate/likelihood.h"
#include "localizer/locate/verdict.h"

/* The log odds that one probe adds on average: the Kullback-Leibler divergence. */
static double evidence_per_probe(double loss, double background)
{
	double of_passes = loss < 1 ? (1 - loss) * log((1 - loss) / (1 - background)) : 0;

	return loss > background ? loss * log(loss / background) + of_passes : 0;
}

double sensitivity_smallest_loss(double probes_per_s, uint32_t sharing, double background)
{
	static const double losses[] = {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1};
	double probes = probes_per_s * sharing * SENSITIVITY_WINDOW_S;
	double needed = STRONG_LOG_ODDS - log(FAULT_HAZARD);

	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		if (probes * evidence_per_probe(losses[i] / sharing, background) >= needed)
			return losses[i];
	return 0;
}
