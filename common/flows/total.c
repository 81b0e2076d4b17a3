#include "common/flows/total.h"

#define OVERDUE_INTERVALS 3

static bool is_same_hop(const struct flow_hop *a, const struct flow_hop *b)
{
	return memcmp(&a->exporter, &b->exporter, sizeof(a->exporter)) == 0 && a->feed == b->feed &&
	       a->egress == b->egress && (a->ttl == b->ttl || !flow_feed_is_whole(a->feed));
}

static uint64_t fullest_estimate(const struct flow_hop *hops, uint32_t n_hops)
{
	uint64_t packets = 0;

	for (uint32_t i = 0; i < n_hops; i++)
		if (!flow_feed_is_whole(hops[i].feed))
			packets = MAX_OF(packets, hops[i].packets);
	return packets;
}

/* Where its TTL puts it, if there is room. */
static void insert_hop(struct flow_total *total, const struct flow_hop *hop, uint32_t seen_s)
{
	struct flow_record *sum = &total->sum;
	uint32_t at = sum->n_hops;

	sum->path_cut |= at == FLOW_HOPS_MAX;
	if (at == FLOW_HOPS_MAX)
		return;
	for (sum->n_hops++; at && sum->hops[at - 1].ttl < hop->ttl; at--) {
		sum->hops[at] = sum->hops[at - 1];
		total->hop_seen_s[at] = total->hop_seen_s[at - 1];
	}
	sum->hops[at] = *hop;
	total->hop_seen_s[at] = seen_s;
}

static struct flow_hop *find_hop(struct flow_hop *hops, uint32_t n_hops,
                                 const struct flow_hop *like)
{
	for (uint32_t i = 0; i < n_hops; i++)
		if (is_same_hop(&hops[i], like))
			return &hops[i];
	return NULL;
}

/*
 * Mirror copies show the whole path in each interval, and samples only some of it. Returns by how
 * many packets the fullest exporter's estimate has grown.
 */
static uint64_t merge_path(struct flow_total *total, const struct flow_record *record,
                           uint64_t idle_ns)
{
	struct flow_record *sum = &total->sum;
	uint32_t n_earlier = sum->n_hops, seen_s[FLOW_HOPS_MAX];
	struct flow_hop earlier[FLOW_HOPS_MAX];
	uint64_t before = 0;

	memcpy(earlier, sum->hops, n_earlier * sizeof(*earlier));
	memcpy(seen_s, total->hop_seen_s, sizeof(seen_s));
	sum->path_cut = record->path_cut;
	for (sum->n_hops = 0; sum->n_hops < record->n_hops; sum->n_hops++) {
		sum->hops[sum->n_hops] = record->hops[sum->n_hops];
		total->hop_seen_s[sum->n_hops] = record->made_ns / NS_PER_S + 1;
	}
	for (uint32_t i = 0; i < n_earlier; i++) {
		struct flow_hop *again = find_hop(sum->hops, sum->n_hops, &earlier[i]);
		bool gone = elapsed_ns(record->made_ns, seen_s[i] * NS_PER_S) > idle_ns ||
		            (earlier[i].feed == FEED_MIRROR && record->feed == FEED_MIRROR);

		if (again)
			again->packets += earlier[i].packets;
		else if (!gone)
			insert_hop(total, &earlier[i], seen_s[i]);
		if (again || !gone)
			before = MAX_OF(before, fullest_estimate(&earlier[i], 1));
	}
	return elapsed_ns(fullest_estimate(sum->hops, sum->n_hops), before);
}

static uint64_t share_of(uint64_t count, double share)
{
	return share >= 1 ? count : (uint64_t)((double)count * share + 0.5);
}

static void add_completions(struct flow_completions *sum, const struct flow_completions *more)
{
	if (more->count > UINT32_MAX - sum->count)
		*sum = (struct flow_completions){0};
	sum->count += more->count;
	sum->total_ns += more->total_ns;
	sum->longest_ns = MAX_OF(sum->longest_ns, more->longest_ns);
}

static void add_counts(struct flow_total *total, const struct flow_record *record, double share)
{
	struct flow_record *sum = &total->sum;

	for (unsigned count = 0; count < FLOW_COUNTS; count++)
		sum->counts[count] += share_of(record->counts[count], share);
	sum->known |= record->known;
	sum->feed = record->feed;
	sum->estimated = record->estimated;
	add_completions(&sum->completions, &record->completions);
	add_completions(&sum->acknowledged, &record->acknowledged);
	total->recent_bytes = share_of(record->counts[COUNT_BYTES], share);
	/* A sample or an export stands for all the time since the one before. */
	if (record->estimated)
		total->recent_ns = sum->made_ns ? elapsed_ns(record->made_ns, sum->made_ns) : 0;
	else
		total->recent_ns = elapsed_ns(record->made_ns, record->first_ns);
}

static void keep_latest(struct flow_record *sum, const struct flow_record *record)
{
	sum->last_ns = MAX_OF(sum->last_ns, record->last_ns);
	sum->made_ns = record->made_ns;
	if (record->peer != NONE)
		sum->peer = record->peer;
	if (record->underlay.kind != TUNNEL_NONE)
		sum->underlay = record->underlay;
	for (unsigned type = 0; type < CSIG_TYPES; type++)
		if (record->bottlenecks[type].present)
			sum->bottlenecks[type] = record->bottlenecks[type];
}

/* Counting replaces estimating, and gives way to it again when no whole packets come any more. */
static bool starts_anew(const struct flow_total *total, const struct flow_record *record,
                        uint64_t idle_ns)
{
	if (!total->sum.made_ns || !record->estimated)
		return !total->sum.made_ns || total->sum.estimated;
	return !total->sum.estimated && elapsed_ns(record->last_ns, total->counted_ns) > idle_ns;
}

void flow_total_add(struct flow_total *total, const struct flow_record *record, uint64_t idle_ns)
{
	struct flow_record *sum = &total->sum;

	if (starts_anew(total, record, idle_ns)) {
		memset(total, 0, offsetof(struct flow_total, sum.hops));
		sum->key = record->key;
		sum->peer = NONE;
		sum->first_ns = record->first_ns;
		sum->estimated = record->estimated;
	}

	/* Switches sample the same packets at different times, so their estimates do not add up. */
	uint64_t told = fullest_estimate(record->hops, record->n_hops);
	uint64_t grown = merge_path(total, record, idle_ns);
	double share = told ? (double)grown / (double)told : 1;

	sum->estimated_packets += share_of(record->estimated_packets, share);
	sum->estimated_bytes += share_of(record->estimated_bytes, share);
	sum->samples += MIN_OF(record->samples, UINT32_MAX - sum->samples);
	sum->unscaled |= record->unscaled;
	if (!record->estimated)
		total->counted_ns = record->last_ns;
	if (record->estimated == sum->estimated)
		add_counts(total, record, record->estimated ? share : 1);
	keep_latest(sum, record);
}

bool flow_total_bits_per_s(const struct flow_total *total, uint64_t now_ns, uint64_t *rate)
{
	uint64_t latest_ns = total->sum.estimated ? total->sum.last_ns : total->counted_ns;
	uint64_t patience_ns = OVERDUE_INTERVALS * MAX_OF(total->recent_ns, NS_PER_S);

	*rate = 0;
	if (total->recent_ns && elapsed_ns(now_ns, latest_ns) <= patience_ns)
		*rate = MIN_OF(8e9 * (double)total->recent_bytes / (double)total->recent_ns,
		               0x1p62);
	return total->recent_ns != 0;
}
