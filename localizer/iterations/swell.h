/* A job's sampled bytes over time, in which its step shows as a period though no single one does.
 */
#pragma once

#include <stdint.h>

#include "localizer/iterations/rhythm.h"

/* Starts as zeros. The bins widen until they hold enough steps, and then the oldest go. */
struct swell {
	uint64_t from_ns;
	unsigned doublings; /* of the bins' width */
	uint64_t period_ns; /* of the long run; 0 until one is found */
	float bytes[RHYTHM_VALUES_MAX];
};

void swell_add(struct swell *swell, uint64_t start_ns, uint64_t end_ns, double bytes);
/* The typical step among the latest before a time, or 0 if none stands out. */
uint64_t swell_estimate(struct swell *swell, uint64_t settled_ns);
