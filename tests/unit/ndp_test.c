#include "common/base/units.h"
#include "common/wire/checksum.h"
#include "common/wire/neighbour.h"
#include "tests/unit/hex.h"

#define OUR_MAC "020000000001 "
#define GATEWAY_MAC "020000000002 "
#define OURS "20010db8 00000000 00000000 00abcdef "
#define GATEWAY "fe800000 00000000 00000000 00000001 "
#define NOBODY "00000000 00000000 00000000 00000000 "
#define OUR_GROUP "ff020000 00000000 00000001 ffabcdef "
#define IPV6 "86dd 60000000 0000 3aff "
#define ICMP_AT (ETHERNET_BYTES + IPV6_BYTES)
#define SOLICITATION(source) \
	"3333ffabcdef " GATEWAY_MAC IPV6 source OUR_GROUP "87000000 00000000 " OURS
#define ADVERTISEMENT(flags, mac) \
	OUR_MAC GATEWAY_MAC IPV6 GATEWAY OURS "88000000 " flags "000000 " GATEWAY "0201 " mac

static struct neighbour port;
static uint8_t frame[NEIGHBOUR_FRAME_MAX], answer[NEIGHBOUR_FRAME_MAX];

static void set_up(void)
{
	port = (struct neighbour){.mac = {{2, 0, 0, 0, 0, 1}}};
	address_parse("2001:db8::ab:cdef", &port.address);
	address_parse("fe80::1", &port.gateway);
}

/* Fills in the length and the checksum. */
static size_t build(const char *hex)
{
	size_t length = hex_read(hex, frame), bytes = length - ICMP_AT;

	store_be16(frame + ETHERNET_BYTES + 4, bytes);
	store_be16(frame + ICMP_AT + 2,
	           checksum_finish(
			   checksum_add(bytes + IPPROTO_ICMPV6, frame + ICMP_AT - 32, 32 + bytes)));
	return length;
}

static size_t receive(const char *hex)
{
	return neighbour_receive(&port, frame, build(hex), answer);
}

static void expect(size_t length, const char *hex)
{
	ck_assert_uint_eq(length, build(hex));
	ck_assert_mem_eq(answer, frame, length);
}

START_TEST(answers_with_or_without_the_asker_s_option)
{
	static const char *const asked[] = {SOLICITATION(GATEWAY) "0101" GATEWAY_MAC,
	                                    SOLICITATION(GATEWAY)};

	expect(receive(asked[_i]),
	       GATEWAY_MAC OUR_MAC IPV6 OURS GATEWAY "88000000 60000000 " OURS "0201" OUR_MAC);
	ck_assert_int_eq(port.resolved, _i == 0);
}

START_TEST(defends_its_address_before_all_nodes)
{
	expect(receive(SOLICITATION(NOBODY) "0e01 010203040506"),
	       "333300000001" OUR_MAC IPV6 OURS "ff020000 00000000 00000000 00000001"
	       "88000000 20000000 " OURS "0201" OUR_MAC);
}

START_TEST(ignores_what_is_forwarded_damaged_or_for_another)
{
	size_t length = build(SOLICITATION(GATEWAY));

	frame[ETHERNET_BYTES + 7]--;
	ck_assert(!neighbour_receive(&port, frame, length, answer));
	frame[ETHERNET_BYTES + 7]++;
	frame[ICMP_AT + 5]++;
	ck_assert(!neighbour_receive(&port, frame, length, answer));
	ck_assert(!receive(SOLICITATION(GATEWAY) "0100" GATEWAY_MAC));
	ck_assert(!receive(SOLICITATION(GATEWAY) "0101 333300000001"));
	address_parse("2001:db9::ab:cdef", &port.address);
	ck_assert(!receive(SOLICITATION(GATEWAY)) && !port.resolved);
}

START_TEST(asks_until_the_gateway_answers_and_follows_its_changes)
{
	expect(neighbour_poll(&port, 0, answer),
	       "3333ff000001" OUR_MAC IPV6 OURS "ff020000 00000000 00000001 ff000001"
	       "87000000 00000000 " GATEWAY "0101" OUR_MAC);
	ck_assert(neighbour_poll(&port, NS_PER_MS, answer));
	ck_assert_uint_eq(answer[ICMP_AT + 8], ICMPV6_LISTENER_REPORT);
	ck_assert(!neighbour_poll(&port, 2 * NS_PER_MS, answer));
	ck_assert(neighbour_poll(&port, NS_PER_S, answer));
	ck_assert(!receive(ADVERTISEMENT("e0", GATEWAY_MAC)));
	ck_assert(port.resolved && port.gateway_mac.bytes[5] == 2);
	receive(ADVERTISEMENT("80", "020000000003"));
	ck_assert_uint_eq(port.gateway_mac.bytes[5], 2);
	receive(ADVERTISEMENT("a0", "020000000003"));
	ck_assert_uint_eq(port.gateway_mac.bytes[5], 3);
}

START_TEST(no_mutated_frame_is_answered_unless_it_was_set_aside)
{
	struct random random = {3};
	unsigned answered = 0;

	for (unsigned round = 0; round < 20000; round++) {
		size_t length = bytes_mutate(&random, frame,
		                             build(SOLICITATION(GATEWAY) "0101" GATEWAY_MAC));
		uint8_t *copy = bytes_copy(frame, length);
		bool answers = neighbour_receive(&port, copy, length, answer);

		if (answers && (!neighbour_is_frame(copy, length) || answer[0] & 1))
			ck_abort_msg("round %u: a wrong answer", round);
		answered += answers;
		free(copy);
	}
	ck_assert_uint_gt(answered, 100);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_loop_test(tests, answers_with_or_without_the_asker_s_option, 0, 2);
	tcase_add_test(tests, defends_its_address_before_all_nodes);
	tcase_add_test(tests, ignores_what_is_forwarded_damaged_or_for_another);
	tcase_add_test(tests, asks_until_the_gateway_answers_and_follows_its_changes);
	tcase_add_test(tests, no_mutated_frame_is_answered_unless_it_was_set_aside);
}
