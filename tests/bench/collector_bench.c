/*
 * Writes a simulated fabric's mirror copies to a capture, replays it without end through net_pcap,
 * and prints the millions of copies a second that the collector's round joins into tallies.
 */
#include <inttypes.h>
#include <pcap.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/daemon/round.h"
#include "common/port/eal.h"
#include "common/service/clock.h"
#include "common/service/log.h"
#include "tests/bench/measure.h"
#include "tests/bench/rehearsal.h"

/* scripts/benches/collector gives the peer the same buffers. */
#define FRAMES_MIN 1000000
#define BUFFERS 1048575
#define BUFFER_BYTES 256
#define BATCHES_MAX 1024
/* A flow has settled after three answers. */
#define WARMING_PASSES 3

struct replay {
	struct rehearsal rehearsal;
	struct port *port;
	pcap_dumper_t *capture;
	uint32_t n_frames, n_probes, n_outcomes, n_batches;
	uint32_t frames_through_probe[FRAMES_MIN];
	uint32_t frames_through_batch[BATCHES_MAX];
	struct batch batches[BATCHES_MAX];

	uint64_t received, handled; /* frames and batches, over all passes */
	uint64_t probes_retired, frames_retired;
};

static void record_copy(void *context, const uint8_t *frame, size_t length)
{
	struct replay *replay = context;

	measure_require(length <= BUFFER_BYTES, "each copy fits a buffer");
	pcap_dump((u_char *)replay->capture, &(struct pcap_pkthdr){.caplen = length, .len = length},
	          frame);
	replay->n_frames++;
}

static void record_outcomes(void *context, const struct batch *batch)
{
	struct replay *replay = context;

	measure_require(replay->n_batches < BATCHES_MAX, "the outcomes fit");

	struct batch *kept = &replay->batches[replay->n_batches];

	*kept = *batch;
	/* A replay drops nothing, so a stall is no reason to take the short cut of a void probe. */
	for (uint32_t i = 0; i < batch->header.count; i++)
		((struct outcome *)kept->records)[i].sent_ns = INT64_MAX;
	replay->n_outcomes += batch->header.count;
	replay->frames_through_batch[replay->n_batches++] =
		replay->frames_through_probe[replay->n_outcomes - 1];
}

static void record(struct replay *replay, const char *path)
{
	struct rehearsal *rehearsal = &replay->rehearsal;
	pcap_t *format = pcap_open_dead(DLT_EN10MB, BUFFER_BYTES);

	replay->capture = format ? pcap_dump_open(format, path) : NULL;
	measure_require(replay->capture, "the capture can be created");
	rehearsal->on_copy = record_copy;
	rehearsal->on_outcomes = record_outcomes;
	rehearsal->context = replay;
	while (replay->n_frames < FRAMES_MIN && replay->n_probes < FRAMES_MIN) {
		rehearsal_probe(rehearsal);
		replay->frames_through_probe[replay->n_probes++] = replay->n_frames;
	}
	rehearsal_settle(rehearsal);
	measure_require(pcap_dump_flush(replay->capture) == 0, "the capture fits the disk");
	measure_require(replay->n_outcomes == replay->n_probes, "every probe has an outcome");
	pcap_dump_close(replay->capture);
	pcap_close(format);
	log_info("replaying %u copies of %u probes", replay->n_frames, replay->n_probes);
}

/*
 * Outcomes follow their copies by half a pass. By then the copies have left the nearest caches, as
 * in service, and the ids are still retired before they come round again.
 */
static const struct batch *due_batch(struct replay *replay)
{
	uint64_t pass = replay->handled / replay->n_batches;
	uint32_t index = replay->handled % replay->n_batches;
	uint64_t frames = pass * replay->n_frames + replay->frames_through_batch[index];

	if (replay->received < frames + replay->n_frames / 2)
		return NULL;
	replay->handled++;
	replay->frames_retired = frames;
	replay->probes_retired += replay->batches[index].header.count;
	return &replay->batches[index];
}

static unsigned take_turn(void *context)
{
	struct replay *replay = context;
	struct staff staff = {.collector = replay->rehearsal.collector};
	unsigned received = collector_round(&staff, replay->port, due_batch(replay));

	replay->received += received;
	return received;
}

static void verify(struct replay *replay, const struct rehearsal_totals *before)
{
	const struct rehearsal_totals *after = &replay->rehearsal.totals;

	collector_tick(replay->rehearsal.collector, clock_now_ns() + NS_PER_S);
	log_info("%" PRIu64 " copies retired, %" PRIu64 " expected by their paths, %" PRIu64
	         " missed",
	         replay->frames_retired, after->copies_due - before->copies_due,
	         after->copies_missed - before->copies_missed);
	measure_require(after->collector.copies - before->collector.copies == replay->received,
	                "every frame was decoded as a copy");
	measure_require(replay->frames_retired &&
	                        replay->received - replay->frames_retired < replay->n_frames,
	                "outcomes kept up with copies");
	measure_require(after->collector.results[RESULT_ANSWERED] ==
	                        before->collector.results[RESULT_ANSWERED] + replay->probes_retired,
	                "every probe was judged");
	measure_require(after->copies_missed == before->copies_missed &&
	                        after->copies_due - before->copies_due == replay->frames_retired,
	                "every copy was joined to its probe");
	/* A path has a link into each switch, one back to the prober, and perhaps one to a host. */
	measure_require(after->passed - before->passed >=
	                        replay->frames_retired + replay->probes_retired,
	                "every hop was tallied");
}

int main(int argc, char **argv)
{
	static struct replay replay;
	char device[PATH_MAX];
	struct port_config pcap_port = {.device = device,
	                                .kind = PORT_VIRTUAL,
	                                .n_buffers = BUFFERS,
	                                .buffer_bytes = BUFFER_BYTES};

	measure_require(argc == 2, "the one argument is the capture to write");
	snprintf(device, sizeof(device), "net_pcap0,rx_pcap=%s,infinite_rx=1", argv[1]);
	rehearsal_init(&replay.rehearsal);
	rehearsal_teach(&replay.rehearsal);
	record(&replay, argv[1]);
	replay.rehearsal.detached = true;
	replay.port = measure_open_port(&pcap_port);
	log_info("a capture has no gateway, so expect a warning about it");

	struct rehearsal_totals before = replay.rehearsal.totals;

	while (replay.received < (uint64_t)WARMING_PASSES * replay.n_frames)
		take_turn(&replay);

	double mpps = measure_mpps(take_turn, &replay);

	verify(&replay, &before);
	printf("%.3f\n", mpps);
	port_close(replay.port);
	eal_stop();
	rehearsal_fini(&replay.rehearsal);
	return 0;
}
