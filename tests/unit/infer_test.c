#include "common/base/text.h"
#include "localizer/infer/differences.h"
#include "localizer/infer/roster.h"
#include "localizer/jobs/silence.h"
#include "localizer/jobs/skeleton.h"
#include "tests/unit/training_rig.h"

#define ON_RAILS(rails) \
	"\"nics\": [" rails "], \"hosts\": \"gpu[01-04]\", \"parallel\": {\"tp\": 8, \"dp\": 4}"
#define TWICE(a, b, c, d) \
	"\"" a "\",\"" a "\",\"" b "\",\"" b "\",\"" c "\",\"" c "\",\"" d "\",\"" d "\""

static struct topology *topology;
static struct heard *heard;
static struct taps *taps;
static struct job *jobs[2];
static struct discovery found;
static struct differences differences;

static void hear(void *context, const struct flow_record *record)
{
	heard_add(context, record);
}

static void set_up(void)
{
	topology = rig_topology();
	heard = heard_new(topology, 4096);
	taps = taps_new(
		topology, &(struct training_settings){.background_per_s = 10, .seed = 1},
		&(struct taps_settings){.mirrors = true, .whole_path = true, .max_flows = 8192},
		(struct taps_observer){.record = hear, .context = heard});
}

static void tear_down(void)
{
	differences_fini(&differences);
	discovery_fini(&found);
	taps_free(taps);
	heard_free(heard);
	job_free(jobs[0]);
	job_free(jobs[1]);
	topology_free(topology);
	differences = (struct differences){0};
	found = (struct discovery){0};
	jobs[0] = jobs[1] = NULL;
}

static void add_job(unsigned index, const char *members, struct workload workload)
{
	jobs[index] = rig_job(topology, members);
	ck_assert_int_ge(training_add_job(taps_training(taps), jobs[index], &workload), 0);
}

static void run_until(uint64_t seconds)
{
	ck_assert_int_eq(taps_run_until(taps, seconds * NS_PER_S), 0);
	taps_flush(taps);
	discovery_fini(&found);
	ck_assert_int_eq(discover(heard, topology, &found), 0);
}

static void assert_found(unsigned index, const struct job *truth)
{
	const struct job *job = found.jobs[index].job;

	ck_assert_uint_eq(job->n_pairs, truth->n_pairs);
	for (const struct job_flow *flow = job->flows, *own; flow < job->flows + job->n_flows;
	     flow++) {
		ck_assert(skeleton_find(truth, flow->from_nic, flow->to_nic, &own));
		ck_assert_int_eq(flow->axis, own->axis);
	}
}

START_TEST(rails_and_roles_are_recovered)
{
	add_job(0, RIG_PIPELINE, workload_default());
	run_until(5);
	ck_assert_uint_eq(found.n_jobs, 1);
	assert_found(0, jobs[0]);
	ck_assert_int_eq(differences_find(heard, topology, jobs[0], &differences), 0);
	ck_assert_uint_eq(differences.n_heard, 320);
	ck_assert_uint_eq(differences.n_silent + differences.n_undeclared, 0);
}
END_TEST

START_TEST(timing_parts_jobs_on_the_same_hosts)
{
	struct workload slower = workload_default();

	slower.compute_ns += slower.compute_ns / (3 + 4 * _i);
	add_job(0, ON_RAILS(TWICE("eth0", "eth1", "eth2", "eth3")), workload_default());
	add_job(1, ON_RAILS(TWICE("eth4", "eth5", "eth6", "eth7")), slower);
	run_until(5);
	ck_assert_uint_eq(found.n_jobs, 2);
	assert_found(0, jobs[0]);
	assert_found(1, jobs[1]);
}
END_TEST

START_TEST(background_is_no_job)
{
	run_until(60);
	ck_assert_uint_gt(heard_counts(heard).pairs, 400);
	ck_assert_uint_eq(found.n_jobs, 0);
}
END_TEST

/* One message between NICs, each given as 8 * host + rail. */
static void send_at(uint32_t from, uint32_t to, uint64_t at_ns)
{
	struct flow_record record = {.key = {.version = 4, .transport = FLOW_ROCE},
	                             .first_ns = at_ns,
	                             .last_ns = at_ns,
	                             .known = UINT32_MAX,
	                             .feed = FEED_MIRROR,
	                             .counts = {[COUNT_MESSAGES] = 1, [COUNT_MESSAGE_BYTES] = 9}};

	store_be32(record.key.source, topology->nics[from].address);
	store_be32(record.key.destination, topology->nics[to].address);
	heard_add(heard, &record);
}

START_TEST(storage_and_a_stream_join_no_jobs)
{
	for (uint64_t step = 1; step < 9; step++) {
		for (uint32_t host = 0; host < 12; host++) {
			uint64_t at_ns = step * (host < 6 ? 300 : 370) * NS_PER_MS;

			send_at(8 * host, 8 * (host / 6 * 6 + (host + 1) % 6), at_ns);
			send_at(8 * host, 8 * 15, at_ns);
			if (_i)
				send_at(8 * 15, 8 * host, at_ns);
		}
		send_at(0, 8 * 7, step * 100 * NS_PER_MS);
	}
	ck_assert_int_eq(discover(heard, topology, &found), 0);
	ck_assert_uint_eq(found.n_jobs, 2);
	ck_assert_uint_eq(found.jobs[0].job->n_pairs, 6);
	ck_assert_uint_eq(found.jobs[1].job->n_pairs, 6);
}
END_TEST

START_TEST(the_table_is_bounded_and_forgets)
{
	for (uint32_t i = 0; i < 64 * 64 + 64; i++)
		send_at(i / 64 % 64, i < 4096 ? 64 + i % 64 : 8 + i % 56, NS_PER_S);
	ck_assert_uint_eq(heard_counts(heard).pairs, 4096);
	ck_assert_uint_eq(heard_counts(heard).evicted, 56);
	ck_assert_ptr_null(heard_find(heard, 0, 64));
	heard_expire(heard, 2 * NS_PER_S + HEARD_PAIR_LIFE_NS, UINT32_MAX);
	ck_assert_uint_eq(heard_counts(heard).pairs, 0);
}
END_TEST

START_TEST(crossings_are_the_true_path_and_expire)
{
	size_t n_flows;

	add_job(0, RIG_DATA, workload_default());
	run_until(2);

	const struct training_flow *flow = training_flows(taps_training(taps), 0, &n_flows);

	while (flow->n_links < 4)
		flow++;

	const struct heard_pair *pair = heard_find(heard, flow->source, flow->destination);
	uint32_t link = flow->links[2];

	ck_assert(heard_crossed(pair, topology, flow->links[1], 0, UINT64_MAX));
	ck_assert(heard_crossed(pair, topology, link, 0, UINT64_MAX));
	ck_assert(!heard_crossed(pair, topology, topology->links[link].reverse, 0, UINT64_MAX));
	ck_assert(!heard_crossed(pair, topology, link, 3 * NS_PER_S, UINT64_MAX));
	heard_expire(heard, 3 * NS_PER_S + HEARD_CROSSING_LIFE_NS, UINT32_MAX);
	ck_assert(!heard_crossed(pair, topology, link, 0, UINT64_MAX));
}
END_TEST

static void count_segments(const struct witness_pair *pair, void *count)
{
	*(unsigned *)count += pair->steady ? pair->n_segments : 0;
}

/* The other job makes one transfer on each pair, with queue pairs and so paths of its own. */
START_TEST(a_lone_message_is_not_the_pairs_path)
{
	struct workload stray = workload_default();
	unsigned before = 0, after = 0;

	stray.steps = 1;
	stray.start_ns = 4 * NS_PER_S;
	add_job(0, RIG_DATA, workload_default());
	add_job(1, RIG_DATA, stray);
	run_until(3);
	heard_testify(heard, jobs[0], count_segments, &before);
	run_until(6);
	heard_testify(heard, jobs[0], count_segments, &after);
	ck_assert_uint_gt(before, 0);
	ck_assert_uint_eq(after, before);
}
END_TEST

START_TEST(a_jobs_walk_has_just_its_own_pairs)
{
	const struct heard_pair *pair;
	unsigned wanted = 0, walked = 0;

	add_job(0, RIG_PIPELINE, workload_default());
	jobs[1] = rig_job(topology, "\"hosts\": \"gpu[03-09]\"");
	run_until(3);
	for (uint32_t place = 0; (pair = heard_next(heard, &place));)
		wanted += job_has_nic(jobs[1], pair->from) && job_has_nic(jobs[1], pair->to);
	for (uint32_t place = 0; heard_next_in(heard, jobs[1], &place);)
		walked++;
	ck_assert(wanted > 0 && wanted < heard_counts(heard).pairs);
	ck_assert_uint_eq(walked, wanted);
	heard_expire(heard, 2 * HEARD_PAIR_LIFE_NS, UINT32_MAX);
	ck_assert_ptr_null(heard_next_in(heard, jobs[1], &(uint32_t){0}));
}
END_TEST

START_TEST(a_silent_pair_is_reported)
{
	struct workload workload = workload_default();

	workload.silent_flow = 17;
	add_job(0, RIG_PIPELINE, workload);
	run_until(5);
	ck_assert_int_eq(differences_find(heard, topology, jobs[0], &differences), 0);
	ck_assert_uint_eq(differences.n_silent, 1);
	ck_assert_uint_eq(differences.silent->from, jobs[0]->flows[17].from_nic);
	ck_assert_uint_eq(differences.silent->to, jobs[0]->flows[17].to_nic);
	ck_assert_uint_eq(differences.n_undeclared + differences.n_misplaced, 0);
}
END_TEST

START_TEST(swapped_ranks_are_named)
{
	struct workload workload = workload_default();
	const uint32_t others[] = {90, 51, 75};

	workload.swapped_ranks[0] = 43;
	workload.swapped_ranks[1] = others[_i];
	add_job(0, RIG_PIPELINE, workload);
	run_until(5);
	ck_assert_int_eq(differences_find(heard, topology, jobs[0], &differences), 0);
	ck_assert_uint_eq(differences.n_misplaced, 2);
	for (unsigned i = 0; i < 2; i++) {
		struct misplacement move = differences.misplaced[i];

		ck_assert_uint_eq(MIN_OF(move.declared, move.observed), jobs[0]->rank_nics[43]);
		ck_assert_uint_eq(MAX_OF(move.declared, move.observed),
		                  jobs[0]->rank_nics[others[_i]]);
	}
}
END_TEST

START_TEST(the_first_silent_pair_is_at_the_dead_nic)
{
	uint32_t rank = (43 + 29 * _i) % 128;
	struct silent_pair first;

	add_job(0, RIG_PIPELINE, workload_default());

	struct defect defect = rig_loss(jobs[0], rank, 1, (5000 + 170 * _i) * NS_PER_MS);

	training_add_defect(taps_training(taps), &defect);
	run_until(4);
	ck_assert(!silence_first(heard, jobs[0], 4 * NS_PER_S, &first));
	run_until(14);
	ck_assert(silence_first(heard, jobs[0], 14 * NS_PER_S, &first));
	ck_assert(first.from == jobs[0]->rank_nics[rank] || first.to == jobs[0]->rank_nics[rank]);
	ck_assert_uint_eq(found.n_jobs, 1);
	ck_assert_uint_eq(found.jobs[0].job->n_pairs, 320);
}
END_TEST

static char events[256];

static int note_offer(void *context, struct job *job)
{
	text_append(context, sizeof(events), "+%s:%zu ", job->name, job->n_flows);
	job_free(job);
	return 0;
}

static void note_end(void *context, const char *name)
{
	text_append(context, sizeof(events), "-%s ", name);
}

START_TEST(a_rescheduled_job_keeps_its_name_and_ends_late)
{
	struct roster *roster =
		roster_new(topology, (struct roster_sink){note_offer, note_end, events});
	struct workload first = workload_default(), second = first;
	static const bool declared[256];

	events[0] = '\0';
	first.steps = 12;
	second.steps = 30;
	second.start_ns = 20 * NS_PER_S;
	add_job(0, RIG_PIPELINE, first);
	add_job(1, "\"hosts\": \"gpu[02-16]\", \"parallel\": {\"tp\": 8, \"dp\": 15}", second);
	for (uint64_t seconds = 1; seconds <= 40; seconds++) {
		run_until(seconds);
		roster_update(roster, &found, declared, seconds * NS_PER_S);
		if (seconds == 19)
			ck_assert_str_eq(events, "+inferred-gpu01:320 ");
	}
	ck_assert_ptr_null(strstr(events, " -"));
	ck_assert_str_eq(strrchr(events, '+'), "+inferred-gpu01:120 ");
	roster_update(roster, &found, declared, 40 * NS_PER_S + ROSTER_SILENCE_NS);
	ck_assert_ptr_nonnull(strstr(events, ":120 -inferred-gpu01 "));
	roster_free(roster);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, rails_and_roles_are_recovered);
	tcase_add_loop_test(tests, timing_parts_jobs_on_the_same_hosts, 0, 3);
	tcase_add_test(tests, background_is_no_job);
	tcase_add_loop_test(tests, storage_and_a_stream_join_no_jobs, 0, 2);
	tcase_add_test(tests, the_table_is_bounded_and_forgets);
	tcase_add_test(tests, crossings_are_the_true_path_and_expire);
	tcase_add_test(tests, a_lone_message_is_not_the_pairs_path);
	tcase_add_test(tests, a_jobs_walk_has_just_its_own_pairs);
	tcase_add_test(tests, a_silent_pair_is_reported);
	tcase_add_loop_test(tests, swapped_ranks_are_named, 0, 3);
	tcase_add_loop_test(tests, the_first_silent_pair_is_at_the_dead_nic, 0, 4);
	tcase_add_test(tests, a_rescheduled_job_keeps_its_name_and_ends_late);
}
