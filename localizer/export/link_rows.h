/* The state of each directed link as a table for Kafka, keyed by the port that sends. */
#pragma once

#include "localizer/export/table_export.h"
#include "localizer/report/reporter.h"
#include "localizer/report/snapshot.h"

struct link_rows {
	const struct reporter *reporter;
	const struct snapshot *snapshot;
};

/* The rows must outlive the table. */
struct table link_rows_table(struct link_rows *rows);
/* How long a refresh of all links takes. */
uint64_t link_rows_refresh_ns(const struct topology *topology);
