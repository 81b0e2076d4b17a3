#include "tests/unit/export.h"
#include "tests/unit/ipfix_literals.h"

static const struct telemetry_traffic *const first = &rig.traffic[0];

START_TEST(flow)
{
	ck_assert_uint_eq(
		feed(IPFIX(RECORD(
			"000d",
			KEY_FIELDS
			"00010008 00020003 000a0004 000e0002 003d0001 00590001 00050001 003a0002",
			KEY "0000000100000000 010000 4ca40191 0066 01 83 6a 0007"))),
		1);
	expect_key(0, ROCE_KEY);
	ck_assert(first->kind == TRAFFIC_FLOW && first->template_id == 257 && !first->cumulative);
	ck_assert_uint_eq(first->has, HAS_PACKETS | HAS_BYTES | HAS_DIRECTION);
	ck_assert(first->bytes == UINT64_C(1) << 32 && first->packets == 65536 &&
	          !first->sampling_rate);
	ck_assert(first->in_index == 1285816721 && first->out_index == 102 && first->egress);
	ck_assert(first->dropped && first->drop_reason == 131);
	ck_assert(first->observed.dscp == 26 && first->observed.ethernet.vlan == 7);
	ck_assert(rig.origins[0].format == TELEMETRY_IPFIX && rig.origins[0].domain == 3);
	ck_assert_uint_eq(rig.origins[0].sequence, 100);
}
END_TEST

START_TEST(totals_are_marked)
{
	feed(IPFIX(RECORD("0002", "00550002 00560001", "1000 10")));
	ck_assert(first->cumulative && first->bytes == 4096 && first->packets == 16);
	feed(IPFIX(RECORD("0003", "00550002 00560001 00020001", "1000 10 02")));
	ck_assert(!first->cumulative && first->has == HAS_PACKETS && first->packets == 2);
}
END_TEST

static const struct {
	const char *datagram, *key;
} shapes[] = {
	{IPFIX(TEMPLATE6 DATA6), ROCE6_KEY},
	{IPFIX(TEMPLATE) IPFIX(DATA), ROCE_KEY},
	/* Padding: after templates, longer than a record, and after the last set. */
	{IPFIX("0002 [0101 0005" KEY_FIELDS "00000000]" DATA), ROCE_KEY},
	{IPFIX(TEMPLATE "0101 [" KEY "ffffff]"), ROCE_KEY},
	{NETFLOW("0000 [0101 0005" KEY_FIELDS "] 0101 [" KEY ZEROS16 ZEROS16 "00000000]"),
         ROCE_KEY},
	{NETFLOW("0000 [0101 0005" KEY_FIELDS "]" DATA ZEROS16 ZEROS16 "00"), ROCE_KEY},
	{IPFIX(TEMPLATE DATA) ZEROS16, ROCE_KEY},
	/* Variable lengths in both forms, and empty. */
	{IPFIX(RECORD("0008", "0052ffff 0053ffff 0054ffff" KEY_FIELDS,
                      "02 6162 ff0003 616263 00" KEY)),
         ROCE_KEY},
	/* An enterprise's element 8 is not ours, and NetFlow has no enterprise numbers. */
	{IPFIX(RECORD("0007", "80080004 00000009 8001ffff 00001ad0" KEY_FIELDS,
                      "01020304 01ff" KEY)),
         ROCE_KEY},
	{NETFLOW("0000 [0101 0006 9c450002" KEY_FIELDS "] 0101 [0102" KEY "]"), ROCE_KEY},
	/* Both families: one is zero, or the first is the outer. */
	{IPFIX(RECORD("0007", "001b0010 001c0010" KEY_FIELDS, ZEROS16 ZEROS16 KEY)), ROCE_KEY},
	{IPFIX(RECORD("0007", "00080004 000c0004" KEY6_FIELDS, "00000000 00000000" KEY6)),
         ROCE6_KEY},
	{IPFIX(RECORD("000a", KEY6_FIELDS KEY_FIELDS, KEY6 ADDRESSES4 "06 0001 0002")), ROCE6_KEY},
	{IPFIX(RECORD("0005", "00080004 000c0004 00040001 00b40002 00b50002", KEY)), ROCE_KEY},
	/* An address of an impossible length, and a field of none. */
	{IPFIX(RECORD("0007", "00080002 00010000" KEY_FIELDS, "0102" KEY)), ROCE_KEY},
	{IPFIX(RECORD("0001", "0139ffff", "30" ROCE6)), ROCE6_KEY},
};

START_TEST(finds_the_flow)
{
	ck_assert_uint_eq(feed(shapes[_i].datagram), 1);
	expect_key(0, shapes[_i].key);
	ck_assert_uint_eq(all_losses(), 0);
}
END_TEST

/* NX-OS pads a data set with 24 or 36 bytes, and others fill the datagram up to 1408. */
START_TEST(long_padding_is_no_record)
{
	uint8_t bytes[1408] = {0};
	size_t length = datagram_read(NETFLOW("0000 [0101 0005" KEY_FIELDS "]" DATA), bytes);
	size_t set_bytes = 4 + 13, padding = (size_t[]){0, 24, 36}[_i];

	store_be16(bytes + length - set_bytes + 2, set_bytes + padding);
	length = padding ? length + padding : sizeof(bytes);
	ck_assert(feed_bytes(bytes, length, length));
	ck_assert(rig.n_traffic == 1 && all_losses() == 0);
	expect_key(0, ROCE_KEY);
}
END_TEST

START_TEST(frame_section_is_one_packet)
{
	feed(IPFIX(RECORD("0002", "01380002 013bffff", "1000 2a" MACS "0800" ROCE)));
	expect_key(0, ROCE_KEY);
	ck_assert(first->packets == 1 && first->bytes == 4096 && first->header.left == 42);
	feed(IPFIX(RECORD("0002", "019a0002 013b003a", "002a" MACS "0800" ROCE ZEROS16)));
	ck_assert(first->packets == 1 && first->bytes == 42 && first->header.left == 42);
	feed(IPFIX(RECORD("0002", "01990002 013bffff", "0010 2a" MACS "0800" ROCE)));
	ck_assert(first->observed.undecoded && !first->header.left);
}
END_TEST

static const struct {
	const char *datagram;
	int64_t start_ms, end_ms; /* after the export */
} intervals[] = {
	{IPFIX(RECORD("0002", "00960004 00970004", "6553f0f6 6553f0ff")), -10000, -1000},
	{IPFIX(RECORD("0002", "00980008 00990008", "0000018bcfe567ff 0000018bcfe56801")), -1, 1},
	{IPFIX(RECORD("0002", "009a0008 009d0008", "e8fe6f7f80000000 e8fe6f8040000000")), -500,
         250},
	{IPFIX(RECORD("0002", "009e0004 009f0004", "000f4240 000003e8")), -1000, -1},
	{IPFIX(RECORD("0001", "01430008", "0000018bcfe567ff")), -1, -1},
	{NETFLOW("0000 [0101 0002 00160004 00150004] 0101 [fffffc18 00001389]"), -6000, 1},
	{IPFIX(OPTION("0002", "00900001 00a00008", "01 0000018bcfe540f0")
                       RECORD("0002", "00160004 00150004", "000003e8 00002328")),
         -9000, -1000},
};

START_TEST(times)
{
	feed(intervals[_i].datagram);
	ck_assert_uint_eq(first->start_unix_ns,
	                  (EXPORT_S * 1000 + intervals[_i].start_ms) * NS_PER_MS);
	ck_assert_uint_eq(first->end_unix_ns, (EXPORT_S * 1000 + intervals[_i].end_ms) * NS_PER_MS);
}
END_TEST

static const struct {
	const char *datagram;
	uint32_t rate;
} rates[] = {
	{IPFIX(RECORD("0001", "00220004", "00000400")), 1024},
	{IPFIX(OPTION("0003", "012e0004 01310004 01320004", "00000007 00000002 000007ce") SAMPLED),
         1000},
	{IPFIX(OPTION("0003", "012e0004 01350004 01360004", "00000007 00000001 00000100") SAMPLED),
         256},
	{IPFIX(OPTION("0002", "012e0004 01370008", "00000007 3f50624dd2f1a9fc") SAMPLED), 1000},
	{IPFIX(OPTION("0002", "012e0004 01370004", "00000007 3e800000") SAMPLED), 4},
	{IPFIX(OPTION("0002", "012e0004 01370004", "00000007 7fc00000") SAMPLED), 0},
	{IPFIX(OPTION("0002", "012e0004 00220002", "00000008 0100") SAMPLED), 0},
	{IPFIX(OPTION("0002", "000a0004 00220002", "00000065 0100 00000066 0200") SAMPLED), 256},
	{IPFIX(OPTION("0002", "00900004 00220002", "00000001 0100") SAMPLED), 256},
	/* Another domain's options serve until the flow's own has some. */
	{IPFIX_IN("00000000", OPTION("0002", "012e0001 00220002", "07 0100")) IPFIX(SAMPLED), 256},
	{IPFIX(OPTION("0002", "012e0001 00220002", "07 0200")) IPFIX_IN(
		 "00000000", OPTION("0002", "012e0001 00220002", "07 0100")) IPFIX(SAMPLED),
         512},
	/* NetFlow's scopes 1 and 2 are the system and an interface, not bytes and packets. */
	{NETFLOW("0001 [0102 0004 0008 00010004 00300001 00320002 0000] 0102 [c0000201 07 0100 00]"
                 "0000 [0101 0001 00300002] 0101 [0007]"),
         256},
	{NETFLOW("0001 [0102 0004 0004 00020004 00220002 0000] 0102 [00000065 0100 00000066 0200]"
                 "0000 [0101 0001 000a0002] 0101 [0065]"),
         256},
};

START_TEST(sampling_rates)
{
	ck_assert_uint_eq(feed(rates[_i].datagram), 1);
	ck_assert_uint_eq(first->sampling_rate, rates[_i].rate);
}
END_TEST

START_TEST(templates_belong_to_a_domain_and_an_exporter)
{
	feed(IPFIX(TEMPLATE));
	feed(IPFIX_IN("00000004", TEMPLATE6));
	feed(IPFIX(DATA));
	expect_key(0, ROCE_KEY);
	feed(IPFIX_IN("00000004", DATA6));
	expect_key(0, ROCE6_KEY);
	ck_assert_uint_eq(feed(NETFLOW(DATA)), 0);
	rig.arrival.sender.bytes[3]++;
	ck_assert_uint_eq(feed(IPFIX(DATA)), 0);
}
END_TEST

START_TEST(own_port_first_then_the_latest)
{
	feed(IPFIX(TEMPLATE));
	rig.arrival.sender_port = 50001;
	feed(IPFIX(TEMPLATE6));
	rig.arrival.sender_port = 50002;
	feed(IPFIX(DATA6));
	expect_key(0, ROCE6_KEY);
	rig.arrival.sender_port = 50000;
	feed(IPFIX(DATA));
	expect_key(0, ROCE_KEY);
}
END_TEST

START_TEST(redefinition_and_withdrawal)
{
	ck_assert_uint_eq(feed(IPFIX(TEMPLATE DATA TEMPLATE6 DATA6)), 2);
	expect_key(0, ROCE_KEY);
	expect_key(1, ROCE6_KEY);
	ck_assert_uint_eq(feed(IPFIX("0003 [0003 0000]" DATA6)), 1);
	ck_assert_uint_eq(feed(IPFIX("0002 [0101 0000]" DATA)), 0);
	ck_assert_uint_eq(feed(IPFIX(TEMPLATE)), 1);
	expect_key(0, ROCE_KEY);
	ck_assert_uint_eq(feed(IPFIX("0002 [0002 0000]" DATA)), 0);
	ck_assert_uint_eq(feed(IPFIX(TEMPLATE DATA)), 2);
	ck_assert_uint_eq(all_losses(), 0);
}
END_TEST

START_TEST(waiting_sets_are_told)
{
	feed(IPFIX("0102 [01]" DATA DATA));
	ck_assert_uint_eq(telemetry_sets_waiting(rig.telemetry), 3);
	feed(IPFIX(TEMPLATE));
	ck_assert_uint_eq(telemetry_sets_waiting(rig.telemetry), 1);
}
END_TEST

START_TEST(templates_expire)
{
	uint64_t lifetime_ns = TELEMETRY_LIMITS.template_lifetime_ns;

	feed(IPFIX(TEMPLATE));
	rig.arrival.now_ns += lifetime_ns;
	feed(IPFIX(TEMPLATE));
	rig.arrival.now_ns += lifetime_ns;
	ck_assert_uint_eq(feed(IPFIX(DATA)), 1);
	rig.arrival.now_ns++;
	ck_assert_uint_eq(feed(IPFIX(DATA)), 0);
	expect_only_loss(LOSS_TEMPLATE_EXPIRED, 1);
}
END_TEST

START_TEST(data_waits_for_its_template)
{
	feed(IPFIX(DATA));
	feed(IPFIX_IN("00000004", DATA));
	feed(IPFIX(DATA));
	rig.arrival.now_ns += NS_PER_S;
	ck_assert_uint_eq(feed(IPFIX(TEMPLATE)), 2);
	expect_key(1, ROCE_KEY);
	ck_assert(rig.origins[0].arrival.tag == 1 && rig.origins[1].arrival.tag == 3);
	ck_assert_uint_eq(rig.origins[1].arrival.now_ns, NS_PER_S);
	ck_assert_uint_eq(feed(IPFIX(TEMPLATE)), 0);
	rig.arrival.now_ns += TELEMETRY_LIMITS.backlog_wait_ns;
	ck_assert_uint_eq(feed(IPFIX_IN("00000004", TEMPLATE)), 0);
	expect_only_loss(LOSS_TEMPLATE_MISSING, 1);
}
END_TEST

/* Whichever bound is reached, the newest sets survive intact and the rest are counted. */
START_TEST(backlog_is_bounded)
{
	struct telemetry_limits limits = TELEMETRY_LIMITS;
	char text[128];

	limits.backlog_sets = 5;
	limits.backlog_bytes = 1 + _i;
	rig_start_with(limits);
	for (unsigned i = 1; i <= 20; i++) {
		snprintf(text, sizeof(text), IPFIX("0101 [%06x]"), i);
		feed(text);
	}

	unsigned kept = feed(IPFIX("0002 [0101 0001 00020003]"));

	ck_assert_uint_eq(kept, MIN_OF(5, limits.backlog_bytes / 3));
	for (unsigned i = 0; i < kept; i++)
		ck_assert_uint_eq(rig.traffic[i].packets, 21 - kept + i);
	expect_only_loss(LOSS_BACKLOG_EVICTED, 20 - kept);
}
END_TEST

START_TEST(tables_are_bounded)
{
	struct telemetry_limits limits = TELEMETRY_LIMITS;

	limits.templates = limits.options = 2;
	rig_start_with(limits);
	feed(IPFIX(TEMPLATE) IPFIX_IN("00000004", TEMPLATE) IPFIX(TEMPLATE)
	             IPFIX_IN("00000005", TEMPLATE));
	expect_only_loss(LOSS_TEMPLATE_EVICTED, 1);
	ck_assert_uint_eq(feed(IPFIX_IN("00000004", DATA)), 0);
	ck_assert_uint_eq(feed(IPFIX(DATA) IPFIX_IN("00000005", DATA)), 2);
	feed(IPFIX(OPTION("0002", "012e0001 00220002", "07 0100 08 0200") SAMPLED));
	ck_assert(first->sampling_rate == 0 && rig.losses.counts[LOSS_OPTION_EVICTED] == 2);
}
END_TEST

#define TIMES4(text) text text text text
#define TIMES128(text) TIMES4(TIMES4(TIMES4(text text)))

static const struct {
	const char *datagram;
	unsigned n_records;
	enum telemetry_loss loss;
} damaged[] = {
	{IPFIX(DATA "0101 0003 00000000"), 1, LOSS_SET_MALFORMED},
	{IPFIX(DATA "0101 0100" KEY), 1, LOSS_SET_MALFORMED},
	{IPFIX("0004 [01020304]" DATA), 1, LOSS_SET_UNKNOWN},
	{IPFIX(RECORD("0002", "00020001 0052ffff", "01 0161 01 0561")), 1, LOSS_RECORD_MALFORMED},
	{IPFIX("0002 [00ff 0001 00020001]" DATA), 1, LOSS_TEMPLATE_MALFORMED},
	/* The old template must not read the data of a new one that was refused. */
	{IPFIX("0002 [0101 0006" KEY_FIELDS "]" DATA), 0, LOSS_TEMPLATE_MALFORMED},
	{IPFIX("0002 [0101 0001 00020000]" DATA), 0, LOSS_TEMPLATE_MALFORMED},
	{IPFIX("0002 [0101 0002 0052fffe 0053fffe]" DATA), 0, LOSS_TEMPLATE_MALFORMED},
	{IPFIX("0002 [0101 0081 00020001" TIMES128("0052ffff") "]" DATA), 0,
         LOSS_TEMPLATE_TOO_WIDE},
};

START_TEST(damage_is_counted)
{
	feed(IPFIX(TEMPLATE));
	ck_assert_uint_eq(feed(damaged[_i].datagram), damaged[_i].n_records);
	expect_only_loss(damaged[_i].loss, 1);
}
END_TEST

START_TEST(other_traffic)
{
	struct random random = {3};
	uint8_t bytes[1500];

	/* DNS queries whose ids are 9 and 10, and a right version before mostly zeros. */
	ck_assert(!offer("0009 0100 0001 0000 0000 0000 076578616d706c65 03636f6d00 0001 0001"));
	ck_assert(!offer(
		"000a 0020 0001 0000 0000 0000 076578616d706c65 03636f6d00 0001 0001 000000"));
	ck_assert(!offer("0009 ffff 00000011 00000001" ZEROS16 ZEROS16));
	ck_assert(!offer("000a 0020 00000011 00000001" ZEROS16 ZEROS16));
	for (unsigned i = 0; i < MUTATIONS; i++) {
		size_t length = 20 + random_below(&random, sizeof(bytes) - 20);

		for (size_t at = 0; at < length; at++)
			bytes[at] = random_next(&random);
		store_be32(bytes, (uint32_t[]){5, 9 << 16 | 1, 10 << 16 | length}[i % 3]);
		if (i % 3 == 0)
			store_be32(bytes + 4, 1);
		feed_bytes(bytes, length, length);
		if (rig.n_traffic || rig.n_counters)
			ck_abort_msg("noise %u gave a record", i);
	}
	/* Noise behind a right version passes for a data set once in 65,536 times. */
	telemetry_expire(rig.telemetry, UINT64_MAX);
	ck_assert_uint_le(all_losses(), 2);
}
END_TEST

START_TEST(cut_anywhere)
{
	expect_clean_cuts(rich[_i], 2);
}
END_TEST

START_TEST(mutations)
{
	rig_start_with((struct telemetry_limits){8, 8, 8, 512, 20 * NS_PER_S, 10 * NS_PER_S, 8});
	feed_mutations(rich[_i], 2);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, rig_start, rig_stop);
	tcase_add_test(tests, flow);
	tcase_add_test(tests, totals_are_marked);
	tcase_add_loop_test(tests, finds_the_flow, 0, ARRAY_SIZE(shapes));
	tcase_add_loop_test(tests, long_padding_is_no_record, 0, 3);
	tcase_add_test(tests, frame_section_is_one_packet);
	tcase_add_loop_test(tests, times, 0, ARRAY_SIZE(intervals));
	tcase_add_loop_test(tests, sampling_rates, 0, ARRAY_SIZE(rates));
	tcase_add_test(tests, templates_belong_to_a_domain_and_an_exporter);
	tcase_add_test(tests, own_port_first_then_the_latest);
	tcase_add_test(tests, redefinition_and_withdrawal);
	tcase_add_test(tests, waiting_sets_are_told);
	tcase_add_test(tests, templates_expire);
	tcase_add_test(tests, data_waits_for_its_template);
	tcase_add_loop_test(tests, backlog_is_bounded, 0, 20);
	tcase_add_test(tests, tables_are_bounded);
	tcase_add_loop_test(tests, damage_is_counted, 0, ARRAY_SIZE(damaged));
	tcase_add_test(tests, other_traffic);
	tcase_add_loop_test(tests, cut_anywhere, 0, ARRAY_SIZE(rich));
	tcase_add_loop_test(tests, mutations, 0, ARRAY_SIZE(rich));
}
