/* What the store keeps through crashes, failing disks and migrations. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "localizer/store/database.h"
#include "localizer/store/fault_rows.h"
#include "localizer/store/schema.h"
#include "tests/unit/history_rig.h"

/* Does the work in a process that is then killed, and opens what it left. */
static void crash_after(void (*work)(void))
{
	int status;

	close_store();
	if (fork() == 0) {
		open_store();
		work();
		raise(SIGKILL);
	}
	wait(&status);
	ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	open_store();
}

static void work_an_incident(void)
{
	declare("{" LLAMA "}");
	put(1, "leaf1:swp1", true);
	put(2, "leaf3:swp1", false);
	acknowledge(1, "ops");
	silence("leaf0", NULL, 3600 * NS_PER_S);
	put(3, "gpu01:eth0", true);
	json_dump_file(find(1), "before.json", 0);
}

START_TEST(a_crash_loses_nothing_that_was_shown)
{
	static struct fault open[OPEN_FAULTS_MAX];

	crash_after(work_an_incident);

	json_t *before = json_load_file("before.json", 0, NULL);

	ck_assert(json_equal(before, find(1)));
	ck_assert_str_eq(text_at(json_object_get(before, "acknowledged"), "by"), "ops");
	ck_assert(is_silenced(3));
	ck_assert_uint_eq(store_next_fault_id(store), 4);
	ck_assert_uint_eq(store_recall(store, open), 2);
	assert_each(store_outbox(store, 9), "id", "[1, 2, 1, 3]");
	assert_each(store_jobs(store), "name", "['llama']");

	/* A fresh verdict changes the words, but neither the start nor the acknowledgement. */
	put(1, "leaf1:swp2", true);
	ck_assert_contains(text_at(find(1), "summary"), "leaf1:swp2");
	ck_assert_str_eq(text_at(find(1), "first_seen"), text_at(before, "first_seen"));
	ck_assert(json_is_object(json_object_get(find(1), "acknowledged")));
	json_decref(before);
}
END_TEST

START_TEST(a_fault_whose_suspect_has_gone_closes_with_a_reason)
{
	struct clos smaller = CLOS_DEFAULT;

	put(1, "gpu01:eth0", true);
	put(2, "gpu04:eth1", true);
	close_store();
	reporter_fini(&reporter);
	topology_free(topology);
	smaller.hosts = 1;
	topology = fabric_new(smaller);
	ck_assert_int_eq(reporter_init(&reporter, topology, 0), 0);
	open_store();
	ck_assert_str_eq(text_at(find(1), "state"), "open");
	ck_assert_str_eq(text_at(find(2), "closed_reason"), "topology-changed");
	assert_found("[2]", .device = "gpu04");
}
END_TEST

START_TEST(a_silence_covers_its_place_for_its_time)
{
	struct fault dead = fault_now(3, "leaf1:swp1"), vague = fault_now(4, "leaf1:swp3");
	char peer[PORT_TEXT_SIZE];

	put(1, "leaf1:swp1", true);
	ck_assert_int_eq(silence(NULL, topology_to_port(topology, link_at("leaf1:swp1"), peer),
	                         999 * NS_PER_S),
	                 0);
	put(2, "leaf1:swp2", true);
	dead.suspects.list[0] =
		(struct component){COMPONENT_SWITCH, topology_find_node(topology, "leaf1")};
	store_put_fault(store, &dead);
	suspects_add(&vague.suspects, suspect_of_link(topology, link_at("leaf3:swp1")));
	store_put_fault(store, &vague);
	ck_assert(is_silenced(1) && !is_silenced(2) && !is_silenced(3));
	ck_assert_int_eq(silence("leaf1", NULL, 999 * NS_PER_S), 0);
	ck_assert(is_silenced(2) && is_silenced(3) && !is_silenced(4));
	ck_assert_int_eq(store_end_silence(store, 2, &error), 0);
	ck_assert_int_eq(store_end_silence(store, 2, &error), -ENOENT);
	ck_assert_int_eq(silence("leaf9", NULL, NS_PER_S), -EINVAL);
	ck_assert_int_eq(silence(NULL, NULL, 1), 0);
	ck_assert(is_silenced(4));
	store_tick(store);
	ck_assert(is_silenced(1) && !is_silenced(2) && !is_silenced(4));
	open_store();
	assert_each(store_silences(store), "id", "[1]");
}
END_TEST

static json_t *events_after(uint64_t after, uint64_t next, bool missed)
{
	json_t *answer;

	ck_assert_int_eq(store_events(store, after, 2, &answer, &error), 0);
	ck_assert_uint_eq(fault_number(answer, "next"), next);
	ck_assert_int_eq(json_is_true(json_object_get(answer, "missed")), missed);

	json_t *events = json_incref(json_object_get(answer, "events"));

	json_decref(answer);
	return events;
}

START_TEST(events_go_on_across_a_restart)
{
	put(1, "gpu01:eth0", true);
	put(2, "gpu02:eth0", false);
	open_store();
	put(3, "gpu03:eth0", true);
	assert_each(events_after(0, 2, false), "id", "[1, 2]");
	assert_each(events_after(2, 3, false), "id", "[3]");
	assert_each(events_after(3, 3, false), "id", "[]");
	assert_each(events_after(9, 3, true), "id", "[]");
}
END_TEST

/* As on a full disk, the few bytes of the marks can still be overwritten. */
static void limit_files(rlim_t bytes)
{
	signal(SIGXFSZ, SIG_IGN);
	ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}), 0);
}

static void work_without_a_disk(void)
{
	struct fault first = fault_now(1, "gpu01:eth0"), second = fault_now(2, "gpu02:eth0");

	store_put_fault(store, &first);
	limit_files(1024);
	first.diagnosis.kind = KIND_UNREACHABLE;
	store_put_fault(store, &first);
	store_put_fault(store, &second);
}

START_TEST(a_crash_on_a_failing_disk_reuses_no_number)
{
	crash_after(work_without_a_disk);
	ck_assert_uint_eq(store_next_fault_id(store), 3);
	ck_assert_uint_gt(fault_number(find(1), "revision"), 2);
	assert_each(events_after(1, 4, true), "id", "[1]");
}
END_TEST

START_TEST(what_cannot_be_written_is_served_from_memory_and_saved_later)
{
	struct sql rival;

	put(1, "gpu01:eth0", true);
	sql_open(&rival, DATABASE_NAME, SQLITE_OPEN_READWRITE);
	sql_script(&rival, "BEGIN IMMEDIATE");
	put(1, "gpu01:eth0", false);
	put(2, "gpu02:eth0", true);
	ck_assert_int_eq(acknowledge(2, "ops"), -EIO);
	ck_assert_int_eq(silence(NULL, NULL, NS_PER_S), -EIO);
	ck_assert(json_is_null(json_object_get(find(2), "acknowledged")) && !is_silenced(2));
	ck_assert(health_now().failing_since_ns && health_now().unsaved == 2);
	assert_found("[2, 1]");

	json_t *sent = store_outbox(store, 2);

	store_exported(store, sent);
	assert_each(sent, "state", "['open', 'closed']");
	assert_each(store_outbox(store, 9), "id", "[2]");
	sql_close(&rival);
	while (health_now().failing_since_ns)
		clock_sleep_ns(50 * NS_PER_MS);
	open_store();
	ck_assert_str_eq(text_at(find(1), "state"), "closed");
	assert_each(store_outbox(store, 9), "id", "[2]");
}
END_TEST

START_TEST(a_lost_history_reuses_no_number)
{
	put(1, "gpu01:eth0", true);
	put(2, "gpu02:eth0", false);
	close_store();
	ck_assert_int_eq(unlink(DATABASE_NAME), 0);
	open_store();
	ck_assert_uint_eq(store_next_fault_id(store), 3);
	put(3, "gpu03:eth0", true);
	assert_each(events_after(2, 3, false), "id", "[3]");
	assert_each(store_outbox(store, 9), "id", "[3]");
}
END_TEST

/* It would hang if any of these waited for a reader. */
START_TEST(news_does_not_wait_for_queries)
{
	struct sql *busy[DATABASE_READERS];
	json_t *answer;

	for (unsigned i = 0; i < DATABASE_READERS; i++)
		busy[i] = database_read(&store->database);
	put(1, "gpu01:eth0", false);
	store_tick(store);
	ck_assert_int_eq(acknowledge(1, "ops"), 0);
	ck_assert_int_eq(store_events_first(store, 0, 9, &answer, &error), 0);
	assert_each(json_incref(json_object_get(answer, "events")), "revision", "[1, 2]");
	json_decref(answer);
	answer = store_outbox(store, 1);
	store_exported(store, answer);
	json_decref(answer);
	assert_each(store_outbox(store, 9), "revision", "[2]");
	for (unsigned i = 0; i < DATABASE_READERS; i++)
		database_end_read(&store->database, busy[i], NULL);
}
END_TEST

static int deny(void *context, int action, const char *table, const char *column,
                const char *schema, const char *trigger)
{
	(void)context, (void)action, (void)table, (void)column, (void)schema, (void)trigger;
	return SQLITE_DENY;
}

START_TEST(news_goes_on_while_the_disk_cannot_even_be_read)
{
	json_t *answer;

	sqlite3_set_authorizer(store->database.writer.connection, deny, NULL);
	put(1, "gpu01:eth0", true);
	put(2, "gpu02:eth0", true);
	ck_assert_int_eq(store_events_first(store, 0, 9, &answer, &error), 0);
	assert_each(json_incref(json_object_get(answer, "events")), "id", "[1, 2]");
	json_decref(answer);
	answer = store_outbox(store, 1);
	store_exported(store, answer);
	json_decref(answer);
	assert_each(store_outbox(store, 9), "id", "[2]");
}
END_TEST

static int open_with(const char *const *steps, const char *question, int64_t *answer)
{
	static struct database database;

	database = (struct database){0};

	int status = database_open(&database, folder, steps, (struct database_seed){0}, &error);

	if (status >= 0)
		*answer = sql_run(&database.writer, question);
	database_close(&database);
	return status;
}

START_TEST(a_migration_is_whole_or_not_at_all)
{
	const char *steps[] = {schema_steps[0], "CREATE TABLE more AS SELECT id FROM faults",
	                       "SELECT nonsense", NULL};
	int64_t answer = 0;

	put(5, "leaf1:swp1", true);
	close_store();
	ck_assert_int_lt(open_with(steps, "", &answer), 0);
	ck_assert_contains(error.text, "cannot migrate");
	ck_assert_int_eq(open_with(schema_steps, "PRAGMA user_version", &answer), 0);
	ck_assert_int_eq(answer, 1);
	steps[2] = NULL;
	ck_assert_int_eq(open_with(steps, "SELECT id FROM more", &answer), 0);
	ck_assert_int_eq(answer, 5);
	ck_assert_ptr_null(store_open(&reporter, folder, true, &error));
	ck_assert_contains(error.text, "schema version 2");
}
END_TEST

START_TEST(jobs_beyond_memory_are_read_from_the_disk)
{
	struct sql other;

	close_store();
	sql_open(&other, DATABASE_NAME, SQLITE_OPEN_READWRITE);
	sql_script(&other,
	           "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 4200)"
	           " INSERT INTO job_versions SELECT i, 'old', i, i * 100, i * 100 + 50,"
	           " 'declared', 'ended', json_object('name', 'old', 'hosts', 'gpu01',"
	           " 'gpus_per_host', 1) FROM n");
	ck_assert_int_eq(sql_finish(&other), 0);
	sql_close(&other);
	open_store();

	struct job_set *held = store_jobs_between(store, 0, JOB_PRESENT);
	struct job_set *early = store_jobs_between(store, 720, 720);

	ck_assert_uint_eq(held->count, 4096);
	ck_assert(early->count == 1 && early->versions[0]->number == 7 && early->versions[0]->job);
	job_set_free(held);
	job_set_free(early);
}
END_TEST

START_TEST(an_earlier_history_of_jobs_is_imported)
{
	json_t *past = json_from_text(
		"{'version': 1, 'forgotten_ns': 5, 'versions': [{'number': 2, 'from_ns': 10, "
		"'until_ns': "
		"20, 'origin': 'declared', 'state': 'replaced', 'job': {" LLAMA "}}]}");
	json_t *present = json_from_text("{'version': 1, 'jobs': [{" LLAMA
	                                 "}], 'validity': [{'number': 3, 'from_ns': 20}]}");

	close_store();
	state_folder_empty(folder);
	ck_assert(!json_dump_file(past, "job_history.json", 0) &&
	          !json_dump_file(present, "jobs.json", 0));
	open_store();
	open_store();

	struct job_set *then = store_jobs_between(store, 15, 15);

	ck_assert(then->count == 1 && then->versions[0]->ending == VERSION_REPLACED);
	ck_assert_uint_eq(store_forgotten_ns(store), 5);
	assert_each(store_jobs(store), "version", "[3]");
	job_set_free(then);
	json_decref(past);
	json_decref(present);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, rig_set_up, rig_tear_down);
	tcase_add_test(tests, a_crash_loses_nothing_that_was_shown);
	tcase_add_test(tests, a_fault_whose_suspect_has_gone_closes_with_a_reason);
	tcase_add_test(tests, a_silence_covers_its_place_for_its_time);
	tcase_add_test(tests, events_go_on_across_a_restart);
	tcase_add_test(tests, a_crash_on_a_failing_disk_reuses_no_number);
	tcase_add_test(tests, what_cannot_be_written_is_served_from_memory_and_saved_later);
	tcase_add_test(tests, a_lost_history_reuses_no_number);
	tcase_add_test(tests, news_does_not_wait_for_queries);
	tcase_add_test(tests, news_goes_on_while_the_disk_cannot_even_be_read);
	tcase_add_test(tests, jobs_beyond_memory_are_read_from_the_disk);
	tcase_add_test(tests, an_earlier_history_of_jobs_is_imported);
	tcase_add_test(tests, a_migration_is_whole_or_not_at_all);
}
