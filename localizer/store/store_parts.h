/* What the store's own files share. Unless said otherwise, the caller has begun a change. */
#pragma once

#include "common/service/log.h"
#include "localizer/locate/ledger.h"
#include "localizer/store/fault_log.h"
#include "localizer/store/job_offers.h"
#include "localizer/store/link_log.h"
#include "localizer/store/retention.h"
#include "localizer/store/silences.h"
#include "localizer/store/store.h"

struct tracked_fault {
	struct fault fault;
	json_t *published;      /* NULL before the first revision */
	int64_t unix_offset_ns; /* as it was at first, so that its times stay as published */
	struct toll toll;
	uint64_t reassess_ns;
	bool advice_stale; /* other faults have changed what a drain would leave */
	bool inherited;    /* from an earlier run, whose times it keeps */
	bool verbatim;     /* and whose words, until the locator has others */
};

/* What readers get. */
struct view {
	struct job_set *jobs; /* every version in memory */
	uint64_t jobs_forgotten_ns;
	struct store_counts counts;
	struct history_health health;
};

struct store {
	pthread_mutex_t change_lock; /* guards everything but the view and the offers */
	const struct reporter *reporter;
	const char *state_dir;
	bool importing; /* earlier state files stay in place until the history is on the disk */
	struct database database;
	struct job_table jobs;
	struct assessor assessor;
	struct fault_log log;
	struct silences silences;
	struct link_log links;
	struct retention retention;
	struct tracked_fault tracked[OPEN_FAULTS_MAX];
	size_t n_tracked;
	uint16_t *accused; /* by link: how many open faults suspect it */
	uint64_t revisions_lost;
	uint64_t charge_ns, rested_ns, prune_ns; /* when each chore is next due */
	struct log_limit save_warnings, drop_warnings, offer_warnings;

	pthread_mutex_t view_lock;
	struct view view;
	_Atomic uint64_t jobs_generation; /* of the view */

	struct job_offers offers;
};

/* store.c. Ending a change saves it and shows it to readers. */

void store_begin_change(struct store *store);
void store_end_change(struct store *store);

/* store_faults.c: the open faults, and what they cost. */

/* Tracks the open faults that the log has read, and closes those that the topology has lost. */
void tracked_inherit(struct store *store);
void tracked_free(struct store *store);
/* NULL if no such fault is open. */
struct tracked_fault *tracked_find(struct store *store, uint32_t id);
/* Publishes a new revision, unless it would say nothing new. */
void tracked_revise(struct store *store, struct tracked_fault *tracked, bool announced);
/* Charges the running jobs that one toll hurts or, with NULL, all of them. */
void tracked_charge_jobs(struct store *store, const struct toll *only);
void tracked_follow_jobs(struct store *store);
/* Looks again at what flows show of the fault that has waited longest for it. */
void tracked_reassess(struct store *store, uint64_t now_ns);

/* store_jobs.c. Takes some offers, and ends a job that is overdue. */
void store_do_job_chores(struct store *store);

/* store_notes.c. Brings each open fault's "silenced" up to date. */
void store_follow_silences(struct store *store);
