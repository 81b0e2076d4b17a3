#include "collector/daemon/spillway.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/base/random.h"
#include "tests/unit/traffic.h"
#include "tests/unit/unit.h"

#define JUMBO_BYTES 9000
#define OFFERED 100000
#define NUMBER_OFFSET 40

static struct spillway *spillway;

static void set_up(void)
{
	spillway = spillway_new();
	ck_assert_ptr_nonnull(spillway);
}

static void tear_down(void)
{
	spillway_free(spillway);
}

/* Its bytes follow from its number. */
static struct cursor make_frame(uint8_t *bytes, uint8_t protocol, uint32_t length, uint32_t number)
{
	struct frame frame = {.wire_bytes = length - ETHERNET_BYTES - IPV4_BYTES};

	frame_push_ip(&frame, protocol, (struct ip_fields){HOST_A, HOST_B, .ttl = 64});
	frame_push_ethernet(&frame);
	memset(bytes, (int)(number % 251), length);
	memcpy(bytes, frame_bytes(&frame), frame.length);
	store_be32(bytes + NUMBER_OFFSET, number);
	return cursor_over(bytes, length);
}

static void offer(struct cursor frame)
{
	struct spill spill = spillway_spill(spillway);

	spill.take(spill.context, &frame, 1);
}

static size_t kept_bytes(struct cursor offered)
{
	struct cursor frame;
	uint64_t arrival_ns;

	offer(offered);
	ck_assert(spillway_take(spillway, &frame, &arrival_ns));
	ck_assert_mem_eq(frame.at, offered.at, frame.left);
	return frame.left;
}

START_TEST(only_telemetry_and_fragments_are_kept_whole)
{
	static uint8_t bytes[JUMBO_BYTES];
	struct cursor copy;

	ck_assert_uint_eq(kept_bytes(make_frame(bytes, IPPROTO_UDP, JUMBO_BYTES, 1)), JUMBO_BYTES);
	ck_assert_uint_eq(kept_bytes(make_frame(bytes, IPPROTO_GRE, 100, 2)), 100);
	copy = make_frame(bytes, IPPROTO_GRE, JUMBO_BYTES, 3);
	ck_assert_uint_eq(kept_bytes(copy), SPILLWAY_SLOT_FRAME_BYTES);
	store_be16(bytes + ETHERNET_BYTES + 6, 0x2000); /* more fragments */
	ck_assert_uint_eq(kept_bytes(copy), JUMBO_BYTES);
}
END_TEST

START_TEST(a_full_ring_drops_whole_frames_and_recovers)
{
	static uint8_t bytes[JUMBO_BYTES];
	struct cursor frame;
	uint64_t arrival_ns;
	uint32_t taken = 0;

	for (uint32_t i = 0; i < SPILLWAY_SLOTS - 1; i++)
		offer(make_frame(bytes, IPPROTO_GRE, 64, i));
	offer(make_frame(bytes, IPPROTO_UDP, SPILLWAY_SLOT_FRAME_BYTES + 1, 0));
	offer(make_frame(bytes, IPPROTO_GRE, 64, SPILLWAY_SLOTS - 1));
	offer(make_frame(bytes, IPPROTO_GRE, 64, 0));
	ck_assert_uint_eq(spillway_dropped(spillway), 2);
	while (spillway_take(spillway, &frame, &arrival_ns) &&
	       load_be32(frame.at + NUMBER_OFFSET) == taken)
		taken++;
	ck_assert_uint_eq(taken, SPILLWAY_SLOTS);
	ck_assert_uint_eq(kept_bytes(make_frame(bytes, IPPROTO_UDP, JUMBO_BYTES, 1)), JUMBO_BYTES);
}
END_TEST

static uint32_t length_of(uint32_t number)
{
	return 64 + random_mix(number) % 2000;
}

static void *flood(void *finished)
{
	static uint8_t bytes[JUMBO_BYTES];

	for (uint32_t number = 1; number <= OFFERED; number++)
		offer(make_frame(bytes, IPPROTO_UDP, length_of(number), number));
	*(atomic_bool *)finished = true;
	return NULL;
}

START_TEST(between_threads_each_frame_arrives_intact_or_is_counted)
{
	static uint8_t bytes[JUMBO_BYTES];
	atomic_bool finished = false;
	uint32_t latest = 0, intact = 0;
	struct cursor frame;
	uint64_t arrival_ns;
	pthread_t writer;

	ck_assert_int_eq(pthread_create(&writer, NULL, flood, &finished), 0);
	for (bool last = false; !last;) {
		last = finished;
		while (spillway_take(spillway, &frame, &arrival_ns)) {
			uint32_t number = load_be32(frame.at + NUMBER_OFFSET);
			struct cursor sent =
				make_frame(bytes, IPPROTO_UDP, length_of(number), number);

			intact += number > latest && frame.left == sent.left &&
			          memcmp(frame.at, sent.at, sent.left) == 0;
			latest = number;
		}
	}
	pthread_join(writer, NULL);
	ck_assert_uint_eq(intact + spillway_dropped(spillway), OFFERED);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, only_telemetry_and_fragments_are_kept_whole);
	tcase_add_test(tests, a_full_ring_drops_whole_frames_and_recovers);
	tcase_add_test(tests, between_threads_each_frame_arrives_intact_or_is_counted);
}
