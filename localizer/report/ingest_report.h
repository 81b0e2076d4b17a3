/* How telemetry fares, from the collector's sockets to the table of flows. */
#pragma once

#include "common/flows/feed.h"
#include "localizer/report/counters.h"
#include "localizer/report/reporter.h"

#define UNKNOWN_EXPORTERS_MAX 64

struct unknown_exporter {
	struct ip_address address;
	uint64_t records, heard_ns;
};

struct ingest_view {
	struct ingest_report report; /* the latest */
	uint64_t heard_ns, taken_ns;
	/* Of the localizer's table. */
	uint64_t flows, records, records_refused, evicted;
	/* The latest exporters that are no switch of the topology. */
	struct unknown_exporter unknown[UNKNOWN_EXPORTERS_MAX];
	uint32_t n_unknown;
};

bool ingest_view_is_up(const struct ingest_view *view);

/* Of the localizer itself. */
#define OWN_COUNTERS_MAX 64

/* An object of their values by name. */
json_t *report_own_counters(const struct own_counter *counters, size_t count);

#define INGEST_FIGURES (INGEST_COUNT_KINDS + 7)

/* Its counters and gauges, named once for status and metrics. */
void ingest_view_figures(const struct ingest_view *view,
                         struct own_counter figures[INGEST_FIGURES]);
json_t *report_ingest(const struct ingest_view *view);
