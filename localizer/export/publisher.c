#include "localizer/export/publisher.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/base/random.h"
#include "common/service/clock.h"
#include "localizer/report/reporter.h"

/* It rises only when a member of a message is removed or changes its meaning. */
#define STAMP_START ",\"schema_version\":1,\"record_id\":\""
#define ID_DIGITS 32
#define STAMP_BYTES (sizeof(STAMP_START "\"}") - 1 + ID_DIGITS)

typedef unsigned __int128 record_id;

struct publisher {
	struct kafka *kafka;
	const char *topic;
	record_id next_id;
	atomic_uint_fast64_t delivered, dropped, queued;
	uint64_t unmade; /* messages for which there was no memory */
};

struct publisher *publisher_new(json_t *properties, enum topic topic, struct error *error)
{
#define X(symbol, name, failures, what) "faultline." name,
	static const char *const names[] = {TOPIC_LIST(X)};
#undef X
	struct publisher *publisher = calloc(1, sizeof(*publisher));

	if (!publisher) {
		error_format(error, "out of memory");
		return NULL;
	}
	publisher->topic = names[topic];
	publisher->next_id = (record_id)random_mix(clock_read_ns(CLOCK_REALTIME) + topic) << 64;
	publisher->kafka = kafka_new(properties, error);
	if (publisher->kafka)
		return publisher;
	free(publisher);
	return NULL;
}

void publisher_close(struct publisher *publisher, int timeout_ms)
{
	if (!publisher)
		return;
	kafka_close(publisher->kafka, timeout_ms);
	free(publisher);
}

const char *publisher_topic(const struct publisher *publisher)
{
	return publisher->topic;
}

static void share_counts(struct publisher *publisher)
{
	struct kafka_counts counts = kafka_counts(publisher->kafka);

	atomic_store_explicit(&publisher->delivered, counts.delivered, memory_order_relaxed);
	atomic_store_explicit(&publisher->dropped, counts.dropped + publisher->unmade,
	                      memory_order_relaxed);
	atomic_store_explicit(&publisher->queued, counts.queued, memory_order_relaxed);
}

/* FNV-1a. Changing it would give every stored record a new id. */
static record_id hash(const char *bytes, size_t length)
{
	const record_id prime = (record_id)1 << 88 | 0x13b;
	record_id id = (record_id)UINT64_C(0x6c62272e07bb0142) << 64 | UINT64_C(0x62b821756295c58d);

	for (size_t i = 0; i < length; i++)
		id = (id ^ (uint8_t)bytes[i]) * prime;
	return id;
}

/* Ends an open object. Returns the end. */
static char *stamp(char *at, record_id id)
{
	at = mempcpy(at, STAMP_START, strlen(STAMP_START));
	for (unsigned i = ID_DIGITS; i-- > 0; id >>= 4)
		at[i] = "0123456789abcdef"[id & 15];
	return mempcpy(at + ID_DIGITS, "\"}", 2);
}

/* Takes the reference. The text lacks its last brace, and has room for a stamp. */
static char *dump_open(json_t *message, size_t *length)
{
	char *text = json_dumps(message, REPORT_DUMP_FLAGS);

	json_decref(message);
	if (!text)
		return NULL;
	*length = strlen(text) - 1;

	char *roomy = realloc(text, *length + STAMP_BYTES);

	if (!roomy)
		free(text);
	return roomy;
}

static void send_open(struct publisher *publisher, const char *key, char *text, size_t length)
{
	kafka_send(publisher->kafka, publisher->topic, key, text,
	           stamp(text + length, publisher->next_id++) - text);
}

void publisher_send(struct publisher *publisher, const char *key, json_t *message)
{
	size_t length;
	char *text = dump_open(message, &length);

	if (text)
		send_open(publisher, key, text, length);
	else
		publisher->unmade++;
	free(text);
	share_counts(publisher);
}

void publisher_send_line(struct publisher *publisher, const char *key, struct line *line)
{
	send_open(publisher, key, line->bytes, line->at - line->bytes);
	share_counts(publisher);
}

static int offer(struct publisher *publisher, const char *key, const char *text, size_t length)
{
	int status = kafka_offer(publisher->kafka, publisher->topic, key, text, length);

	share_counts(publisher);
	return status == -ENOBUFS ? -EAGAIN : status;
}

int publisher_offer(struct publisher *publisher, const char *key, json_t *message)
{
	size_t length;
	char *text = dump_open(message, &length);
	int status = text ? -EMSGSIZE : -EAGAIN;

	if (text && length + STAMP_BYTES <= MESSAGE_BYTES_MAX)
		status = offer(publisher, key, text,
		               stamp(text + length, hash(text, length)) - text);
	free(text);
	return status;
}

int publisher_offer_tombstone(struct publisher *publisher, const char *key)
{
	return offer(publisher, key, NULL, 0);
}

void publisher_poll(struct publisher *publisher)
{
	kafka_poll(publisher->kafka);
	share_counts(publisher);
}

struct kafka_counts publisher_counts(const struct publisher *publisher)
{
	if (!publisher)
		return (struct kafka_counts){0};
	return (struct kafka_counts){publisher->delivered, publisher->dropped, publisher->queued};
}
