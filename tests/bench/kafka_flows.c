/*
 * The two loads of the benchmark of flows into Kafka, both of the same generated records.
 *   kafka_flows feed CONFIG          plays the collector, as fast as the localizer takes them
 *   kafka_flows peer CONFIG BROKER   sends them ready-made through plain librdkafka
 * Both run until they are killed.
 */
#include <librdkafka/rdkafka.h>
#include <stdlib.h>

#include "common/bus/bus.h"
#include "common/flows/feed.h"
#include "common/flows/json.h"
#include "common/service/clock.h"
#include "common/service/config.h"
#include "localizer/report/flow_report.h"
#include "tests/bench/flow_sample.h"

#define FLOWS 100000
#define READY_MADE 4096
#define PAUSE_NS (200 * NS_PER_US)

static void make_record(const struct topology *topology, uint32_t flow, uint64_t second,
                        struct flow_record *record)
{
	uint32_t source = flow % topology->n_nics;
	uint32_t destination =
		(source + 1 + flow / topology->n_nics % (topology->n_nics - 1)) % topology->n_nics;

	flow_sample(topology, flow, second, record);
	store_be32(record->key.source, topology->nics[source].address);
	store_be32(record->key.destination, topology->nics[destination].address);
}

static int send_patiently(void *sender, const struct batch *batch, size_t bytes)
{
	struct batch_sink sink = bus_sink(sender);

	while (sink.send(sink.context, batch, bytes))
		clock_sleep_ns(PAUSE_NS);
	return 0;
}

static void feed(const struct config *config, struct error *error)
{
	static struct batch_writer writer;
	struct bus_sender *sender = bus_sender_new(config->state_dir, BUS_FLOWS, error);
	struct flow_record record;

	if (!sender)
		return;
	batch_writer_init(&writer, (struct batch_sink){send_patiently, sender}, config->topology, 0,
	                  bus_new_epoch());
	for (;;) {
		uint64_t second = clock_now_ns() / NS_PER_S - 1;

		for (uint32_t flow = 0; flow < FLOWS; flow++) {
			make_record(config->topology, flow, second, &record);
			feed_put_flow(&writer, &record);
		}
	}
}

struct ready_made {
	char key[2 * INET6_ADDRSTRLEN], value[2048];
	size_t key_bytes, value_bytes;
};

static void make_ready(const struct topology *topology, uint32_t flow, struct ready_made *message)
{
	static struct line line;
	struct reporter reporter = {.topology = topology};
	char source[INET6_ADDRSTRLEN], destination[INET6_ADDRSTRLEN];
	struct flow_record record;

	make_record(topology, flow, 1, &record);
	line_start(&line);
	report_put_flow(&line, &reporter, &record, record.made_ns);
	message->value_bytes = snprintf(message->value, sizeof(message->value),
	                                "%.*s,\"schema_version\":1,\"record_id\":\"%032x\"}",
	                                (int)(line.at - line.bytes), line.bytes, flow);
	message->key_bytes = snprintf(message->key, sizeof(message->key), "%s>%s",
	                              flow_address_text(4, record.key.source, source),
	                              flow_address_text(4, record.key.destination, destination));
}

/* With librdkafka's defaults, no delivery reports, and no copy of the message. */
static void peer(const struct topology *topology, const char *broker, struct error *error)
{
	static struct ready_made messages[READY_MADE];
	rd_kafka_conf_t *conf = rd_kafka_conf_new();

	rd_kafka_conf_set(conf, "bootstrap.servers", broker, NULL, 0);

	rd_kafka_t *handle =
		rd_kafka_new(RD_KAFKA_PRODUCER, conf, error->text, sizeof(error->text));

	if (!handle)
		return;

	rd_kafka_topic_t *topic = rd_kafka_topic_new(handle, "faultline.flows", NULL);

	for (uint32_t i = 0; i < READY_MADE; i++)
		make_ready(topology, i, &messages[i]);
	for (uint32_t i = 0;; i++) {
		struct ready_made *message = &messages[i % READY_MADE];

		if (rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, 0, message->value,
		                     message->value_bytes, message->key, message->key_bytes, NULL))
			clock_sleep_ns(NS_PER_MS);
	}
}

int main(int argc, char **argv)
{
	struct error error = {"usage: kafka_flows feed CONFIG | peer CONFIG BROKER"};
	struct config *config = argc > 2 ? config_load(argv[2], &error) : NULL;

	if (config && argc == 3 && strcmp(argv[1], "feed") == 0)
		feed(config, &error);
	if (config && argc == 4 && strcmp(argv[1], "peer") == 0)
		peer(config->topology, argv[3], &error);
	fprintf(stderr, "kafka_flows: %s\n", error.text);
	config_free(config);
	return EXIT_FAILURE;
}
