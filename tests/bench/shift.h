/*
 * A simulated fabric watched second by second, with the localizer's daemon work beside its core:
 * every fault goes into the store, every path through the hand-over into the log, and a client asks
 * for the status once a second. Progress goes to standard error.
 */
#pragma once

#include "lab/sim/world.h"
#include "localizer/daemon/handoff.h"
#include "localizer/report/snapshot.h"
#include "localizer/store/path_log.h"
#include "localizer/store/store.h"

#define SHIFT_FAULTS_MAX 4096

/* What some simulated seconds took: CPU seconds by part, and mirror copies. */
struct load {
	double total[WORLD_PARTS], worst[WORLD_PARTS];
	uint64_t copies, copy_bytes;
	unsigned seconds;
};

struct shift {
	struct world *world;
	struct reporter reporter;
	struct store *store;
	struct handoff *handoff;
	struct path_log *paths;
	struct snapshot snapshot;
	struct coverage coverage;              /* at the end of the latest second */
	struct fault faults[SHIFT_FAULTS_MAX]; /* by id less one: the latest revision */
	uint64_t named_ns[SHIFT_FAULTS_MAX];   /* when each got its present kind and suspects */
	uint32_t n_faults;
};

/* The scenario must outlive it. Ends the benchmark if it cannot start. */
struct shift *shift_new(const struct scenario *scenario, const char *folder);
void shift_free(struct shift *shift);

void shift_run_second(struct shift *shift, struct load *load);
/* Since the cold start. */
double shift_seconds(const struct shift *shift);
