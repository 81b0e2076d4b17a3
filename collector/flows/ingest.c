#include "collector/flows/ingest.h"

#include <stdlib.h>

#include "collector/flows/totals.h"
#include "common/flows/places.h"
#include "common/telemetry/reassembly.h"
#include "common/wire/mirror.h"

struct ingest {
	struct meter *meter;
	const struct topology *topology;
	struct reassembly *reassembly;
	struct telemetry *telemetry;
	struct cache *totals;
	struct telemetry_sink also;
	struct ingest_counters counters;
};

static struct meter_source source_of(const struct telemetry_traffic *traffic)
{
	static const enum flow_feed feeds[] = {[TELEMETRY_SFLOW5] = FEED_SFLOW,
	                                       [TELEMETRY_IPFIX] = FEED_IPFIX,
	                                       [TELEMETRY_NETFLOW9] = FEED_NETFLOW};
	uint32_t port = traffic->egress ? traffic->out_index : traffic->in_index;

	return (struct meter_source){.feed = feeds[traffic->origin->format],
	                             .exporter = traffic->origin->exporter,
	                             .port = port ? port : NONE,
	                             .rate = traffic->sampling_rate,
	                             .egress = traffic->egress};
}

static enum drop add_header(struct meter *meter, const struct telemetry_traffic *traffic,
                            const struct meter_source *source)
{
	struct cursor header = traffic->header;
	struct ethernet ethernet = {.vlan = NO_VLAN};
	enum drop drop = observed_skip_link(&header, traffic->header_layer, &ethernet);

	return drop ? drop
	            : meter_add_packet(meter, &header, ethernet.type, source,
	                               traffic->origin->arrival.now_ns);
}

static enum drop add_export(struct ingest *ingest, const struct telemetry_traffic *traffic,
                            const struct meter_source *source)
{
	const struct observed *observed = &traffic->observed;
	struct ip_header ip = {.source = observed->source.bytes,
	                       .destination = observed->destination.bytes,
	                       .version = observed->source.version,
	                       .protocol = observed->protocol};
	struct meter_export export = {.packets = traffic->packets, .bytes = traffic->bytes};

	if (observed->undecoded)
		return observed->undecoded;
	if (!ip.version || ip.version != observed->destination.version)
		return DROP_NOT_IP;
	dissect_key(&export.key, &ip, observed->has_ports,
	            (uint32_t)observed->source_port << 16 | observed->destination_port);
	if (traffic->cumulative)
		totals_subtract(ingest->totals, traffic, &export, &ingest->counters.losses);
	meter_add_export(ingest->meter, &export, source, traffic->origin->arrival.now_ns);
	return DROP_NONE;
}

/* Drop notices are not sampled at a known rate, so they are no measure of traffic. */
static void add_traffic(void *context, const struct telemetry_traffic *traffic)
{
	struct ingest *ingest = context;
	struct meter_source source = source_of(traffic);

	if (ingest->also.traffic)
		ingest->also.traffic(ingest->also.context, traffic);
	if (traffic->kind == TRAFFIC_DROP)
		return;
	ingest->counters.skipped[traffic->header.left && traffic->packets <= 1
	                                 ? add_header(ingest->meter, traffic, &source)
	                                 : add_export(ingest, traffic, &source)]++;
}

static void share_counters(void *context, const struct telemetry_counters *counters)
{
	struct ingest *ingest = context;

	if (ingest->also.counters)
		ingest->also.counters(ingest->also.context, counters);
}

struct ingest *ingest_new(struct meter *meter, const struct topology *topology)
{
	return ingest_new_within(
		meter, topology,
		&(struct ingest_limits){TELEMETRY_LIMITS, REASSEMBLY_PACKETS, TOTALS_DEFAULT});
}

struct ingest *ingest_new_within(struct meter *meter, const struct topology *topology,
                                 const struct ingest_limits *limits)
{
	struct ingest *ingest = calloc(1, sizeof(*ingest));
	struct telemetry_sink sink = {add_traffic, share_counters, ingest};

	if (!ingest)
		return NULL;
	ingest->meter = meter;
	ingest->topology = topology;
	ingest->reassembly = reassembly_new(limits->fragmented_packets, &ingest->counters.losses);
	ingest->telemetry = telemetry_new(&limits->telemetry, &sink, &ingest->counters.losses);
	ingest->totals = totals_new(limits->totals);
	if (ingest->reassembly && ingest->telemetry && ingest->totals)
		return ingest;
	ingest_free(ingest);
	return NULL;
}

void ingest_free(struct ingest *ingest)
{
	if (!ingest)
		return;
	reassembly_free(ingest->reassembly);
	telemetry_free(ingest->telemetry);
	cache_free(ingest->totals);
	free(ingest);
}

static enum drop add_copy(struct ingest *ingest, const struct ip_header *outer,
                          struct cursor *cursor, uint64_t now_ns)
{
	static const struct mirror_profile automatic;
	struct meter_source source = {.feed = FEED_MIRROR,
	                              .exporter = ip_address_of(outer->version, outer->source)};
	uint32_t node = flow_find_switch(ingest->topology, &source.exporter);
	struct mirror mirror;
	struct ethernet ethernet;
	enum drop drop = mirror_read(
		cursor, node == NONE ? &automatic : &ingest->topology->nodes[node].mirror, &mirror);

	if (!drop)
		drop = mirror_read_link_layer(cursor, &mirror, &ethernet);
	if (drop)
		return drop;
	source.stream = mirror.session;
	source.port = mirror.has_index ? mirror.index : NONE;
	source.sequence = mirror.sequence;
	source.egress = mirror.egress;
	mirror_clock_ns(&mirror, &source.clock_ns);
	return meter_add_packet(ingest->meter, cursor, ethernet.type, &source, now_ns);
}

/* A mirror copy stands for the packet inside it. Any other packet is traffic, telemetry too. */
static enum drop sort_packet(struct ingest *ingest, const uint8_t *bytes, size_t length,
                             uint16_t ether_type, uint64_t now_ns)
{
	static const struct meter_source direct = {.feed = FEED_DIRECT, .port = NONE};
	struct cursor payload = cursor_over(bytes, length);
	struct ip_header ip;
	bool readable = packet_read_ip(&payload, ether_type, &ip) == DROP_NONE;
	bool gre = readable && ip.protocol == IPPROTO_GRE;
	bool udp = readable && ip.protocol == IPPROTO_UDP;
	bool fragment = (gre || udp) && ip.later_fragment + ip.more_fragments;
	enum drop held = fragment ? reassembly_add(ingest->reassembly, bytes, &payload, &ip, now_ns)
	                          : DROP_NONE;

	if (gre) {
		enum drop drop = held ? DROP_NONE : add_copy(ingest, &ip, &payload, now_ns);

		if (drop != DROP_GRE_UNSUPPORTED || fragment)
			return drop;
	} else if (udp && !held && telemetry_may_follow_udp(&payload)) {
		telemetry_read_packet(ingest->telemetry, &ip, payload, now_ns, 0);
	}
	cursor_start(&payload, bytes, length);
	return meter_add_packet(ingest->meter, &payload, ether_type, &direct, now_ns);
}

void ingest_bytes(struct ingest *ingest, const uint8_t *bytes, size_t length, uint16_t ether_type,
                  uint64_t now_ns)
{
	ingest->counters.skipped[sort_packet(ingest, bytes, length, ether_type, now_ns)]++;
}

bool ingest_datagram(struct ingest *ingest, const struct telemetry_arrival *arrival,
                     struct cursor payload, size_t sent_bytes)
{
	return telemetry_read(ingest->telemetry, arrival, payload, sent_bytes);
}

void ingest_set_topology(struct ingest *ingest, const struct topology *topology)
{
	ingest->topology = topology;
}

void ingest_share(struct ingest *ingest, const struct telemetry_sink *also)
{
	ingest->also = *also;
}

void ingest_expire(struct ingest *ingest, uint64_t now_ns)
{
	reassembly_expire(ingest->reassembly, now_ns);
	telemetry_expire(ingest->telemetry, now_ns);
}

const struct ingest_counters *ingest_counters(const struct ingest *ingest)
{
	return &ingest->counters;
}

uint32_t ingest_sets_waiting(const struct ingest *ingest)
{
	return telemetry_sets_waiting(ingest->telemetry);
}
