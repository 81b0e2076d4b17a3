#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "common/bus/kafka.h"
#include "common/service/clock.h"
#include "tests/unit/json_text.h"

static struct error error;

static const char *const refusals[][2] = {
	{"{}", "\"bootstrap.servers\" is missing"},
	{"{'bootstrap.server': 'x'}", "bootstrap.server"},
	{"{'linger.ms': 'soon'}", "queue.buffering.max.ms"},
	{"{'bootstrap.servers': 'x', 'enable.idempotence': 'true', 'acks': '1'}", "acks"},
};

START_TEST(refuses_bad_properties)
{
	json_t *properties = json_from_text(refusals[_i][0]);

	ck_assert_int_lt(kafka_check(properties, &error), 0);
	ck_assert_contains(error.text, refusals[_i][1]);
	json_decref(properties);
}

START_TEST(queues_while_the_broker_is_away_and_counts_the_rest)
{
	rd_kafka_t *host = rd_kafka_new(RD_KAFKA_PRODUCER, NULL, NULL, 0);
	rd_kafka_mock_cluster_t *cluster = rd_kafka_mock_cluster_new(host, 1);
	json_t *properties =
		json_pack("{ss ss}", "queue.buffering.max.messages", "10", "bootstrap.servers",
	                  rd_kafka_mock_cluster_bootstraps(cluster));

	ck_assert_int_eq(kafka_check(properties, &error), 0);
	rd_kafka_mock_broker_set_down(cluster, 1);

	struct kafka *kafka = kafka_new(properties, &error);

	ck_assert_msg(kafka, "%s", error.text);
	for (unsigned i = 0; i < 15; i++)
		ck_assert_int_eq(kafka_send(kafka, "topic", i % 2 ? "key" : NULL, "{}", 2) == 0,
		                 i < 10);
	rd_kafka_mock_broker_set_up(cluster, 1);
	while (kafka_counts(kafka).delivered < 10) {
		clock_sleep_ns(NS_PER_MS);
		kafka_poll(kafka);
	}
	ck_assert_uint_eq(kafka_counts(kafka).dropped, 5);

	/* Closing must give up on this one, or the test times out. */
	rd_kafka_mock_broker_set_down(cluster, 1);
	ck_assert_int_eq(kafka_send(kafka, "topic", NULL, "{}", 2), 0);
	kafka_close(kafka, 50);
	json_decref(properties);
	rd_kafka_mock_cluster_destroy(cluster);
	rd_kafka_destroy(host);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, refuses_bad_properties, 0, ARRAY_SIZE(refusals));
	tcase_add_test(tests, queues_while_the_broker_is_away_and_counts_the_rest);
}
