/*
 * A job's skeleton over the time that it was valid. Only its end ever changes, so any thread that
 * holds a reference may read it. Times are Unix times, since they outlast the process.
 */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "localizer/jobs/job.h"

#define JOB_NOT_ENDED UINT64_MAX
/* A time at which just the versions that have not ended are valid. */
#define JOB_PRESENT (JOB_NOT_ENDED - 1)

enum version_origin {
	VERSION_DECLARED,
	VERSION_INFERRED,
};

enum version_ending {
	VERSION_CURRENT,
	VERSION_REPLACED,
	VERSION_ENDED,
	VERSION_REMOVED, /* withdrawn by the operator, so open faults no longer list it */
};

extern const char *const version_origin_names[], *const version_ending_names[]; /* NULL-ended */

struct job_version {
	char name[NAME_MAX_BYTES + 1];
	struct job *job; /* NULL if it no longer fits the topology */
	char *problem;   /* why not */
	json_t *document;
	enum version_origin origin;
	uint32_t number;   /* from 1, among those of its name */
	uint64_t serial;   /* no other version of this process has it */
	uint64_t from_ns;  /* 0 if it is older than the keeping of times */
	uint64_t known_ns; /* when it was declared, which can be later; 0 if before this process */
	_Atomic uint64_t until_ns;
	_Atomic enum version_ending ending;
	size_t document_bytes;
	atomic_uint references;
};

/* Takes the job, which may be NULL, on failure too. NULL when out of memory, or if
 * the document is. */
struct job_version *job_version_new(const char *name, json_t *document, struct job *job,
                                    enum version_origin origin);
struct job_version *job_version_hold(struct job_version *version);
/* Accepts NULL. */
void job_version_release(struct job_version *version);

/* Whether it was valid at any time from one to the other, both included. */
static inline bool job_version_overlaps(const struct job_version *version, uint64_t from_ns,
                                        uint64_t until_ns)
{
	return version->from_ns <= until_ns && version->until_ns > from_ns;
}

static inline bool job_version_has_name(const struct job_version *version, const char *name)
{
	return strcmp(version->name, name) == 0;
}

static inline bool job_version_has_scheduler_id(const struct job_version *version, const char *id)
{
	return version->job && id[0] && strcmp(version->job->scheduler_id, id) == 0;
}

/* References to versions, the oldest first. */
struct job_set {
	size_t count;
	struct job_version *versions[];
};

/* Holds those that overlap the interval. NULL when out of memory. */
struct job_set *job_set_new(struct job_version *const *versions, size_t count, uint64_t from_ns,
                            uint64_t until_ns);
/* Accepts NULL. */
void job_set_free(struct job_set *set);
