/* A new locator takes over the published faults of the last, in a simulated fabric. */
#include "localizer/report/fault_report.h"
#include "localizer/report/fault_sketch.h"
#include "tests/unit/rig.h"

#define IDS_MAX 32
#define BEGINS "'start_s': 3, 'end_s': 22"
#define RESTART_S 10
#define STILL_BROKEN_S 21.5
#define REPAIRED_S 36

static struct scenario *scenario;
static struct world *world;
static struct fault faults[IDS_MAX];
static uint32_t kinds_shown; /* a bit for each, since the restart */

static void keep_fault(void *context, const struct fault *fault)
{
	(void)context;
	ck_assert_uint_lt(fault->id, IDS_MAX);
	faults[fault->id] = *fault;
	kinds_shown |= 1U << fault->diagnosis.kind;
}

static void run_until(double seconds)
{
	world_run_until(world, SCENARIO_START_NS + (uint64_t)(seconds * 1e9));
}

static void start(const char *members)
{
	char text[1024];

	snprintf(text, sizeof(text), "{'clear_after_s': 1, %s}", members);
	memset(faults, 0, sizeof(faults));
	scenario = rig_scenario(text);
	world = world_new(scenario, (struct world_observer){.fault = keep_fault});
	ck_assert_ptr_nonnull(world);
	run_until(RESTART_S);
}

static void stop(void)
{
	world_free(world);
	scenario_free(scenario);
}

/* A bit for each id. */
static uint32_t ids(bool only_open)
{
	uint32_t set = 0;

	for (uint32_t id = 1; id < IDS_MAX; id++)
		set |= (uint32_t)(only_open ? faults[id].open : faults[id].id != 0) << id;
	return set;
}

/* Nothing crosses but what the history keeps. */
static void restart(void)
{
	struct locator_settings settings = world->locator->settings;
	struct locator_sinks sinks = world->locator->sinks;
	static struct fault revived[IDS_MAX];
	struct reporter reporter;
	size_t count = 0;

	ck_assert_int_eq(reporter_init(&reporter, scenario->topology, 0), 0);
	for (const struct fault *fault = faults; fault < faults + IDS_MAX; fault++) {
		if (!fault->open)
			continue;

		json_t *published = report_fault(&reporter, fault, NULL),
		       *sketch = fault_sketch(fault);

		ck_assert(fault_revive(&reporter, published, sketch, &revived[count++]));
		json_decref(published);
		json_decref(sketch);
	}
	reporter_fini(&reporter);
	kinds_shown = 0;
	settings.first_fault_id = world->locator->next_fault_id;
	settings.epoch++;
	locator_free(world->locator);
	world->locator = locator_new(&settings, sinks, world->now_ns);
	ck_assert_ptr_nonnull(world->locator);
	recall_faults(world->locator, revived, count, world->now_ns);
}

#define COUNTED "'prober': {'dscp': [5, 26]}, 'telemetry': {'sflow_period_s': 1}, "
#define FAULT(members) "'faults': [{" members ", " BEGINS "}]"

static const struct {
	enum fault_kind kind;
	const char *members;
} cases[] = {
	{KIND_BLACKHOLE, FAULT("'at': 'leaf1:swp1'")},
	{KIND_UNREACHABLE, FAULT("'at': 'gpu03:eth1'")},
	{KIND_LOSS, FAULT("'at': 'leaf1:swp1', 'share': 0.1")},
	{KIND_DOWN, FAULT("'at': 'leaf1:swp1', 'effect': 'dead', 'reroute_ms': 50")},
	{KIND_MTU, FAULT("'at': 'leaf1:swp1', 'larger_than': 1400")},
	{KIND_LATENCY, FAULT("'at': 'leaf1:swp1', 'effect': 'delay', 'delay_ms': 2")},
	{KIND_FLAP,
         FAULT("'at': 'leaf2:swp1', 'effect': 'dead', 'period_s': 1.5, 'outage_s': 0.7")},
	{KIND_LOOP, FAULT("'at': 'spine2:swp1', 'effect': 'loop'")},
	{KIND_MISCABLED, FAULT("'at': 'leaf2:swp1', 'effect': 'swap', 'with': 'leaf3:swp3'")},
	{KIND_CORRUPTION, FAULT("'at': 'leaf1:swp1', 'effect': 'corrupt', 'share': 0.1")},
	{KIND_CONGESTION,
         COUNTED FAULT("'at': 'spine2:swp1', 'effect': 'congest', 'share': 0.1, 'delay_ms': 0.2")},
	{KIND_TELEMETRY, FAULT("'at': 'leaf3', 'effect': 'mute'")},
	{KIND_PFC_STORM, COUNTED FAULT("'at': 'gpu04:eth0', 'effect': 'storm', 'dscp': 26")},
};

START_TEST(a_fault_keeps_its_id_until_it_is_repaired)
{
	start(cases[_i].members);

	uint32_t open = ids(true), known = ids(false);

	ck_assert_int_eq(__builtin_popcount(open), 1);
	ck_assert_int_eq(faults[__builtin_ctz(open)].diagnosis.kind, cases[_i].kind);
	restart();
	run_until(STILL_BROKEN_S);
	ck_assert_uint_eq(ids(true), open);
	ck_assert_uint_eq(ids(false), known);
	ck_assert_int_eq(faults[__builtin_ctz(open)].diagnosis.kind, cases[_i].kind);
	run_until(REPAIRED_S);
	ck_assert_uint_eq(ids(true), 0);
	stop();
}
END_TEST

/* Here the locator misses the repair, so nothing is found again to take the fault over. */
START_TEST(a_fault_repaired_meanwhile_closes_on_clean_evidence)
{
	static struct fault before[IDS_MAX];

	start(cases[_i].members);
	memcpy(before, faults, sizeof(faults));
	run_until(28);
	memcpy(faults, before, sizeof(faults));

	uint32_t open = ids(true), known = ids(false);

	restart();
	run_until(28.9);
	ck_assert_uint_eq(ids(true), open);
	run_until(40);
	ck_assert_uint_eq(ids(true), 0);
	ck_assert_uint_eq(ids(false), known);
	ck_assert(!faults[__builtin_ctz(open)].lapsed);
	stop();
}
END_TEST

START_TEST(without_evidence_nothing_closes)
{
	start(cases[_i].members);

	uint32_t open = ids(true);

	restart();
	for (unsigned i = 1; i < 2400; i++)
		locator_tick(world->locator, world->now_ns + i * 50 * NS_PER_MS);
	ck_assert_uint_eq(ids(true) & open, open);
	stop();
}
END_TEST

START_TEST(a_full_queue_beside_a_storm_stays_congestion)
{
	char members[512];

	snprintf(members, sizeof(members),
	         "'seed': %d, " COUNTED "'faults': ["
	         "{'at': 'leaf3:swp1', 'effect': 'congest', 'share': 0.3, 'start_s': 1}, "
	         "{'at': 'gpu01:eth0', 'effect': 'storm', 'dscp': 26, 'start_s': 6}]",
	         _i);
	start(members);

	uint32_t open = ids(true);

	ck_assert_int_eq(__builtin_popcount(open), 2);
	restart();
	run_until(STILL_BROKEN_S);
	ck_assert_uint_eq(ids(true), open);
	ck_assert_uint_eq(kinds_shown, 1U << KIND_CONGESTION | 1U << KIND_PFC_STORM);
	stop();
}
END_TEST

START_TEST(a_mass_outage_keeps_its_id)
{
	start("'fabric': {'pods': 4, 'leaves': 8, 'spines': 8, 'cores': 2, 'parallel': 1, 'hosts': "
	      "4,"
	      " 'rails': 4}, 'faults': [{'at': 'leaf16', 'count': 16, 'effect': 'dead', " BEGINS
	      "},"
	      " {'at': 'spine16', 'count': 16, 'effect': 'dead', " BEGINS "}]");

	uint32_t open = ids(true);

	ck_assert(open && fault_is_mass_outage(&faults[__builtin_ctz(open)]));
	restart();
	run_until(STILL_BROKEN_S);
	ck_assert_uint_eq(ids(true), open);
	run_until(REPAIRED_S);
	ck_assert_uint_eq(ids(true), 0);
	stop();
}
END_TEST

static void visit(const struct container *container, bool answers, unsigned times)
{
	struct container_result result = {container->address, container->nic, answers,
	                                  .nic_answered = true};

	for (unsigned i = 0; i < times; i++)
		overlay_add_result(&world->locator->overlay, &result, world->now_ns + i * NS_PER_S);
}

START_TEST(a_silent_container_keeps_its_fault_while_it_is_declared)
{
	const struct container containers[] = {{0x0a000001, 1, "llama"}, {0x0a000002, 2, "ended"}};

	start("'faults': []");
	overlay_declare(&world->locator->overlay, containers, 2, world->now_ns);
	for (unsigned i = 0; i < 2; i++) {
		visit(&containers[i], true, 1);
		visit(&containers[i], false, 20);
	}
	restart();
	overlay_declare(&world->locator->overlay, containers, 1, world->now_ns);
	visit(&containers[0], false, 20);
	ck_assert(ids(true) == 1 << 1 && faults[2].job_ended && !faults[3].id);
	visit(&containers[0], true, 1);
	ck_assert(faults[1].open);
	visit(&containers[0], true, 3);
	ck_assert(!faults[1].open);
	stop();
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_full_queue_beside_a_storm_stays_congestion, 1, 9);
	tcase_add_test(tests, a_mass_outage_keeps_its_id);
	tcase_add_test(tests, a_silent_container_keeps_its_fault_while_it_is_declared);
	tcase_add_loop_test(tests, a_fault_keeps_its_id_until_it_is_repaired, 0, ARRAY_SIZE(cases));
	tcase_add_loop_test(tests, a_fault_repaired_meanwhile_closes_on_clean_evidence, 0,
	                    ARRAY_SIZE(cases));
	tcase_add_loop_test(tests, without_evidence_nothing_closes, 0, ARRAY_SIZE(cases));
}
