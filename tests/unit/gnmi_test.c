/* gnmic's formats, the mappings and the names. */
#include "tests/unit/json_text.h"
#include "tests/unit/tracker_rig.h"

#define E0 "'source': 'leaf0:6030', 'interface_name': 'Ethernet0'"
#define SONIC "'source': 'leaf0:8080', 'target': 'COUNTERS_DB'"
#define UPDATE(head, path, value)                                                  \
	"{'source': 'leaf0', 'timestamp': @T, " head "'updates': [{'Path': '" path \
	"', 'values': {'x': " value "}}]}"
#define QUEUE "'/qos/interfaces/interface/output/queues/queue/state/"
#define QUEUE_TAGS(name) \
	"'source': 'leaf0', 'interface_interface-id': 'Ethernet0', 'queue_name': '" name "'"

/* Sends the text with the time for each "@T", and the value for each "@V". */
static void send_at(const char *template, const char *value, uint64_t time)
{
	char text[2048] = "";

	for (const char *at = template; *at; at++) {
		if (*at != '@')
			text_append(text, sizeof(text), "%c", *at);
		else if (*++at == 'T')
			text_append(text, sizeof(text), "%lu", time);
		else
			text_append(text, sizeof(text), "%s", value);
	}
	gnmi("%s", text);
}

static const char *poll_with(const char *template, const char *value)
{
	send_at(template, value, rig.now_ns);
	return settle(1);
}

/* Each is sent with 10, and a second later with 15. */
static const struct {
	const char *message, *reading, *port;
} shapes[] = {
#define CRC(message)                                            \
	{                                                       \
		message, "[1s crc_errors=5]", "leaf0:Ethernet0" \
	}
#define SAYS(message, reading)                      \
	{                                           \
		message, reading, "leaf0:Ethernet0" \
	}
#define CRC_AT(tags, where)                                                                \
	{                                                                                  \
		EVENT("@T", tags, "'" OC "in-fcs-errors': @V"), "[1s crc_errors=5]", where \
	}
	CRC(EVENT("@T", E0, "'" OC "in-fcs-errors': '@V'")),
	CRC("[" EVENT("'@T'", E0,
                      "'openconfig:/openconfig-interfaces:interfaces/interface/state/counters/"
                      "in-fcs-errors': @V.0") "]"),
	CRC(EVENT("@T", E0, "'" OC "in-fcs-errors': 92233720368547758@V")),
	CRC(EVENT("@T", E0,
                  "'" OC "in-fcs-errors': @V, '" OC "in-errors': 'N/A', '" OC
                  "in-discards': 18446744073709551615, '" OC "out-errors': null")),
	CRC(EVENT("@T", E0,
                  "'/interfaces/interface/ethernet/state/counters/in-crc-errors': 1@V, '" OC
                  "in-fcs-errors': @V")),
	CRC(EVENT("@T", "'source': 'leaf0'",
                  "'/interfaces/interface.0/name': 'Ethernet0', "
                  "'/interfaces/interface.0/state/counters/in-fcs-errors': @V")),
	CRC(EVENT("@T", E0,
                  "'/srl_nokia-interfaces:interface/statistics/in-fcs-error-packets': '@V'")),
	CRC(UPDATE("", "interfaces/interface[name=Ethernet0]/state/counters/in-fcs-errors", "@V")),
	CRC(UPDATE("'prefix': 'openconfig:interfaces/interface[name=Ethernet0]', ", "state",
                   "{'openconfig-interfaces:counters': {'in-fcs-errors': '@V'}}")),
	CRC(UPDATE("", "interfaces/interface[name=Ethernet0]/state/counters",
                   "{'oc:counters': {'in-fcs-errors': @V}}")),
	CRC(UPDATE(
		"", "interfaces",
		"{'interface': [{'state': {'counters': {'in-fcs-errors': @V}}, 'name': 'Ethernet0',"
		" 'subinterfaces': {'subinterface': [{'index': 0, 'state': {'counters': "
		"{'in-fcs-errors': @V}}}]}}]}")),
	CRC(EVENT("@T", SONIC, "'/COUNTERS/Ethernet0/SAI_PORT_STAT_DOT3_STATS_FCS_ERRORS': '@V'")),
	CRC(UPDATE("'target': 'COUNTERS_DB', ", "COUNTERS/Ethernet*",
                   "{'Ethernet0': {'SAI_PORT_STAT_ETHER_STATS_CRC_ALIGN_ERRORS': '@V'}}")),
	{EVENT("@T", SONIC,
               "'/COUNTERS/Ethernet*/Ethernet1/1/SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES': "
               "'@V'"),
         "[1s fec_uncorrectable=5]", "leaf0:Ethernet1/1"},
	SAYS(UPDATE("", "COUNTERS/Ethernet*/Queues",
                    "{'Ethernet0:3': {'SAI_QUEUE_STAT_DROPPED_PACKETS': '@V', "
                    "'SAI_QUEUE_STAT_CURR_OCCUPANCY_BYTES': '900'},"
                    " 'Ethernet0:4': {'SAI_QUEUE_STAT_DROPPED_PACKETS': '7@V', "
                    "'SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS': '@V', "
                    "'SAI_QUEUE_STAT_CURR_OCCUPANCY_BYTES': '7'}}"),
             "[1s queue_drops=10 ecn_marks=5 queue_bytes=900]"),
	SAYS(UPDATE("", "COUNTERS/Ethernet0/Pfcwd",
                    "{'Ethernet0:3': {'PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED': '@V'}}"),
             "[1s pfc_storms=5]"),
	SAYS(EVENT("@T", SONIC,
                   "'/PORT_TABLE/Ethernet0/oper_status': 'down', "
                   "'/PORT_TABLE/Ethernet0/flap_count': '@V'"),
             "[1s down link_transitions=5]"),
	SAYS("[" EVENT("@T", QUEUE_TAGS("a"), QUEUE "ecn-marked-pkts': @V") ", " EVENT(
		     "@T", QUEUE_TAGS("b"), QUEUE "ecn-marked-pkts': 3@V") "]",
             "[1s ecn_marks=10]"),
	SAYS(EVENT("@T", E0, "'" OC "in-unicast-pkts': @V, '" OC "in-broadcast-pkts': @V"),
             "[1s in_packets=10]"),
	SAYS(EVENT("@T", E0, "'" OC "in-unicast-pkts': @V, '" OC "in-pkts': @V"),
             "[1s in_packets=5]"),
	SAYS(EVENT("@T", E0, "'" OC "in-errors': @V, '" OC "last-clear': '2026-01-@V'"),
             "[1s reset]"),
	SAYS(EVENT("@T", E0,
                   "'/interfaces/interface/ethernet/state/port-speed': "
                   "'openconfig-if-ethernet:SPEED_400GB'"),
             "[0s speed_bps=400000000000]"),
	SAYS(UPDATE("", "components/component[name=Ethernet0]/transceiver/physical-channels",
                    "{'channel': [{'index': 1, 'state': {'input-power': {'instant': '-10.0'}}}, "
                    "{'index': 2, 'state': {'input-power': {'instant': 0.5}}}]}"),
             "[0s rx_power_nw=100000]"),
	CRC_AT("'source': 'LEAF0.dc1.example.:57400', 'interface_name': 'eth 1/1'",
               "leaf0:Ethernet1/1"),
	CRC_AT("'source': '198.18.255.2:6030', 'interface_name': 'SWP2'",
               "spine0.dc1.example:swp2"),
	CRC_AT("'source': 'proxy:9339', 'target': 'spine0', 'interface_name': 'swp1'",
               "spine0.dc1.example:swp1"),
	CRC_AT("'source': '198.19.0.2', 'interface_name': 'eth0'", "gpu01:eth0"),
};

START_TEST(reads_a_shape)
{
	poll_with(shapes[_i].message, "10");
	ck_assert_str_eq(poll_with(shapes[_i].message, "15"), shapes[_i].reading);
	ck_assert_uint_eq(rig.readings[0].link, port(shapes[_i].port));
	ck_assert_uint_eq(rig.readings[0].source, SOURCE_GNMI);
	ck_assert_uint_eq(count_of(TRACKER_BAD_VALUES), 0);
}

static const struct {
	const char *message;
	enum tracker_count why;
} skips[] = {
#define ERRORS(tags, value) EVENT("@T", tags, "'" OC "in-errors': " value)
	{ERRORS("'source': 'twin', 'interface_name': 'swp1'", "@V"), TRACKER_UNKNOWN_DEVICE},
	{ERRORS("'source': 'spine0.dc2.example', 'interface_name': 'swp1'", "@V"),
         TRACKER_UNKNOWN_DEVICE},
	{ERRORS("'source': 'leaf0', 'interface_name': 'Ethernet1'", "@V"), TRACKER_UNKNOWN_PORT},
	{ERRORS("'source': 'leaf0', 'interface_name': 'et-0/0/1:2'", "@V"), TRACKER_UNKNOWN_PORT},
	{ERRORS("'source': 'leaf0'", "@V"), TRACKER_UNKNOWN_PORT},
	{ERRORS(E0, "-@V"), TRACKER_BAD_VALUES},
	{ERRORS(E0, "'1,0@V'"), TRACKER_BAD_VALUES},
	{ERRORS(E0, "@V000000000000000000000"), TRACKER_BAD_VALUES},
	{ERRORS(E0, "true"), TRACKER_BAD_VALUES},
	{EVENT("@T", E0, "'/lldp" OC "in-errors': @V"), TRACKER_UNMAPPED},
};

START_TEST(counts_what_it_skips)
{
	poll_with(skips[_i].message, "10");
	ck_assert_str_eq(poll_with(skips[_i].message, "15"), "");
	ck_assert_uint_eq(count_of(skips[_i].why), 2);
}

static const char *const refusals[][2] = {
	{"{'values': {'a': 1,}}", "not JSON"},
	{"{'update': {}}", "set gnmic's format"},
	{"[1]", "neither"},
	{"{'source': 'a', 'timestamp': 'n/a', 'updates': []}", "not a Unix time"},
	{"{'values': {'a': 1}}", "names no device"},
	{"{'tags': {'source': 'a'}, 'values': []}", "not an object"},
	{"{'source': 'a', 'updates': [{'val': 1}]}", "updates[0] has no"},
};

START_TEST(names_the_cause)
{
	char *text = double_quoted(refusals[_i][0]);
	struct error error;

	ck_assert_int_lt(tracker_take_gnmi(rig.tracker, text, strlen(text), 1, &error), 0);
	ck_assert_contains(error.text, refusals[_i][1]);
	free(text);
	gnmi("[[{'sync-response': true}], {'tags': {'source': 'a'}, 'deletes': ['/x']}]");
	ck_assert(count_of(TRACKER_BAD_MESSAGES) == 1 && count_of(TRACKER_MESSAGES) == 1);
}

START_TEST(learns_oids_and_aliases)
{
	static const char message[] =
		UPDATE("", "COUNTERS",
	               "{'oid:0x1': {'SAI_PORT_STAT_PFC_3_RX_PKTS': '@V', "
	               "'SAI_PORT_STAT_PFC_4_RX_PKTS': '1'},"
	               " 'etp1': {'SAI_PORT_STAT_PFC_5_TX_PKTS': '@V'},"
	               " 'oid:0x15': {'SAI_QUEUE_STAT_DROPPED_PACKETS': '@V'}, 'Ethernet0:3': "
	               "{'SAI_QUEUE_STAT_DROPPED_PACKETS': '@V'}}");

	poll_with(UPDATE("", "COUNTERS_PORT_NAME_MAP", "{'Ethernet0': 'oid:0x1'}"), "");
	poll_with(EVENT("@T", SONIC,
	                "'/COUNTERS_QUEUE_NAME_MAP/Ethernet0:3': 'oid:0x15', "
	                "'/PORT/Ethernet0/alias': 'etp1'"),
	          "");
	poll_with(message, "10");
	ck_assert_str_eq(poll_with(message, "15"), "[1s queue_drops=5 pfc_sent=5 pfc_received=5]");
	ck_assert(rig.readings[0].priorities_received == 1 << 3 &&
	          rig.readings[0].priorities_sent == 1 << 5);
}

START_TEST(uses_an_operators_mappings_and_names)
{
	static const char message[] =
		EVENT("@T", "'source': '[2001:db8::1]:9339', 'port_id': 'p1', 'class_tc': '6'",
	              "'/x:port/class/pauses': @V, '/port/fcs': @V, '" OC
	              "in-fcs-errors': 1, '/port/cells': 3");
	struct counter_alias aliases[] = {{"2001:db8:0::1", 0, 0, NONE},
	                                  {"P1", 0, 0, port("leaf0:Ethernet0")}};
	struct counter_mapping mappings[] = {{.path = "class/pauses",
	                                      .meaning = READING_PFC_SENT,
	                                      .narrow = true,
	                                      .port_key = "port_id",
	                                      .priority_key = "class_tc"},
	                                     {.path = "/port/fcs",
	                                      .meaning = READING_CRC_ERRORS,
	                                      .narrow = true,
	                                      .scale = 2,
	                                      .port_key = "port_id"},
	                                     {.path = "cells",
	                                      .meaning = READING_QUEUE_BYTES,
	                                      .scale = 254,
	                                      .port_key = "port_id"}};

	rig.settings = (struct counter_settings){COUNTERS_STALE_NS, 100, aliases, mappings, 2, 3};
	restart();
	poll_with(message, "4294967290");
	ck_assert_str_eq(poll_with(message, "4"), "[1s crc_errors=20 pfc_sent=10 queue_bytes=762]");
	ck_assert_uint_eq(rig.readings[0].priorities_sent, 1 << 6);
}

static const char errors[] = ERRORS(E0, "@V");
static const char state[] = EVENT("@T", E0, "'/interfaces/interface/state/oper-status': '@V'");

START_TEST(goes_by_the_devices_time)
{
	send_at(errors, "10", 1700000000000);
	send_at(errors, "20", 1700000002000);
	send_at(errors, "20", 1700000002000);
	send_at(errors, "15", 1700000001000);
	send_at(errors, "50", 1700000005000);
	ck_assert_str_eq(settle(1), "[2s in_errors=10] [3s in_errors=30]");
	ck_assert_uint_eq(count_of(TRACKER_LATE), 2);
	send_at(errors, "9000", 1700003600000);
	send_at(errors, "99000", 1700007200000);
	ck_assert_str_eq(settle(1), "");
}

START_TEST(recovers_from_a_clock_that_was_set_back)
{
	send_at(errors, "10", 9000 * NS_PER_S);
	for (unsigned i = 0; i < 110; i++) {
		gnmi(EVENT("%lu", E0, "'" OC "in-errors': %u"), rig.now_ns, 20 + i);
		settle(1);
	}
	ck_assert_uint_eq(rig.sums[READING_IN_ERRORS], 8);
}

/* Arista stamps each leaf with the time of its last change. */
START_TEST(an_old_stamp_that_repeats_is_a_fresh_zero)
{
	send_at(errors, "3", 5);
	settle(10);
	send_at(errors, "3", 5);
	ck_assert_str_eq(settle(10), "[10s in_errors=0]");
	ck_assert_str_eq(poll_with(errors, "8"), "[10s in_errors=5]");
}

START_TEST(values_without_a_time_go_by_their_arrival)
{
	send_at(errors, "1", 0);
	send_at(errors, "900", 0);
	ck_assert_str_eq(settle(2), "");
	send_at(errors, "904", 0);
	ck_assert_str_eq(settle(1), "[2s in_errors=4]");
}

START_TEST(each_pace_makes_a_reading)
{
	static const char drops[] = EVENT("@T", QUEUE_TAGS("a"), QUEUE "dropped-pkts': @V");

	send_at(drops, "0", rig.now_ns);
	for (int i = 0; i < 10; i++)
		poll_with(errors, "0");
	send_at(drops, "50", rig.now_ns);
	ck_assert_str_eq(poll_with(errors, "1"), "[10s queue_drops=50] [1s in_errors=1]");
}

START_TEST(a_watermark_that_stands_is_no_deep_queue)
{
	static const char peak[] = EVENT("@T", QUEUE_TAGS("a"), QUEUE "max-queue-len': @V");

	ck_assert_str_eq(poll_with(peak, "5000000"), "");
	ck_assert_str_eq(poll_with(peak, "6000000"), "[0s queue_bytes=6000000]");
	ck_assert_str_eq(poll_with(peak, "6000000"), "");
	ck_assert_str_eq(poll_with(peak, "0"), "[0s queue_bytes=0]");
	ck_assert_str_eq(poll_with(peak, "0"), "[0s queue_bytes=0]");
}

START_TEST(on_change_state_holds_while_the_port_is_heard)
{
	poll_with(state, "UP");
	for (int i = 0; i < 200; i++)
		poll_with(errors, "0");
	ck_assert_str_eq(poll_with(errors, "0"), "[1s up in_errors=0]");
	send_at(state, "LOWER_LAYER_DOWN", rig.now_ns);
	send_at(state, "UP", rig.now_ns + NS_PER_MS);
	ck_assert_str_eq(settle(101),
	                 "[202s down link_transitions=1] [0.001s up link_transitions=1]");
	poll_with(errors, "0");
	ck_assert_str_eq(poll_with(errors, "0"), "[1s in_errors=0]");
}

/* keep_batch() checks each record. */
START_TEST(damage_is_refused_or_harmless)
{
	struct random random = {1};
	struct error error;

	for (unsigned i = 0; i < 3000; i++) {
		char *text = double_quoted(shapes[i % ARRAY_SIZE(shapes)].message);

		for (char *at = strchr(text, '@'); at; at = strchr(at, '@')) {
			at[0] = (char)('1' + random_below(&random, 9));
			at[1] = '0';
		}

		json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);

		free(text);
		json_mutate(&random, root);
		text = json_dumps(root, 0);
		tracker_take_gnmi(rig.tracker, text, strlen(text), rig.now_ns, &error);
		settle(random_unit(&random) * 10);
		json_decref(root);
		free(text);
	}
	ck_assert(count_of(TRACKER_BAD_MESSAGES) > 300 && count_of(TRACKER_READINGS) > 100);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, rig_start, rig_stop);
	tcase_add_loop_test(tests, reads_a_shape, 0, ARRAY_SIZE(shapes));
	tcase_add_loop_test(tests, counts_what_it_skips, 0, ARRAY_SIZE(skips));
	tcase_add_loop_test(tests, names_the_cause, 0, ARRAY_SIZE(refusals));
	tcase_add_test(tests, learns_oids_and_aliases);
	tcase_add_test(tests, uses_an_operators_mappings_and_names);
	tcase_add_test(tests, goes_by_the_devices_time);
	tcase_add_test(tests, recovers_from_a_clock_that_was_set_back);
	tcase_add_test(tests, an_old_stamp_that_repeats_is_a_fresh_zero);
	tcase_add_test(tests, values_without_a_time_go_by_their_arrival);
	tcase_add_test(tests, each_pace_makes_a_reading);
	tcase_add_test(tests, a_watermark_that_stands_is_no_deep_queue);
	tcase_add_test(tests, on_change_state_holds_while_the_port_is_heard);
	tcase_add_test(tests, damage_is_refused_or_harmless);
}
