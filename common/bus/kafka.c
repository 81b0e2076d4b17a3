#include "common/bus/kafka.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/units.h"
#include "common/bus/kafka_conf.h"
#include "common/service/log.h"

struct kafka {
	rd_kafka_t *handle;
	struct kafka_counts counts;
	struct log_limit broker_trouble, drops;
};

/* The operator's properties override these. */
static const char *const defaults[][2] = {
	{"client.id", "faultline"},
	{"queue.buffering.max.kbytes", "65536"},
	{"partitioner", "murmur2_random"}, /* as Java clients do */
	{"max.in.flight", "1"},            /* so that a retry keeps a key's messages in order */
	{"reconnect.backoff.max.ms", "2000"},
};

static void note_drop(struct kafka *kafka, rd_kafka_resp_err_t cause)
{
	kafka->counts.dropped++;
	log_limited(&kafka->drops, "kafka: dropped a message: %s; check the brokers and the topic",
	            rd_kafka_err2str(cause));
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *kafka)
{
	(void)handle;
	if (message->err)
		note_drop(kafka, message->err);
	else
		((struct kafka *)kafka)->counts.delivered++;
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *kafka)
{
	(void)handle;
	if (code == RD_KAFKA_RESP_ERR__FATAL)
		log_error("kafka: %s; restart this service to export again", reason);
	else
		log_limited(&((struct kafka *)kafka)->broker_trouble, "kafka: %s", reason);
}

/* Properties that contradict each other show only when a handle is made. */
static rd_kafka_t *new_handle(json_t *properties, struct kafka *kafka, struct error *error)
{
	rd_kafka_conf_t *conf = rd_kafka_conf_new();
	char problem[KAFKA_PROBLEM_BYTES];
	rd_kafka_t *handle = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		rd_kafka_conf_set(conf, defaults[i][0], defaults[i][1], NULL, 0);
	if (kafka_conf_apply(conf, properties, error) == 0) {
		rd_kafka_conf_set_opaque(conf, kafka);
		rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
		rd_kafka_conf_set_error_cb(conf, on_error);
		rd_kafka_conf_set_log_cb(conf, kafka ? kafka_conf_log : NULL);
		if (!kafka)
			rd_kafka_conf_set(conf, "bootstrap.servers", "", NULL, 0);
		handle = rd_kafka_new(RD_KAFKA_PRODUCER, conf, problem, sizeof(problem));
		if (!handle)
			error_format(error, "%s", problem);
	}
	if (!handle) {
		error_prefix(error, "kafka.properties");
		rd_kafka_conf_destroy(conf);
	}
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
	if (kafka->handle)
		return kafka;
	free(kafka);
	return NULL;
}

void kafka_close(struct kafka *kafka, int timeout_ms)
{
	if (!kafka)
		return;
	if (rd_kafka_flush(kafka->handle, timeout_ms))
		log_warning("kafka: stopping with %d messages undelivered",
		            rd_kafka_outq_len(kafka->handle));
	rd_kafka_purge(kafka->handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
	kafka_poll(kafka);
	rd_kafka_destroy(kafka->handle);
	free(kafka);
}

static rd_kafka_resp_err_t produce(struct kafka *kafka, const char *topic, const char *key,
                                   const char *value, size_t value_bytes)
{
	return rd_kafka_producev(kafka->handle, RD_KAFKA_V_TOPIC(topic),
	                         RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
	                         RD_KAFKA_V_KEY(key, key ? strlen(key) : 0),
	                         RD_KAFKA_V_VALUE((void *)value, value_bytes), RD_KAFKA_V_END);
}

int kafka_send(struct kafka *kafka, const char *topic, const char *key, const char *value,
               size_t value_bytes)
{
	rd_kafka_resp_err_t status = produce(kafka, topic, key, value, value_bytes);

	/* Delivered messages take up room until their reports are collected. */
	if (status == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
		kafka_poll(kafka);
		status = produce(kafka, topic, key, value, value_bytes);
	}
	if (status)
		note_drop(kafka, status);
	return status ? -ENOBUFS : 0;
}

void kafka_poll(struct kafka *kafka)
{
	rd_kafka_poll(kafka->handle, 0);
}

struct kafka_counts kafka_counts(const struct kafka *kafka)
{
	return kafka->counts;
}
