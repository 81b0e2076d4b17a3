#include "collector/flows/summary.h"

#define BIT(count) (1U << (count))

static uint32_t known_counts(const struct flow *flow)
{
	static const uint32_t by_transport[] = {
		[FLOW_PLAIN] = BIT(COUNT_GOODPUT_BYTES) - 1,
		[FLOW_ROCE] = BIT(FLOW_COUNTS) - 1 - BIT(COUNT_ECN_ECHOES) - BIT(COUNT_TRIM_NAKS),
		[FLOW_UET] = BIT(FLOW_COUNTS) - 1 - BIT(COUNT_CNPS) - BIT(COUNT_CNPS_RECEIVED) -
	                     BIT(COUNT_ACKED_MESSAGES)};

	if (!flow->has_headers)
		return BIT(COUNT_PACKETS) | BIT(COUNT_BYTES);
	if (!flow_is_whole(flow))
		return by_transport[flow->key.transport] & (BIT(COUNT_MESSAGE_BYTES) - 1);
	return by_transport[flow->key.transport] &
	       (flow->was_paired ? UINT32_MAX : BIT(COUNT_NAKS_RECEIVED) - 1);
}

static void write_counts(const struct tally *tally, const struct flow_answers *answers,
                         uint64_t counts[FLOW_COUNTS])
{
	counts[COUNT_PACKETS] = tally->packets;
	counts[COUNT_BYTES] = tally->bytes;
	counts[COUNT_ECN_MARKS] = tally->ecn_marks;
	counts[COUNT_TRIMMED] = tally->trimmed;
	counts[COUNT_GOODPUT_BYTES] = tally->goodput_bytes;
	counts[COUNT_MESSAGES] = tally->messages;
	counts[COUNT_MESSAGE_BYTES] = tally->message_bytes;
	counts[COUNT_RETRANSMISSIONS] = tally->retransmissions;
	counts[COUNT_REORDERED] = tally->reordered;
	counts[COUNT_ACKS] = answers->acks;
	counts[COUNT_NAKS] = answers->naks;
	counts[COUNT_CNPS] = answers->cnps;
	counts[COUNT_ECN_ECHOES] = answers->ecn_echoes;
	counts[COUNT_TRIM_NAKS] = answers->trim_naks;
	counts[COUNT_ACKED_PACKETS] = answers->acked_packets;
	counts[COUNT_ACKED_MESSAGES] = answers->acked_messages;
	counts[COUNT_NAKS_RECEIVED] = answers->naks_received;
	counts[COUNT_CNPS_RECEIVED] = answers->cnps_received;
}

static uint64_t packets_at(const struct hop *hop)
{
	return flow_feed_is_whole(hop->feed) ? hop->copies : hop->estimate.packets;
}

/* Every exporter estimates the same packets, so they are not added up: the fullest view counts. */
static void estimate(const struct flow_table *table, const struct flow *flow,
                     struct flow_record *record)
{
	record->estimated_packets = record->estimated_bytes = 0;
	for (const struct hop *hop = &flow->hop; hop; hop = flow_table_next_hop(table, hop)) {
		if (flow_feed_is_whole(hop->feed) ||
		    (hop->estimate.packets == 0 && hop->estimate.bytes == 0) ||
		    hop->estimate.packets < record->estimated_packets)
			continue;
		record->estimated_packets = hop->estimate.packets;
		record->estimated_bytes = hop->estimate.bytes;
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
                          const struct exporters *exporters,
                          const struct hop *sorted[FLOW_HOPS_MAX], bool *cut)
{
	unsigned n_hops = 0;

	for (const struct hop *hop = &flow->hop; hop; hop = flow_table_next_hop(table, hop)) {
		if (hop->feed == FEED_DIRECT || packets_at(hop) == 0)
			continue;
		if (exporters->places[hop->exporter].generation != hop->generation) {
			*cut = true;
			continue;
		}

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
                       const struct exporters *exporters, struct flow_record *record)
{
	const struct hop *sorted[FLOW_HOPS_MAX], *origin = NULL;
	enum hop_clock first_hops_clock = HOP_UNTIMED;

	record->n_hops = sort_hops(table, flow, exporters, sorted, &record->path_cut);
	for (unsigned i = 0; i < record->n_hops; i++)
		first_hops_clock = MAX_OF(first_hops_clock, (enum hop_clock)sorted[i]->clock);
	for (unsigned i = 0; i < record->n_hops; i++) {
		const struct hop *hop = sorted[i];
		enum hop_clock clock = hop == &flow->hop ? first_hops_clock : hop->clock;

		if (clock && !origin)
			origin = hop;
		record->hops[i] = (struct flow_hop){
			.exporter = exporters->places[hop->exporter].address,
			.packets = packets_at(hop),
			.port = hop->port,
			.delay_ns = clock ? (int32_t)(hop->delay_ns - origin->delay_ns) : 0,
			.feed = hop->feed,
			.clock = clock ? MAX_OF(clock, (enum hop_clock)origin->clock) : HOP_UNTIMED,
			.ttl = hop->rank >> RANK_TTL_SHIFT,
			.egress = hop->egress};
	}
}

void summary_write(const struct flow_table *table, struct flow *flow,
                   const struct exporters *exporters, struct flow_record *record)
{
	static const struct flow_answers no_answers;
	static const struct flow_labels no_labels;
	const struct flow_answers *answers =
		flow->has_answers ? flow_table_answers(table, flow) : &no_answers;
	const struct flow_labels *labels =
		flow->has_labels ? flow_table_labels(table, flow) : &no_labels;

	record->key = flow->key;
	record->underlay = labels->underlay;
	record->peer = flow->paired ? flow_table_peer(table, flow)->key.selector : NONE;
	record->first_ns = flow->first_ns;
	record->last_ns = flow->last_ns;
	record->known = known_counts(flow);
	record->feed = __builtin_ctz(flow->feeds);
	record->estimated = !flow_is_whole(flow);
	record->samples = flow->samples;
	record->source_port = flow->key.transport == FLOW_PLAIN ? 0 : flow->source_port;
	record->completions = flow->completions;
	record->acknowledged = flow->was_paired ? answers->acknowledged : no_answers.acknowledged;
	record->path_cut = flow->path_cut;
	record->n_bursts = 0;
	record->latest_message_bytes = flow->message.bytes;
	record->bursts_merged = flow->bursts_merged;
	record->resumed = flow->resumed;
	record->unscaled = flow->unscaled;
	write_counts(&flow->tally, answers, record->counts);
	memcpy(record->bottlenecks, labels->bottlenecks, sizeof(record->bottlenecks));
	estimate(table, flow, record);
	if (record->estimated)
		scale_to_estimate(record);
	else
		record->feed = flow->feeds & BIT(FEED_MIRROR) ? FEED_MIRROR : FEED_DIRECT;
	write_path(table, flow, exporters, record);
}

void summary_clear_counts(const struct flow_table *table, struct flow *flow)
{
	flow->tally = (struct tally){0};
	if (flow->has_answers)
		memset(flow_table_answers(table, flow), 0,
		       offsetof(struct flow_answers, acked_psn));
}

void summary_reset(const struct flow_table *table, struct flow *flow)
{
	summary_clear_counts(table, flow);
	if (flow->has_labels)
		memset(flow_table_labels(table, flow)->bottlenecks, 0,
		       CSIG_TYPES * sizeof(struct csig));
	flow->completions = (struct flow_completions){0};
	flow->samples = flow->feeds = 0;
	flow->has_headers = flow->path_cut = flow->unscaled = false;
	for (struct hop *hop = &flow->hop; hop; hop = flow_table_next_hop(table, hop)) {
		hop->n_delays = 0;
		hop->delay_ns = 0;
		hop->clock = HOP_UNTIMED;
		if (flow_feed_is_whole(hop->feed))
			hop->copies = 0;
		else
			hop->estimate.packets = hop->estimate.bytes = 0;
	}
}
