/* A crew is given all that one collector is given, and must write the same batches. */
#include "collector/daemon/crew.h"

#include "common/service/clock.h"
#include "tests/unit/rig.h"

#define STEPS 2500
#define OVERFLOW_STEP 1500

struct side {
	struct collector *collector;
	struct mailbox to_prober, to_localizer;
};

struct pair {
	struct rig *rig;
	struct side alone, crewed;
	struct crew *crew;
	unsigned reasons; /* a bit for each that a path was reported for */
	struct collector_report report;
};

static const struct {
	const char *scenario;
	enum path_reason shows;
} cases[] = {
	{"{'faults': [{'at': 'leaf1:swp1', 'start_s': 0.7}, {'at': 'leaf2:swp1', 'effect': "
         "'corrupt', 'share': 0.3, 'start_s': 0.7}]}",
         PATH_LOST},
	{"{'switches': [{'match': '*', 'mirror': 'erspan3', 'copy_loss': 0.05}], 'faults': [{'at': "
         "'leaf3:swp2', 'effect': 'delay', 'delay_ms': 2, 'start_s': 0.7}]}",
         PATH_SLOW},
	{"{'switches': [{'match': 'leaf*', 'mirror': 'erspan1'}, {'match': 'core*', 'egress': "
         "true}], 'faults': [{'at': 'spine2:swp1', 'effect': 'loop', 'start_s': 0.7}]}",
         PATH_LOOPED},
};

/* The one that is alone also teaches the prober. */
static int teach(void *context, const struct batch *batch, size_t bytes)
{
	struct pair *pair = context;
	struct batch_sink kept = mailbox_sink(&pair->alone.to_prober);

	prober_handle(pair->rig->prober, batch, pair->rig->now_ns);
	return kept.send(kept.context, batch, bytes);
}

static void start_side(struct side *side, const struct rig *rig, struct batch_sink prober)
{
	struct collector_sinks sinks = {prober, mailbox_sink(&side->to_localizer)};

	side->collector = collector_new(rig->topology, rig->plane, sinks, 1, rig->now_ns);
	ck_assert_ptr_nonnull(side->collector);
}

static void pass_copies(struct pair *pair)
{
	struct rig *rig = pair->rig;
	const uint8_t *frames[COLLECTOR_BURST_MAX];
	uint16_t lengths[COLLECTOR_BURST_MAX];
	unsigned count = 0;

	for (unsigned i = 0; i < rig->n_copies; i++) {
		frames[count] = rig->copies[i].bytes;
		lengths[count++] = i % 97 == 5 ? 40 : rig->copies[i].length;
		if (count < COLLECTOR_BURST_MAX && i + 1 < rig->n_copies)
			continue;
		collector_receive(pair->alone.collector, frames, lengths, count, rig->now_ns);
		crew_receive(pair->crew, frames, lengths, count, rig->now_ns);
		count = 0;
	}
	rig->n_copies = 0;
}

static void take_step(struct pair *pair, bool overflow)
{
	struct rig *rig = pair->rig;
	const struct batch *batch;

	fabric_advance(rig->fabric, rig->now_ns);
	rig_run(rig, 1);
	pass_copies(pair);

	struct collector_turn turn = {rig->now_ns, overflow ? rig->now_ns : 0, overflow,
	                              PORT_READY};

	do {
		batch = mailbox_take(&rig->to_collector);
		crew_turn(pair->crew, &turn, batch);
		collector_turn(pair->alone.collector, &turn);
		if (batch)
			collector_handle(pair->alone.collector, batch, rig->now_ns);
		turn.void_ns = turn.missed = 0;
	} while (batch);
}

static void assert_same_batches(struct pair *pair, struct mailbox *alone, struct mailbox *crewed)
{
	ck_assert_uint_gt(alone->used, 0);
	for (const struct batch *batch; (batch = mailbox_take(alone));) {
		const struct batch *twin = mailbox_take(crewed);
		const struct path_record *paths = (const void *)batch->records;

		ck_assert_msg(twin && batch_bytes(twin) == batch_bytes(batch) &&
		                      memcmp(twin, batch, batch_bytes(batch)) == 0,
		              "batch %u, of type %u, differs", batch->header.sequence,
		              batch->header.type);
		if (batch->header.type == RECORD_COLLECTOR_REPORT)
			memcpy(&pair->report, batch->records, sizeof(pair->report));
		for (uint32_t i = 0; batch->header.type == RECORD_PATH && i < batch->header.count;
		     i++)
			pair->reasons |= 1U << paths[i].reason;
	}
	ck_assert_ptr_null(mailbox_take(crewed));
	mailbox_fini(alone);
	mailbox_fini(crewed);
}

START_TEST(workers_write_the_same_batches_as_one_thread)
{
	struct pair pair = {.rig = rig_new(rig_scenario(cases[_i].scenario))};
	struct rig *rig = pair.rig;
	struct crew_settings settings = {
		.topology = rig->topology, .plane = rig->plane, .n_workers = _i == 2 ? 4 : 2};

	for (unsigned i = 0; i < rig->scenario->n_defects; i++)
		fabric_add_defect(rig->fabric, &rig->scenario->defects[i]);
	start_side(&pair.alone, rig, (struct batch_sink){teach, &pair});
	start_side(&pair.crewed, rig, mailbox_sink(&pair.crewed.to_prober));
	pair.crew = crew_new(pair.crewed.collector, &settings);
	ck_assert_ptr_nonnull(pair.crew);
	for (unsigned step = 0; step < STEPS; step++)
		take_step(&pair, step == OVERFLOW_STEP || step == OVERFLOW_STEP + 5);
	crew_free(pair.crew);
	assert_same_batches(&pair, &pair.alone.to_prober, &pair.crewed.to_prober);
	assert_same_batches(&pair, &pair.alone.to_localizer, &pair.crewed.to_localizer);
	ck_assert(pair.reasons >> cases[_i].shows & 1);
	ck_assert(pair.report.copies_shed && pair.report.probes_shed);
	ck_assert_uint_gt(pair.report.results[RESULT_ANSWERED], 500);
	collector_free(pair.alone.collector);
	collector_free(pair.crewed.collector);
	rig_free(rig);
}
END_TEST

/* The judge is held up in its sink, so that every ring fills and the caller has to wait. */
static int dawdle(void *context, const struct batch *batch, size_t bytes)
{
	(void)bytes;
	if (batch->header.sequence == 0)
		clock_sleep_ns(NS_PER_S / 10);
	if (batch->header.type == RECORD_COLLECTOR_REPORT)
		memcpy(context, batch->records, sizeof(struct collector_report));
	return 0;
}

START_TEST(full_rings_lose_nothing)
{
	static struct batch outcomes = {.header = {.type = RECORD_OUTCOME, .count = 800}};
	struct rig *rig = rig_new(rig_scenario("{}"));
	struct collector_report report = {0};
	struct batch_sink sink = {dawdle, &report};
	struct collector *collector = collector_new(
		rig->topology, rig->plane, (struct collector_sinks){sink, sink}, 1, rig->now_ns);
	struct crew *crew = crew_new(collector, &(struct crew_settings){.topology = rig->topology,
	                                                                .plane = rig->plane,
	                                                                .n_workers = 2});
	unsigned rounds = 200, frames = 20;

	rig_run(rig, 10);
	for (uint32_t i = 0; i < outcomes.header.count; i++)
		((struct outcome *)outcomes.records)[i] =
			(struct outcome){.id = i, .result = RESULT_VOID};
	for (unsigned round = 0; round < rounds; round++) {
		for (unsigned i = 0; i < frames; i++)
			crew_receive(crew, (const uint8_t *[]){rig->copies[i].bytes},
			             &rig->copies[i].length, 1, rig->now_ns);
		crew_turn(crew, &(struct collector_turn){.now_ns = rig->now_ns += RIG_STEP_NS},
		          &outcomes);
	}
	crew_turn(crew,
	          &(struct collector_turn){.now_ns = rig->now_ns + COLLECTOR_REPORT_INTERVAL_NS},
	          NULL);
	crew_free(crew);
	ck_assert_uint_eq(report.copies, (uint64_t)rounds * frames);
	ck_assert_uint_eq(report.results[RESULT_VOID], (uint64_t)rounds * outcomes.header.count);
	collector_free(collector);
	rig_free(rig);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, workers_write_the_same_batches_as_one_thread, 0,
	                    ARRAY_SIZE(cases));
	tcase_add_test(tests, full_rings_lose_nothing);
}
