#include "localizer/iterations/stepper.h"
#include "tests/unit/training_rig.h"

#define STEPS_MAX 128
#define ONSET_NS (3 * NS_PER_S)

static const char *const layouts[] = {
	RIG_PIPELINE,
	RIG_DATA,
	"\"hosts\": \"gpu[01-16]\", \"parallel\": {\"tp\": 8, \"pp\": 2, \"dp\": 8, \"ep\": 4}",
};

static struct topology *topology;
static struct job *job, *known;
static struct workload workload;
static struct taps_settings settings;
static struct taps *taps;
static struct stepper *stepper;
static const struct series *series;
static const struct pace *pace;
static struct training_step truth[STEPS_MAX];
static bool was_faulted; /* the job was ever called slowed or stalled */

static void see_record(void *context, const struct flow_record *record)
{
	(void)context;
	stepper_see(stepper, record, flow_find_nics(topology, record));
}

static void see_step(void *context, const struct training_step *step)
{
	(void)context;
	truth[step->number] = *step;
}

static void tick(void *context, uint64_t now_ns)
{
	(void)context;
	stepper_tick(stepper, now_ns);
	was_faulted |= pace->state == PACE_SLOWED || pace->state == PACE_STALLED;
}

static void set_up(void)
{
	topology = rig_topology();
	workload = workload_default();
	workload.compute_ns = 200 * NS_PER_MS;
	workload.micro_batches = 2;
	workload.retry_ns = 1500 * NS_PER_MS;
	settings = (struct taps_settings){.mirrors = true, .max_flows = 1 << 14};
	job = known = NULL;
	taps = NULL;
	stepper = NULL;
	was_faulted = false;
}

static void tear_down(void)
{
	stepper_free(stepper);
	taps_free(taps);
	job_free(job);
	job_free(known);
	topology_free(topology);
}

static void start(const char *layout)
{
	job = rig_job(topology, layout);
	stepper = stepper_new(known ? known : job, NS_PER_S);
	series = stepper_series(stepper);
	pace = stepper_pace(stepper);
	taps = taps_new(
		topology, &(struct training_settings){.background_per_s = 20}, &settings,
		(struct taps_observer){.record = see_record, .tick = tick, .step = see_step});
	ck_assert_int_eq(training_add_job(taps_training(taps), job, &workload), 0);
}

static void run_until_s(uint64_t seconds)
{
	ck_assert_int_eq(taps_run_until(taps, seconds * NS_PER_S), 0);
}

static void inject(struct defect defect)
{
	ck_assert_int_eq(training_add_defect(taps_training(taps), &defect), 0);
}

/* The first step found is the job's second. */
static void check_times(double tolerance)
{
	ck_assert_uint_ge(series->n_steps, 8);
	for (uint32_t i = 0; i < series->n_steps; i++)
		ck_assert_double_eq_tol(
			(double)series->steps[i].duration_ns /
				(double)(truth[i + 2].end_ns - truth[i + 2].start_ns),
			1, tolerance);
}

START_TEST(a_healthy_job_has_its_steps_timed)
{
	workload.buckets = 1 + 3 * (_i % 2);
	start(layouts[_i / 2]);
	run_until_s(7);
	check_times(0.003);
	ck_assert_int_eq(pace->state, PACE_STEPPING);
	ck_assert(series->summary.converged && !series->summary.oscillation_steps && !was_faulted);
	ck_assert_uint_eq(pace->n_stragglers, 0);
	ck_assert_double_eq_tol(series->summary.start_gap.p50 / series->summary.duration.p50, 1,
	                        0.01);
}
END_TEST

START_TEST(a_lone_ring_runs_at_the_links_rate)
{
	start(RIG_DATA);
	run_until_s(6);
	ck_assert_double_eq_tol(series->summary.bus_p50, 50e9, 1e9);
	ck_assert_double_eq_tol(series->summary.exposed.p50, (double)workload.gradient_bytes / 50,
	                        0.3e6);
}
END_TEST

START_TEST(a_job_known_by_hosts_or_pairs_has_steps_too)
{
	struct job *model = rig_job(topology, RIG_PIPELINE);

	known = _i ? job_from_pairs("seen", model->flows, model->n_flows, topology)
	           : rig_job(topology, "\"hosts\": \"gpu[01-16]\"");
	job_free(model);
	start(RIG_PIPELINE);
	run_until_s(8);
	check_times(0.003);
}
END_TEST

START_TEST(warm_up_checkpoints_and_pauses_are_no_fault)
{
	workload.warm_up_steps = 4;
	workload.checkpoint_every = 9;
	workload.pause_every = 12;
	start(layouts[_i]);
	run_until_s(16);
	check_times(0.003);
	for (uint32_t i = 0; i < series->n_steps; i++) {
		const struct training_step *step = &truth[i + 2];
		enum step_kind kind = step->warm_up      ? STEP_WARM_UP
		                      : step->checkpoint ? STEP_CHECKPOINT
		                      : step->pause      ? STEP_PAUSE
		                                         : STEP_NORMAL;

		ck_assert_str_eq(step_kind_name(series->steps[i].kind), step_kind_name(kind));
	}
	ck_assert_uint_ge(series->summary.kinds[STEP_CHECKPOINT], 2);
	ck_assert(!was_faulted && !pace->lost_ns);
	/* The checkpoints jam the way to storage, but only after the collectives have ended. */
	ck_assert_double_lt(series->summary.ecn_share, _i == 1 ? 0.002 : 0.1);
}
END_TEST

START_TEST(a_slow_gpu_is_a_straggler_and_no_link)
{
	workload.slow_rank = _i % 2 ? 43 : 123;
	workload.slow_from_ns = ONSET_NS;
	start(layouts[_i / 2]);
	run_until_s(8);
	ck_assert_int_eq(pace->state, PACE_SLOWED);
	ck_assert_int_eq(pace->cause, PACE_CAUSE_COMPUTE);
	ck_assert_uint_eq(series->summary.kinds[STEP_SLOW_NETWORK], 0);
	ck_assert_uint_eq(pace->lost_ns, 0);
	ck_assert_uint_eq(pace->n_stragglers, 8);
	for (uint32_t i = 0; i < 8; i++)
		ck_assert_uint_eq(pace->stragglers[i].rank / 8, workload.slow_rank / 8);
}
END_TEST

START_TEST(only_the_slow_gpus_own_host_is_accused)
{
	static const struct {
		const char *layout;
		uint32_t slow_rank, n_stragglers;
	} cases[] = {
		/* Two pipelines share each host, and one of them is fed late. */
		{"\"hosts\": \"gpu[01-04]\", \"parallel\": {\"tp\": 4, \"pp\": 2}", 1, 4},
		/* The embeddings' reduction trails each step. */
		{"\"hosts\": \"gpu[01-04]\", \"parallel\": {\"tp\": 8, \"pp\": 2}, "
	         "\"traffic\": {\"tied_embeddings\": true}",
	         0, 8},
		/* A ring passes each host through two sets of NICs. */
		{"\"hosts\": \"gpu[01-02]\", \"parallel\": {\"tp\": 4, \"cp\": 4}", 13, 4},
	};

	workload.slow_rank = cases[_i].slow_rank;
	workload.slow_factor = 1.8;
	workload.slow_from_ns = ONSET_NS;
	start(cases[_i].layout);
	run_until_s(9);
	ck_assert_int_eq(pace->cause, PACE_CAUSE_COMPUTE);
	ck_assert_uint_eq(pace->lost_ns, 0);
	ck_assert_uint_eq(pace->n_stragglers, cases[_i].n_stragglers);
	for (uint32_t i = 0; i < pace->n_stragglers; i++)
		ck_assert_uint_eq(pace->stragglers[i].rank / 8, workload.slow_rank / 8);
}
END_TEST

START_TEST(a_job_at_half_speed_keeps_its_steps_and_baseline)
{
	static const char *const slowed[] = {
		"\"hosts\": \"gpu[01-02]\", \"parallel\": {\"tp\": 2, \"pp\": 2}",
		"\"hosts\": \"gpu[01-04]\", \"parallel\": {\"tp\": 8, \"ep\": 2}",
	};

	workload.micro_batches = 2 + _i / 2;
	workload.buckets = 1 + _i / 2;
	workload.slow_rank = _i % 2 ? 13 : 3;
	workload.slow_factor = 2.5;
	workload.slow_from_ns = ONSET_NS;
	start(slowed[_i % 2]);
	run_until_s(20);
	ck_assert_int_eq(pace->state, PACE_SLOWED);
	ck_assert_uint_eq(series->n_seen, series->n_steps);
	ck_assert_uint_lt(series->n_seen, training_steps_done(taps_training(taps), 0));
}
END_TEST

START_TEST(quick_steps_are_not_taken_for_their_micro_batches)
{
	workload.compute_ns = (180 + 15 * _i) * NS_PER_MS;
	workload.micro_batches = 6;
	workload.start_ns = 250 * NS_PER_MS;
	start("\"hosts\": \"gpu[01-02]\", \"parallel\": {\"tp\": 4, \"ep\": 4}");
	run_until_s(6);
	ck_assert_uint_gt(series->n_steps, 5);
	ck_assert_uint_eq(series->n_seen, series->n_steps);
	ck_assert_uint_gt(series->baseline_ns, workload.compute_ns);
}
END_TEST

START_TEST(a_hosts_other_traffic_makes_no_checkpoint)
{
	static struct series made;

	for (unsigned i = 0; i < 24; i++)
		series_add(&made, &(struct step){.duration_ns = (i < 16 ? 200 : 300) * NS_PER_MS,
		                                 .outside_bytes = i % 2 << (i == 17 ? 30 : 20)});
	series_judge(&made);
	ck_assert_uint_eq(made.summary.kinds[STEP_CHECKPOINT], 1);
	ck_assert_uint_eq(made.summary.kinds[STEP_SLOW_COMPUTE], 7);
}
END_TEST

START_TEST(a_straggler_hides_only_transfers_that_cost_nothing)
{
	static const uint64_t steps_ms[] = {200, 200, 200, 200, 200, 200, 300, 300, 400};
	static struct series made;

	for (unsigned i = 0; i < ARRAY_SIZE(steps_ms); i++)
		series_add(&made, &(struct step){.duration_ns = steps_ms[i] * NS_PER_MS,
		                                 .exposed_ns = i > 6 ? 100 * NS_PER_MS : 0,
		                                 .lateness_ns = i > 5 ? NS_PER_MS : 0,
		                                 .slowness = 1.5});
	series_judge(&made);
	ck_assert_int_eq(made.steps[7].kind, STEP_STRAGGLER);
	ck_assert_int_eq(made.steps[8].kind, STEP_SLOW_NETWORK);
}
END_TEST

START_TEST(a_lossy_link_slows_the_job_and_makes_no_straggler)
{
	start(layouts[_i]);

	struct defect loss = rig_loss(job, 3, 0.02, ONSET_NS);

	loss.end_ns = 8 * NS_PER_S;
	inject(loss);
	run_until_s(8);
	ck_assert_int_eq(pace->state, PACE_SLOWED);
	ck_assert_int_eq(pace->cause, PACE_CAUSE_NETWORK);
	ck_assert_double_eq_tol((double)pace->since_ns, ONSET_NS, (double)pace->baseline_ns * 2);
	ck_assert_uint_eq(pace->n_stragglers, 0);
	ck_assert(series->summary.collapsed);
	run_until_s(12);
	ck_assert_int_eq(pace->state, PACE_STEPPING);

	double lost_ns = (double)(series->steps[series->n_steps - 1].end_ns - truth[1].end_ns) -
	                 (double)series->n_steps * (double)pace->baseline_ns;

	ck_assert_double_eq_tol((double)pace->lost_ns / lost_ns, 1, 0.1);
}
END_TEST

START_TEST(a_dead_path_is_a_stall_that_is_counted_once)
{
	start(layouts[_i]);

	struct defect dead = rig_loss(job, 43, 1, ONSET_NS);

	dead.end_ns = 10 * NS_PER_S;
	inject(dead);
	run_until_s(9);
	ck_assert_int_eq(pace->state, PACE_STALLED);
	ck_assert_int_eq(pace->cause, PACE_CAUSE_NETWORK);
	ck_assert_double_eq_tol((double)pace->since_ns, ONSET_NS, (double)pace->baseline_ns * 2);
	run_until_s(16);
	ck_assert_int_eq(pace->state, PACE_STEPPING);
	ck_assert_double_eq_tol((double)pace->lost_ns, 7.5e9, 0.4e9);
}
END_TEST

START_TEST(silence_is_a_rest_before_it_is_a_stall)
{
	workload.steps = 12;
	start(RIG_DATA);
	run_until_s(8);
	ck_assert_int_eq(pace->state, PACE_RESTING);
	run_until_s(16);
	ck_assert_int_eq(pace->state, PACE_STALLED);
	ck_assert_int_eq(pace->cause, PACE_CAUSE_UNKNOWN);
}
END_TEST

START_TEST(samples_give_a_typical_step_and_no_cause)
{
	settings = (struct taps_settings){.sflow_rate = 32768};
	workload.buckets = 4;
	start(layouts[_i]);
	inject(rig_loss(job, 3, 0.02, 12 * NS_PER_S));
	run_until_s(12);
	ck_assert(pace->estimated && pace->state == PACE_STEPPING && !series->n_steps);
	ck_assert_double_eq_tol(
		(double)pace->step_ns / (double)(truth[9].end_ns - truth[9].start_ns), 1, 0.02);
	run_until_s(24);
	ck_assert(pace->state == PACE_SLOWED && pace->cause == PACE_CAUSE_UNKNOWN);
}
END_TEST

START_TEST(a_series_shows_oscillation_and_marks_that_build_up)
{
	static struct series made;
	unsigned period = 2 + _i;

	made = (struct series){0};
	for (uint32_t i = 0; i < SERIES_STEPS_MAX + 10; i++)
		series_add(&made, &(struct step){.duration_ns = i % period < period / 2 ? 110 : 100,
		                                 .exposed_ns = i % period < period / 2 ? 20 : 10,
		                                 .packets = 10000,
		                                 .ecn_marks = i,
		                                 .gaps = 4,
		                                 .short_gaps = 3});
	series_judge(&made);
	ck_assert_uint_eq(made.steps[0].number, 11);
	ck_assert_uint_eq(made.summary.oscillation_steps, period);
	ck_assert(made.summary.ecn_builds_up && !made.summary.converged);
	ck_assert_double_eq(made.summary.short_gap_share, 0.75);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_loop_test(tests, a_healthy_job_has_its_steps_timed, 0, 2 * ARRAY_SIZE(layouts));
	tcase_add_test(tests, a_lone_ring_runs_at_the_links_rate);
	tcase_add_loop_test(tests, a_job_known_by_hosts_or_pairs_has_steps_too, 0, 2);
	tcase_add_loop_test(tests, warm_up_checkpoints_and_pauses_are_no_fault, 0,
	                    ARRAY_SIZE(layouts));
	tcase_add_loop_test(tests, a_slow_gpu_is_a_straggler_and_no_link, 0,
	                    2 * ARRAY_SIZE(layouts));
	tcase_add_loop_test(tests, only_the_slow_gpus_own_host_is_accused, 0, 3);
	tcase_add_loop_test(tests, a_job_at_half_speed_keeps_its_steps_and_baseline, 0, 6);
	tcase_add_loop_test(tests, quick_steps_are_not_taken_for_their_micro_batches, 0, 6);
	tcase_add_test(tests, a_hosts_other_traffic_makes_no_checkpoint);
	tcase_add_test(tests, a_straggler_hides_only_transfers_that_cost_nothing);
	tcase_add_loop_test(tests, a_lossy_link_slows_the_job_and_makes_no_straggler, 0,
	                    ARRAY_SIZE(layouts));
	tcase_add_loop_test(tests, a_dead_path_is_a_stall_that_is_counted_once, 0,
	                    ARRAY_SIZE(layouts));
	tcase_add_test(tests, silence_is_a_rest_before_it_is_a_stall);
	tcase_add_loop_test(tests, samples_give_a_typical_step_and_no_cause, 0,
	                    ARRAY_SIZE(layouts));
	tcase_add_loop_test(tests, a_series_shows_oscillation_and_marks_that_build_up, 0, 6);
}
