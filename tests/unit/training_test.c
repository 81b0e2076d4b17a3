#include <errno.h>

#include "common/flows/places.h"
#include "tests/unit/training_rig.h"

#define STEPS 4

static struct topology *topology;
static struct job *job;
static struct workload workload;
static struct taps *taps;

static struct {
	uint64_t step_ns[STEPS + 1];
	uint64_t bytes, bursts, burst_bytes, longest_burst_ns, retransmissions, misrouted;
} seen;

static bool follows_its_path(const struct flow_record *record)
{
	size_t n_flows;
	const struct training_flow *flow = training_flows(taps_training(taps), 0, &n_flows);

	while (flow->qp != record->key.selector)
		flow++;
	for (uint32_t i = 0; i < record->n_hops; i++)
		if (flow_find_hop(topology, &record->hops[i]).link != flow->links[i])
			return false;
	return record->n_hops + 1 == flow->n_links;
}

static void see_record(void *context, const struct flow_record *record)
{
	seen.bytes += record->counts[record->estimated ? COUNT_GOODPUT_BYTES : COUNT_MESSAGE_BYTES];
	seen.retransmissions += record->counts[COUNT_RETRANSMISSIONS];
	seen.bursts += record->n_bursts - record->resumed;
	seen.misrouted += context && !follows_its_path(record);
	for (const struct flow_burst *burst = record->bursts;
	     burst < record->bursts + record->n_bursts; burst++) {
		seen.burst_bytes += burst->bytes;
		seen.longest_burst_ns =
			MAX_OF(seen.longest_burst_ns, burst->end_ns - burst->start_ns);
	}
}

static void see_step(void *context, const struct training_step *step)
{
	(void)context;
	seen.step_ns[step->number] = step->end_ns - step->start_ns;
}

static void set_up(void)
{
	topology = rig_topology();
	job = rig_job(topology, RIG_PIPELINE);
	workload = workload_default();
	workload.steps = STEPS;
	workload.compute_ns = 100 * NS_PER_MS;
	workload.retry_ns = 400 * NS_PER_MS;
	taps = NULL;
}

static void tear_down(void)
{
	taps_free(taps);
	job_free(job);
	topology_free(topology);
}

static void run(struct taps_settings settings, const struct defect *defect)
{
	memset(&seen, 0, sizeof(seen));
	taps_free(taps);
	taps = taps_new(topology, &(struct training_settings){0}, &settings,
	                (struct taps_observer){.record = see_record,
	                                       .step = see_step,
	                                       .context = settings.whole_path ? &seen : NULL});
	ck_assert_int_eq(training_add_job(taps_training(taps), job, &workload), 0);
	if (defect)
		ck_assert_int_eq(training_add_defect(taps_training(taps), defect), 0);
	ck_assert_int_eq(taps_run_until(taps, 5 * NS_PER_S), 0);
	taps_flush(taps);
	ck_assert(training_has_ended(taps_training(taps), 0));
}

/* The layout has 128 data-parallel pairs and 192 of the pipeline. */
static uint64_t payload_bytes(void)
{
	return STEPS * (128 * workload.gradient_bytes +
	                192 * workload.pipeline_bytes * workload.micro_batches);
}

START_TEST(mirrors_show_every_message_on_its_path)
{
	run((struct taps_settings){.mirrors = true, .whole_path = true}, NULL);
	ck_assert_uint_eq(seen.bytes, payload_bytes());
	ck_assert_uint_eq(seen.bursts, STEPS * (128UL + 192UL * workload.micro_batches));
	ck_assert_double_eq_tol((double)seen.burst_bytes / (double)seen.bytes, 1, 0.001);
	ck_assert_uint_eq(seen.misrouted, 0);
	ck_assert_uint_eq(seen.retransmissions, 0);
	/* 512 MiB take 10.7 ms at 400 Gb/s, and a ring waits a little for its last member. */
	ck_assert_double_eq_tol((double)seen.longest_burst_ns, 11.2e6, 0.5e6);
}
END_TEST

START_TEST(samples_estimate_the_payload)
{
	run((struct taps_settings){.sflow_rate = 4096}, NULL);
	ck_assert_double_eq_tol((double)seen.bytes / (double)payload_bytes(), 1, 0.03);
	ck_assert_double_eq_tol((double)seen.burst_bytes / (double)seen.bytes, 1, 0.001);
}
END_TEST

START_TEST(a_full_list_of_bursts_loses_no_bytes)
{
	workload.micro_batches = 48;
	workload.steps = 1;
	workload.compute_ns = 300 * NS_PER_MS;
	run((struct taps_settings){.mirrors = true}, NULL);
	ck_assert_uint_eq(seen.bursts, 128 + 192 * FLOW_BURSTS_MAX);
	ck_assert_uint_eq(seen.burst_bytes, seen.bytes);
}
END_TEST

START_TEST(loss_and_a_slow_gpu_lengthen_steps)
{
	struct defect loss = rig_loss(job, 3, 0.01, 0);

	run((struct taps_settings){0}, NULL);

	uint64_t healthy_ns = seen.step_ns[2];

	run((struct taps_settings){0}, &loss);
	ck_assert_uint_gt(seen.step_ns[2], healthy_ns + 25 * NS_PER_MS);
	workload.slow_rank = 43;
	run((struct taps_settings){0}, NULL);
	ck_assert_uint_gt(seen.step_ns[2], healthy_ns + 20 * NS_PER_MS);
}
END_TEST

START_TEST(a_dead_path_stalls_the_job_until_it_is_mended_or_the_retries_end)
{
	struct defect dead = rig_loss(job, 43, 1, 250 * NS_PER_MS);

	run((struct taps_settings){.mirrors = true}, &dead);
	ck_assert_uint_eq(training_steps_done(taps_training(taps), 0), 1);
	ck_assert_uint_eq(seen.retransmissions, 7);
	dead.end_ns = 1800 * NS_PER_MS;
	run((struct taps_settings){.mirrors = true}, &dead);
	ck_assert_uint_eq(training_steps_done(taps_training(taps), 0), STEPS);
	ck_assert_uint_gt(seen.step_ns[2], 1600 * NS_PER_MS);
	ck_assert_uint_ge(seen.longest_burst_ns, 1600 * NS_PER_MS);
}
END_TEST

START_TEST(jobs_that_share_links_slow_each_other)
{
	workload.jitter = 0;
	run((struct taps_settings){0}, NULL);

	uint64_t alone_ns = seen.step_ns[1];
	struct training *shared = training_new(topology, &(struct training_settings){0},
	                                       (struct training_observer){.step = see_step});

	ck_assert_int_eq(training_add_job(shared, job, &workload), 0);
	ck_assert_int_eq(training_add_job(shared, job, &workload), 1);
	training_run_until(shared, NS_PER_S);
	ck_assert_uint_gt(seen.step_ns[1], alone_ns + 8 * NS_PER_MS);
	workload.slow_rank = job->n_ranks;
	ck_assert_int_eq(training_add_job(shared, job, &workload), -EINVAL);
	training_free(shared);
}
END_TEST

START_TEST(a_silent_pair_and_swapped_ranks_change_the_flows)
{
	size_t n_flows, moved = 0;

	workload.silent_flow = 5;
	workload.swapped_ranks[0] = 43;
	workload.swapped_ranks[1] = 123;
	run((struct taps_settings){0}, NULL);

	const struct training_flow *flows = training_flows(taps_training(taps), 0, &n_flows);

	ck_assert_uint_eq(n_flows, 319);
	for (size_t i = 0; i < n_flows; i++)
		moved += flows[i].source != flows[i].origin->from_nic;
	ck_assert_uint_eq(moved, 5);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, mirrors_show_every_message_on_its_path);
	tcase_add_test(tests, samples_estimate_the_payload);
	tcase_add_test(tests, a_full_list_of_bursts_loses_no_bytes);
	tcase_add_test(tests, loss_and_a_slow_gpu_lengthen_steps);
	tcase_add_test(tests, a_dead_path_stalls_the_job_until_it_is_mended_or_the_retries_end);
	tcase_add_test(tests, jobs_that_share_links_slow_each_other);
	tcase_add_test(tests, a_silent_pair_and_swapped_ranks_change_the_flows);
}
