#include "tests/bench/rehearsal.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/service/log.h"
#include "lab/clos.h"
#include "tests/bench/measure.h"

#define STEP_NS (2 * NS_PER_MS)
#define UNPACED_RATE 100000000
#define UNPACED_TIMEOUT_NS (50 * NS_PER_MS) /* so that the ring of probes in flight never fills */
#define TEACHING_S_MAX 30
#define SETTLED_GROWTH 0.02 /* of the plan, in a second */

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
	uint8_t reset[ETHERNET_MIN_BYTES];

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

	if (outcomes)
		rehearsal->totals.outcomes += batch->header.count;
	if (outcomes && rehearsal->on_outcomes)
		rehearsal->on_outcomes(rehearsal->context, batch);
	return rehearsal->detached ? 0 : sink.send(sink.context, batch, bytes);
}

static void add_tally(struct rehearsal *rehearsal, const struct tally *tally)
{
	rehearsal->totals.passed += tally->passed;
	if (!rehearsal->detached && !rehearsal->covered[tally->segment]) {
		rehearsal->covered[tally->segment] = true;
		rehearsal->totals.links_covered++;
	}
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
			add_tally(rehearsal, (const struct tally *)records + i);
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
	rehearsal->covered = calloc(topology->n_segments, sizeof(*rehearsal->covered));
	measure_require(rehearsal->fabric && rehearsal->covered, "the fabric fits in memory");
}

void rehearsal_init(struct rehearsal *rehearsal, bool unpaced)
{
	struct batch_sink peer = {send_between_cores, rehearsal};
	struct batch_sink localizer = {send_to_localizer, rehearsal};
	struct plane *plane = &rehearsal->plane;
	struct mac mac = {{2}};

	*rehearsal = (struct rehearsal){.now_ns = STEP_NS};
	build_fabric(rehearsal);

	uint32_t ordinary_rate = plane->rate;

	if (unpaced) {
		plane->rate = plane->max_per_nic = plane->max_per_switch = UNPACED_RATE;
		plane->max_rate =
			UNPACED_RATE + 1; /* a port that loses everything gets no retries */
		plane->timeout_ns = UNPACED_TIMEOUT_NS;
	}
	rehearsal->prober =
		prober_new(rehearsal->topology, plane, (struct prober_sinks){peer, localizer}, 1,
	                   rehearsal->now_ns);
	rehearsal->collector =
		collector_new(rehearsal->topology, plane, (struct collector_sinks){peer, localizer},
	                      1, rehearsal->now_ns);
	measure_require(rehearsal->prober && rehearsal->collector, "the cores fit in memory");
	prober_set_port(rehearsal->prober, PORT_READY, &mac, &mac);
	/* The pacer has its rate by now. Learning goes on at the ordinary one. */
	plane->rate = ordinary_rate;
}

void rehearsal_fini(struct rehearsal *rehearsal)
{
	mailbox_fini(&rehearsal->to_prober);
	mailbox_fini(&rehearsal->to_collector);
	collector_free(rehearsal->collector);
	prober_free(rehearsal->prober);
	fabric_free(rehearsal->fabric);
	free(rehearsal->covered);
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

static bool try_probe(struct rehearsal *rehearsal)
{
	uint8_t frame[ETHERNET_BYTES + SMALL_PROBE_BYTES];
	uint16_t length;

	if (!prober_send(rehearsal->prober, rehearsal->now_ns, (uint8_t *[]){frame}, &length, 1))
		return false;
	fabric_send(rehearsal->fabric, &rehearsal->fabric_plane, frame, length, rehearsal->now_ns);
	return true;
}

void rehearsal_probe(struct rehearsal *rehearsal)
{
	for (uint64_t end_ns = rehearsal->now_ns + NS_PER_S; !try_probe(rehearsal);) {
		measure_require(rehearsal->now_ns < end_ns, "the prober sends");
		advance(rehearsal);
	}
}

static void probe_for_a_second(struct rehearsal *rehearsal)
{
	for (uint64_t step = 0; step < NS_PER_S / STEP_NS; step++) {
		advance(rehearsal);
		for (uint64_t i = 0; i < rehearsal->plane.rate * STEP_NS / NS_PER_S; i++)
			try_probe(rehearsal);
	}
}

void rehearsal_teach(struct rehearsal *rehearsal)
{
	const struct rehearsal_totals *totals = &rehearsal->totals;
	/* No probe is addressed to the collector, so the two links of its cable stay out. */
	uint32_t n_links = rehearsal->topology->n_links - 2;

	for (unsigned second = 1; second <= TEACHING_S_MAX; second++) {
		double before = (double)totals->prober.plan_flows;

		probe_for_a_second(rehearsal);
		log_info("learning, second %u: %u of %u links covered by %" PRIu64 " flows", second,
		         totals->links_covered, n_links, totals->prober.plan_flows);
		if (totals->links_covered >= n_links &&
		    (double)totals->prober.plan_flows < before * (1 + SETTLED_GROWTH))
			break;
	}
	measure_require(totals->links_covered >= n_links, "the plan covers every link");
	rehearsal_settle(rehearsal);
}

void rehearsal_settle(struct rehearsal *rehearsal)
{
	uint64_t end_ns = rehearsal->now_ns + rehearsal->plane.timeout_ns + NS_PER_S / 4;

	while (rehearsal->now_ns < end_ns)
		advance(rehearsal);
}
