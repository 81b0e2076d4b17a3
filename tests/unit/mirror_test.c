#include <stdio.h>

#include "common/base/units.h"
#include "common/wire/mirror.h"
#include "tests/unit/hex.h"

#define FRAME_MAX 9400
#define MUTATIONS 20000

#define MACS "020000000002 020000000001 "
/* Without a total length, so that it suits every payload. */
#define OUTER MACS "0800 45200000 00004000 ff2f0000 c612ff01 c613fb02 "
#define ROCE "4568001c 00004000 3f110000 c6130001 c6130002 edd112b7 00080000"
#define INNER MACS "0800 " ROCE
#define ADDRESSES6 "20010db8000000000000000000000001 20010db8000000000000000000000002 "
#define TYPE1 OUTER "000088be "
#define TYPE2 OUTER "100088be 00000007 1064a416 fff00065 "
#define TYPE3 OUTER "100022eb 00000007 2fff0021 01020304 "
#define VENDOR "0102030405060708090a0b0c0d0e0f10111213141516 "

struct reading {
	enum drop drop;
	struct mirror mirror;
	struct ethernet ethernet;
	struct ip_header ip; /* its addresses are gone with the frame */
	size_t left;
	uint16_t source_port;
};

static const struct {
	const char *hex;
	enum mirror_format format;
} copies[] = {
	{TYPE1 INNER, MIRROR_ERSPAN1},
	{TYPE2 INNER, MIRROR_ERSPAN2},
	{TYPE3 "00000000 " INNER, MIRROR_ERSPAN3},
	{TYPE3 "00008000 " INNER, MIRROR_ERSPAN3},                   /* the P bit selects nothing */
	{TYPE3 "00000001 0c000003 15f742e8 " INNER, MIRROR_ERSPAN3}, /* with a sub-header */
	{TYPE3 "00000800 " ROCE, MIRROR_ERSPAN3},                    /* bare IP */
	{OUTER "000022eb 20000021 01020304 00000000 " INNER, MIRROR_ERSPAN3}, /* no sequence */
	{OUTER "100088be 00000007 20000021 01020304 00000000 " INNER, MIRROR_ERSPAN3},
	{OUTER "00006558 " INNER, MIRROR_GRE},
	{OUTER "b0006558 ffff0000 0000002a 00000007 " INNER, MIRROR_GRE},
	{OUTER "00008949 " VENDOR INNER, MIRROR_NVIDIA},
	{TYPE1 MACS "88a80001 81000002 0800 " ROCE, MIRROR_ERSPAN1},
	{TYPE3 "00000000 " MACS "8926 00010002 81000002 0800 " ROCE, MIRROR_ERSPAN3}, /* VN-Tag */
	{TYPE1 MACS "d28b 0001 0010 0102030405060708 0800 " ROCE, MIRROR_ERSPAN1},
	{TYPE1 MACS "d28b 0001 0120 010203040506 0800 " ROCE, MIRROR_ERSPAN1},
	{TYPE1 MACS "86dd 66800000 0008113f " ADDRESSES6 "edd112b7 00080000", MIRROR_ERSPAN1},
	{MACS "81000009 0800 46000000 00004000 ff2f0000 c612ff01 c613fb02 01010100 000088be " INNER,
         MIRROR_ERSPAN1},
	{MACS "86dd 60000000 00363c40 " ADDRESSES6 "2f000104 00000000 000088be " INNER,
         MIRROR_ERSPAN1},
};

static const struct {
	const char *hex;
	enum drop drop;
} refusals[] = {
	{MACS "08", DROP_ETHERNET_TRUNCATED},
	{MACS "8100 0001", DROP_ETHERNET_TRUNCATED},
	{MACS "81000001 81000002 81000003 81000004 81000005 0800", DROP_TOO_MANY_TAGS},
	{MACS "0806 0001", DROP_NOT_IP},
	{MACS "0800 4500", DROP_IP_TRUNCATED},
	{MACS "0800 44000030 00004000 ff2f0000 c612ff01 c613fb02", DROP_IP_INVALID},
	{MACS "0800 45000013 00004000 ff2f0000 c612ff01 c613fb02", DROP_IP_INVALID},
	{OUTER "100088be 0000", DROP_GRE_TRUNCATED},
	{OUTER "00000800 " ROCE, DROP_GRE_UNSUPPORTED},
	{OUTER "000188be " INNER, DROP_GRE_UNSUPPORTED},
	{OUTER "400088be " INNER, DROP_GRE_UNSUPPORTED},
	{OUTER "100088be 00000007 3064a416 00000065 " INNER, DROP_ERSPAN_VERSION},
	{TYPE3 "00000001 0c000003", DROP_MIRROR_TRUNCATED},
	{OUTER "00008949 0102", DROP_MIRROR_TRUNCATED},
	{TYPE3 "00001c00 " INNER, DROP_NOT_IP}, /* frame type 7 */
};

static enum drop read_headers(struct cursor *cursor, const struct mirror_profile *profile,
                              struct reading *reading)
{
	enum drop drop = packet_read_frame(cursor, &reading->ip);

	if (!drop)
		drop = mirror_read(cursor, profile, &reading->mirror);
	if (!drop)
		drop = mirror_read_link_layer(cursor, &reading->mirror, &reading->ethernet);
	return drop ? drop : packet_read_ip(cursor, reading->ethernet.type, &reading->ip);
}

static struct reading read_bytes(const uint8_t *bytes, size_t length, struct mirror_profile profile)
{
	uint8_t *frame = bytes_copy(bytes, length);
	struct cursor cursor = cursor_over(frame, length);
	struct reading reading = {0};

	reading.drop = read_headers(&cursor, &profile, &reading);
	if (cursor.at < frame || cursor.at + cursor.left > frame + length)
		ck_abort_msg("the cursor left the frame");
	reading.left = cursor.left;
	reading.source_port = cursor_be16(&cursor);
	free(frame);
	return reading;
}

static struct reading read_with(const char *hex, struct mirror_profile profile)
{
	uint8_t bytes[FRAME_MAX];

	return read_bytes(bytes, hex_read(hex, bytes), profile);
}

static struct reading read_hex(const char *hex)
{
	return read_with(hex, (struct mirror_profile){0});
}

static void expect_roce(struct reading reading, enum mirror_format format)
{
	ck_assert_str_eq(drop_name(reading.drop), "none");
	ck_assert_int_eq(reading.mirror.format, format);
	ck_assert_int_eq(reading.ip.protocol, IPPROTO_UDP);
	ck_assert_int_eq(reading.ip.ttl, 63);
	ck_assert_int_eq(reading.ip.dscp, 26);
	ck_assert_int_eq(reading.source_port, 60881);
}

START_TEST(every_format_leads_to_the_mirrored_packet)
{
	expect_roce(read_hex(copies[_i].hex), copies[_i].format);
}

START_TEST(each_refusal_has_its_name)
{
	ck_assert_str_eq(drop_name(read_hex(refusals[_i].hex).drop), drop_name(refusals[_i].drop));
}

START_TEST(type1_has_no_header)
{
	/* This destination address starts like a type II header. */
	struct reading reading = read_hex(TYPE1 "100000160000 020000000001 0800 " ROCE);

	expect_roce(reading, MIRROR_ERSPAN1);
	ck_assert(!reading.mirror.has_index && !reading.mirror.has_sequence);
}

START_TEST(type2_fields)
{
	struct mirror mirror = read_hex(TYPE2 INNER).mirror;

	ck_assert(mirror.has_sequence && mirror.has_index && mirror.truncated && !mirror.egress);
	ck_assert_int_eq(mirror.sequence, 7);
	ck_assert_int_eq(mirror.vlan, 100);
	ck_assert_int_eq(mirror.session, 22);
	ck_assert_int_eq(mirror.index, 101);
}

START_TEST(type3_fields)
{
	struct mirror mirror = read_hex(TYPE3 "0000000c " INNER).mirror;

	ck_assert(mirror.egress && !mirror.has_index && !mirror.truncated);
	ck_assert_int_eq(mirror.vlan, 4095); /* without the version beside it */
	ck_assert_int_eq(mirror.session, 33);
	ck_assert_int_eq(mirror.timestamp, 0x01020304);
	ck_assert_int_eq(mirror.granularity, 2);
}

START_TEST(each_platform_has_its_own_port_field)
{
	static const uint32_t ports[8] = {0xfffff, 9, NONE, 0x3fff, NONE, 0xffff, 0xffff, 0xfffff};
	char hex[512];

	snprintf(hex, sizeof(hex), TYPE3 "00000001 %08x 00000009 " INNER, _i << 26 | 0x3ffffffU);

	struct reading reading = read_hex(hex);

	expect_roce(reading, MIRROR_ERSPAN3);
	ck_assert_uint_eq(reading.mirror.has_index ? reading.mirror.index : NONE, ports[_i]);
}

START_TEST(the_key_follows_the_checksum)
{
	struct mirror mirror = read_hex(OUTER "b0006558 ffff0000 0000002a 00000007 " INNER).mirror;

	ck_assert_int_eq(mirror.key, 42);
	ck_assert_int_eq(mirror.sequence, 7);
}

START_TEST(the_outermost_tag_gives_the_vlan)
{
	ck_assert_int_eq(read_hex(TYPE1 MACS "88a8e001 81000002 0800 " ROCE).ethernet.vlan, 1);
	ck_assert_int_eq(read_hex(TYPE2 INNER).ethernet.vlan, NO_VLAN);
}

START_TEST(a_profile_overrides_the_gre_protocol)
{
	struct mirror_profile profile = {.format = MIRROR_ERSPAN2};

	expect_roce(read_with(OUTER "000088be 10000016 00000065 " INNER, profile), MIRROR_ERSPAN2);
	profile.format = MIRROR_NVIDIA;
	expect_roce(read_with(OUTER "00006558 " VENDOR INNER, profile), MIRROR_NVIDIA);
	profile.format = MIRROR_GRE;
	expect_roce(read_with(OUTER "00008949 " INNER, profile), MIRROR_GRE);
	expect_roce(read_with(OUTER "00001234 " INNER, profile), MIRROR_GRE);
	profile.format = MIRROR_ERSPAN1;
	expect_roce(read_with(OUTER "100088be 00000007 " INNER, profile), MIRROR_ERSPAN1);
}

START_TEST(a_profile_sets_the_skip_and_the_direction)
{
	struct mirror_profile profile = {.has_skip = true, .skip = 24, .egress = true};
	struct reading reading = read_with(OUTER "00008949 " VENDOR "1718 " INNER, profile);

	expect_roce(reading, MIRROR_NVIDIA);
	ck_assert(reading.mirror.egress);
	profile.skip = 0;
	expect_roce(read_with(OUTER "00008949 " INNER, profile), MIRROR_NVIDIA);
}

START_TEST(a_cut_at_any_length_is_dropped_or_read_right)
{
	uint8_t bytes[FRAME_MAX];
	size_t whole = hex_read(copies[_i].hex, bytes);

	for (size_t length = 0; length <= whole; length++) {
		struct reading reading = read_bytes(bytes, length, (struct mirror_profile){0});

		ck_assert_int_eq(reading.drop == DROP_NONE, length >= whole - UDP_BYTES);
		if (!reading.drop)
			ck_assert_int_eq(reading.ip.payload_bytes, UDP_BYTES);
	}
}

START_TEST(a_jumbo_copy_keeps_its_length_when_cut)
{
	uint8_t bytes[FRAME_MAX] = {0};
	size_t headers = hex_read(TYPE2 INNER, bytes) - UDP_BYTES;

	store_be16(bytes + headers - IPV4_BYTES + 2, 9216);

	struct reading whole = read_bytes(bytes, sizeof(bytes), (struct mirror_profile){0});
	struct reading cut = read_bytes(bytes, 128, (struct mirror_profile){0});

	ck_assert_uint_eq(whole.left, 9216 - IPV4_BYTES); /* without the trailer */
	ck_assert_uint_eq(cut.left, 128 - headers);
	ck_assert_uint_eq(cut.ip.payload_bytes, 9216 - IPV4_BYTES);
}

START_TEST(fragments_are_marked)
{
	struct ip_header first =
		read_hex(TYPE1 MACS "0800 45000014 00002000 3f110000 c6130001 c6130002").ip;
	struct ip_header last =
		read_hex(TYPE1 MACS "86dd 60000000 00082c3f " ADDRESSES6 "110000b8 00000001").ip;

	ck_assert(first.more_fragments && !first.later_fragment);
	ck_assert(last.later_fragment && !last.more_fragments && last.protocol == IPPROTO_UDP);
}

START_TEST(no_mutation_reads_outside_the_frame)
{
	struct random random = {_i};
	uint8_t original[FRAME_MAX], bytes[FRAME_MAX];
	size_t whole = hex_read(copies[_i].hex, original);

	for (unsigned round = 0; round < MUTATIONS; round++) {
		struct mirror_profile profile = {.format = random_below(&random, MIRROR_NONE + 1),
		                                 .has_skip = random_below(&random, 8) == 0,
		                                 .skip = random_next(&random)};
		size_t length = bytes_mutate(&random, memcpy(bytes, original, whole), whole);
		struct reading reading = read_bytes(bytes, length, profile);

		if (!reading.drop && (reading.left > reading.ip.payload_bytes ||
		                      reading.ip.payload_bytes > UINT16_MAX))
			ck_abort_msg("round %u: the payload contradicts its header", round);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_format_leads_to_the_mirrored_packet, 0,
	                    ARRAY_SIZE(copies));
	tcase_add_loop_test(tests, each_refusal_has_its_name, 0, ARRAY_SIZE(refusals));
	tcase_add_test(tests, type1_has_no_header);
	tcase_add_test(tests, type2_fields);
	tcase_add_test(tests, type3_fields);
	tcase_add_loop_test(tests, each_platform_has_its_own_port_field, 0, 8);
	tcase_add_test(tests, the_key_follows_the_checksum);
	tcase_add_test(tests, the_outermost_tag_gives_the_vlan);
	tcase_add_test(tests, a_profile_overrides_the_gre_protocol);
	tcase_add_test(tests, a_profile_sets_the_skip_and_the_direction);
	tcase_add_loop_test(tests, a_cut_at_any_length_is_dropped_or_read_right, 0,
	                    ARRAY_SIZE(copies));
	tcase_add_test(tests, a_jumbo_copy_keeps_its_length_when_cut);
	tcase_add_test(tests, fragments_are_marked);
	tcase_add_loop_test(tests, no_mutation_reads_outside_the_frame, 0, ARRAY_SIZE(copies));
}
