#include <stdio.h>

#include "tests/unit/fleet_rig.h"

#define TWO "'clear_after_s': 1, 'fabric': {'servers': 2}"
/* 512 NICs under 192 switches. The second server is in the fifth pod. */
#define LARGE                                                                                \
	"'clear_after_s': 1, 'fabric': {'servers': 2, 'pods': 8, 'leaves': 8, 'spines': 8, " \
	"'cores': 8, 'parallel': 1, 'hosts': 8, 'rails': 4}"

static uint64_t ms_of(uint64_t time_ns)
{
	return (time_ns - SCENARIO_START_NS) / NS_PER_MS;
}

static const struct fault *latest_accusation(const struct fleet *fleet)
{
	for (unsigned i = fleet->n_faults; i-- > 0;)
		if (fault_accuses(&fleet->faults[i]))
			return &fleet->faults[i];
	ck_abort_msg("nothing is accused");
	return NULL;
}

/* There has been one accusation, and no revision of it says anything else. */
static void expect_black_hole(const struct fleet *fleet, uint32_t link)
{
	ck_assert_uint_eq(fleet_accusations(fleet), 1);
	for (const struct fault *fault = fleet->faults; fault < fleet->faults + fleet->n_faults;
	     fault++) {
		if (!fault_accuses(fault))
			continue;
		ck_assert_str_eq(fault_kind_name(fault->diagnosis.kind), "blackhole");
		ck_assert_uint_eq(fault->suspects.count, 1);
		ck_assert(component_equal(fault->suspects.list[0],
		                          (struct component){COMPONENT_LINK, link}));
	}
}

static void add_black_hole(struct fleet *fleet, uint32_t link, uint64_t start_ms)
{
	struct defect defect = defect_on(EFFECT_DROP, (struct component){COMPONENT_LINK, link},
	                                 SCENARIO_START_NS + MS(start_ms));

	ck_assert_int_eq(fabric_add_defect(fleet->world->fabric, &defect), 0);
}

static uint32_t draw_link(struct fleet *fleet)
{
	const struct topology *topology = fleet->scenario->topology;

	for (;;) {
		uint32_t link = random_below(&fleet->random, topology->n_links);

		if (topology->links[link].nic == NONE)
			return link;
	}
}

static struct fleet *seeded(unsigned seed, unsigned n_servers)
{
	char text[128];

	snprintf(text, sizeof(text), "{'seed': %u, 'clear_after_s': 1, 'fabric': {'servers': %u}}",
	         seed, n_servers);
	return fleet_new(text);
}

/* The passes of one server's probes into each NIC. */
static struct {
	struct fleet *fleet;
	unsigned server;
	uint64_t own, others;
} tap;

static void count_passes(void *context, const struct batch *batch, bool to_prober)
{
	const struct world *world = tap.fleet->world;
	const struct topology *topology = world->scenario->topology;
	const struct tally *tallies = (const void *)batch->records;
	bool counts = batch->header.type == RECORD_TALLY && batch->header.plane == tap.server;

	for (uint32_t i = 0; counts && i < batch->header.count; i++) {
		uint32_t link = tallies[i].segment;

		if (link >= topology->n_links ||
		    topology_is_switch(topology, topology->links[link].to) ||
		    topology->nodes[topology->links[link].to].probe_server)
			continue;
		*(coverage_of_link(world->locator, link, world->now_ns).holder == tap.server
		          ? &tap.own
		          : &tap.others) += tallies[i].passed;
	}
	fleet_carry(context, batch, to_prober);
}

/* Of a server's probes to NICs in the next second, the part that goes to those that it holds. */
static double part_on_own_share(struct fleet *fleet, unsigned server)
{
	tap.fleet = fleet;
	tap.server = server;
	tap.own = tap.others = 0;
	fleet->world->carrier.carry = count_passes;
	fleet_run_until(fleet, ms_of(fleet->world->now_ns) + 1000);
	return (double)tap.own / (double)(tap.own + tap.others);
}

START_TEST(each_server_probes_mostly_its_share)
{
	struct fleet *fleet = fleet_new("{" LARGE "}");

	fleet_run_until(fleet, 9000);

	struct census census = fleet_census(fleet);

	ck_assert_uint_eq(census.unknown, 0);
	ck_assert_uint_eq(census.held[0], census.links / 2);
	for (unsigned server = 0; server < 2; server++) {
		double part = part_on_own_share(fleet, server);

		ck_assert_msg(part > 0.62 && part < 0.95, "%f", part);
	}
	/* With no word from the localizer, a prober returns to the whole plane. */
	hub_free(fleet->hub);
	fleet->hub = NULL;
	fleet_run_until(fleet, 13500);
	ck_assert_double_eq_tol(part_on_own_share(fleet, 0), 0.5, 0.06);
	ck_assert_uint_eq(fleet_accusations(fleet), 0);
	fleet_free(fleet);
}

START_TEST(a_dead_servers_share_is_taken_over_and_given_back)
{
	unsigned n_servers = 2 + _i / 2, dead = _i % 2;
	struct fleet *fleet = seeded(_i, n_servers);

	fleet_run_until(fleet, 3000);

	struct census before = fleet_census(fleet);

	ck_assert(before.unknown == 0 && before.held[dead] > 0 && fleet->n_faults == 0);
	world_stop_plane(fleet->world, dead);
	fleet_run_until(fleet, 5500);
	ck_assert_uint_eq(fleet_census(fleet).unknown, before.held[dead]);
	fleet_run_until(fleet, 7000);
	ck_assert(fleet_census(fleet).unknown == 0 && fleet_census(fleet).held[dead] == 0);
	ck_assert_uint_eq(fleet->n_faults, 1);
	ck_assert(fleet_trouble_of(fleet, dead)->blindness == BLIND_NO_COLLECTOR);
	fleet_start_server(fleet, dead);
	fleet_run_until(fleet, 9000);
	ck_assert_uint_eq(fleet_census(fleet).held[dead], 0);
	fleet_run_until(fleet, 11500);

	struct census after = fleet_census(fleet);

	ck_assert_mem_eq(&after, &before, sizeof(before));
	ck_assert(!fleet_trouble_of(fleet, dead)->open);
	ck_assert_uint_eq(fleet_accusations(fleet), 0);
	fleet_free(fleet);
}

/* Here a share has enough hosts and switches to pass for a mass outage when its probes stop. */
START_TEST(a_death_in_a_large_fabric_accuses_nothing)
{
	struct fleet *fleet = fleet_new("{" LARGE "}");

	fleet_run_until(fleet, 6000);
	world_stop_plane(fleet->world, _i);
	fleet_run_until(fleet, 11000);
	ck_assert_uint_eq(fleet_census(fleet).unknown, 0);
	fleet_start_server(fleet, _i);
	fleet_run_until(fleet, 17000);
	ck_assert_uint_gt(fleet_census(fleet).held[_i], 0);
	ck_assert_uint_eq(fleet_accusations(fleet), 0);
	fleet_free(fleet);
}

static const char *const lost_pods[] = {
	"{" LARGE ", 'faults': [{'at': 'leaf0', 'count': 16, 'effect': 'dead', 'start_s': 5},"
	" {'at': 'spine0', 'count': 16, 'effect': 'dead', 'start_s': 5}]}",
	"{" LARGE ", 'faults': [{'at': 'leaf32', 'count': 16, 'effect': 'dead', 'start_s': 5},"
	" {'at': 'spine32', 'count': 16, 'effect': 'dead', 'start_s': 5}]}",
};

START_TEST(pods_that_die_with_their_server_are_one_outage)
{
	struct fleet *fleet = fleet_new(lost_pods[_i]);
	struct fault open[64];
	unsigned n_accusing = 0;

	fleet_run_until(fleet, 5000);
	world_stop_plane(fleet->world, _i);
	fleet_run_until(fleet, 13000);
	for (size_t i = docket_list_open(&fleet->world->locator->docket, open, ARRAY_SIZE(open));
	     i-- > 0;) {
		n_accusing += fault_accuses(&open[i]);
		ck_assert(!fault_accuses(&open[i]) || open[i].extent.switches == 16);
	}
	ck_assert_uint_eq(n_accusing, 1);
	fleet_free(fleet);
}

START_TEST(a_fault_that_all_servers_see_is_one_fault)
{
	struct fleet *fleet = seeded(100 + _i, 2 + _i % 2);
	uint32_t link = draw_link(fleet);

	/* One server's passes come long after the other's losses. */
	fleet->weather[_i / 2 % 2].delay_ns = MS(_i % 3 * 200);
	add_black_hole(fleet, link, 4000);
	fleet_run_until(fleet, 8500);
	expect_black_hole(fleet, link);
	ck_assert_uint_ge(ms_of(latest_accusation(fleet)->first_seen_ns), 3500);
	fleet_free(fleet);
}

static const struct {
	const char *scenario, *kind;
} other_kinds[] = {
	{"{" TWO
         ", 'faults': [{'at': 'leaf3:swp1', 'effect': 'dead', 'reroute_ms': 50, 'start_s': 3}]}",
         "down"},
	{"{" TWO
         ", 'faults': [{'at': 'spine2:swp5', 'effect': 'dead', 'reroute_ms': 50, 'start_s': 3}]}",
         "down"},
	{"{" TWO ", 'faults': [{'at': 'leaf3:swp1', 'share': 0.1, 'start_s': 3}]}", "loss"},
	{"{" TWO ", 'faults': [{'at': 'spine2:swp1', 'larger_than': 1000, 'start_s': 3}]}", "mtu"},
	{"{" TWO ", 'faults': [{'at': 'spine2', 'effect': 'dead', 'start_s': 3}]}", "blackhole"},
	{"{" TWO ", 'faults': [{'at': 'gpu03:eth1', 'effect': 'dead', 'start_s': 3}]}",
         "unreachable"},
};

START_TEST(other_kinds_are_one_fault_too)
{
	struct fleet *fleet = fleet_new(other_kinds[_i].scenario);

	fleet_run_until(fleet, 9000);
	ck_assert_uint_eq(fleet_accusations(fleet), 1);

	const struct fault *fault = latest_accusation(fleet);
	uint32_t link =
		component_link(fleet->scenario->topology, fleet->scenario->defects[0].component, 0);

	ck_assert_str_eq(fault_kind_name(fault->diagnosis.kind), other_kinds[_i].kind);
	ck_assert(fault->suspects.count == 1 &&
	          suspects_have_link(fleet->scenario->topology, &fault->suspects, link));
	fleet_free(fleet);
}

START_TEST(a_server_whose_cable_is_cut_gives_up_its_share)
{
	struct fleet *fleet = fleet_new(
		"{" TWO ", 'faults': [{'at': 'probe2:probe1', 'effect': 'dead', 'start_s': 3}]}");

	fleet_run_until(fleet, 9000);
	ck_assert_uint_eq(fleet_accusations(fleet), 0);
	ck_assert(fleet_trouble_of(fleet, 1)->blindness == BLIND_OWN_LINK &&
	          !fleet_trouble_of(fleet, 0));
	ck_assert(fleet_census(fleet).held[1] == 0 && fleet_census(fleet).unknown == 0);
	fleet_free(fleet);
}

static void stir(struct fleet *fleet)
{
	struct random *random = &fleet->random;
	unsigned server = random_below(random, fleet->scenario->n_planes);
	struct weather *weather = &fleet->weather[server];

	switch (random_below(random, 8)) {
	case 0:
		world_stop_plane(fleet->world, server);
		break;
	case 1:
		fleet_start_server(fleet, server);
		fleet_replay(fleet);
		break;
	case 2:
		fleet_start_hub(fleet);
		fleet_replay(fleet);
		break;
	case 3:
		weather->cut = !weather->cut;
		break;
	case 4:
		weather->delay_ns = MS(random_below(random, 1200));
		break;
	default:
		*weather =
			(struct weather){MS(random_below(random, 100)), random_unit(random) / 100,
		                         random_unit(random), random_unit(random) / 100, false};
	}
}

static void calm(struct fleet *fleet)
{
	for (unsigned server = 0; server < fleet->scenario->n_planes; server++) {
		fleet->weather[server] = (struct weather){.delay_ns = MS(10), .repeat = 0.5};
		if (!fleet->world->planes[server].prober)
			fleet_start_server(fleet, server);
	}
}

/* Even seeds have a sound fabric, and odd ones a black hole that begins amid the trouble. */
START_TEST(an_erring_broker_and_restarts_do_no_harm)
{
	struct fleet *fleet = seeded(1000 + _i, 2 + _i / 2 % 2);
	uint32_t link = draw_link(fleet);

	if (_i % 2)
		add_black_hole(fleet, link, 3000 + random_below(&fleet->random, 4000));
	for (uint64_t ms = 2500; ms < 8000; ms += random_below(&fleet->random, 800)) {
		fleet_run_until(fleet, ms);
		stir(fleet);
	}
	calm(fleet);
	fleet_run_until(fleet, 15000);
	if (_i % 2)
		expect_black_hole(fleet, link);
	else
		ck_assert_uint_eq(fleet_accusations(fleet), 0);
	ck_assert_uint_eq(fleet_census(fleet).unknown, 0);
	ck_assert_uint_gt(hub_counts(fleet->hub, 0).parcels[PARCEL_REPEATED], 0);
	fleet_free(fleet);
}

START_TEST(the_backlog_of_a_repaired_fault_accuses_nothing)
{
	struct fleet *fleet =
		fleet_new("{" TWO ", 'faults': [{'at': 'leaf1:swp1', 'start_s': 3, 'end_s': 5}]}");

	fleet_run_until(fleet, 8000);
	ck_assert(!latest_accusation(fleet)->open);
	fleet_replay(fleet);
	fleet_run_until(fleet, 9000);
	fleet_start_hub(fleet);
	fleet_replay(fleet);
	fleet_run_until(fleet, 13000);
	ck_assert_uint_eq(fleet_accusations(fleet), 1);
	ck_assert_uint_eq(fleet_census(fleet).unknown, 0);
	fleet_free(fleet);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, each_server_probes_mostly_its_share);
	tcase_add_loop_test(tests, a_dead_servers_share_is_taken_over_and_given_back, 0, 4);
	tcase_add_loop_test(tests, a_death_in_a_large_fabric_accuses_nothing, 0, 2);
	tcase_add_loop_test(tests, pods_that_die_with_their_server_are_one_outage, 0,
	                    ARRAY_SIZE(lost_pods));
	tcase_add_loop_test(tests, a_fault_that_all_servers_see_is_one_fault, 0, 12);
	tcase_add_loop_test(tests, other_kinds_are_one_fault_too, 0, ARRAY_SIZE(other_kinds));
	tcase_add_test(tests, a_server_whose_cable_is_cut_gives_up_its_share);
	tcase_add_loop_test(tests, an_erring_broker_and_restarts_do_no_harm, 0, 24);
	tcase_add_test(tests, the_backlog_of_a_repaired_fault_accuses_nothing);
}
