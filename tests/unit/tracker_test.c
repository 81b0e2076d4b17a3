/* sFlow's counters and drop notices. */
#include "common/base/random.h"
#include "common/telemetry/telemetry.h"
#include "tests/unit/sflow_literals.h"
#include "tests/unit/tracker_rig.h"

static struct telemetry_origin origin;
static struct telemetry_counters sample;

static void set(enum port_counter field, uint64_t value)
{
	sample.known |= 1U << field;
	sample.values[field] = value;
}

static void start(void)
{
	rig_start();
	origin = (struct telemetry_origin){.exporter = {4, {198, 18, 255, 1}}, .uptime_ms = 500000};
	sample = (struct telemetry_counters){.origin = &origin, .index = 101, .sequence = 50};
}

static void send_sample(void)
{
	origin.arrival.now_ns = rig.now_ns;
	tracker_take_counters(rig.tracker, &sample);
}

/* The next poll, a second after the last. */
static const char *poll_port(uint64_t bytes, uint64_t crc)
{
	set(PORT_IN_BYTES, bytes);
	set(PORT_FCS_ERRORS, crc);
	origin.uptime_ms += 1000;
	sample.sequence++;
	send_sample();
	return settle(1);
}

static void feed(const char *text)
{
	struct telemetry_losses losses = {0};
	struct telemetry_sink sink = {tracker_take_traffic, tracker_take_counters, rig.tracker};
	struct telemetry *telemetry = telemetry_new(&TELEMETRY_LIMITS, &sink, &losses);
	uint8_t bytes[DATAGRAM_MAX];
	size_t length = datagram_read(text, bytes);

	ck_assert(telemetry_read(telemetry, &(struct telemetry_arrival){.now_ns = rig.now_ns},
	                         cursor_over(bytes, length), length));
	telemetry_free(telemetry);
}

static const struct {
	uint64_t bytes, crc;
	const char *reading;
} steps[][3] = {
	{{100, 7, ""},
         {300, 12, "[1s in_bytes=200 crc_errors=5]"},
         {400, 12, "[1s in_bytes=100 crc_errors=0]"}},
	/* Wraps at 64 and at 32 bits. */
	{{UINT64_MAX - 9, UINT32_MAX - 2, ""},
         {10, 2, "[1s in_bytes=20 crc_errors=5]"},
         {11, 3, "[1s in_bytes=1 crc_errors=1]"}},
	/* One counter falls; the other has overtaken its old value, and is unknown all the same. */
	{{9000, 7, ""}, {50, 9, "[1s reset]"}, {60, 10, "[1s in_bytes=10 crc_errors=1]"}},
	{{100, 3000000000, ""}, {200, 4, "[1s reset]"}, {300, 4, "[1s in_bytes=100 crc_errors=0]"}},
	/* A failed read gives 0 once. */
	{{5000, 900, ""}, {0, 0, "[0s reset]"}, {5100, 900, "[0s reset]"}},
	/* More than a port can carry. */
	{{1, 0, ""},
         {UINT64_C(1) << 50, 0, "[1s reset]"},
         {(UINT64_C(1) << 50) + 1, 0, "[1s in_bytes=1 crc_errors=0]"}},
	/* A cache that is refreshed every other poll. */
	{{100, 1, ""}, {100, 1, "[1s frozen]"}, {300, 3, "[2s in_bytes=200 crc_errors=2]"}},
};

START_TEST(takes_differences)
{
	for (size_t i = 0; i < ARRAY_SIZE(steps[0]); i++)
		ck_assert_str_eq(poll_port(steps[_i][i].bytes, steps[_i][i].crc),
		                 steps[_i][i].reading);
	ck_assert_uint_eq(rig.readings[0].link, port("leaf0:Ethernet0"));
}

START_TEST(a_reboot_is_unknown_even_if_counters_are_higher)
{
	static const uint32_t uptimes_ms[] = {500000, 3000, 0x90000000};

	origin.uptime_ms = uptimes_ms[_i];
	poll_port(100, 1);
	origin.uptime_ms = 0;
	sample.sequence = 0;
	ck_assert_str_eq(poll_port(900, 9), "[0s reset]");
	ck_assert_str_eq(poll_port(950, 9), "[1s in_bytes=50 crc_errors=0]");
}

START_TEST(a_new_sequence_is_a_reset_but_a_wrap_is_not)
{
	origin.uptime_ms = UINT32_MAX - 1500;
	sample.sequence = UINT32_MAX - 1;
	poll_port(100, 1);
	ck_assert_str_eq(poll_port(200, 1), "[1s in_bytes=100 crc_errors=0]");
	poll_port(300, 1);
	sample.sequence = UINT32_MAX - 50;
	ck_assert_str_eq(poll_port(400, 1), "[0s reset]");
}

START_TEST(a_silence_is_unknown)
{
	poll_port(100, 1);
	settle(101);
	origin.uptime_ms += 101000;
	ck_assert_str_eq(poll_port(900, 9), "");
	ck_assert_uint_eq(count_of(TRACKER_GAPS), 1);
	for (int i = 0; i < 101; i++)
		ck_assert_str_eq(poll_port(900, 9), "[1s frozen]");
	ck_assert_str_eq(poll_port(99000, 999), "");
	ck_assert_str_eq(poll_port(99001, 999), "[1s in_bytes=1 crc_errors=0]");
}

START_TEST(packets_wrap_once_but_not_twice)
{
	set(PORT_IN_UNICAST, 4000000000);
	poll_port(0, 0);
	set(PORT_IN_UNICAST, 3000000000);
	ck_assert_contains(poll_port(300000000000, 0), "in_packets=3294967296 ");
	set(PORT_IN_UNICAST, 3000000005);
	ck_assert_str_eq(poll_port(600000000000, 0), "[1s in_bytes=300000000000 crc_errors=0]");
}

START_TEST(follows_the_link_state)
{
	sample.has_status = sample.admin_up = sample.oper_up = true;
	ck_assert_str_eq(poll_port(1, 0), "[0s up]");
	sample.oper_up = false;
	ck_assert_str_eq(poll_port(1, 0), "[1s down in_bytes=0 crc_errors=0 link_transitions=1]");
	sample.admin_up = false;
	ck_assert_str_eq(poll_port(1, 0), "[1s disabled in_bytes=0 crc_errors=0]");
}

START_TEST(finds_ports_and_agents)
{
	struct counter_alias aliases[] = {{"2001:DB8:0::9", 0, 0, NONE},
	                                  {NULL, 8, 0, port("leaf0:Ethernet0")}};

	rig.settings.aliases = aliases;
	rig.settings.n_aliases = ARRAY_SIZE(aliases);
	restart();
	sample.has_status = true;
	sample.index = 7;
	ck_assert_str_eq(poll_port(1, 0), "");
	ck_assert_uint_eq(count_of(TRACKER_UNKNOWN_PORT), 1);
	sample.port_name = (struct telemetry_text){(const uint8_t *)"Et1/1", 5};
	poll_port(2, 0);
	sample.port_name.length = 0;
	ck_assert_contains(poll_port(3, 0), "in_bytes=1");
	ck_assert_uint_eq(rig.readings[0].link, port("leaf0:Ethernet1/1"));

	sample.index = 8;
	origin.exporter = (struct ip_address){4, {10, 0, 0, 1}};
	origin.arrival.sender = (struct ip_address){4, {198, 19, 0, 2}};
	ck_assert_str_eq(poll_port(1, 0), "");
	ck_assert_uint_eq(count_of(TRACKER_UNKNOWN_DEVICE), 1);
	origin.arrival.sender = (struct ip_address){6, {0x20, 0x01, 0x0d, 0xb8, [15] = 9}};
	ck_assert_str_eq(poll_port(1, 0), "[0s disabled]");
	ck_assert_uint_eq(rig.readings[0].link, port("leaf0:Ethernet0"));
}

#define LATER "00000005 00000001 c612ff01 00000007 00000065 000007d0 00000001 "
#define INTERFACE_LATER(index)                                                                     \
	"00000001 (" index                                                                         \
	"00000006 0000005d21dba000 00000001 00000003 0000000100000401 00000012 00000004 ffffffff " \
	"00000007 00000009 00000007 0000000000000108 0000000a 0000000a 0000000b 00000010 "         \
	"00000012 00000000) "
#define ETHERNET_LATER                                                                       \
	"00000002 (00000002 00000008 00000003 00000004 00000005 00000006 00000007 00000008 " \
	"00000009 0000000a 0000000b 0000000c 00000015) "

/* Ethernet counters come before the interface's, and spare bytes end the sample. */
START_TEST(reads_every_record_of_a_datagram)
{
	feed(EVERYTHING);
	ck_assert_str_eq(settle(1), "[0s down rx_power_nw=700000 speed_bps=400000000000] [0s "
	                            "queue_bytes=0 transit_ns=1234]");
	ck_assert_uint_eq(rig.readings[1].link, port("leaf0:Ethernet1/1"));
	ck_assert_uint_eq(rig.n_notices, 1);
	ck_assert(rig.notices[0].in_link == port("leaf0:Ethernet0") && rig.notices[0].code == 259);
	ck_assert(rig.notices[0].out_link == port("leaf0:Ethernet1/1") &&
	          rig.notices[0].reason == DISCARD_BUFFER);
	ck_assert_str_eq(rig.notices[0].text, "tail_drop");
	feed(LATER "00000002 (0000000a 00000065 00000003" ETHERNET_LATER INTERFACE_LATER(
		"00000065") "0000000b (00000016 00000018 0000001a 0000001c 0000001e) 00000000)");
	ck_assert_str_eq(settle(1),
	                 "[1s up in_packets=17 in_bytes=1024 out_packets=1 out_bytes=256 "
	                 "crc_errors=7 in_errors=3 out_errors=5 symbol_errors=8 in_discards=2 "
	                 "out_discards=4 pfc_sent=1 pfc_received=2 paused_us=3 pfc_storms=4 "
	                 "pfc_storms_restored=5 link_transitions=1 speed_bps=400000000000]");
}

START_TEST(an_index_may_be_wider_than_30_bits)
{
	feed(TWO "00000004 (00000009 00000000 4ca40191 00000001" INTERFACE_LATER(
		"4ca40191") ") "
	                    "00000003 (00000009 00000000 00000065 00001000 00002000 00000000 "
	                    "00000000 00000065 00000000 4ca40191 00000001 00000410 (00001000))");
	ck_assert_str_eq(settle(1), "[0s up speed_bps=400000000000] [0s queue_bytes=4096]");
	ck_assert(rig.readings[0].link == port("leaf0:et-0/0/1") &&
	          rig.readings[1].link == rig.readings[0].link);
}

static void drop(uint32_t code, const char *cause)
{
	origin.arrival.now_ns = rig.now_ns;
	tracker_take_traffic(
		rig.tracker,
		&(struct telemetry_traffic){.origin = &origin,
	                                    .kind = TRAFFIC_DROP,
	                                    .dropped = true,
	                                    .in_index = 999,
	                                    .drop_reason = code,
	                                    .drop_cause = {(const uint8_t *)cause, strlen(cause)}});
}

START_TEST(sums_notices_and_tames_their_text)
{
	drop(258, "");
	drop(256, "IP_OUTNOROUTES");
	drop(258, "");
	drop(999, "\033[2J 0123456789012345678901234567890123456é");
	settle(0.1);
	ck_assert_uint_eq(rig.n_notices, 0);
	settle(0.1);
	ck_assert(rig.n_notices == 3 && rig.notices[0].count == 2 &&
	          rig.notices[0].in_link == NONE);
	ck_assert(rig.notices[0].reason == DISCARD_ACL &&
	          rig.notices[1].reason == DISCARD_NO_ROUTE);
	ck_assert_str_eq(rig.notices[2].text, "?[2J 0123456789012345678901234567890123456");
	for (uint32_t code = 0; code < 10000; code++)
		drop(code, "");
	settle(1);
	ck_assert_uint_eq(rig.noticed, 10004);
}

START_TEST(a_full_table_counts_and_invents_nothing)
{
	rig.settings.max_series = 2;
	restart();
	for (uint64_t i = 1; i < 9; i++)
		ck_assert_str_eq(poll_port(i, i), "");
	ck_assert_uint_ge(count_of(TRACKER_EVICTIONS), 8);
}

/* gNMI polls five times as often as sFlow, and stops at half time. */
START_TEST(two_sources_tell_a_rise_once)
{
	unsigned by_source[READING_SOURCES] = {0};

	for (unsigned second = 0; second <= 100; second++) {
		if (second <= 50)
			gnmi(EVENT("%lu", "'source': 'leaf0', 'interface_name': 'Ethernet0'",
			           "'" OC "in-fcs-errors': %u"),
			     rig.now_ns, 10 * second);
		set(PORT_FCS_ERRORS, 70 + 10 * second);
		origin.uptime_ms += 1000;
		sample.sequence++;
		if (second % 5 == 0)
			send_sample();
		settle(1);
		for (unsigned i = 0; i < rig.n_readings; i++)
			by_source[rig.readings[i].source]++;
	}
	ck_assert_uint_eq(rig.sums[READING_CRC_ERRORS], 1000);
	ck_assert(by_source[SOURCE_GNMI] == 50 && by_source[SOURCE_SFLOW] == 10);
}

/* Whatever the network does to the datagrams, the rises add up to what the counter did. */
START_TEST(loss_duplicates_and_disorder_change_no_sum)
{
	struct random random = {_i};
	struct telemetry_counters held = {0};
	struct telemetry_origin held_origin;
	uint64_t crc = UINT32_MAX - random_below(&random, 50000), first = crc;

	set(PORT_FCS_ERRORS, crc);
	send_sample();
	for (unsigned i = 1; i <= 300; i++) {
		unsigned fate = i == 300 ? 9 : random_below(&random, 10);

		settle(random_below(&random, 4) ? 1 : 0.001);
		crc += random_below(&random, 1000);
		set(PORT_FCS_ERRORS, (uint32_t)crc);
		origin.uptime_ms += 1000;
		sample.sequence++;
		for (unsigned copies = fate < 2 ? 0 : fate == 2 ? 2 : 1; copies; copies--)
			send_sample();
		if (held.known) {
			held_origin.arrival.now_ns = rig.now_ns;
			held.origin = &held_origin;
			tracker_take_counters(rig.tracker, &held);
		}
		held = fate == 0 ? sample : (struct telemetry_counters){0};
		held_origin = origin;
	}
	settle(1);
	ck_assert_uint_eq(rig.sums[READING_CRC_ERRORS], crc - first);
	ck_assert(count_of(TRACKER_LATE) > 20 && count_of(TRACKER_RESETS) == 0);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, rig_stop);
	tcase_add_loop_test(tests, takes_differences, 0, ARRAY_SIZE(steps));
	tcase_add_loop_test(tests, a_reboot_is_unknown_even_if_counters_are_higher, 0, 3);
	tcase_add_test(tests, a_new_sequence_is_a_reset_but_a_wrap_is_not);
	tcase_add_test(tests, a_silence_is_unknown);
	tcase_add_test(tests, packets_wrap_once_but_not_twice);
	tcase_add_test(tests, follows_the_link_state);
	tcase_add_test(tests, finds_ports_and_agents);
	tcase_add_test(tests, reads_every_record_of_a_datagram);
	tcase_add_test(tests, an_index_may_be_wider_than_30_bits);
	tcase_add_test(tests, sums_notices_and_tames_their_text);
	tcase_add_test(tests, a_full_table_counts_and_invents_nothing);
	tcase_add_test(tests, two_sources_tell_a_rise_once);
	tcase_add_loop_test(tests, loss_duplicates_and_disorder_change_no_sum, 0, 10);
}
