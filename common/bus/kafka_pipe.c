#include "common/bus/kafka_pipe.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/bus/kafka_conf.h"
#include "common/service/clock.h"
#include "common/service/log.h"

#define PARTITION 0
/* A peer that has restarted is refused for a moment, which is not worth a word. */
#define REFUSALS_NS (3 * TRUNK_LATE_NS)
#define SKIP_AFTER_NS (TRUNK_LATE_NS / 2)
#define SKIP_INTERVAL_NS (2 * TRUNK_LATE_NS)

struct kafka_pipe {
	rd_kafka_t *handle;
	rd_kafka_queue_t *queue; /* of a reader */
	rd_kafka_topic_t *topics[FLEET_MAX];
	unsigned n_topics;
	struct log_limit trouble, refusals;
	struct {
		uint64_t first_ns, latest_ns;
	} refused[FLEET_MAX][ADMISSIONS];
	uint64_t skipped_ns[FLEET_MAX];
};

/* These override the operator's properties, which are tuned for exports that must not be lost. */
static const char *const of_both[][2] = {
	{"socket.nagle.disable", "true"},
	{"socket.timeout.ms", "3000"},
	{"reconnect.backoff.ms", "100"},
	{"reconnect.backoff.max.ms", "1000"},
	{"topic.metadata.refresh.interval.ms", "3000"},
	{NULL},
};

static const char *const of_writer[][2] = {
	{"enable.idempotence", "false"},
	{"acks", "1"},
	{"retries", "0"},
	{"linger.ms", "10"},
	{"message.timeout.ms", "2000"},
	{"request.timeout.ms", "2000"},
	{"queue.buffering.max.messages", "100000"},
	{"queue.buffering.max.kbytes", KAFKA_PIPE_KIB},
	{NULL},
};

static const char *const of_reader[][2] = {
	{"allow.auto.create.topics", "true"},
	{"enable.auto.commit", "false"},
	{"auto.offset.reset", "latest"},
	{"fetch.min.bytes", "1"},
	{"fetch.error.backoff.ms", "100"},
	{"queued.max.messages.kbytes", KAFKA_PIPE_KIB},
	{NULL},
};

/* Other names for some of the above, and what would tie a pipe to a group or a transaction. */
static const char *const left_out[] = {"request.required.acks",    "message.send.max.retries",
                                       "queue.buffering.max.ms",   "delivery.timeout.ms",
                                       "enable.gapless.guarantee", "group.id",
                                       "transactional.id"};

static void impose(json_t *properties, const char *const settings[][2])
{
	for (; (*settings)[0]; settings++)
		json_object_set_new(properties, (*settings)[0], json_string((*settings)[1]));
}

static json_t *tune(json_t *given, enum pipe_topic topic, bool reads)
{
	json_t *properties = json_copy(given);

	for (size_t i = 0; i < ARRAY_SIZE(left_out); i++)
		json_object_del(properties, left_out[i]);
	impose(properties, of_both);
	impose(properties, reads ? of_reader : of_writer);
	/* A broker answers as soon as it has a message, but the mock cluster always waits so long.
	 */
	if (reads)
		json_object_set_new(properties, "fetch.wait.max.ms",
		                    json_string(topic == PIPE_FLOWS ? "100" : "20"));
	return properties;
}

static void complain(struct kafka_pipe *pipe, const char *reason)
{
	char text[KAFKA_PROBLEM_BYTES];

	log_limited(&pipe->trouble, "the bus through Kafka: %s", kafka_conf_redact(reason, text));
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *pipe)
{
	(void)handle;
	(void)code;
	complain(pipe, reason);
}

static void on_failure(rd_kafka_t *handle, const rd_kafka_message_t *message, void *pipe)
{
	(void)handle;
	if (message->err)
		complain(pipe, rd_kafka_err2str(message->err));
}

static int connect_pipe(struct kafka_pipe *pipe, json_t *properties, bool reads,
                        struct error *error)
{
	rd_kafka_conf_t *conf = rd_kafka_conf_new();

	rd_kafka_conf_set(conf, "client.id", "faultline-bus", NULL, 0);
	rd_kafka_conf_set_opaque(conf, pipe);
	rd_kafka_conf_set_error_cb(conf, on_error);
	rd_kafka_conf_set_log_cb(conf, kafka_conf_log);
	if (!reads)
		rd_kafka_conf_set_dr_msg_cb(conf, on_failure);
	pipe->handle = kafka_conf_open(reads ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER, conf,
	                               properties, false, error);
	if (pipe->handle)
		return 0;
	error_prefix(error, "kafka");
	return -EINVAL;
}

static int add_topic(struct kafka_pipe *pipe, const char *server, enum pipe_topic kind,
                     struct error *error)
{
	static const char *const kinds[] = {"evidence", "flows", "orders"};
	char name[NAME_MAX_BYTES + 32];

	snprintf(name, sizeof(name), "faultline.bus.%s.%s", server, kinds[kind]);

	rd_kafka_topic_t *topic = rd_kafka_topic_new(pipe->handle, name, NULL);

	if (topic &&
	    (!pipe->queue || rd_kafka_consume_start_queue(topic, PARTITION, RD_KAFKA_OFFSET_END,
	                                                  pipe->queue) == 0)) {
		pipe->topics[pipe->n_topics++] = topic;
		return 0;
	}
	error_format(error, "kafka: topic %s: %s", name, rd_kafka_err2str(rd_kafka_last_error()));
	if (topic)
		rd_kafka_topic_destroy(topic);
	return -EIO;
}

struct kafka_pipe *kafka_pipe_open(const struct config *config, enum pipe_topic topic, int wake,
                                   struct error *error)
{
	static const uint64_t one = 1;
	bool reads = (topic == PIPE_ORDERS) == (config->server != 0);
	struct kafka_pipe *pipe = calloc(1, sizeof(*pipe));
	json_t *properties = tune(config->kafka_properties, topic, reads);
	int status = pipe && properties ? connect_pipe(pipe, properties, reads, error)
	                                : error_set(error, ENOMEM, "out of memory");

	json_decref(properties);
	if (!status && reads) {
		pipe->queue = rd_kafka_queue_new(pipe->handle);
		rd_kafka_queue_io_event_enable(pipe->queue, wake, &one, sizeof(one));
	}
	for (unsigned i = 0; i < config->n_planes && !status; i++)
		if (plane_begins_server(config->planes, i))
			status = add_topic(pipe,
			                   config->topology->nodes[config->planes[i].server].name,
			                   topic, error);
	if (!status)
		return pipe;
	kafka_pipe_close(pipe);
	return NULL;
}

void kafka_pipe_close(struct kafka_pipe *pipe)
{
	if (!pipe)
		return;
	for (unsigned i = 0; i < pipe->n_topics; i++) {
		if (pipe->queue)
			rd_kafka_consume_stop(pipe->topics[i], PARTITION);
		rd_kafka_topic_destroy(pipe->topics[i]);
	}
	if (pipe->queue)
		rd_kafka_queue_destroy(pipe->queue);
	else if (pipe->handle)
		rd_kafka_purge(pipe->handle,
		               RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_NON_BLOCKING);
	if (pipe->handle)
		rd_kafka_destroy(pipe->handle);
	free(pipe);
}

void kafka_pipe_write(struct kafka_pipe *pipe, unsigned server, const struct parcel *parcel,
                      size_t bytes)
{
	if (rd_kafka_produce(pipe->topics[server], PARTITION, RD_KAFKA_MSG_F_COPY, (void *)parcel,
	                     bytes, NULL, 0, NULL))
		complain(pipe, rd_kafka_err2str(rd_kafka_last_error()));
}

bool kafka_pipe_read(struct kafka_pipe *pipe, unsigned *server, struct parcel *parcel,
                     size_t *bytes)
{
	bool found = false;

	for (rd_kafka_message_t *message;
	     !found && (message = rd_kafka_consume_queue(pipe->queue, 0));) {
		*server = 0;
		while (*server < pipe->n_topics && pipe->topics[*server] != message->rkt)
			++*server;
		found = !message->err && *server < pipe->n_topics;
		*bytes = found && message->len <= sizeof(*parcel) ? message->len : 0;
		if (*bytes)
			memcpy(parcel, message->payload, *bytes);
		if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
			complain(pipe, rd_kafka_message_errstr(message));
		rd_kafka_message_destroy(message);
	}
	return found;
}

void kafka_pipe_poll(struct kafka_pipe *pipe)
{
	rd_kafka_poll(pipe->handle, 0);
}

/* All of a backlog would be refused, and a reader that is no faster than its writer stays in it. */
static void skip_backlog(struct kafka_pipe *pipe, unsigned server, uint64_t now_ns)
{
	if (now_ns < pipe->skipped_ns[server] + SKIP_INTERVAL_NS)
		return;
	pipe->skipped_ns[server] = now_ns;
	rd_kafka_seek(pipe->topics[server], PARTITION, RD_KAFKA_OFFSET_END, 0);
}

void kafka_pipe_note(struct kafka_pipe *pipe, unsigned server, enum admission admission)
{
	static const char *const reasons[ADMISSIONS] = {
		[PARCEL_LATE] = "they come late, or their sender does not hear us; look at the "
				"brokers' load and at this server's other topics",
		[PARCEL_RIVAL] = "two processes write them; run each server and the localizer once",
		[PARCEL_FOREIGN] = "their sender has another release, topology or list of servers; "
				   "restart all with the same files",
		[PARCEL_MALFORMED] = "they are malformed; let nothing else write to this topic"};

	if (!reasons[admission])
		return;

	uint64_t now_ns = clock_now_ns();
	uint64_t *first_ns = &pipe->refused[server][admission].first_ns;
	uint64_t *latest_ns = &pipe->refused[server][admission].latest_ns;

	if (now_ns > *latest_ns + TRUNK_LATE_NS)
		*first_ns = now_ns;
	*latest_ns = now_ns;
	if (admission == PARCEL_LATE && now_ns > *first_ns + SKIP_AFTER_NS)
		skip_backlog(pipe, server, now_ns);
	if (admission >= PARCEL_FOREIGN || now_ns > *first_ns + REFUSALS_NS)
		log_limited(&pipe->refusals, "ignoring messages on %s: %s",
		            rd_kafka_topic_name(pipe->topics[server]), reasons[admission]);
}
