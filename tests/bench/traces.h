/* Seeded path-loss traces with known faults, and how well the findings match them. */
#pragma once

#include "common/base/random.h"
#include "localizer/counts/findings.h"

struct traffic {
	uint32_t flows;     /* between random hosts, each on one random shortest path */
	double min_packets; /* sizes are Pareto-distributed from here, with shape 1.05 */
};

/* Gives every link a loss rate drawn evenly from 0 to `most`. The caller frees it. */
double *traces_healthy_rates(const struct topology *topology, double most, struct random *random);
/* Adds the flows to a trace, dropping each packet at the links' rates. Aborts without memory. */
void traces_generate(struct trace *trace, struct traffic traffic, const double *rates,
                     struct random *random);

struct trace_trial {
	struct traffic traffic;
	double background_max;
	uint32_t n_faults; /* random directed links that lose 0.2 to 2% */
};

struct trace_score {
	uint32_t injected, reported;
	uint32_t exact;  /* reported faults whose only suspect is a faulty link */
	uint32_t within; /* those with a faulty link among their suspects */
	double confidence;
};

/* Runs one trial, and adds its outcome to the score. */
void traces_try(const struct topology *topology, struct trace_trial trial, uint64_t seed,
                struct trace_score *score);
