/* The command line, and the passes over an order's switches, that the shipped hooks share. */
#pragma once

#include "hooks/runner.h"

#define PLAN_STEPS_MAX 2

/* What would make one switch match the order. */
struct plan {
	struct step {
		const char *const *words; /* for runner_run() */
		char *script;             /* its input */
		size_t length;
	} steps[PLAN_STEPS_MAX];
	size_t n_steps;
};

/* Opens the script of one more step, which the plan owns. NULL on failure. */
FILE *plan_begin_step(struct plan *plan, const char *const *words, struct error *error);
/* Closes it, and drops the step if it is empty. Returns 0 or -ENOMEM. */
int plan_end_step(struct plan *plan, FILE *script, struct error *error);

/* The functions run in several threads and return 0 or -errno. Allocations by jansson never fail.
 */
struct hook {
	const char *name, *purpose;
	bool ignores_ports; /* its switches cannot match them, so it offers --pin-by-address */
	/* Changes nothing. A failure refuses the whole order. */
	int (*plan)(const struct visit *visit, struct plan *plan, struct error *error);
	/* Checks that the steps took effect. May be NULL. */
	int (*confirm)(const struct visit *visit, struct error *error);
};

/* Returns the exit status. */
int hook_main(const struct hook *hook, int argc, char **argv);
