/* Flow records from a few frames each. */
#include <stdio.h>

#include "tests/unit/flow_rig.h"
#include "tests/unit/literals.h"

#define WRITE_FIRST 0x06
#define WRITE_MIDDLE 0x07
#define WRITE_LAST 0x08
#define SEND_ONLY 0x04
#define ACK 0x11

static const struct ip_fields a_to_b = {.source = HOST_A, .destination = HOST_B, .ttl = 64};

static void start(void)
{
	rig_start(64, 1024);
}

static struct frame over_ip(struct frame frame, struct ip_fields ip)
{
	frame_push_ip(&frame, IPPROTO_UDP, ip);
	return frame;
}

static struct frame roce(uint8_t opcode, uint32_t psn, uint32_t payload_bytes, uint32_t extension)
{
	return over_ip(frame_roce((struct roce_fields){opcode, 7, psn, payload_bytes, extension}),
	               a_to_b);
}

static struct frame udp(uint16_t source_port, struct ip_fields ip)
{
	struct frame frame = {.wire_bytes = 100};

	frame_push_udp(&frame, source_port, 53);
	return over_ip(frame, ip);
}

static void feed_copy(struct frame frame, struct copy_fields copy)
{
	frame_mirror(&frame, copy);
	rig_feed(frame);
}

static void feed_sends(const uint32_t *psns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		rig_feed(roce(SEND_ONLY, psns[i], 100, 0));
}

START_TEST(a_literal_write_is_read)
{
	uint8_t bytes[64];
	size_t length = hex_read("456b0044 00014000 40110000 0a000001 0a000002 c00012b7 00300000"
	                         "0a30ffff 80123456 80abcdef 0000000000001000 00000009 00000005",
	                         bytes);

	ingest_packet(rig.ingest, cursor_over(bytes, length), ETHER_IPV4, 5);

	const struct flow_record *record = rig_records(1);

	ck_assert_uint_eq(record->key.selector, 0x123456);
	ck_assert_count(record, BYTES, 68);
	ck_assert_count(record, GOODPUT_BYTES, 5);
	ck_assert_count(record, ECN_MARKS, 1);
	ck_assert(record->feed == FEED_DIRECT && !record->estimated && record->n_hops == 0);
}

START_TEST(roce_is_keyed_by_queue_pair_and_the_rest_by_ports)
{
	struct frame cnp = roce(0x81, 0, 16, 0);

	store_be16(frame_bytes(&cnp) + IPV4_BYTES, 0);
	rig_feed(roce(SEND_ONLY, 1, 10, 0));
	rig_feed(cnp);
	rig_feed(cnp);
	rig_feed(over_ip(frame_roce((struct roce_fields){.opcode = SEND_ONLY, .qp = 8}), a_to_b));
	rig_feed(udp(1, a_to_b));
	rig_feed(udp(2, a_to_b));
	rig_feed(udp(2, (struct ip_fields){.source = HOST_A, .destination = HOST_B, .v6 = true}));

	const struct flow_record *records = rig_records(5);

	ck_assert_count(&records[0], PACKETS, 3);
	ck_assert_count(&records[0], CNPS, 2);
	ck_assert_count(&records[0], RETRANSMISSIONS, 0);
	ck_assert_uint_eq(records[3].key.selector, 2 << 16 | 53);
	ck_assert_count(&records[4], BYTES, 148);
}

static struct frame wrap(struct frame frame, enum tunnel_kind kind, bool v6)
{
	struct ip_fields outer = {.source = 11, .destination = 12, .ttl = 30, .ecn = 3, .v6 = v6};

	if (kind == TUNNEL_IPIP) {
		frame_push_ip(&frame, frame.ether_type == ETHER_IPV6 ? IPPROTO_IPV6 : IPPROTO_IPIP,
		              outer);
		return frame;
	}
	frame_push_tag(&frame, ETHER_VLAN, 5);
	frame_push_ethernet(&frame);
	frame_push(&frame, kind == TUNNEL_GENEVE ? 8 : 0);
	frame_push32(&frame, 4242 << 8);
	frame_push32(&frame, kind == TUNNEL_GENEVE ? 2 << 24 | GRE_BRIDGED : 8 << 24);
	frame_push_udp(&frame, 1, kind == TUNNEL_GENEVE ? GENEVE_PORT : VXLAN_PORT);
	return over_ip(frame, outer);
}

START_TEST(a_packet_is_the_same_inside_a_tunnel)
{
	enum tunnel_kind kind = TUNNEL_VXLAN + _i / 4;
	struct ip_fields ip = a_to_b;

	ip.v6 = _i & 1;

	struct frame frame =
		over_ip(frame_roce((struct roce_fields){SEND_ONLY, 7, 1, 1000, 0}), ip);

	feed_copy(wrap(frame, kind, _i & 2), (struct copy_fields){.exporter = 102});
	feed_copy(frame, (struct copy_fields){.exporter = 101});

	const struct flow_record *record = rig_records(1);

	ck_assert_count(record, PACKETS, 1);
	ck_assert_count(record, BYTES, ip.v6 ? 1064 : 1044);
	ck_assert_count(record, ECN_MARKS, 1);
	ck_assert_uint_eq(record->underlay.kind, kind);
	ck_assert_uint_eq(record->underlay.destination[_i & 2 ? 15 : 3], 12);
	ck_assert_uint_eq(record->underlay.vni, kind == TUNNEL_IPIP ? 0 : 4242);
	ck_assert_uint_eq(record->hops[0].exporter.bytes[3], 101);
}

START_TEST(the_path_is_in_ttl_order_with_its_delays)
{
	static const unsigned arrival_order[] = {1, 2, 0};
	struct ip_fields ip = a_to_b;

	for (unsigned i = 0; i < 3; i++) {
		unsigned hop = arrival_order[i];

		ip.ttl = 64 - hop;
		feed_copy(udp(1, ip), (struct copy_fields){.exporter = 100 + hop,
		                                           .clock_ns = 5000 + 700 * hop});
	}

	const struct flow_record *record = rig_records(1);

	ck_assert_count(record, PACKETS, 1);
	ck_assert_uint_eq(record->n_hops, 3);
	for (unsigned hop = 0; hop < 3; hop++) {
		ck_assert_uint_eq(record->hops[hop].exporter.bytes[3], 100 + hop);
		ck_assert_int_eq(record->hops[hop].delay_ns, 700L * hop);
		ck_assert_uint_eq(record->hops[hop].clock, HOP_SWITCH_CLOCK);
	}
}

START_TEST(identical_packets_count_as_often_as_one_switch_saw_them)
{
	for (unsigned i = 0; i < 1000; i++)
		for (unsigned exporter = 1; exporter <= 3; exporter++)
			if (exporter == 2 || i % 7)
				feed_copy(udp(1, a_to_b),
				          (struct copy_fields){.exporter = exporter});
	ck_assert_count(rig_records(1), PACKETS, 1000);
}

START_TEST(two_ports_of_one_switch_make_no_retransmission)
{
	for (uint32_t port = 1; port <= 2; port++)
		feed_copy(roce(SEND_ONLY, 1, 8, 0),
		          (struct copy_fields){.exporter = 1, .sequence = port, .port = port});
	ck_assert_count(rig_records(1), PACKETS, 1);
}

START_TEST(first_and_last_packets_tell_messages)
{
	rig_feed(roce(WRITE_FIRST, 0xfffffe, 1024, 4100));
	rig.now_ns += 9 * NS_PER_US;
	rig_feed(roce(WRITE_LAST, 2, 4, 0));
	rig_feed(roce(0x00, 3, 1024, 0));
	rig_feed(roce(0x02, 13, 1, 0));
	/* The last of this message and the first of the next go unseen. */
	rig_feed(roce(WRITE_FIRST, 14, 1024, 2048));
	rig_feed(roce(WRITE_LAST, 17, 1024, 0));

	const struct flow_record *record = rig_records(1);

	ck_assert_count(record, MESSAGES, 3);
	ck_assert_count(record, MESSAGE_BYTES, 4100 + 10241 + 2048);
	ck_assert_count(record, RETRANSMISSIONS, 0);
	ck_assert_uint_eq(record->completions.count, 2);
	ck_assert_uint_eq(record->completions.longest_ns, 10 * NS_PER_US);
	ck_assert_uint_eq(record->completions.total_ns, 11 * NS_PER_US);
}

START_TEST(acknowledgements_alone_tell_progress)
{
	rig_feed(roce(ACK, 0xfffff0, 0, 0x1f000005));
	rig_feed(roce(ACK, 0x10, 0, 0x05000008));
	rig_feed(roce(ACK, 0x11, 0, 0x60000008));
	rig_feed(roce(ACK, 0x11, 0, 0x2e000008));

	const struct flow_record *record = rig_records(1);

	ck_assert_count(record, ACKS, 2);
	ck_assert_count(record, NAKS, 2);
	ck_assert_count(record, ACKED_PACKETS, 32);
	ck_assert_count(record, ACKED_MESSAGES, 3);
}

static const struct {
	uint32_t psns[8];
	unsigned count, retransmissions, reordered;
} orders[] = {
	{{1, 2, 4, 5}, 4, 0, 0},
	{{1, 3, 2, 4}, 4, 0, 1},
	{{1, 2, 3, 2, 3, 4}, 6, 2, 0},
	{{1, 3, 4, 2, 3, 4}, 6, 3, 0}, /* 2 was dropped before it was seen */
	{{1, 4, 2, 3, 4}, 5, 3, 0},
	{{1, 2, 1, 4, 2, 3}, 6, 2, 1},
	{{1, 2, 4, 1, 2, 3, 4}, 7, 4, 0}, /* the first copy of 3 was lost */
	{{0xffffff, 0, 0xffffff, 0, 1}, 5, 2, 0},
	{{1, 500, 1, 250}, 4, 1, 1},
	{{0x700000, 5, 6}, 3, 0, 0}, /* the queue pair was made anew */
};

START_TEST(orders_of_psns_are_told_apart)
{
	feed_sends(orders[_i].psns, orders[_i].count);

	const struct flow_record *record = rig_records(1);

	ck_assert_count(record, RETRANSMISSIONS, orders[_i].retransmissions);
	ck_assert_count(record, REORDERED, orders[_i].reordered);
}

START_TEST(a_retransmission_is_known_after_its_original_is_forgotten)
{
	rig_start(64, 64);
	for (uint32_t psn = 0; psn < 2000; psn++)
		rig_feed(roce(SEND_ONLY, psn % 1000, 100, 0));

	const struct flow_record *record = rig_records(1);

	ck_assert_count(record, RETRANSMISSIONS, 1000);
	ck_assert_count(record, GOODPUT_BYTES, 100000);
}

START_TEST(datagrams_have_no_sequence)
{
	rig_feed(roce(0x64, 1, 256, 0));
	rig_feed(roce(0x64, 1, 256, 0));

	const struct flow_record *record = rig_records(1);

	ck_assert_count(record, RETRANSMISSIONS, 0);
	ck_assert_count(record, GOODPUT_BYTES, 512);
}

START_TEST(a_trimmed_packet_counts_once_at_its_full_length)
{
	struct uet_fields uet = {.type = 2, .context = 5, .psn = 9, .message_flags = 3};
	struct ip_fields trimmed = {HOST_A, HOST_B, .ttl = 63, .dscp = TRIMMED_DSCP};

	feed_copy(over_ip(frame_uet(uet), trimmed), (struct copy_fields){.exporter = 2});
	uet.payload_bytes = 4000;
	feed_copy(over_ip(frame_uet(uet), a_to_b), (struct copy_fields){.exporter = 1});
	uet.flags = 0x10;
	uet.entropy = 77;
	feed_copy(over_ip(frame_uet(uet), a_to_b), (struct copy_fields){.exporter = 1});
	uet = (struct uet_fields){.type = 10, .context = 6, .code = 1, .flags = 0x20};
	rig_feed(over_ip(frame_uet(uet), a_to_b));

	const struct flow_record *records = rig_records(2);

	ck_assert(records[0].key.transport == FLOW_UET && records[0].key.selector == 5);
	ck_assert_count(&records[0], BYTES, 2UL * 4084);
	ck_assert_count(&records[0], TRIMMED, 1);
	ck_assert_count(&records[0], RETRANSMISSIONS, 1);
	ck_assert_count(&records[0], GOODPUT_BYTES, 4000);
	ck_assert_count(&records[1], TRIM_NAKS, 1);
	ck_assert_count(&records[1], ECN_ECHOES, 1);
}

START_TEST(uet_runs_directly_on_ip)
{
	struct frame frame =
		frame_uet((struct uet_fields){.type = 2, .context = 5, .payload_bytes = 64});

	frame.length -= UDP_BYTES - UET_ENTROPY_BYTES;
	frame.wire_bytes -= UDP_BYTES - UET_ENTROPY_BYTES;
	frame_push_ip(&frame, 253, a_to_b);
	rig_feed(frame);
	ck_assert_count(rig_records(1), GOODPUT_BYTES, 64);
}

START_TEST(the_worst_csig_reading_stays)
{
	static const unsigned signals[] = {9, 4, 20};

	for (unsigned i = 0; i < 3; i++) {
		struct frame compact = udp(1, a_to_b), wide = compact;

		frame_push_tag(&compact, CSIG_COMPACT, signals[i] << 7 | (i + 1) << 1);
		rig_feed(compact);
		frame_push32(&wide, signals[i] << 24 | ETHER_IPV4);
		frame_push32(&wide, (1000 + i) << 17 | CSIG_QUEUE << 12 | 1);
		wide.ether_type = CSIG_WIDE;
		rig_feed(wide);
	}

	const struct csig *worst = rig_records(1)->bottlenecks;

	ck_assert(worst[CSIG_BANDWIDTH].signal == 4 && worst[CSIG_BANDWIDTH].locator == 2);
	ck_assert(worst[CSIG_QUEUE].signal == 256 + 20 && worst[CSIG_QUEUE].locator == 1002);
	ck_assert(!worst[CSIG_DELAY].present);
}

static void feed_sflow(struct frame frame, uint32_t agent, uint32_t rate)
{
	uint32_t held = frame.length;
	const uint32_t words[] = {5,    1,         agent, 0,
	                          1,    1,         1, /* the datagram */
	                          1,    56 + held, 1,     3,
	                          rate, 0,         0,     3,
	                          4,    1, /* its sample */
	                          1,    16 + held, 11,    frame.wire_bytes,
	                          0,    held};

	frame.wire_bytes = held;
	for (size_t i = ARRAY_SIZE(words); i--;)
		frame_push32(&frame, words[i]);
	frame_push_udp(&frame, 1, 6343);
	rig_feed(over_ip(frame, (struct ip_fields){.source = 200, .destination = 1}));
}

static const struct flow_record *find_roce(const struct flow_record *records)
{
	return &records[records[0].key.transport != FLOW_ROCE];
}

START_TEST(samples_give_estimates_until_whole_packets_come)
{
	for (uint32_t agent = 1; agent <= 2; agent++) {
		feed_sflow(roce(WRITE_MIDDLE, 5, 1000, 0), agent, 512);
		feed_sflow(roce(WRITE_MIDDLE, 5, 1000, 0), agent, 512);
	}

	const struct flow_record *record = find_roce(rig_records(2));

	ck_assert(record->estimated && record->feed == FEED_SFLOW && record->samples == 4);
	ck_assert_count(record, PACKETS, 1024);
	ck_assert_count(record, BYTES, 1024UL * 1044);
	ck_assert_count(record, GOODPUT_BYTES, 1024000);
	ck_assert(!(record->known >> COUNT_RETRANSMISSIONS & 1) && record->n_hops == 2);

	feed_sflow(roce(WRITE_MIDDLE, 5, 1000, 0), 1, 512);
	rig_feed(roce(WRITE_MIDDLE, 6, 1000, 0));
	record = find_roce(rig_records(2));
	ck_assert(!record->estimated && record->estimated_packets == 512);
	ck_assert_count(record, PACKETS, 1);
}

/* An IPFIX record with a rate of 10, whose counts are deltas or totals. */
static void feed_export(bool totals, uint32_t packets, uint32_t start_s)
{
	uint8_t bytes[DATAGRAM_MAX];
	char text[256];

	snprintf(text, sizeof(text),
	         "000a [6553f100 00000000 00000003 0002 [0101 0006 00080004 000c0004 00220001 %s "
	         "00960004] 0101 [" ADDRESSES4 "0a %08x %08x %08x]]",
	         totals ? "00560004 00550004" : "00020004 00010004", packets, 100 * packets,
	         start_s);

	size_t length = datagram_read(text, bytes);

	ck_assert(ingest_datagram(rig.ingest, &(struct telemetry_arrival){.sender.version = 4},
	                          cursor_over(bytes, length), length));
}

START_TEST(exports_add_up_unless_they_are_totals)
{
	feed_export(_i, 3, 1000);
	feed_export(_i, 4, 1000);

	const struct flow_record *record = rig_records(1);

	ck_assert(record->estimated && !record->unscaled && record->known == 3);
	ck_assert_count(record, BYTES, _i ? 4000 : 7000);
	feed_export(_i, 9, 1000);
	ck_assert_count(rig_records(1), PACKETS, _i ? 50 : 90);
	/* The flow ends and another takes its key, twice. */
	feed_export(_i, 2, 1000);
	feed_export(_i, 6, 1060);
	ck_assert_count(rig_records(1), PACKETS, 80);
}

START_TEST(a_fragmented_copy_is_one_packet)
{
	struct frame whole = roce(WRITE_FIRST, 1, 1024, 2048);

	frame_mirror(&whole, (struct copy_fields){.exporter = 1});
	for (unsigned part = 2; part--;) {
		uint32_t length = part ? whole.length - IPV4_BYTES - 24 : 24;
		struct frame fragment = {0};

		memcpy(frame_push(&fragment, length), frame_bytes(&whole) + IPV4_BYTES + 24 * part,
		       length);
		frame_push_ip(&fragment, IPPROTO_GRE, a_to_b);
		store_be16(frame_bytes(&fragment) + 6, part ? 24 / 8 : 0x2000);
		rig_feed(fragment);
	}
	ck_assert_count(rig_records(1), MESSAGE_BYTES, 2048);
}

START_TEST(sweeps_end_intervals_and_forget_the_idle)
{
	rig_feed(roce(SEND_ONLY, 1, 8, 0));
	meter_sweep(rig.meter, rig.now_ns, 64);
	ck_assert_uint_eq(rig.n_records, 0);
	meter_sweep(rig.meter, rig.now_ns += NS_PER_S, 64);
	ck_assert(rig.n_records == 1 && rig.records[0].ending == ENDING_INTERVAL);
	ck_assert_uint_eq(rig.records[0].made_ns - rig.records[0].last_ns, NS_PER_S);

	rig_feed(roce(SEND_ONLY, 1, 8, 0));
	meter_sweep(rig.meter, rig.now_ns + 5 * NS_PER_S, 64);
	ck_assert(rig.n_records == 2 && rig.records[1].ending == ENDING_IDLE);
	ck_assert_count(&rig.records[1], PACKETS, 1);
	ck_assert_count(&rig.records[1], RETRANSMISSIONS, 1);
	ck_assert_uint_eq(meter_counters(rig.meter).live, 0);
}

START_TEST(a_full_table_keeps_the_busy_flow_and_loses_no_packet)
{
	for (uint16_t port = 1; port <= 5000; port++) {
		rig_feed(udp(0, a_to_b));
		rig_feed(udp(port, a_to_b));
	}
	meter_sweep(rig.meter, rig.now_ns, 0);
	ck_assert_count(rig_records(64), PACKETS, 5000);
	ck_assert_uint_eq(rig.packets, 10000);
	ck_assert_uint_eq(meter_counters(rig.meter).evicted, 5001 - 64);
}

START_TEST(too_long_a_path_is_cut_and_says_so)
{
	for (uint32_t exporter = 1; exporter <= FLOW_HOPS_MAX + 3; exporter++)
		feed_copy(udp(1, a_to_b), (struct copy_fields){.exporter = exporter});

	const struct flow_record *record = rig_records(1);

	ck_assert(record->path_cut && record->n_hops == FLOW_HOPS_MAX);
	ck_assert_count(record, PACKETS, 1);
	ck_assert_uint_eq(meter_counters(rig.meter).hops_refused, 3);
}

START_TEST(silent_exporters_make_way_and_lend_nobody_their_hops)
{
	feed_copy(udp(1, a_to_b), (struct copy_fields){.exporter = 1});
	for (uint32_t exporter = 3; exporter < 3 + 8 * RIG_EXPORTERS; exporter++) {
		feed_copy(udp(2, a_to_b), (struct copy_fields){.exporter = 2});
		feed_copy(udp(3, a_to_b), (struct copy_fields){.exporter = exporter});
	}

	const struct flow_record *records = rig_records(3);

	ck_assert(records[0].path_cut && records[0].n_hops == 0);
	ck_assert_count(&records[0], PACKETS, 1);
	ck_assert(!records[1].path_cut && records[1].hops[0].exporter.bytes[3] == 2);
	ck_assert_uint_eq(meter_counters(rig.meter).exporters_evicted, 2 + 7 * RIG_EXPORTERS);
}

START_TEST(garbage_is_counted_and_harms_nothing)
{
	struct random random = {_i};
	struct frame kinds[] = {roce(WRITE_FIRST, 1, 1024, 4096), roce(ACK, 1, 0, 0),
	                        udp(1, a_to_b),
	                        over_ip(frame_uet((struct uet_fields){.type = 2}), a_to_b)};
	const uint64_t *skipped = ingest_counters(rig.ingest)->skipped;

	for (unsigned round = 0; round < 50000; round++) {
		struct frame frame = kinds[random_below(&random, ARRAY_SIZE(kinds))];
		enum tunnel_kind tunnel = random_below(&random, 4);

		if (tunnel)
			frame = wrap(frame, tunnel, round & 1);
		if (round % 5 == 0)
			frame_push_tag(&frame, CSIG_COMPACT, round);
		if (round % 3)
			frame_mirror(&frame, (struct copy_fields){1, round % 4, round % 7, 0});

		size_t length = bytes_mutate(&random, frame_bytes(&frame), frame.length);

		memmove(frame.room + FRAME_ROOM - length, frame_bytes(&frame), length);
		frame.length = length;
		rig_feed(frame);
		rig.now_ns += random_below(&random, 10 * NS_PER_MS);
		if (round % 100 == 0)
			meter_sweep(rig.meter, rig.now_ns, 16);
	}
	meter_flush(rig.meter, rig.now_ns);

	struct meter_counters counters = meter_counters(rig.meter);

	ck_assert(skipped[DROP_NONE] > 25000 && skipped[DROP_IP_TRUNCATED] > 100);
	ck_assert_uint_eq(rig.packets, counters.observations - counters.copies_merged);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, rig_stop);
	tcase_add_test(tests, a_literal_write_is_read);
	tcase_add_test(tests, roce_is_keyed_by_queue_pair_and_the_rest_by_ports);
	tcase_add_loop_test(tests, a_packet_is_the_same_inside_a_tunnel, 0, 12);
	tcase_add_test(tests, the_path_is_in_ttl_order_with_its_delays);
	tcase_add_test(tests, identical_packets_count_as_often_as_one_switch_saw_them);
	tcase_add_test(tests, two_ports_of_one_switch_make_no_retransmission);
	tcase_add_test(tests, first_and_last_packets_tell_messages);
	tcase_add_test(tests, acknowledgements_alone_tell_progress);
	tcase_add_loop_test(tests, orders_of_psns_are_told_apart, 0, ARRAY_SIZE(orders));
	tcase_add_test(tests, a_retransmission_is_known_after_its_original_is_forgotten);
	tcase_add_test(tests, datagrams_have_no_sequence);
	tcase_add_test(tests, a_trimmed_packet_counts_once_at_its_full_length);
	tcase_add_test(tests, uet_runs_directly_on_ip);
	tcase_add_test(tests, the_worst_csig_reading_stays);
	tcase_add_test(tests, samples_give_estimates_until_whole_packets_come);
	tcase_add_loop_test(tests, exports_add_up_unless_they_are_totals, 0, 2);
	tcase_add_test(tests, a_fragmented_copy_is_one_packet);
	tcase_add_test(tests, sweeps_end_intervals_and_forget_the_idle);
	tcase_add_test(tests, a_full_table_keeps_the_busy_flow_and_loses_no_packet);
	tcase_add_test(tests, too_long_a_path_is_cut_and_says_so);
	tcase_add_test(tests, silent_exporters_make_way_and_lend_nobody_their_hops);
	tcase_add_loop_test(tests, garbage_is_counted_and_harms_nothing, 0, 4);
}
