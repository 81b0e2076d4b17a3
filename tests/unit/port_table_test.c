#include "localizer/report/port_table.h"
#include "tests/unit/counter_fabric.h"
#include "tests/unit/fabric.h"

#define T0 (1000 * NS_PER_S)
#define EVERY_PORT ((struct port_query){.node = NONE, .link = NONE, .limit = 100})

static struct topology *topology;
static struct port_table *table;
static json_t *list;
static size_t total;

static void start(void)
{
	topology = counter_fabric_new();
	table = port_table_new(topology, 100 * NS_PER_S);
	list = NULL;
}

static void stop(void)
{
	json_decref(list);
	port_table_free(table);
	topology_free(topology);
}

static void add(uint32_t link, unsigned second, enum reading_source source, enum reading which,
                uint64_t rise)
{
	struct port_reading reading = {.time_ns = T0 + second * NS_PER_S,
	                               .interval_ns = 2 * NS_PER_S,
	                               .link = link,
	                               .known = READING_BIT(which),
	                               .source = source,
	                               .state = OPER_UP};

	reading.values[which] = rise;
	ck_assert_int_eq(port_table_add_reading(table, &reading), 0);
}

/* The first row. */
static const json_t *ask(struct port_query query, unsigned second)
{
	json_decref(list);
	list = port_table_list(table, &(struct reporter){.topology = topology}, &query,
	                       T0 + second * NS_PER_S, &total, NULL);
	return json_array_get(list, 0);
}

static const json_t *counters_at(unsigned second)
{
	return json_object_get(ask(EVERY_PORT, second), "counters");
}

START_TEST(a_stale_counter_is_unknown)
{
	add(0, 0, SOURCE_GNMI, READING_CRC_ERRORS, 3);
	add(0, 2, SOURCE_GNMI, READING_CRC_ERRORS, 5);
	assert_json_at(counters_at(3), "crc_errors",
	               "{'rise': 5, 'per_s': 2.5, 'interval_s': 2.0, 'total': 8, 'source': 'gnmi', "
	               "'age_s': 1.0}");
	assert_json_at(counters_at(13), "crc_errors",
	               "{'rise': null, 'per_s': null, 'interval_s': 2.0, 'total': 8, 'source': "
	               "'gnmi', 'age_s': 11.0}");
	ck_assert_str_eq(text_at(ask(EVERY_PORT, 102), "state"), "up");
	ck_assert_str_eq(text_at(ask(EVERY_PORT, 103), "state"), "unknown");
	ck_assert(json_is_true(json_object_get(ask(EVERY_PORT, 103), "stale")));
}

START_TEST(a_reset_voids_only_its_own_source)
{
	add(0, 0, SOURCE_GNMI, READING_ECN_MARKS, 1);
	add(0, 0, SOURCE_SFLOW, READING_CRC_ERRORS, 1);
	port_table_add_reading(table,
	                       &(struct port_reading){.time_ns = T0, .flags = READING_RESET});
	ck_assert(json_is_null(
		json_object_get(json_object_get(counters_at(1), "crc_errors"), "rise")));
	ck_assert(json_is_integer(
		json_object_get(json_object_get(counters_at(1), "ecn_marks"), "rise")));
}

START_TEST(selects_rows)
{
	struct port_query query = EVERY_PORT;
	struct error error;

	add(0, 0, SOURCE_GNMI, READING_ECN_MARKS, 9);
	add(1, 0, SOURCE_GNMI, READING_FEC_UNCORRECTABLE, 1);
	add(1, 2, SOURCE_GNMI, READING_FEC_UNCORRECTABLE, 0);
	query.rising = true;
	assert_json_at(ask(query, 59), "rising", "['fec_uncorrectable']");
	ck_assert_uint_eq(total, 1);
	ck_assert_ptr_null(ask(query, 62));

	query = EVERY_PORT;
	query.offset = query.limit = 1;
	ck_assert(ask(query, 3) && total == 2 && json_array_size(list) == 1);
	query.offset = 0;
	ck_assert_int_eq(port_query_place(&query, topology, "gpu01", NULL, &error), 0);
	ck_assert_ptr_null(ask(query, 3));
	ck_assert_int_eq(port_query_place(&query, topology, "gpu01", "eth0", &error), 0);
	ck_assert_str_eq(text_at(ask(query, 3), "state"), "unknown");
	ck_assert_int_lt(port_query_place(&query, topology, NULL, "eth0", &error), 0);
}

START_TEST(keeps_the_latest_reasons_of_a_device)
{
	struct discard_notice notice = {
		.time_ns = T0, .in_link = NONE, .out_link = NONE, .count = 2, .text = "x"};

	for (unsigned i = 0; i < 10; i++, notice.time_ns++) {
		notice.code = i % 2 ? i : 0;
		port_table_add_discard(table, &notice);
	}

	const json_t *row = ask(EVERY_PORT, 1), *drops = json_object_get(row, "drops");

	ck_assert(json_is_null(json_object_get(row, "port")) &&
	          json_array_size(drops) == PORT_TABLE_REASONS);
	ck_assert_int_eq(json_integer_value(json_object_get(json_array_get(drops, 0), "total")),
	                 10);
	assert_json_at(row, "rising", "['drops']");
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, stop);
	tcase_add_test(tests, a_stale_counter_is_unknown);
	tcase_add_test(tests, a_reset_voids_only_its_own_source);
	tcase_add_test(tests, selects_rows);
	tcase_add_test(tests, keeps_the_latest_reasons_of_a_device);
}
