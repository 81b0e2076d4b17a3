/* The counter thread: it keeps the ports' readings in their table, and sends them to Kafka. */
#pragma once

#include "common/model/batch.h"
#include "common/model/counter_report.h"
#include "common/service/config.h"
#include "localizer/export/publisher.h"
#include "localizer/report/ingest_report.h"
#include "localizer/report/port_table.h"

#define COUNTER_KEEPER_QUEUE 16384

struct counter_keeper;

/* It is shown each reading, on the counter thread. */
struct reading_observer {
	void (*see)(void *context, const struct port_reading *reading);
	void *context;
};

/* The arguments must outlive it; the publisher may be NULL. NULL with a message in *error. */
struct counter_keeper *counter_keeper_start(const struct config *config,
                                            const struct reporter *reporter,
                                            struct publisher *publisher,
                                            struct reading_observer observer, struct error *error);
/* Takes what is waiting, ends the thread and frees it. Accepts NULL. */
void counter_keeper_stop(struct counter_keeper *keeper);

/*
 * For the detection thread, with any batch. It copies the records that are the keeper's, takes no
 * lock, and counts those that find the queue full.
 */
void counter_keeper_offer(struct counter_keeper *keeper, const struct batch *batch);

/* From any other thread. */
json_t *counter_keeper_list(struct counter_keeper *keeper, const struct port_query *query,
                            size_t *total);
void counter_keeper_figures(struct counter_keeper *keeper,
                            struct own_counter figures[COUNTER_FIGURES]);
