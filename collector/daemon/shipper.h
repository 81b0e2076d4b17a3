/* Sends flow records and the ingest thread's reports to the localizer. For one thread. */
#pragma once

#include "common/flows/feed.h"
#include "common/service/config.h"

struct shipper {
	const struct config *config;
	struct batch_sink sink;
	uint64_t n_waiting, n_sent, n_dropped; /* records */
	struct batch_writer writer;
};

/* The configuration must outlive it. */
void shipper_init(struct shipper *shipper, const struct config *config, struct batch_sink sink,
                  uint64_t epoch);
/* For meter_config.emit. It leaves out the probes, and what the port hears for its own sake. */
void shipper_take(void *context, const struct flow_record *record);
/* Sends the waiting records, then the report with the shipper's own counts filled in. */
void shipper_report(struct shipper *shipper, struct ingest_report *report);
