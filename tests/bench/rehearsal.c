#include "tests/bench/rehearsal.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/service/log.h"
#include "lab/clos.h"
#include "tests/bench/measure.h"
#include "tests/bench/tutor.h"

#define STEP_NS (2 * NS_PER_MS)
#define TEACHING_S 4

static const struct clos shape = {.planes = 1,
                                  .pods = 32,
                                  .leaves = 64,
                                  .spines = 64,
                                  .cores = 64,
                                  .parallel = 1,
                                  .hosts = 64,
                                  .rails = 8};

static void deliver(void *context, const struct plane *plane, uint32_t nic, const uint8_t *frame,
                    size_t length, uint64_t at_ns)
{
	struct rehearsal *rehearsal = context;
	uint8_t reset[PROBE_RESET_MAX];

	if (nic == plane->prober_nic) {
		prober_receive(rehearsal->prober, frame, length, at_ns, reset);
		return;
	}
	collector_receive(rehearsal->collector, &frame, &(uint16_t){length}, 1, rehearsal->now_ns);
	if (rehearsal->on_copy)
		rehearsal->on_copy(rehearsal->context, frame, length);
}

static int send_between_cores(void *context, const struct batch *batch, size_t bytes)
{
	struct rehearsal *rehearsal = context;
	bool outcomes = batch->header.type == RECORD_OUTCOME;
	struct batch_sink sink =
		mailbox_sink(outcomes ? &rehearsal->to_collector : &rehearsal->to_prober);

	if (outcomes && rehearsal->tutor) {
		tutor_answer(rehearsal->tutor, batch, rehearsal->prober, rehearsal->now_ns);
		return 0;
	}
	if (outcomes && rehearsal->on_outcomes)
		rehearsal->on_outcomes(rehearsal->context, batch);
	return rehearsal->detached ? 0 : sink.send(sink.context, batch, bytes);
}

static void add_stream(struct rehearsal_totals *totals, const struct stream_record *stream)
{
	totals->copies_due += stream->due[0] + stream->due[1];
	totals->copies_missed += stream->missed[0] + stream->missed[1];
}

static int send_to_localizer(void *context, const struct batch *batch, size_t bytes)
{
	struct rehearsal *rehearsal = context;
	const void *records = batch->records;

	(void)bytes;
	for (uint32_t i = 0; i < batch->header.count; i++) {
		if (batch->header.type == RECORD_TALLY)
			rehearsal->totals.passed += ((const struct tally *)records)[i].passed;
		else if (batch->header.type == RECORD_STREAM)
			add_stream(&rehearsal->totals, (const struct stream_record *)records + i);
		else if (batch->header.type == RECORD_PROBER_REPORT)
			rehearsal->totals.prober = ((const struct prober_report *)records)[i];
		else if (batch->header.type == RECORD_COLLECTOR_REPORT)
			rehearsal->totals.collector = ((const struct collector_report *)records)[i];
	}
	return 0;
}

struct topology *rehearsal_topology(struct plane *plane)
{
	struct error error;
	json_t *document = clos_topology(&shape, &error);
	struct topology *topology =
		document ? topology_from_json(document, ADDRESSES_REQUIRED, &error) : NULL;

	json_decref(document);
	measure_require(topology, "the topology loads");

	uint32_t server = topology_find_node(topology, "probe");

	plane_init(plane, topology, 0, topology_find_nic(topology, server, "probe0"),
	           topology_find_nic(topology, server, "mirror0"));
	plane->n_dscps = 1;
	return topology;
}

static void build_fabric(struct rehearsal *rehearsal)
{
	struct topology *topology = rehearsal_topology(&rehearsal->plane);

	rehearsal->topology = topology;
	rehearsal->fabric_plane = rehearsal->plane;
	rehearsal->plane.mtu = SMALL_PROBE_BYTES;
	rehearsal->fabric = fabric_new(topology, &(struct fabric_settings){.hash_inner = true},
	                               (struct fabric_sink){deliver, rehearsal}, 1);
	measure_require(rehearsal->fabric, "the fabric fits in memory");
}

void rehearsal_init(struct rehearsal *rehearsal)
{
	struct batch_sink peer = {send_between_cores, rehearsal};
	struct batch_sink localizer = {send_to_localizer, rehearsal};
	struct plane *plane = &rehearsal->plane;
	struct mac mac = {{2}};

	*rehearsal = (struct rehearsal){.now_ns = STEP_NS};
	build_fabric(rehearsal);

	rehearsal->prober =
		prober_new(rehearsal->topology, plane, (struct prober_sinks){peer, localizer}, 1,
	                   rehearsal->now_ns);
	rehearsal->collector =
		collector_new(rehearsal->topology, plane, (struct collector_sinks){peer, localizer},
	                      1, rehearsal->now_ns);
	measure_require(rehearsal->prober && rehearsal->collector, "the cores fit in memory");
	prober_set_port(rehearsal->prober, PORT_READY, &mac, &mac);
}

void rehearsal_fini(struct rehearsal *rehearsal)
{
	mailbox_fini(&rehearsal->to_prober);
	mailbox_fini(&rehearsal->to_collector);
	collector_free(rehearsal->collector);
	prober_free(rehearsal->prober);
	fabric_free(rehearsal->fabric);
	topology_free(rehearsal->topology);
}

static void advance(struct rehearsal *rehearsal)
{
	const struct batch *batch;

	rehearsal->now_ns += STEP_NS;
	while ((batch = mailbox_take(&rehearsal->to_prober)))
		prober_handle(rehearsal->prober, batch, rehearsal->now_ns);
	prober_tick(rehearsal->prober, rehearsal->now_ns);
	collector_tick(rehearsal->collector, rehearsal->now_ns);
	while ((batch = mailbox_take(&rehearsal->to_collector)))
		collector_handle(rehearsal->collector, batch, rehearsal->now_ns);
}

static unsigned try_probes(struct rehearsal *rehearsal, unsigned max, uint8_t *frame,
                           uint16_t *lengths)
{
	uint8_t *frames[PROBER_BURST_MAX];

	for (unsigned i = 0; i < max; i++)
		frames[i] = frame;
	return prober_send(rehearsal->prober, rehearsal->now_ns, frames, lengths, max);
}

void rehearsal_probe(struct rehearsal *rehearsal)
{
	uint8_t frame[ETHERNET_BYTES + SMALL_PROBE_BYTES];
	uint16_t length;

	for (uint64_t end_ns = rehearsal->now_ns + NS_PER_S;
	     !try_probes(rehearsal, 1, frame, &length);) {
		measure_require(rehearsal->now_ns < end_ns, "the prober sends");
		advance(rehearsal);
	}
	fabric_send(rehearsal->fabric, &rehearsal->fabric_plane, frame, length, rehearsal->now_ns);
}

/* The tutor needs no frames, so they overwrite each other. */
static void probe_for_a_second(struct rehearsal *rehearsal)
{
	uint8_t frame[ETHERNET_BYTES + SMALL_PROBE_BYTES];
	uint16_t lengths[PROBER_BURST_MAX];

	for (uint64_t step = 0; step < NS_PER_S / STEP_NS; step++) {
		advance(rehearsal);
		while (try_probes(rehearsal, PROBER_BURST_MAX, frame, lengths) >
		       PROBER_BURST_MAX / 2)
			continue;
	}
}

void rehearsal_teach(struct rehearsal *rehearsal)
{
	rehearsal->tutor = tutor_new(rehearsal->topology, &rehearsal->plane);
	for (unsigned second = 1; second <= TEACHING_S; second++) {
		probe_for_a_second(rehearsal);
		log_info("learning, second %u: %" PRIu64 " flows", second,
		         rehearsal->totals.prober.plan_flows);
	}
	rehearsal_settle(rehearsal);
	tutor_free(rehearsal->tutor);
	rehearsal->tutor = NULL;
}

void rehearsal_settle(struct rehearsal *rehearsal)
{
	uint64_t end_ns = rehearsal->now_ns + rehearsal->plane.timeout_ns + NS_PER_S / 4;

	while (rehearsal->now_ns < end_ns)
		advance(rehearsal);
}
