/*
 * Steers the probers toward the running jobs: their links, their classes and their containers.
 * One thread at a time may use it, and not the detection thread: a large job takes it seconds.
 */
#pragma once

#include "common/model/batch.h"
#include "common/model/focus.h"
#include "common/model/plane.h"
#include "localizer/jobs/witness.h"
#include "localizer/locate/fault.h"

/* Further jobs get only what the whole fabric does. */
#define STEERED_JOBS_MAX FOCUS_LANES_MAX

struct steering;

struct steering_settings {
	const struct topology *topology;
	const struct plane *planes;
	unsigned n_planes;
	uint64_t epoch;
	struct job_witness witness;
	struct batch_sink probers; /* the batch's header names the plane */
	/* Is told the containers that are probed, as overlay_declare() takes them. */
	void (*declare)(void *context, const struct container *containers, uint32_t count);
	void *declare_context;
};

/* What is done for one job. */
struct job_focus {
	char name[NAME_MAX_BYTES + 1];
	int dscp;
	bool out_of_class; /* some plane that it uses may not send its DSCP */
	uint32_t links, links_observed;
	uint32_t rate; /* probes a second, over all planes */
	uint32_t containers, containers_probed;
	uint32_t containers_forbidden, first_forbidden; /* outside the allowed prefixes */
};

/* What the settings point to must outlive it. NULL when out of memory. */
struct steering *steering_new(const struct steering_settings *settings);
/* Accepts NULL. */
void steering_free(struct steering *steering);

/* A job is known by its address, and must live until a later call leaves it out. */
void steering_set_jobs(struct steering *steering, const struct job *const *jobs, size_t count);

/* Call it every few tens of milliseconds. Returns true if steering_list() has changed. */
bool steering_tick(struct steering *steering, uint64_t now_ns);

uint32_t steering_list(const struct steering *steering, struct job_focus list[STEERED_JOBS_MAX]);
