#include "common/base/units.h"
#include "tests/unit/capture_literals.h"

static const struct {
	const char *hex;
	size_t header_end, first_end, others[2]; /* where a file may end */
	uint64_t unix_ns;
} formats[] = {
	{PCAPNG, 28, 100, {60, 116}, 0x100000002},
	{PCAP_LITTLE, 24, 45, {0}, 0x100000002},
	{PCAP_BIG, 24, 45, {0}, 4294967000},
};

struct reading {
	enum capture_result end;
	size_t n_packets, n_bytes;
	uint64_t last_ns;
};

static struct reading read_all(const uint8_t *bytes, size_t length)
{
	struct reading reading = {.end = CAPTURE_DAMAGED};
	struct error error;
	struct capture *capture = capture_of(bytes, length, &error);
	struct capture_packet packet;

	while (capture &&
	       (reading.end = capture_next(capture, &packet, &error)) == CAPTURE_PACKET) {
		reading.n_packets++;
		reading.n_bytes += packet.payload.left;
		reading.last_ns = packet.unix_ns;
	}
	capture_close(capture);
	return reading;
}

START_TEST(cut_anywhere)
{
	uint8_t bytes[CAPTURE_ROOM] = {0};
	size_t length = hex_read(formats[_i].hex, bytes);

	for (size_t cut = formats[_i].header_end; cut <= length; cut++) {
		struct reading reading = read_all(bytes, cut);
		bool between = cut == formats[_i].header_end || cut == formats[_i].first_end ||
		               cut == formats[_i].others[0] || cut == formats[_i].others[1] ||
		               cut == length;

		ck_assert_int_eq(reading.end, between ? CAPTURE_END : CAPTURE_CUT_OFF);
		ck_assert_uint_eq(reading.n_packets,
		                  (cut >= formats[_i].first_end) + (cut == length));
		ck_assert_uint_eq(reading.n_bytes, 5 * reading.n_packets);
		ck_assert_uint_eq(reading.last_ns, reading.n_packets ? formats[_i].unix_ns : 0);
	}
}

START_TEST(gzip_in_two_members_whole_cut_and_damaged)
{
	uint8_t bytes[CAPTURE_ROOM] = {0}, packed[2 * CAPTURE_ROOM] = {0};
	size_t length = hex_read(formats[_i].hex, bytes), split = formats[_i].first_end;
	size_t first = bytes_gzip(packed, bytes, split);
	size_t both = first + bytes_gzip(packed + first, bytes + split, length - split);
	struct reading reading = read_all(packed, both);

	ck_assert(reading.end == CAPTURE_END && reading.n_packets == 2);
	for (size_t cut = first + 1; cut < both; cut++) {
		reading = read_all(packed, cut);
		ck_assert(reading.end == CAPTURE_CUT_OFF && reading.n_packets >= 1);
	}
	packed[both - 5] ^= 1; /* the checksum */
	ck_assert_int_eq(read_all(packed, both).end, CAPTURE_DAMAGED);
}

START_TEST(packets_longer_than_the_buffer)
{
	static uint8_t bytes[1 << 20];
	size_t length = hex_read(PCAP_BIG, bytes);

	for (uint32_t size = 50000; size <= 250000; size += 50000) {
		store_be32(bytes + length + 8, size);
		length += 16 + size;
	}

	struct reading reading = read_all(bytes, length);

	ck_assert(reading.end == CAPTURE_END && reading.n_packets == 7);
	ck_assert_uint_eq(reading.n_bytes, 750010);
}

START_TEST(mutations)
{
	struct random random = {1};
	unsigned ends[CAPTURE_DAMAGED + 1] = {0};
	uint8_t bytes[CAPTURE_ROOM] = {0};

	for (unsigned i = 0; i < 300; i++) {
		size_t length = bytes_mutate(&random, bytes, hex_read(formats[_i].hex, bytes));
		struct reading reading = read_all(bytes, length);

		ck_assert_uint_le(reading.n_bytes + 16 * reading.n_packets, length);
		ends[reading.end]++;
	}
	ck_assert(ends[CAPTURE_END] && ends[CAPTURE_CUT_OFF] && ends[CAPTURE_DAMAGED]);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, cut_anywhere, 0, ARRAY_SIZE(formats));
	tcase_add_loop_test(tests, gzip_in_two_members_whole_cut_and_damaged, 0,
	                    ARRAY_SIZE(formats));
	tcase_add_test(tests, packets_longer_than_the_buffer);
	tcase_add_loop_test(tests, mutations, 0, ARRAY_SIZE(formats));
}
