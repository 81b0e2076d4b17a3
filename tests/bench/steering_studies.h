/* One seeded run of each of steering's benchmarks. docs/steering-results.md has the methods. */
#pragma once

#include <stdint.h>

#define STUDY_FIGURES 8

/* They end the process if they cannot run. Several threads may call them at once. */
typedef void study(uint64_t seed, double figures[STUDY_FIGURES]);

/* Bandwidths are shares of the ideal's, and steps are multiples of its. */
enum {
	PLACED_BANDWIDTH,
	ECMP_BANDWIDTH,
	PLACED_STEP,
	ECMP_STEP,
	PLACED_ACTIONS,
	WEIGHTED_BANDWIDTH, /* all-to-all, with weights and no pins */
};
study study_rings, study_all_to_all;

/* Rings again, with telemetry that is late or incomplete. The first five are as above. */
enum {
	UNSTEADY = PLACED_ACTIONS + 1, /* 1 if routes still changed in the last third */
	RETURNS,                       /* flows that went back to an earlier path more than once */
	SLOWEST_JOB,                   /* its step, as a multiple of that under ECMP */
};
study study_poor_telemetry;

enum {
	NEEDLESS_ORDERS,
};
study study_balanced;

enum {
	KEPT_GOODPUT,
	KEPT_BY_WORST_JOB,
	UNSTEERED_GOODPUT,
	SECONDS_TO_ACT,
	LINK_PROBE_RATE,
	FALSE_INTERVENTIONS,
};
/* The third is the second with a retransmission timeout a quarter as long. */
study study_heavy_loss, study_black_hole, study_quick_retry, study_light_loss;

enum {
	PLAN_SECONDS,
	PLAN_FLOWS,
	PLAN_PINS,
};
study study_planning;

_Noreturn void study_fail(const char *message);

struct scenario;
struct casting_wish;

/* From the "fabric" of a scenario file, with drawn jobs. A rate of 0 is the default one. */
struct scenario *study_scenario(const char *fabric, uint32_t probe_rate,
                                const struct casting_wish *wish, uint64_t seed);
/* One of the three fabrics of 1,024 GPUs with as many uplinks as NICs. */
const char *study_full_fabric(uint64_t seed);
