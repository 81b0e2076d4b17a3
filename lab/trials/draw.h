/* Draws a random trial: a fabric, what its switches can do, and up to five faults. */
#pragma once

#include "lab/sim/scenario.h"

#define TRIAL_WARM_UP_NS (6 * NS_PER_S)

struct draw_limits {
	uint32_t min_nics, max_nics;
	unsigned max_faults; /* 0 for a healthy fabric */
	const char *only;    /* the name of the one case to inject, or NULL for any */
	bool ipv6;
};

struct trial {
	json_t *json; /* a scenario file for `faultline sim` */
	struct scenario *scenario;
	const char *cases[DEFECTS_MAX]; /* which case of the catalogue each defect is */
};

/* The names of the catalogue's cases; NULL past the last. */
const char *draw_case_name(unsigned number);

/* Returns 0, or -errno with a message; trial_fini() is due either way. */
int draw_trial(struct trial *trial, const struct draw_limits *limits, uint64_t seed,
               struct error *error);
void trial_fini(struct trial *trial);

/* Of the cases that only counters can tell. They are drawn only where `only` names one. */
const char *draw_counters_case_name(unsigned number);
const char *draw_counters_case(struct random *random);
bool draw_needs_counters(const char *name);

/* The parts of draw_trial(). */
json_t *draw_fabric(const struct draw_limits *limits, struct random *random);
void draw_faults(struct trial *trial, const struct draw_limits *limits, struct random *random);
void draw_another_fault(struct trial *trial, struct random *random);
void draw_counters_faults(struct trial *trial, const struct draw_limits *limits,
                          struct random *random);
void draw_telemetry(json_t *json, const struct draw_limits *limits, struct random *random);
void draw_upsets(struct trial *trial, struct random *random);

static inline bool draw_chance(struct random *random, double chance)
{
	return random_unit(random) < chance;
}
