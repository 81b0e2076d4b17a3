#include "common/bus/kafka.h"
#include "common/bus/kafka_conf.h"
#include "tests/unit/kafka_rig.h"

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
	struct broker broker = broker_start("{'queue.buffering.max.messages': '10'}");
	rd_kafka_mock_cluster_t *cluster = broker.cluster;
	json_t *properties = broker.properties;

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
	broker_stop(&broker);
}

START_TEST(hides_secrets_and_their_parts)
{
	json_t *properties = json_from_text(
		"{'bootstrap.servers': 'x', 'sasl.username': 'ops', 'sasl.password': 'pw1', "
		"'ssl.key.password': 'open sesame, please'}");
	char text[KAFKA_PROBLEM_BYTES];

	ck_assert_int_eq(kafka_check(properties, &error), 0);
	ck_assert_str_eq(kafka_conf_redact("ops:pw1 or <open sesam", text),
	                 "ops:*** or <**********");
	json_decref(properties);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, refuses_bad_properties, 0, ARRAY_SIZE(refusals));
	tcase_add_test(tests, hides_secrets_and_their_parts);
	tcase_add_test(tests, queues_while_the_broker_is_away_and_counts_the_rest);
}
