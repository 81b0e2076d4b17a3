/* Flow records for Kafka. It never blocks, and belongs to one thread. */
#pragma once

#include "localizer/export/publisher.h"
#include "localizer/report/flow_report.h"

/* Set the first two members. */
struct flow_export {
	struct publisher *publisher;
	struct reporter reporter;
	struct line line;
};

/* These two make a struct flow_observer. A record that finds the queue full is dropped and counted.
 */
void flow_export_send(void *context, const struct flow_record *record);
void flow_export_tick(void *context, uint64_t now_ns);
