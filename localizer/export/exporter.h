/*
 * Owns the publisher of every topic, and sends faults and paths on the thread that made it. It
 * never blocks until it closes. Without Kafka it is NULL, which every call accepts.
 */
#pragma once

#include "localizer/export/fault_export.h"
#include "localizer/export/state_export.h"

#define EXPORTER_COUNTERS (3 * TOPICS + 1)

struct exporter;

/* No broker need be up. NULL with a message in *error. */
struct exporter *exporter_new(json_t *properties, struct outbox outbox, struct error *error);
/* Gives the brokers a second to take what is left. Other threads must have done with it. */
void exporter_close(struct exporter *exporter);

/* For the one thread that sends flows, counters or iterations. */
struct publisher *exporter_publisher(struct exporter *exporter, enum topic topic);

/* Starts the export thread, which uses the arguments until it is stopped. False on failure. */
bool exporter_start_state(struct exporter *exporter, const struct reporter *reporter,
                          const char *state_dir, struct state_supply supply, struct error *error);
void exporter_stop_state(struct exporter *exporter);

/* Sends the outbox's faults. Call it several times a second. */
void exporter_tick(struct exporter *exporter, uint64_t now_ns);
/* A path that finds the queue full is dropped and counted. */
void exporter_send_path(struct exporter *exporter, const struct reporter *reporter,
                        const struct path_record *record);

/* From any thread. */
void exporter_counters(const struct exporter *exporter,
                       struct own_counter counters[EXPORTER_COUNTERS]);
