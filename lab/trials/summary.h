/* Adds up the scores of many trials, and prints them. */
#pragma once

#include "lab/trials/score.h"

#define SUMMARY_CASES_MAX 32

struct timings {
	double *values;
	size_t count, room;
};

struct summary {
	unsigned n_trials;
	struct hits by_kind[FAULT_KINDS], baselines[BASELINES];
	struct case_summary {
		uint64_t injected, found, timed, late;
	} by_case[SUMMARY_CASES_MAX];
	struct timings total_s;          /* of total black holes */
	struct timings share_of_allowed; /* of all other faults */
	struct confidence_bin bins[CONFIDENCE_BINS];
	double worst_burst_share;
	unsigned n_with_telemetry, n_provisional;

	double healthy_hours[2]; /* on a small fabric and a large one */
	unsigned healthy_accusations;
};

/* Returns 0 or -ENOMEM. */
int summary_add(struct summary *summary, const struct trial *trial, const struct score *score);
void summary_add_healthy(struct summary *summary, bool large, const struct score *score);
void summary_fini(struct summary *summary);

/* Tables go to `tables`, and one line of JSON for each figure to `rows`. */
void summary_print(struct summary *summary, FILE *tables, FILE *rows);
