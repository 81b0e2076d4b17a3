#include "common/flows/feed.h"
#include "common/model/readings.h"
#include "common/relay/retime.h"
#include "tests/unit/fleet_rig.h"

#define BEGIN_NS (1000 * NS_PER_S)
#define SERVER_AHEAD_NS (777777 * NS_PER_S)

/* Two servers on two planes, and the localizer's clock. */
static struct scenario *scenario;
static struct hub *hub;
static struct trunk trunks[2];
static uint64_t now_ns;
static struct parcel parcel;
static struct batch_writer writer;
static struct {
	unsigned server, plane;
} ordered;

static void take_order(void *context, unsigned server, const struct parcel *sent, size_t bytes)
{
	static struct parcel copy;

	(void)context;
	memcpy(&copy, sent, bytes);
	trunk_admit(&trunks[server], CHANNEL_MAIN, &copy, bytes, now_ns + SERVER_AHEAD_NS);
	ordered.server = server;
	ordered.plane = copy.batch.header.plane;
}

static size_t wrap(unsigned server, const struct batch *batch, struct parcel *into)
{
	return trunk_wrap(&trunks[server], CHANNEL_MAIN, batch, into, now_ns + SERVER_AHEAD_NS);
}

static enum admission take(unsigned server, const struct parcel *sent, size_t bytes)
{
	static struct parcel copy;

	memcpy(&copy, sent, bytes);
	return hub_take(hub, server, CHANNEL_MAIN, &copy, bytes, now_ns);
}

static enum admission beat(unsigned server)
{
	return take(server, &parcel, wrap(server, NULL, &parcel));
}

static void start_server(unsigned server, uint64_t run)
{
	trunk_init(&trunks[server], scenario->topology, scenario->planes, scenario->n_planes, run);
}

static void set_up(void)
{
	scenario = rig_scenario("{'fabric': {'servers': 2, 'planes': 2}}");
	hub = hub_new(scenario->topology, scenario->planes, scenario->n_planes, 9,
	              (struct parcel_sink){take_order, NULL});
	now_ns = BEGIN_NS;
	start_server(0, 1);
	start_server(1, 2);
	ck_assert_int_eq(beat(0), PARCEL_LATE);
	hub_tick(hub, now_ns);
	ck_assert(!beat(0) && !beat(1));
}

static void tear_down(void)
{
	hub_free(hub);
	scenario_free(scenario);
}

static void *begin_batch(unsigned plane, enum record_type type)
{
	batch_writer_init(&writer, (struct batch_sink){0}, scenario->topology, plane, 1);
	memset(writer.batch.records, 0, sizeof(writer.batch.records));
	return batch_append(&writer, type);
}

/* A record that a switch was heard just now, by the server's clock. */
static size_t wrap_stream(unsigned server, struct parcel *into)
{
	*(struct stream_record *)begin_batch(1, RECORD_STREAM) =
		(struct stream_record){.heard_ns = now_ns + SERVER_AHEAD_NS};
	return wrap(server, &writer.batch, into);
}

static uint64_t heard_in(const struct batch *batch)
{
	const struct stream_record *record = (const void *)batch->records;

	return record->heard_ns;
}

START_TEST(evidence_leaves_in_the_order_of_sending)
{
	static struct parcel early;

	now_ns += MS(10);

	size_t early_bytes = wrap_stream(1, &early);

	now_ns += MS(10);
	ck_assert(!take(0, &parcel, wrap_stream(0, &parcel)));
	now_ns += MS(300);
	ck_assert_ptr_null(hub_next(hub, now_ns));
	ck_assert(!take(1, &early, early_bytes));

	const struct batch *batch = hub_next(hub, now_ns);

	ck_assert_uint_eq(batch->header.plane, 3);
	ck_assert_uint_le(BEGIN_NS + MS(10) - heard_in(batch), MS(1));
	ck_assert_ptr_null(hub_next(hub, now_ns));
	/* The second server has fallen silent. */
	batch = hub_next(hub, BEGIN_NS + MS(10) + TRUNK_LATE_NS);
	ck_assert_uint_eq(batch->header.plane, 1);
}

START_TEST(a_lagging_trunk_must_catch_up_well)
{
	static struct parcel parcels[3];
	size_t bytes = 0;

	for (unsigned i = 0; i < 3; i++, now_ns += MS(300))
		bytes = wrap_stream(0, &parcels[i]);
	now_ns = BEGIN_NS + TRUNK_LATE_NS;
	ck_assert_int_eq(take(0, &parcels[0], bytes), PARCEL_LATE);
	ck_assert_int_eq(take(0, &parcels[1], bytes), PARCEL_LATE);
	ck_assert_int_eq(take(0, &parcels[2], bytes), PARCEL_ADMITTED);
	ck_assert_int_eq(take(0, &parcels[2], bytes), PARCEL_REPEATED);
}

START_TEST(a_second_run_waits_for_the_first_to_fall_silent)
{
	start_server(0, 3);
	now_ns += MS(100);
	hub_tick(hub, now_ns);
	ck_assert_int_eq(beat(0), PARCEL_RIVAL);
	now_ns += TRUNK_LATE_NS;
	hub_tick(hub, now_ns);
	ck_assert_int_eq(beat(0), PARCEL_ADMITTED);
}

START_TEST(another_list_of_servers_is_refused)
{
	trunk_init(&trunks[0], scenario->topology, scenario->planes, 2, 1);
	ck_assert_int_eq(beat(0), PARCEL_FOREIGN);
	begin_batch(2, RECORD_TALLY);
	ck_assert_int_eq(take(1, &parcel, wrap(1, &writer.batch, &parcel)), PARCEL_MALFORMED);
}

START_TEST(traces_go_to_the_lead)
{
	begin_batch(1, RECORD_SHADOW_FLOW);
	hub_order(hub, &writer.batch, now_ns);
	ck_assert(ordered.server == 0 && ordered.plane == 1);
	((struct roll_call *)begin_batch(1, RECORD_ROLL))->serving = 2;
	hub_order(hub, &writer.batch, now_ns);
	for (unsigned plane = 0; plane < 2; plane++) {
		begin_batch(plane, RECORD_SHADOW_FLOW);
		hub_order(hub, &writer.batch, now_ns);
		ck_assert(ordered.server == plane && ordered.plane == plane);
	}
	begin_batch(1, RECORD_WATCH);
	hub_order(hub, &writer.batch, now_ns);
	ck_assert_uint_eq(ordered.server, 0);
}

START_TEST(counts_are_summed_over_the_servers)
{
	static const uint64_t steps[][3] = {{0, 5, 5}, {1, 7, 12}, {0, 6, 13}, {1, 0, 6}};

	for (unsigned i = 0; i < ARRAY_SIZE(steps); i++) {
		now_ns += MS(10);
		*(uint64_t *)begin_batch(0, RECORD_COUNTER_REPORT) = steps[i][1];
		ck_assert(!take(steps[i][0], &parcel, wrap(steps[i][0], &writer.batch, &parcel)));
		ck_assert_uint_eq(hub_next(hub, now_ns + TRUNK_LATE_NS)->records[0], steps[i][2]);
	}
}

START_TEST(flows_and_readings_are_retimed)
{
	struct flow_record record = {.key.version = 4,
	                             .first_ns = 100,
	                             .last_ns = 200,
	                             .made_ns = 300,
	                             .n_hops = 2,
	                             .n_bursts = 2,
	                             .bursts = {{40, 60, 7, 1, 0}, {150, 200, 8, 1, 0}}};
	uint32_t word = 0;

	batch_writer_init(&writer, (struct batch_sink){0}, scenario->topology, 0, 1);
	feed_put_flow(&writer, &record);
	feed_put_flow(&writer, &record);
	retime_batch(&writer.batch, -50);
	for (unsigned i = 0; i < 2; i++) {
		ck_assert_int_eq(feed_take_flow(&writer.batch, &word, &record), 1);
		ck_assert(record.first_ns == 50 && record.last_ns == 150 && record.made_ns == 250);
		ck_assert(record.bursts[0].start_ns == 1 && record.bursts[0].end_ns == 10);
		ck_assert(record.bursts[1].start_ns == 100 && record.bursts[1].bytes == 8);
	}

	struct port_reading *reading = begin_batch(0, RECORD_READING);

	*reading = (struct port_reading){.time_ns = 70, .interval_ns = 9};
	retime_batch(&writer.batch, 5);
	ck_assert(reading->time_ns == 75 && reading->interval_ns == 9);
	ck_assert_uint_eq(retime(0, 5), 0);
}

/* Whatever the carrier does and however the clocks drift, a time is never put later than it was. */
START_TEST(no_parcel_is_admitted_twice_or_stale)
{
	enum {
		N = 4000
	};
	static struct envelope sent[N];
	static uint64_t true_ns[N];
	struct random random = {_i};
	struct trunk near, far;
	uint64_t ahead_ns = random_next(&random) >> 8, admitted = 0;
	double drift = (random_unit(&random) - 0.5) / 1000;
	int latest = -1;

	trunk_init(&near, scenario->topology, scenario->planes, 1, 1);
	trunk_init(&far, scenario->topology, scenario->planes, 1, 2);
	for (int i = 0; i < N; i++, now_ns += MS(1 + random_below(&random, 40))) {
		uint64_t far_ns = ahead_ns + (uint64_t)((double)now_ns * (1 + drift));
		int chosen = random_below(&random, 4) ? i : (int)random_below(&random, i + 1);

		if (i % 500 == 499)
			trunk_init(&far, scenario->topology, scenario->planes, 1, i);
		trunk_admit(&far, CHANNEL_MAIN, &parcel,
		            trunk_wrap(&near, CHANNEL_MAIN, NULL, &parcel, now_ns), far_ns);
		trunk_wrap(&far, CHANNEL_MAIN, NULL, &parcel, far_ns);
		sent[i] = parcel.envelope;
		true_ns[i] = now_ns;
		now_ns += MS(random_below(&random, 5));
		parcel.envelope = sent[chosen];
		if (trunk_admit(&near, CHANNEL_MAIN, &parcel, sizeof(parcel.envelope), now_ns))
			continue;
		ck_assert(chosen > latest && now_ns - true_ns[chosen] < TRUNK_LATE_NS);
		ck_assert_uint_le(true_ns[chosen] - parcel.envelope.sent_ns, MS(5));
		latest = chosen;
		admitted++;
	}
	ck_assert_uint_gt(admitted, N / 2);
}

START_TEST(damaged_parcels_are_refused_or_harmless)
{
	struct random random = {1};
	unsigned refused = 0;

	for (unsigned i = 0; i < 20000; i++, now_ns += MS(20)) {
		size_t bytes = wrap_stream(i % 2, &parcel);

		for (unsigned n = random_below(&random, 3); n > 0; n--)
			((uint8_t *)&parcel)[random_below(&random, bytes)] = random_next(&random);
		refused +=
			take(i % 2, &parcel, bytes - (i % 7 ? 0 : random_below(&random, bytes))) >=
			PARCEL_FOREIGN;
		hub_tick(hub, now_ns);
		for (const struct batch *batch; (batch = hub_next(hub, now_ns));)
			ck_assert(batch->header.plane < scenario->n_planes &&
			          !batch_check(batch, batch_bytes(batch), scenario->topology));
	}
	ck_assert_uint_gt(refused, 2000);
}

/* The second server is given every answer and copy of the first's probes. */
START_TEST(probe_ids_do_not_match_across_servers)
{
	struct rig *first = rig_new(rig_scenario("{'fabric': {'servers': 2}}"));
	struct mailbox unread = {0};
	struct prober *second =
		prober_new(first->topology, &first->scenario->planes[1],
	                   (struct prober_sinks){mailbox_sink(&unread), mailbox_sink(&unread)},
	                   first->scenario->seed, first->now_ns);
	struct collector *collector = collector_new(
		first->topology, &first->scenario->planes[1],
		(struct collector_sinks){mailbox_sink(&unread), mailbox_sink(&unread)}, 1,
		first->now_ns);
	struct collector_report copies;
	struct prober_report answers;

	for (unsigned i = 0; i < 50; i++) {
		struct prober *own = first->prober;

		rig_send(first);
		first->prober = second;
		for (unsigned j = 0; j < first->n_probes; j++)
			fabric_send(first->fabric, first->plane, first->probes[j].bytes,
			            first->probes[j].length, first->now_ns);
		first->prober = own;
	}
	prober_tick(second, first->now_ns);
	rig_take_latest(&unread, RECORD_PROBER_REPORT, &answers, sizeof(answers));
	ck_assert(answers.port.received > 0 &&
	          answers.port.drops[DROP_NOT_PROBE] == answers.port.received);
	for (unsigned i = 0; i < first->n_copies; i++)
		collector_receive(collector, &(const uint8_t *){first->copies[i].bytes},
		                  &first->copies[i].length, 1, first->now_ns);
	collector_tick(collector, first->now_ns);
	rig_take_latest(&unread, RECORD_COLLECTOR_REPORT, &copies, sizeof(copies));
	ck_assert(first->n_copies > 0 && copies.copies == 0);
	collector_free(collector);
	prober_free(second);
	mailbox_fini(&unread);
	rig_free(first);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, evidence_leaves_in_the_order_of_sending);
	tcase_add_test(tests, a_lagging_trunk_must_catch_up_well);
	tcase_add_test(tests, a_second_run_waits_for_the_first_to_fall_silent);
	tcase_add_test(tests, another_list_of_servers_is_refused);
	tcase_add_test(tests, traces_go_to_the_lead);
	tcase_add_test(tests, counts_are_summed_over_the_servers);
	tcase_add_test(tests, flows_and_readings_are_retimed);
	tcase_add_loop_test(tests, no_parcel_is_admitted_twice_or_stale, 0, 20);
	tcase_add_test(tests, damaged_parcels_are_refused_or_harmless);
	tcase_add_test(tests, probe_ids_do_not_match_across_servers);
}
