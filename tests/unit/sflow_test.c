#include "tests/unit/export.h"
#include "tests/unit/sflow_literals.h"

static const struct telemetry_traffic *const first = &rig.traffic[0];

START_TEST(flow_sample)
{
	ck_assert_uint_eq(feed(ONE FLOW), 1);
	expect_key(0, ROCE_KEY);
	ck_assert(first->kind == TRAFFIC_SAMPLE && !first->dropped);
	ck_assert_uint_eq(first->has, HAS_PACKETS | HAS_BYTES);
	ck_assert(first->packets == 1 && first->bytes == 4096 && first->sampling_rate == 4096);
	ck_assert(first->in_index == 101 && first->out_index == 102 && first->source_index == 101);
	ck_assert(first->sequence == 9 && first->pool == 8192 && first->missed == 3);
	ck_assert(first->header.left == 42 && first->header_layer == LAYER_ETHERNET);
	ck_assert(first->observed.ttl == 63 && first->observed.dscp == 26);
	ck_assert_uint_eq(load_be32(rig.origins[0].exporter.bytes), 0xc612ff01);
	ck_assert(rig.origins[0].domain == 7 && rig.origins[0].sequence == 100);
	ck_assert(rig.origins[0].uptime_ms == 1000 && all_losses() == 0);
}
END_TEST

START_TEST(agent_is_ipv6_or_unknown)
{
	feed("00000005 00000002 20010db8000000000000000000000009 00000000 00000001 00000002 "
	     "00000001" FLOW);
	ck_assert(rig.origins[0].exporter.version == 6 && rig.origins[0].exporter.bytes[15] == 9);
	feed("00000005 00000000 00000000 00000001 00000002 00000001" FLOW);
	ck_assert_mem_eq(&rig.origins[0].exporter, &rig.arrival.sender, sizeof(struct ip_address));
}
END_TEST

START_TEST(expanded_sample_keeps_a_wide_index)
{
	feed(ONE "00000003 (00000009 00000000 01000065 00001000 00002000 00000000 "
	         "00000000 00007149 00000000 4ca40191 00000001" HEADER ")");
	expect_key(0, ROCE_KEY);
	ck_assert(first->in_index == 29001 && first->out_index == 1285816721);
	ck_assert_uint_eq(first->source_index, 0x01000065);
}
END_TEST

START_TEST(outputs_that_are_no_port)
{
	feed(TWO "00000001 (" FLOW_HEAD "3fffffff 40000102 00000000) "
	         "00000001 (" FLOW_HEAD "00000065 80000007 00000000)");
	ck_assert(!first->in_index && !first->out_index);
	ck_assert(first->dropped && first->drop_reason == 258 && first->observed.undecoded);
	ck_assert(!rig.traffic[1].out_index && !rig.traffic[1].dropped);
}
END_TEST

static const struct {
	const char *datagram, *key;
} packets[] = {
#define SAMPLE_OF(record) ONE FLOW_WITH("00000001", record)
	{SAMPLE_OF(HEADER_OF("0000000b", ROCE, "")), ROCE_KEY},
	{SAMPLE_OF(HEADER_OF("0000000c", ROCE6, "")), ROCE6_KEY},
	{SAMPLE_OF(HEADER_OF("0000000d", "00010140" ROCE, "")), ROCE_KEY},
	{SAMPLE_OF(HEADER_OF("00000001", MACS "88a80001 81000002 86dd" ROCE6, "0000")), ROCE6_KEY},
	{SAMPLE_OF(HEADER_OF("00000001", MACS "8847 00010040 00020140" ROCE6, "0000")), ROCE6_KEY},
	{SAMPLE_OF(HEADER_OF("00000001", MACS "8847 00020140 00000000" MACS "0800" ROCE, "")),
         ROCE_KEY},
	{SAMPLE_OF(HEADER_OF("00000001", MACS "8864 11000001001e 0021" ROCE, "0000")), ROCE_KEY},
	{SAMPLE_OF(HEADER_OF("00000001", MACS "0024 aaaa03000000 0800" ROCE, "0000")), ROCE_KEY},
	{SAMPLE_OF(IPV4_SUMMARY), ROCE_KEY},
	{SAMPLE_OF("00000004 (00000200 00000011" ADDRESSES6 "0000edd1 000012b7 00000000 00000000)"),
         ROCE6_KEY},
	/* The header outranks a summary, unless it ends before the addresses. */
	{ONE FLOW_WITH("00000002", IPV4_SUMMARY HEADER_OF("0000000c", ROCE6, "")), ROCE6_KEY},
	{ONE FLOW_WITH("00000002", HEADER_OF("0000000c", ROCE6, "") IPV4_SUMMARY), ROCE6_KEY},
	{ONE FLOW_WITH("00000002", IPV4_SUMMARY HEADER_OF("00000001", MACS "08004568", "")),
         ROCE_KEY},
	/* A vendor's record 1, and padding that the record's length leaves out. */
	{ONE FLOW_WITH("00000002", "0113d001 (00000001)" HEADER), ROCE_KEY},
	{ONE FLOW_WITH("00000002", "000003ff (010203)00" HEADER), ROCE_KEY},
};

START_TEST(finds_the_packet)
{
	ck_assert_uint_eq(feed(packets[_i].datagram), 1);
	expect_key(0, packets[_i].key);
	ck_assert_uint_eq(all_losses(), 0);
}
END_TEST

START_TEST(header_ends_inside_a_segment_list)
{
	feed(SAMPLE_OF(HEADER_OF("0000000c",
	                         "66800000 01002b3f" ADDRESSES6 "11100400 00000000 20010db8", "")));
	ck_assert(!first->observed.undecoded && first->observed.destination.bytes[15] == 2);
	ck_assert(first->observed.protocol == IPPROTO_ROUTING && !first->observed.has_ports);
	ck_assert_uint_eq(first->observed.claimed_bytes, 296);
}
END_TEST

START_TEST(queue_records_follow_an_odd_header)
{
	feed(ONE FLOW_WITH("00000004",
	                   HEADER_OF("00000001", MACS "0800" ROCE "ff", "00") QUEUE_RECORDS));
	ck_assert_uint_eq(first->header.left, 43);
	ck_assert_uint_eq(first->has, HAS_PACKETS | HAS_BYTES | HAS_QUEUE | HAS_QUEUE_DEPTH |
	                                      HAS_TRANSIT_DELAY);
	ck_assert(first->queue == 3 && first->transit_delay_ns == 1234 &&
	          first->queue_depth_bytes == 0);
}
END_TEST

START_TEST(drop_beside_a_sample)
{
	ck_assert_uint_eq(feed(TWO DROP_WITH("00000001", HEADER) FLOW), 2);
	expect_key(0, ROCE_KEY);
	ck_assert(first->kind == TRAFFIC_DROP && first->dropped && first->drop_reason == 259);
	ck_assert(first->in_index == 101 && first->out_index == 102);
	ck_assert(first->sampling_rate == 0 && first->missed == 3);
	ck_assert_int_eq(rig.traffic[1].kind, TRAFFIC_SAMPLE);
}
END_TEST

START_TEST(trap_outranks_the_kernel)
{
	feed(ONE DROP_WITH("00000002", LINUX_REASON FUNCTION));
	ck_assert_str_eq(rig.cause, "QDISC_DROP");
	ck_assert_str_eq(rig.place, "tx_drop");
	feed(ONE DROP_WITH("00000003", FUNCTION TRAP LINUX_REASON));
	ck_assert_str_eq(rig.cause, "tail_drop");
	ck_assert_str_eq(rig.place, "buffer");
}
END_TEST

START_TEST(counters_in_any_order)
{
	static const uint64_t expected[PORT_COUNTER_COUNT] = {
		400000000000, 0x100000001, 2, 3, 0,  5,  6,  7,  8,  9,  10, 11, 12,
		13,           1,           2, 9, 10, 11, 12, 13, 21, 22, 23, 24, 25};
	const struct telemetry_counters *counters = &rig.counters;

	feed(ONE COUNTERS_WITH("00000004", ETHERNET PFC PORT_NAME INTERFACE));
	ck_assert_mem_eq(counters->values, expected, sizeof(expected));
	ck_assert_uint_eq(counters->known,
	                  (1U << PORT_COUNTER_COUNT) - 1 - (1U << PORT_IN_BROADCAST));
	ck_assert(counters->values[PORT_FCS_ERRORS] == 2 &&
	          counters->values[PORT_PFC_RECEIVED] == 22);
	ck_assert(counters->index == 101 && counters->admin_up && !counters->oper_up);
	ck_assert_str_eq(rig.port_name, "swp1");
}
END_TEST

START_TEST(optical_lanes)
{
	const struct optics *optics = &rig.counters.optics;

	feed(ONE "00000004 (00000009 00000000 00000065 00000001" OPTICS ")");
	ck_assert(rig.counters.index == 101 && rig.counters.has_optics && !rig.counters.has_status);
	ck_assert(optics->module == 17 && optics->supply_mv == 3300 &&
	          optics->temperature_mc == -5000);
	ck_assert_uint_eq(optics->n_lanes, 2);
	ck_assert(optics->lanes[1].index == 4 && optics->lanes[1].bias_ua == 6000);
	ck_assert(optics->lanes[1].tx_power_uw == 800 && optics->lanes[1].rx_power_uw == 700);
	feed(ONE COUNTERS_WITH(
		"00000001",
		OPTICS_WITH("00000011",
	                    FOUR_LANES FOUR_LANES FOUR_LANES FOUR_LANES LANE("00000011"))));
	ck_assert_uint_eq(optics->n_lanes, OPTICS_LANES_MAX);
	expect_only_loss(LOSS_LANES_OMITTED, 1);
}
END_TEST

START_TEST(sample_lengths_rule)
{
	/* Spare bytes at the end of a sample, and a last sample that claims four more than it has.
	 */
	ck_assert_uint_eq(feed(TWO FLOW_WITH("00000001", HEADER "00000001") FLOW), 2);
	expect_key(1, ROCE_KEY);
	ck_assert_uint_eq(
		feed(ONE "00000001 00000068" FLOW_HEAD "00000065 00000066 00000001" HEADER), 1);
	expect_key(0, ROCE_KEY);
	ck_assert_uint_eq(all_losses(), 0);
}
END_TEST

static const struct {
	const char *datagram;
	enum telemetry_loss loss;
} damaged[] = {
	{TWO "0113d001 (00000001)" FLOW, LOSS_SAMPLE_UNKNOWN},
	{TWO FLOW_WITH("ffffffff", HEADER) FLOW, LOSS_SAMPLE_MALFORMED},
	{TWO FLOW_WITH("00000001", "00000001 fffffffc") FLOW, LOSS_SAMPLE_MALFORMED},
	{AGENT "ffffffff" FLOW, LOSS_SAMPLE_MALFORMED},
	{ONE FLOW_WITH("00000002",
                       "00000001 (00000001 00000040 00000004 00000080 0000)0000" HEADER),
         LOSS_RECORD_MALFORMED},
	{ONE FLOW_WITH("00000002", "00000410 ()" HEADER), LOSS_RECORD_MALFORMED},
	{TWO FLOW COUNTERS_WITH("00000001", "00000001 (00000065)"), LOSS_RECORD_MALFORMED},
	{TWO FLOW COUNTERS_WITH("00000001", OPTICS_WITH("ffffffff", "")), LOSS_RECORD_MALFORMED},
};

START_TEST(damage_spares_the_rest)
{
	feed(damaged[_i].datagram);
	ck_assert_uint_eq(rig.n_traffic, 1);
	expect_key(0, ROCE_KEY);
	ck_assert(!(first->has & HAS_QUEUE_DEPTH) && !rig.counters.known &&
	          !rig.counters.has_optics);
	expect_only_loss(damaged[_i].loss, 1);
}
END_TEST

static const char *const strangers[] = {
	/* NetFlow v5, sFlow v4, and an RPC call and reply whose transaction is 5. */
	"00050001 00000001 00000002 00000003 00000004 00000000" ADDRESSES4 "00000000 00010002",
	"00000004 00000001 c612ff01 00000007 00000064 000003e8 00000001" FLOW,
	"00000005 00000000 00000002 000186a3 00000003 00000001 00000001 (00000000) 00000000 "
	"00000000",
	"00000005 00000001 00000000 00000000 00000000 00000000 00000001 00000000 00000000",
	ONE "00000001 00001000 00000000",
};

START_TEST(other_traffic)
{
	ck_assert(!offer(strangers[_i]));
	ck_assert_uint_eq(rig.n_traffic + rig.n_counters + all_losses(), 0);
}
END_TEST

START_TEST(cut_anywhere)
{
	expect_clean_cuts(EVERYTHING, 3);
}
END_TEST

START_TEST(mutations)
{
	feed_mutations(EVERYTHING, 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, rig_start, rig_stop);
	tcase_add_test(tests, flow_sample);
	tcase_add_test(tests, agent_is_ipv6_or_unknown);
	tcase_add_test(tests, expanded_sample_keeps_a_wide_index);
	tcase_add_test(tests, outputs_that_are_no_port);
	tcase_add_loop_test(tests, finds_the_packet, 0, ARRAY_SIZE(packets));
	tcase_add_test(tests, queue_records_follow_an_odd_header);
	tcase_add_test(tests, header_ends_inside_a_segment_list);
	tcase_add_test(tests, drop_beside_a_sample);
	tcase_add_test(tests, trap_outranks_the_kernel);
	tcase_add_test(tests, counters_in_any_order);
	tcase_add_test(tests, optical_lanes);
	tcase_add_test(tests, sample_lengths_rule);
	tcase_add_loop_test(tests, damage_spares_the_rest, 0, ARRAY_SIZE(damaged));
	tcase_add_loop_test(tests, other_traffic, 0, ARRAY_SIZE(strangers));
	tcase_add_test(tests, cut_anywhere);
	tcase_add_test(tests, mutations);
}
