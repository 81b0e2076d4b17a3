/* The versions of all jobs, current and past. One thread at a time may use a table. */
#pragma once

#include "localizer/jobs/toll.h"
#include "localizer/store/database.h"

/* Over the current jobs of one origin together. */
#define JOBS_MAX 1024
#define JOBS_RANKS_MAX (4u << 20)
#define JOBS_BYTES_MAX (64u << 20)
/* Beyond any of these the versions that ended first are left to the disk. */
#define PAST_VERSIONS_MAX 4096
#define PAST_RANKS_MAX (1u << 20)
#define PAST_FLOWS_MAX (8u << 20)
#define PAST_BYTES_MAX (32u << 20)
#define JOB_VERSIONS_MAX (2 * JOBS_MAX + PAST_VERSIONS_MAX + 2)

struct job_table {
	const struct topology *topology;
	struct database *database;
	size_t count;
	struct job_version *versions[JOB_VERSIONS_MAX]; /* the oldest first */
	struct account accounts[JOB_VERSIONS_MAX];      /* of each */
	bool unsaved[JOB_VERSIONS_MAX];
	uint64_t changes;      /* also the latest serial */
	uint64_t forgotten_ns; /* the latest end of a version that memory no longer holds */
	bool dirty;            /* some are unsaved */
};

/* Reads the stored jobs. Returns 0 or -errno; job_table_fini() is due either way. */
int job_table_init(struct job_table *table, const struct topology *topology,
                   struct database *database, struct error *error);
void job_table_fini(struct job_table *table);
/* Takes a version that was read from the disk. Returns false if there is no room. */
bool job_table_restore(struct job_table *table, struct job_version *version);
/* Saves the changes to inferred jobs, unless the disk has just failed. */
void job_table_save(struct job_table *table);
/* Drops the versions that ended up to a Unix time. */
void job_table_forget(struct job_table *table, uint64_t until_ns);

/*
 * Makes a version the current one of its name, unless that says the same, and takes the reference
 * either way. A declared one is on disk first. *current stays the table's. Returns 0 if the job
 * is new, 1 if it had a version, -EEXIST if an inferred one has a declared job's name, -E2BIG if
 * there is no room, or -EIO.
 */
int job_table_put(struct job_table *table, struct job_version *version, uint64_t unix_ns,
                  const struct job_version **current, struct error *error);
/* The current version of a name, or else of a scheduler's id; NULL if there is none. */
struct job_version *job_table_find(const struct job_table *table, const char *job);
/* Ends it. Returns 0, -ENOENT or -EIO. */
int job_table_end(struct job_table *table, const char *job, enum version_ending ending,
                  uint64_t unix_ns, const struct job_version **ended, struct error *error);
