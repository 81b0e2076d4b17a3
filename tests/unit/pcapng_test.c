#include "cli/pcapng.h"
#include "common/base/units.h"
#include "tests/unit/hex.h"

#define SECTION "0a0d0d0a 1c000000 4d3c2b1a 01000000 ffffffffffffffff 1c000000 "
/* Ethernet, with a clock of nanoseconds. */
#define INTERFACE "01000000 20000000 01000000 00000000 09000100 09000000 00000000 20000000 "
#define PACKET                                                                             \
	"06000000 28000000 00000000 01000000 02000000 05000000 40000000 0102030405000000 " \
	"28000000 "
#define OTHER_BLOCK "04000000 10000000 00000000 10000000 "
#define CAPTURE SECTION INTERFACE PACKET OTHER_BLOCK PACKET

struct reading {
	enum capture_result end;
	size_t n_packets, n_bytes;
	uint64_t last_ns;
};

static struct reading read_all(uint8_t *bytes, size_t length)
{
	FILE *file = fmemopen(bytes, length, "r");
	struct reading reading = {.end = CAPTURE_DAMAGED};
	struct error error;
	struct pcapng *pcapng = pcapng_open(file, &error);
	struct pcapng_packet packet;

	while (pcapng && (reading.end = pcapng_next(pcapng, &packet, &error)) == CAPTURE_PACKET) {
		reading.n_packets++;
		reading.n_bytes += packet.bytes.left;
		reading.last_ns = packet.unix_ns;
	}
	pcapng_close(pcapng);
	fclose(file);
	return reading;
}

START_TEST(cut_anywhere)
{
	uint8_t bytes[256] = {0};
	size_t length = hex_read(CAPTURE, bytes);

	for (size_t cut = 28; cut <= length; cut++) {
		struct reading reading = read_all(bytes, cut);
		bool between = cut == 28 || cut == 60 || cut == 100 || cut == 116 || cut == length;

		ck_assert_int_eq(reading.end, between ? CAPTURE_END : CAPTURE_CUT_OFF);
		ck_assert_uint_eq(reading.n_packets, (cut >= 100) + (cut == length));
		ck_assert_uint_eq(reading.n_bytes, 5 * reading.n_packets);
		ck_assert_uint_eq(reading.last_ns, reading.n_packets ? 0x100000002 : 0);
	}
}
END_TEST

START_TEST(mutations)
{
	struct random random = {1};
	unsigned ends[CAPTURE_DAMAGED + 1] = {0};
	uint8_t bytes[256] = {0};

	for (unsigned i = 0; i < 300; i++) {
		size_t length = bytes_mutate(&random, bytes, hex_read(CAPTURE, bytes));
		struct reading reading = read_all(bytes, MAX_OF(length, 1));

		ck_assert_uint_le(reading.n_bytes + 16 * reading.n_packets, length);
		ends[reading.end]++;
	}
	ck_assert(ends[CAPTURE_END] && ends[CAPTURE_CUT_OFF] && ends[CAPTURE_DAMAGED]);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, cut_anywhere);
	tcase_add_test(tests, mutations);
}
