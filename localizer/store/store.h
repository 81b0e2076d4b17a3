/*
 * Joins the locator's verdicts with the declared jobs, numbers their revisions and keeps them.
 * Any thread may call it. Changes take turns and can be slow; readers do not wait for them.
 * The JSON that it returns is a new reference, or NULL when out of memory. Only the outer array
 * may be changed.
 */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/report/reporter.h"

struct store;

/* The arguments must outlive it. `exports` keeps an outbox. NULL with a message in *error. */
struct store *store_open(const struct reporter *reporter, const char *state_dir, bool exports,
                         struct error *error);
/* Saves and frees. Accepts NULL. */
void store_close(struct store *store);

/* Above every id that an earlier run has published. */
uint32_t store_next_fault_id(struct store *store);

void store_put_fault(struct store *store, const struct fault *fault);
/* After events were missed: these are the open faults, and all others have closed. */
void store_reconcile(struct store *store, const struct fault *open, size_t count);
/* Saves what has changed and brings some advice up to date. Call it several times a second. */
void store_tick(struct store *store);

/* Every fault that is kept, the latest first. */
json_t *store_faults(struct store *store);
json_t *store_jobs(struct store *store);

/* As job_table_put() and job_table_remove(), but the caller owns *description. */
int store_put_job(struct store *store, json_t *document, json_t **description, struct error *error);
int store_remove_job(struct store *store, const char *name, struct error *error);

/* The oldest revisions not yet exported. They stay until store_exported() is given them. */
json_t *store_outbox(struct store *store, size_t limit);
void store_exported(struct store *store, const json_t *revisions);

struct store_counts {
	uint64_t save_failures;
	uint64_t revisions_dropped; /* from a full outbox, or for lack of memory */
	uint64_t outbox;
};

struct store_counts store_counts(struct store *store);
