/* The latest version of each job as a table for Kafka, keyed by its name. */
#pragma once

#include "localizer/export/table_export.h"
#include "localizer/jobs/version.h"

/* Where the versions come from. */
struct job_supply {
	uint64_t (*generation)(void *context);
	struct job_set *(*versions)(void *context, uint64_t from_ns, uint64_t until_ns);
	void *context;
};

/* Set the first two members, and zero the others. */
struct job_rows {
	const struct topology *topology;
	struct job_supply supply;
	uint64_t generation;
	struct job_set *latest;
	json_t *by_name; /* row numbers */
};

/* The rows must outlive the table. */
struct table job_rows_table(struct job_rows *rows);
/* Follows the supply, and tells the table's export. Returns false if the rows are out of date. */
bool job_rows_update(struct job_rows *rows, struct table_export *export);
void job_rows_fini(struct job_rows *rows);
