/* Faults and paths for Kafka. It never blocks, and belongs to one thread. */
#pragma once

#include "common/bus/kafka.h"

#define TOPIC_FAULTS "faultline.faults"
#define TOPIC_PATHS "faultline.paths"

/* Where revisions wait until a broker has them. */
struct outbox {
	json_t *(*oldest)(void *context, size_t limit); /* a new array */
	void (*delivered)(void *context, const json_t *revisions);
	void *context;
};

struct exporter;

/* No broker need be up. NULL with a message in *error. */
struct exporter *exporter_new(json_t *properties, struct outbox outbox, struct error *error);
/* Gives the brokers a moment to take what is left. Accepts NULL. */
void exporter_close(struct exporter *exporter);

/* Sends the outbox's faults, at least once and in order. Call it several times a second. */
void exporter_tick(struct exporter *exporter, uint64_t now_ns);
/* Takes the reference. A path that finds the queue full is dropped and counted. */
void exporter_send_path(struct exporter *exporter, json_t *path);

struct exporter_counts {
	struct kafka_counts faults, paths;
};

/* The one call that any thread may make. The counts are those of the latest tick. */
struct exporter_counts exporter_counts(struct exporter *exporter);
