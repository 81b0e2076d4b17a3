/* What steering understands of traffic, and the paths and weights that it chooses. */
#include "common/base/random.h"
#include "localizer/advise/balance.h"
#include "localizer/advise/windows.h"
#include "localizer/report/action_report.h"
#include "localizer/report/profile_report.h"
#include "tests/unit/steering_rig.h"

#define NICS 32

static struct desk desk;
static struct job *job;

static void open_desk(uint32_t spines, uint32_t parallel, struct policy policy)
{
	desk_open(&desk, spines, parallel, policy);
	job = desk_job(&desk);
}

static void close_desk(void)
{
	job_free(job);
	desk_close(&desk);
}

/* Two pairs of NICs exchange through spine0, at the same time unless the second pair is later. */
static void two_pairs(struct desk_flow flows[4], double later_s, double takes_s)
{
	for (uint32_t i = 0; i < 4; i++)
		flows[i] = (struct desk_flow){i / 2 + i % 2 * 8, i / 2 + !(i % 2) * 8, 0,
		                              0.25 + (i >= 2) * later_s, takes_s};
}

/* They have collided for long enough that a placement is advised. */
static void open_with_collision(struct desk_flow flows[4])
{
	open_desk(4, 1, desk_policy());
	two_pairs(flows, 0, 0.2);
	desk_steps(&desk, flows, 4, 6);
}

static struct collisions find_collisions(void)
{
	struct collisions collisions;

	ck_assert_int_eq(collisions_find(&desk.controller->outlook, &collisions), 0);
	free(collisions.list);
	return collisions;
}

static void follow_pins(const struct action *action, struct desk_flow *flows, size_t count)
{
	for (const struct pin *pin = action->pins; pin < action->pins + action->n_pins; pin++)
		for (size_t i = 0; i < count; i++)
			if (pin->enforced && flows[i].from == pin->name.source &&
			    flows[i].to == pin->name.destination)
				flows[i].spine = desk.topology->links[pin->way.links[1]].to - 4;
}

START_TEST(flows_that_take_turns_are_left_alone)
{
	struct link_window windows[WINDOWS_MAX];
	struct desk_flow flows[4];

	open_desk(4, 1, desk_policy());
	two_pairs(flows, 0.5, 0.1);
	desk_steps(&desk, flows, 4, 8);
	ck_assert_int_eq(desk.controller->advice.count, 0);
	ck_assert_int_eq(find_collisions().count, 0);
	ck_assert_int_eq(find_collisions().taking_turns, 4);
	/* Idle, then each of two flows with a gap after it, for three steps. */
	ck_assert_int_eq(
		windows_predict(&desk.controller->outlook, desk_link(&desk, "leaf0:swp1"), windows),
		13);
	ck_assert(windows[0].flows == 0 && windows[3].flows == 1);
	ck_assert_double_eq_tol((double)(windows[3].from_ns - desk.now_ns) / NS_PER_S, 0.75, 0.02);
	ck_assert_double_eq_tol((double)(windows[3].until_ns - desk.now_ns) / NS_PER_S, 0.85, 0.02);
}

START_TEST(flows_that_compete_are_separated_and_the_gain_is_checked)
{
	struct desk_flow flows[4];

	open_with_collision(flows);
	ck_assert_int_eq(find_collisions().count, 4);

	const struct action *action = desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);

	ck_assert_int_eq(action->n_pins, 2);
	ck_assert_double_eq_tol(action->forecast.gain, 0.5, 0.01);
	two_pairs(flows, 0, 0.1);
	follow_pins(action, flows, 4);
	desk_steps(&desk, flows, 4, 20);
	ck_assert_int_eq(action->outcome, OUTCOME_HELPED);
	ck_assert_double_eq_tol(action->measured_gain, 0.5, 0.01);
	ck_assert_int_eq(desk.controller->advice.count, 0);
	/* The job ends. */
	desk_review(&desk, 601);
	desk_review(&desk, 31);
	ck_assert_int_eq(desk_hook(&desk, OPERATION_UNDO, HOOK_DONE)->ending, END_OBSOLETE);
}

START_TEST(what_did_not_help_is_rolled_back_and_not_proposed_again)
{
	struct desk_flow flows[4];

	open_with_collision(flows);

	const struct action *action = desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);

	if (_i)
		follow_pins(action, flows, 4);
	desk_steps(&desk, flows, 4, 16);
	desk_hook(&desk, OPERATION_UNDO, HOOK_DONE);
	ck_assert_int_eq(action->outcome, _i ? OUTCOME_NO_GAIN : OUTCOME_NO_EFFECT);
	two_pairs(flows, 0, 0.2);
	desk_steps(&desk, flows, 4, 100);
	ck_assert_int_eq(find_collisions().count, 4);
	ck_assert_int_eq(desk.controller->advice.count, 0);
}

START_TEST(a_new_placement_keeps_the_pins_of_flows_in_a_lull)
{
	struct desk_flow flows[4];

	open_with_collision(flows);

	const struct action *first = desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);

	two_pairs(flows, 0, 0.1);
	follow_pins(first, flows, 4);
	desk_steps(&desk, flows, 4, 7);
	desk_steps(&desk, flows, 0, _i ? 70 : 35);
	two_pairs(flows, 0, 0.2);
	for (unsigned i = 0; i < 4; i++) {
		flows[i].from += 16;
		flows[i].to += 16;
	}
	desk_steps(&desk, flows, 4, 6);
	ck_assert_uint_eq(action_count_enforced(desk_hook(&desk, OPERATION_APPLY, HOOK_DONE)),
	                  _i ? 2 : 4);
}

START_TEST(a_rollback_also_rests_the_jobs_that_only_made_way)
{
	struct party bystander = {.name = "llama", .moved = _i};
	struct action advice = {
		.kind = ACTION_PLACE, .target.id = NONE, .parties = &bystander, .n_parties = 1};
	struct desk_flow flows[4];

	open_desk(4, 1, desk_policy());

	struct action *action = journal_add(&desk.controller->journal, &advice, desk.now_ns);

	action->ending = END_ROLLED_BACK;
	journal_end(&desk.controller->journal, action, desk.now_ns);
	two_pairs(flows, 0, 0.2);
	desk_steps(&desk, flows, 4, 6);
	ck_assert_int_eq(desk.controller->advice.count, !bystander.moved);
	desk_steps(&desk, flows, 4, TRAIL_REST_NS / NS_PER_S);
	ck_assert(desk_hook(&desk, OPERATION_APPLY, HOOK_DONE)->parties[0].moved);
}

/* Congestion follows a stream from link to link, five times. Returns how often it moved. */
static unsigned count_escapes(struct desk_flow *flow)
{
	unsigned escapes = 0;

	for (unsigned round = 0; round < 5; round++) {
		desk.n_faults = 0;
		flow->takes_s = 0.99;
		desk_steps(&desk, flow, 1, 6);
		desk_break(&desk, KIND_CONGESTION, flow->spine ? "leaf0:swp2" : "leaf0:swp1");
		desk_steps(&desk, flow, 1, 1);
		if (!desk_advice(&desk, ACTION_PLACE))
			continue;
		follow_pins(desk_hook(&desk, OPERATION_APPLY, HOOK_DONE), flow, 1);
		flow->takes_s = 0.55;
		desk_steps(&desk, flow, 1, 7);
		escapes++;
	}
	return escapes;
}

START_TEST(a_flow_rests_before_it_goes_back)
{
	struct desk_flow flow = {0, 8, 0, 0, 0.99};

	open_desk(2, 1, desk_policy());
	desk.n_beats = 0;
	ck_assert_uint_eq(count_escapes(&flow), 1);
	desk.n_faults = 0;
	desk_steps(&desk, &flow, 1, TRAIL_REST_NS / NS_PER_S);
	ck_assert_uint_eq(count_escapes(&flow), 1);
}

/* With no job, and sending all the time. */
START_TEST(the_gain_of_a_steady_flow_that_stays_counts_too)
{
	struct desk_flow flows[] = {{0, 8, 0, 0, 0.9}, {1, 9, 0, 0, 0.9}};

	open_desk(4, 1, desk_policy());
	desk.n_beats = 0;
	desk_steps(&desk, flows, 2, 6);

	const struct action *action = desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);

	ck_assert(action->n_pins == 2 && action_count_enforced(action) == 1);
	follow_pins(action, flows, 2);
	flows[!action->pins[0].name.source].takes_s = 0.1;
	desk_steps(&desk, flows, 2, 6);
	ck_assert_int_eq(action->outcome, OUTCOME_HELPED);
}

START_TEST(no_path_is_chosen_on_thin_evidence)
{
	struct desk_flow flows[4];

	open_desk(4, 1, policy_default());
	/* They run at full speed; or one is never seen; or all fall silent. */
	two_pairs(flows, 0, _i == 0 ? 0.1 : 0.2);
	desk_steps(&desk, flows, _i == 1 ? 3 : 4, 6);
	desk_review(&desk, _i == 2 ? 14 : 0);
	ck_assert_int_gt(find_collisions().count, 0);
	ck_assert_ptr_null(desk_advice(&desk, ACTION_PLACE));
}

/* Every NIC sends at once, and a leaf has just as many uplinks as NICs. */
START_TEST(any_permutation_is_placed_without_a_collision)
{
	struct random random = {_i};
	struct desk_flow flows[NICS];
	uint32_t order[NICS] = {0};
	size_t count = 0;
	bool used[2][4][8] = {0};

	open_desk(8, 1, desk_policy());
	for (uint32_t i = 1; i < NICS; i++) {
		uint32_t drawn = random_below(&random, i + 1);

		order[i] = order[drawn];
		order[drawn] = i;
	}
	/* The hops that cross the fabric come first. */
	for (uint32_t i = 0; i < NICS; i++)
		if (order[i] / 8 != order[(i + 1) % NICS] / 8)
			flows[count++] = (struct desk_flow){order[i], order[(i + 1) % NICS],
			                                    random_below(&random, 8), 0.1, 0.4};
	for (uint32_t i = 0; i < NICS; i++)
		if (order[i] / 8 == order[(i + 1) % NICS] / 8)
			flows[count++] =
				(struct desk_flow){order[i], order[(i + 1) % NICS], 0, 0.1, 0.4};
	desk_steps(&desk, flows, count, 6);
	follow_pins(desk_hook(&desk, OPERATION_APPLY, HOOK_DONE), flows, count);
	for (const struct desk_flow *flow = flows;
	     flow < flows + count && flow->from / 8 != flow->to / 8; flow++) {
		ck_assert(!used[0][flow->from / 8][flow->spine] &&
		          !used[1][flow->to / 8][flow->spine]);
		used[0][flow->from / 8][flow->spine] = used[1][flow->to / 8][flow->spine] = true;
	}
}

static void all_through_one_spine(struct desk_flow flows[16])
{
	for (uint32_t i = 0; i < 16; i++)
		flows[i] = (struct desk_flow){i, i ^ 8, 0, 0.1, 0.8};
}

START_TEST(pins_keep_to_their_bound_and_off_doubtful_links)
{
	struct policy policy = policy_default();
	struct desk_flow flows[16];

	policy.max_pins = 3;
	open_desk(4, 1, policy);
	all_through_one_spine(flows);
	desk_break(&desk, KIND_LATENCY, "leaf0:swp2");
	desk_steps(&desk, flows, 16, 6);

	const struct action *advice = desk_advice(&desk, ACTION_PLACE);

	ck_assert_int_eq(advice->n_pins, 6);
	for (uint32_t i = 0; i < advice->n_pins; i++)
		ck_assert(!way_has(&advice->pins[i].way, desk_link(&desk, "leaf0:swp2")));
}

START_TEST(a_drain_gives_its_flows_free_paths_and_they_survive_a_restart)
{
	struct desk_flow flows[] = {{0, 8, 0, 0.1, 0.1},  {8, 0, 1, 0.1, 0.1},
	                            {1, 9, 1, 0.1, 0.1},  {9, 1, 2, 0.1, 0.1},
	                            {2, 10, 2, 0.1, 0.1}, {10, 2, 3, 0.1, 0.1}};
	struct action recalled;
	struct error error;

	open_desk(4, 1, desk_policy());
	desk_steps(&desk, flows, ARRAY_SIZE(flows), 3);
	desk_break(&desk, KIND_LOSS, "leaf0:swp1");
	desk_review(&desk, 0);

	const struct action *action = desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);
	struct reporter reporter = {.topology = desk.topology};
	json_t *written = report_action(&reporter, action),
	       *pins = report_pins(&reporter, action, 99);

	ck_assert_int_eq(recall_action(&reporter, written, pins, &recalled, &error), 0);
	ck_assert_int_eq(recalled.n_pins, ARRAY_SIZE(flows));
	ck_assert_mem_eq(&recalled.pins[1].name, &action->pins[1].name, sizeof(struct flow_name));
	follow_pins(&recalled, flows, ARRAY_SIZE(flows));
	ck_assert(flows[0].spine == 3 && flows[2].spine == 1 && flows[4].spine == 2);
	action_fini(&recalled);
	json_decref(written);
	json_decref(pins);
}

static void answer_trace(const struct shadow_flow *flow)
{
	const struct topology *topology = desk.topology;
	uint32_t first = topology_nic_switch(topology, flow->source),
		 spine = 4 + flow->source_port % 4;
	uint32_t last = topology_nic_switch(topology, flow->destination);
	struct shadow_result result = {
		.n_paths = 1,
		.paths[0].path = {
			.n_hops = 4,
			.hops = {{topology->nics[flow->source].uplink, first},
	                         {topology_segment_between(topology, first, spine), spine},
	                         {topology_segment_between(topology, spine, last), last},
	                         {topology_nic_downlink(topology, flow->destination), 0}}}};

	port_book_note(&desk.controller->ports, topology, flow, &result);
}

START_TEST(a_source_port_must_be_shown_by_probes)
{
	struct policy policy = desk_policy();
	struct desk_flow flows[4];
	struct shadow_flow traced;

	policy.by_source_port = true;
	open_desk(4, 1, policy);
	two_pairs(flows, 0, 0.2);
	desk_steps(&desk, flows, 4, 6);
	ck_assert_str_eq(desk_guard(&desk, ACTION_PLACE), "no-port");
	while (controller_next_trace(desk.controller, &traced))
		answer_trace(&traced);
	desk_review(&desk, 0);

	const struct action *action = desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);

	ck_assert_int_eq(action->n_pins, 2);
	for (const struct pin *pin = action->pins; pin < action->pins + 2; pin++)
		ck_assert_int_eq(4 + pin->new_port % 4, desk.topology->links[pin->way.links[1]].to);
	ck_assert(!controller_orders_switch(desk.controller, 0));
}

START_TEST(polarization_is_told_from_bad_luck)
{
	struct desk_flow flows[32];

	open_desk(4, 1, policy_default());
	for (uint32_t i = 0; i < 32; i++)
		flows[i] = (struct desk_flow){i % 8, 8 + i / 8, _i ? i % 5 % 4 : i % 2, 0.1, 0.1};
	desk_steps(&desk, flows, 32, 3);

	struct balance balance = balance_of(&desk.controller->outlook, 0);

	ck_assert_int_eq(balance.flows, 32);
	ck_assert_int_eq(balance.polarized, !_i);
	ck_assert_int_eq(balance.unused, _i ? 0 : 2);
}

START_TEST(a_path_has_the_worst_of_its_links_until_that_is_stale)
{
	open_desk(2, 1, policy_default());
	for (uint64_t i = 0; i < 2; i++)
		controller_see_reading(
			desk.controller,
			&(struct port_reading){
				.time_ns = desk.now_ns - i * NS_PER_S,
				.interval_ns = NS_PER_S,
				.link = desk_link(&desk, i ? "leaf0:swp1" : "spine0:swp2"),
				.known = READING_BIT(READING_OUT_BYTES) |
		                         READING_BIT(READING_PAUSED_US),
				.values = {[READING_OUT_BYTES] = i * 25000000000,
		                           [READING_PAUSED_US] = !i * 100000}});
	for (int stale = 0; stale < 2; stale++) {
		desk_review(&desk, stale ? 100 : 2);

		json_t *report = report_path_profiles(&desk.controller->outlook, 0, 8, 9);
		char *text = json_dumps(report, REPORT_DUMP_FLAGS);

		ck_assert_int_eq(!strstr(text, "\"age_s\":3.0,\"load\":0.5,\"queue_bytes\":null,"
		                               "\"ecn_share\":null,\"paused_share\":0.1,"),
		                 stale);
		ck_assert_int_eq(!strstr(text, "\"remaining\":0.5"), stale);
		free(text);
		json_decref(report);
	}
}

START_TEST(weights_follow_the_capacity_beyond_and_go_with_the_need)
{
	open_desk(2, 2, desk_policy());
	desk_break(&desk, KIND_DOWN, "leaf1:swp1");
	desk_review(&desk, 1);
	desk_review(&desk, 5);

	const struct action *action = desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);
	const uint8_t *weights = forwarding_weights(desk.controller->weighing.forwarding, 1);

	/* One cable to leaf1 carried half, and now a third. */
	ck_assert_double_eq_tol(action->forecast.gain, 1.0 / 3, 0.02);
	ck_assert_double_eq_tol((double)weights[desk_link(&desk, "leaf2:swp3")] /
	                                weights[desk_link(&desk, "leaf2:swp1")],
	                        2, 0.1);
	desk.n_faults = 0;
	desk_review(&desk, 1);
	desk_hook(&desk, OPERATION_REFRESH, HOOK_DONE);
	desk_review(&desk, 5);
	desk_review(&desk, 31);
	desk_hook(&desk, OPERATION_UNDO, HOOK_DONE);
}

START_TEST(weights_never_lose_to_ecmp_nor_use_a_dead_link)
{
	struct random random = {_i};
	const struct outlook *outlook;

	open_desk(4, 3, policy_default());
	while (desk.n_faults < 5)
		desk_fault(&desk, KIND_DOWN,
		           desk.topology->nodes[random_below(&random, 4)].first_link +
		                   random_below(&random, 12));
	desk_review(&desk, 1);
	desk_review(&desk, 5);
	outlook = &desk.controller->outlook;
	ck_assert_double_ge(desk.controller->weighing.gain, -0.01);
	for (uint32_t leaf = 0; leaf < 4; leaf++) {
		const uint8_t *weights =
			forwarding_weights(desk.controller->weighing.forwarding, leaf);

		for (uint32_t link = 0; link < outlook->ladder.n_switch_links; link++)
			ck_assert(!weights[link] || !outlook->gone[link]);
	}
}

/* A TCP flow's record for the second that begins now, in which it fills a share of a link. */
static void stream(uint32_t from, uint32_t to, const char *spine, double share)
{
	const struct topology *topology = desk.topology;
	struct flow_record record = {
		.key = {.selector = 40000U << 16 | 5001,
	                .version = 4,
	                .protocol = 6,
	                .has_ports = true},
		.first_ns = desk.now_ns,
		.last_ns = desk.now_ns + NS_PER_S - NS_PER_MS,
		.counts[COUNT_BYTES] = (uint64_t)(share * desk_policy().link_bits_per_s / 8),
		.n_hops = 3,
		.hops = {desk_hop(topology, topology_nic_switch(topology, from)),
	                 desk_hop(topology, topology_find_node(topology, spine)),
	                 desk_hop(topology, topology_nic_switch(topology, to))}};

	address_to_bytes(topology->nics[from].address, record.key.source);
	address_to_bytes(topology->nics[to].address, record.key.destination);
	controller_see_flow(desk.controller, &record);
}

START_TEST(a_stream_that_has_ended_hides_no_collision)
{
	open_desk(4, 1, desk_policy());
	for (int second = 0; second < 20; second++) {
		bool moved = second >= 5;

		stream(0, moved ? 16 : 8, "spine0", moved ? 0.5 : 1);
		stream(1, moved ? 17 : 9, moved ? "spine0" : "spine1", moved ? 0.5 : 1);
		desk_review(&desk, 1);
	}
	ck_assert_int_eq(desk.controller->outlook.timetable.n_flows, 2);
	ck_assert_ptr_nonnull(desk_advice(&desk, ACTION_PLACE));
}

static void fill_port(const char *port)
{
	struct port_reading reading = {.link = desk_link(&desk, port),
	                               .time_ns = desk.now_ns,
	                               .interval_ns = NS_PER_S,
	                               .known = READING_BIT(READING_OUT_BYTES),
	                               .values[READING_OUT_BYTES] =
	                                       (uint64_t)(desk_policy().link_bits_per_s / 8)};

	controller_see_reading(desk.controller, &reading);
}

START_TEST(a_stream_is_moved_from_traffic_that_only_counters_show)
{
	open_desk(4, 1, desk_policy());
	for (int second = 0; second < 16; second++) {
		ck_assert(second > 8 || !desk_advice(&desk, ACTION_PLACE));
		stream(0, 8, "spine0", 0.2);
		if (second >= 8)
			fill_port("leaf0:swp1");
		desk_review(&desk, 1);
	}
	ck_assert_ptr_nonnull(desk_advice(&desk, ACTION_PLACE));
}

START_TEST(a_stream_that_has_just_slumped_is_judged_by_that)
{
	open_desk(4, 1, desk_policy());
	for (int second = 0; second < 9; second++) {
		stream(0, 8, "spine0", second < 8 ? 0.8 : 0.2);
		desk_review(&desk, 1);
	}
	ck_assert_double_eq_tol(desk.controller->outlook.timetable.flows[0].speed /
	                                (desk_policy().link_bits_per_s / 8),
	                        0.2, 0.01);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, close_desk);
	tcase_add_test(tests, flows_that_take_turns_are_left_alone);
	tcase_add_test(tests, flows_that_compete_are_separated_and_the_gain_is_checked);
	tcase_add_loop_test(tests, what_did_not_help_is_rolled_back_and_not_proposed_again, 0, 2);
	tcase_add_loop_test(tests, a_rollback_also_rests_the_jobs_that_only_made_way, 0, 2);
	tcase_add_loop_test(tests, a_new_placement_keeps_the_pins_of_flows_in_a_lull, 0, 2);
	tcase_add_test(tests, a_flow_rests_before_it_goes_back);
	tcase_add_test(tests, the_gain_of_a_steady_flow_that_stays_counts_too);
	tcase_add_loop_test(tests, no_path_is_chosen_on_thin_evidence, 0, 3);
	tcase_add_loop_test(tests, any_permutation_is_placed_without_a_collision, 0, 30);
	tcase_add_test(tests, pins_keep_to_their_bound_and_off_doubtful_links);
	tcase_add_test(tests, a_drain_gives_its_flows_free_paths_and_they_survive_a_restart);
	tcase_add_test(tests, a_stream_that_has_ended_hides_no_collision);
	tcase_add_test(tests, a_stream_is_moved_from_traffic_that_only_counters_show);
	tcase_add_test(tests, a_stream_that_has_just_slumped_is_judged_by_that);
	tcase_add_test(tests, a_source_port_must_be_shown_by_probes);
	tcase_add_loop_test(tests, polarization_is_told_from_bad_luck, 0, 2);
	tcase_add_test(tests, a_path_has_the_worst_of_its_links_until_that_is_stale);
	tcase_add_test(tests, weights_follow_the_capacity_beyond_and_go_with_the_need);
	tcase_add_loop_test(tests, weights_never_lose_to_ecmp_nor_use_a_dead_link, 0, 10);
}
