#include "common/bus/kafka.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/units.h"
#include "common/bus/kafka_conf.h"
#include "common/service/clock.h"
#include "common/service/log.h"

#define RENEW_NS NS_PER_S

struct kafka {
	json_t *properties;
	rd_kafka_t *handle;
	rd_kafka_topic_t *topic; /* the latest, since a look-up takes a lock */
	bool broken;             /* the handle met a fatal error */
	uint64_t renew_ns;
	struct kafka_counts counts;
	struct log_limit drops;
};

/* The operator's properties override these. */
static const char *const defaults[][2] = {
	{"client.id", "faultline"},
	{"queue.buffering.max.kbytes", "65536"},
	{"partitioner", "murmur2_random"}, /* as Java clients do */
	{"max.in.flight", "1"},            /* so that a retry keeps a key's messages in order */
	{"reconnect.backoff.max.ms", "2000"},
};

/* All producers of a process have the same brokers, so one of them speaks for all. */
static void note_trouble(const char *prefix, const char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct log_limit limit;

	pthread_mutex_lock(&lock);
	log_limited(&limit, "%s%s", prefix, text);
	pthread_mutex_unlock(&lock);
}

static void note_drop(struct kafka *kafka, const char *topic, rd_kafka_resp_err_t cause)
{
	kafka->counts.dropped++;
	log_limited(
		&kafka->drops,
		"kafka: a message for %s was not delivered: %s; check the brokers and the topic",
		topic, rd_kafka_err2str(cause));
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *kafka)
{
	(void)handle;
	((struct kafka *)kafka)->counts.queued--;
	if (message->err)
		note_drop(kafka, rd_kafka_topic_name(message->rkt), message->err);
	else
		((struct kafka *)kafka)->counts.delivered++;
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *context)
{
	struct kafka *kafka = context;
	char text[KAFKA_PROBLEM_BYTES];

	(void)handle;
	kafka->broken |= code == RD_KAFKA_RESP_ERR__FATAL;
	/* That follows each failure, whose cause is the better message. */
	if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
		note_trouble("kafka: ", kafka_conf_redact(reason, text));
}

/* Properties that contradict each other show only when a handle is made. */
static rd_kafka_t *new_handle(json_t *properties, struct kafka *kafka, struct error *error)
{
	rd_kafka_conf_t *conf = rd_kafka_conf_new();

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		rd_kafka_conf_set(conf, defaults[i][0], defaults[i][1], NULL, 0);
	rd_kafka_conf_set_opaque(conf, kafka);
	rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
	rd_kafka_conf_set_error_cb(conf, on_error);
	rd_kafka_conf_set_log_cb(conf, kafka_conf_log);

	rd_kafka_t *handle = kafka_conf_open(RD_KAFKA_PRODUCER, conf, properties, !kafka, error);

	if (!handle)
		error_prefix(error, "kafka.properties");
	return handle;
}

int kafka_check(json_t *properties, struct error *error)
{
	rd_kafka_t *handle = new_handle(properties, NULL, error);

	if (!handle)
		return -EINVAL;
	rd_kafka_destroy(handle);
	return 0;
}

struct kafka *kafka_new(json_t *properties, struct error *error)
{
	struct kafka *kafka = calloc(1, sizeof(*kafka));

	if (!kafka) {
		error_format(error, "out of memory");
		return NULL;
	}
	kafka->handle = new_handle(properties, kafka, error);
	if (!kafka->handle) {
		free(kafka);
		return NULL;
	}
	kafka->properties = json_incref(properties);
	return kafka;
}

/* What is still queued counts as dropped. */
static void destroy_handle(struct kafka *kafka)
{
	rd_kafka_purge(kafka->handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
	rd_kafka_poll(kafka->handle, 0);
	if (kafka->topic)
		rd_kafka_topic_destroy(kafka->topic);
	rd_kafka_destroy(kafka->handle);
	kafka->topic = NULL;
	kafka->counts.dropped += kafka->counts.queued;
	kafka->counts.queued = 0;
}

/* After a fatal error, which an idempotent producer can meet, a handle sends nothing more. */
static void renew_handle(struct kafka *kafka)
{
	struct error error;
	rd_kafka_t *handle = new_handle(kafka->properties, kafka, &error);

	kafka->renew_ns = clock_now_ns() + RENEW_NS;
	if (!handle) {
		note_trouble("", error.text);
		return;
	}
	destroy_handle(kafka);
	kafka->handle = handle;
	kafka->broken = false;
}

void kafka_close(struct kafka *kafka, int timeout_ms)
{
	if (!kafka)
		return;
	if (rd_kafka_flush(kafka->handle, timeout_ms) && kafka->counts.queued)
		log_warning("kafka: stopping with %" PRIu64 " messages undelivered",
		            kafka->counts.queued);
	destroy_handle(kafka);
	json_decref(kafka->properties);
	free(kafka);
}

static rd_kafka_resp_err_t produce(struct kafka *kafka, const char *topic, const char *key,
                                   const char *value, size_t value_bytes)
{
	if (!kafka->topic || strcmp(rd_kafka_topic_name(kafka->topic), topic) != 0) {
		if (kafka->topic)
			rd_kafka_topic_destroy(kafka->topic);
		kafka->topic = rd_kafka_topic_new(kafka->handle, topic, NULL);
	}
	if (!kafka->topic ||
	    rd_kafka_produce(kafka->topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
	                     (void *)value, value_bytes, key, key ? strlen(key) : 0, NULL))
		return rd_kafka_last_error();
	kafka->counts.queued++;
	return RD_KAFKA_RESP_ERR_NO_ERROR;
}

int kafka_offer(struct kafka *kafka, const char *topic, const char *key, const char *value,
                size_t value_bytes)
{
	rd_kafka_resp_err_t status = produce(kafka, topic, key, value, value_bytes);

	/* Delivered messages take up room until their reports are collected. */
	if (status == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
		kafka_poll(kafka);
		status = produce(kafka, topic, key, value, value_bytes);
	}
	if (status == RD_KAFKA_RESP_ERR__QUEUE_FULL)
		return -EAGAIN;
	if (status == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
		return -EMSGSIZE;
	if (status)
		note_drop(kafka, topic, status);
	return status ? -ENOBUFS : 0;
}

int kafka_send(struct kafka *kafka, const char *topic, const char *key, const char *value,
               size_t value_bytes)
{
	int status = kafka_offer(kafka, topic, key, value, value_bytes);

	if (status == -EAGAIN)
		note_drop(kafka, topic, RD_KAFKA_RESP_ERR__QUEUE_FULL);
	if (status == -EMSGSIZE)
		note_drop(kafka, topic, RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE);
	return status ? -ENOBUFS : 0;
}

void kafka_poll(struct kafka *kafka)
{
	rd_kafka_poll(kafka->handle, 0);
	if (kafka->broken && clock_now_ns() >= kafka->renew_ns)
		renew_handle(kafka);
}

struct kafka_counts kafka_counts(const struct kafka *kafka)
{
	return kafka->counts;
}
