#include "tests/unit/rig.h"

#define PROBES 100

/* The probes of a rig, their copies and their outcomes, to be played to one collector or many. */
struct recording {
	struct rig *rig;
	struct batch outcomes;
};

struct playback {
	struct collector *collector;
	struct mailbox to_prober, to_localizer;
	uint64_t now_ns;

	struct path_record paths[PROBES];
	unsigned n_paths, n_lost;
	uint64_t passes;
	struct collector_report report;
};

static struct outcome *outcomes_of(struct recording *recording)
{
	return (struct outcome *)recording->outcomes.records;
}

static void record(struct recording *recording, const char *scenario)
{
	struct rig *rig = rig_new(rig_scenario(scenario));
	struct batch_header *header = &recording->outcomes.header;

	*recording = (struct recording){.rig = rig, .outcomes.header.type = RECORD_OUTCOME};
	for (unsigned sent = 0; sent < PROBES;)
		sent += rig_run(rig, 1);
	rig_settle(rig);
	for (const struct batch *batch; (batch = mailbox_take(&rig->to_collector));) {
		memcpy(outcomes_of(recording) + header->count, batch->records,
		       batch->header.count * sizeof(struct outcome));
		header->count += batch->header.count;
	}
	header->count = PROBES;
}

static void start(struct playback *playback, const struct rig *rig)
{
	*playback = (struct playback){.now_ns = SCENARIO_START_NS};
	playback->collector =
		collector_new(rig->topology, rig->plane,
	                      (struct collector_sinks){mailbox_sink(&playback->to_prober),
	                                               mailbox_sink(&playback->to_localizer)},
	                      1, playback->now_ns);
	ck_assert_ptr_nonnull(playback->collector);
}

static void receive(struct playback *playback, const uint8_t *frame, uint16_t length)
{
	collector_receive(playback->collector, &frame, &length, 1, playback->now_ns);
}

static void receive_all(struct playback *playback, const struct rig *rig)
{
	for (unsigned i = 0; i < rig->n_copies; i++)
		receive(playback, rig->copies[i].bytes, rig->copies[i].length);
}

static void wait_until(struct playback *playback, uint64_t until_ns)
{
	while (playback->now_ns < until_ns)
		collector_tick(playback->collector, playback->now_ns += RIG_STEP_NS);
}

static void read_batch(struct playback *playback, const struct batch *batch)
{
	const void *records = batch->records;

	for (uint32_t i = 0; i < batch->header.count; i++) {
		if (batch->header.type == RECORD_TALLY)
			playback->passes += ((const struct tally *)records)[i].passed;
		else if (batch->header.type == RECORD_PATH)
			playback->n_lost +=
				((const struct path_record *)records)[i].reason == PATH_LOST;
		else if (batch->header.type == RECORD_COLLECTOR_REPORT)
			playback->report = ((const struct collector_report *)records)[i];
	}
}

/* Hands over the outcomes, gathers all that the collector says, and frees it. */
static void finish(struct playback *playback, const struct recording *recording)
{
	const struct batch *batch;

	wait_until(playback, recording->rig->now_ns);
	collector_handle(playback->collector, &recording->outcomes, playback->now_ns);
	wait_until(playback, playback->now_ns + NS_PER_S / 10);
	while ((batch = mailbox_take(&playback->to_localizer)))
		read_batch(playback, batch);
	while ((batch = mailbox_take(&playback->to_prober))) {
		ck_assert_uint_le(playback->n_paths + batch->header.count, PROBES);
		memcpy(playback->paths + playback->n_paths, batch->records,
		       batch->header.count * sizeof(struct path_record));
		playback->n_paths += batch->header.count;
	}
	collector_free(playback->collector);
	mailbox_fini(&playback->to_prober);
	mailbox_fini(&playback->to_localizer);
}

static void play(struct playback *playback, const struct recording *recording)
{
	start(playback, recording->rig);
	receive_all(playback, recording->rig);
	finish(playback, recording);
}

static void assert_same_paths(const struct playback *a, const struct playback *b)
{
	ck_assert_uint_gt(a->n_paths, PROBES / 2);
	ck_assert_uint_eq(a->n_paths, b->n_paths);
	ck_assert_uint_eq(a->passes, b->passes);
	for (unsigned i = 0; i < a->n_paths; i++) {
		const struct path *path = &a->paths[i].path;

		ck_assert_uint_eq(path->n_hops, b->paths[i].path.n_hops);
		ck_assert_mem_eq(path->hops, b->paths[i].path.hops,
		                 path->n_hops * sizeof(struct hop));
		ck_assert_uint_eq(a->paths[i].seen, b->paths[i].seen);
	}
}

static void assert_round_trip(const struct rig *rig, const struct path_record *record)
{
	const struct topology *topology = rig->topology;
	uint32_t server = topology->nics[rig->plane->prober_nic].host, at = server;
	bool reached = record->probe.key.nic == NONE;

	for (const struct hop *hop = record->path.hops;
	     hop < record->path.hops + record->path.n_hops; at = hop++->to) {
		ck_assert_uint_ne(hop->segment, NONE);

		const struct link *link =
			&topology->links[topology_segment_links(topology, hop->segment).first];

		ck_assert(link->from == at && link->to == hop->to);
		reached |= link->nic == record->probe.key.nic;
	}
	ck_assert(reached && at == server);
}

static const char *const mirrors[] = {
	"{}",
	"{'switches': [{'match': '*', 'mirror': 'erspan1', 'snap_bytes': 128}]}",
	"{'switches': [{'match': 'spine*', 'mirror': 'erspan3', 'egress': true}]}",
	"{'switches': [{'match': 'leaf*', 'mirror': 'nvidia'}]}",
	"{'switches': [{'match': 'core*', 'mirror': 'gre'}]}",
};

START_TEST(copies_in_any_order_join_to_the_same_path)
{
	static struct recording recording;
	static struct playback in_order, shuffled;
	struct random random = {_i};

	record(&recording, mirrors[_i]);
	play(&in_order, &recording);
	for (unsigned i = 0; i < in_order.n_paths; i++)
		if (in_order.paths[i].probe.variant.ip_bytes <= SMALL_PROBE_BYTES)
			assert_round_trip(recording.rig, &in_order.paths[i]);
	for (unsigned round = 0; round < 5; round++) {
		struct rig_frame *copies = recording.rig->copies;

		for (unsigned i = recording.rig->n_copies; i > 1; i--) {
			struct rig_frame *other = &copies[random_below(&random, i)], kept = *other;

			*other = copies[i - 1];
			copies[i - 1] = kept;
		}
		play(&shuffled, &recording);
		assert_same_paths(&in_order, &shuffled);
	}
	rig_free(recording.rig);
}
END_TEST

START_TEST(a_copy_from_an_unknown_address_is_counted_and_ignored)
{
	static struct recording recording;
	static struct playback plain, mixed;

	record(&recording, "{}");
	play(&plain, &recording);
	start(&mixed, recording.rig);
	for (unsigned i = 0; i < recording.rig->n_copies; i++) {
		struct rig_frame foreign = recording.rig->copies[i];

		store_be32(foreign.bytes + ETHERNET_BYTES + 12, 0xc0000201);
		receive(&mixed, foreign.bytes, foreign.length);
	}
	receive_all(&mixed, recording.rig);
	finish(&mixed, &recording);
	ck_assert_uint_eq(mixed.report.port.drops[DROP_UNKNOWN_EXPORTER], recording.rig->n_copies);
	ck_assert_uint_eq(mixed.report.copies, recording.rig->n_copies);
	assert_same_paths(&plain, &mixed);
	rig_free(recording.rig);
}
END_TEST

START_TEST(garbage_is_counted_and_loses_no_probe)
{
	static struct recording recording;
	static struct playback playback;
	const struct collector_report *report = &playback.report;
	struct random random = {_i};
	unsigned frames = 20000;

	record(&recording, mirrors[_i]);
	start(&playback, recording.rig);
	for (unsigned i = 0; i < frames; i++) {
		uint16_t length;
		uint8_t *bytes = rig_garble(&recording.rig->copies[i % recording.rig->n_copies],
		                            i % 5 == 0, &random, &length);

		receive(&playback, bytes, length);
		free(bytes);
	}
	finish(&playback, &recording);
	ck_assert_uint_eq(report->port.received, frames);
	/* These two count copies that could be read. */
	ck_assert_uint_eq(rig_total_drops(&report->port) - report->port.drops[DROP_COPY_DAMAGED] -
	                          report->port.drops[DROP_TOO_MANY_COPIES] + report->copies,
	                  frames);
	ck_assert_uint_gt(report->copies, 0);
	ck_assert_uint_eq(playback.n_lost, 0);
	rig_free(recording.rig);
}
END_TEST

enum mishap {
	NO_MISHAP,
	OWN_DROP,
	STALL,
	PROBER_DROP,
	MISHAPS
};

START_TEST(own_drops_void_the_evidence)
{
	static struct recording recording;
	static struct playback playback;

	record(&recording, "{}");
	for (unsigned i = 0; i < PROBES; i++)
		outcomes_of(&recording)[i].result = _i == PROBER_DROP ? RESULT_VOID : RESULT_LOST;
	start(&playback, recording.rig);
	receive_all(&playback, recording.rig);
	if (_i == OWN_DROP)
		collector_void(playback.collector, recording.rig->now_ns);
	else if (_i == STALL)
		playback.now_ns = recording.rig->now_ns - RIG_STEP_NS;
	finish(&playback, &recording);
	ck_assert_uint_eq(playback.n_lost, _i == NO_MISHAP ? PROBES : 0);
	ck_assert_uint_eq(playback.report.results[RESULT_VOID], PROBES - playback.n_lost);
	ck_assert_int_eq(playback.passes > 0, _i == NO_MISHAP);
	ck_assert_uint_eq(playback.report.port.own_drops, _i == OWN_DROP || _i == STALL);
	rig_free(recording.rig);
}
END_TEST

START_TEST(missing_copies_are_no_loss)
{
	static struct recording recording;
	static struct playback playback;

	record(&recording, "{'switches': [{'match': '*', 'copy_loss': 0.5}]}");
	play(&playback, &recording);
	ck_assert_uint_eq(playback.report.results[RESULT_ANSWERED], PROBES);
	ck_assert_uint_eq(playback.n_lost, 0);
	rig_free(recording.rig);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, copies_in_any_order_join_to_the_same_path, 0,
	                    ARRAY_SIZE(mirrors));
	tcase_add_test(tests, a_copy_from_an_unknown_address_is_counted_and_ignored);
	tcase_add_loop_test(tests, garbage_is_counted_and_loses_no_probe, 0, ARRAY_SIZE(mirrors));
	tcase_add_loop_test(tests, own_drops_void_the_evidence, 0, MISHAPS);
	tcase_add_test(tests, missing_copies_are_no_loss);
}
