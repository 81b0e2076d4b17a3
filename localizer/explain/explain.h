/* "My job is stuck: is it the network, and where?" docs/impact.md has the rules. */
#pragma once

#include "localizer/explain/coverage_log.h"
#include "localizer/explain/pace_log.h"
#include "localizer/jobs/impact.h"
#include "localizer/jobs/version.h"
#include "localizer/report/reporter.h"

struct question {
	const char *job;   /* a name, a scheduler's id or a hostlist; or NULL, and then: */
	const char *error; /* a text with an NCCL completion error in it */
	uint64_t at_ns;    /* Unix time; 0 for the present */
};

/* What the disk remembers, also of earlier runs. Times are Unix times. */
struct archive {
	void *context;
	/* Those open at some time between the two. NULL if it cannot give them all. */
	json_t *(*faults)(void *context, uint64_t from_ns, uint64_t until_ns);
	/* As coverage_log_read() and coverage_log_start_ns(). */
	bool (*coverage)(void *context, uint64_t from_ns, uint64_t until_ns, bool *unknown);
	uint64_t (*start_ns)(void *context);
};

/* All that an answer rests on. */
struct knowledge {
	const struct reporter *reporter;
	struct assessor assessor;
	const struct job_set *versions; /* current and past */
	const json_t *faults;           /* as published, open and closed */
	uint64_t forgotten_ns;          /* the Unix time up to which some of either are missing */
	const struct coverage_log *coverage;
	const struct archive
		*archive; /* or NULL; with one, `faults` need hold only the open ones */
	const struct pace_log *paces;
	uint64_t now_ns; /* Unix time; the coverage has been sampled then */
};

/*
 * The caller owns *answer. Returns 0, -ENOENT if there is no such job, -EINVAL or -ENOMEM, with a
 * message in *error.
 */
int explain(const struct knowledge *knowledge, const struct question *question, json_t **answer,
            struct error *error);
