#include "lab/training/taps.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "collector/flows/ingest.h"
#include "common/wire/shadow.h"
#include "lab/sim/exports.h"
#include "lab/sim/frames.h"
#include "lab/training/agenda.h"

#define COLLECTOR_ADDRESS 0xc0000201 /* 192.0.2.1 */
#define SFLOW_PORT 6343
#define IDLE_NS (60 * NS_PER_S)
#define GAPS (1U << 24)               /* only what is used costs memory */
#define COPY_DELAY_NS (5 * NS_PER_US) /* and up to as much again, by the flow */
#define SWEEPS_PER_INTERVAL 5
#define BTH_BYTES 12
#define RETH_BYTES 16
#define ICRC_BYTES 4
#define SNAP_BYTES (ETHERNET_BYTES + IPV4_BYTES + UDP_BYTES + BTH_BYTES + RETH_BYTES)
#define ECN_CAPABLE 2
#define ECN_MARKED 3

enum opcode {
	WRITE_FIRST = 6,
	WRITE_MIDDLE,
	WRITE_LAST,
	WRITE_ONLY = 10,
};

struct taps {
	const struct topology *topology;
	struct taps_settings settings;
	struct taps_observer observer;
	struct training *training;
	struct meter *meter;
	struct ingest *ingest;
	struct agenda agenda;
	struct random random;
	struct {
		uint32_t copies, samples;
	} * sent; /* by switch */
	uint64_t now_ns;
	uint16_t ip_id;
	int error;
};

static uint64_t packets_of(const struct training_message *message)
{
	return (message->bytes + TRAINING_PAYLOAD_BYTES - 1) / TRAINING_PAYLOAD_BYTES;
}

/* The sighting of a message's n-th packet by its first switch. */
static struct sighted sight(struct taps *taps, const struct training_message *message, uint64_t n)
{
	const struct training_flow *flow = message->flow;
	uint64_t last = packets_of(message) - 1;
	double part = n ? (double)n / (double)last : 0;

	return (struct sighted){
		.at_ns = message->start_ns +
	                 (uint64_t)(part * (double)(message->end_ns - message->start_ns)) +
	                 COPY_DELAY_NS,
		.source = taps->topology->nics[flow->source].address,
		.destination = taps->topology->nics[flow->destination].address,
		.qp = flow->qp,
		.psn = message->psn + n,
		.message_bytes = message->bytes,
		.source_port = flow->source_port,
		.ip_id = taps->ip_id++,
		.opcode = n == 0 ? (last ? WRITE_FIRST : WRITE_ONLY)
	                         : (n == last ? WRITE_LAST : WRITE_MIDDLE),
		.marked = random_unit(&taps->random) < message->marked};
}

static void note(struct taps *taps, const struct training_message *message, struct sighted sighted,
                 unsigned hop)
{
	sighted.link = message->flow->links[hop];
	sighted.hop = hop;
	sighted.at_ns += hop * NS_PER_US;
	if (taps->settings.copy_loss > 0 && random_unit(&taps->random) < taps->settings.copy_loss)
		return;
	if (agenda_add(&taps->agenda, &sighted))
		taps->error = -ENOMEM;
}

static void mirror(struct taps *taps, const struct training_message *message, unsigned n_hops)
{
	uint64_t last = message->end_ns == TRAINING_NEVER ? 0 : packets_of(message) - 1;
	uint64_t queued_ns = random_mix(message->flow->qp) % COPY_DELAY_NS;

	for (uint64_t n = message->begun ? last : 0; n <= last; n += MAX_OF(last, 1)) {
		struct sighted sighted = sight(taps, message, n);

		sighted.at_ns += queued_ns;
		for (unsigned hop = 0; hop < n_hops; hop++)
			note(taps, message, sighted, hop);
	}
}

static uint64_t packets_to_skip(struct taps *taps)
{
	return (uint64_t)(log(1 - random_unit(&taps->random)) /
	                  log1p(-1.0 / taps->settings.sflow_rate));
}

static void sample(struct taps *taps, const struct training_message *message, unsigned hop)
{
	uint64_t packets = message->end_ns == TRAINING_NEVER ? 1 : packets_of(message);

	for (uint64_t n = packets_to_skip(taps); n < packets; n += 1 + packets_to_skip(taps)) {
		struct sighted sighted = sight(taps, message, n);

		sighted.sampled = true;
		note(taps, message, sighted, hop);
	}
}

static void take_message(void *context, const struct training_message *message)
{
	struct taps *taps = context;
	/* The last link leads to a host. */
	unsigned n_hops = MIN_OF(message->links_passed, MAX_OF(message->flow->n_links, 1) - 1);

	if (taps->observer.message)
		taps->observer.message(taps->observer.context, message);
	n_hops = taps->settings.whole_path ? n_hops : MIN_OF(n_hops, 1);
	if (taps->settings.mirrors)
		mirror(taps, message, n_hops);
	for (unsigned hop = 0; hop < n_hops && taps->settings.sflow_rate; hop++)
		sample(taps, message, hop);
}

static void take_step(void *context, const struct training_step *step)
{
	const struct taps *taps = context;

	if (taps->observer.step)
		taps->observer.step(taps->observer.context, step);
}

static void take_record(void *context, const struct flow_record *record)
{
	const struct taps *taps = context;

	if (taps->observer.record)
		taps->observer.record(taps->observer.context, record);
}

/* Writes the Ethernet, IP and UDP headers, and returns where the payload goes. */
static uint8_t *write_udp(uint8_t *frame, struct packet_fields ip, uint16_t from_port,
                          uint16_t to_port)
{
	static const struct mac anyone = {{2}};

	ip.protocol = IPPROTO_UDP;
	ip.payload_bytes += UDP_BYTES;

	uint8_t *udp =
		packet_write_ipv4(packet_write_ethernet(frame, &anyone, &anyone, ETHER_IPV4), &ip);

	store_be32(udp, (uint32_t)from_port << 16 | to_port);
	store_be32(udp + 4, (uint32_t)ip.payload_bytes << 16);
	return udp + UDP_BYTES;
}

/* Writes the first SNAP_BYTES of the packet, and returns its whole length. */
static uint32_t write_packet(uint8_t frame[SNAP_BYTES], const struct sighted *sighted)
{
	bool starts = sighted->opcode == WRITE_FIRST || sighted->opcode == WRITE_ONLY;
	bool ends = sighted->opcode >= WRITE_LAST;
	uint32_t payload = ends ? (sighted->message_bytes - 1) % TRAINING_PAYLOAD_BYTES + 1
	                        : TRAINING_PAYLOAD_BYTES;
	uint32_t pad = -payload & 3;
	struct packet_fields ip = {.source = sighted->source,
	                           .destination = sighted->destination,
	                           .payload_bytes = BTH_BYTES + (starts ? RETH_BYTES : 0) +
	                                            payload + pad + ICRC_BYTES,
	                           .ttl = PROBE_TTL - sighted->hop,
	                           .dscp = TRAINING_DSCP,
	                           .ecn = sighted->marked ? ECN_MARKED : ECN_CAPABLE,
	                           .id = sighted->ip_id};
	uint8_t *bth = write_udp(frame, ip, sighted->source_port, ROCE_PORT);

	memset(bth, 0, BTH_BYTES + RETH_BYTES);
	store_be32(bth, (uint32_t)sighted->opcode << 24 | pad << 20 | UINT16_MAX);
	store_be32(bth + 4, sighted->qp);
	store_be32(bth + 8, sighted->psn & ((1U << ROCE_PSN_BITS) - 1));
	store_be32(bth + BTH_BYTES + RETH_BYTES - 4, starts ? sighted->message_bytes : 0);
	return bth - frame + ip.payload_bytes;
}

static size_t write_export(struct taps *taps, const struct sighted *sighted, uint8_t *frame)
{
	const struct fabric *fabric = training_fabric(taps->training);
	struct far_end at = fabric->wiring.far_ends[sighted->link];
	uint32_t address = taps->topology->nodes[at.node].address,
		 index = fabric->links[at.port].index;
	uint8_t packet[SNAP_BYTES];
	uint32_t length = write_packet(packet, sighted);

	if (!sighted->sampled)
		return frames_write_copy(
			frame,
			&(struct copy_fields){.format = MIRROR_ERSPAN2,
		                              .source = address,
		                              .destination = COLLECTOR_ADDRESS,
		                              .sequence = ++taps->sent[at.node].copies,
		                              .index = index,
		                              .truncated = length > SNAP_BYTES},
			packet, MIN_OF(length, SNAP_BYTES));

	size_t headers = ETHERNET_BYTES + IPV4_BYTES + UDP_BYTES;
	struct export_agent agent = {.address = address,
	                             .sequence = ++taps->sent[at.node].samples,
	                             .uptime_ms = sighted->at_ns / NS_PER_MS};
	struct export_packet sampled = {packet, MIN_OF(length, SNAP_BYTES), length, index,
	                                taps->settings.sflow_rate};
	struct packet_fields ip = {.source = address,
	                           .destination = COLLECTOR_ADDRESS,
	                           .payload_bytes =
	                                   export_sflow_packet(frame + headers, &agent, &sampled),
	                           .ttl = PROBE_TTL};

	write_udp(frame, ip, SFLOW_PORT, SFLOW_PORT);
	return headers + ip.payload_bytes;
}

static void export(void *context, const struct sighted *sighted)
{
	struct taps *taps = context;
	uint8_t frame[EXPORT_BYTES_MAX];
	size_t length = write_export(taps, sighted, frame);

	if (taps->observer.frame)
		taps->observer.frame(taps->observer.context, frame, length, sighted->at_ns);
	ingest_bytes(taps->ingest, frame + ETHERNET_BYTES, length - ETHERNET_BYTES, ETHER_IPV4,
	             sighted->at_ns);
}

struct taps *taps_new(const struct topology *topology, const struct training_settings *model,
                      const struct taps_settings *settings, struct taps_observer observer)
{
	struct taps *taps = calloc(1, sizeof(*taps));

	if (!taps)
		return NULL;
	*taps = (struct taps){.topology = topology,
	                      .settings = *settings,
	                      .observer = observer,
	                      .random = {random_mix(settings->seed + 1)},
	                      .sent = calloc(topology->n_switches + 1, sizeof(*taps->sent))};
	if (!settings->interval_ns)
		taps->settings.interval_ns = NS_PER_S;
	taps->training = training_new(topology, model,
	                              (struct training_observer){take_message, take_step, taps});
	taps->meter = meter_new(&(struct meter_config){
		.flows = settings->max_flows ? settings->max_flows : METER_FLOWS_DEFAULT,
		.recent = METER_RECENT_DEFAULT,
		.interval_ns = taps->settings.interval_ns,
		.idle_ns = IDLE_NS,
		.burst_gap_ns = FLOW_BURST_GAP_NS,
		.gaps = GAPS,
		.seed = settings->seed,
		.emit = take_record,
		.context = taps});
	taps->ingest = taps->meter ? ingest_new(taps->meter, NULL) : NULL;
	if (taps->sent && taps->training && taps->ingest)
		return taps;
	taps_free(taps);
	return NULL;
}

void taps_free(struct taps *taps)
{
	if (!taps)
		return;
	ingest_free(taps->ingest);
	meter_free(taps->meter);
	training_free(taps->training);
	agenda_fini(&taps->agenda);
	free(taps->sent);
	free(taps);
}

struct training *taps_training(struct taps *taps)
{
	return taps->training;
}

static void tick(struct taps *taps)
{
	uint64_t ticks = MAX_OF(taps->settings.interval_ns / SWEEPS_PER_INTERVAL / TAPS_TICK_NS, 1);

	meter_sweep(taps->meter, taps->now_ns, meter_counters(taps->meter).live / ticks + 1);
	if (taps->observer.tick)
		taps->observer.tick(taps->observer.context, taps->now_ns);
}

int taps_run_until(struct taps *taps, uint64_t until_ns)
{
	while (taps->now_ns + AGENDA_SLOT_NS <= until_ns && !taps->error) {
		taps->now_ns += AGENDA_SLOT_NS;
		training_run_until(taps->training, taps->now_ns);
		if (agenda_take(&taps->agenda, export, taps))
			taps->error = -ENOMEM;
		if (taps->now_ns % TAPS_TICK_NS == 0)
			tick(taps);
	}
	return taps->error;
}

void taps_flush(struct taps *taps)
{
	meter_flush(taps->meter, taps->now_ns);
}
