/* The export thread: it keeps the tables (topology, links, jobs and actions), and a heartbeat. */
#pragma once

#include "localizer/export/action_feed.h"
#include "localizer/export/job_rows.h"
#include "localizer/report/ingest_report.h"
#include "localizer/report/reporter.h"
#include "localizer/report/snapshot.h"

/* The export thread calls these functions, all with the context of `jobs`. */
struct state_supply {
	struct job_supply jobs;
	void (*snapshot)(void *context, struct snapshot *snapshot);
	size_t (*counters)(void *context, const struct snapshot *snapshot,
	                   struct own_counter counters[OWN_COUNTERS_MAX]);
	struct action_feed *actions;
};

struct state_export;

/* The arguments must outlive it. It uses the publishers of its five topics. NULL on failure. */
struct state_export *state_export_start(struct publisher *const publishers[TOPICS],
                                        const struct reporter *reporter, const char *state_dir,
                                        struct state_supply supply);
/* Queues the last changes and a last heartbeat, ends the thread and frees it. Accepts NULL. */
void state_export_stop(struct state_export *export);
