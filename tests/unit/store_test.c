#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "localizer/daemon/handoff.h"
#include "localizer/store/job_table.h"
#include "localizer/store/path_log.h"
#include "localizer/store/store.h"
#include "tests/unit/fabric.h"
#include "tests/unit/state_folder.h"

static struct topology *topology;
static struct reporter reporter;
static struct store *store;
static char folder[32];

static struct store *open_store(void)
{
	struct error error;
	struct store *opened = store_open(&reporter, folder, true, &error);

	ck_assert_msg(opened, "%s", error.text);
	return opened;
}

static void set_up(void)
{
	snprintf(folder, sizeof(folder), "/tmp/store_test.XXXXXX");
	ck_assert_ptr_nonnull(mkdtemp(folder));
	topology = fabric_new(CLOS_DEFAULT);
	ck_assert_int_eq(reporter_init(&reporter, topology, 0), 0);
	store = open_store();
}

static void tear_down(void)
{
	store_close(store);
	reporter_fini(&reporter);
	topology_free(topology);
	state_folder_remove(folder);
}

static void put(uint32_t id, const char *port, bool open)
{
	struct fault fault = fabric_fault(topology, id, port);

	fault.open = open;
	fault.closed_ns = open ? 0 : 2 * NS_PER_S;
	store_put_fault(store, &fault);
}

/* Takes the list, and compares it as [[id, revision, state], ...]. */
static void assert_revisions(json_t *faults, const char *expected)
{
	json_t *summary = json_pack("{s[]}", "revisions"), *fault;
	size_t i;

	json_array_foreach(faults, i, fault)
		json_array_append_new(json_object_get(summary, "revisions"),
		                      json_pack("[OOO]", json_object_get(fault, "id"),
		                                json_object_get(fault, "revision"),
		                                json_object_get(fault, "state")));
	assert_json_at(summary, "revisions", expected);
	json_decref(summary);
	json_decref(faults);
}

static int add_job(const char *name, const char *hosts)
{
	json_t *job = json_pack("{ss ss si}", "name", name, "hosts", hosts, "gpus_per_host", 2);
	json_t *description = NULL;
	struct error error;
	int status = store_put_job(store, job, &description, &error);

	json_decref(job);
	json_decref(description);
	return status;
}

START_TEST(only_news_makes_a_revision)
{
	put(1, "leaf1:swp1", true);
	put(1, "leaf1:swp1", true);
	ck_assert_int_eq(add_job("elsewhere", "gpu[03-04]"), 0);
	store_tick(store);
	assert_revisions(store_faults(store), "[[1, 1, 'open']]");
	ck_assert_int_eq(add_job("elsewhere", "gpu[01-04]"), 1);
	put(1, "leaf1:swp1", false);
	assert_revisions(store_outbox(store, 9),
	                 "[[1, 1, 'open'], [1, 2, 'open'], [1, 3, 'closed']]");
}
END_TEST

START_TEST(advice_follows_the_other_faults)
{
	put(1, "leaf1:swp1", true);
	put(2, "leaf1:swp2", true);
	store_tick(store);

	json_t *faults = store_faults(store);

	ck_assert_contains(text_at(json_array_get(faults, 1), "next_step"), "2 of 4 uplinks");
	assert_revisions(faults, "[[2, 1, 'open'], [1, 2, 'open']]");
}
END_TEST

START_TEST(a_mass_outage_is_counted_and_casts_doubt_on_advice)
{
	struct fault outage = fabric_fault(topology, 2, "leaf1:swp1");

	outage.suspects.list[0] =
		(struct component){COMPONENT_SWITCH, topology_find_node(topology, "spine3")};
	outage.extent = (struct extent){.switches = 40, .hosts = 1, .cut_off = 7};
	put(1, "leaf1:swp1", true);
	store_put_fault(store, &outage);
	store_tick(store);

	json_t *faults = store_faults(store);

	ck_assert_str_eq(text_at(json_array_get(faults, 0), "summary"),
	                 "40 switches and 1 host fell silent together, and 7 more behind them "
	                 "cannot be reached: switch spine3 and 40 more");
	ck_assert_int_eq(json_integer_value(json_object_get(
				 json_object_get(json_array_get(faults, 0), "extent"), "cut_off")),
	                 7);
	ck_assert_contains(text_at(json_array_get(faults, 1), "next_step"), "switches of fault 2");
	json_decref(faults);
}
END_TEST

START_TEST(the_outbox_outlasts_a_restart)
{
	put(1, "leaf1:swp1", true);
	put(2, "leaf3:swp1", true);

	json_t *first = store_outbox(store, 1);

	store_exported(store, first);
	json_decref(first);
	store_close(store);
	store = open_store();
	ck_assert_uint_eq(store_next_fault_id(store), 3);
	assert_revisions(store_outbox(store, 9), "[[2, 1, 'open']]");
}
END_TEST

START_TEST(a_full_job_table_refuses_new_names)
{
	json_t *jobs = json_array();
	struct error error;

	for (int i = 0; i < JOBS_MAX; i++)
		json_array_append_new(jobs, json_pack("{so ss si}", "name", json_sprintf("j%d", i),
		                                      "hosts", "gpu01", "gpus_per_host", 1));
	store_close(store);
	state_folder_empty(folder);

	json_t *earlier = json_pack("{si so}", "version", 1, "jobs", jobs);
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/jobs.json", folder);
	ck_assert_int_eq(json_dump_file(earlier, path, 0), 0);
	json_decref(earlier);
	store = open_store();
	ck_assert_int_eq(add_job("another", "gpu01"), -E2BIG);
	ck_assert_int_eq(add_job("j7", "gpu02"), 1);
	ck_assert_int_eq(store_remove_job(store, "j7", &error), 0);
	ck_assert_int_eq(add_job("another", "gpu01"), 0);
}
END_TEST

START_TEST(missed_events_are_counted_and_made_good)
{
	struct handoff *handoff = handoff_new();
	struct fault fault = fabric_fault(topology, 2, "leaf3:swp1");
	unsigned taken = 1;

	for (unsigned i = 0; i < HANDOFF_FAULTS_MAX + 1; i++)
		handoff_put_fault(handoff, &fault);
	ck_assert(handoff_take_fault(handoff, &fault) && !handoff_has_gap(handoff));
	handoff_put_fault(handoff, &fault);
	while (handoff_take_fault(handoff, &fault))
		taken++;
	ck_assert_uint_eq(taken, HANDOFF_FAULTS_MAX);
	ck_assert_uint_eq(handoff_counts(handoff).faults_missed, 2);
	ck_assert(handoff_has_gap(handoff));
	handoff_resume(handoff);
	handoff_put_fault(handoff, &fault);
	ck_assert(handoff_take_fault(handoff, &fault) && !handoff_has_gap(handoff));
	handoff_free(handoff);

	put(1, "leaf1:swp1", true);
	store_reconcile(store, &fault, 1);
	assert_revisions(store_faults(store), "[[2, 1, 'open'], [1, 2, 'closed']]");
}
END_TEST

START_TEST(routine_paths_do_not_push_out_lost_ones)
{
	struct path_log *log = path_log_new();
	struct path_record record = {.probe.key.via = {NO_SWITCH, NO_SWITCH}, .reason = PATH_LOST};
	size_t total;

	for (; record.probe.id < 3 * PATHS_PER_REASON; record.probe.id++) {
		path_log_add(log, &record);
		record.reason = PATH_NEW;
	}

	json_t *last = path_log_list(log, &reporter, PATH_REASONS, PATHS_PER_REASON - 1, 9, &total);

	ck_assert_uint_eq(total, PATHS_PER_REASON + 1);
	ck_assert_uint_eq(json_array_size(last), 2);
	ck_assert_int_eq(json_integer_value(json_object_get(json_array_get(last, 0), "probe")),
	                 2 * PATHS_PER_REASON);
	ck_assert_str_eq(text_at(json_array_get(last, 1), "reason"), "lost");
	json_decref(last);
	path_log_free(log);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, only_news_makes_a_revision);
	tcase_add_test(tests, advice_follows_the_other_faults);
	tcase_add_test(tests, a_mass_outage_is_counted_and_casts_doubt_on_advice);
	tcase_add_test(tests, the_outbox_outlasts_a_restart);
	tcase_add_test(tests, a_full_job_table_refuses_new_names);
	tcase_add_test(tests, missed_events_are_counted_and_made_good);
	tcase_add_test(tests, routine_paths_do_not_push_out_lost_ones);
}
