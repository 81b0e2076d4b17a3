#include "common/bus/kafka_reader.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/units.h"
#include "common/bus/kafka_conf.h"
#include "common/service/log.h"

struct kafka_reader {
	rd_kafka_t *handle;
	rd_kafka_message_t *message;
	struct log_limit trouble;
};

/* The operator's properties override these. */
static const char *const defaults[][2] = {
	{"client.id", "faultline"},
	{"group.id", "faultline-collector"},
	{"enable.auto.commit", "false"},
	{"auto.offset.reset", "latest"},
	{"session.timeout.ms", "10000"}, /* so long a crashed run keeps its successor waiting */
	{"topic.metadata.refresh.interval.ms", "10000"}, /* likewise for a topic made later */
	{"fetch.wait.max.ms", "100"},
	{"queued.max.messages.kbytes", "16384"},
	{"reconnect.backoff.max.ms", "2000"},
};

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *reader)
{
	char text[KAFKA_PROBLEM_BYTES];

	(void)handle;
	(void)code;
	log_limited(&((struct kafka_reader *)reader)->trouble, "kafka: %s",
	            kafka_conf_redact(reason, text));
}

/* Without a reader, the handle only shows whether the properties agree with each other. */
static rd_kafka_t *new_handle(json_t *properties, struct kafka_reader *reader, struct error *error)
{
	rd_kafka_conf_t *conf = rd_kafka_conf_new();

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		rd_kafka_conf_set(conf, defaults[i][0], defaults[i][1], NULL, 0);
	rd_kafka_conf_set_opaque(conf, reader);
	rd_kafka_conf_set_error_cb(conf, reader ? on_error : NULL);
	rd_kafka_conf_set_log_cb(conf, kafka_conf_log);
	return kafka_conf_open(RD_KAFKA_CONSUMER, conf, properties, !reader, error);
}

int kafka_reader_check(json_t *properties, struct error *error)
{
	rd_kafka_t *handle = new_handle(properties, NULL, error);

	if (!handle)
		return -EINVAL;
	rd_kafka_destroy(handle);
	return 0;
}

static int subscribe(rd_kafka_t *handle, const char *topic, struct error *error)
{
	rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);

	rd_kafka_poll_set_consumer(handle);
	rd_kafka_topic_partition_list_add(topics, topic, RD_KAFKA_PARTITION_UA);

	rd_kafka_resp_err_t status = rd_kafka_subscribe(handle, topics);

	rd_kafka_topic_partition_list_destroy(topics);
	return status ? error_set(error, EINVAL, "cannot subscribe: %s", rd_kafka_err2str(status))
	              : 0;
}

struct kafka_reader *kafka_reader_new(json_t *properties, const char *topic, struct error *error)
{
	struct kafka_reader *reader = calloc(1, sizeof(*reader));

	if (!reader) {
		error_format(error, "out of memory");
		return NULL;
	}
	reader->handle = new_handle(properties, reader, error);
	if (reader->handle && subscribe(reader->handle, topic, error) == 0)
		return reader;
	kafka_reader_close(reader);
	return NULL;
}

void kafka_reader_close(struct kafka_reader *reader)
{
	if (!reader)
		return;
	if (reader->message)
		rd_kafka_message_destroy(reader->message);
	if (reader->handle) {
		rd_kafka_consumer_close(reader->handle);
		rd_kafka_destroy(reader->handle);
	}
	free(reader);
}

bool kafka_reader_next(struct kafka_reader *reader, struct kafka_message *message)
{
	if (reader->message)
		rd_kafka_message_destroy(reader->message);

	const rd_kafka_message_t *next = reader->message =
		rd_kafka_consumer_poll(reader->handle, 0);

	if (next && next->err && next->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
		on_error(reader->handle, next->err, rd_kafka_message_errstr(next), reader);
	if (!next || next->err)
		return false;

	int64_t unix_ms = rd_kafka_message_timestamp(next, NULL);

	*message = (struct kafka_message){next->payload, next->len, MAX_OF(unix_ms, 0) * NS_PER_MS};
	return true;
}
