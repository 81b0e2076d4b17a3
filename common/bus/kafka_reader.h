/* A consumer of one Kafka topic that never blocks. It belongs to one thread at a time. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

struct kafka_reader;

struct kafka_message {
	const char *bytes;
	size_t length;
	uint64_t unix_ns; /* when it was produced; 0 if unknown */
};

/* As kafka_check(), for a consumer. */
int kafka_reader_check(json_t *properties, struct error *error);

/*
 * Unless the properties say otherwise, it starts at the topic's end and commits nothing. Neither
 * a broker nor the topic need exist yet. NULL with a message in *error.
 */
struct kafka_reader *kafka_reader_new(json_t *properties, const char *topic, struct error *error);
/* Accepts NULL. */
void kafka_reader_close(struct kafka_reader *reader);

/* The message is valid until the next call. Trouble with the brokers is logged. */
bool kafka_reader_next(struct kafka_reader *reader, struct kafka_message *message);
