/*
 * The links' states over time. A watch is a stretch of time for which the record is complete.
 * Within one a link is healthy unless a spell says otherwise; outside, it is unknown. Times are
 * Unix times.
 */
#pragma once

#include "common/model/translation.h"
#include "localizer/report/history.h"
#include "localizer/report/snapshot.h"
#include "localizer/store/database.h"

/* More changes than this wait for the next sample, and the watch breaks until they are in. */
#define LINK_CHANGES_PER_SAMPLE 4096
/* With more than this, as at the start of a large fabric, none is written. */
#define LINK_CHANGES_MAX 65536
/* Samples farther apart say nothing of the time between them. */
#define LINK_SAMPLE_GAP_NS (30 * NS_PER_S)

struct link_log {
	struct database *database;
	const struct topology *topology;
	struct link_mark *marks; /* by link: what the disk says */
	bool resumed;            /* the spells that an earlier run left open have been ended */
	uint64_t watch_from_ns, sampled_ns; /* the first is 0 between watches */
};

/* Returns 0 or -ENOMEM; link_log_fini() is due either way. */
int link_log_init(struct link_log *log, struct database *database, const struct topology *topology);
void link_log_fini(struct link_log *log);
/*
 * Carries the record over to another topology, whose new links were unknown until now. With more
 * than LINK_CHANGES_MAX of those, or a failing disk, it begins anew. Returns 0, or -ENOMEM
 * unchanged.
 */
int link_log_translate(struct link_log *log, const struct translation *translation);

/* For the thread that may write. What the disk does not take is a gap in the record. */
void link_log_add(struct link_log *log, const struct snapshot *snapshot, uint64_t unix_ns);

/* Any thread may call these, which are described at store_link_history() and store_coverage(). */
int link_log_list(struct link_log *log, const struct link_query *query, uint64_t forgotten_ns,
                  json_t **spells, struct error *error);
bool link_log_read_blind(struct link_log *log, uint64_t from_ns, uint64_t until_ns, bool *unknown);
uint64_t link_log_start_ns(struct link_log *log);
