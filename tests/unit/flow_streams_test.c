/* A known stream of packets crosses a leaf, a spine and a leaf, and its copies give its counts. */
#include "tests/unit/flow_rig.h"

#define MTU 1024
#define PACKETS 1500
#define SENT_MAX (8 * PACKETS)
#define HOPS 3
#define SPINES 4
#define SEEDS 32

enum kind {
	KIND_WRITE,
	KIND_READ_REQUEST,
	KIND_READ_RESPONSE
};

/* The seed's low bits choose these, so that every combination is tried. */
struct setting {
	bool uet, sprayed, v6;
	bool numbered_ips; /* otherwise a retransmission looks exactly like its original */
};

struct packet {
	enum kind kind;
	uint32_t psn, payload_bytes, message, message_bytes;
	bool first, last;
};

struct copy {
	struct frame frame;
	uint32_t time, sent, hop, exporter;
	uint32_t sequence; /* in its switch's stream */
};

static struct {
	struct setting setting;
	struct random random;
	struct packet packets[PACKETS];
	struct copy copies[HOPS * SENT_MAX];
	uint32_t n_copies;
	uint64_t counts[FLOW_COUNTS];
	bool resent[SENT_MAX];
	uint32_t packet_of[SENT_MAX];
} truth;

/* Both kinds of number start just below their wrap, and so overlap. */
static void plan_packets(void)
{
	uint32_t psns[2] = {-random_below(&truth.random, 500), -random_below(&truth.random, 200)};

	for (uint32_t at = 0, message = 0; at < PACKETS; message++) {
		uint32_t draw = truth.setting.uet ? 9 : random_below(&truth.random, 10);
		enum kind kind = draw < 2 ? KIND_READ_REQUEST + draw : KIND_WRITE;
		uint32_t bytes = 1 + random_below(&truth.random, MIN_OF(12, PACKETS - at) * MTU);
		uint32_t count = (bytes + MTU - 1) / MTU, *psn = &psns[kind == KIND_READ_RESPONSE];

		if (kind == KIND_READ_REQUEST) {
			truth.packets[at++] =
				(struct packet){.kind = kind, .psn = *psn, .message_bytes = bytes};
			*psn += count;
			continue;
		}
		for (uint32_t i = 0; i < count; i++)
			truth.packets[at++] = (struct packet){
				kind,   (*psn)++,      MIN_OF(MTU, bytes - i * MTU), message, bytes,
				i == 0, i + 1 == count};
		truth.counts[COUNT_MESSAGES]++;
		truth.counts[COUNT_GOODPUT_BYTES] += bytes;
	}
}

static struct frame build(const struct packet *packet, bool resent, uint32_t sent)
{
	static const uint8_t opcodes[][4] = {[KIND_WRITE] = {0x07, 0x06, 0x08, 0x0a},
	                                     [KIND_READ_REQUEST] = {0x0c},
	                                     [KIND_READ_RESPONSE] = {0x0e, 0x0d, 0x0f, 0x10}};
	unsigned place = packet->first | packet->last << 1;

	if (truth.setting.uet)
		return frame_uet((struct uet_fields){2, resent ? 0x10 : 0, 7, sent, 0, packet->psn,
		                                     packet->payload_bytes, place, packet->message,
		                                     packet->message_bytes});
	return frame_roce((struct roce_fields){opcodes[packet->kind][place], 7, packet->psn,
	                                       packet->payload_bytes, packet->message_bytes});
}

/* Sends one packet, which the first `reach` switches see. */
static void transmit(uint32_t index, bool resent, unsigned reach)
{
	uint32_t sent = truth.counts[COUNT_PACKETS]++;
	uint32_t spine = truth.setting.sprayed ? random_below(&truth.random, SPINES) : 0;
	uint32_t marked_from = random_below(&truth.random, 20);

	if (sent == SENT_MAX)
		ck_abort_msg("too many retransmissions");
	truth.resent[sent] = resent;
	truth.packet_of[sent] = index;
	for (uint32_t hop = 0; hop < reach; hop++) {
		struct copy *copy = &truth.copies[truth.n_copies++];

		*copy = (struct copy){.frame = build(&truth.packets[index], resent, sent),
		                      .time = 10 * sent + hop + (hop == 2 ? 23 * spine : 0),
		                      .sent = sent,
		                      .hop = hop,
		                      .exporter = hop == 1 ? 10 + spine : 1 + hop};
		frame_push_ip(&copy->frame, IPPROTO_UDP,
		              (struct ip_fields){HOST_A, HOST_B,
		                                 truth.setting.numbered_ips ? sent : 0, 64 - hop,
		                                 26, hop >= marked_from ? 3 : 2, truth.setting.v6});
	}
	truth.counts[COUNT_BYTES] += truth.copies[truth.n_copies - 1].frame.wire_bytes;
	truth.counts[COUNT_ECN_MARKS] += marked_from < reach;
	truth.counts[COUNT_RETRANSMISSIONS] += resent;
}

/* A packet dropped in the fabric is sent again: alone in UET, with all that followed in RoCE. */
static void transmit_all(void)
{
	for (uint32_t at = 0; at < PACKETS;) {
		uint32_t dropped = at;

		if (random_below(&truth.random, 100)) {
			transmit(at++, false, HOPS);
			continue;
		}

		uint32_t in_flight = 8 + random_below(&truth.random, 150);

		transmit(at++, false, 1 + random_below(&truth.random, HOPS - 1));
		while (at < MIN_OF(dropped + in_flight, PACKETS))
			transmit(at++, false, HOPS);
		for (uint32_t i = dropped; i < (truth.setting.uet ? dropped + 1 : at); i++)
			transmit(i, true, HOPS);
	}
}

static int by_time(const void *a, const void *b)
{
	const struct copy *one = a, *other = b;

	if (one->time != other->time)
		return one->time < other->time ? -1 : 1;
	return (int)(one->sent * HOPS + one->hop) - (int)(other->sent * HOPS + other->hop);
}

/* Numbers each switch's copies, and counts the first tries that the last leaf saw late. */
static void pass_switches(void)
{
	uint32_t sequences[10 + SPINES] = {0}, furthest[2] = {0};

	qsort(truth.copies, truth.n_copies, sizeof(*truth.copies), by_time);
	for (struct copy *copy = truth.copies; copy < truth.copies + truth.n_copies; copy++) {
		uint32_t index = truth.packet_of[copy->sent];
		uint32_t *highest = &furthest[truth.packets[index].kind == KIND_READ_RESPONSE];

		copy->sequence = ++sequences[copy->exporter];
		if (copy->hop != HOPS - 1)
			continue;
		truth.counts[COUNT_REORDERED] += index < *highest && !truth.resent[copy->sent];
		*highest = MAX_OF(*highest, index);
	}
}

static void simulate(unsigned seed)
{
	memset(truth.counts, 0, sizeof(truth.counts));
	truth.n_copies = 0;
	truth.random.state = seed;
	truth.setting = (struct setting){seed & 1, seed & 2, seed & 4, seed & 8};
	plan_packets();
	transmit_all();
	pass_switches();
}

/* Each switch's copies take their own time to arrive, and some more at random. */
static const struct flow_record *collect(uint32_t jitter, double loss, bool sequenced)
{
	uint32_t lags[10 + SPINES];

	for (unsigned i = 0; i < ARRAY_SIZE(lags); i++)
		lags[i] = jitter ? random_below(&truth.random, 400) : 0;
	for (struct copy *copy = truth.copies; copy < truth.copies + truth.n_copies; copy++)
		copy->time += lags[copy->exporter] + random_below(&truth.random, jitter);
	qsort(truth.copies, truth.n_copies, sizeof(*truth.copies), by_time);
	rig_start(16, 1 << 14);
	for (struct copy *copy = truth.copies; copy < truth.copies + truth.n_copies; copy++) {
		frame_mirror(&copy->frame,
		             (struct copy_fields){.exporter = copy->exporter,
		                                  .sequence = sequenced ? copy->sequence : 0});
		if (random_unit(&truth.random) >= loss)
			rig_feed(copy->frame);
	}
	return rig_records(1);
}

static void assert_true_counts(const struct flow_record *record)
{
	ck_assert_count(record, PACKETS, truth.counts[COUNT_PACKETS]);
	ck_assert_count(record, BYTES, truth.counts[COUNT_BYTES]);
	ck_assert_count(record, RETRANSMISSIONS, truth.counts[COUNT_RETRANSMISSIONS]);
	ck_assert_count(record, GOODPUT_BYTES, truth.counts[COUNT_GOODPUT_BYTES]);
	ck_assert_count(record, MESSAGES, truth.counts[COUNT_MESSAGES]);
	ck_assert_uint_eq(record->n_hops, truth.setting.sprayed ? 2 + SPINES : HOPS);
	ck_assert_uint_gt(truth.counts[COUNT_RETRANSMISSIONS], 0);
}

/* Copies of a packet and of its exact look-alike cannot be paired up after a drop. */
static bool has_look_alikes(void)
{
	return !truth.setting.uet && (truth.setting.v6 || !truth.setting.numbered_ips);
}

START_TEST(counts_are_exact_when_every_copy_arrives)
{
	simulate(_i);

	const struct flow_record *record = collect(0, 0, false);

	assert_true_counts(record);
	ck_assert_count(record, MESSAGE_BYTES, truth.counts[COUNT_GOODPUT_BYTES]);
	if (has_look_alikes())
		return;
	ck_assert_count(record, ECN_MARKS, truth.counts[COUNT_ECN_MARKS]);
	ck_assert_count(record, REORDERED, truth.counts[COUNT_REORDERED]);
}

START_TEST(reordered_copies_change_no_count)
{
	simulate(_i);

	const struct flow_record *record = collect(50, 0, true);

	assert_true_counts(record);
	if (!truth.setting.sprayed && !has_look_alikes())
		ck_assert_count(record, REORDERED, 0);
}

START_TEST(lost_copies_invent_nothing)
{
	static const enum flow_count counts[] = {COUNT_PACKETS, COUNT_BYTES, COUNT_RETRANSMISSIONS,
	                                         COUNT_GOODPUT_BYTES, COUNT_MESSAGES};

	simulate(_i);

	const struct flow_record *record = collect(50, 0.01, false);

	for (unsigned i = 0; i < ARRAY_SIZE(counts); i++) {
		uint64_t found = record->counts[counts[i]], real = truth.counts[counts[i]];

		ck_assert_uint_le(found, real);
		ck_assert_uint_ge(found + 1, real * 0.99);
	}
}

START_TEST(first_and_last_packets_give_every_message)
{
	uint32_t kept = 0;

	simulate(_i);
	for (uint32_t i = 0; i < truth.n_copies; i++) {
		const struct packet *packet = &truth.packets[truth.packet_of[truth.copies[i].sent]];

		if (packet->first || packet->last)
			truth.copies[kept++] = truth.copies[i];
	}
	truth.n_copies = kept;

	const struct flow_record *record = collect(0, 0, false);

	ck_assert_count(record, MESSAGES, truth.counts[COUNT_MESSAGES]);
	ck_assert_count(record, MESSAGE_BYTES, truth.counts[COUNT_GOODPUT_BYTES]);
	ck_assert_uint_le(record->counts[COUNT_RETRANSMISSIONS],
	                  truth.counts[COUNT_RETRANSMISSIONS]);
	ck_assert_uint_gt(record->completions.count, truth.counts[COUNT_MESSAGES] / 2);
}

START_TEST(samples_alone_give_the_size_and_the_path)
{
	simulate(_i);
	rig_start(16, 64);
	for (struct copy *copy = truth.copies; copy < truth.copies + truth.n_copies; copy++) {
		struct cursor header = cursor_over(frame_bytes(&copy->frame), copy->frame.length);
		struct meter_source source = {
			FEED_SFLOW, {4, {10, 0, 0, copy->exporter}}, .rate = 4};

		if (random_below(&truth.random, source.rate) == 0)
			meter_add_packet(rig.meter, &header, copy->frame.ether_type, &source,
			                 copy->time);
	}

	const struct flow_record *record = rig_records(1);

	/* Some 600 samples at each leaf have a standard error of 4%. */
	ck_assert_double_eq_tol(record->counts[COUNT_BYTES] / (double)truth.counts[COUNT_BYTES], 1,
	                        0.15);
	ck_assert_double_eq_tol(record->counts[COUNT_PACKETS] / (double)truth.counts[COUNT_PACKETS],
	                        1, 0.15);
	ck_assert(record->estimated && !(record->known >> COUNT_RETRANSMISSIONS & 1));
	ck_assert_uint_eq(record->n_hops, truth.setting.sprayed ? 2 + SPINES : HOPS);
	ck_assert(record->hops[0].ttl == 64 && record->hops[record->n_hops - 1].ttl == 62);
}

START_TEST(a_clean_flow_stays_clean_whatever_copies_are_lost)
{
	struct random random = {_i};
	unsigned seen = 0;

	rig_start(16, 1 << 14);
	for (uint32_t psn = 0xfff000; psn < 0x1001000; psn++) {
		bool any = false;

		for (uint32_t hop = 0; hop < HOPS; hop++) {
			struct frame frame = frame_roce((struct roce_fields){0x04, 7, psn, MTU, 0});

			frame_push_ip(
				&frame, IPPROTO_UDP,
				(struct ip_fields){HOST_A, HOST_B, .ttl = 64 - hop * (_i & 1)});
			frame_mirror(&frame, (struct copy_fields){.exporter = 1 + hop});
			if (random_below(&random, 100) >= (_i & 2 ? 50U : 1)) {
				rig_feed(frame);
				any = true;
			}
		}
		seen += any;
	}

	const struct flow_record *record = rig_records(1);

	ck_assert_count(record, PACKETS, seen);
	ck_assert_count(record, RETRANSMISSIONS, 0);
	ck_assert_count(record, REORDERED, 0);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, rig_stop);
	tcase_add_loop_test(tests, counts_are_exact_when_every_copy_arrives, 0, SEEDS);
	tcase_add_loop_test(tests, reordered_copies_change_no_count, 0, SEEDS);
	tcase_add_loop_test(tests, lost_copies_invent_nothing, 0, SEEDS);
	tcase_add_loop_test(tests, first_and_last_packets_give_every_message, 0, SEEDS);
	tcase_add_loop_test(tests, samples_alone_give_the_size_and_the_path, 0, SEEDS);
	tcase_add_loop_test(tests, a_clean_flow_stays_clean_whatever_copies_are_lost, 0, 4);
}
