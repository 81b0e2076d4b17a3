/*
 * Joins the locator's verdicts with the jobs of their time, numbers their revisions and keeps them.
 * Any thread may call it. Changes take turns and can be slow; readers do not wait for them.
 * The JSON that it returns is a new reference, or NULL when out of memory. Only the outer array
 * may be changed.
 */
#pragma once

#include <stdio.h>

#include "common/model/translation.h"
#include "localizer/jobs/version.h"
#include "localizer/jobs/witness.h"
#include "localizer/locate/ledger.h"
#include "localizer/report/history.h"
#include "localizer/report/reporter.h"
#include "localizer/report/snapshot.h"

struct store;

/* The arguments must outlive it. `exports` keeps an outbox. NULL with a message in *error. */
struct store *store_open(const struct reporter *reporter, const char *state_dir, bool exports,
                         struct error *error);
/* Saves and frees. Accepts NULL. */
void store_close(struct store *store);
/*
 * To change the topology, while no other thread uses the store: suspend it, start its reporter
 * anew, and resume it. Faults and jobs then carry over as in a restart. 0, or -ENOMEM unchanged.
 */
void store_suspend(struct store *store);
int store_resume(struct store *store, const struct translation *translation);

/* Until this is called, or with zeros, nothing is forgotten. */
void store_set_retention(struct store *store, uint64_t keep_ns, uint64_t max_bytes);
/* From now on faults are judged by what flows show. A zeroed witness ends that. */
void store_set_witness(struct store *store, struct job_witness witness);

/* Above every id that an earlier run has published. */
uint32_t store_next_fault_id(struct store *store);
/* Copies the open faults, for a new locator to take over. Returns how many. */
size_t store_recall(struct store *store, struct fault open[OPEN_FAULTS_MAX]);

void store_put_fault(struct store *store, const struct fault *fault);
/* After events were missed: these are the open faults, and all others have closed. */
void store_reconcile(struct store *store, const struct fault *open, size_t count);
/* Saves what has changed, and updates advice and costs. Call it several times a second. */
void store_tick(struct store *store);

/* The open faults, in no order. */
json_t *store_open_faults(struct store *store);
/* Up to FAULTS_RECALLED_MAX that were open between two Unix times, the latest first; 0 is no bound.
 */
#define FAULTS_RECALLED_MAX 4096
json_t *store_faults_between(struct store *store, uint64_t from_ns, uint64_t until_ns);

static inline json_t *store_faults(struct store *store)
{
	return store_faults_between(store, 0, 0);
}

/* Writes a page of faults as a JSON array. Returns 0, -ENOMEM or -EIO. */
int store_search(struct store *store, const struct fault_query *query, FILE *out,
                 struct fault_page *page, struct error *error);
/* Whether a search would find a fault, were this its latest revision. */
bool store_matches(struct store *store, const struct fault_query *query, json_t *fault);
/* Returns 0, -ENOENT or -EIO. */
int store_find_fault(struct store *store, uint32_t id, json_t **fault, struct error *error);

/* The number of the latest revision of any fault. */
uint64_t store_last_event(struct store *store);
/*
 * {"events": the revisions after a number, in order; "next": the number to ask with next;
 * "missed": whether some are no longer kept}. Returns 0, -ENOMEM or -EIO.
 */
int store_events(struct store *store, uint64_t after, size_t limit, json_t **answer,
                 struct error *error);
/* Likewise for paging, which waits for a change in hand but not for clients' queries. */
int store_events_first(struct store *store, uint64_t after, size_t limit, json_t **answer,
                       struct error *error);

/* These three are on the disk before they return 0. Else -ENOENT, -EINVAL, -E2BIG, -ENOMEM, -EIO.
 */
int store_acknowledge(struct store *store, uint32_t id, const char *by, const char *note,
                      json_t **fault, struct error *error);
int store_silence(struct store *store, const struct silence_request *request, json_t **silence,
                  struct error *error);
int store_end_silence(struct store *store, uint32_t id, struct error *error);
/* Those in force. */
json_t *store_silences(struct store *store);

/* Records the links' states. Call it about once a second. */
void store_note_links(struct store *store, const struct snapshot *snapshot);
/* The states of the link that leaves a port, the latest first. Returns 0 or -EIO. */
int store_link_history(struct store *store, const struct link_query *query, json_t **spells,
                       struct error *error);
/* As coverage_log_read() and coverage_log_start_ns(), but across restarts. */
bool store_coverage(struct store *store, uint64_t from_ns, uint64_t until_ns, bool *unknown);
uint64_t store_coverage_start_ns(struct store *store);

/* The jobs that have not ended. */
json_t *store_jobs(struct store *store);

/*
 * Declares a job, once that is on disk. The caller owns *description. Returns 0 if it is new, 1 if
 * it had a version, -EINVAL for an invalid job, -E2BIG if there is no room, -ENOMEM or -EIO.
 */
int store_put_job(struct store *store, json_t *document, json_t **description, struct error *error);
/* Both take a name or a scheduler's id, and return 0, -ENOENT or -EIO. */
int store_end_job(struct store *store, const char *job, json_t **description, struct error *error);
int store_remove_job(struct store *store, const char *job, struct error *error);

/*
 * These never wait; a later tick carries them out, unless a declared job has the name. The first
 * takes the job, on failure too. They return 0 or -ENOBUFS.
 */
int store_offer_inferred_job(struct store *store, struct job *job);
int store_offer_job_end(struct store *store, const char *name);

/* It changes whenever a version begins or ends, and costs one atomic load. */
uint64_t store_jobs_generation(struct store *store);
/* The caller frees these sets; NULL when out of memory. Each current version here has its job. */
struct job_set *store_current_jobs(struct store *store);
/*
 * Those valid at any time from one Unix time to the other, even if they fit the topology no more.
 * From 0, only those that memory holds.
 */
struct job_set *store_jobs_between(struct store *store, uint64_t from_ns, uint64_t until_ns);
/* All that memory holds or, for a Unix time beyond its reach, those within an hour of that. */
struct job_set *store_jobs_around(struct store *store, uint64_t unix_ns);
/* The Unix time up to which some faults or versions of jobs have been forgotten, or 0. */
uint64_t store_forgotten_ns(struct store *store);

/* The oldest revisions not yet exported. They stay until store_exported() is given them. */
json_t *store_outbox(struct store *store, size_t limit);
void store_exported(struct store *store, const json_t *revisions);

struct store_counts {
	uint64_t save_failures;
	uint64_t revisions_dropped; /* from a full outbox, or for lack of memory */
	uint64_t outbox;
};

struct store_counts store_counts(struct store *store);
void store_health(struct store *store, struct history_health *health);
