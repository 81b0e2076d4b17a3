/* A mock cluster of one broker, and a way to read back what it holds. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "common/service/clock.h"
#include "tests/unit/json_text.h"

#define PRODUCE_REQUEST 0

struct broker {
	rd_kafka_t *host;
	rd_kafka_mock_cluster_t *cluster;
	json_t *properties;
};

/* `more` holds further properties, as json_from_text() takes them. */
static inline struct broker broker_start(const char *more)
{
	struct broker broker = {.host = rd_kafka_new(RD_KAFKA_PRODUCER, NULL, NULL, 0),
	                        .properties = json_from_text(more)};

	broker.cluster = rd_kafka_mock_cluster_new(broker.host, 1);
	json_object_set_new(broker.properties, "bootstrap.servers",
	                    json_string(rd_kafka_mock_cluster_bootstraps(broker.cluster)));
	return broker;
}

static inline void broker_stop(struct broker *broker)
{
	json_decref(broker->properties);
	rd_kafka_mock_cluster_destroy(broker->cluster);
	rd_kafka_destroy(broker->host);
}

static inline void broker_refuse_once(struct broker *broker, rd_kafka_resp_err_t cause)
{
	rd_kafka_mock_push_request_errors(broker->cluster, PRODUCE_REQUEST, 1, cause);
}

/* The first partition as [key, value] pairs. A tombstone's value is null. */
static inline json_t *broker_read(const struct broker *broker, const char *name)
{
	rd_kafka_conf_t *conf = rd_kafka_conf_new();
	json_t *messages = json_array();

	rd_kafka_conf_set(conf, "bootstrap.servers",
	                  rd_kafka_mock_cluster_bootstraps(broker->cluster), NULL, 0);
	rd_kafka_conf_set(conf, "enable.partition.eof", "true", NULL, 0);
	rd_kafka_conf_set(conf, "fetch.wait.max.ms", "1", NULL, 0);

	rd_kafka_t *consumer = rd_kafka_new(RD_KAFKA_CONSUMER, conf, NULL, 0);
	rd_kafka_topic_t *topic = rd_kafka_topic_new(consumer, name, NULL);

	rd_kafka_consume_start(topic, 0, 0);
	for (bool more = true; more;) {
		rd_kafka_message_t *message = rd_kafka_consume(topic, 0, -1);

		more = !message->err;
		if (more)
			json_array_append_new(messages,
			                      json_pack("[s% o]", message->key, message->key_len,
			                                message->payload
			                                        ? json_loadb(message->payload,
			                                                     message->len, 0, NULL)
			                                        : json_null()));
		rd_kafka_message_destroy(message);
	}
	rd_kafka_consume_stop(topic, 0);
	rd_kafka_topic_destroy(topic);
	rd_kafka_destroy(consumer);
	return messages;
}
