#include "tests/unit/rig.h"

#define FAULTS_MAX 64
/* 512 NICs under 192 switches, of which a pod has eight leaves and eight spines. */
#define FABRIC                                                                            \
	"'clear_after_s': 1, 'fabric': {'pods': 8, 'leaves': 8, 'spines': 8, 'cores': 8," \
	" 'parallel': 1, 'hosts': 8, 'rails': 4}"
#define LAST_PODS(more)                                                          \
	"{'at': 'leaf32', 'count': 32, 'effect': 'dead', 'start_s': 3" more "}," \
	"{'at': 'spine32', 'count': 32, 'effect': 'dead', 'start_s': 3" more "}"

struct run {
	struct scenario *scenario;
	struct world *world;
	struct fault faults[FAULTS_MAX];
	uint32_t n_faults;
};

static struct run run;

static void keep_fault(void *context, const struct fault *fault)
{
	(void)context;
	ck_assert_uint_le(fault->id, FAULTS_MAX);
	run.faults[fault->id - 1] = *fault;
	run.n_faults = MAX_OF(run.n_faults, fault->id);
}

static void run_until(double seconds)
{
	world_run_until(run.world, SCENARIO_START_NS + (uint64_t)(seconds * 1e9));
}

static void start(const char *text, double seconds)
{
	run = (struct run){.scenario = rig_scenario(text)};
	run.world = world_new(run.scenario, (struct world_observer){.fault = keep_fault});
	ck_assert_ptr_nonnull(run.world);
	run_until(seconds);
}

static void finish(void)
{
	world_free(run.world);
	scenario_free(run.scenario);
}

/* The one fault that no other has taken over. */
static const struct fault *only_fault(void)
{
	const struct fault *only = NULL;

	for (const struct fault *fault = run.faults; fault < run.faults + run.n_faults; fault++) {
		if (fault->merged_into)
			continue;
		ck_assert_msg(!only, "fault %u is one too many", fault->id);
		only = fault;
	}
	ck_assert_ptr_nonnull(only);
	return only;
}

static const char *const half_lost[] = {
	"{" FABRIC ", 'faults': [" LAST_PODS("") "]}",
	"{" FABRIC ", 'faults': [" LAST_PODS(", 'reroute_ms': 20") "]}",
	"{" FABRIC ", 'balancing': 'spray', 'faults': [" LAST_PODS("") "]}",
	"{" FABRIC ", 'switches': [{'match': '*', 'mirror': 'erspan1', 'decap': false}],"
	" 'background_loss': 0.0001, 'faults': [" LAST_PODS("") "]}",
};

START_TEST(half_the_fabric_is_one_fault)
{
	start(half_lost[_i], 8);

	const struct fault *fault = only_fault();
	uint32_t first_dead = topology_find_node(run.scenario->topology, "spine32");

	ck_assert(fault->open && fault->diagnosis.kind == KIND_BLACKHOLE);
	ck_assert_uint_eq(fault->extent.switches, 32);
	ck_assert_uint_eq(fault->extent.cut_off, 32);
	ck_assert_uint_eq(fault->extent.hosts, 0);
	ck_assert_uint_lt(fault->located_ns, SCENARIO_START_NS + 4 * NS_PER_S);
	ck_assert_uint_eq(fault->suspects.count, SUSPECTS_MAX);
	for (uint32_t i = 0; i < fault->suspects.count; i++)
		ck_assert_uint_lt(fault->suspects.list[i].id - first_dead, 32);
	finish();
}
END_TEST

START_TEST(many_dead_cores_are_one_fault)
{
	start("{" FABRIC
	      ", 'faults': [{'at': 'core8', 'count': 28, 'effect': 'dead', 'start_s': 3}]}",
	      8);
	ck_assert_uint_eq(only_fault()->extent.switches, 28);
	finish();
}
END_TEST

START_TEST(many_dead_hosts_are_one_fault)
{
	start("{" FABRIC "}", 3);

	uint32_t first = topology_find_node(run.scenario->topology, "gpu065");
	struct defect dead = defect_on(EFFECT_DEAD, (struct component){COMPONENT_HOST, first}, 0);

	dead.n_components = 64;
	ck_assert_int_eq(fabric_add_defect(run.world->fabric, &dead), 0);
	run_until(8);
	ck_assert_int_eq(only_fault()->diagnosis.kind, KIND_UNREACHABLE);
	ck_assert_uint_eq(only_fault()->extent.hosts, 64);
	finish();
}
END_TEST

/* Each of these silences many switches or hosts behind it. */
static const char *const single_causes[] = {
	"{" FABRIC ", 'faults': [{'at': 'spine2', 'effect': 'dead', 'start_s': 3}]}",
	"{" FABRIC
	", 'faults': [{'at': 'leaf0:swp3', 'effect': 'dead', 'reroute_ms': 50, 'start_s': 3}]}",
	"{" FABRIC ", 'faults': [{'at': 'probe:probe0', 'start_s': 3}]}",
	"{" FABRIC
	", 'faults': [{'at': 'spine2', 'effect': 'dead', 'reroute_ms': 50, 'start_s': 3}]}",
	"{" FABRIC ", 'switches': [{'match': '*', 'mirror': 'erspan1'}],"
	" 'faults': [{'at': 'spine0', 'count': 40, 'effect': 'mute', 'start_s': 3}]}",
	"{" FABRIC ", 'faults': [{'at': 'probe:mirror0', 'start_s': 3}]}",
};

START_TEST(one_cause_is_no_mass_outage)
{
	start(single_causes[_i], 8);
	ck_assert(!fault_is_mass_outage(only_fault()));
	finish();
}
END_TEST

START_TEST(the_rest_of_the_fabric_is_still_watched)
{
	start("{" FABRIC ", 'faults': [" LAST_PODS("") ", {'at': 'leaf9:swp2', 'start_s': 5}]}", 8);
	ck_assert_uint_eq(run.n_faults, 2);
	ck_assert_uint_eq(run.faults[1].suspects.count, 1);
	ck_assert(component_equal(run.faults[1].suspects.list[0],
	                          run.scenario->defects[2].component));
	finish();
}
END_TEST

START_TEST(a_switch_that_stays_dead_gets_its_own_fault)
{
	start("{" FABRIC ", 'faults': [" LAST_PODS(
		      ", 'end_s': 5") ", {'at': 'spine41', 'effect': 'dead', 'start_s': 3}]}",
	      10);
	ck_assert_uint_eq(run.n_faults, 2);
	ck_assert(fault_is_mass_outage(&run.faults[0]) && !run.faults[0].open);
	ck_assert(run.faults[1].open && run.faults[1].suspects.count == 1);
	ck_assert(component_equal(run.faults[1].suspects.list[0],
	                          run.scenario->defects[2].component));
	finish();
}
END_TEST

START_TEST(sampling_bounds_the_work_and_keeps_the_rate)
{
	struct sampler sampler = {.random = {_i}};
	uint32_t losses_per_report = 20000, tallies_per_report = 30000, links = 12;
	double lost = 0, passed = 0;

	for (unsigned report = 1; report <= 51; report++) {
		/* The first report shows the sampler what is coming. */
		if (report == 2)
			lost = passed = 0;
		for (uint32_t i = 0; i < tallies_per_report; i++)
			passed += 2 - sampler_passes_skipped(&sampler, 2);
		for (uint32_t i = 0; i < losses_per_report; i++) {
			if (sampler_takes_loss(&sampler)) {
				sampler_charge(&sampler, links);
				lost++;
			}
		}
		sampler_adjust(&sampler, 20 * NS_PER_MS * report);
	}
	ck_assert_double_lt(lost * links, SAMPLER_WORK_PER_S);
	ck_assert_double_eq_tol(lost / (lost + passed), 0.25, 0.01);
	for (unsigned report = 52; report < 70; report++)
		sampler_adjust(&sampler, 20 * NS_PER_MS * report);
	ck_assert(sampler.stride == 1 && sampler_passes_skipped(&sampler, 7) == 0);
}
END_TEST

START_TEST(a_sampled_fault_has_its_true_loss)
{
	start("{" FABRIC ", 'faults': [{'at': 'spine2:swp1', 'share': 0.2, 'start_s': 2}]}", 1);
	/* A sampler whose last adjustment lies in the future keeps its stride. */
	run.world->locator->health.sampler =
		(struct sampler){.stride = 6, .adjusted_ns = UINT64_MAX};
	run_until(6);
	ck_assert_uint_gt(run.world->locator->health.sampler.skipped, 100);
	ck_assert(component_equal(only_fault()->suspects.list[0],
	                          run.scenario->defects[0].component));
	ck_assert_double_eq_tol(only_fault()->loss, 0.2, 0.1);
	finish();
}
END_TEST

#define BUSY_UPLINK(share)                        \
	"{" FABRIC ", 'prober': {'rate': 60000}," \
	" 'faults': [{'at': 'leaf0:swp1', 'share': " share ", 'start_s': 3}]}"

static const char *const busy_uplinks[] = {BUSY_UPLINK("1"), BUSY_UPLINK("0.8")};

/* Such a link loses more probes between two reports than are weighed at once. */
START_TEST(a_busy_uplink_is_not_taken_for_its_switch)
{
	start(busy_uplinks[_i], 5);
	ck_assert_uint_eq(only_fault()->suspects.count, 1);
	ck_assert(component_equal(only_fault()->suspects.list[0],
	                          run.scenario->defects[0].component));
	ck_assert_double_eq_tol(only_fault()->loss, run.scenario->defects[0].share, 0.1);
	finish();
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, half_the_fabric_is_one_fault, 0, ARRAY_SIZE(half_lost));
	tcase_add_test(tests, many_dead_cores_are_one_fault);
	tcase_add_test(tests, many_dead_hosts_are_one_fault);
	tcase_add_loop_test(tests, one_cause_is_no_mass_outage, 0, ARRAY_SIZE(single_causes));
	tcase_add_test(tests, the_rest_of_the_fabric_is_still_watched);
	tcase_add_test(tests, a_switch_that_stays_dead_gets_its_own_fault);
	tcase_add_loop_test(tests, sampling_bounds_the_work_and_keeps_the_rate, 0, 2);
	tcase_add_test(tests, a_sampled_fault_has_its_true_loss);
	tcase_add_loop_test(tests, a_busy_uplink_is_not_taken_for_its_switch, 0,
	                    ARRAY_SIZE(busy_uplinks));
}
