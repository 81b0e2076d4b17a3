/* The two directions of a connection find each other, and never a stranger. */
#include "tests/unit/flow_rig.h"

#define WRITE_FIRST 0x06
#define WRITE_LAST 0x08
#define SEND_ONLY 0x04
#define READ_REQUEST 0x0c
#define READ_ONLY 0x10
#define ACK 0x11
#define CNP 0x81
#define NAK_SYNDROME 0x60000000
/* Host A's queue pairs are numbered from here, and each talks to B's of that number less this. */
#define AT_A 1000
#define CONNECTIONS 16

static struct {
	struct random random;
	double copy_loss;
	uint32_t switches;
	bool port_by_connection;
} network;

static void start(void)
{
	rig_start(256, 1 << 14);
	memset(&network, 0, sizeof(network));
	network.switches = 2;
}

static void cross(struct frame frame, bool to_a)
{
	frame_push_ip(
		&frame, IPPROTO_UDP,
		(struct ip_fields){to_a ? HOST_B : HOST_A, to_a ? HOST_A : HOST_B, .ttl = 64});
	for (uint32_t exporter = 1; exporter <= network.switches; exporter++) {
		struct frame copy = frame;

		frame_mirror(&copy, (struct copy_fields){.exporter = exporter});
		if (random_unit(&network.random) >= network.copy_loss)
			rig_feed(copy);
	}
}

static void send_roce(uint8_t opcode, uint32_t qp, uint32_t psn, uint32_t extension)
{
	struct frame frame = frame_roce(
		(struct roce_fields){opcode, qp, psn, opcode == ACK ? 0 : 1024, extension});

	if (network.port_by_connection)
		store_be16(frame_bytes(&frame), 50000 + qp % AT_A);
	cross(frame, qp >= AT_A);
}

static bool knows_answers(const struct flow_record *record)
{
	return record->known >> COUNT_NAKS_RECEIVED & 1;
}

START_TEST(the_sender_shows_its_naks_cnps_and_completion_times)
{
	send_roce(CNP, AT_A + 7, 0, 0);
	send_roce(WRITE_FIRST, 7, 0xffffff, 2048);
	send_roce(ACK, AT_A + 7, 0, NAK_SYNDROME); /* for a packet that no switch saw */
	send_roce(CNP, AT_A + 7, 0, 0);
	send_roce(WRITE_LAST, 7, 0, 0);
	rig.now_ns += 50 * NS_PER_US;
	send_roce(ACK, AT_A + 7, 0, 1);

	const struct flow_record *answers = rig_records(2), *data = answers + 1;

	ck_assert(data->peer == AT_A + 7 && answers->peer == 7 && knows_answers(data));
	ck_assert_count(data, NAKS_RECEIVED, 1);
	ck_assert_count(data, CNPS_RECEIVED, 2);
	ck_assert_count(data, PACKETS, 2);
	ck_assert_count(data, NAKS, 0);
	ck_assert_count(answers, NAKS, 1);
	ck_assert_count(answers, NAKS_RECEIVED, 0);
	ck_assert_uint_eq(data->acknowledged.count, 1);
	ck_assert_uint_eq(data->acknowledged.total_ns, 58 * NS_PER_US);
}

START_TEST(a_read_pairs_with_its_data)
{
	send_roce(READ_REQUEST, 7, 5, 1024);
	send_roce(READ_ONLY, AT_A + 7, 5, 0);
	ck_assert_uint_eq(rig_records(2)->peer, AT_A + 7);
}

START_TEST(an_answer_to_another_psn_pairs_nothing)
{
	send_roce(SEND_ONLY, 7, 5, 0);
	send_roce(ACK, AT_A + 8, 900, NAK_SYNDROME);

	const struct flow_record *data = rig_records(2);

	ck_assert(data->peer == NONE && !knows_answers(data));
}

START_TEST(a_queue_pair_that_is_used_again_finds_its_new_peer)
{
	send_roce(SEND_ONLY, 7, 5, 0);
	send_roce(ACK, AT_A + 7, 5, 1);
	send_roce(SEND_ONLY, 7, 0x600000, 0);
	send_roce(ACK, AT_A + 9, 0x600000, 1);

	const struct flow_record *records = rig_records(3);

	ck_assert(records[0].peer == AT_A + 9 && records[1].peer == NONE);
}

START_TEST(a_forgotten_flow_leaves_no_peer_behind)
{
	send_roce(SEND_ONLY, 7, 5, 0);
	send_roce(ACK, AT_A + 7, 5, 1);
	rig.now_ns += 5 * NS_PER_S;
	send_roce(CNP, AT_A + 7, 0, 0);
	meter_sweep(rig.meter, rig.now_ns, 256);
	send_roce(SEND_ONLY, 8, 77, 0);
	send_roce(CNP, AT_A + 7, 0, 0);

	const struct flow_record *records = rig_records(2);

	ck_assert(records[0].peer == NONE && records[1].peer == NONE);
	ck_assert_count(&records[0], CNPS_RECEIVED, 0);
}

START_TEST(uet_pairs_by_the_context_that_an_answer_names)
{
	/* frame_uet() addresses context 999. */
	cross(frame_uet(
		      (struct uet_fields){.type = 2, .context = 998, .psn = 9, .message_flags = 3}),
	      false);
	cross(frame_uet(
		      (struct uet_fields){.type = 2, .context = 999, .psn = 9, .message_flags = 3}),
	      false);
	cross(frame_uet((struct uet_fields){.type = 10, .context = 6, .psn = 9}), true);
	cross(frame_uet((struct uet_fields){.type = 7, .context = 6, .psn = 9}), true);

	const struct flow_record *records = rig_records(3);

	ck_assert(records[0].peer == NONE && records[1].peer == 6 && records[2].peer == 999);
	ck_assert_count(&records[1], NAKS_RECEIVED, 1);
	ck_assert_uint_eq(records[1].acknowledged.total_ns, 4 * NS_PER_US);
}

/* Collective libraries start every queue pair at PSN 0 and keep them in step. */
START_TEST(many_connections_between_two_hosts)
{
	bool in_step = _i & 1;
	uint32_t first_psns[CONNECTIONS], n_paired = 0, count = _i & 8 ? CONNECTIONS : 2;

	network.port_by_connection = _i & 2;
	network.copy_loss = _i & 4 ? 0.01 : 0;
	network.switches = 1;
	network.random.state = _i;
	for (uint32_t qp = 0; qp < count; qp++)
		first_psns[qp] = in_step ? 0 : random_below(&network.random, 1 << 24);
	for (uint32_t round = 0; round < 3200 / count; round++) {
		for (uint32_t qp = 0; qp < count; qp++)
			send_roce(SEND_ONLY, qp, first_psns[qp] + round, 0);
		for (uint32_t qp = count; qp--;)
			send_roce(ACK, AT_A + qp, first_psns[qp] + round,
			          round < qp ? NAK_SYNDROME : round);
	}
	rig_records(2 * count);
	for (const struct flow_record *record = rig.records; record < rig.records + 2 * count;
	     record++) {
		if (record->peer == NONE)
			continue;
		n_paired++;
		ck_assert_uint_eq(record->peer % AT_A, record->key.selector % AT_A);
		if (record->key.selector < AT_A && !(_i & 4))
			ck_assert_count(record, NAKS_RECEIVED, record->key.selector);
	}
	ck_assert_uint_eq(n_paired, in_step && !network.port_by_connection ? 0 : 2 * count);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, rig_stop);
	tcase_add_test(tests, the_sender_shows_its_naks_cnps_and_completion_times);
	tcase_add_test(tests, a_read_pairs_with_its_data);
	tcase_add_test(tests, an_answer_to_another_psn_pairs_nothing);
	tcase_add_test(tests, a_queue_pair_that_is_used_again_finds_its_new_peer);
	tcase_add_test(tests, a_forgotten_flow_leaves_no_peer_behind);
	tcase_add_test(tests, uet_pairs_by_the_context_that_an_answer_names);
	tcase_add_loop_test(tests, many_connections_between_two_hosts, 0, 64);
}
