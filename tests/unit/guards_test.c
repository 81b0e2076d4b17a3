/* What steering does about faults, and what it refuses to. */
#include <errno.h>

#include "common/base/random.h"
#include "localizer/report/action_report.h"
#include "tests/unit/steering_rig.h"

static struct desk desk;

static void close_desk(void)
{
	desk_close(&desk);
}

static const struct action *drain(const char *port)
{
	desk_break(&desk, KIND_BLACKHOLE, port);
	desk_review(&desk, 6);
	return desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);
}

static const struct action *advised(enum action_kind kind)
{
	const struct action *advice = desk_advice(&desk, kind);

	ck_assert_ptr_nonnull(advice);
	return advice;
}

static void repair_and_undrain(void)
{
	desk.n_faults = 0;
	desk_review(&desk, 1);
	desk_review(&desk, 31);
	desk_hook(&desk, OPERATION_UNDO, HOOK_DONE);
}

static int rule(uint32_t id, enum ruling ruling)
{
	struct error error;

	return governor_rule(&desk.controller->journal, id, ruling, "operator", desk.now_ns,
	                     &error);
}

START_TEST(observing_only_advises)
{
	desk_open(&desk, 4, 1, policy_default());
	desk_break(&desk, KIND_LOSS, "spine0:swp2");
	desk_review(&desk, 1);

	const struct action *advice = advised(ACTION_DRAIN);

	ck_assert_contains(advice->summary, "Drain leaf1:swp1 to spine0:swp2");
	ck_assert_double_eq_tol(advice->forecast.gain, 1 - 0.98 / 6, 1e-6);
	ck_assert_double_eq(advice->forecast.capacity, 0.75);
	ck_assert_int_eq(desk.controller->journal.count, 0);
	ck_assert_ptr_null(desk_claim(&desk));
}

START_TEST(a_recommendation_waits_for_approval_and_lapses_with_its_fault)
{
	struct policy policy = desk_policy();

	policy.stage = STAGE_RECOMMEND;
	desk_open(&desk, 4, 1, policy);
	desk_break(&desk, KIND_BLACKHOLE, "leaf1:swp1");
	desk_break(&desk, KIND_BLACKHOLE, "leaf2:swp1");
	desk_review(&desk, 1);
	ck_assert_ptr_null(desk_claim(&desk));
	ck_assert_int_eq(rule(1, RULING_APPROVE), 0);
	ck_assert_int_eq(desk_hook(&desk, OPERATION_APPLY, HOOK_DONE)->id, 1);
	ck_assert_int_eq(rule(1, RULING_APPROVE), -EBUSY);
	ck_assert_int_eq(rule(2, RULING_APPROVE), 0);
	desk.n_faults = 1;
	desk_review(&desk, 6);
	ck_assert_ptr_null(desk_claim(&desk));
	desk_review(&desk, 6);
	ck_assert_int_eq(journal_find(&desk.controller->journal, 2)->ending, END_WITHDRAWN);
}

START_TEST(doubtful_evidence_is_not_acted_on)
{
	static const char *const expected[] = {"ambiguous", "ambiguous",     "ambiguous", "stale",
	                                       "stale",     "contradictory", "slight"};

	desk_open(&desk, 4, 1, desk_policy());

	struct fault *fault = desk_break(&desk, KIND_LOSS, "leaf1:swp1");
	struct port_reading reading = {
		.time_ns = desk.now_ns,
		.interval_ns = NS_PER_S,
		.link = desk_link(&desk, "leaf1:swp1"),
		.known = READING_BIT(READING_OUT_PACKETS) | READING_BIT(READING_QUEUE_DROPS),
		.values = {[READING_OUT_PACKETS] = 1000, [READING_QUEUE_DROPS] = 20}};

	if (_i == 0)
		suspects_add(&fault->suspects, suspect_of_link(desk.topology, reading.link + 1));
	fault->warning = _i == 1;
	fault->confidence = _i == 2 ? 0.8 : 0.99;
	fault->recalled = _i == 3;
	if (_i == 4)
		desk_break(&desk, KIND_TELEMETRY, "leaf0:swp1")->blindness = BLIND_NO_PROBER;
	if (_i == 5)
		controller_see_reading(desk.controller, &reading);
	fault->loss = _i == 6 ? 1e-5 : 0.02;
	desk_review(&desk, 1);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), expected[_i]);
	ck_assert_ptr_null(desk_claim(&desk));
}

static uint32_t nic_at(const char *port)
{
	return desk.topology->links[desk_link(&desk, port)].nic;
}

START_TEST(an_unseen_plane_holds_up_only_its_own_drains_and_undrains)
{
	desk_open_on(&desk, (struct clos){2, 1, 4, 4, 0, 1, 1, 1}, desk_policy());

	const struct plane planes[] = {{.number = 0, .prober_nic = nic_at("probe:probe0")},
	                               {.number = 1, .prober_nic = nic_at("probe:probe1")}};
	struct fault *unseen = desk_break(&desk, KIND_TELEMETRY, "leaf0:swp1");

	desk.controller->planes = planes;
	desk.controller->n_planes = ARRAY_SIZE(planes);
	unseen->blindness = BLIND_NO_PROBER;
	unseen->plane = 1;
	desk_break(&desk, KIND_LOSS, "leaf5:swp1");
	desk_review(&desk, 1);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "stale");
	unseen->plane = 0;
	desk_review(&desk, 1);
	desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);

	desk.n_faults = 1;
	unseen->plane = 1;
	desk_review(&desk, 1);
	desk_review(&desk, 100);
	ck_assert_ptr_null(desk_claim(&desk));
	unseen->plane = 0;
	desk_review(&desk, 1);
	desk_review(&desk, 100);
	ck_assert_int_eq(desk_hook(&desk, OPERATION_UNDO, HOOK_DONE)->ending, END_REPAIRED);
}

START_TEST(flows_that_pass_a_black_hole_contradict_it)
{
	desk_open(&desk, 4, 1, policy_default());
	desk_break(&desk, KIND_BLACKHOLE, "leaf0:swp1");
	desk_steps(&desk, &(struct desk_flow){0, 8, 0, 0.1, 0.1}, 1, 1);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "none");
	desk_steps(&desk, &(struct desk_flow){0, 8, 0, 0.1, 0.1}, 1, 2);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "contradictory");
}

START_TEST(the_floor_and_the_last_path_hold)
{
	struct policy policy = desk_policy();

	policy.capacity_floor = _i ? 0 : 0.6;
	policy.kinds = 1U << ACTION_DRAIN;
	desk_open(&desk, _i ? 2 : 4, 1, policy);
	drain("leaf1:swp1");
	/* Each leaf would keep an uplink, but to different spines. */
	desk_break(&desk, KIND_BLACKHOLE, _i ? "leaf2:swp2" : "leaf1:swp2");
	desk_review(&desk, 6);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), _i ? "last-path" : "capacity-floor");
	ck_assert_ptr_null(desk_claim(&desk));
}

START_TEST(actions_are_spaced_and_counted)
{
	struct policy policy = desk_policy();

	policy.max_actions = 2;
	policy.kinds = 1U << ACTION_DRAIN;
	desk_open(&desk, 4, 1, policy);
	drain("leaf1:swp1");
	desk_break(&desk, KIND_BLACKHOLE, "leaf2:swp1");
	desk_review(&desk, 4);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "hold-down");
	desk_review(&desk, 1);
	desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);
	desk_break(&desk, KIND_BLACKHOLE, "leaf3:swp1");
	desk_review(&desk, 6);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "too-many");
}

START_TEST(the_switch_stops_all_but_the_operator)
{
	desk_open(&desk, 4, 1, desk_policy());
	drain("leaf1:swp1");
	journal_set_switch(&desk.controller->journal, &(struct kill_switch){.stopped = true});
	desk.n_faults = 0;
	desk_break(&desk, KIND_BLACKHOLE, "leaf2:swp1");
	desk_review(&desk, 6);
	desk_review(&desk, 31);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "stopped");
	ck_assert_ptr_null(desk_claim(&desk));
	ck_assert_int_eq(rule(1, RULING_UNDO), 0);
	desk_hook(&desk, OPERATION_UNDO, HOOK_DONE);
}

START_TEST(only_probes_prove_a_repair)
{
	desk_open(&desk, 4, 1, desk_policy());

	const struct action *action = drain("leaf1:swp1");

	desk.n_faults = 0;
	desk.probes_stopped = true;
	desk_review(&desk, 1);
	desk_review(&desk, 100);
	ck_assert_ptr_null(desk_claim(&desk));
	desk.probes_stopped = false;
	desk_review(&desk, 1);
	desk_review(&desk, 29);
	ck_assert_ptr_null(desk_claim(&desk));
	desk_review(&desk, 1);
	ck_assert_int_eq(action->state, ACTION_UNDOING);
	/* The fault returns before the hook has had the order. */
	desk_break(&desk, KIND_LOSS, "spine0:swp2");
	desk_review(&desk, 1);
	ck_assert_ptr_null(desk_claim(&desk));
	repair_and_undrain();
	ck_assert_int_eq(action->ending, END_REPAIRED);
}

START_TEST(a_repeat_offender_stays_out_until_declared_repaired)
{
	desk_open(&desk, 4, 1, desk_policy());
	for (int i = 0; i < 2; i++) {
		ck_assert(!drain("leaf1:swp1")->quarantined);
		repair_and_undrain();
	}

	const struct action *action = drain("spine0:swp2");

	desk.n_faults = 0;
	desk_review(&desk, 1);
	desk_review(&desk, 3600);
	ck_assert_ptr_null(desk_claim(&desk));
	ck_assert_int_eq(rule(action->id, RULING_REPAIRED), 0);
	repair_and_undrain();
	ck_assert(!drain("leaf1:swp1")->quarantined);
}

START_TEST(a_drain_of_the_wrong_cable_is_rolled_back_and_recorded)
{
	desk_open(&desk, 4, 1, desk_policy());

	const struct action *wrong = drain("leaf1:swp1");

	desk.faults[0].suspects.list[0].id = desk_link(&desk, "spine0:swp3");
	desk_review(&desk, 1);
	desk_hook(&desk, OPERATION_UNDO, HOOK_DONE);
	ck_assert(action_is_false(wrong) && wrong->ending == END_ROLLED_BACK);
	desk_review(&desk, 5);
	ck_assert_contains(desk_hook(&desk, OPERATION_APPLY, HOOK_DONE)->subject, "spine0:swp3");
}

START_TEST(a_failing_hook_is_undone_and_then_halts_all)
{
	desk_open(&desk, 4, 1, desk_policy());
	desk_break(&desk, KIND_BLACKHOLE, "leaf1:swp1");
	desk_review(&desk, 1);

	const struct action *action = desk_hook(&desk, OPERATION_APPLY, HOOK_FAILED);

	ck_assert_str_eq(action->message, "The hook failed in the apply: said");
	desk_break(&desk, KIND_BLACKHOLE, "leaf2:swp1");
	for (int i = 0; i < JOURNAL_STUCK_AFTER; i++) {
		desk_review(&desk, 2);
		desk_hook(&desk, OPERATION_UNDO, HOOK_REFUSED);
	}
	desk_review(&desk, 30);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "stuck");
	ck_assert_ptr_null(desk_claim(&desk));
	desk_review(&desk, 30);
	desk_hook(&desk, OPERATION_UNDO, HOOK_DONE);
	ck_assert(action->state == ACTION_ENDED && action->ending == END_HOOK_FAILED);
	desk.n_faults = 1;
	desk_review(&desk, 30);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "tried");
	desk_review(&desk, 30);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "none");
}

START_TEST(an_order_without_a_report_is_undone)
{
	desk_open(&desk, 4, 1, desk_policy());
	desk_break(&desk, KIND_BLACKHOLE, "leaf1:swp1");
	desk_review(&desk, 1);

	const struct action *action = desk_claim(&desk);
	uint64_t ticket = desk.ticket;

	ck_assert_ptr_nonnull(action);
	desk_review(&desk, 14);
	ck_assert_ptr_null(desk_claim(&desk));
	desk_review(&desk, 2);
	ck_assert_contains(action->message, "hung");
	ck_assert_int_eq(desk_claim(&desk)->operation, OPERATION_UNDO);
	ck_assert(controller_orders_switch(desk.controller,
	                                   topology_find_node(desk.topology, "leaf1")));
	ck_assert_int_eq(controller_report(desk.controller, ticket, HOOK_DONE, "", desk.now_ns),
	                 -ENOENT);
}

static int refuse_write(void *context, const struct action *action, bool with_pins)
{
	(void)context, (void)action, (void)with_pins;
	return -EIO;
}

START_TEST(nothing_is_ordered_that_cannot_be_written_down)
{
	struct order order;

	desk_open(&desk, 4, 1, desk_policy());
	desk.controller->journal.sink.write = refuse_write;
	desk_break(&desk, KIND_BLACKHOLE, "leaf1:swp1");
	desk_review(&desk, 1);
	ck_assert_int_eq(controller_claim(desk.controller, "test", NS_PER_S, desk.now_ns, &order),
	                 -EIO);
	ck_assert_ptr_null(order.action);
	desk.controller->journal.sink.write = NULL;
	desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);
}

START_TEST(overriding_routes_follow_a_link_that_goes_down)
{
	desk_open(&desk, 4, 1, desk_policy());
	drain("leaf1:swp1");
	desk_break(&desk, KIND_DOWN, "leaf1:swp1");
	desk_review(&desk, 1);
	ck_assert_ptr_null(desk_claim(&desk));
	desk_break(&desk, KIND_DOWN, "leaf1:swp2");
	desk_review(&desk, 1);
	desk_hook(&desk, OPERATION_REFRESH, HOOK_DONE);
	ck_assert_ptr_null(desk_claim(&desk));
}

START_TEST(a_dead_leaf_keeps_no_other_from_being_drained)
{
	desk_open(&desk, 4, 1, desk_policy());
	for (uint32_t i = 0; i < 4; i++)
		desk_fault(&desk, KIND_DOWN, desk.topology->nodes[3].first_link + i);
	ck_assert_int_eq(drain("leaf1:swp1")->kind, ACTION_DRAIN);
}

START_TEST(a_drain_gives_way_once_it_is_the_last_path)
{
	desk_open(&desk, 2, 1, desk_policy());

	const struct action *action = drain("leaf1:swp1");

	desk_break(&desk, KIND_DOWN, _i ? "leaf2:swp2" : "leaf1:swp2");
	desk_review(&desk, 1);
	desk_hook(&desk, OPERATION_UNDO, HOOK_DONE);
	ck_assert(action->ending == END_LAST_PATH && !action_is_false(action));
	desk_review(&desk, 6);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "last-path");
}

START_TEST(only_a_cable_that_passes_something_replaces_a_black_hole)
{
	static const struct {
		enum fault_kind drained, other;
		bool gives_way;
	} cases[] = {{KIND_LOSS, KIND_BLACKHOLE, true},
	             {KIND_BLACKHOLE, KIND_BLACKHOLE, false},
	             {KIND_LOSS, KIND_FLAP, false}};

	desk_open(&desk, 2, 1, desk_policy());
	desk_break(&desk, cases[_i].drained, "leaf1:swp1");
	desk_review(&desk, 6);

	const struct action *action = desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);

	desk_break(&desk, cases[_i].other, "leaf1:swp2");
	desk_review(&desk, 1);
	ck_assert_int_eq(action->ending, cases[_i].gives_way ? END_LAST_PATH : END_NONE);
	if (!cases[_i].gives_way)
		return;
	desk_hook(&desk, OPERATION_UNDO, HOOK_DONE);
	desk_review(&desk, 6);
	ck_assert_contains(desk_hook(&desk, OPERATION_APPLY, HOOK_DONE)->subject, "leaf1:swp2");
}

START_TEST(a_drained_switch_gives_way_though_one_of_its_cables_is_dead)
{
	desk_open(&desk, 2, 1, desk_policy());
	desk_break(&desk, KIND_LOSS, "spine0:swp1")->suspects.list[0] =
		(struct component){COMPONENT_SWITCH, topology_find_node(desk.topology, "spine0")};
	desk_review(&desk, 6);

	const struct action *action = desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);

	desk_break(&desk, KIND_BLACKHOLE, "leaf2:swp1");
	desk_break(&desk, KIND_BLACKHOLE, "leaf1:swp2");
	desk_review(&desk, 1);
	ck_assert_int_eq(action->ending, END_LAST_PATH);
	/* The other path returns before the hook has had the order. */
	desk.n_faults--;
	desk_review(&desk, 1);
	ck_assert(action->state == ACTION_IN_FORCE && action->ending == END_NONE);
}

/* Returns how many orders were due in so many hold-downs. */
static unsigned obey(unsigned rounds)
{
	unsigned orders = 0;

	while (rounds--) {
		desk_review(&desk, 6);
		if (desk_claim(&desk))
			orders += !controller_report(desk.controller, desk.ticket, HOOK_DONE, "",
			                             desk.now_ns);
	}
	return orders;
}

START_TEST(any_mix_of_lasting_faults_comes_to_rest)
{
	static const enum fault_kind kinds[] = {KIND_LOSS, KIND_LOSS, KIND_BLACKHOLE, KIND_FLAP,
	                                        KIND_DOWN};
	struct random random = {_i};
	struct policy policy = desk_policy();
	uint32_t spines = 2 + _i % 2;

	policy.kinds = 1U << ACTION_DRAIN;
	policy.capacity_floor = 0.5 * (_i / 2 % 2);
	desk_open(&desk, spines, 1, policy);
	for (int i = 0; i < 6; i++) {
		uint32_t leaf = random_below(&random, 4), spine = random_below(&random, spines);
		struct fault *fault =
			desk_fault(&desk, kinds[random_below(&random, ARRAY_SIZE(kinds))],
		                   desk.topology->nodes[leaf].first_link + spine);

		if (!random_below(&random, 6))
			fault->suspects.list[0] = (struct component){COMPONENT_SWITCH, 4 + spine};
		obey(15);
		ck_assert_uint_eq(obey(5), 0);
	}
}

START_TEST(a_dead_switch_is_left_out_of_orders_and_caught_up_later)
{
	desk_open(&desk, 4, 1, desk_policy());

	uint32_t spine = topology_find_node(desk.topology, "spine0");
	struct order order;

	drain("leaf1:swp1");
	desk.faults[0] = *desk_break(&desk, KIND_BLACKHOLE, "spine0:swp1");
	desk.faults[0].suspects.list[0] = (struct component){COMPONENT_SWITCH, spine};
	desk.n_faults = 1;
	desk_review(&desk, 6);
	ck_assert_int_eq(controller_claim(desk.controller, "test", NS_PER_S, desk.now_ns, &order),
	                 0);
	intent_fini(&order.intent);
	ck_assert(controller_orders_switch(desk.controller, 0) &&
	          !controller_orders_switch(desk.controller, spine));
	controller_report(desk.controller, dispatch_ticket(order.action), HOOK_DONE, "",
	                  desk.now_ns);
	for (uint32_t id = 1; id <= 2; id++) {
		ck_assert_int_eq(rule(id, RULING_UNDO), 0);
		desk_hook(&desk, OPERATION_UNDO, HOOK_DONE);
	}
	ck_assert_ptr_null(desk_claim(&desk));
	desk.n_faults = 0;
	desk_review(&desk, 1);
	ck_assert_int_eq(desk_hook(&desk, OPERATION_REFRESH, HOOK_DONE)->state, ACTION_ENDED);
	ck_assert_int_eq(desk.controller->switches[spine].installed, 0);
	ck_assert_ptr_null(desk_claim(&desk));
}

START_TEST(refreshes_do_not_hold_up_a_drain)
{
	desk_open(&desk, 4, 1, desk_policy());
	drain("leaf1:swp1");
	desk_break(&desk, KIND_DOWN, "leaf3:swp1");
	desk_review(&desk, 4);
	desk_hook(&desk, OPERATION_REFRESH, HOOK_DONE);
	desk.n_faults--;
	desk_break(&desk, KIND_BLACKHOLE, "leaf2:swp1");
	desk_review(&desk, 2);
	desk_hook(&desk, OPERATION_APPLY, HOOK_DONE);
}

START_TEST(an_earlier_run_may_have_had_another_clock_and_stage)
{
	struct policy policy = desk_policy();
	uint64_t ahead_ns = 5000 * NS_PER_S;
	struct action done = {
		.id = 1, .state = ACTION_ENDED, .target.id = NONE, .changed_ns = ahead_ns};
	struct action queued = {.id = 2, .state = ACTION_QUEUED, .target.id = NONE};

	policy.stage = STAGE_RECOMMEND;
	desk_open(&desk, 4, 1, policy);
	ck_assert(!journal_restore(&desk.controller->journal, &done) &&
	          !journal_restore(&desk.controller->journal, &queued));
	desk_break(&desk, KIND_BLACKHOLE, "leaf1:swp1");
	desk_review(&desk, 1);
	desk_review(&desk, 6);
	ck_assert_str_eq(desk_guard(&desk, ACTION_DRAIN), "none");
	ck_assert_int_eq(journal_find(&desk.controller->journal, 2)->state, ACTION_RECOMMENDED);
}

START_TEST(a_job_moves_when_staying_costs_more_than_a_restart)
{
	desk_open(&desk, 4, 1, desk_policy());

	struct job *job = desk_job(&desk);

	desk_break(&desk, KIND_LOSS, "gpu03:eth0");
	desk.beats[0].lost_share = 0.04;
	desk_review(&desk, 6);
	ck_assert_str_eq(advised(ACTION_EXCLUDE)->subject, "host gpu03");
	ck_assert_int_eq(advised(ACTION_EXCLUDE)->forecast.remaining, 31);
	ck_assert_str_eq(desk_guard(&desk, ACTION_EXCLUDE), "kind");
	ck_assert_ptr_null(desk_advice(&desk, ACTION_MOVE));
	desk.beats[0].lost_share = 0.5;
	desk_review(&desk, 1);
	ck_assert_contains(advised(ACTION_MOVE)->summary, "7200 s more, and a restart 600 s");
	job->end_ns = desk.now_ns + 1000 * NS_PER_S;
	desk_review(&desk, 1);
	ck_assert_ptr_null(desk_advice(&desk, ACTION_MOVE));
	job_free(job);
}

static void open_desk_for(enum action_kind kind, uint32_t max_actions)
{
	struct policy policy = desk_policy();

	policy.kinds = 1U << ACTION_DRAIN | 1U << kind;
	policy.max_actions = max_actions;
	desk_open(&desk, 4, 1, policy);
}

START_TEST(a_job_is_moved_once_and_only_on_firm_evidence)
{
	open_desk_for(ACTION_MOVE, 8);

	struct job *job = desk_job(&desk);
	struct fault *fault = desk_break(&desk, KIND_LOOP, "gpu03:eth0");

	desk.beats[0].lost_share = 1;
	desk_review(&desk, 6);
	ck_assert_ptr_null(desk_advice(&desk, ACTION_MOVE));
	fault->diagnosis.kind = KIND_UNREACHABLE;
	suspects_add(&fault->suspects,
	             suspect_of_link(desk.topology, desk_link(&desk, "gpu04:eth0")));
	desk_review(&desk, 1);
	ck_assert_str_eq(desk_guard(&desk, ACTION_MOVE), "ambiguous");
	fault->suspects.count = 1;
	desk_review(&desk, 1);
	ck_assert_int_eq(desk_hook(&desk, OPERATION_APPLY, _i ? HOOK_FAILED : HOOK_DONE)->state,
	                 ACTION_ENDED);
	desk.n_faults = 0;
	desk_break(&desk, KIND_UNREACHABLE, "gpu05:eth0");
	desk_review(&desk, 590);
	ck_assert_str_eq(desk_guard(&desk, ACTION_MOVE), "tried");
	desk_review(&desk, 11);
	ck_assert_str_eq(desk_guard(&desk, ACTION_MOVE), "none");
	job_free(job);
}

START_TEST(the_scheduler_cannot_keep_out_a_drain)
{
	open_desk_for(ACTION_EXCLUDE, 2);
	desk_break(&desk, KIND_UNREACHABLE, "gpu03:eth0");
	desk_review(&desk, 6);
	desk_hook(&desk, OPERATION_APPLY, _i ? HOOK_FAILED : HOOK_DONE);
	for (int i = 0; _i && i < JOURNAL_STUCK_AFTER; i++) {
		desk_review(&desk, 2);
		desk_hook(&desk, OPERATION_UNDO, HOOK_REFUSED);
	}
	desk_break(&desk, KIND_UNREACHABLE, "gpu04:eth0");
	desk_review(&desk, 6);
	ck_assert_str_eq(desk_guard(&desk, ACTION_EXCLUDE), _i ? "stuck" : "too-many");
	ck_assert_int_eq(drain("leaf1:swp1")->kind, ACTION_DRAIN);
}

START_TEST(the_journal_keeps_what_is_in_force_when_it_is_full)
{
	desk_open(&desk, 4, 1, desk_policy());
	drain("leaf1:swp1");
	for (int i = 0; i < JOURNAL_ACTIONS_MAX + 10; i++) {
		struct action *action =
			journal_add(&desk.controller->journal, &(struct action){.target.id = NONE},
		                    desk.now_ns);

		journal_end(&desk.controller->journal, action, desk.now_ns);
	}
	ck_assert_int_eq(desk.controller->journal.count, JOURNAL_ACTIONS_MAX);
	ck_assert_int_eq(journal_find(&desk.controller->journal, 1)->state, ACTION_IN_FORCE);
}

static void check_recall(const struct action *action)
{
	struct reporter reporter = {.topology = desk.topology};
	json_t *written = report_action(&reporter, action);
	struct action recalled;
	struct error error;

	ck_assert_msg(!recall_action(&reporter, written, NULL, &recalled, &error), "%s",
	              error.text);
	recalled.guard = action->guard;

	json_t *again = report_action(&reporter, &recalled);

	ck_assert(json_equal(written, again));
	json_decref(written);
	json_decref(again);
	action_fini(&recalled);
}

static void check_limits(const struct policy *policy)
{
	unsigned spines[4] = {15, 15, 15, 15};

	JOURNAL_FOREACH(action, &desk.controller->journal) {
		const struct link *link = &desk.topology->links[action->target.id];

		if (action_is_active(action))
			spines[link->from] &= ~(1U << (link->to - 4));
		check_recall(action);
	}
	ck_assert_int_le(journal_count_active(&desk.controller->journal), policy->max_actions);
	for (unsigned leaf = 0; leaf < 16; leaf++) {
		ck_assert(spines[leaf / 4] & spines[leaf % 4]);
		ck_assert_double_ge(__builtin_popcount(spines[leaf / 4]) / 4.0,
		                    policy->capacity_floor);
	}
}

START_TEST(no_run_of_faults_and_hook_failures_breaks_a_limit)
{
	struct random random = {_i};
	struct policy policy = desk_policy();

	policy.kinds = 1U << ACTION_DRAIN;
	policy.capacity_floor = 0.25 * (_i % 3);
	policy.max_actions = 3 + _i;
	desk_open(&desk, 4, 1, policy);
	for (int round = 0; round < 150; round++) {
		uint32_t leaf = random_below(&random, 4), dice = random_below(&random, 8);

		if (dice < 2 && desk.n_faults < DESK_FAULTS)
			desk_fault(&desk, KIND_BLACKHOLE,
			           desk.topology->nodes[leaf].first_link +
			                   random_below(&random, 4));
		else if (dice == 2 && desk.n_faults)
			desk.faults[0] = desk.faults[--desk.n_faults];
		desk_review(&desk, random_below(&random, 8));
		if (desk_claim(&desk) && dice != 3)
			controller_report(desk.controller, desk.ticket,
			                  dice < 6 ? HOOK_DONE : HOOK_REFUSED + dice % 2, "",
			                  desk.now_ns);
		check_limits(&policy);
	}
	ck_assert_int_gt(desk.controller->journal.count, 2);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, close_desk);
	tcase_add_test(tests, observing_only_advises);
	tcase_add_test(tests, a_recommendation_waits_for_approval_and_lapses_with_its_fault);
	tcase_add_loop_test(tests, doubtful_evidence_is_not_acted_on, 0, 7);
	tcase_add_test(tests, an_unseen_plane_holds_up_only_its_own_drains_and_undrains);
	tcase_add_test(tests, flows_that_pass_a_black_hole_contradict_it);
	tcase_add_loop_test(tests, the_floor_and_the_last_path_hold, 0, 2);
	tcase_add_test(tests, actions_are_spaced_and_counted);
	tcase_add_test(tests, the_switch_stops_all_but_the_operator);
	tcase_add_test(tests, only_probes_prove_a_repair);
	tcase_add_test(tests, a_repeat_offender_stays_out_until_declared_repaired);
	tcase_add_test(tests, a_drain_of_the_wrong_cable_is_rolled_back_and_recorded);
	tcase_add_test(tests, a_failing_hook_is_undone_and_then_halts_all);
	tcase_add_test(tests, an_order_without_a_report_is_undone);
	tcase_add_test(tests, nothing_is_ordered_that_cannot_be_written_down);
	tcase_add_test(tests, overriding_routes_follow_a_link_that_goes_down);
	tcase_add_test(tests, a_dead_leaf_keeps_no_other_from_being_drained);
	tcase_add_loop_test(tests, a_drain_gives_way_once_it_is_the_last_path, 0, 2);
	tcase_add_test(tests, a_dead_switch_is_left_out_of_orders_and_caught_up_later);
	tcase_add_test(tests, refreshes_do_not_hold_up_a_drain);
	tcase_add_test(tests, an_earlier_run_may_have_had_another_clock_and_stage);
	tcase_add_test(tests, a_job_moves_when_staying_costs_more_than_a_restart);
	tcase_add_loop_test(tests, only_a_cable_that_passes_something_replaces_a_black_hole, 0, 3);
	tcase_add_loop_test(tests, a_job_is_moved_once_and_only_on_firm_evidence, 0, 2);
	tcase_add_loop_test(tests, the_scheduler_cannot_keep_out_a_drain, 0, 2);
	tcase_add_test(tests, a_drained_switch_gives_way_though_one_of_its_cables_is_dead);
	tcase_add_loop_test(tests, any_mix_of_lasting_faults_comes_to_rest, 0, 60);
	tcase_add_test(tests, the_journal_keeps_what_is_in_force_when_it_is_full);
	tcase_add_loop_test(tests, no_run_of_faults_and_hook_failures_breaks_a_limit, 0, 12);
}
