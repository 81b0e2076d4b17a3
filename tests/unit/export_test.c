#include <unistd.h>

#include "common/base/text.h"
#include "lab/clos.h"
#include "localizer/export/action_rows.h"
#include "localizer/export/fault_export.h"
#include "localizer/export/job_rows.h"
#include "localizer/export/topology_rows.h"
#include "tests/unit/kafka_rig.h"

#define ROWS_MAX 26
#define REFRESH_NS (1000 * NS_PER_S)

static struct error error;
static struct broker broker;
static struct publisher *publisher;
static const char *topic_name;
static char folder[32], ledger[96];
static uint64_t now_ns;

static void begin(enum topic topic, const char *properties)
{
	broker = broker_start(properties);
	publisher = publisher_new(broker.properties, topic, &error);
	ck_assert_msg(publisher, "%s", error.text);
	topic_name = publisher_topic(publisher);
	rd_kafka_mock_topic_create(broker.cluster, topic_name, 1, 1);
	snprintf(folder, sizeof(folder), "/tmp/export_test.XXXXXX");
	ck_assert_ptr_nonnull(mkdtemp(folder));
	snprintf(ledger, sizeof(ledger), "%s/%s.keys", folder, topic_name);
	now_ns = NS_PER_S;
}

static void restart(enum topic topic)
{
	publisher_close(publisher, 0);
	publisher = publisher_new(broker.properties, topic, &error);
}

static void end(void)
{
	publisher_close(publisher, 0);
	broker_stop(&broker);
	unlink(ledger);
	rmdir(folder);
}

static json_t *value_at(const json_t *messages, size_t i, const char *member)
{
	return json_object_get(json_array_get(json_array_get(messages, i), 1), member);
}

static const char *id_at(const json_t *messages, size_t i)
{
	return json_string_value(value_at(messages, i, "record_id"));
}

/* Each message as its key and one number, which is 0 for a tombstone. */
static void assert_topic(const char *member, const char *expected)
{
	json_t *messages = broker_read(&broker, topic_name), *message;
	char text[512] = "";
	size_t i;

	json_array_foreach(messages, i, message)
		text_append(text, sizeof(text), "%s%s:%d", i ? " " : "",
		            json_string_value(json_array_get(message, 0)),
		            (int)json_integer_value(value_at(messages, i, member)));
	ck_assert_str_eq(text, expected);
	json_decref(messages);
}

START_TEST(a_bulk_topic_is_bounded_and_counts_its_drops)
{
	begin(TOPIC_PATHS, "{'queue.buffering.max.messages': '3'}");
	rd_kafka_mock_broker_set_down(broker.cluster, 1);
	for (int i = 0; i < 10; i++)
		publisher_send(publisher, "k", json_pack("{si}", "n", 1));
	ck_assert_uint_eq(publisher_counts(publisher).queued, 3);
	ck_assert_uint_eq(publisher_counts(publisher).dropped, 7);
	rd_kafka_mock_broker_set_up(broker.cluster, 1);
	for (; publisher_counts(publisher).queued; publisher_poll(publisher))
		clock_sleep_ns(NS_PER_MS);
	ck_assert_uint_eq(publisher_counts(publisher).delivered, 3);

	json_t *messages = broker_read(&broker, topic_name);

	/* Two readings may say the same, and both count. */
	ck_assert_str_ne(id_at(messages, 0), id_at(messages, 1));
	json_decref(messages);
	end();
}

static json_t *oldest(void *outbox, size_t limit)
{
	json_t *first = json_array();

	for (size_t i = 0; i < MIN_OF(limit, json_array_size(outbox)); i++)
		json_array_append(first, json_array_get(outbox, i));
	return first;
}

static void delivered(void *outbox, const json_t *revisions)
{
	for (size_t i = 0; i < json_array_size(revisions); i++) {
		ck_assert_ptr_eq(json_array_get(outbox, 0), json_array_get(revisions, i));
		json_array_remove(outbox, 0);
	}
}

/* Takes the reference. */
static void drain(json_t *outbox)
{
	struct fault_export export = {.publisher = publisher,
	                              .outbox = {oldest, delivered, outbox}};

	while (json_array_size(outbox)) {
		fault_export_tick(&export, now_ns += 100 * NS_PER_MS);
		clock_sleep_ns(NS_PER_MS);
	}
	fault_export_fini(&export);
	json_decref(outbox);
}

START_TEST(a_refused_revision_is_not_overtaken)
{
	begin(TOPIC_FAULTS, "{'batch.num.messages': '1'}");
	broker_refuse_once(&broker, RD_KAFKA_RESP_ERR_INVALID_RECORD);
	drain(json_from_text(
		"[{'id': 7, 'revision': 1}, {'id': 7, 'revision': 2}, {'id': 7, 'revision': 3}]"));
	ck_assert_uint_eq(publisher_counts(publisher).dropped, 1);
	assert_topic("revision", "7:1 7:2 7:3");
	end();
}

START_TEST(faults_outlast_a_fatal_error_of_the_producer)
{
	begin(TOPIC_FAULTS, "{'enable.idempotence': 'true'}");
	broker_refuse_once(&broker, RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED);
	broker_refuse_once(&broker, RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
	drain(json_from_text("[{'id': 7, 'revision': 1}, {'id': 7, 'revision': 2}]"));
	assert_topic("revision", "7:1 7:2");
	end();
}

START_TEST(a_revision_keeps_its_id_across_runs)
{
	begin(TOPIC_FAULTS, "{}");
	drain(json_from_text("[{'id': 7, 'revision': 1}]"));
	restart(TOPIC_FAULTS);
	drain(json_from_text("[{'id': 7, 'revision': 1}, {'id': 7, 'revision': 2}]"));

	json_t *messages = broker_read(&broker, topic_name);

	ck_assert_str_eq(id_at(messages, 0), id_at(messages, 1));
	ck_assert_str_ne(id_at(messages, 1), id_at(messages, 2));
	json_decref(messages);
	end();
}

START_TEST(a_huge_fault_sheds_what_is_huge)
{
	static const char *const lists[] = {"ranks", "nics", "groups"};
	static char huge[MESSAGE_BYTES_MAX];
	json_t *outbox = json_from_text(
		"[{'id': 1, 'jobs': [{'ranks': [], 'nics': ['a:b'], 'groups': []}]}]");
	json_t *job = json_array_get(json_object_get(json_array_get(outbox, 0), "jobs"), 0);
	bool limited = _i >= 3;
	int list = _i % 3;

	memset(huge, 'x', limited ? 5000 : sizeof(huge) - 1);
	json_array_append_new(json_object_get(job, lists[list]), json_string(huge));
	begin(TOPIC_FAULTS, limited ? "{'message.max.bytes': '2000'}" : "{}");
	drain(outbox);

	json_t *messages = broker_read(&broker, topic_name);

	job = json_array_get(value_at(messages, 0, "jobs"), 0);
	ck_assert_uint_eq(json_array_size(json_object_get(job, "nics")), list == 0);
	ck_assert_int_eq(json_integer_value(value_at(messages, 0, "job_count")), list == 2);
	json_decref(messages);
	end();
}

/* A table whose keys are the letters of a word. */
struct letters {
	const char *word;
	int values[ROWS_MAX];
};

static const char *letter_at(void *letters, uint32_t row, char text[PORT_TEXT_SIZE])
{
	snprintf(text, PORT_TEXT_SIZE, "%c", ((struct letters *)letters)->word[row]);
	return text;
}

static bool has_letter(void *letters, const char *key)
{
	return !key[1] && strchr(((struct letters *)letters)->word, key[0]);
}

static uint64_t letter_value(void *letters, uint32_t row)
{
	return ((struct letters *)letters)->values[row] + 1;
}

static json_t *describe_letter(void *letters, uint32_t row, bool refresh)
{
	int value = (int)letter_value(letters, row);

	return json_pack("{si}", "n", refresh ? -value : value);
}

static bool is_high(uint64_t mark)
{
	return mark > 10;
}

static struct table_export *export_letters(struct letters *letters)
{
	struct table table = {{strlen(letters->word), letter_at, has_letter, letters},
	                      letter_value,
	                      describe_letter,
	                      is_high,
	                      REFRESH_NS};

	return table_export_new(publisher, folder, table);
}

/* Until it has nothing more to send at this time. */
static void settle(struct table_export *export)
{
	do {
		clock_sleep_ns(NS_PER_MS);
		table_export_tick(export, now_ns);
	} while (publisher_counts(publisher).queued);
	table_export_tick(export, now_ns);
}

START_TEST(a_table_sends_changes_and_spreads_its_refresh)
{
	struct letters letters = {.word = "abcd"};

	begin(TOPIC_LINKS, "{}");

	struct table_export *export = export_letters(&letters);

	settle(export);
	letters.values[2] = 4;
	table_export_touch(export);
	settle(export);
	for (uint64_t end_ns = now_ns + REFRESH_NS * 4 / 5; now_ns < end_ns; now_ns += NS_PER_S)
		table_export_tick(export, now_ns);
	settle(export);
	assert_topic("n", "a:1 b:1 c:1 d:1 c:5 a:-1 b:-1 c:-5");
	table_export_free(export);
	end();
}

START_TEST(a_table_waits_out_an_outage_and_sends_what_is_current)
{
	struct letters letters = {.word = "abcd"};

	begin(TOPIC_LINKS, "{'queue.buffering.max.messages': '2'}");
	rd_kafka_mock_broker_set_down(broker.cluster, 1);

	struct table_export *export = export_letters(&letters);

	for (int i = 0; i < 9; i++) {
		letters.values[0] = letters.values[3] = i;
		table_export_touch(export);
		table_export_tick(export, now_ns);
	}
	rd_kafka_mock_broker_set_up(broker.cluster, 1);
	settle(export);
	assert_topic("n", "a:1 b:1 c:1 d:9 a:9");
	ck_assert_uint_eq(publisher_counts(publisher).dropped, 0);
	table_export_free(export);
	end();
}

START_TEST(trouble_and_its_end_overtake_the_rows_that_wait)
{
	struct letters letters = {.word = "abcdef", .values[0] = 20};

	begin(TOPIC_LINKS, "{'queue.buffering.max.messages': '2'}");
	rd_kafka_mock_broker_set_down(broker.cluster, 1);

	struct table_export *export = export_letters(&letters);

	table_export_tick(export, now_ns);
	letters.values[0] = 0;
	letters.values[5] = 30;
	table_export_touch(export);
	rd_kafka_mock_broker_set_up(broker.cluster, 1);
	settle(export);
	assert_topic("n", "a:21 b:1 a:1 f:31 c:1 d:1 e:1");
	table_export_free(export);
	end();
}

static void run_with(const char *word, bool broker_up)
{
	struct letters letters = {.word = word};

	restart(TOPIC_LINKS);

	struct table_export *export = export_letters(&letters);

	if (broker_up) {
		settle(export);
		now_ns += 6 * NS_PER_S;
		settle(export);
	} else {
		rd_kafka_mock_broker_set_down(broker.cluster, 1);
		table_export_tick(export, now_ns);
		restart(TOPIC_LINKS);
		rd_kafka_mock_broker_set_up(broker.cluster, 1);
	}
	table_export_free(export);
}

START_TEST(a_tombstone_outlasts_runs_and_refusals_and_is_sent_once)
{
	begin(TOPIC_LINKS, "{}");
	run_with("abc", true);
	run_with("ac", false);
	broker_refuse_once(&broker, RD_KAFKA_RESP_ERR_INVALID_RECORD);
	run_with("a", true);
	run_with("a", true);
	assert_topic("n", "a:1 b:1 c:1 c:0 b:0 a:1 a:1");
	end();
}

START_TEST(a_row_that_goes_while_running_gets_a_tombstone)
{
	struct letters letters = {.word = "abc"};

	begin(TOPIC_JOBS, "{}");

	struct table_export *export = export_letters(&letters);

	settle(export);
	letters.word = "cda";
	ck_assert_int_eq(table_export_reshape(export, 3, (uint32_t[]){2, NONE, 0}), 0);
	settle(export);
	assert_topic("n", "a:1 b:1 c:1 b:0 d:1");
	table_export_free(export);
	end();
}

static struct job_version *versions[3];
static size_t first_version;

static uint64_t count_forgotten(void *unused)
{
	(void)unused;
	return first_version;
}

static struct job_set *list_versions(void *unused, uint64_t from_ns, uint64_t until_ns)
{
	(void)unused;
	return job_set_new(versions + first_version, ARRAY_SIZE(versions) - first_version, from_ns,
	                   until_ns);
}

START_TEST(a_job_is_its_latest_version_until_it_is_forgotten)
{
	struct job_rows rows = {.supply = {count_forgotten, list_versions, NULL}};
	json_t *document = json_object();

	for (unsigned i = 0; i < ARRAY_SIZE(versions); i++) {
		versions[i] =
			job_version_new(i ? "llama" : "old", document, NULL, VERSION_DECLARED);
		versions[i]->problem = strdup("its hosts are gone");
		versions[i]->serial = versions[i]->number = i + 1;
	}
	begin(TOPIC_JOBS, "{}");

	struct table_export *export = table_export_new(publisher, folder, job_rows_table(&rows));

	for (first_version = 0; first_version < ARRAY_SIZE(versions); first_version++) {
		ck_assert(job_rows_update(&rows, export));
		settle(export);
	}
	assert_topic("version", "old:1 llama:3 old:0");
	table_export_free(export);
	job_rows_fini(&rows);
	for (unsigned i = 0; i < ARRAY_SIZE(versions); i++)
		job_version_release(versions[i]);
	json_decref(document);
	end();
}

/* A journal, and all that lies between it and the broker. */
static struct {
	struct controller controller;
	struct reporter reporter;
	struct action_rows rows;
	struct table_export *export;
} steering;

static void start_exporting_actions(void)
{
	steering.rows = (struct action_rows){.feed = action_feed_new(&steering.reporter)};
	steering.export = table_export_new(publisher, folder, action_rows_table(&steering.rows));
}

static void stop_exporting_actions(void)
{
	table_export_free(steering.export);
	action_rows_fini(&steering.rows);
	action_feed_free(steering.rows.feed);
}

static struct action *add_action(enum action_state state)
{
	struct action *action = journal_add(&steering.controller.journal,
	                                    &(struct action){.target.id = NONE}, now_ns);

	action->state = state;
	return action;
}

static void note_actions(void)
{
	action_feed_note(steering.rows.feed, &steering.controller, now_ns);
}

static void note_orders(struct action *action, uint32_t orders)
{
	action->orders = orders;
	note_actions();
}

/* Until a tick has nothing to send. */
static void settle_actions(void)
{
	uint64_t delivered;

	do {
		delivered = publisher_counts(publisher).delivered;
		clock_sleep_ns(NS_PER_MS);
		action_rows_tick(&steering.rows, steering.export, now_ns);
	} while (publisher_counts(publisher).queued ||
	         publisher_counts(publisher).delivered != delivered);
}

static void end_actions(void)
{
	stop_exporting_actions();
	journal_fini(&steering.controller.journal);
	steering.controller.journal.last_id = 0;
	end();
}

START_TEST(each_change_of_an_action_is_sent_once_and_all_again_by_the_next_run)
{
	begin(TOPIC_ACTIONS, "{}");
	start_exporting_actions();

	struct action *ended = add_action(ACTION_ENDED), *active = add_action(ACTION_IN_FORCE);

	note_orders(active, 1);
	note_orders(active, 1);
	note_orders(active, 2);
	note_orders(ended, 7);
	settle_actions();
	stop_exporting_actions();
	start_exporting_actions();
	settle_actions();
	note_actions();
	settle_actions();
	assert_topic("orders", "1:0 2:1 2:2 1:7 1:7 2:2");
	end_actions();
}

START_TEST(a_full_journal_buries_its_oldest_action_and_skips_no_change)
{
	begin(TOPIC_ACTIONS, "{}");
	start_exporting_actions();
	for (unsigned i = 0; i < JOURNAL_ACTIONS_MAX; i++)
		add_action(ACTION_ENDED);
	note_actions();
	settle_actions();

	struct action *action = add_action(ACTION_QUEUED);

	note_orders(action, 1);
	note_orders(action, 2);
	settle_actions();

	json_t *messages = broker_read(&broker, topic_name);
	json_t *tombstone = json_from_text("['1', null]");

	ck_assert_uint_eq(json_array_size(messages), JOURNAL_ACTIONS_MAX + 3);
	ck_assert(json_equal(json_array_get(messages, JOURNAL_ACTIONS_MAX), tombstone));
	json_decref(tombstone);
	json_decref(messages);
	end_actions();
}

START_TEST(changes_beyond_the_bound_are_skipped_but_the_latest_outlasts_a_refusal)
{
	const uint32_t changes = ACTION_FEED_LISTS_MAX + 10;

	begin(TOPIC_ACTIONS, "{}");
	start_exporting_actions();

	struct action *action = add_action(ACTION_IN_FORCE);

	for (uint32_t orders = 1; orders <= changes; orders++)
		note_orders(action, orders);
	ck_assert_uint_eq(action_feed_skipped(steering.rows.feed), 10);
	broker_refuse_once(&broker, RD_KAFKA_RESP_ERR_INVALID_RECORD);
	settle_actions();
	ck_assert_uint_gt(publisher_counts(publisher).dropped, 0);
	now_ns += 10 * NS_PER_S;
	settle_actions();

	json_t *messages = broker_read(&broker, topic_name);

	ck_assert_int_eq(
		json_integer_value(value_at(messages, json_array_size(messages) - 1, "orders")),
		changes);
	json_decref(messages);
	end_actions();
}

START_TEST(a_damaged_ledger_buries_only_its_whole_keys)
{
	begin(TOPIC_LINKS, "{}");

	FILE *file = fopen(ledger, "w");

	fprintf(file, "a\n\n\xff\xfe\n%01000d\nx\ncut", 1);
	fclose(file);
	run_with("a", true);
	assert_topic("n", "x:0 a:1");
	end();
}

START_TEST(a_table_is_sent_though_its_ledger_cannot_be_written)
{
	begin(TOPIC_LINKS, "{}");
	rmdir(folder);
	run_with("ab", true);
	assert_topic("n", "a:1 b:1");
	end();
}

START_TEST(the_topology_of_131072_nics_goes_in_small_messages)
{
	struct clos clos = {.planes = 1,
	                    .pods = 64,
	                    .leaves = 64,
	                    .spines = 32,
	                    .cores = 64,
	                    .parallel = 1,
	                    .hosts = 32,
	                    .rails = 8};
	json_t *document = clos_topology(&clos, &error);
	struct topology *topology =
		document ? topology_from_json(document, ADDRESSES_REQUIRED, &error) : NULL;
	struct topology_rows rows;

	ck_assert_msg(topology, "%s", error.text);
	json_decref(document);
	ck_assert_uint_ge(topology->n_nics, 131072);
	ck_assert_int_eq(topology_rows_init(&rows, topology), 0);
	begin(TOPIC_TOPOLOGY, "{'message.max.bytes': '100000'}");

	struct table_export *export =
		table_export_new(publisher, folder, topology_rows_table(&rows));

	settle(export);
	ck_assert_uint_eq(publisher_counts(publisher).delivered,
	                  topology->n_nodes + topology->n_links / 2);
	ck_assert_uint_eq(publisher_counts(publisher).dropped, 0);
	table_export_free(export);
	topology_rows_fini(&rows);
	topology_free(topology);
	end();
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_bulk_topic_is_bounded_and_counts_its_drops);
	tcase_add_test(tests, a_refused_revision_is_not_overtaken);
	tcase_add_test(tests, faults_outlast_a_fatal_error_of_the_producer);
	tcase_add_test(tests, a_revision_keeps_its_id_across_runs);
	tcase_add_loop_test(tests, a_huge_fault_sheds_what_is_huge, 0, 6);
	tcase_add_test(tests, a_table_sends_changes_and_spreads_its_refresh);
	tcase_add_test(tests, a_table_waits_out_an_outage_and_sends_what_is_current);
	tcase_add_test(tests, trouble_and_its_end_overtake_the_rows_that_wait);
	tcase_add_test(tests, a_tombstone_outlasts_runs_and_refusals_and_is_sent_once);
	tcase_add_test(tests, a_row_that_goes_while_running_gets_a_tombstone);
	tcase_add_test(tests, a_job_is_its_latest_version_until_it_is_forgotten);
	tcase_add_test(tests, each_change_of_an_action_is_sent_once_and_all_again_by_the_next_run);
	tcase_add_test(tests, a_full_journal_buries_its_oldest_action_and_skips_no_change);
	tcase_add_test(tests,
	               changes_beyond_the_bound_are_skipped_but_the_latest_outlasts_a_refusal);
	tcase_add_test(tests, a_damaged_ledger_buries_only_its_whole_keys);
	tcase_add_test(tests, a_table_is_sent_though_its_ledger_cannot_be_written);
	tcase_add_test(tests, the_topology_of_131072_nics_goes_in_small_messages);
}
