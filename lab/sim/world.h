/* The three services' cores around a modelled fabric, on virtual time. */
#pragma once

#include "collector/collector.h"
#include "lab/sim/agents.h"
#include "lab/sim/post.h"
#include "lab/sim/scenario.h"
#include "localizer/jobs/steering.h"
#include "localizer/locate/locator.h"
#include "prober/prober.h"

#define WORLD_STEP_NS (2 * NS_PER_MS)

enum world_part {
	PART_FABRIC,
	PART_PROBER,
	PART_COLLECTOR,
	PART_LOCALIZER,
	WORLD_PARTS,
};

/* Any of these may be NULL. */
struct world_observer {
	void (*fault)(void *context, const struct fault *fault);
	void (*path)(void *context, const struct path_record *record, unsigned plane);
	uint64_t (*clock)(void); /* with it, the time that each part takes is counted */
	void *context;
};

/* Carries batches between the localizer and the probe servers, to locator_handle() and
 * world_order(). */
struct world_carrier {
	void (*carry)(void *context, const struct batch *batch, bool to_prober);
	void *context;
};

struct world_plane {
	struct prober *prober;
	struct collector *collector;
	struct mailbox to_prober, to_collector;
	struct frame_burst *copies, *answers; /* that have arrived and wait to be received */
	uint64_t ahead_ns;                    /* its server's clock, of the world's */
};

struct world {
	const struct scenario *scenario;
	struct world_observer observer;
	struct world_carrier carrier; /* a caller may set one; without, batches arrive at once */
	struct fabric *fabric;
	struct agents *agents; /* NULL if the switches export nothing */
	struct world_plane planes[PLANES_MAX];
	struct locator *locator;
	struct steering *steering; /* NULL until there have been jobs */
	struct mailbox to_localizer;
	struct late_frames late;
	struct frame_burst *probes;
	uint64_t now_ns;
	uint64_t copies, copy_bytes; /* that have reached a collector */

	enum world_part running;
	uint64_t running_since, spent[WORLD_PARTS]; /* in the units of the observer's clock */
};

/* The scenario must outlive it. NULL when out of memory. */
struct world *world_new(const struct scenario *scenario, struct world_observer observer);
/* Accepts NULL. */
void world_free(struct world *world);

/* Tells the localizer of the running jobs, as steering_set_jobs() does. Returns 0 or -ENOMEM. */
int world_set_jobs(struct world *world, const struct job *const *jobs, size_t count);

/* Ends a plane's prober and collector at once, as if their machine had lost power. */
void world_stop_plane(struct world *world, unsigned index);
/* Starts them anew, on a clock that is so far ahead. Returns false when out of memory. */
bool world_restart_plane(struct world *world, unsigned index, uint64_t ahead_ns);
/* Starts the localizer anew, with the faults that it had kept. False when out of memory. */
bool world_restart_localizer(struct world *world, const struct fault *open, size_t n_open);
/* Hands a batch to the prober that its header names. */
void world_order(struct world *world, const struct batch *batch);

/* Advances by WORLD_STEP_NS. */
void world_step(struct world *world);
void world_run_until(struct world *world, uint64_t until_ns);

/* Counts the time from now on as one part's. Returns the part that was running. */
enum world_part world_run_part(struct world *world, enum world_part part);
