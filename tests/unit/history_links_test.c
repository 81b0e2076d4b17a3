/* The past of each link in the store, also across a change of topology. */
#include "tests/unit/history_rig.h"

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

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, rig_set_up, rig_tear_down);
	tcase_add_test(tests, a_link_has_a_past_with_gaps);
	tcase_add_test(tests, another_topology_keeps_the_faults_and_the_past_of_what_stays);
}
