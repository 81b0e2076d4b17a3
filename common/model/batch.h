/* Records travel in numbered batches of one type, so that a receiver notices a gap. */
#pragma once

#include <stddef.h>

#include "common/model/records.h"
#include "common/model/topology.h"

#define BATCH_VERSION 5
#define BATCH_BYTES_MAX 32768

enum record_type {
	RECORD_OUTCOME,
	RECORD_PATH,
	RECORD_TALLY,
	RECORD_STREAM,
	RECORD_WATCH,
	RECORD_PROBER_REPORT,
	RECORD_COLLECTOR_REPORT,
	RECORD_SHADOW_FLOW,
	RECORD_SHADOW_NOTICE,
	RECORD_SHADOW_RESULT,
	RECORD_READING,
	RECORD_DISCARD,
	/* Runs of 64-bit words, which common/flows/feed.h writes and checks. */
	RECORD_FLOW_WORD,
	RECORD_INGEST_WORD,
	RECORD_COUNTER_REPORT,
	RECORD_FOCUS_LANE,
	RECORD_FOCUS_PAGE,
	RECORD_CONTAINER,
	RECORD_CONTAINER_RESULT,
	RECORD_ROLL,
	RECORD_TYPES,
};

struct batch_header {
	uint32_t magic;
	uint8_t version;
	uint8_t type;
	uint8_t plane;
	uint8_t unused;
	uint32_t count;
	uint32_t sequence;    /* by sender, plane and receiver, across types */
	uint64_t epoch;       /* tells one run of the sender from the next */
	uint64_t fingerprint; /* of the sender's topology */
};

struct batch {
	struct batch_header header;
	uint64_t records[(BATCH_BYTES_MAX - sizeof(struct batch_header)) / sizeof(uint64_t)];
};

/* Where a core's batches go. send() must not block or keep the batch; it returns 0 or -errno. */
struct batch_sink {
	int (*send)(void *context, const struct batch *batch, size_t bytes);
	void *context;
};

/* One numbered stream of batches to one receiver. */
struct batch_writer {
	struct batch_sink sink;
	uint64_t dropped; /* batches that the sink refused */
	uint32_t record_bytes, capacity;
	struct batch batch;
};

void batch_writer_init(struct batch_writer *writer, struct batch_sink sink,
                       const struct topology *topology, unsigned plane, uint64_t epoch);
/* Sends what is waiting, and starts a batch of the given type. */
void batch_begin(struct batch_writer *writer, enum record_type type);
/* Sends the batch unless it is empty. */
void batch_flush(struct batch_writer *writer);
/* Sends the batch even if it is empty. */
void batch_send(struct batch_writer *writer);

/* Of a valid batch, with its header. */
size_t batch_bytes(const struct batch *batch);

/* Room for one record, which the caller fills completely. */
static inline void *batch_append(struct batch_writer *writer, enum record_type type)
{
	struct batch_header *header = &writer->batch.header;

	if (header->type != type || header->count == writer->capacity)
		batch_begin(writer, type);
	return (uint8_t *)writer->batch.records + (size_t)header->count++ * writer->record_bytes;
}

/* Likewise for up to *count records, which it lowers to what the batch has room for. */
static inline void *batch_append_some(struct batch_writer *writer, enum record_type type,
                                      unsigned *count)
{
	void *first = batch_append(writer, type);
	uint32_t room = writer->capacity - writer->batch.header.count + 1;

	if (*count > room)
		*count = room;
	writer->batch.header.count += *count - 1;
	return first;
}

/*
 * Checks received bytes, down to every id in them. Returns 0, -EPROTO for another version,
 * -EXDEV for another topology, or -EINVAL.
 */
int batch_check(const struct batch *batch, size_t bytes, const struct topology *topology);

bool batch_outcome_is_valid(const struct outcome *outcome, const struct topology *topology);

struct batch_position {
	uint64_t epoch;
	uint32_t next;
};

/* Moves past a batch. Returns false if any were missed, or the sender is a new one. */
bool batch_follows(struct batch_position *position, const struct batch_header *header);
