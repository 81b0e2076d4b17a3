/* Finding faults in the store, and which of them retention leaves to be found. */
#include <errno.h>

#include "common/base/random.h"
#include "common/base/text.h"
#include "localizer/store/database.h"
#include "localizer/store/fault_rows.h"
#include "localizer/store/schema.h"
#include "tests/unit/history_rig.h"

#define MANY 2600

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

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, rig_set_up, rig_tear_down);
	tcase_add_test(tests, faults_are_found_by_place_and_job);
	tcase_add_loop_test(tests, a_search_agrees_with_a_scan, 0, 2);
	tcase_add_test(tests, retention_takes_the_oldest_and_spares_what_is_open);
}
