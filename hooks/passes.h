/* Carries out an order: plans for every switch, and only then changes any. */
#pragma once

#include "hooks/hook.h"

#define PASSES_JOBS_MAX 128
/* The scripts of all switches together. An order that needs more is refused. */
#define PASSES_SCRIPT_BYTES_MAX (1U << 30)

/* These are the exit statuses. */
enum outcome {
	OUTCOME_DONE,
	OUTCOME_FAILED,
	OUTCOME_REFUSED
};

struct passes_options {
	char *const *runner;
	unsigned jobs; /* switches at a time */
	bool dry_run, pin_by_address;
};

/* Unless it is done, *error names the first switch that failed. */
enum outcome passes_run(const struct hook *hook, const struct order *order,
                        const struct passes_options *options, struct error *error);
