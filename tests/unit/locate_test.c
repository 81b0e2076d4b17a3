/* Properties of the inference, on small random fabrics. */
#include <math.h>

#include "lab/trials/score.h"
#include "localizer/locate/blips.h"
#include "localizer/locate/likelihood.h"
#include "tests/unit/unit.h"

#define TRIALS 6
#define OBSERVATIONS 40

static struct score score_of(const char *only, unsigned max_faults, uint64_t seed, uint64_t min_ns)
{
	struct draw_limits limits = {32, 64, max_faults, only, false};
	struct error error;
	struct trial trial;
	struct score score;

	ck_assert_int_eq(draw_trial(&trial, &limits, seed, &error), 0);
	ck_assert_int_eq(score_trial(&trial, min_ns, NULL, &score), 0);
	trial_fini(&trial);
	return score;
}

/* About one trial in a hundred goes wrong, and any change to the cores redraws which. */
START_TEST(plain_faults_are_named_alone)
{
	static const char *const cases[] = {"blackhole", "dead-nic", "one-dscp", "latency"};
	unsigned right = 0;

	for (unsigned seed = 0; seed < TRIALS; seed++) {
		struct score score = score_of(cases[_i], 1, seed, 0);

		right += score.n_findings == 1 && score.findings[0].found && score.n_claims == 1;
	}
	ck_assert_uint_ge(right, TRIALS - 1);
}
END_TEST

START_TEST(a_healthy_fabric_is_not_accused)
{
	struct score score = score_of(NULL, 0, _i, 20 * NS_PER_S);

	ck_assert_uint_gt(score.steady_probes, 5000);
	ck_assert_uint_eq(score.n_claims, 0);
}
END_TEST

START_TEST(a_seed_fixes_a_run)
{
	struct score first = score_of("blackhole", 1, 7, 0),
		     second = score_of("blackhole", 1, 7, 0);

	ck_assert_double_eq(first.findings[0].took_s, second.findings[0].took_s);
	ck_assert_uint_eq(first.burst_probes, second.burst_probes);
}
END_TEST

START_TEST(losses_raise_the_odds_and_passes_lower_them)
{
	struct random random = {random_mix(_i)};
	struct observation seen[OBSERVATIONS];
	struct passes passes = {.exact = UINT32_MAX - 100}; /* about to wrap */
	uint32_t longest_gap = 1U << random_below(&random, 12);

	for (uint32_t count = 1; count <= OBSERVATIONS; count++) {
		passes.exact += random_below(&random, longest_gap);
		seen[count - 1] = (struct observation){passes, 0.1 + random_unit(&random), 1e-4F};

		struct passes later = passes_sum(passes, (struct passes){.exact = 50});
		double odds = likelihood_fit(seen, count, passes, 1, TRAIT_ANY).log_odds;

		ck_assert(isfinite(odds));
		ck_assert_double_lt(likelihood_fit(seen, count, later, 1, TRAIT_ANY).log_odds,
		                    odds);
		if (count > 1)
			ck_assert_double_gt(
				odds,
				likelihood_fit(seen, count - 1, passes, 1, TRAIT_ANY).log_odds);
	}
}
END_TEST

START_TEST(an_outage_counts_once_and_is_forgotten)
{
	static struct blips blips;
	struct draw_limits limits = {32, 64, 0, NULL, false};
	struct error error;
	struct trial trial;

	ck_assert_int_eq(draw_trial(&trial, &limits, 1, &error), 0);

	const struct topology *topology = trial.scenario->topology;
	struct suspects link = {.list = {{COMPONENT_LINK, 0}}, .count = 1};
	struct suspects cable = {.list = {{COMPONENT_CABLE, 0}}, .count = 1};

	ck_assert_uint_eq(blips_add(&blips, topology, &link, NS_PER_S, 2 * NS_PER_S)->count, 1);
	ck_assert_uint_eq(blips_add(&blips, topology, &link, NS_PER_S, 3 * NS_PER_S)->count, 1);

	const struct blip *blip = blips_add(&blips, topology, &cable, 4 * NS_PER_S, 5 * NS_PER_S);

	ck_assert_uint_eq(blip->count, 2);
	ck_assert(suspects_equal(&blip->suspects, &cable));
	ck_assert_ptr_null(blips_find(&blips, topology, &link, 5 * NS_PER_S + BLIP_MEMORY_NS));
	trial_fini(&trial);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, plain_faults_are_named_alone, 0, 4);
	tcase_add_loop_test(tests, a_healthy_fabric_is_not_accused, 0, 3);
	tcase_add_test(tests, a_seed_fixes_a_run);
	tcase_add_loop_test(tests, losses_raise_the_odds_and_passes_lower_them, 0, 20);
	tcase_add_test(tests, an_outage_counts_once_and_is_forgotten);
}
