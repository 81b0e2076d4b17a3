/* What the store keeps on disk, and finds there. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/random.h"
#include "common/base/text.h"
#include "localizer/store/database.h"
#include "localizer/store/fault_rows.h"
#include "localizer/store/schema.h"
#include "localizer/store/store_parts.h"
#include "tests/unit/explain_rig.h"

#define MANY 2600

static struct error error;

static void put(uint32_t id, const char *port, bool open)
{
	struct fault fault = fault_now(id, port);

	fault.open = open;
	fault.closed_ns = open ? 0 : clock_now_ns();
	store_put_fault(store, &fault);
}

static json_t *find(uint32_t id)
{
	static json_t *fault;

	json_decref(fault);
	ck_assert_int_eq(store_find_fault(store, id, &fault, &error), 0);
	return fault;
}

static json_t *search(struct fault_query query, struct fault_page *page)
{
	char *text;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	ck_assert_msg(store_search(store, &query, out, page, &error) == 0, "%s", error.text);
	fclose(out);

	json_t *list = json_loadb(text, bytes, 0, NULL);

	free(text);
	ck_assert(json_is_array(list));
	return list;
}

/* Takes the list, and compares one member of each of its objects. */
static void assert_each(json_t *list, const char *key, const char *expected)
{
	json_t *found = json_pack("{s[]}", key), *member;
	size_t i;

	json_array_foreach(list, i, member)
		json_array_append(json_object_get(found, key), json_object_get(member, key));
	assert_json_at(found, key, expected);
	json_decref(found);
	json_decref(list);
}

#define assert_found(expected, ...)                                                    \
	assert_each(search((struct fault_query){FAULTS_ALL, .limit = 99, __VA_ARGS__}, \
	                   &(struct fault_page){0}),                                   \
	            "id", expected)

static int acknowledge(uint32_t id, const char *by)
{
	json_t *fault = NULL;
	int status = store_acknowledge(store, id, by, "on it", &fault, &error);

	json_decref(fault);
	return status;
}

static int silence(const char *device, const char *port, uint64_t duration_ns)
{
	json_t *description = NULL;
	int status = store_silence(
		store, &(struct silence_request){device, port, "work", "ops", duration_ns},
		&description, &error);

	json_decref(description);
	return status;
}

static bool is_silenced(uint32_t id)
{
	return json_is_object(json_object_get(find(id), "silenced"));
}

static void close_store(void)
{
	store_close(store);
	store = NULL;
}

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

START_TEST(faults_are_found_by_place_and_job)
{
	struct fault dead = fault_now(4, "leaf1:swp1");
	char peer[PORT_TEXT_SIZE];

	put(1, "leaf1:swp1", false);
	declare("{" LLAMA ", 'scheduler_id': '77'}");
	put(2, "gpu01:eth0", false);
	put(3, "leaf1:swp2", true);
	dead.suspects.list[0] =
		(struct component){COMPONENT_SWITCH, topology_find_node(topology, "leaf1")};
	store_put_fault(store, &dead);
	assert_found("[4, 3, 1]", .device = "leaf1");
	assert_found("[4, 1]", .port = topology_to_port(topology, link_at("leaf1:swp1"), peer));
	assert_found("[2]", .port = topology_to_port(topology, link_at("gpu01:eth0"), peer));
	assert_found("[2]", .job = "77", .device = "gpu01", .kind = "blackhole");
	assert_found("[]", .device = "leaf1' OR 1=1 --");
	assert_found("[]", .device = "leaf%");
	ck_assert_int_eq(acknowledge(1, "later"), 0);
	ck_assert_int_eq(acknowledge(9, "nobody"), -ENOENT);
	assert_found("[1]", .before = 2);
	ck_assert_uint_eq(fault_number(find(1), "revision"), 2);
}
END_TEST

struct made {
	uint64_t first_s, closed_s;
	unsigned kind, device, cost;
};

static struct made made[MANY + 1];
static const char *const made_kinds[] = {"loss", "flap"}, *const made_devices[] = {"a", "b", "c"};

static int make_many(void *context, struct sql *sql, struct error *unused)
{
	char first[TIME_TEXT_SIZE], closed[TIME_TEXT_SIZE];
	struct random *random = context;

	(void)unused;
	for (uint32_t id = 1; id <= MANY; id++) {
		struct made *it = &made[id];

		it->first_s = 1000 + id * 10 + random_below(random, 100);
		it->closed_s = it->first_s + random_below(random, id % 500 ? 50 : 20000);
		it->kind = random_below(random, 20) == 0;
		it->device = random_below(random, 10) ? 0 : 1 + id % 2;
		it->cost = random_below(random, 300);

		json_t *fault = json_pack(
			"{si ss ss ss s[{ss ss}] s{si}}", "id", id, "kind", made_kinds[it->kind],
			"first_seen", text_from_time(it->first_s * NS_PER_S, first), "closed_at",
			text_from_time(it->closed_s * NS_PER_S, closed), "suspects", "type",
			"switch", "name", made_devices[it->device], "cost", "gpu_hours", it->cost);
		json_t *terms = fault_terms(topology, fault);

		fault_rows_put(sql, fault, terms, NULL);
		json_decref(terms);
		json_decref(fault);
	}
	return 0;
}

static void open_many(uint64_t seed)
{
	static struct database database;
	struct random random = {random_mix(seed)};

	close_store();
	state_folder_empty(folder);
	database = (struct database){0};
	ck_assert_int_eq(database_open(&database, folder, schema_steps,
	                               (struct database_seed){make_many, &random}, &error),
	                 1);
	database_close(&database);
	open_store();
}

static int costliest_first(const void *a, const void *b)
{
	int first = *(const int *)a, second = *(const int *)b;

	return made[first].cost == made[second].cost
	               ? second - first
	               : (int)made[second].cost - (int)made[first].cost;
}

static size_t scan(const struct fault_query *query, int ids[MANY])
{
	size_t count = 0;

	for (int id = query->before ? (int)query->before - 1 : MANY; id > 0; id--)
		if ((!query->kind || query->kind == made_kinds[made[id].kind]) &&
		    (!query->device || query->device == made_devices[made[id].device]) &&
		    made[id].closed_s * NS_PER_S >= query->since_ns &&
		    (!query->until_ns || made[id].first_s * NS_PER_S <= query->until_ns))
			ids[count++] = id;
	if (query->by_cost)
		qsort(ids, count, sizeof(*ids), costliest_first);
	return count;
}

static struct fault_query draw_query(struct random *random)
{
	uint64_t since_ns = random_below(random, 2) * NS_PER_S * random_below(random, 10 * MANY);
	uint64_t span_ns = (1 + random_below(random, 10 * MANY)) * NS_PER_S;

	return (struct fault_query){
		.states = FAULTS_ALL,
		.since_ns = since_ns,
		.until_ns = random_below(random, 3) ? 0 : since_ns + span_ns,
		.kind = random_below(random, 2) ? NULL : made_kinds[random_below(random, 2)],
		.device = random_below(random, 2) ? NULL : made_devices[random_below(random, 3)],
		.before = random_below(random, 4) ? 0 : 1 + random_below(random, MANY),
		.by_cost = random_below(random, 2),
		.offset = random_below(random, 30),
		.limit = 1 + random_below(random, 20)};
}

START_TEST(a_search_agrees_with_a_scan)
{
	struct random random = {random_mix(_i)};
	unsigned inexact = 0;
	static int ids[MANY];

	open_many(_i);
	for (unsigned i = 0; i < 200; i++) {
		struct fault_query query = draw_query(&random);
		struct fault_page page;
		size_t count = scan(&query, ids), end = query.offset + query.limit;
		json_t *list = search(query, &page);

		ck_assert_uint_eq(page.total, MIN_OF(count, end + FAULTS_COUNTED_MAX));
		ck_assert_int_eq(page.total_exact, page.total == count);
		ck_assert_uint_eq(page.next, count > end ? ids[end - 1] : 0);
		ck_assert_uint_eq(json_array_size(list),
		                  elapsed_ns(MIN_OF(count, end), query.offset));
		for (size_t j = 0; j < json_array_size(list); j++)
			ck_assert_int_eq(fault_number(json_array_get(list, j), "id"),
			                 ids[query.offset + j]);
		inexact += !page.total_exact;
		json_decref(list);
	}
	ck_assert_uint_gt(inexact, 0);
}
END_TEST

static struct history_health health_now(void)
{
	struct history_health health;

	store_tick(store);
	store_health(store, &health);
	return health;
}

static void prune(uint64_t keep_ns, uint64_t max_bytes)
{
	for (unsigned i = 0; i < 100; i++) {
		store_set_retention(store, keep_ns, max_bytes);
		store_tick(store);
	}
}

START_TEST(retention_takes_the_oldest_and_spares_what_is_open)
{
	struct fault_page page;
	uint64_t now_ns = clock_to_unix_ns(clock_now_ns());

	open_many(1);
	put(MANY + 1, "leaf1:swp1", true);

	uint64_t bytes = health_now().bytes;

	prune(0, bytes / 2);
	ck_assert_uint_le(health_now().bytes, bytes / 2);
	ck_assert_uint_gt(health_now().bytes, bytes / 3);
	json_decref(search((struct fault_query){.states = FAULTS_CLOSED}, &page));
	for (uint32_t id = 1; id <= MANY; id++)
		page.total -= made[id].closed_s * NS_PER_S > health_now().forgotten_ns;
	ck_assert_uint_eq(page.total, 0);

	declare("{" LLAMA "}");
	ck_assert_int_eq(store_end_job(store, "llama", NULL, &error), 0);
	put(MANY + 2, "leaf1:swp2", false);
	prune(now_ns / 2, 0);
	assert_found("[2602, 2601]");
	prune(1, 0);
	assert_found("[2601]");
	assert_each(store_outbox(store, 1), "id", "[2601]");

	struct job_set *versions = store_jobs_between(store, 0, JOB_PRESENT);

	ck_assert_uint_eq(versions->count, 0);
	job_set_free(versions);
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

static uint64_t sample(struct snapshot *snapshot, enum link_state state, uint32_t fault)
{
	snapshot->links[link_at("leaf1:swp1")] =
		(struct link_coverage){.state = state, .fault = fault};
	store_note_links(store, snapshot);
	return clock_to_unix_ns(clock_now_ns());
}

static json_t *spells_of(const char *port, uint64_t since_ns, uint32_t limit)
{
	json_t *spells;

	ck_assert_int_eq(store_link_history(store, &(struct link_query){port, since_ns, 0, limit},
	                                    &spells, &error),
	                 0);
	return spells;
}

START_TEST(a_link_has_a_past_with_gaps)
{
	bool unknown[256] = {false};
	struct snapshot snapshot;

	ck_assert_int_eq(snapshot_init(&snapshot, topology), 0);
	for (uint32_t link = 0; link < topology->n_links; link++)
		snapshot.links[link].state = LINK_HEALTHY;

	uint64_t blind_ns = sample(&snapshot, LINK_UNKNOWN, 0);

	sample(&snapshot, LINK_HEALTHY, 0);

	uint64_t seen_ns = sample(&snapshot, LINK_HEALTHY, 0);

	sample(&snapshot, LINK_HEALTHY, 0);
	sample(&snapshot, LINK_FAULTY, 7);

	uint64_t stopped_ns = sample(&snapshot, LINK_FAULTY, 7);

	open_store();
	sample(&snapshot, LINK_HEALTHY, 0);
	sample(&snapshot, LINK_HEALTHY, 0);
	assert_each(spells_of("leaf1:swp1", 0, 9), "state",
	            "['healthy', 'unknown', 'faulty', 'healthy', 'unknown']");
	assert_each(spells_of("leaf1:swp1", 0, 3), "fault", "[null, null, 7]");
	assert_each(spells_of("leaf1:swp1", stopped_ns, 9), "state", "['healthy', 'unknown']");
	assert_each(spells_of("leaf1:swp2", 0, 9), "state", "['healthy', 'unknown', 'healthy']");
	ck_assert(store_coverage(store, seen_ns, seen_ns, unknown) &&
	          !unknown[link_at("leaf1:swp1")]);
	ck_assert(store_coverage(store, blind_ns, seen_ns, unknown) &&
	          unknown[link_at("leaf1:swp1")]);
	ck_assert(!store_coverage(store, seen_ns, stopped_ns, unknown));
	snapshot_fini(&snapshot);
}
END_TEST

/* The new one gains a cable at leaf0, which shifts most ids, and loses leaf3:swp1. */
static void change_topology(void)
{
	struct topology *old = topology;
	struct translation translation;
	json_t *json = clos_topology(&CLOS_DEFAULT, &error),
	       *links = json_object_get(json, "links");

	json_array_insert_new(links, 0, json_from_text("{'a': 'leaf0:new', 'b': 'spine0:new'}"));
	for (size_t i = 0; i < json_array_size(links); i++)
		if (strcmp(json_string_value(json_object_get(json_array_get(links, i), "a")),
		           "leaf3:swp1") == 0)
			json_array_remove(links, i);
	topology = topology_from_json(json, ADDRESSES_REQUIRED, &error);
	ck_assert_msg(topology, "%s", error.text);
	store_suspend(store);
	reporter_fini(&reporter);
	ck_assert(!reporter_init(&reporter, topology, (int64_t)clock_to_unix_ns(0)) &&
	          !translation_init(&translation, old, topology) &&
	          !store_resume(store, &translation));
	translation_fini(&translation);
	topology_free(old);
	json_decref(json);
}

static void sample_healthy(unsigned times)
{
	struct snapshot snapshot;

	ck_assert_int_eq(snapshot_init(&snapshot, topology), 0);
	for (uint32_t link = 0; link < topology->n_links; link++)
		snapshot.links[link].state = LINK_HEALTHY;
	while (times--)
		sample(&snapshot, LINK_HEALTHY, 0);
	snapshot_fini(&snapshot);
}

START_TEST(another_topology_keeps_the_faults_and_the_past_of_what_stays)
{
	static struct fault open[OPEN_FAULTS_MAX];

	declare("{" LLAMA "}");
	ck_assert_int_eq(silence(NULL, "leaf2:swp1", 100 * NS_PER_S), 0);
	put(1, "leaf2:swp1", true);
	put(2, "leaf3:swp1", true);
	sample_healthy(3);
	change_topology();
	sample_healthy(3);
	ck_assert_uint_eq(store_recall(store, open), 1);
	ck_assert(open[0].id == 1 && open[0].suspects.list[0].id == link_at("leaf2:swp1"));
	ck_assert(json_is_object(json_object_get(find(1), "silenced")));
	ck_assert_str_eq(json_string_value(json_object_get(find(2), "closed_reason")),
	                 "topology-changed");
	assert_each(store_jobs(store), "name", "['llama']");
	assert_each(spells_of("leaf1:swp2", 0, 9), "state", "['healthy']");
	assert_each(spells_of("leaf0:new", 0, 9), "state", "['healthy', 'unknown']");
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
	tcase_add_test(tests, faults_are_found_by_place_and_job);
	tcase_add_loop_test(tests, a_search_agrees_with_a_scan, 0, 2);
	tcase_add_test(tests, retention_takes_the_oldest_and_spares_what_is_open);
	tcase_add_test(tests, a_silence_covers_its_place_for_its_time);
	tcase_add_test(tests, events_go_on_across_a_restart);
	tcase_add_test(tests, a_crash_on_a_failing_disk_reuses_no_number);
	tcase_add_test(tests, what_cannot_be_written_is_served_from_memory_and_saved_later);
	tcase_add_test(tests, a_lost_history_reuses_no_number);
	tcase_add_test(tests, news_does_not_wait_for_queries);
	tcase_add_test(tests, news_goes_on_while_the_disk_cannot_even_be_read);
	tcase_add_test(tests, a_link_has_a_past_with_gaps);
	tcase_add_test(tests, another_topology_keeps_the_faults_and_the_past_of_what_stays);
	tcase_add_test(tests, jobs_beyond_memory_are_read_from_the_disk);
	tcase_add_test(tests, an_earlier_history_of_jobs_is_imported);
	tcase_add_test(tests, a_migration_is_whole_or_not_at_all);
}
