/* A Kafka producer that never blocks. It belongs to one thread at a time. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/base/error.h"

struct kafka;

struct kafka_counts {
	uint64_t delivered;
	uint64_t dropped; /* the queue was full, or no broker took the message in time */
	uint64_t queued;  /* neither, so far */
};

/*
 * Checks librdkafka's properties, an object of strings, as far as it can without connecting.
 * Returns 0 or -EINVAL.
 */
int kafka_check(json_t *properties, struct error *error);

/* Asks the brokers for their list. Returns its length, or -errno with the cause. */
int kafka_reach(json_t *properties, int timeout_ms, struct error *error);

/* No broker need be up. NULL with a message in *error. */
struct kafka *kafka_new(json_t *properties, struct error *error);
/* Waits up to timeout_ms for what is queued, and logs how much was left. Accepts NULL. */
void kafka_close(struct kafka *kafka, int timeout_ms);

/*
 * Queues a copy of the message; key may be NULL. Unless the properties say otherwise, the queue
 * holds 100,000 messages or 64 MiB for five minutes. Returns 0, or -ENOBUFS if it was dropped.
 */
int kafka_send(struct kafka *kafka, const char *topic, const char *key, const char *value,
               size_t value_bytes);

/*
 * Likewise for a caller that will try again. A full queue gives -EAGAIN, and a message above
 * message.max.bytes -EMSGSIZE; neither counts as a drop.
 */
int kafka_offer(struct kafka *kafka, const char *topic, const char *key, const char *value,
                size_t value_bytes);

/* Collects delivery reports, which frees their room. Call it several times a second. */
void kafka_poll(struct kafka *kafka);
struct kafka_counts kafka_counts(const struct kafka *kafka);
