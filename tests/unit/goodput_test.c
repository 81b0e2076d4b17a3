#include "lab/drill/goodput.h"
#include "tests/unit/unit.h"

static uint64_t at(double seconds)
{
	return (uint64_t)(seconds * NS_PER_S);
}

/* Steps of a second until 20 s, with one job's next at 25 s, and steps of `later_s` up to 45 s. */
static struct trial stalled_trial(double later_s)
{
	struct trial trial = {.marks_ns = {at(20), at(21), at(22), at(23), at(45), 0, at(60)},
	                      .jobs = {{.gpus = 1}, {.gpus = 3}},
	                      .n_jobs = 2};

	for (uint64_t end_ns = at(1); end_ns <= at(62); end_ns += at(1))
		ck_assert_int_eq(trial_note_step(&trial, 1, end_ns), 0);
	for (uint64_t end_ns = at(1); end_ns <= at(62);
	     end_ns +=
	     at(end_ns == at(20) ? 5 : 1) * (end_ns > at(20) && end_ns < at(45) ? later_s : 1))
		ck_assert_int_eq(trial_note_step(&trial, 0, end_ns), 0);
	return trial;
}

START_TEST(the_loss_is_split_at_the_marks_and_weighted_by_gpus)
{
	static const double expected_s[LOSS_PARTS] = {0.8, 0.8, 2.4, 10, 0};
	struct trial trial = stalled_trial(2);
	struct goodput goodput;

	ck_assert(goodput_of(&trial, &goodput));
	for (unsigned part = 0; part < LOSS_PARTS; part++)
		ck_assert_double_eq_tol(goodput.lost_s[part], expected_s[part] / 4, 1e-6);
	ck_assert_double_eq_tol(goodput.worst_job, 11.0 / 25, 1e-6);
	ck_assert_double_eq_tol(goodput.preserved, 1 - 14.0 / 40 / 4, 1e-6);
	trial_fini(&trial);
}

START_TEST(a_job_that_never_steps_again_keeps_nothing)
{
	struct trial trial = stalled_trial(1);
	struct goodput goodput;

	trial.jobs[0].n_steps = 20;
	trial.marks_ns[MARK_DETECTED] = trial.marks_ns[MARK_LOCATED] = trial.marks_ns[MARK_ACTED] =
		0;
	ck_assert(goodput_of(&trial, &goodput));
	ck_assert_double_eq_tol(goodput.worst_job, 0, 1e-6);
	ck_assert_double_eq_tol(goodput.lost_s[LOSS_DETECTION], 25.0 / 4, 1e-6);
	trial.jobs[0].n_steps = HEALTHY_STEPS;
	ck_assert(!goodput_of(&trial, &goodput));
	trial_fini(&trial);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, the_loss_is_split_at_the_marks_and_weighted_by_gpus);
	tcase_add_test(tests, a_job_that_never_steps_again_keeps_nothing);
}
