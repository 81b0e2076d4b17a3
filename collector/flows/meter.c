#include "collector/flows/meter.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/flows/account.h"
#include "collector/flows/summary.h"
#include "common/base/intmap.h"
#include "common/base/random.h"

/* Observations wait in a short queue while the memory that they need is fetched. */
#define QUEUE_LENGTH 16
#define RECENT_MIN 64
#define RECENT_MAX (1U << 26)

struct observation {
	struct dissection packet;
	struct vantage vantage;
	uint64_t hash, name;
	uint32_t rate;
};

struct meter {
	struct meter_config config;
	struct flow_table table;
	struct recent recent;
	struct intmap exporter_by_hash;
	struct ip_address *exporters;
	uint32_t n_exporters;
	uint32_t sweep_at;
	uint64_t n_queued, n_named, n_done;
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
	meter->exporters = calloc(METER_EXPORTERS_MAX, sizeof(*meter->exporters));
	if (meter->exporters && !flow_table_init(&meter->table, config->flows, config->seed) &&
	    !recent_init(&meter->recent,
	                 round_up_pow2(CLAMP(config->recent, RECENT_MIN, RECENT_MAX))) &&
	    !intmap_init(&meter->exporter_by_hash, METER_EXPORTERS_MAX))
		return meter;
	meter_free(meter);
	errno = ENOMEM;
	return NULL;
}

void meter_free(struct meter *meter)
{
	if (!meter)
		return;
	flow_table_fini(&meter->table);
	recent_fini(&meter->recent);
	intmap_fini(&meter->exporter_by_hash);
	free(meter->exporters);
	free(meter);
}

static void report(struct meter *meter, struct flow *flow, enum flow_ending ending, uint64_t now_ns)
{
	struct flow_record record;

	if (!flow->feeds)
		return;
	summary_write(&meter->table, flow, meter->exporters, &record);
	record.ending = ending;
	record.made_ns = now_ns;
	if (!meter->config.dialect.trimmed_dscps)
		record.known &= ~(1U << COUNT_TRIMMED);
	meter->config.emit(meter->config.context, &record);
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

	if (!flow->feeds)
		flow->first_ns = flow->last_ns = vantage->now_ns;
	else if (!flow_is_whole(flow) && flow_feed_is_whole(vantage->feed))
		memset(flow->counts, 0, sizeof(flow->counts)); /* counting replaces estimating */
	flow->first_ns = MIN_OF(flow->first_ns, vantage->now_ns);
	flow->last_ns = MAX_OF(flow->last_ns, vantage->now_ns);
	flow->feeds |= 1U << vantage->feed;
	meter->counters.observations++;
	if (hop) {
		hop->port = vantage->port;
	} else {
		flow->path_cut = true;
		meter->counters.hops_refused++;
	}
	return hop;
}

static void add_estimate(struct flow *flow, struct hop *hop, uint32_t rate, uint64_t packets,
                         uint64_t bytes)
{
	flow->samples += flow->samples < UINT32_MAX;
	flow->unscaled |= rate == 0;
	if (hop) {
		hop->packets += packets * MAX_OF(rate, 1);
		hop->bytes += bytes * MAX_OF(rate, 1);
	}
}

static void account(struct meter *meter, const struct observation *seen)
{
	const struct dissection *packet = &seen->packet;
	const struct vantage *vantage = &seen->vantage;
	struct flow *flow = find_or_add(meter, &packet->key, seen->hash, vantage->now_ns);
	struct hop *hop = visit(meter, flow, vantage, packet->rank);

	if (!flow_feed_is_whole(vantage->feed)) {
		add_estimate(flow, hop, seen->rate, 1, packet->bytes);
		account_sample(flow, packet, MAX_OF(seen->rate, 1));
		return;
	}

	struct flow_copy copy = {packet, vantage, hop, &meter->recent,
	                         recent_see(&meter->recent, seen->name, random_mix(packet->print),
	                                    account_point(vantage->hop_id, vantage->port),
	                                    vantage->now_ns)};

	if (hop)
		hop->packets++;
	meter->counters.copies_merged += !copy.match.is_new;
	account_copy(flow, &copy);
}

/* It runs a packet behind, because reading a key just after it was written stalls the CPU. */
static void name_queued(struct meter *meter)
{
	if (meter->n_named == meter->n_queued)
		return;

	struct observation *seen = &meter->queue[meter->n_named++ % QUEUE_LENGTH];
	const struct rdma_header *rdma = &seen->packet.rdma;

	seen->hash = flow_table_hash(&meter->table, &seen->packet.key);
	seen->name = random_mix(seen->hash + (account_is_numbered(rdma)
	                                              ? (uint64_t)rdma->role << 32 | rdma->psn
	                                              : random_mix(seen->packet.print)));
	__builtin_prefetch(&meter->table.slots[seen->hash & meter->table.mask]);
	__builtin_prefetch(recent_bucket(&meter->recent, seen->name), 1);
}

static void drain(struct meter *meter)
{
	name_queued(meter);
	while (meter->n_done < meter->n_queued)
		account(meter, &meter->queue[meter->n_done++ % QUEUE_LENGTH]);
}

PREFETCHER prefetch_flow(const struct meter *meter, const struct observation *seen)
{
	uint32_t at = seen->hash;
	const char *flow = (const char *)flow_table_candidate(&meter->table, seen->hash, &at);
	size_t bytes = seen->packet.key.transport == FLOW_PLAIN
	                       ? offsetof(struct flow, counts[COUNT_GOODPUT_BYTES])
	                       : offsetof(struct flow, underlay);

	for (size_t offset = 0; flow && offset < bytes + CACHE_LINE_BYTES - 1;
	     offset += CACHE_LINE_BYTES)
		__builtin_prefetch(flow + offset, 1);
}

static uint32_t find_exporter(struct meter *meter, const struct ip_address *address)
{
	uint64_t words[2];

	memcpy(words, address->bytes, sizeof(words));

	uint64_t hash =
		random_mix(random_mix(words[0] ^ meter->config.seed) + words[1]) + address->version;
	uint32_t index = intmap_get(&meter->exporter_by_hash, hash);

	if (index != NONE || meter->n_exporters == METER_EXPORTERS_MAX)
		return index;
	intmap_add(&meter->exporter_by_hash, hash, meter->n_exporters);
	meter->exporters[meter->n_exporters] = *address;
	return meter->n_exporters++;
}

/* A switch that mirrors a packet again with another TTL has seen it at another hop. */
static bool locate(struct meter *meter, const struct meter_source *source, uint32_t rank,
                   uint64_t now_ns, struct vantage *vantage)
{
	*vantage = (struct vantage){.now_ns = now_ns,
	                            .port = source->port,
	                            .clock_ns = source->clock_ns,
	                            .mirror_sequence = source->sequence,
	                            .feed = source->feed,
	                            .egress = source->egress};
	if (source->feed == FEED_DIRECT)
		return true;

	uint64_t exporter = find_exporter(meter, &source->exporter);
	uint64_t place = exporter << 32 | (source->feed == FEED_MIRROR ? rank : 0) << 4 |
	                 source->feed << 1 | source->egress;

	meter->counters.exporters_refused += exporter == NONE;
	vantage->exporter = exporter;
	vantage->hop_id = random_mix(random_mix(place) + source->stream);
	return exporter != NONE;
}

enum drop meter_add_packet(struct meter *meter, const struct cursor *packet, uint16_t ether_type,
                           const struct meter_source *source, uint64_t now_ns)
{
	struct observation *seen = &meter->queue[meter->n_queued % QUEUE_LENGTH];

	enum drop drop = dissect(packet, ether_type, &meter->config.dialect, &seen->packet);

	if (drop || !locate(meter, source, seen->packet.rank, now_ns, &seen->vantage))
		return drop;
	seen->rate = source->rate;
	name_queued(meter);
	meter->n_queued++;
	prefetch_flow(meter, &meter->queue[(meter->n_queued + QUEUE_LENGTH / 2) % QUEUE_LENGTH]);
	if (meter->n_queued - meter->n_done == QUEUE_LENGTH)
		account(meter, &meter->queue[meter->n_done++ % QUEUE_LENGTH]);
	return DROP_NONE;
}

void meter_add_export(struct meter *meter, const struct meter_export *export,
                      const struct meter_source *source, uint64_t now_ns)
{

	struct vantage vantage;

	if (!locate(meter, source, 0, now_ns, &vantage))
		return;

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
	counters.live = meter->table.n_live;
	return counters;
}
