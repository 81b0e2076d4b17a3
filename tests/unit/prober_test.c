#include "localizer/locate/coverage.h"
#include "prober/targets.h"
#include "tests/unit/rig.h"

#define NODES_MAX 64

static struct prober_report final_report(struct rig *rig)
{
	struct prober_report report;

	rig_settle(rig);
	rig_take_latest(&rig->to_localizer, RECORD_PROBER_REPORT, &report, sizeof(report));
	return report;
}

struct results {
	unsigned of[RESULTS];
};

static struct results final_results(struct rig *rig)
{
	struct results results = {0};

	rig_settle(rig);
	for (const struct batch *batch; (batch = mailbox_take(&rig->to_collector));)
		for (uint32_t i = 0; i < batch->header.count; i++)
			results.of[((const struct outcome *)batch->records)[i].result]++;
	return results;
}

/* Asks for far more than any budget allows. */
static void demand_burst(struct rig *rig, const char *port)
{
	static struct batch batch = {.header = {.type = RECORD_WATCH, .count = 1}};
	struct watch watch = {.link = topology_find_port(rig->topology, port), .rate = 1000000};

	ck_assert_uint_ne(watch.link, NONE);
	memcpy(batch.records, &watch, sizeof(watch));
	prober_handle(rig->prober, &batch, rig->now_ns);
}

START_TEST(probes_are_spread_evenly_at_the_rate)
{
	struct rig *rig = rig_new(rig_scenario("{'prober': {'rate': 3000}}"));

	for (unsigned i = 0; i < 100; i++)
		ck_assert_int_le(abs((int)rig_run(rig, 10) - 30), 1);
	rig_free(rig);
}
END_TEST

START_TEST(a_pause_is_not_made_up_for_in_one_burst)
{
	struct rig *rig = rig_new(rig_scenario("{'prober': {'rate': 1000}}"));

	rig_run(rig, 100);
	rig->now_ns += 5 * NS_PER_S;
	ck_assert_uint_le(rig_run(rig, 10), 21);
	rig_free(rig);
}
END_TEST

START_TEST(bursts_and_retries_stay_within_the_total)
{
	struct rig *rig = rig_new(rig_scenario("{'prober': {'rate': 1000}}"));
	unsigned sent = 0;

	rig_run(rig, 500);
	for (unsigned step = 0; step < 1000; step++) {
		demand_burst(rig, "leaf2:swp1");
		rig_send(rig); /* all are lost, and so retried */
		sent += rig->n_probes;
	}
	ck_assert_uint_gt(sent, 1800);
	ck_assert_uint_le(sent, rig->plane->max_rate * 101 / 100);
	rig_free(rig);
}
END_TEST

struct targets_hit {
	unsigned switches[NODES_MAX], nics[NODES_MAX];
};

/* Fails unless every header is addressed to a switch or a NIC of the topology. */
static void count_targets(const struct rig *rig, const struct rig_frame *probe,
                          struct targets_hit *hit)
{
	const uint8_t *ip = probe->bytes + ETHERNET_BYTES;

	for (; ip[9] == IPPROTO_IPIP; ip += IPV4_BYTES) {
		uint32_t node = intmap_get(&rig->topology->switch_by_address, load_be32(ip + 16));

		ck_assert_uint_lt(node, NODES_MAX);
		ck_assert(rig->topology->nodes[node].decap);
		hit->switches[node]++;
	}

	uint32_t nic = intmap_get(&rig->topology->nic_by_address, load_be32(ip + 16));

	ck_assert_uint_lt(nic, NODES_MAX);
	ck_assert_uint_eq(ip[9], IPPROTO_TCP);
	ck_assert_uint_le(probe->length, ETHERNET_BYTES + rig->plane->mtu);
	hit->nics[nic] += nic != rig->plane->prober_nic;
}

static struct targets_hit run_one_hard_second(struct rig *rig)
{
	struct targets_hit hit = {0};

	for (unsigned step = 0; step < 1000; step++) {
		demand_burst(rig, step % 2 ? "leaf2:swp1" : "gpu03:eth0");
		rig_run(rig, 1);
		for (unsigned i = 0; i < rig->n_probes; i++)
			count_targets(rig, &rig->probes[i], &hit);
	}
	return hit;
}

START_TEST(no_nic_or_switch_gets_more_than_its_cap)
{
	struct scenario *scenario = rig_scenario("{'prober': {'rate': 4000}}");
	unsigned busiest_nic = 0, busiest_switch = 0;

	scenario->planes[0].max_per_nic = 50;
	scenario->planes[0].max_per_switch = 100;

	struct rig *rig = rig_new(scenario);
	struct targets_hit hit = run_one_hard_second(rig);

	for (unsigned i = 0; i < NODES_MAX; i++) {
		busiest_nic = MAX_OF(busiest_nic, hit.nics[i]);
		busiest_switch = MAX_OF(busiest_switch, hit.switches[i]);
	}
	/* A cap lends 20 ms of its allowance ahead. */
	ck_assert_int_le(abs((int)busiest_nic - 50), 2);
	ck_assert_int_le(abs((int)busiest_switch - 100), 4);
	ck_assert_uint_gt(final_report(rig).capped, 0);
	rig_free(rig);
}
END_TEST

/* One NIC is asked for far too much, alone or with its neighbours in the group. */
START_TEST(caps_hold_where_nics_are_grouped)
{
	struct topology topology = {.n_nics = TARGETS_UNGROUPED_MAX + 1, .n_switches = 1};
	struct plane plane = {.max_per_nic = 1000, .max_per_switch = 1000};
	unsigned admitted[TARGETS_GROUP] = {0}, n_nics = _i ? TARGETS_GROUP : 1;
	struct targets targets;

	ck_assert_int_eq(targets_init(&targets, &topology, &plane), 0);
	for (uint64_t now_ns = NS_PER_S; now_ns < 2 * NS_PER_S; now_ns += 100 * NS_PER_US)
		for (uint32_t nic = 0; nic < n_nics; nic++)
			admitted[nic] += targets_admit(
				&targets,
				&(struct flow_key){.nic = nic, .via = {NO_SWITCH, NO_SWITCH}},
				now_ns);
	for (uint32_t nic = 0; nic < n_nics; nic++) {
		ck_assert_uint_le(admitted[nic], 1022);
		ck_assert_uint_ge(admitted[nic], _i ? 500 : 1000);
	}
	targets_fini(&targets);
}
END_TEST

START_TEST(only_the_planes_own_nics_and_willing_switches_are_probed)
{
	struct rig *rig = rig_new(rig_scenario(
		"{'fabric': {'planes': 2}, 'switches': [{'match': 'spine1', 'decap': false}]}"));
	struct targets_hit hit = run_one_hard_second(rig);
	bool *in_plane = plane_switches(rig->plane, rig->topology);

	for (uint32_t nic = 0; nic < rig->topology->n_nics; nic++)
		if (!rig->topology->nodes[rig->topology->nics[nic].host].probe_server)
			ck_assert_int_eq(hit.nics[nic] > 0,
			                 in_plane[topology_nic_switch(rig->topology, nic)]);
	for (uint32_t node = 0; node < rig->topology->n_switches; node++)
		ck_assert(in_plane[node] || hit.switches[node] == 0);
	free(in_plane);
	rig_free(rig);
}
END_TEST

START_TEST(the_plan_comes_to_cover_every_link)
{
	static const char *const fabrics[] = {
		"{}",
		"{'hash': 'inner', 'fabric': {'pods': 1, 'leaves': 8, 'spines': 4, 'cores': 0}}",
		"{'prober': {'sources': 32}, 'fabric': {'pods': 3, 'cores': 2, 'parallel': 1}}"};
	struct scenario *scenario = rig_scenario(fabrics[_i]);
	const struct topology *topology = scenario->topology;
	struct world *world = world_new(scenario, (struct world_observer){0});

	world_run_until(world, SCENARIO_START_NS + 8 * NS_PER_S);
	ck_assert_uint_gt(world->locator->planes[0].sight.prober.plan_flows, 0);
	for (uint32_t link = 0; link < topology->n_links; link++) {
		const struct link *found = &topology->links[link];
		struct link_coverage coverage =
			coverage_of_link(world->locator, link, world->now_ns);

		if (topology->nodes[found->from].probe_server ||
		    topology->nodes[found->to].probe_server)
			continue;
		ck_assert_int_eq(coverage.state, LINK_HEALTHY);
		ck_assert_double_ge(coverage.rate, 5);
	}
	world_free(world);
	scenario_free(scenario);
}
END_TEST

/* What a listener answers to the next bare probe: it acknowledges the SYN, but no payload. */
static struct rig_frame next_syn_ack(struct rig *rig)
{
	do
		rig_send(rig);
	while (rig->n_probes == 0 || rig->probes[0].bytes[ETHERNET_BYTES + 9] != IPPROTO_TCP);

	struct rig_frame frame = rig->probes[0];
	uint8_t *tcp = frame.bytes + ETHERNET_BYTES + IPV4_BYTES;
	uint32_t sequence = load_be32(tcp + 4);

	frame.length = frames_answer(frame.bytes, 0);
	store_be32(tcp + 4, 777);
	store_be32(tcp + 8, sequence + 1);
	tcp[13] = TCP_FLAG_SYN | TCP_FLAG_ACK;
	return frame;
}

START_TEST(a_syn_ack_gets_an_rst_and_counts_as_an_answer)
{
	struct rig *rig = rig_new(rig_scenario("{}"));
	uint8_t reset[PROBE_RESET_MAX];
	const uint8_t *ip = reset + ETHERNET_BYTES, *tcp = ip + IPV4_BYTES;

	for (unsigned i = 0; i < 40; i++) {
		struct rig_frame syn_ack = next_syn_ack(rig);
		const uint8_t *their_ip = syn_ack.bytes + ETHERNET_BYTES;

		ck_assert(prober_receive(rig->prober, syn_ack.bytes, syn_ack.length, rig->now_ns,
		                         reset));
		ck_assert_mem_eq(ip + 16, their_ip + 12, 4);
		ck_assert_mem_eq(tcp, their_ip + IPV4_BYTES + 2, 2);
		ck_assert_mem_eq(tcp + 2, their_ip + IPV4_BYTES, 2);
		ck_assert_mem_eq(tcp + 4, their_ip + IPV4_BYTES + 8, 4);
		ck_assert_uint_eq(tcp[13] & (TCP_FLAG_RST | TCP_FLAG_SYN), TCP_FLAG_RST);
	}
	ck_assert_uint_eq(final_results(rig).of[RESULT_ANSWERED], 40);
	ck_assert_uint_eq(final_report(rig).resets, 40);
	rig_free(rig);
}
END_TEST

START_TEST(a_syn_ack_from_outside_the_topology_gets_nothing)
{
	struct rig *rig = rig_new(rig_scenario("{}"));
	struct rig_frame syn_ack = next_syn_ack(rig);
	uint8_t reset[PROBE_RESET_MAX];

	store_be32(syn_ack.bytes + ETHERNET_BYTES + 12, 0xc0000201);
	ck_assert(!prober_receive(rig->prober, syn_ack.bytes, syn_ack.length, rig->now_ns, reset));

	struct prober_report report = final_report(rig);

	ck_assert_uint_eq(rig_total_drops(&report.port), 1);
	rig_free(rig);
}
END_TEST

START_TEST(garbage_is_counted_and_answers_nothing)
{
	struct rig *rig = rig_new(rig_scenario("{}"));
	struct rig_frame answer = next_syn_ack(rig);
	struct random random = {_i};
	uint8_t reset[PROBE_RESET_MAX];
	unsigned frames = 20000;

	rig_settle(rig);
	for (unsigned i = 0; i < frames; i++) {
		uint16_t length;
		uint8_t *bytes =
			rig_garble(i % 2 ? &answer : &rig->probes[0], i % 5 == 0, &random, &length);

		prober_receive(rig->prober, bytes, length, rig->now_ns, reset);
		free(bytes);
	}

	struct prober_report report = final_report(rig);

	ck_assert_uint_eq(report.port.received, frames);
	ck_assert_uint_eq(rig_total_drops(&report.port) + report.resets, frames);
	ck_assert_uint_eq(final_results(rig).of[RESULT_ANSWERED], 0);
	rig_free(rig);
}
END_TEST

enum mishap {
	NO_MISHAP,
	OWN_DROP,
	LINK_DOWN,
	STALL,
	MISHAPS
};

START_TEST(own_drops_void_the_probes_in_flight)
{
	struct rig *rig = rig_new(rig_scenario("{}"));
	unsigned vanished = 0;

	rig_run(rig, 500);
	ck_assert_uint_eq(final_results(rig).of[RESULT_LOST], 0);
	for (unsigned step = 0; step < 50; step++) {
		rig_send(rig);
		vanished += rig->n_probes;
	}
	if (_i == OWN_DROP)
		prober_void(rig->prober);
	else if (_i == LINK_DOWN)
		rig_set_port(rig, PORT_NO_LINK);
	else if (_i == STALL)
		rig->now_ns += NS_PER_S;

	struct results results = final_results(rig);

	ck_assert_uint_eq(results.of[RESULT_VOID], _i == NO_MISHAP ? 0 : vanished);
	ck_assert_int_eq(results.of[RESULT_LOST] > 0, _i == NO_MISHAP);
	ck_assert_int_eq(rig_run(rig, 10) == 0, _i == LINK_DOWN);
	rig_free(rig);
}
END_TEST

START_TEST(a_target_that_never_answered_has_lost_nothing)
{
	struct rig *rig = rig_new(rig_scenario("{}"));

	for (unsigned step = 0; step < 500; step++)
		rig_send(rig);

	struct results results = final_results(rig);

	ck_assert_uint_gt(results.of[RESULT_UNANSWERED], 400);
	ck_assert_uint_eq(results.of[RESULT_LOST], 0);
	rig_free(rig);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, probes_are_spread_evenly_at_the_rate);
	tcase_add_test(tests, a_pause_is_not_made_up_for_in_one_burst);
	tcase_add_test(tests, bursts_and_retries_stay_within_the_total);
	tcase_add_test(tests, no_nic_or_switch_gets_more_than_its_cap);
	tcase_add_loop_test(tests, caps_hold_where_nics_are_grouped, 0, 2);
	tcase_add_test(tests, only_the_planes_own_nics_and_willing_switches_are_probed);
	tcase_add_loop_test(tests, the_plan_comes_to_cover_every_link, 0, 3);
	tcase_add_test(tests, a_syn_ack_gets_an_rst_and_counts_as_an_answer);
	tcase_add_test(tests, a_syn_ack_from_outside_the_topology_gets_nothing);
	tcase_add_loop_test(tests, garbage_is_counted_and_answers_nothing, 1, 3);
	tcase_add_loop_test(tests, own_drops_void_the_probes_in_flight, 0, MISHAPS);
	tcase_add_test(tests, a_target_that_never_answered_has_lost_nothing);
}
