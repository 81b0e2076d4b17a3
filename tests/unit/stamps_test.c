#include "common/port/stamps.h"

#include "tests/unit/unit.h"

#define START_NS (1000 * NS_PER_S)
#define STEP_NS (5 * NS_PER_MS)
#define WAITED_NS (700 * NS_PER_US)

/* 156.25 MHz, from some other epoch. */
static uint64_t ticks_at(uint64_t now_ns, uint64_t offset)
{
	return now_ns * 5 / 32 + offset;
}

static uint64_t run(struct stamps *stamps, uint64_t now_ns, unsigned steps, uint64_t offset)
{
	for (; steps > 0; steps--) {
		now_ns += STEP_NS;
		/* Some readings are held up. */
		stamps_note(stamps, ticks_at(now_ns, offset), now_ns - 400,
		            now_ns + (steps % 7 == 1 ? NS_PER_MS : 600));
	}
	return now_ns + 2 * NS_PER_MS;
}

static uint64_t waited_ns(const struct stamps *stamps, uint64_t now_ns, uint64_t offset)
{
	return now_ns - stamps_arrival_ns(stamps, ticks_at(now_ns - WAITED_NS, offset), now_ns);
}

START_TEST(stamps_count_once_the_rate_is_known_and_until_the_clock_is_set)
{
	struct stamps stamps = {0};
	uint64_t offset = UINT64_C(1) << 50, now_ns = run(&stamps, START_NS, 100, offset);

	ck_assert_uint_eq(waited_ns(&stamps, now_ns, offset), 0);
	now_ns = run(&stamps, now_ns, 200, offset);
	ck_assert_double_eq_tol(waited_ns(&stamps, now_ns, offset), WAITED_NS, 1000);
	ck_assert_uint_eq(waited_ns(&stamps, now_ns, 0), 0);
	ck_assert_uint_eq(waited_ns(&stamps, now_ns + NS_PER_S, offset), 0);

	offset += _i ? 1000000 : -1000000;
	now_ns = run(&stamps, now_ns, 3, offset);
	ck_assert_uint_eq(waited_ns(&stamps, now_ns, offset), 0);
	now_ns = run(&stamps, now_ns, 250, offset);
	ck_assert_double_eq_tol(waited_ns(&stamps, now_ns, offset), WAITED_NS, 1000);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, stamps_count_once_the_rate_is_known_and_until_the_clock_is_set,
	                    0, 2);
}
