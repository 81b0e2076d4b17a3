#include "collector/flows/meter.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/flows/account.h"
#include "collector/flows/gaps.h"
#include "collector/flows/pairing.h"
#include "collector/flows/summary.h"
#include "common/base/random.h"

/* Observations wait in a short queue while the memory that they need is fetched. */
#define QUEUE_LENGTH 32
#define GAPS_MIN 65536
#define RECENT_MIN 64
#define RECENT_MAX (1U << 26)

struct observation {
	struct dissection packet;
	struct vantage vantage;
	uint64_t hash, name, hint;
	uint32_t rate;
};

struct meter {
	struct meter_config config;
	struct flow_table table;
	struct recent recent;
	struct pairing pairing;
	struct gaps gaps;
	struct exporters exporters;
	uint32_t sweep_at;
	uint32_t n_queued;
	struct meter_counters counters;
	struct observation queue[QUEUE_LENGTH];
};

struct meter *meter_new(const struct meter_config *config)
{
	if (config->flows == 0 || config->flows > METER_FLOWS_MAX) {
		errno = EINVAL;
		return NULL;
	}

	struct meter *meter = calloc(1, sizeof(*meter));

	if (!meter)
		return NULL;
	meter->config = *config;
	if (!flow_table_init(&meter->table, config->flows, config->seed) &&
	    !recent_init(&meter->recent,
	                 round_up_pow2(CLAMP(config->recent, RECENT_MIN, RECENT_MAX))) &&
	    !gaps_init(&meter->gaps, &meter->table,
	               config->gaps ? config->gaps : MAX_OF(config->flows / 3, GAPS_MIN)) &&
	    !pairing_init(&meter->pairing, &meter->table) &&
	    !exporters_init(&meter->exporters,
	                    config->exporters ? config->exporters : EXPORTERS_MAX, config->seed))
		return meter;
	meter_free(meter);
	errno = ENOMEM;
	return NULL;
}

void meter_warm(struct meter *meter)
{
	struct flow_table *table = &meter->table;
	struct recent *recent = &meter->recent;
	size_t flows = MIN_OF(table->capacity, METER_WARM_FLOWS), packets = recent->mask + 1UL;

	memset(recent->packets, 0, packets * sizeof(*recent->packets));
	memset(recent->buckets, 0, packets / 2 * sizeof(*recent->buckets));
	memset(table->flows, 0, flows * sizeof(*table->flows));
	memset(table->slots, 0, 2 * flows * sizeof(*table->slots));
	memset(table->hops, 0, flows * sizeof(*table->hops));
}

void meter_free(struct meter *meter)
{
	if (!meter)
		return;
	flow_table_fini(&meter->table);
	recent_fini(&meter->recent);
	gaps_fini(&meter->gaps);
	pairing_fini(&meter->pairing);
	exporters_fini(&meter->exporters);
	free(meter);
}

static void report(struct meter *meter, struct flow *flow, enum flow_ending ending, uint64_t now_ns)
{
	struct flow_record record;

	if (!flow->feeds)
		return;
	summary_write(&meter->table, flow, &meter->exporters, &record);
	if (meter->config.burst_gap_ns)
		gaps_write_bursts(&meter->gaps, flow, &record);
	record.ending = ending;
	record.made_ns = now_ns;
	if (!meter->config.dialect.trimmed_dscps)
		record.known &= ~(1U << COUNT_TRIMMED);
	meter->config.emit(meter->config.context, &record);
	gaps_clear(&meter->gaps, flow);
	summary_reset(&meter->table, flow);
}

static struct flow *find_or_add(struct meter *meter, const struct flow_id *key, uint64_t hash,
                                uint64_t now_ns)
{
	struct flow_table *table = &meter->table;
	struct flow *flow = flow_table_find(table, key, hash);

	if (flow)
		return flow;
	if (table->n_live == table->capacity) {
		flow = flow_table_victim(table);
		report(meter, flow, ENDING_EVICTED, now_ns);
		flow_table_remove(table, flow);
		meter->counters.evicted++;
	}
	return flow_table_add(table, key, hash);
}

/* Notes that the flow was seen there and then. Returns the hop, or NULL if there is no room. */
static struct hop *visit(struct meter *meter, struct flow *flow, const struct vantage *vantage,
                         uint32_t rank)
{
	struct hop *hop = flow_table_hop(&meter->table, flow, vantage, rank);

	if ((flow->tally.packets | flow->samples) >= INTERVAL_COUNT_MAX)
		report(meter, flow, ENDING_INTERVAL, vantage->now_ns);
	if (!flow->feeds) {
		flow->first_ns = flow->last_ns = vantage->now_ns;
	} else if (!flow_is_whole(flow) && flow_feed_is_whole(vantage->feed)) {
		summary_clear_counts(&meter->table, flow); /* counting replaces estimating */
		gaps_clear(&meter->gaps, flow);
	}
	flow->first_ns = MIN_OF(flow->first_ns, vantage->now_ns);
	flow->last_ns = MAX_OF(flow->last_ns, vantage->now_ns);
	flow->feeds |= 1U << vantage->feed;
	meter->counters.observations++;
	if (hop) {
		hop->port = vantage->port;
		hop->exporter = vantage->exporter;
		hop->generation = vantage->generation;
	} else {
		flow->path_cut = true;
		meter->counters.hops_refused++;
	}
	return hop;
}

static void add_estimate(struct flow *flow, struct hop *hop, uint32_t rate, uint64_t packets,
                         uint64_t bytes)
{
	flow->samples++;
	flow->unscaled |= rate == 0;
	if (hop) {
		hop->estimate.packets += packets * MAX_OF(rate, 1);
		hop->estimate.bytes += bytes * MAX_OF(rate, 1);
	}
}

static bool leaves_hint(const struct dissection *packet)
{
	return packet->key.transport == FLOW_ROCE && packet->rdma.role == RDMA_REQUEST;
}

static void pair(struct meter *meter, struct flow *flow, const struct observation *seen)
{
	enum rdma_role role = seen->packet.rdma.role;

	if (leaves_hint(&seen->packet))
		pairing_note_request(&meter->pairing, flow, &seen->packet, seen->hint);
	else if (role == RDMA_ACK || role == RDMA_NAK || role == RDMA_RESPONSE)
		pairing_note_answer(&meter->pairing, flow, &seen->packet);
}

/* Inside a message nothing may be mirrored for long, so only a new message can end a gap. */
static void follow_bursts(struct meter *meter, struct flow *flow, const struct observation *seen)
{
	const struct rdma_header *rdma = &seen->packet.rdma;
	bool whole = flow_feed_is_whole(seen->vantage.feed);

	if (rdma->role == RDMA_OTHER || rdma->role >= RDMA_ACK)
		return;

	bool continues = whole && account_continues_message(flow, rdma);

	if (!flow->feeds && continues)
		gaps_resume(&meter->gaps, flow);
	else if (flow->feeds && whole == flow_is_whole(flow) &&
	         (!whole || (rdma->starts_message && !continues)) &&
	         elapsed_ns(seen->vantage.now_ns, flow->last_ns) >= meter->config.burst_gap_ns)
		gaps_add(&meter->gaps, flow, seen->vantage.now_ns);
}

static void account(struct meter *meter, const struct observation *seen)
{
	const struct dissection *packet = &seen->packet;
	const struct vantage *vantage = &seen->vantage;
	struct flow *flow = find_or_add(meter, &packet->key, seen->hash, vantage->now_ns);

	if (meter->config.burst_gap_ns)
		follow_bursts(meter, flow, seen);

	struct hop *hop = visit(meter, flow, vantage, packet->rank);

	if (!flow_feed_is_whole(vantage->feed)) {
		add_estimate(flow, hop, seen->rate, 1, packet->bytes);
		account_sample(&meter->table, flow, packet);
		return;
	}

	struct flow_copy copy = {packet,
	                         vantage,
	                         hop,
	                         &meter->table,
	                         &meter->recent,
	                         recent_see(&meter->recent, seen->name, random_mix(packet->print),
	                                    account_point(vantage->hop_id, vantage->port),
	                                    vantage->now_ns)};

	if (hop)
		hop->copies++;
	meter->counters.copies_merged += !copy.match.is_new;
	if (copy.match.is_new)
		pair(meter, flow, seen);
	account_copy(flow, &copy);
}

static void name(struct meter *meter, struct observation *seen)
{
	const struct rdma_header *rdma = &seen->packet.rdma;

	seen->hash = flow_table_hash(&meter->table, &seen->packet.key);
	seen->name = random_mix(seen->hash + (account_is_numbered(rdma)
	                                              ? (uint64_t)rdma->role << 32 | rdma->psn
	                                              : random_mix(seen->packet.print)));
	seen->hint = leaves_hint(&seen->packet)
	                     ? pairing_name(&meter->pairing, seen->packet.key.source,
	                                    seen->packet.key.destination, rdma->psn)
	                     : 0;
}

PREFETCHER prefetch_indexes(const struct meter *meter, const struct observation *seen)
{
	__builtin_prefetch(&meter->table.slots[seen->hash & meter->table.mask]);
	__builtin_prefetch(recent_bucket(&meter->recent, seen->name), 1);
	__builtin_prefetch(&meter->pairing.hints[seen->hint & meter->pairing.mask], 1);
}

PREFETCHER prefetch_flow(const struct meter *meter, const struct observation *seen)
{
	uint32_t at = seen->hash;
	const char *flow = (const char *)flow_table_candidate(&meter->table, seen->hash, &at);

	if (!flow)
		return;
	__builtin_prefetch(flow, 1);
	__builtin_prefetch(flow + CACHE_LINE_BYTES, 1);
	if (seen->packet.key.transport == FLOW_PLAIN)
		return;
	__builtin_prefetch(flow + 2 * CACHE_LINE_BYTES, 1);
	__builtin_prefetch(flow + 3 * CACHE_LINE_BYTES, 1);
	if (seen->packet.rdma.role >= RDMA_ACK)
		__builtin_prefetch(
			&meter->table.answers[(const struct flow *)flow - meter->table.flows], 1);
}

/* Each stage takes the whole queue, so that its misses in the cache and the TLB overlap. */
static void drain(struct meter *meter)
{
	struct observation *seen, *end = meter->queue + meter->n_queued;

	for (seen = meter->queue; seen < end; seen++)
		name(meter, seen);
	for (seen = meter->queue; seen < end; seen++)
		prefetch_indexes(meter, seen);
	for (seen = meter->queue; seen < end; seen++)
		prefetch_flow(meter, seen);
	for (seen = meter->queue; seen < end; seen++)
		account(meter, seen);
	meter->n_queued = 0;
}

/* A switch that mirrors a packet again with another TTL has seen it at another hop. */
static void locate(struct meter *meter, const struct meter_source *source, uint32_t rank,
                   uint64_t now_ns, struct vantage *vantage)
{
	*vantage = (struct vantage){.now_ns = now_ns,
	                            .port = source->port,
	                            .clock_ns = source->clock_ns,
	                            .mirror_sequence = source->sequence,
	                            .feed = source->feed,
	                            .egress = source->egress};
	if (source->feed == FEED_DIRECT)
		return;

	struct exporter_number exporter =
		exporters_find(&meter->exporters, &source->exporter, now_ns);
	uint64_t place = (uint64_t)source->stream << 32 |
	                 (source->feed == FEED_MIRROR ? rank : 0) << 4 | source->feed << 1 |
	                 source->egress;

	vantage->exporter = exporter.index;
	vantage->generation = exporter.generation;
	/* The kind of feed decides what a hop holds, so it is no part of what may collide. */
	vantage->hop_id =
		random_mix(exporter.hash ^ place) << 1 | !flow_feed_is_whole(source->feed);
}

enum drop meter_add_packet(struct meter *meter, const struct cursor *packet, uint16_t ether_type,
                           const struct meter_source *source, uint64_t now_ns)
{
	struct observation *seen = &meter->queue[meter->n_queued];
	enum drop drop = dissect(packet, ether_type, &meter->config.dialect, &seen->packet);

	if (drop)
		return drop;
	locate(meter, source, seen->packet.rank, now_ns, &seen->vantage);
	seen->rate = source->rate;
	if (++meter->n_queued == QUEUE_LENGTH)
		drain(meter);
	return DROP_NONE;
}

void meter_add_export(struct meter *meter, const struct meter_export *export,
                      const struct meter_source *source, uint64_t now_ns)
{
	struct vantage vantage;

	locate(meter, source, 0, now_ns, &vantage);

	struct flow *flow = find_or_add(meter, &export->key,
	                                flow_table_hash(&meter->table, &export->key), now_ns);
	struct hop *hop = visit(meter, flow, &vantage, 0);

	add_estimate(flow, hop, source->rate, export->packets, export->bytes);
}

void meter_sweep(struct meter *meter, uint64_t now_ns, uint32_t budget)
{
	struct flow_table *table = &meter->table;

	drain(meter);
	for (budget = MIN_OF(budget, table->n_used); budget; budget--) {
		struct flow *flow = &table->flows[meter->sweep_at];

		meter->sweep_at = (meter->sweep_at + 1) % table->n_used;
		if (!flow->live)
			continue;
		if (elapsed_ns(now_ns, flow->last_ns) >= meter->config.idle_ns) {
			report(meter, flow, ENDING_IDLE, now_ns);
			flow_table_remove(table, flow);
		} else if (elapsed_ns(now_ns, flow->first_ns) >= meter->config.interval_ns) {
			report(meter, flow, ENDING_INTERVAL, now_ns);
		}
	}
}

void meter_flush(struct meter *meter, uint64_t now_ns)
{
	drain(meter);
	for (uint32_t index = 0; index < meter->table.n_used; index++)
		if (meter->table.flows[index].live)
			report(meter, &meter->table.flows[index], ENDING_FLUSH, now_ns);
}

struct meter_counters meter_counters(const struct meter *meter)
{
	struct meter_counters counters = meter->counters;

	counters.forgotten_early = meter->recent.forgotten_early;
	counters.exporters_evicted = meter->exporters.evicted;
	counters.live = meter->table.n_live;
	return counters;
}
