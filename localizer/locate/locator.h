/*
 * The localizer's detection core: batches and the time go in; faults, paths and watch lists come
 * out. One thread at a time may use it, and nothing after locator_new() allocates.
 */
#pragma once

#include "common/model/batch.h"
#include "localizer/locate/docket.h"
#include "localizer/locate/inquiry.h"
#include "localizer/locate/loops.h"
#include "localizer/locate/overlay.h"
#include "localizer/locate/roster.h"
#include "localizer/locate/vigil.h"

struct locator_settings {
	const struct topology *topology;
	const struct plane *planes;
	unsigned n_planes;
	uint64_t clear_after_ns;
	uint32_t first_fault_id;
	uint64_t epoch;
};

/* Callbacks run on the caller's thread and must not block. */
struct locator_sinks {
	struct fault_sink faults;
	struct batch_sink probers; /* the batch's header names the plane */
	void (*path)(void *context, const struct path_record *record, unsigned plane); /* or NULL */
	void *path_context;
};

struct locator_plane {
	struct sight sight;
	struct batch_position position; /* in the collector's batches */
	struct batch_writer to_prober;
};

/* Others may read its fields, and coverage.h interprets them. */
struct locator {
	struct locator_settings settings;
	struct locator_sinks sinks;
	struct routes *routes;
	struct health health;
	struct ledger ledger;
	struct inquiry inquiry;
	/* The same three again, with slow probes for losses and timely ones for passes. */
	struct {
		struct health health;
		struct ledger ledger;
		struct inquiry inquiry;
	} delays;
	struct docket docket; /* between both ledgers and the sink */
	struct recall recall;
	struct overlay overlay;
	struct loops loops;
	struct strays strays;
	struct vigil vigil;
	struct pulses pulses;
	struct outage outage;
	struct watchlist watchlist;
	struct roster roster;
	uint32_t next_fault_id;
	struct locator_plane planes[FLEET_MAX];
	uint64_t gaps; /* times that a collector's batches went missing */
	uint64_t ticked_ns, watched_ns, sight_ns;
	uint64_t losses_due_ns; /* 0 unless a report has told only its passes so far */
};

/* What the settings point to must outlive it. NULL when out of memory. */
struct locator *locator_new(const struct locator_settings *settings, struct locator_sinks sinks,
                            uint64_t now_ns);
/* Accepts NULL. */
void locator_free(struct locator *locator);

/* Takes a batch that has been through batch_check(). */
void locator_handle(struct locator *locator, const struct batch *batch, uint64_t now_ns);

/* Copies the open faults, and returns how many. */
size_t locator_list_open(const struct locator *locator, struct fault open[OPEN_FAULTS_MAX]);

/* Call it after each run of batches, and at least every 50 ms. */
void locator_tick(struct locator *locator, uint64_t now_ns);
