#include "common/telemetry/cache.h"
#include "common/telemetry/reassembly.h"
#include "tests/unit/hex.h"

#define ADDRESSES6 "20010db8000000000000000000000001 20010db8000000000000000000000002 "
#define PACKET_MAX (UINT16_MAX + 128)
#define PACKETS_HELD 4

struct piece {
	uint32_t id, offset, length;
	bool more;
};

static struct reassembly *reassembly;
static struct telemetry_losses losses;
static uint8_t payload[PACKET_MAX], packet[PACKET_MAX];
static unsigned version;
static uint64_t now_ns;
static struct cursor whole;
static struct ip_header ip;

static void start(void)
{
	struct random random = {1};

	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = random_next(&random);
	losses = (struct telemetry_losses){0};
	reassembly = reassembly_new(PACKETS_HELD, &losses);
	version = 4;
	now_ns = NS_PER_S;
}

static void stop(void)
{
	reassembly_free(reassembly);
}

/* With IPv4 options, or a hop-by-hop header. Each id has a payload of its own. */
static size_t write_fragment(struct piece piece)
{
	size_t header;

	if (version == 4) {
		header = hex_read("46680000 00000000 3f2f0000 c612ff01 c613fb02 01010100", packet);
		store_be16(packet + 2, header + piece.length);
		store_be16(packet + 4, piece.id);
		store_be16(packet + 6, piece.more << 13 | piece.offset / 8);
	} else {
		header = hex_read("66800000 0000003f" ADDRESSES6
		                  "2c000104 00000000 2f000000 00000000",
		                  packet);
		store_be16(packet + 4, 16 + piece.length);
		store_be16(packet + 50, piece.offset | piece.more);
		store_be32(packet + 52, piece.id);
	}
	memcpy(packet + header, payload + piece.id + piece.offset, piece.length);
	return header + piece.length;
}

static enum drop read_packet(const uint8_t *bytes, size_t length)
{
	whole = cursor_over(bytes, length);
	return reassembly_read_ip(reassembly, &whole, version == 4 ? ETHER_IPV4 : ETHER_IPV6, &ip,
	                          now_ns);
}

static bool completes(struct piece piece)
{
	return read_packet(packet, write_fragment(piece)) == DROP_NONE;
}

static void expect_whole(uint32_t id, uint32_t length)
{
	ck_assert(ip.version == version && ip.protocol == IPPROTO_GRE && ip.ttl == 63 &&
	          ip.dscp == 26);
	ck_assert(!ip.more_fragments && !ip.later_fragment &&
	          ip.source[0] == (version == 4 ? 198 : 0x20));
	ck_assert(ip.payload_bytes == length && whole.left == length);
	ck_assert(memcmp(whole.at, payload + id, length) == 0);
}

static void expect_losses(enum telemetry_loss loss, uint64_t count)
{
	struct telemetry_losses expected = {0};

	expected.counts[loss] = count;
	ck_assert_mem_eq(&losses, &expected, sizeof(losses));
}

START_TEST(any_order_and_interleaved)
{
	struct random random = {_i};

	version = _i ? 6 : 4;
	for (unsigned round = 0; round < 300; round++) {
		struct piece pieces[PACKETS_HELD * 8];
		uint32_t lengths[PACKETS_HELD] = {0}, left[PACKETS_HELD], count = 0;

		for (uint32_t id = 0; id < PACKETS_HELD; id++) {
			left[id] = 2 + random_below(&random, 7);
			for (uint32_t i = 1; i <= left[id]; i++) {
				uint32_t length =
					(1 + random_below(&random, 1000)) * (i < left[id] ? 8 : 1);

				pieces[count++] =
					(struct piece){id, lengths[id], length, i < left[id]};
				lengths[id] += length;
			}
		}
		while (count) {
			uint32_t pick = random_below(&random, count), id = pieces[pick].id;

			ck_assert(completes(pieces[pick]) == (--left[id] == 0));
			if (left[id] == 0)
				expect_whole(id, lengths[id]);
			pieces[pick] = pieces[--count];
		}
	}
	reassembly_expire(reassembly, UINT64_MAX);
	expect_losses(LOSS_FRAGMENTS_MISSING, 0);
}
END_TEST

START_TEST(largest_packet)
{
	uint32_t largest = _i ? 65535 : 65515;

	version = _i ? 6 : 4;
	ck_assert(!completes((struct piece){1, 0, 32768, true}));
	ck_assert(!completes((struct piece){1, 32768, largest - 32767, false}));
	ck_assert(!completes((struct piece){1, 32768, 13, true}));
	ck_assert(completes((struct piece){1, 32768, largest - 32768, false}));
	expect_whole(1, largest);
	expect_losses(LOSS_FRAGMENT_INVALID, 2);
}
END_TEST

START_TEST(repeats_and_overlaps_that_agree)
{
	ck_assert(!completes((struct piece){1, 0, 16, true}));
	ck_assert(!completes((struct piece){1, 0, 16, true}));
	ck_assert(!completes((struct piece){1, 32, 3, false}));
	ck_assert(completes((struct piece){1, 8, 24, true}));
	expect_whole(1, 35);
	expect_losses(LOSS_FRAGMENT_REPEATED, 1);
}
END_TEST

START_TEST(contradiction_starts_afresh)
{
	ck_assert(!completes((struct piece){1, 0, 16, true}));
	payload[9]++;
	ck_assert(!completes((struct piece){1, 0, 16, true}));
	ck_assert(completes((struct piece){1, 16, 3, false}));
	expect_whole(1, 19);
	ck_assert(!completes((struct piece){2, 16, 3, false}));
	ck_assert(!completes((struct piece){2, 16, 8, true}));
	ck_assert(!completes((struct piece){2, 0, 16, true}));
	expect_losses(LOSS_FRAGMENTS_CONFLICT, 2);
}
END_TEST

START_TEST(waiting_is_bounded)
{
	ck_assert(!completes((struct piece){1, 0, 8, true}));
	now_ns += REASSEMBLY_WAIT_NS + 1;
	ck_assert(!completes((struct piece){1, 8, 8, false}));
	expect_losses(LOSS_FRAGMENTS_MISSING, 1);
}
END_TEST

START_TEST(oldest_gives_way)
{
	for (uint32_t id = 0; id <= PACKETS_HELD; id++)
		ck_assert(!completes((struct piece){id, 0, 8, true}));
	ck_assert(completes((struct piece){1, 8, 8, false}));
	ck_assert(!completes((struct piece){0, 8, 8, false}));
	expect_losses(LOSS_FRAGMENTS_EVICTED, 1);
}
END_TEST

START_TEST(short_snapshot_gives_the_first_fragment)
{
	ck_assert_int_eq(read_packet(packet, write_fragment((struct piece){1, 0, 64, true}) - 1),
	                 DROP_NONE);
	ck_assert(ip.more_fragments && whole.left == 63);
	ck_assert_int_eq(read_packet(packet, write_fragment((struct piece){1, 64, 8, false}) - 1),
	                 DROP_IP_TRUNCATED);
}
END_TEST

START_TEST(mutations)
{
	struct random random = {_i};
	unsigned joined = 0;

	version = _i ? 6 : 4;
	for (unsigned i = 0; i < 50000; i++) {
		size_t length =
			write_fragment((struct piece){i / 3 % 7, i % 3 * 16, 16, i % 3 != 2});

		if (random_below(&random, 2))
			length = bytes_mutate(&random, packet, length);

		uint8_t *copy = bytes_copy(packet, length);

		if (read_packet(copy, length) == DROP_NONE) {
			if (ip.later_fragment || whole.left > ip.payload_bytes)
				ck_abort_msg("mutation %u gave no packet's start", i);
			free(bytes_copy(whole.at, whole.left));
			joined += whole.left == 48;
		}
		free(copy);
	}
	ck_assert_uint_gt(joined, 1000);
}
END_TEST

/* Against a list of when each key was put. */
START_TEST(cache_matches_a_model)
{
	enum {
		KEYS = 40,
		CAPACITY = 13
	};
	struct cache *cache = cache_new(CAPACITY, sizeof(uint32_t), sizeof(uint32_t));
	uint64_t put_at[KEYS] = {0}, evictions = 0, expected_evictions = 0;
	struct random random = {5};

	for (uint64_t step = 1; step < 20000; step++) {
		uint32_t key = random_below(&random, KEYS), oldest = 0, count = 0;
		uint32_t *found = cache_find(cache, &key), *first = cache_oldest(cache);

		for (uint32_t other = 0; other < KEYS; other++)
			if (put_at[other] && (count++ == 0 || put_at[other] < put_at[oldest]))
				oldest = other;
		if (!found != !put_at[key] || (first ? *first != oldest : count != 0))
			ck_abort_msg("they differ at step %lu", step);
		if (found && random_below(&random, 2)) {
			cache_remove(cache, found);
			put_at[key] = 0;
			continue;
		}
		if (!found && count == CAPACITY) {
			put_at[oldest] = 0;
			expected_evictions++;
		}
		cache_put(cache, &key, &evictions);
		put_at[key] = step;
	}
	ck_assert(evictions > 0 && evictions == expected_evictions);
	cache_free(cache);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, stop);
	tcase_add_loop_test(tests, any_order_and_interleaved, 0, 2);
	tcase_add_loop_test(tests, largest_packet, 0, 2);
	tcase_add_test(tests, repeats_and_overlaps_that_agree);
	tcase_add_test(tests, contradiction_starts_afresh);
	tcase_add_test(tests, waiting_is_bounded);
	tcase_add_test(tests, oldest_gives_way);
	tcase_add_test(tests, short_snapshot_gives_the_first_fragment);
	tcase_add_loop_test(tests, mutations, 0, 2);
	tcase_add_test(tests, cache_matches_a_model);
}
