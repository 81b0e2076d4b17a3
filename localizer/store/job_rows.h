/* The versions of jobs on disk. */
#pragma once

#include "localizer/store/job_table.h"

/* What a row says of a version. */
struct job_row {
	const char *name;
	const json_t *document;
	uint32_t number;
	enum version_origin origin;
	enum version_ending ending;
	uint64_t from_ns, until_ns;
};

struct job_row job_row_of(const struct job_version *version);
/* Adds the version, or brings its end up to date. */
void job_rows_put(struct sql *sql, struct job_row row);

/* Fills an empty table with the current versions, and with the past ones that it has room for. */
void job_rows_load(struct job_table *table, struct sql *sql);
/* Up to PAST_VERSIONS_MAX that were valid between two Unix times. NULL after a failure. */
struct job_set *job_rows_between(struct sql *sql, const struct topology *topology, uint64_t from_ns,
                                 uint64_t until_ns);
