/* The docket, fed with readings and with a ledger's faults, on the ten-switch fabric. */
#include "localizer/locate/docket.h"
#include "localizer/report/fault_report.h"
#include "tests/unit/fabric.h"
#include "tests/unit/unit.h"

#define CLEAR_AFTER_S 3
#define FAULTS_MAX 32
#define LINKS_MAX 128
#define PACKETS 1000000

static struct topology *topology;
static struct health health;
static struct ledger ledgers[DOCKET_LEDGERS];
static struct docket docket;
static uint32_t next_id;
static uint64_t now_ns;
static struct fault shown[FAULTS_MAX]; /* by id */
/* What each port reports every second, by the link that leaves it. */
static struct port_reading ports[LINKS_MAX];
static bool silent[LINKS_MAX];
static struct open_fault *losing; /* it keeps losing probes */

static void keep(void *context, const struct fault *fault)
{
	(void)context;
	ck_assert_uint_lt(fault->id, FAULTS_MAX);
	ck_assert_uint_eq(fault->revision, shown[fault->id].revision + 1);
	ck_assert(fault->revision == 1 || shown[fault->id].open);
	shown[fault->id] = *fault;
}

/* Ports report in ten phases, in an order that the seed shuffles. */
static void run_with(unsigned seconds, uint64_t seed)
{
	for (unsigned tick = 0; tick < 10 * seconds; tick++) {
		now_ns += 110 * NS_PER_MS - (tick % 10 == 9) * 100 * NS_PER_MS;
		for (uint32_t link = 0; link < topology->n_links; link++)
			if (topology_is_switch(topology, topology->links[link].from) &&
			    !silent[link] && random_mix(seed + link) % 10 == tick % 10)
				signs_add_reading(&docket.signs, &ports[link], now_ns);
		ledgers[0].ticked_ns = now_ns;
		if (losing)
			ledger_note_loss(&ledgers[0], losing);
		docket_tick(&docket, now_ns);
	}
}

static void run(unsigned seconds)
{
	run_with(seconds, 0);
}

static void calm_all(void)
{
	for (uint32_t link = 0; link < topology->n_links; link++)
		ports[link] = (struct port_reading){
			.interval_ns = NS_PER_S,
			.link = link,
			.known = READING_RISE_BITS,
			.state = OPER_UP,
			.values = {
				[READING_IN_PACKETS] = PACKETS, [READING_OUT_PACKETS] = PACKETS}};
}

static void start(void)
{
	struct plane plane;

	topology = fabric_new(CLOS_DEFAULT);
	ck_assert_uint_le(topology->n_links, LINKS_MAX);
	plane_init(&plane, topology, 0, topology->n_nics - 2, topology->n_nics - 1);
	memset(&docket, 0, sizeof(docket));
	memset(&health, 0, sizeof(health));
	memset(shown, 0, sizeof(shown));
	memset(silent, 0, sizeof(silent));
	losing = NULL;
	next_id = 1;
	docket.now_ns = now_ns = 1000 * NS_PER_S;
	ck_assert_int_eq(health_init(&health, topology, &plane, 1), 0);
	ck_assert_int_eq(docket_init(&docket, topology, (struct fault_sink){keep, NULL},
	                             CLEAR_AFTER_S * NS_PER_S, &next_id),
	                 0);
	for (unsigned i = 0; i < DOCKET_LEDGERS; i++)
		ck_assert_int_eq(ledger_init(&ledgers[i], &health,
		                             docket_feed(&docket, &ledgers[i]),
		                             CLEAR_AFTER_S * NS_PER_S, &next_id),
		                 0);
	calm_all();
}

static void stop(void)
{
	for (unsigned i = 0; i < DOCKET_LEDGERS; i++)
		ledger_fini(&ledgers[i]);
	docket_fini(&docket);
	health_fini(&health);
	topology_free(topology);
}

static uint32_t link_at(const char *port)
{
	uint32_t link = topology_find_port(topology, port);

	ck_assert_uint_ne(link, NONE);
	return link;
}

static struct port_reading *sender(const char *port)
{
	return &ports[link_at(port)];
}

static struct port_reading *receiver(const char *port)
{
	return &ports[topology->links[link_at(port)].reverse];
}

static void pause_link(const char *port, double share)
{
	sender(port)->values[READING_PAUSED_US] = (uint64_t)(share * 1e6);
	sender(port)->values[READING_PFC_RECEIVED] = receiver(port)->values[READING_PFC_SENT] =
		(uint64_t)(share * 24000);
	sender(port)->values[READING_OUT_PACKETS] = receiver(port)->values[READING_IN_PACKETS] =
		(uint64_t)((1 - share) * PACKETS) + 100;
}

static void silence(const char *name)
{
	for (uint32_t link = 0; link < topology->n_links; link++)
		silent[link] |= topology->links[link].from == topology_find_node(topology, name);
}

static struct open_fault *find_at(enum fault_kind kind, const char *port, const char *or_else)
{
	struct fault fault = {.diagnosis.kind = kind,
	                      .loss = 0.1,
	                      .first_seen_ns = now_ns,
	                      .proof = {.lost = 20, .passed = 180}};

	suspects_add(&fault.suspects, suspect_of_link(topology, link_at(port)));
	if (or_else)
		suspects_add(&fault.suspects, suspect_of_link(topology, link_at(or_else)));
	return ledger_open(&ledgers[0], &fault, 0.1, now_ns);
}

/* Probes find a tenth lost at one link, or at one of two. */
static struct open_fault *lose_at(const char *port, const char *or_else)
{
	return find_at(KIND_LOSS, port, or_else);
}

static unsigned count_open(void)
{
	static struct fault open[FAULTS_MAX];

	return docket_list_open(&docket, open, FAULTS_MAX);
}

static const struct fault *the_open_fault(enum fault_kind kind, const char *port)
{
	const struct fault *fault = shown;

	ck_assert_uint_eq(count_open(), 1);
	while (!fault->open)
		fault++;
	ck_assert_str_eq(fault_kind_name(fault->diagnosis.kind), fault_kind_name(kind));
	if (port) {
		ck_assert_uint_eq(fault->suspects.count, 1);
		ck_assert(suspects_have_link(topology, &fault->suspects, link_at(port)));
	}
	return fault;
}

static void assert_reads(const struct fault *fault, const char *words)
{
	struct reporter reporter;

	ck_assert_int_eq(reporter_init(&reporter, topology, 0), 0);

	json_t *json = report_fault(&reporter, fault, NULL);
	char *text = json_dumps(json, 0);

	ck_assert_contains(text, words);
	free(text);
	json_decref(json);
	reporter_fini(&reporter);
}

START_TEST(without_counters_revisions_pass_unchanged)
{
	struct open_fault *entry = lose_at("leaf2:swp1", "leaf2:swp2");

	docket_tick(&docket, now_ns += NS_PER_S);
	ledger_announce(&ledgers[0], entry);
	ck_assert_uint_eq(shown[1].revision, 2);
	ck_assert_uint_eq(shown[1].located_ns, entry->fault.located_ns);
	ck_assert(suspects_equal(&shown[1].suspects, &entry->fault.suspects));
	ck_assert_uint_eq(shown[1].quotes.kinds, 0);
	ledger_close(&ledgers[0], entry, now_ns);
	ck_assert(!shown[1].open && shown[1].closed_ns == now_ns);
}
END_TEST

START_TEST(errors_narrow_parallel_links_for_good)
{
	run(3);
	lose_at("leaf2:swp1", "leaf2:swp2");
	receiver("leaf2:swp1")->values[READING_CRC_ERRORS] = 1;
	run(2);
	ck_assert_uint_eq(shown[1].suspects.count, 2);
	calm_all();
	receiver("leaf2:swp2")->values[READING_CRC_ERRORS] = PACKETS / 10;
	run(2);
	calm_all();
	run(10);
	assert_reads(the_open_fault(KIND_LOSS, "leaf2:swp2"),
	             "spine2:swp2 counted up to 100000 CRC errors a second");
}
END_TEST

START_TEST(drop_notices_narrow_and_are_quoted)
{
	struct discard_notice notice = {.node = topology_find_node(topology, "leaf2"),
	                                .in_link = NONE,
	                                .out_link = link_at("leaf2:swp2"),
	                                .count = 30,
	                                .reason = DISCARD_ACL,
	                                .text = "ACL"};

	lose_at("leaf2:swp1", "leaf2:swp2");
	signs_add_notice(&docket.signs, &notice, now_ns);
	run(1);
	assert_reads(the_open_fault(KIND_LOSS, "leaf2:swp2"), "leaf2 sent 30 drop notices");
}
END_TEST

START_TEST(congestion_yields_to_a_bad_cable)
{
	run(3);
	lose_at("leaf2:swp1", NULL);
	sender("leaf2:swp1")->values[READING_ECN_MARKS] = PACKETS / 2;
	run(3);
	assert_reads(the_open_fault(KIND_CONGESTION, "leaf2:swp1"), "Leave it in service");
	receiver("leaf2:swp1")->values[READING_CRC_ERRORS] = PACKETS / 10;
	run(2);
	ck_assert_uint_eq(the_open_fault(KIND_LOSS, "leaf2:swp1")->id, 1);
}
END_TEST

START_TEST(lasting_pauses_are_congestion_at_their_queue)
{
	run(3);
	sender("spine2:swp1")->values[READING_ECN_MARKS] = PACKETS / 2;
	run(6);
	ck_assert_uint_eq(count_open(), 0);
	pause_link("leaf3:swp1", 0.4);
	run(5);
	lose_at("leaf3:swp1", NULL);
	run(2);
	assert_reads(the_open_fault(KIND_CONGESTION, "spine2:swp1"),
	             "leaf3:swp1 was paused about 40%");
	ledger_close(&ledgers[0], &ledgers[0].entries[0], now_ns);
	ck_assert(shown[1].open);
	calm_all();
	run(CLEAR_AFTER_S + 2);
	ck_assert_uint_eq(count_open(), 0);
}
END_TEST

START_TEST(old_mild_pauses_do_not_make_one_bad_reading_last)
{
	pause_link("leaf3:swp1", 0.06);
	sender("spine2:swp1")->values[READING_ECN_MARKS] = PACKETS / 2;
	run(8);
	pause_link("leaf3:swp1", 0.4);
	run(2);
	ck_assert_uint_eq(count_open(), 0);
	run(3);
	the_open_fault(KIND_CONGESTION, "spine2:swp1");
}
END_TEST

START_TEST(one_burst_is_no_congestion)
{
	run(3);
	lose_at("leaf2:swp1", NULL);
	sender("leaf2:swp1")->values[READING_ECN_MARKS] = PACKETS / 2;
	run(1);
	calm_all();
	run(1);
	the_open_fault(KIND_LOSS, "leaf2:swp1");
}
END_TEST

START_TEST(a_storm_is_its_origin_whichever_port_reports_first)
{
	run_with(3, _i);
	lose_at("spine3:swp1", NULL);
	run_with(2, _i);
	pause_link("leaf2:swp5", 1);
	pause_link("spine3:swp1", 1);
	pause_link("leaf3:swp3", 0.9);
	pause_link("core1:swp3", 0.3);
	run_with(4, _i);
	ck_assert_uint_eq(next_id, 3);
	ck_assert_uint_eq(shown[1].merged_into, the_open_fault(KIND_PFC_STORM, "leaf2:swp5")->id);
	ck_assert_uint_eq(shown[2].pausing.victims, 3);
	lose_at("leaf3:swp3", NULL);
	ck_assert_uint_eq(count_open(), 1);
	calm_all();
	run_with(CLEAR_AFTER_S + 2, _i);
	ck_assert_uint_eq(count_open(), 0);
}
END_TEST

START_TEST(a_storms_victims_are_never_published_before_it)
{
	run_with(3, _i);
	find_at(_i % 2 ? KIND_DOWN : KIND_LOSS, "spine3:swp1", NULL);
	pause_link("leaf2:swp5", 1);
	pause_link("spine3:swp1", 1);
	run_with(5, _i);
	the_open_fault(KIND_PFC_STORM, "leaf2:swp5");
	ck_assert_uint_eq(shown[1].revision, 0);
}
END_TEST

START_TEST(only_what_pauses_could_explain_waits_and_not_for_long)
{
	run(3);
	/* Its next reading never comes. */
	silence("leaf2");
	find_at(KIND_BLACKHOLE, "leaf3:swp1", NULL);
	lose_at("leaf2:swp1", NULL);
	ck_assert(shown[1].open && !shown[2].open);
	run(2);
	ck_assert(shown[2].open);
}
END_TEST

START_TEST(loss_does_not_wait_where_no_pauses_are_counted)
{
	for (uint32_t link = 0; link < topology->n_links; link++)
		ports[link].known &=
			~(READING_BIT(READING_PFC_SENT) | READING_BIT(READING_PFC_RECEIVED) |
		          READING_BIT(READING_PAUSED_US));
	run(3);
	lose_at("leaf2:swp1", NULL);
	ck_assert(shown[1].open);
}
END_TEST

/* The queue's packets are then dropped, so the time paused is 0. */
START_TEST(a_watchdog_that_has_fired_is_a_storm_until_it_is_over)
{
	uint64_t *values = sender("leaf2:swp5")->values;

	run(3);
	values[READING_PFC_RECEIVED] = 100;
	run(3);
	ck_assert_uint_eq(count_open(), 0);
	values[READING_PFC_STORMS] = 1;
	run(1);
	values[READING_PFC_STORMS] = 0;
	run(CLEAR_AFTER_S + 4);
	assert_reads(the_open_fault(KIND_PFC_STORM, "leaf2:swp5"), "pfc_watchdog");
	if (_i)
		values[READING_PFC_RECEIVED] = 0;
	else
		values[READING_PFC_RESTORED] = 1;
	run(CLEAR_AFTER_S + 2);
	ck_assert_uint_eq(count_open(), 0);
}
END_TEST

START_TEST(a_full_queue_does_not_excuse_the_parallel_link_that_discards)
{
	run(3);
	lose_at("leaf2:swp1", "leaf2:swp2");
	sender("leaf2:swp1")->values[READING_OUT_DISCARDS] = PACKETS / 5;
	run(2);
	sender("leaf2:swp2")->values[READING_ECN_MARKS] = PACKETS / 2;
	run(4);
	the_open_fault(KIND_LOSS, "leaf2:swp1");
}
END_TEST

START_TEST(loss_that_outlasts_a_storm_is_published_again)
{
	run(3);
	losing = lose_at("spine3:swp1", NULL);
	run(2);
	pause_link("leaf2:swp5", 1);
	pause_link("spine3:swp1", 1);
	run(4);
	the_open_fault(KIND_PFC_STORM, "leaf2:swp5");
	calm_all();
	if (_i) {
		silence("spine3");
		silent[link_at("leaf2:swp3")] = true;
	}
	run(CLEAR_AFTER_S + 6);
	ck_assert_uint_eq(the_open_fault(KIND_LOSS, "spine3:swp1")->id, 3);
}
END_TEST

START_TEST(a_trail_that_ends_at_a_silent_switch_says_so)
{
	silence("leaf2");
	run(3);
	pause_link("leaf2:swp5", 1);
	pause_link("spine3:swp1", 1);
	run(4);
	assert_reads(the_open_fault(KIND_PFC_STORM, NULL), "switch leaf2 is where the trail");
	memset(silent, 0, sizeof(silent));
	run(3);
	ck_assert_uint_eq(the_open_fault(KIND_PFC_STORM, "leaf2:swp5")->id, 1);
}
END_TEST

START_TEST(a_cycle_is_a_deadlock_unless_it_has_a_way_out)
{
	static const char *const cycle[] = {"leaf2:swp1", "spine2:swp3", "leaf3:swp3",
	                                    "spine3:swp1"};

	run(3);
	for (unsigned i = 0; i < ARRAY_SIZE(cycle); i++)
		pause_link(cycle[i], 1);
	pause_link("leaf3:swp5", _i);
	run(4);

	const struct fault *fault = the_open_fault(KIND_PFC_STORM, _i ? "leaf3:swp5" : NULL);

	ck_assert_uint_eq(fault->suspects.count, _i ? 1 : ARRAY_SIZE(cycle));
	assert_reads(fault, _i ? "\"deadlock\": false" : "a PFC deadlock");
}
END_TEST

START_TEST(stale_counters_are_no_sign_of_repair)
{
	run(3);
	pause_link("leaf2:swp5", 1);
	run(3);
	silence("leaf2");
	run(60);
	assert_reads(the_open_fault(KIND_PFC_STORM, "leaf2:swp5"), "so they are unknown");
	run(SIGNS_LAPSE_NS / NS_PER_S);
	assert_reads(&shown[1], "\"closed_reason\": \"lapsed\"");
}
END_TEST

START_TEST(a_reset_is_unknown_and_not_clean)
{
	run(3);
	lose_at("leaf2:swp1", NULL);
	run(2);
	assert_reads(&shown[1], "so the loss is silent");
	*receiver("leaf2:swp1") =
		(struct port_reading){.link = link_at("spine2:swp1"), .flags = READING_RESET};
	run(1);
	ck_assert(!quotes_have(&shown[1].quotes, QUOTE_CLEAN));
	assert_reads(&shown[1], "spine2:swp1 were reset");
}
END_TEST

START_TEST(only_lasting_errors_of_its_own_are_warned_of)
{
	run(3);
	receiver("leaf2:swp1")->values[READING_CRC_ERRORS] = 5000;
	receiver("leaf1:swp1")->values[READING_FEC_CORRECTED] = 20000000;
	run(1);
	receiver("leaf2:swp1")->values[READING_CRC_ERRORS] = 0;
	run(8);
	ck_assert_uint_eq(count_open(), 0);
	ck_assert_int_eq(signs_warning(&docket.signs, link_at("leaf1:swp1"), now_ns), WARNING_WORN);
	receiver("leaf2:swp1")->values[READING_CRC_ERRORS] = 50;
	receiver("spine2:swp3")->values[READING_CRC_ERRORS] = 25; /* passed on by cut-through */
	run(4);
	ck_assert(the_open_fault(KIND_LOSS, "leaf2:swp1")->warning);
	calm_all();
	run(CLEAR_AFTER_S + 2);
	ck_assert_uint_eq(count_open(), 0);
}
END_TEST

START_TEST(a_port_that_stays_down_is_a_fault_unless_it_was_shut)
{
	run(3);
	receiver("leaf2:swp1")->state = OPER_DOWN;
	sender("leaf2:swp1")->state = OPER_DISABLED;
	run(6);
	ck_assert_uint_eq(count_open(), 0);
	sender("leaf2:swp1")->state = OPER_DOWN;
	run(2);
	the_open_fault(KIND_DOWN, "spine2:swp1");
	for (unsigned i = 0; i < 4; i++) {
		sender("leaf2:swp1")->state = receiver("leaf2:swp1")->state =
			i % 2 ? OPER_DOWN : OPER_UP;
		run(1);
	}
	ck_assert_uint_eq(the_open_fault(KIND_FLAP, "leaf2:swp1")->id, 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, stop);
	tcase_add_test(tests, without_counters_revisions_pass_unchanged);
	tcase_add_test(tests, errors_narrow_parallel_links_for_good);
	tcase_add_test(tests, drop_notices_narrow_and_are_quoted);
	tcase_add_test(tests, congestion_yields_to_a_bad_cable);
	tcase_add_test(tests, lasting_pauses_are_congestion_at_their_queue);
	tcase_add_test(tests, old_mild_pauses_do_not_make_one_bad_reading_last);
	tcase_add_test(tests, one_burst_is_no_congestion);
	tcase_add_loop_test(tests, a_storm_is_its_origin_whichever_port_reports_first, 0, 12);
	tcase_add_loop_test(tests, a_storms_victims_are_never_published_before_it, 0, 12);
	tcase_add_test(tests, only_what_pauses_could_explain_waits_and_not_for_long);
	tcase_add_test(tests, loss_does_not_wait_where_no_pauses_are_counted);
	tcase_add_loop_test(tests, a_watchdog_that_has_fired_is_a_storm_until_it_is_over, 0, 2);
	tcase_add_test(tests, a_full_queue_does_not_excuse_the_parallel_link_that_discards);
	tcase_add_loop_test(tests, loss_that_outlasts_a_storm_is_published_again, 0, 2);
	tcase_add_test(tests, a_trail_that_ends_at_a_silent_switch_says_so);
	tcase_add_loop_test(tests, a_cycle_is_a_deadlock_unless_it_has_a_way_out, 0, 2);
	tcase_add_test(tests, stale_counters_are_no_sign_of_repair);
	tcase_add_test(tests, a_reset_is_unknown_and_not_clean);
	tcase_add_test(tests, only_lasting_errors_of_its_own_are_warned_of);
	tcase_add_test(tests, a_port_that_stays_down_is_a_fault_unless_it_was_shut);
}
