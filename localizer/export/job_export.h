/* The latest version of each job for Kafka, keyed by its name. It belongs to one thread. */
#pragma once

#include "common/bus/kafka.h"
#include "localizer/jobs/version.h"

#define TOPIC_JOBS "faultline.jobs"

/* Where the versions come from. */
struct job_supply {
	uint64_t (*generation)(void *context);
	struct job_set *(*versions)(void *context, uint64_t from_ns, uint64_t until_ns);
	void *context;
};

struct job_export;

/* No broker need be up. NULL with a message in *error. */
struct job_export *job_export_new(json_t *properties, const struct topology *topology,
                                  struct job_supply supply, struct error *error);
/* Accepts NULL. */
void job_export_close(struct job_export *export);

/*
 * Sends the jobs that have changed, a tombstone for each that is no longer kept, and everything
 * again after a failure. It never blocks. Call it several times a second. Accepts NULL.
 */
void job_export_tick(struct job_export *export, uint64_t now_ns);
