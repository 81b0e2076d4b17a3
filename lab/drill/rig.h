/*
 * The closed loop on virtual time: modelled jobs, the real cores that watch them, and a hook that
 * changes their routes. As with the shipped hooks, probes keep to the fabric's own routes.
 */
#pragma once

#include "lab/drill/switches.h"
#include "lab/drill/transit.h"
#include "lab/sim/world.h"
#include "lab/training/taps.h"
#include "localizer/advise/controller.h"
#include "localizer/iterations/stepper.h"
#include "localizer/report/reporter.h"

struct rig_settings {
	struct policy policy;
	uint64_t seed, hook_ns;
	bool steers; /* otherwise nothing is exported, and routes stay plain ECMP */
	bool probes; /* otherwise every link that is up counts as healthy */
	bool ideal;  /* as in struct training_settings */
	struct transit_faults transit;
	/* These may be NULL. */
	void (*message)(void *context, const struct training_message *message);
	void (*step)(void *context, const struct training_step *step);
	void *context;
};

/* Callers may read it, and set `deaf`. */
struct rig {
	struct rig_settings settings;
	struct scenario scenario; /* borrowed, but for its seed */
	struct reporter reporter;
	uint64_t now_ns;
	struct world *world; /* NULL without probes */
	struct taps *taps;
	struct transit transit;
	bool deaf; /* nothing reaches the localizer */

	/* The localizer; without a controller it is down. */
	struct controller *controller;
	struct stepper *steppers[SCENARIO_JOBS_MAX];
	struct link_coverage *links;
	struct fault open[OPEN_FAULTS_MAX];
	size_t n_open;
	uint64_t review_ns; /* when the next is due */
	json_t *journal;    /* what it has written, by id */

	struct switch_rules rules, ordered;
	uint64_t ticket, hook_done_ns; /* 0 unless the hook is at work */
	uint32_t orders;
	bool failed; /* out of memory */
};

/* The scenario, with its jobs and defects, must outlive it. NULL when out of memory. */
struct rig *rig_new(const struct scenario *scenario, const struct rig_settings *settings);
/* Accepts NULL. */
void rig_free(struct rig *rig);

/* Advances by TAPS_TICK_NS. Both return false once memory has run out. */
bool rig_step(struct rig *rig);
bool rig_run_until(struct rig *rig, uint64_t until_ns);

/* Out of turn. */
void rig_review(struct rig *rig);

/* For the probes and the jobs alike. Returns 0, -ENOMEM or -ENOSPC. */
int rig_add_defect(struct rig *rig, const struct defect *defect);
/* Without probes: a cable goes down for good, routes avoid it, and its ports report that. */
void rig_cut(struct rig *rig, uint32_t link);

/* It loses all but its journal and its open faults. */
void rig_stop_localizer(struct rig *rig);
void rig_start_localizer(struct rig *rig);
