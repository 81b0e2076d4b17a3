/* Exporters' sequence numbers, through whole datagrams. */
#include "common/telemetry/sequences.h"
#include "tests/unit/export.h"

#define TEMPLATE "0002 [0101 0001 00020004] "
#define RECORD "0101 [00000001] "

static void send_text(const char *format, uint32_t first, uint32_t second, const char *rest)
{
	char text[256];

	snprintf(text, sizeof(text), format, first, second, rest);
	rig.arrival.now_ns += NS_PER_MS;
	feed(text);
}

static void send_numbered(bool netflow, uint32_t sequence, uint32_t uptime_ms)
{
	if (netflow)
		send_text("0009 0001 %08x 6553f100 %08x 00000003 %s", uptime_ms, sequence,
		          "0000 [0101 0001 00020004]");
	else
		send_text("00000005 00000001 c612ff01 00000000 %08x %08x %s", sequence, uptime_ms,
		          "00000001 00000002 (00000009 00000065 00000000)");
}

static void send_ipfix(uint32_t sequence, uint32_t domain, const char *sets)
{
	send_text("000a [6553f100 %08x %08x %s]", sequence, domain, sets);
}

/* Datagrams missed, records missed, late, repeated, restarts. */
static void expect_counts(const char *expected)
{
	const uint64_t *counts = rig.losses.counts;
	char found[128];

	telemetry_expire(rig.telemetry, UINT64_MAX);
	snprintf(found, sizeof(found), "%lu %lu %lu %lu %lu", counts[LOSS_DATAGRAMS_MISSED],
	         counts[LOSS_RECORDS_MISSED], counts[LOSS_DATAGRAM_LATE],
	         counts[LOSS_DATAGRAM_REPEATED], counts[LOSS_EXPORTER_RESTARTED]);
	ck_assert_str_eq(found, expected);
}

static const struct {
	uint32_t sequences[5];
	unsigned reboot_at;
	const char *counts;
} orders[] = {
	{{0xfffffffe, 0xffffffff, 0, 1, 2}, 0, "0 0 0 0 0"},
	{{0xfffffffe, 1, 2, 4, 5}, 0, "3 0 0 0 0"},
	{{1, 4, 3, 2, 5}, 0, "0 0 2 0 0"},
	{{1, 5, 3, 6, 7}, 0, "2 0 1 0 0"},
	{{1, 2, 2, 1, 3}, 0, "0 0 0 2 0"},
	{{7, 8, 1, 2, 3}, 2, "0 0 0 0 1"},
	{{7, 8, 500, 501, 503}, 2, "1 0 0 0 1"},
	{{90000, 90001, 1, 2, 3}, 0, "0 0 0 0 1"},
	{{0xc0000000, 0xc0000001, 1, 2, 3}, 0, "0 0 0 0 1"},
};

START_TEST(datagrams_are_followed)
{
	unsigned order = _i / 2, reboot_at = orders[order].reboot_at;

	for (unsigned i = 0; i < ARRAY_SIZE(orders[0].sequences); i++)
		send_numbered(_i % 2, orders[order].sequences[i], i + (i < reboot_at ? 600000 : 0));
	expect_counts(orders[order].counts);
}

START_TEST(a_gap_waits_before_it_counts)
{
	send_numbered(false, 1, 0);
	send_numbered(false, 3, 0);
	telemetry_expire(rig.telemetry, rig.arrival.now_ns + SEQUENCE_WAIT_NS - 1);
	ck_assert_uint_eq(rig.losses.counts[LOSS_DATAGRAMS_MISSED], 0);
	telemetry_expire(rig.telemetry, rig.arrival.now_ns + SEQUENCE_WAIT_NS);
	ck_assert_uint_eq(rig.losses.counts[LOSS_DATAGRAMS_MISSED], 1);
}

START_TEST(ipfix_counts_records_in_each_domain)
{
	send_ipfix(10, 1, TEMPLATE RECORD RECORD);
	send_ipfix(700, 2, TEMPLATE RECORD);
	send_ipfix(12, 1, TEMPLATE);
	send_ipfix(12, 1, RECORD);
	send_ipfix(20, 1, RECORD);
	send_ipfix(13, 1, RECORD RECORD);
	send_ipfix(701, 2, RECORD);
	expect_counts("0 5 1 0 0");
	rig.arrival.now_ns += SEQUENCE_WAIT_NS;
	send_ipfix(0, 1, TEMPLATE RECORD);
	expect_counts("0 5 1 0 1");
}

START_TEST(records_that_cannot_be_counted_make_no_gap)
{
	send_ipfix(10, 1, RECORD RECORD RECORD);
	send_ipfix(13, 1, TEMPLATE RECORD);
	/* Exporters differ on whether options records count. */
	send_ipfix(14, 1, "0003 [0102 0001 0001 000a0004] 0102 [00000001]");
	send_ipfix(14, 1, RECORD);
	expect_counts("0 0 0 0 0");
}

START_TEST(random_loss_and_reordering_are_counted_exactly)
{
	struct random random = {_i};
	unsigned lost = 0, late = 0;
	char expected[64];

	send_numbered(false, 0, 0);
	for (uint32_t sequence = 1; sequence < 3000; sequence += 3) {
		unsigned fate = random_below(&random, 3);

		if (fate == 0)
			send_numbered(false, sequence, 0);
		send_numbered(false, sequence + 1, 0);
		send_numbered(false, sequence + 2, 0);
		if (fate == 1)
			send_numbered(false, sequence, 0);
		late += fate == 1;
		lost += fate == 2;
	}
	snprintf(expected, sizeof(expected), "%u 0 %u 0 0", lost, late);
	expect_counts(expected);
}

START_TEST(the_oldest_stream_goes)
{
	struct telemetry_limits limits = TELEMETRY_LIMITS;

	limits.streams = 2;
	rig_start_with(limits);
	for (uint32_t domain = 1; domain <= 3; domain++)
		send_ipfix(0, domain, TEMPLATE RECORD);
	send_ipfix(5, 3, RECORD);
	send_ipfix(5, 1, RECORD);
	expect_counts("0 4 0 0 0");
	ck_assert_uint_eq(rig.losses.counts[LOSS_STREAM_EVICTED], 2);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, rig_start, rig_stop);
	tcase_add_loop_test(tests, datagrams_are_followed, 0, 2 * ARRAY_SIZE(orders));
	tcase_add_test(tests, a_gap_waits_before_it_counts);
	tcase_add_test(tests, ipfix_counts_records_in_each_domain);
	tcase_add_test(tests, records_that_cannot_be_counted_make_no_gap);
	tcase_add_loop_test(tests, random_loss_and_reordering_are_counted_exactly, 0, 4);
	tcase_add_test(tests, the_oldest_stream_goes);
}
