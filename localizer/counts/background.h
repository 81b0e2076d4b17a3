/* What healthy links lose, as the trace itself shows it. */
#pragma once

#include "localizer/counts/trace.h"

/* The healthy links' loss rates follow a gamma distribution. */
struct background {
	double mean;
	double spread; /* the standard deviation over the mean */
};

/* Both return 0 or -ENOMEM. `tainted` has an entry for each path; those set are left out. */
int background_estimate(const struct trace *trace, const bool *tainted,
                        struct background *background);
/* A first estimate, before any fault is known. It taints the paths of links that stand out. */
int background_guess(const struct trace *trace, bool *tainted, struct background *background);

/* The least that a faulty component loses. */
double background_fault_floor(struct background background);

/*
 * What each of a path's packets is worth as evidence. They all meet the same healthy links, so
 * beyond some number they only measure those links' own deviation from the mean.
 */
static inline double background_weight(struct background background, double sent)
{
	return 1 / (1 + sent * background.mean * background.spread * background.spread);
}
