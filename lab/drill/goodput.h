/* What a trial cost, from its jobs' steps alone. docs/drill.md defines each figure. */
#pragma once

#include "lab/drill/trial.h"

/* A job's healthy step is the mean of so many before the injection. */
#define HEALTHY_STEPS 8

enum loss_part {
	LOSS_DETECTION,
	LOSS_LOCALIZATION,
	LOSS_CONVERGENCE,
	LOSS_DEGRADED,
	LOSS_REPAIR,
	LOSS_PARTS,
};

extern const char *const loss_part_names[LOSS_PARTS];

/* From the injection to the end, with the jobs weighted by their GPUs. */
struct goodput {
	double preserved; /* a share of the healthy pace */
	double worst_job; /* likewise, of one job and only until the repair */
	double lost_s[LOSS_PARTS];
	uint32_t steps;
};

/* False if some job had too few steps before the injection. */
bool goodput_of(const struct trial *trial, struct goodput *goodput);

/* The mean of a job's last so many steps before a moment; 0 if it has fewer. */
double goodput_step_ns(const struct trial_job *job, uint64_t before_ns, uint32_t count);
