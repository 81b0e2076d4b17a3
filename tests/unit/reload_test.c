/* The three cores move to another topology and keep what they knew, in a simulated fabric. */
#include <unistd.h>

#include "lab/clos.h"
#include "localizer/locate/coverage.h"
#include "localizer/locate/heritage.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/fault_sketch.h"
#include "tests/unit/rig.h"

#define IDS_MAX 32
#define RELOAD_S 10

static struct scenario *scenario;
static struct world *world;
static struct fault faults[IDS_MAX];

static void keep_fault(void *context, const struct fault *fault)
{
	(void)context;
	ck_assert_uint_lt(fault->id, IDS_MAX);
	faults[fault->id] = *fault;
}

static void run_until(double seconds)
{
	world_run_until(world, SCENARIO_START_NS + (uint64_t)(seconds * 1e9));
}

static void remove_where(json_t *list, const char *prefix)
{
	for (size_t i = json_array_size(list); i-- > 0;) {
		const char *key;
		json_t *value;
		bool found = false;

		json_object_foreach(json_array_get(list, i), key, value)
			found |= json_is_string(value) &&
			         strncmp(json_string_value(value), prefix, strlen(prefix)) == 0;
		if (found)
			json_array_remove(list, i);
	}
}

static void reverse(json_t *list)
{
	for (size_t i = json_array_size(list); i-- > 0;) {
		json_array_append(list, json_array_get(list, i));
		json_array_remove(list, i);
	}
}

/* The default fabric without a host and a cable. Reversed, it numbers everything otherwise. */
static json_t *fabric_without(const char *host, const char *port, bool reversed)
{
	struct error error;
	json_t *json = clos_topology(&CLOS_DEFAULT, &error);

	remove_where(json_object_get(json, "hosts"), host);
	remove_where(json_object_get(json, "links"), host);
	remove_where(json_object_get(json, "links"), port);
	if (reversed) {
		reverse(json_object_get(json, "switches"));
		reverse(json_object_get(json, "hosts"));
		reverse(json_object_get(json, "links"));
	}
	return json;
}

static struct scenario *scenario_on(json_t *fabric, const char *members)
{
	char path[] = "/tmp/faultline-reload-XXXXXX", text[1024];
	int file = mkstemp(path);

	ck_assert(file >= 0 && json_dumpfd(fabric, file, 0) == 0);
	close(file);
	json_decref(fabric);
	snprintf(text, sizeof(text), "{'topology': '%s', 'clear_after_s': 1, %s}", path, members);

	struct scenario *made = rig_scenario(text);

	unlink(path);
	return made;
}

static void start(const char *members)
{
	memset(faults, 0, sizeof(faults));
	scenario = scenario_on(fabric_without("gpu01", "leaf2:swp2", false), members);
	world = world_new(scenario, (struct world_observer){.fault = keep_fault});
	ck_assert_ptr_nonnull(world);
	run_until(RELOAD_S);
}

static void stop(void)
{
	world_free(world);
	scenario_free(scenario);
}

/* By their names, as the store does it. */
static void recall(struct world *next)
{
	static struct fault revived[IDS_MAX];
	struct reporter before, after;
	size_t count = 0;

	ck_assert_int_eq(reporter_init(&before, scenario->topology, 0), 0);
	ck_assert_int_eq(reporter_init(&after, next->scenario->topology, 0), 0);
	for (const struct fault *fault = faults; fault < faults + IDS_MAX; fault++) {
		if (!fault->open)
			continue;

		json_t *published = report_fault(&before, fault, NULL),
		       *sketch = fault_sketch(fault);

		ck_assert(fault_revive(&after, published, sketch, &revived[count++]));
		json_decref(published);
		json_decref(sketch);
	}
	reporter_fini(&before);
	reporter_fini(&after);
	recall_faults(next->locator, revived, count, next->now_ns);
}

/* gpu01 and leaf2:swp2 come, and gpu04 and leaf3:swp2 go. The probes pause meanwhile. */
static void reload(const char *members, bool reversed, uint64_t pause_ns)
{
	struct scenario *fresh =
		scenario_on(fabric_without("gpu04", "leaf3:swp2", reversed), members);
	struct world *next = world_new(fresh, world->observer);
	struct locator_settings settings = next->locator->settings;
	struct locator_sinks sinks = next->locator->sinks;
	struct translation translation;

	next->now_ns = world->now_ns;
	settings.first_fault_id = world->locator->next_fault_id;
	locator_free(next->locator);
	next->locator = locator_new(&settings, sinks, next->now_ns);
	ck_assert_int_eq(translation_init(&translation, scenario->topology, fresh->topology), 0);
	locator_inherit(next->locator, world->locator, &translation);
	translation_fini(&translation);
	recall(next);
	for (; next->now_ns < world->now_ns + pause_ns; next->now_ns += 20 * NS_PER_MS)
		locator_tick(next->locator, next->now_ns);
	ck_assert(world_restart_plane(next, 0, 0));
	prober_inherit(next->planes[0].prober, world->planes[0].prober);
	prober_set_port(next->planes[0].prober, PORT_READY, &(struct mac){{2, 0, 0, 0, 0, 1}},
	                &(struct mac){{2, 0, 0, 0, 0, 2}});
	collector_inherit(next->planes[0].collector, world->planes[0].collector);
	stop();
	scenario = fresh;
	world = next;
}

/* A bit for each id. */
static uint32_t ids(bool only_open)
{
	uint32_t set = 0;

	for (uint32_t id = 1; id < IDS_MAX; id++)
		set |= (uint32_t)(only_open ? faults[id].open : faults[id].id != 0) << id;
	return set;
}

static struct link_coverage coverage_at(const char *port)
{
	return coverage_of_link(world->locator, topology_find_port(scenario->topology, port),
	                        world->now_ns);
}

START_TEST(ids_are_translated_by_name)
{
	struct scenario *a = scenario_on(fabric_without("gpu01", "leaf2:swp2", false), "'seed': 1");
	struct scenario *b = scenario_on(fabric_without("gpu04", "leaf3:swp2", true), "'seed': 1");
	const struct topology *from = a->topology, *to = b->topology;
	struct translation translation;
	char port[PORT_TEXT_SIZE];
	unsigned gone = 0;

	ck_assert_int_eq(translation_init(&translation, from, to), 0);
	for (uint32_t link = 0; link < from->n_links; link++) {
		ck_assert_uint_eq(translation.segments[link],
		                  topology_find_port(to, topology_from_port(from, link, port)));
		gone += translation.segments[link] == NONE;
	}
	ck_assert_uint_eq(gone, 6);
	ck_assert_uint_eq(
		translation.segments[from->links[topology_find_port(from, "leaf3:swp1")].bundle],
		NONE);
	ck_assert_uint_eq(
		translation.segments[from->links[topology_find_port(from, "leaf1:swp1")].bundle],
		to->links[topology_find_port(to, "leaf1:swp1")].bundle);

	struct component cable = component_cable(from, topology_find_port(from, "leaf1:swp1"));
	struct component host = {COMPONENT_HOST, topology_find_node(from, "gpu04")};

	ck_assert(translate_component(&translation, &cable));
	ck_assert(
		component_equal(cable, component_cable(to, topology_find_port(to, "leaf1:swp1"))));
	ck_assert(!translate_component(&translation, &host));
	translation_fini(&translation);
	scenario_free(a);
	scenario_free(b);
}
END_TEST

START_TEST(a_port_with_another_far_end_is_another_link)
{
	json_t *swapped = fabric_without("none", "none", false);
	json_t *first = json_array_get(json_object_get(swapped, "links"), 0);
	json_t *second = json_array_get(json_object_get(swapped, "links"), 1);
	json_t *end = json_incref(json_object_get(first, "b"));

	json_object_set(first, "b", json_object_get(second, "b"));
	json_object_set_new(second, "b", end);

	struct scenario *a = scenario_on(fabric_without("none", "none", false), "'seed': 1");
	struct scenario *b = scenario_on(swapped, "'seed': 1");
	struct translation translation;
	unsigned gone = 0;

	ck_assert_int_eq(translation_init(&translation, a->topology, b->topology), 0);
	for (uint32_t link = 0; link < a->topology->n_links; link++)
		gone += translation.segments[link] == NONE;
	ck_assert_uint_eq(gone, 4);
	translation_fini(&translation);
	scenario_free(a);
	scenario_free(b);
}
END_TEST

START_TEST(unchanged_links_keep_their_coverage_and_their_flows)
{
	static const char members[] = "'background_loss': 0.0002";

	start(members);

	struct link_coverage before = coverage_at("spine1:swp1");
	double background = health_background_loss(&world->locator->health);
	uint64_t planned = world->locator->planes[0].sight.prober.plan_flows;

	reload(members, true, 0);

	struct link_coverage after = coverage_at("spine1:swp1");

	ck_assert(after.state == LINK_HEALTHY && after.passed_ns == before.passed_ns);
	ck_assert(after.rate > 0 && after.rate == before.rate);
	ck_assert_double_eq(health_background_loss(&world->locator->health), background);
	ck_assert_int_eq(coverage_at("leaf2:swp2").state, LINK_UNKNOWN);
	ck_assert_int_eq(coverage_at("gpu01:eth0").state, LINK_UNKNOWN);
	run_until(RELOAD_S + 0.05);
	ck_assert_uint_gt(world->locator->planes[0].sight.prober_ns, after.passed_ns);
	ck_assert_uint_gt(world->locator->planes[0].sight.prober.plan_flows, planned / 2);
	ck_assert_uint_lt(world->locator->planes[0].sight.prober.plan_flows, planned);
	run_until(RELOAD_S + 10);
	ck_assert_int_eq(coverage_at("leaf2:swp2").state, LINK_HEALTHY);
	ck_assert_int_eq(coverage_at("gpu01:eth0").state, LINK_HEALTHY);
	ck_assert_uint_eq(ids(false), 0);
	stop();
}
END_TEST

#define FAULT(members) "'faults': [{" members ", 'start_s': 3, 'end_s': 22}]"

static const char *const cases[] = {
	FAULT("'at': 'leaf1:swp1'"),
	FAULT("'at': 'gpu03:eth1'"),
	FAULT("'at': 'spine1', 'effect': 'dead'"),
	FAULT("'at': 'leaf1:swp1', 'share': 0.1"),
	FAULT("'at': 'leaf1:swp1', 'effect': 'dead', 'reroute_ms': 50"),
	FAULT("'at': 'leaf1:swp1', 'larger_than': 1400"),
	FAULT("'at': 'leaf1:swp1', 'effect': 'delay', 'delay_ms': 2"),
	FAULT("'at': 'leaf3', 'effect': 'mute'"),
};

START_TEST(a_fault_keeps_its_id_and_nothing_else_is_accused)
{
	const char *members = cases[_i / 2];

	start(members);

	uint32_t open = ids(true), known = ids(false);

	ck_assert_int_eq(__builtin_popcount(open), 1);
	reload(members, _i % 2, _i % 2 ? 2 * NS_PER_S : 0);
	run_until(21.5);
	ck_assert_uint_eq(ids(true), open);
	ck_assert_uint_eq(ids(false), known);
	run_until(36);
	ck_assert_uint_eq(ids(true), 0);
	stop();
}
END_TEST

/* A prober that began anew would take it for one that never answers. */
START_TEST(a_nic_that_dies_during_a_reload_is_missed)
{
	static const char members[] =
		"'duration_s': 20, 'faults': [{'at': 'gpu03:eth1', 'start_s': 10.5}]";
	char name[COMPONENT_TEXT_SIZE];

	start(members);
	reload(members, true, NS_PER_S);
	run_until(RELOAD_S + 6);
	ck_assert_uint_eq(ids(false), 1 << 1);
	ck_assert_str_eq(component_text(scenario->topology, faults[1].suspects.list[0], name),
	                 "NIC gpu03:eth1");
	stop();
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, ids_are_translated_by_name);
	tcase_add_test(tests, a_port_with_another_far_end_is_another_link);
	tcase_add_test(tests, unchanged_links_keep_their_coverage_and_their_flows);
	tcase_add_test(tests, a_nic_that_dies_during_a_reload_is_missed);
	tcase_add_loop_test(tests, a_fault_keeps_its_id_and_nothing_else_is_accused, 0,
	                    2 * ARRAY_SIZE(cases));
}
