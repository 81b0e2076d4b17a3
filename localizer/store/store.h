/*
 * Joins the locator's verdicts with the jobs of their time, numbers their revisions and keeps them.
 * Any thread may call it. Changes take turns and can be slow; readers do not wait for them.
 * The JSON that it returns is a new reference, or NULL when out of memory. Only the outer array
 * may be changed.
 */
#pragma once

#include "localizer/jobs/version.h"
#include "localizer/jobs/witness.h"
#include "localizer/locate/fault.h"
#include "localizer/report/reporter.h"

struct store;

/* The arguments must outlive it. `exports` keeps an outbox. NULL with a message in *error. */
struct store *store_open(const struct reporter *reporter, const char *state_dir, bool exports,
                         struct error *error);
/* Saves and frees. Accepts NULL. */
void store_close(struct store *store);

/* From now on faults are judged by what flows show. A zeroed witness ends that. */
void store_set_witness(struct store *store, struct job_witness witness);

/* Above every id that an earlier run has published. */
uint32_t store_next_fault_id(struct store *store);

void store_put_fault(struct store *store, const struct fault *fault);
/* After events were missed: these are the open faults, and all others have closed. */
void store_reconcile(struct store *store, const struct fault *open, size_t count);
/* Saves what has changed, and updates advice and costs. Call it several times a second. */
void store_tick(struct store *store);

/* Every fault that is kept, the latest first. */
json_t *store_faults(struct store *store);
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
/* Those valid at any time from one Unix time to the other, even if they fit the topology no more.
 */
struct job_set *store_jobs_between(struct store *store, uint64_t from_ns, uint64_t until_ns);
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
