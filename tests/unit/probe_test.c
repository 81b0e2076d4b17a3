#include "common/base/units.h"
#include "common/wire/neighbour.h"
#include "common/wire/stencil.h"
#include "tests/unit/hex.h"

#define PROBER 0xc613fa02
#define GATEWAY 0xc613fa01
#define HOST 0xc6130002
#define CLOSED_PORT 9
#define FLOW_PORT 40000
#define MUTATIONS 100000

#define OUR_MAC "020000000001 "
#define GATEWAY_MAC "020000000002 "
#define ARP "0806 0001 0800 0604 "
#define ARP_REQUEST \
	"ffffffffffff " GATEWAY_MAC ARP "0001 " GATEWAY_MAC "c613fa01 000000000000 c613fa02"
#define REPLY                                                                    \
	OUR_MAC GATEWAY_MAC "0800 45140028 00004000 3d060000 c6130002 c613fa02 " \
			    "00099c40 00000000 12345678 50140000 00000000"
#define TCP_AT (ETHERNET_BYTES + IPV4_BYTES)
#define FLAGS_AT (TCP_AT + 13)

static const struct probe_identity identity = {PROBER, CLOSED_PORT};
static const uint8_t ethernet[ETHERNET_BYTES] = {2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 8, 0};

static struct probe_template template_with(unsigned n_tunnels)
{
	return (struct probe_template){.source = PROBER,
	                               .destination = HOST,
	                               .tunnel_source = PROBER + 1,
	                               .tunnel_ends = {0xc612ff01, 0xc612ff02},
	                               .source_port = FLOW_PORT,
	                               .destination_port = CLOSED_PORT,
	                               .n_tunnels = n_tunnels};
}

/* One's complement arithmetic is arithmetic modulo 65535; this shares nothing with checksum.h. */
static uint64_t plain_sum(const uint8_t *bytes, size_t length)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < length; i++)
		sum += bytes[i] * (i % 2 ? 1 : 256);
	return sum;
}

static bool is_valid_packet(const uint8_t *ip, size_t length)
{
	for (;; ip += IPV4_BYTES, length -= IPV4_BYTES) {
		if (plain_sum(ip, IPV4_BYTES) % 65535 || load_be16(ip + 2) != length)
			return false;
		if (ip[9] != IPPROTO_IPIP)
			break;
	}
	/* The addresses, which TCP's sum includes, lie just before its header. */
	return (plain_sum(ip + 12, length - 12) + ip[9] + length - IPV4_BYTES) % 65535 == 0;
}

static enum drop read_frame(const uint8_t *bytes, size_t length, struct probe_view *view)
{
	uint8_t *frame = bytes_copy(bytes, length);
	struct cursor cursor = cursor_over(frame, length);

	cursor_skip(&cursor, ETHERNET_BYTES);

	enum drop drop = probe_read(&cursor, &identity, view);

	free(frame);
	return drop;
}

START_TEST(a_stencil_gives_the_same_frames)
{
	struct probe_template template = template_with(_i);
	struct random random = {_i};
	uint8_t expected[STENCIL_BYTES], frame[STENCIL_BYTES];
	struct stencil stencil;

	for (unsigned round = 0; round < 300000; round++) {
		struct probe_variant variant = {0, round % 64, round / 64 % PROBE_PATTERNS};
		uint32_t id = round < 16 ? round - 8 : random_next(&random);

		stencil_cut(&stencil, ethernet, &template, variant.dscp, variant.pattern);
		template.destination = random_next(&random);
		template.tunnel_source = random_next(&random);
		template.tunnel_ends[round % 2] = random_next(&random);
		template.source_port = random_next(&random);

		size_t length = probe_write(expected, ethernet, &template, variant, id);

		if (stencil_write(frame, &stencil, &template, id) != length ||
		    memcmp(frame, expected, length) != 0)
			ck_abort_msg("the frames of round %u differ", round);
	}
}
END_TEST

START_TEST(every_size_is_valid_and_tells_its_id)
{
	struct probe_template template = template_with(_i);
	size_t headers = TCP_AT + _i * IPV4_BYTES + TCP_BYTES;
	struct random random = {_i};
	uint8_t frame[PROBE_FRAME_MAX];

	for (unsigned size = 0; size <= PROBE_MTU_MAX; size++) {
		struct probe_variant variant = {size, random_below(&random, 64),
		                                random_below(&random, PROBE_PATTERNS)};
		uint32_t id = size % 3 ? random_next(&random) : size % 2 * UINT32_MAX;
		size_t length = probe_write(frame, ethernet, &template, variant, id);
		struct probe_view view;

		ck_assert_uint_eq(length, MAX_OF(ETHERNET_BYTES + size, headers + 6));
		ck_assert(is_valid_packet(frame + ETHERNET_BYTES, length - ETHERNET_BYTES));
		ck_assert_int_eq(frame[length - 1], probe_pattern_byte(variant.pattern));
		/* What a host acknowledges: the payload and the SYN. */
		ck_assert_uint_eq(
			(uint32_t)(load_be32(frame + headers - 16) + length - headers + 1), id);
		ck_assert_int_eq(read_frame(frame, headers, &view), DROP_NONE);
		ck_assert(view.id == id && view.peer == HOST && view.flow_port == FLOW_PORT);
		ck_assert(view.leg == LEG_BARE - _i && view.ttl == PROBE_TTL &&
		          view.dscp == variant.dscp);
	}
}

START_TEST(the_id_survives_decapsulation_but_no_cut_in_the_headers)
{
	struct probe_template template = template_with(PROBE_TUNNELS_MAX);
	uint8_t frame[PROBE_FRAME_MAX];
	size_t length =
		probe_write(frame, ethernet, &template, (struct probe_variant){1500, 5, 1}, 77);
	struct probe_view view;

	for (size_t leg = LEG_TWO_TUNNELS; leg <= LEG_BARE; leg++) {
		ck_assert(!read_frame(frame + leg * IPV4_BYTES, length - leg * IPV4_BYTES, &view));
		ck_assert(view.id == 77 && view.leg == leg);
	}
	for (size_t cut = 0;
	     cut < ETHERNET_BYTES + (PROBE_TUNNELS_MAX + 1) * IPV4_BYTES + TCP_BYTES; cut++)
		ck_assert_int_eq(read_frame(frame, cut, &view), DROP_IP_TRUNCATED);
}

START_TEST(a_bounce_is_a_probe_and_no_reply)
{
	struct probe_template template = template_with(1);
	uint8_t frame[PROBE_FRAME_MAX];
	struct probe_view view;

	template.source = HOST;
	template.destination = PROBER;

	size_t length = probe_write(frame, ethernet, &template, (struct probe_variant){0}, 77);

	ck_assert(!read_frame(frame + IPV4_BYTES, length - IPV4_BYTES, &view));
	ck_assert(view.id == 77 && view.leg == LEG_BARE && view.peer == HOST);
}

START_TEST(a_reset_is_the_reply)
{
	uint8_t frame[ETHERNET_MIN_BYTES];
	struct probe_view view;

	ck_assert(!read_frame(frame, hex_read(REPLY, frame), &view));
	ck_assert(view.id == 0x12345678 && view.leg == LEG_REPLY && view.peer == HOST);
	ck_assert(view.flow_port == FLOW_PORT && view.ttl == 61 && view.dscp == 5);
}

START_TEST(a_syn_ack_is_a_reply_that_we_reset)
{
	uint8_t frame[ETHERNET_MIN_BYTES], reset[PROBE_RESET_MAX];
	size_t length = hex_read(REPLY, frame);
	struct probe_view view;

	frame[FLAGS_AT] = TCP_FLAG_SYN | TCP_FLAG_ACK;
	ck_assert(!read_frame(frame, length, &view));
	ck_assert(view.leg == LEG_REPLY && view.tcp_flags & TCP_FLAG_SYN);
	probe_write_reset(reset, ethernet, &identity, &view);
	ck_assert(is_valid_packet(reset + ETHERNET_BYTES, IPV4_BYTES + TCP_BYTES));
	length = hex_read("c613fa02 c6130002 9c400009 12345678 00000000 5004", frame);
	ck_assert_mem_eq(reset + TCP_AT - 8, frame, length);
	ck_assert_int_eq(read_frame(reset, ETHERNET_MIN_BYTES, &view), DROP_NOT_PROBE);
}

START_TEST(other_traffic_is_no_probe)
{
	static const struct {
		uint8_t at, value;
	} changes[] = {{FLAGS_AT, TCP_FLAG_ACK}, {FLAGS_AT, TCP_FLAG_RST},
	               {FLAGS_AT, TCP_FLAG_SYN}, {TCP_AT + 1, CLOSED_PORT + 2},
	               {TCP_AT - 1, 3},          {ETHERNET_BYTES + 9, IPPROTO_UDP},
	               {ETHERNET_BYTES + 7, 1}};
	uint8_t frame[ETHERNET_MIN_BYTES];
	struct probe_view view;

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		size_t length = hex_read(REPLY, frame);

		frame[changes[i].at] = changes[i].value;
		ck_assert_int_eq(read_frame(frame, length, &view), DROP_NOT_PROBE);
	}
}

START_TEST(no_mutated_probe_is_read_beyond_its_end)
{
	struct random random = {1};
	uint8_t frame[PROBE_FRAME_MAX];

	for (unsigned round = 0; round < MUTATIONS; round++) {
		struct probe_template template = template_with(round % (PROBE_TUNNELS_MAX + 1));
		size_t length = round % 4 ? probe_write(frame, ethernet, &template,
		                                        (struct probe_variant){0}, round)
		                          : hex_read(REPLY, frame);
		struct probe_view view;

		if (!read_frame(frame, bytes_mutate(&random, frame, length), &view) &&
		    view.leg > LEG_REPLY)
			ck_abort_msg("round %u: leg %u", round, view.leg);
	}
}

static struct neighbour new_arp(void)
{
	return (struct neighbour){
		.mac = {{2, 0, 0, 0, 0, 1}}, .address = PROBER, .gateway = GATEWAY};
}

static void expect_arp_frame(const uint8_t *frame, const char *hex)
{
	uint8_t expected[NEIGHBOUR_FRAME_MAX] = {0};

	hex_read(hex, expected);
	ck_assert(neighbour_is_frame(frame, ETHERNET_MIN_BYTES));
	ck_assert_mem_eq(frame, expected, ETHERNET_MIN_BYTES);
}

START_TEST(arp_answers_for_our_address_only)
{
	struct neighbour arp = new_arp();
	uint8_t frame[NEIGHBOUR_FRAME_MAX], answer[NEIGHBOUR_FRAME_MAX];
	size_t length = hex_read(ARP_REQUEST, frame);

	ck_assert(neighbour_receive(&arp, frame, length, answer));
	expect_arp_frame(answer, GATEWAY_MAC OUR_MAC ARP "0002 " OUR_MAC "c613fa02 " GATEWAY_MAC
	                                                 "c613fa01");
	frame[length - 1]++;
	ck_assert(!neighbour_receive(&arp, frame, length, answer));
}

START_TEST(arp_asks_often_until_the_gateway_answers)
{
	struct neighbour arp = new_arp();
	uint8_t frame[NEIGHBOUR_FRAME_MAX], answer[NEIGHBOUR_FRAME_MAX];

	ck_assert(neighbour_poll(&arp, 0, frame));
	expect_arp_frame(frame, "ffffffffffff " OUR_MAC ARP "0001 " OUR_MAC
	                        "c613fa02 000000000000 c613fa01");
	ck_assert(!neighbour_poll(&arp, NS_PER_MS, frame));
	ck_assert(neighbour_poll(&arp, NS_PER_S, frame));
	hex_read(OUR_MAC GATEWAY_MAC ARP "0002 " GATEWAY_MAC "c613fa01 " OUR_MAC "c613fa02", frame);
	ck_assert(!neighbour_receive(&arp, frame, sizeof(frame), answer));
	ck_assert(arp.resolved && arp.gateway_mac.bytes[5] == 2);
	ck_assert(neighbour_poll(&arp, 2 * NS_PER_S, frame));
	ck_assert(!neighbour_poll(&arp, 3 * NS_PER_S, frame));
	ck_assert(neighbour_poll(&arp, 60 * NS_PER_S, frame) && arp.resolved);
}

START_TEST(no_mutated_arp_frame_makes_us_send_to_a_group)
{
	struct random random = {2};
	uint8_t bytes[NEIGHBOUR_FRAME_MAX], answer[NEIGHBOUR_FRAME_MAX];

	for (unsigned round = 0; round < MUTATIONS; round++) {
		struct neighbour arp = new_arp();
		size_t length = bytes_mutate(&random, bytes, hex_read(ARP_REQUEST, bytes));
		uint8_t *frame = bytes_copy(bytes, length);
		bool answered = neighbour_receive(&arp, frame, length, answer);

		free(frame);
		if ((answered && answer[0] & 1) || arp.gateway_mac.bytes[0] & 1)
			ck_abort_msg("round %u: took a group address", round);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_stencil_gives_the_same_frames, 0, PROBE_TUNNELS_MAX + 1);
	tcase_add_loop_test(tests, every_size_is_valid_and_tells_its_id, 0, PROBE_TUNNELS_MAX + 1);
	tcase_add_test(tests, the_id_survives_decapsulation_but_no_cut_in_the_headers);
	tcase_add_test(tests, a_bounce_is_a_probe_and_no_reply);
	tcase_add_test(tests, a_reset_is_the_reply);
	tcase_add_test(tests, a_syn_ack_is_a_reply_that_we_reset);
	tcase_add_test(tests, other_traffic_is_no_probe);
	tcase_add_test(tests, no_mutated_probe_is_read_beyond_its_end);
	tcase_add_test(tests, arp_answers_for_our_address_only);
	tcase_add_test(tests, arp_asks_often_until_the_gateway_answers);
	tcase_add_test(tests, no_mutated_arp_frame_makes_us_send_to_a_group);
}
