#include <math.h>

#include "common/base/random.h"
#include "prober/pacer.h"
#include "tests/unit/unit.h"

#define ROUND_PROBES_MAX 64

static const double rates[] = {10, 1000, 2000, 77777, 1310720, 10000000};

/* A pacer, and behind it a policer that lets a quarter more than the rate through. */
struct run {
	struct pacer pacer;
	uint64_t now_ns, sent;
	double backlog, deepest; /* the bucket that the policer needs, in probes */
};

static void wake_after(struct run *run, uint64_t sleep_ns)
{
	uint32_t due;

	run->now_ns += sleep_ns;
	run->backlog = fmax(0, run->backlog - 1.25e-9 * (double)sleep_ns * run->pacer.rate);
	while ((due = pacer_due(&run->pacer, run->now_ns))) {
		due = MIN_OF(due, ROUND_PROBES_MAX);
		pacer_spend(&run->pacer, due);
		run->sent += due;
		run->backlog += due;
	}
	run->deepest = fmax(run->deepest, run->backlog);
}

/* Sleeps of up to a millisecond, and every quarter of a second a hold-up. */
static struct run run_for_20_s(double rate, uint64_t hold_up_ns)
{
	struct run run = {.pacer.rate = rate};
	struct random random = {1};

	for (unsigned quarter = 1; quarter <= 80; quarter++) {
		wake_after(&run, hold_up_ns);
		while (run.now_ns < quarter * NS_PER_S / 4)
			wake_after(&run, 1 + random_below(&random, NS_PER_MS));
	}
	return run;
}

START_TEST(short_hold_ups_cost_nothing_of_the_rate)
{
	struct run run = run_for_20_s(rates[_i], 15 * NS_PER_MS);

	ck_assert_double_eq_tol(run.sent, rates[_i] * 1e-9 * run.now_ns, 1.01);
}
END_TEST

START_TEST(no_hold_up_is_followed_by_a_burst)
{
	for (uint64_t hold_up_ms = 0; hold_up_ms <= 200; hold_up_ms = 3 * hold_up_ms + 1) {
		struct run run = run_for_20_s(rates[_i], hold_up_ms * NS_PER_MS);

		ck_assert_double_le(run.deepest, 2.01 + rates[_i] * 0.002);
		ck_assert_double_le(run.sent, rates[_i] * 1e-9 * run.now_ns + 0.01);
	}
}
END_TEST

START_TEST(a_long_hold_up_is_mostly_forgiven)
{
	struct run run = {.pacer.rate = 1000};

	wake_after(&run, 5 * NS_PER_S);
	for (unsigned ms = 0; ms < 1000; ms++)
		wake_after(&run, NS_PER_MS);
	ck_assert_double_eq_tol(run.sent, 1020, 2);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, short_hold_ups_cost_nothing_of_the_rate, 0, ARRAY_SIZE(rates));
	tcase_add_loop_test(tests, no_hold_up_is_followed_by_a_burst, 0, ARRAY_SIZE(rates));
	tcase_add_test(tests, a_long_hold_up_is_mostly_forgiven);
}
