/* The declared jobs, kept in jobs.json. One thread at a time may use a table. */
#pragma once

#include "localizer/jobs/impact.h"
#include "localizer/locate/suspects.h"
#include "localizer/store/state_file.h"

/* Over all jobs together. */
#define JOBS_MAX 1024
#define JOBS_RANKS_MAX (4u << 20)
#define JOBS_BYTES_MAX (64u << 20)

struct declared_job {
	json_t *document;
	json_t *description; /* as the API lists it */
	struct job *job;     /* NULL if it no longer fits the topology */
	size_t bytes;
};

struct job_table {
	const struct topology *topology;
	struct routes *routes;
	struct state_file file;
	size_t count;
	struct declared_job jobs[JOBS_MAX];
};

/* Reads the stored jobs. Returns 0 or -errno; job_table_fini() is due either way. */
int job_table_init(struct job_table *table, const struct topology *topology, const char *state_dir,
                   struct error *error);
void job_table_fini(struct job_table *table);

/*
 * Adds a job, or replaces the one of its name, once that is on disk. *description stays the
 * table's. Returns 0 if added, 1 if replaced, -EINVAL for an invalid job, -E2BIG if the table has
 * no room, or -EIO.
 */
int job_table_put(struct job_table *table, json_t *document, json_t **description,
                  struct error *error);
/* Returns 0, -ENOENT or -EIO. */
int job_table_remove(struct job_table *table, const char *name, struct error *error);

/* These return new arrays, or NULL when out of memory. */
json_t *job_table_describe(const struct job_table *table);
/* A fault's "jobs". Given those of the same suspects in `known`, only job `changed` is judged. */
json_t *job_table_impact(struct job_table *table, const struct suspects *suspects, json_t *known,
                         const char *changed);
