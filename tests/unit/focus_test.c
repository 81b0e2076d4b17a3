#include "localizer/jobs/fair.h"
#include "localizer/jobs/job_links.h"
#include "localizer/jobs/skeleton.h"
#include "tests/unit/rig.h"

#define FAULTS_MAX 64
#define JOBS_MAX 2
#define OVERLAY 0x0af40000U /* 10.244.0.0/16 */
/* 64 hosts with one NIC, four on each leaf. */
#define FABRIC                                                                             \
	"'clear_after_s': 1, 'fabric': {'pods': 1, 'leaves': 16, 'spines': 4, 'cores': 0," \
	" 'parallel': 1, 'hosts': 4, 'rails': 1}"
#define RING(name, hosts, n, more)                                                            \
	"{'name': '" name "', 'hosts': " hosts ", 'gpus_per_host': 1, 'parallel': {'dp': " #n \
	"}" more "}"
#define PAIR(more) RING("pair", "['gpu05', 'gpu09']", 2, more)
#define BOXES                                                                              \
	PAIR(", 'containers': [{'host': 'gpu05', 'nic': 'eth0', 'address': '10.244.0.1'}," \
	     " {'host': 'gpu05', 'nic': 'eth0', 'address': '10.244.0.2'},"                 \
	     " {'host': 'gpu09', 'nic': 'eth0', 'address': '10.245.0.1'}]")

static struct run {
	struct scenario *scenario;
	const struct topology *topology;
	struct world *world;
	struct job *jobs[JOBS_MAX];
	unsigned n_jobs;
	struct fault faults[FAULTS_MAX];
	uint32_t n_faults;
	struct job_focus focus[STEERED_JOBS_MAX];
} run;

static void keep_fault(void *context, const struct fault *fault)
{
	(void)context;
	ck_assert_uint_le(fault->id, FAULTS_MAX);
	run.faults[fault->id - 1] = *fault;
	run.n_faults = MAX_OF(run.n_faults, fault->id);
}

static void run_for(double seconds)
{
	world_run_until(run.world, run.world->now_ns + (uint64_t)(seconds * 1e9));
}

static void set_jobs(unsigned count)
{
	ck_assert_int_eq(world_set_jobs(run.world, (const struct job *const *)run.jobs, count), 0);
}

static void add_job(const char *text)
{
	json_t *json = json_from_text(text);
	struct error error;
	struct job *job = job_from_json(json, run.topology, &error);

	ck_assert_msg(job, "%s", error.text);
	json_decref(json);
	for (uint32_t i = 0; i < job->n_containers; i++)
		run.world->fabric->containers[run.world->fabric->n_containers++] =
			(struct sim_container){job->containers[i].address, job->containers[i].nic,
		                               false};
	run.jobs[run.n_jobs++] = job;
	set_jobs(run.n_jobs);
}

static void start_scenario(struct scenario *scenario)
{
	run = (struct run){.scenario = scenario, .topology = scenario->topology};
	scenario->planes[0].overlays[0] = (struct prefix){OVERLAY, 16};
	scenario->planes[0].n_overlays = 1;
	run.world = world_new(scenario, (struct world_observer){.fault = keep_fault});
	ck_assert_ptr_nonnull(run.world);
}

static void start(const char *text)
{
	start_scenario(rig_scenario(text));
}

static void finish(void)
{
	world_free(run.world);
	for (unsigned i = 0; i < run.n_jobs; i++)
		job_free(run.jobs[i]);
	scenario_free(run.scenario);
}

static uint32_t port(const char *name)
{
	uint32_t link = topology_find_port(run.topology, name);

	ck_assert_uint_ne(link, NONE);
	return link;
}

static struct prober_report report(unsigned plane)
{
	return run.world->locator->planes[plane].sight.prober;
}

/* Each a second, over two. */
struct rates {
	unsigned steady, jobs, link;
};

static struct rates measure(const char *name)
{
	const struct segment_health *link = &run.world->locator->health.segments[port(name)];
	struct prober_report before = report(0);
	uint32_t passed = link->passed;

	run_for(2);

	struct prober_report after = report(0);

	return (struct rates){(after.sent - after.burst + after.container_probes - before.sent +
	                       before.burst - before.container_probes) /
	                              2,
	                      (after.job_probes - before.job_probes) / 2,
	                      (link->passed - passed) / 2};
}

static void assert_near(unsigned value, unsigned expected)
{
	ck_assert_msg(abs((int)value - (int)expected) <= (int)expected / 50, "%u is not about %u",
	              value, expected);
}

START_TEST(the_largest_wants_give_way_first)
{
	uint32_t wants[] = {5, 100, 0, 70}, modest[] = {3, 4};

	share_fairly(wants, 4, 105);
	ck_assert(wants[0] == 5 && wants[1] == 50 && wants[2] == 0 && wants[3] == 50);
	share_fairly(modest, 2, 105);
	ck_assert(modest[0] == 3 && modest[1] == 4);
}
END_TEST

static struct job_links find_links(struct job_witness witness)
{
	struct job_links found;

	ck_assert_int_eq(job_links_find(run.jobs[0], run.topology, run.world->locator->routes,
	                                &witness, &found),
	                 0);
	return found;
}

static int may_carry(const struct skeleton_pair *pair, void *context)
{
	const struct topology *topology = run.topology;
	uint32_t id = *(uint32_t *)context;

	if (topology->links[id].nic != NONE)
		return id == topology->nics[pair->from].uplink ||
		       id == topology_nic_downlink(topology, pair->to);
	return routes_may_cross(run.world->locator->routes,
	                        topology_nic_switch(topology, pair->from),
	                        topology_nic_switch(topology, pair->to), id);
}

START_TEST(possible_links_are_those_of_shortest_ways)
{
	struct random random = {_i};
	uint32_t hosts[4] = {1 + random_below(&random, 8)}, listed = 0;
	char text[256];

	for (unsigned i = 1; i < ARRAY_SIZE(hosts); i++)
		hosts[i] = hosts[i - 1] + 1 + random_below(&random, 8);
	start("{'fabric': {'pods': 4, 'leaves': 4, 'hosts': 2, 'rails': 1}}");
	snprintf(text, sizeof(text),
	         "{'name': 'r', 'hosts': 'gpu[%02u,%02u,%02u,%02u]', 'gpus_per_host': 1%s}",
	         hosts[0], hosts[1], hosts[2], hosts[3], _i % 2 ? ", 'parallel': {'dp': 4}" : "");
	add_job(text);

	struct job_links found = find_links((struct job_witness){0});

	for (uint32_t link = 0; link < run.topology->n_links; link++)
		if (skeleton_visit(run.jobs[0], may_carry, &link))
			ck_assert_uint_eq(found.links[listed++], link);
	ck_assert_uint_eq(found.count, listed);
	free(found.links);
	finish();
}
END_TEST

static void testify(void *complete, const struct job *job, witness_visitor *visit, void *visitor)
{
	uint32_t segments[] = {port("leaf1:swp1"), port("spine0:swp3")};

	visit(&(struct witness_pair){.from = job->nics[0],
	                             .to = job->nics[1],
	                             .segments = segments,
	                             .n_segments = 2,
	                             .complete = *(bool *)complete},
	      visitor);
}

START_TEST(a_wholly_observed_pair_gives_only_its_own_links)
{
	bool complete = _i;

	start("{" FABRIC "}");
	add_job(PAIR(""));

	struct job_links found =
		find_links((struct job_witness){.pairs = testify, .context = &complete});

	/* Four on NICs, eight for the way back, and two or eight for the way there. */
	ck_assert_uint_eq(found.count, complete ? 14 : 20);
	ck_assert_uint_eq(found.n_observed, 4);
	free(found.links);
	finish();
}
END_TEST

static const char *const fabrics[] = {
	"{" FABRIC "}",
	"{" FABRIC ", 'balancing': 'spray'}",
	"{" FABRIC ", 'switches': [{'match': '*', 'mirror': 'erspan1', 'decap': false}]}",
};

START_TEST(a_job_takes_half_of_an_unchanged_rate_until_it_ends)
{
	start(fabrics[_i]);
	run_for(2);

	struct rates before = measure("leaf1:swp1");

	add_job(PAIR(""));
	run_for(0.5);

	struct rates during = measure("leaf1:swp1");

	assert_near(during.steady, 1000);
	assert_near(during.jobs, 500);
	ck_assert_uint_gt(during.link, 3 * before.link);
	ck_assert_uint_gt(measure("gpu40:eth0").link, 0);
	set_jobs(0);
	run_for(0.5);
	ck_assert_uint_eq(measure("leaf1:swp1").jobs, 0);
	ck_assert_uint_eq(run.n_faults, 0);
	finish();
}
END_TEST

START_TEST(a_large_job_gets_no_more_than_a_small_one)
{
	start("{" FABRIC "}");
	add_job(PAIR(""));
	add_job(RING("wide", "'gpu[17-64]'", 48, ", 'dscp': 26"));
	run_for(0.1);
	ck_assert_uint_eq(steering_list(run.world->steering, run.focus), 2);
	ck_assert(run.focus[0].rate == 250 && run.focus[1].rate == 250);
	ck_assert(!run.focus[0].out_of_class && run.focus[1].out_of_class);
	finish();
}
END_TEST

START_TEST(a_faint_loss_is_chased_within_the_jobs_half)
{
	static struct batch batch = {.header = {.type = RECORD_WATCH, .count = 2}};

	start("{" FABRIC "}");
	add_job(RING("wide", "'gpu[05-36]'", 32, ""));
	run_for(2);

	struct watch watches[] = {{.link = port("leaf1:swp1"), .rate = 100, .faint = true},
	                          {.link = port("leaf12:swp1"), .rate = 100, .faint = true}};

	memcpy(batch.records, watches, sizeof(watches));
	prober_handle(run.world->planes[0].prober, &batch, run.world->now_ns);
	run_for(1);

	struct rates chased = measure("leaf1:swp1");

	ck_assert_uint_gt(chased.link, 250);
	assert_near(chased.jobs, 500);
	ck_assert_uint_lt(measure("leaf12:swp1").link, 50);
	run_for(1);
	ck_assert_uint_lt(measure("leaf1:swp1").link, 100);
	finish();
}
END_TEST

START_TEST(each_plane_favours_its_own_links)
{
	start("{'fabric': {'planes': 2, 'rails': 1}}");
	add_job("{'name': 'both', 'hosts': 'gpu[01-04]', 'gpus_per_host': 2}");
	run_for(1);
	ck_assert(report(0).job_probes > 400 && report(1).job_probes > 400);
	finish();
}
END_TEST

START_TEST(a_restarted_prober_is_briefed_again_and_a_dead_localizer_lapses)
{
	static const struct mac mac = {{2}};

	start("{" FABRIC "}");
	add_job(BOXES);
	run_for(1.5);

	struct world_plane *plane = &run.world->planes[0];

	prober_free(plane->prober);
	plane->prober = prober_new(run.topology, run.scenario->planes,
	                           (struct prober_sinks){mailbox_sink(&plane->to_collector),
	                                                 mailbox_sink(&run.world->to_localizer)},
	                           7, run.world->now_ns);
	prober_set_port(plane->prober, PORT_READY, &mac, &mac);
	run_for(2);
	ck_assert(report(0).job_probes > 400 && report(0).container_probes > 0);
	steering_free(run.world->steering);
	run.world->steering = NULL;
	run_for(5.2);

	uint64_t visits = report(0).container_probes;

	ck_assert_uint_eq(measure("leaf1:swp1").jobs, 0);
	ck_assert_uint_eq(report(0).container_probes, visits);
	ck_assert_uint_eq(run.n_faults, 0);
	finish();
}
END_TEST

START_TEST(the_cap_of_a_nic_holds)
{
	struct scenario *scenario = rig_scenario("{" FABRIC "}");

	scenario->planes[0].max_per_nic = 40;
	start_scenario(scenario);
	add_job(BOXES);
	run_for(2);

	struct rates rates = measure("gpu05:eth0");

	ck_assert(rates.link > 25 && rates.link <= 40);
	assert_near(rates.steady, 1000);
	finish();
}
END_TEST

/* Returns how many probes of a second have a DSCP, when a job asks for it. */
static unsigned count_with_dscp(uint8_t dscp)
{
	static struct batch batch = {.header.count = 1};
	struct rig *rig = rig_new(rig_scenario("{'prober': {'rate': 1000, 'dscp': [5, 26]}}"));
	struct focus_page page = {.count = 1};
	struct focus_lane lane = {.count = 1, .rate = UINT32_MAX, .dscp = dscp};
	unsigned count = 0;

	batch.header.type = RECORD_FOCUS_PAGE;
	memcpy(batch.records, &page, sizeof(page));
	prober_handle(rig->prober, &batch, rig->now_ns);
	batch.header.type = RECORD_FOCUS_LANE;
	memcpy(batch.records, &lane, sizeof(lane));
	prober_handle(rig->prober, &batch, rig->now_ns);
	for (unsigned step = 0; step < 1000; step++)
		for (unsigned i = rig_run(rig, 1); i-- > 0;)
			count += rig->probes[i].bytes[ETHERNET_BYTES + 1] >> 2 == dscp;
	rig_free(rig);
	return count;
}

START_TEST(a_jobs_class_is_used_only_if_it_is_configured)
{
	ck_assert_int_le(abs((int)count_with_dscp(26) - 750), 50);
	ck_assert_uint_eq(count_with_dscp(27), 0);
}
END_TEST

#define CLASSES(fault)                                                                   \
	"{" FABRIC ", 'prober': {'rate': 2000, 'dscp': [5, 26, 46]}, 'faults': [{'at': " \
	"'leaf1:swp1', 'start_s': 3" fault "}]}"

static const struct {
	const char *scenario;
	struct diagnosis diagnosis;
} beside_a_job[] = {
	{CLASSES(", 'share': 0.1"), {KIND_LOSS, SELECTS_ALL, 0}},
	{CLASSES(""), {KIND_BLACKHOLE, SELECTS_ALL, 0}},
	{CLASSES(", 'dscp': 26"), {KIND_BLACKHOLE, SELECTS_DSCP, 26}},
	{CLASSES(", 'dscp': 46"), {KIND_BLACKHOLE, SELECTS_DSCP, 46}},
};

START_TEST(a_jobs_class_changes_no_diagnosis)
{
	struct scenario *scenario = rig_scenario(beside_a_job[_i].scenario);

	/* With hardly any burst, nearly all that crosses the link is in the job's class. */
	scenario->planes[0].max_rate = scenario->planes[0].rate + 20;
	start_scenario(scenario);
	add_job(PAIR(", 'dscp': 26"));
	while (!run.n_faults && run.world->now_ns < SCENARIO_START_NS + 40 * NS_PER_S)
		world_step(run.world);
	ck_assert_uint_eq(run.n_faults, 1);
	ck_assert_mem_eq(&run.faults[0].diagnosis, &beside_a_job[_i].diagnosis,
	                 sizeof(struct diagnosis));
	finish();
}
END_TEST

/* Returns whether the host is silent after so many more probes, of which it answers `answered`. */
static bool feel_pulse(uint32_t host, uint32_t probes, uint32_t answered)
{
	struct locator *locator = run.world->locator;
	uint32_t uplink = run.topology->nics[run.scenario->planes[0].prober_nic].uplink;

	locator->health.segments[uplink].passed += probes;
	locator->health.switch_passed[host] += answered;
	run.world->now_ns += 150 * NS_PER_MS;
	pulses_take(&locator->pulses, 0, run.world->now_ns);
	return locator->pulses.nodes[host].silent;
}

/* A pause of 200 probes is long for a job's host, and ordinary once the job has ended. */
START_TEST(beside_jobs_silence_is_measured_by_the_even_share)
{
	bool has_job = _i;

	start("{" FABRIC "}");
	add_job(PAIR(""));
	set_jobs(has_job);
	run_for(1);

	uint32_t host = run.jobs[0]->hosts[0];

	for (unsigned i = 0; i < 100; i++)
		ck_assert(!feel_pulse(host, 100, 25));
	ck_assert_int_eq(feel_pulse(host, 200, 0), !has_job);
	ck_assert(feel_pulse(host, 3000, 0));
	finish();
}
END_TEST

START_TEST(a_mass_outage_is_still_one_fault_beside_a_job)
{
	start("{" FABRIC
	      ", 'faults': [{'at': 'leaf6', 'count': 10, 'effect': 'dead', 'start_s': 3}]}");
	add_job(PAIR(""));
	run_for(7);

	unsigned standing = 0;

	for (uint32_t i = 0; i < run.n_faults; i++)
		if (!run.faults[i].merged_into)
			standing += run.faults[i].extent.switches == 10 ? 1 : FAULTS_MAX;
	ck_assert_uint_eq(standing, 1);
	finish();
}
END_TEST

static struct overlay_census census(void)
{
	struct overlay_census counted;

	overlay_count(&run.world->locator->overlay, &counted, run.world->now_ns);
	return counted;
}

START_TEST(a_container_that_stops_is_one_fault_until_repaired_or_ended)
{
	bool ends = _i;

	start("{" FABRIC "}");
	add_job(BOXES);
	run_for(2);
	ck_assert_uint_eq(census().counts[CONTAINER_ANSWERING], 2);
	run.world->fabric->containers[1].silent = true;
	run_for(4);
	ck_assert(run.n_faults == 1 && run.faults[0].open);
	ck_assert_int_eq(run.faults[0].diagnosis.kind, KIND_OVERLAY);
	ck_assert_uint_eq(run.faults[0].suspects.list[0].id, run.jobs[0]->nics[0]);
	ck_assert_uint_eq(run.faults[0].container.address, OVERLAY + 2);
	ck_assert_str_eq(run.faults[0].container.job, "pair");
	add_job(RING("other", "'gpu[17-18]'", 2, ""));
	run_for(0.5);
	ck_assert(run.faults[0].open);
	run.world->fabric->containers[1].silent = ends;
	set_jobs(ends ? 0 : 2);
	run_for(3);
	ck_assert(run.n_faults == 1 && !run.faults[0].open && run.faults[0].job_ended == ends);

	const struct collector_report *collector = &run.world->locator->planes[0].sight.collector;

	ck_assert_uint_gt(collector->port.drops[DROP_CONTAINER_PROBE], 0);
	ck_assert_uint_eq(rig_total_drops(&collector->port),
	                  collector->port.drops[DROP_CONTAINER_PROBE]);
	ck_assert_uint_eq(collector->results[RESULT_LOST] + run.world->locator->gaps, 0);
	finish();
}
END_TEST

START_TEST(a_container_that_never_answered_is_unknown_and_a_forbidden_one_is_left_out)
{
	start("{" FABRIC "}");
	add_job(BOXES);
	run.world->fabric->containers[1].silent = true;
	run_for(6);
	ck_assert_uint_eq(run.n_faults, 0);
	ck_assert(census().counts[CONTAINER_ANSWERING] == 1 &&
	          census().counts[CONTAINER_UNKNOWN] == 1);
	ck_assert_uint_eq(census().unknown[0].address, OVERLAY + 2);
	steering_list(run.world->steering, run.focus);
	ck_assert(run.focus[0].containers_probed == 2 && run.focus[0].containers_forbidden == 1);
	finish();
}
END_TEST

START_TEST(the_prober_itself_refuses_a_forbidden_address)
{
	static struct batch batch = {.header = {.type = RECORD_CONTAINER, .count = 1}};
	struct rig *rig = rig_new(rig_scenario("{}"));
	struct container_target target = {.total = 1, .address = OVERLAY + 1};
	unsigned sent = 0;

	rig->plane->overlays[0] = (struct prefix){OVERLAY, 16};
	rig->plane->n_overlays = _i;
	memcpy(batch.records, &target, sizeof(target));
	prober_handle(rig->prober, &batch, rig->now_ns);
	for (unsigned step = 0; step < 1000; step++)
		for (unsigned i = rig_run(rig, 1); i-- > 0;)
			sent += load_be32(rig->probes[i].bytes + ETHERNET_BYTES + 16) ==
			        target.address;
	ck_assert_int_eq(sent > 0, _i);
	rig_free(rig);
}
END_TEST

#define BROKEN(fault) "{" FABRIC ", 'faults': [{'start_s': 3, " fault "}]}"

static const char *const not_the_overlay[] = {
	BROKEN("'at': 'gpu05:eth0'"),
	BROKEN("'at': 'gpu05:eth0', 'share': 0.4"),
	BROKEN("'at': 'leaf1', 'effect': 'dead'"),
	BROKEN("'at': 'leaf1', 'flow_share': 0.4"),
};

START_TEST(a_fault_of_the_nic_or_the_path_is_no_overlay_fault)
{
	start(not_the_overlay[_i]);
	add_job(BOXES);
	run_for(12);
	ck_assert_uint_gt(run.n_faults, 0);
	for (uint32_t i = 0; i < run.n_faults; i++)
		ck_assert_int_ne(run.faults[i].diagnosis.kind, KIND_OVERLAY);
	finish();
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, the_largest_wants_give_way_first);
	tcase_add_loop_test(tests, possible_links_are_those_of_shortest_ways, 0, 12);
	tcase_add_loop_test(tests, a_wholly_observed_pair_gives_only_its_own_links, 0, 2);
	tcase_add_test(tests, a_faint_loss_is_chased_within_the_jobs_half);
	tcase_add_loop_test(tests, a_job_takes_half_of_an_unchanged_rate_until_it_ends, 0,
	                    ARRAY_SIZE(fabrics));
	tcase_add_test(tests, a_large_job_gets_no_more_than_a_small_one);
	tcase_add_test(tests, each_plane_favours_its_own_links);
	tcase_add_test(tests, a_restarted_prober_is_briefed_again_and_a_dead_localizer_lapses);
	tcase_add_test(tests, the_cap_of_a_nic_holds);
	tcase_add_test(tests, a_jobs_class_is_used_only_if_it_is_configured);
	tcase_add_loop_test(tests, a_jobs_class_changes_no_diagnosis, 0, ARRAY_SIZE(beside_a_job));
	tcase_add_loop_test(tests, beside_jobs_silence_is_measured_by_the_even_share, 0, 2);
	tcase_add_test(tests, a_mass_outage_is_still_one_fault_beside_a_job);
	tcase_add_loop_test(tests, a_container_that_stops_is_one_fault_until_repaired_or_ended, 0,
	                    2);
	tcase_add_test(tests,
	               a_container_that_never_answered_is_unknown_and_a_forbidden_one_is_left_out);
	tcase_add_loop_test(tests, the_prober_itself_refuses_a_forbidden_address, 0, 2);
	tcase_add_loop_test(tests, a_fault_of_the_nic_or_the_path_is_no_overlay_fault, 0,
	                    ARRAY_SIZE(not_the_overlay));
}
