/* Flow records for Kafka, through a producer of their own. It never blocks. For one thread. */
#pragma once

#include "common/bus/kafka.h"
#include "localizer/report/flow_report.h"

#define TOPIC_FLOWS "faultline.flows"

struct flow_export;

/* No broker need be up. NULL with a message in *error. */
struct flow_export *flow_export_new(json_t *properties, const struct reporter *reporter,
                                    struct error *error);
/* Gives the brokers a moment to take what is left. Accepts NULL. */
void flow_export_close(struct flow_export *export);

/* These two make a struct flow_observer. A record that finds the queue full is dropped and counted.
 */
void flow_export_send(void *context, const struct flow_record *record);
void flow_export_tick(void *context, uint64_t now_ns);

/* The one call that any thread may make. Accepts NULL. The counts are those of the latest tick. */
struct kafka_counts flow_export_counts(struct flow_export *export);
