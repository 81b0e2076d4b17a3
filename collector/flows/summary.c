#include "collector/flows/summary.h"

#define BIT(count) (1U << (count))

static uint32_t known_counts(const struct flow *flow)
{
	static const uint32_t by_transport[] = {
		[FLOW_PLAIN] = BIT(COUNT_GOODPUT_BYTES) - 1,
		[FLOW_ROCE] = BIT(FLOW_COUNTS) - 1 - BIT(COUNT_ECN_ECHOES) - BIT(COUNT_TRIM_NAKS),
		[FLOW_UET] = BIT(FLOW_COUNTS) - 1 - BIT(COUNT_CNPS) - BIT(COUNT_ACKED_MESSAGES)};

	if (!flow->has_headers)
		return BIT(COUNT_PACKETS) | BIT(COUNT_BYTES);
	return by_transport[flow->key.transport] &
	       (flow_is_whole(flow) ? UINT32_MAX : BIT(COUNT_MESSAGE_BYTES) - 1);
}

/* Every exporter estimates the same packets, so they are not added up: the fullest view counts. */
static void estimate(const struct flow_table *table, const struct flow *flow,
                     struct flow_record *record)
{
	record->estimated_packets = record->estimated_bytes = 0;
	for (const struct hop *hop = &flow->hop; hop; hop = flow_table_next_hop(table, hop)) {
		if (flow_feed_is_whole(hop->feed) || (hop->packets == 0 && hop->bytes == 0) ||
		    hop->packets < record->estimated_packets)
			continue;
		record->estimated_packets = hop->packets;
		record->estimated_bytes = hop->bytes;
		record->feed = hop->feed;
	}
}

/* The shares of marks, NAKs and the like come from all exporters' samples. */
static void scale_to_estimate(struct flow_record *record)
{
	uint64_t *counts = record->counts, sampled = counts[COUNT_PACKETS];
	double scale = sampled ? (double)record->estimated_packets / (double)sampled : 0;

	for (unsigned count = 0; count < FLOW_COUNTS; count++)
		counts[count] = MIN_OF((double)counts[count] * scale + 0.5, 0x1p63);
	counts[COUNT_PACKETS] = record->estimated_packets;
	counts[COUNT_BYTES] = record->estimated_bytes;
}

static unsigned sort_hops(const struct flow_table *table, const struct flow *flow,
                          const struct hop *sorted[FLOW_HOPS_MAX])
{
	unsigned n_hops = 0;

	for (const struct hop *hop = &flow->hop; hop; hop = flow_table_next_hop(table, hop)) {
		if (hop->feed == FEED_DIRECT || hop->packets == 0)
			continue;

		unsigned at = n_hops++;

		/* With one TTL, a packet leaves one switch before it enters the next. */
		for (; at && 2 * sorted[at - 1]->rank + sorted[at - 1]->egress <
		                     2 * hop->rank + hop->egress;
		     at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = hop;
	}
	return n_hops;
}

static void write_path(const struct flow_table *table, const struct flow *flow,
                       const struct ip_address *exporters, struct flow_record *record)
{
	const struct hop *sorted[FLOW_HOPS_MAX], *origin = NULL;
	enum hop_clock first_hops_clock = HOP_UNTIMED;

	record->n_hops = sort_hops(table, flow, sorted);
	for (unsigned i = 0; i < record->n_hops; i++)
		first_hops_clock = MAX_OF(first_hops_clock, (enum hop_clock)sorted[i]->clock);
	for (unsigned i = 0; i < record->n_hops; i++) {
		const struct hop *hop = sorted[i];
		enum hop_clock clock = hop == &flow->hop ? first_hops_clock : hop->clock;

		if (clock && !origin)
			origin = hop;
		record->hops[i] = (struct flow_hop){
			.exporter = exporters[hop->exporter],
			.packets = hop->packets,
			.port = hop->port,
			.delay_ns = clock ? (int32_t)(hop->delay_ns - origin->delay_ns) : 0,
			.feed = hop->feed,
			.clock = clock ? MAX_OF(clock, (enum hop_clock)origin->clock) : HOP_UNTIMED,
			.ttl = hop->rank >> RANK_TTL_SHIFT,
			.egress = hop->egress};
	}
}

void summary_write(const struct flow_table *table, const struct flow *flow,
                   const struct ip_address *exporters, struct flow_record *record)
{
	record->key = flow->key;
	record->underlay = flow->underlay;
	record->first_ns = flow->first_ns;
	record->last_ns = flow->last_ns;
	record->known = known_counts(flow);
	record->feed = __builtin_ctz(flow->feeds);
	record->estimated = !flow_is_whole(flow);
	record->samples = flow->samples;
	record->completions = flow->completions;
	record->path_cut = flow->path_cut;
	record->unscaled = flow->unscaled;
	memcpy(record->counts, flow->counts, sizeof(record->counts));
	memcpy(record->bottlenecks, flow->bottlenecks, sizeof(record->bottlenecks));
	estimate(table, flow, record);
	if (record->estimated)
		scale_to_estimate(record);
	else
		record->feed = flow->feeds & BIT(FEED_MIRROR) ? FEED_MIRROR : FEED_DIRECT;
	write_path(table, flow, exporters, record);
}

void summary_reset(const struct flow_table *table, struct flow *flow)
{
	memset(flow->counts, 0, sizeof(flow->counts));
	memset(flow->bottlenecks, 0, sizeof(flow->bottlenecks));
	flow->completions = (struct flow_completions){0};
	flow->samples = flow->feeds = 0;
	flow->has_headers = flow->path_cut = flow->unscaled = false;
	for (struct hop *hop = &flow->hop; hop; hop = flow_table_next_hop(table, hop)) {
		hop->packets = hop->n_delays = 0;
		hop->delay_ns = 0;
		hop->clock = HOP_UNTIMED;
		if (!flow_feed_is_whole(hop->feed))
			hop->bytes = 0;
	}
}
