/* Versions of jobs, and what faults do to them. */
#include <errno.h>

#include "localizer/report/job_report.h"
#include "localizer/store/job_table.h"
#include "localizer/store/schema.h"
#include "tests/unit/explain_rig.h"

#define HOUR_NS (3600 * NS_PER_S)

/* Compares one member of each job of the latest fault. */
static void assert_jobs(const char *key, const char *expected)
{
	json_t *faults = store_faults(store), *found = json_pack("{s[]}", key), *job;
	size_t i;

	json_array_foreach(json_object_get(json_array_get(faults, 0), "jobs"), i, job)
		json_array_append(json_object_get(found, key), json_object_get(job, key));
	assert_json_at(found, key, expected);
	json_decref(found);
	json_decref(faults);
}

static void put(struct fault fault)
{
	store_put_fault(store, &fault);
}

static size_t count_versions(uint64_t from_ns, uint64_t until_ns)
{
	struct job_set *set = store_jobs_between(store, from_ns, until_ns);
	size_t count = set->count;

	job_set_free(set);
	return count;
}

static void end(const char *job)
{
	struct error error;

	ck_assert_int_eq(store_end_job(store, job, NULL, &error), 0);
}

START_TEST(only_a_change_makes_a_version_and_all_outlast_a_restart)
{
	ck_assert_int_eq(declare("{" LLAMA ", 'scheduler_id': '7'}"), 0);

	uint64_t generation = store_jobs_generation(store);

	ck_assert_int_eq(declare("{" LLAMA ", 'scheduler_id': '7'}"), 1);
	ck_assert_uint_eq(store_jobs_generation(store), generation);

	uint64_t first_ns = clock_to_unix_ns(clock_now_ns());

	declare("{'name': 'llama', 'hosts': 'gpu[03-04]', 'gpus_per_host': 2, 'scheduler_id': "
	        "'8'}");
	ck_assert_uint_ne(store_jobs_generation(store), generation);
	end("8");
	open_store();

	struct job_set *then = store_jobs_between(store, first_ns, first_ns);

	ck_assert(then->count == 1 && then->versions[0]->job->n_hosts == 4);
	ck_assert(then->versions[0]->number == 1 && then->versions[0]->ending == VERSION_REPLACED);
	job_set_free(then);
	ck_assert_uint_eq(count_versions(0, JOB_PRESENT), 2);
	ck_assert_uint_eq(count_versions(JOB_PRESENT, JOB_PRESENT), 0);
}
END_TEST

static void offer(const char *name, const char *to)
{
	struct job_flow pair = {
		.from_nic = nic_at("gpu02:eth1"), .to_nic = nic_at(to), .axis = JOB_PP};

	ck_assert_int_eq(store_offer_inferred_job(store, job_from_pairs(name, &pair, 1, topology)),
	                 0);
}

START_TEST(inferred_jobs_are_kept_and_yield_to_declared_ones)
{
	declare("{'name': 'llama', 'hosts': 'gpu[03-04]', 'gpus_per_host': 2}");
	offer("llama", "gpu03:eth1");
	offer("seen", "gpu03:eth1");
	store_tick(store);
	open_store();
	offer("seen", "gpu03:eth1");
	store_tick(store);
	ck_assert_uint_eq(count_versions(0, JOB_PRESENT), 2);
	put(fault_now(1, "leaf1:swp1"));
	assert_jobs("nics", "[['gpu02:eth1', 'gpu03:eth1']]");
	assert_jobs("groups", "[['pp']]");
}
END_TEST

START_TEST(past_versions_are_bounded)
{
	static struct database database;
	static struct job_table table;
	const struct job_version *current;
	struct error error;

	ck_assert_int_eq(
		database_open(&database, folder, schema_steps, (struct database_seed){0}, &error),
		0);
	ck_assert_int_eq(job_table_init(&table, topology, &database, &error), 0);
	for (int i = 1; i <= PAST_VERSIONS_MAX + 9; i++) {
		json_t *document = json_pack("{si}", "i", i);
		struct job *job = job_from_pairs("seen", NULL, 0, topology);

		job_table_put(&table, job_version_new("seen", document, job, VERSION_INFERRED), i,
		              &current, &error);
		json_decref(document);
	}
	ck_assert_uint_eq(table.count, PAST_VERSIONS_MAX + 2);
	ck_assert_uint_eq(table.forgotten_ns, table.versions[0]->from_ns);
	ck_assert_uint_eq(current->number, PAST_VERSIONS_MAX + 9);
	job_table_fini(&table);
	database_close(&database);
}
END_TEST

static void write_file(const char *name, const char *text)
{
	json_t *json = json_from_text(text);

	ck_assert_int_eq(json_dump_file(json, name, 0), 0);
	json_decref(json);
}

START_TEST(state_from_before_versions_opens_whole)
{
	store_close(store);
	store = NULL;
	state_folder_empty(folder);
	write_file("jobs.json", "{'version': 1, 'jobs': [{" LLAMA "}, {'name': 'stray', 'hosts': "
	                        "'gpu09', 'gpus_per_host': 1}]}");
	write_file("faults.json",
	           "{'version': 1, 'next_id': 19, 'outbox': [], 'open': [{'id': 2, "
	           "'revision': 1, 'kind': 'loss', 'state': 'open', 'closed_at': null, 'jobs': "
	           "[{'name': 'llama', 'relation': 'possible', 'ranks': [3, 5]}]}]}");
	open_store();
	assert_jobs("ranks", "[[3, 5]]");
	ck_assert_uint_eq(count_versions(1, 1), 2);
	put(fault_now(store_next_fault_id(store), "leaf1:swp1"));
	assert_jobs("version", "[1]");
}
END_TEST

START_TEST(a_fault_has_the_jobs_of_its_time)
{
	struct error error;

	declare("{'name': 'before', 'hosts': 'gpu[01-04]', 'gpus_per_host': 2}");
	end("before");
	declare("{'name': 'killed', 'hosts': 'gpu[01-04]', 'gpus_per_host': 2}");

	struct fault fault = fault_now(1, "leaf1:swp1");

	end("killed");
	put(fault);
	declare("{'name': 'later', 'hosts': 'gpu[01-04]', 'gpus_per_host': 2}");
	declare("{'name': 'later', 'hosts': 'gpu[03-04]', 'gpus_per_host': 2}");
	declare("{" LLAMA "}");
	assert_jobs("name", "['killed', 'later', 'llama']");
	ck_assert_int_eq(store_remove_job(store, "llama", &error), 0);
	assert_jobs("name", "['killed', 'later']");
	put(fault_now(2, "leaf1:swp2"));
	assert_jobs("name", "[]");
}
END_TEST

START_TEST(flows_make_a_possible_job_observed_or_clear_it)
{
	declare("{" LLAMA "}");
	hear("gpu02:eth1", "gpu03:eth1", "leaf1:swp2");
	put(fault_now(1, "leaf1:swp1"));
	assert_jobs("name", "[]");
	put(fault_now(2, "leaf1:swp2"));
	assert_jobs("relation", "['observed']");
	assert_jobs("ranks", "[[3, 5]]");

	struct fault down = fault_now(3, "leaf1:swp3");

	down.diagnosis.kind = KIND_DOWN;
	put(down);
	assert_jobs("relation", "['possible']");
	heard[0].complete = false;
	put(fault_now(4, "leaf1:swp4"));
	assert_jobs("relation", "['possible']");
}
END_TEST

START_TEST(a_flow_that_ends_at_a_black_hole_is_observed)
{
	struct fault lossy = fault_now(2, "leaf1:swp2");

	declare("{'name': 'any', 'hosts': 'gpu[01-04]', 'gpus_per_host': 2}");
	hear("gpu01:eth1", "gpu04:eth1", NULL)->stops_at = topology_find_node(topology, "leaf1");
	put(fault_now(1, "leaf1:swp1"));
	assert_jobs("ranks", "[[1, 7]]");
	assert_jobs("relation", "['observed']");
	lossy.diagnosis.kind = KIND_LOSS;
	put(lossy);
	assert_jobs("relation", "['possible']");
}
END_TEST

START_TEST(an_undeclared_pair_counts_only_if_it_is_steady)
{
	declare("{" LLAMA "}");
	hear("gpu01:eth1", "gpu03:eth1", "leaf1:swp1");
	put(fault_now(1, "leaf1:swp1"));
	assert_jobs("ranks", "[[3, 5]]");
	heard[0].steady = true;
	put(fault_now(2, "leaf1:swp1"));
	assert_jobs("ranks", "[[1, 5]]");
}
END_TEST

START_TEST(a_container_hurts_its_own_job_only)
{
	struct fault fault = fault_now(1, "gpu01:eth0");

	declare("{" LLAMA "}");
	declare("{'name': 'other', 'hosts': 'gpu[01-04]', 'gpus_per_host': 2, 'tenant': 'blue'}");
	fault.diagnosis.kind = KIND_OVERLAY;
	fault.container =
		(struct container){.address = 1, .nic = nic_at("gpu01:eth0"), .job = "other"};
	put(fault);
	assert_jobs("tenant", "['blue']");
	assert_jobs("name", "['other']");
}
END_TEST

/* Two faults from the first hour on, charged on a clock of the test's own. */
static struct toll tolls[2];
static struct job_set *running;
static struct account account;

static void open_toll(struct toll *toll, const char *port, enum fault_kind kind)
{
	struct assessor assessor = {topology, routes_new(topology), witness};
	struct fault fault = fault_now(1, port);

	if (!running) {
		declare("{" LLAMA "}");
		running = store_current_jobs(store);
	}
	fault.diagnosis.kind = kind;
	fault.first_seen_ns = HOUR_NS;
	for (size_t i = 0; i < n_heard; i++)
		heard[i].heard_ns = HOUR_NS;
	toll_follow(toll, &fault);
	ck_assert(toll_join(toll, running) == 0 && toll_assess(toll, &assessor, false) == 1);
	routes_free(assessor.routes);
}

static void charge_at(unsigned hour)
{
	struct toll *const both[] = {&tolls[0], &tolls[1]};

	tolls_charge(both, 2, running->versions[0], &account, &witness, hour * HOUR_NS);
}

static void assert_cost(const struct toll *toll, double gpu_hours, enum cost_basis basis)
{
	ck_assert_double_eq_tol(toll->stakes[0].accrued.gpu_hours, gpu_hours, 1e-6);
	ck_assert_int_eq(toll->stakes[0].accrued.basis, basis);
}

static void slow_down(uint64_t since_ns, enum witness_cause cause)
{
	pace = (struct witness_pace){.gait = GAIT_SLOWED,
	                             .cause = cause,
	                             .since_ns = since_ns,
	                             .baseline_ns = NS_PER_S,
	                             .step_ns = 2 * NS_PER_S};
}

START_TEST(measured_time_is_shared_and_never_counted_twice)
{
	slow_down(HOUR_NS, CAUSE_NETWORK);
	open_toll(&tolls[0], "leaf1:swp1", KIND_LOSS);
	charge_at(2);
	assert_cost(&tolls[0], 4, COST_MEASURED);
	open_toll(&tolls[1], "leaf1:swp2", KIND_LOSS);
	pace.lost_ns += HOUR_NS / 2;
	charge_at(3);
	assert_cost(&tolls[0], 6, COST_MEASURED);
	assert_cost(&tolls[1], 2, COST_MEASURED);
	pace.gait = GAIT_RESTING;
	charge_at(4);
	assert_cost(&tolls[0], 6, COST_MEASURED);
}
END_TEST

START_TEST(an_observed_fault_bears_it_all)
{
	slow_down(HOUR_NS, CAUSE_NETWORK);
	hear("gpu02:eth1", "gpu03:eth1", "leaf1:swp2")->complete = false;
	open_toll(&tolls[0], "leaf1:swp1", KIND_LOSS);
	open_toll(&tolls[1], "leaf1:swp2", KIND_LOSS);
	charge_at(2);
	assert_cost(&tolls[0], 0, COST_MEASURED);
	assert_cost(&tolls[1], 4, COST_MEASURED);
}
END_TEST

START_TEST(older_slowness_and_slow_gpus_cost_a_fault_nothing)
{
	slow_down(_i ? HOUR_NS : HOUR_NS / 2, _i ? CAUSE_COMPUTE : CAUSE_NETWORK);
	open_toll(&tolls[0], "leaf1:swp1", KIND_LOSS);
	charge_at(2);
	pace.lost_ns += _i ? 0 : HOUR_NS / 2;
	charge_at(3);
	assert_cost(&tolls[0], 0, COST_MEASURED);
}
END_TEST

START_TEST(without_steps_only_a_stall_is_estimated)
{
	open_toll(&tolls[0], "leaf1:swp1", KIND_BLACKHOLE);
	open_toll(&tolls[1], "leaf1:swp2", KIND_LOSS);
	charge_at(2);
	charge_at(3);
	assert_cost(&tolls[0], 16, COST_ESTIMATED);
	assert_cost(&tolls[1], 0, COST_UNKNOWN);
	toll_publish(&tolls[0], 3 * HOUR_NS);
	ck_assert(!toll_is_news(&tolls[0], 4 * HOUR_NS));
	charge_at(4);
	ck_assert(toll_is_news(&tolls[0], 4 * HOUR_NS) &&
	          !toll_is_news(&tolls[0], 3 * HOUR_NS + NS_PER_S));
}
END_TEST

START_TEST(the_dearest_fault_comes_first)
{
	json_t *faults[] = {
		json_from_text("{'id': 4, 'jobs': []}"),
		json_from_text("{'id': 3, 'jobs': [{'gpus': 64, 'relation': 'possible'}]}"),
		json_from_text("{'id': 2, 'jobs': [{'gpus': 8, 'relation': 'observed'}]}"),
		json_from_text("{'id': 1, 'cost': {'gpu_hours': 0.1}}")};

	qsort(faults, ARRAY_SIZE(faults), sizeof(json_t *), report_compare_costs);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		ck_assert_int_eq(json_integer_value(json_object_get(faults[i], "id")), i + 1);
		json_decref(faults[i]);
	}
}
END_TEST

static void tear_down(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(tolls); i++) {
		toll_fini(&tolls[i]);
		tolls[i] = (struct toll){0};
	}
	job_set_free(running);
	running = NULL;
	account = (struct account){0};
	rig_tear_down();
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, rig_set_up, tear_down);
	tcase_add_test(tests, only_a_change_makes_a_version_and_all_outlast_a_restart);
	tcase_add_test(tests, inferred_jobs_are_kept_and_yield_to_declared_ones);
	tcase_add_test(tests, past_versions_are_bounded);
	tcase_add_test(tests, state_from_before_versions_opens_whole);
	tcase_add_test(tests, a_fault_has_the_jobs_of_its_time);
	tcase_add_test(tests, flows_make_a_possible_job_observed_or_clear_it);
	tcase_add_test(tests, a_flow_that_ends_at_a_black_hole_is_observed);
	tcase_add_test(tests, an_undeclared_pair_counts_only_if_it_is_steady);
	tcase_add_test(tests, a_container_hurts_its_own_job_only);
	tcase_add_test(tests, measured_time_is_shared_and_never_counted_twice);
	tcase_add_test(tests, an_observed_fault_bears_it_all);
	tcase_add_loop_test(tests, older_slowness_and_slow_gpus_cost_a_fault_nothing, 0, 2);
	tcase_add_test(tests, without_steps_only_a_stall_is_estimated);
	tcase_add_test(tests, the_dearest_fault_comes_first);
}
