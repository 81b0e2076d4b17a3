#include "collector/flows/gaps.h"

#include <errno.h>

#include "common/base/pages.h"

#define LENGTH_UNIT_NS 16 /* so that a minute fits in 32 bits */

/* With the flow's tally at its start. Counts wrap, and only their differences are used. */
struct gap {
	uint64_t from_ns;
	uint64_t bytes : 40;
	uint64_t ecn_marks : 24;
	uint32_t packets;
	uint32_t length;
	uint32_t earlier; /* or 0 */
} __attribute__((packed, aligned(4)));

#define BYTES_MASK ((UINT64_C(1) << 40) - 1)
#define MARKS_MASK ((1U << 24) - 1)

int gaps_init(struct gaps *gaps, const struct flow_table *table, uint32_t capacity)
{
	*gaps = (struct gaps){.table = table,
	                      .pool = pages_new(capacity + 1UL, sizeof(*gaps->pool)),
	                      .latest = pages_new(table->capacity, sizeof(*gaps->latest)),
	                      .capacity = capacity};
	return gaps->pool && gaps->latest ? 0 : -ENOMEM;
}

void gaps_fini(struct gaps *gaps)
{
	pages_free(gaps->pool);
	pages_free(gaps->latest);
}

static uint32_t *list_of(const struct gaps *gaps, const struct flow *flow)
{
	return &gaps->latest[flow - gaps->table->flows];
}

/* A thin feed tells the messages' lengths, and a feed that lost their ends the goodput. */
static uint64_t payload_so_far(const struct flow *flow)
{
	return MAX_OF(flow->tally.message_bytes, flow->tally.goodput_bytes);
}

static struct gap gap_until(const struct flow *flow, uint64_t now_ns)
{
	return (struct gap){.from_ns = flow->last_ns,
	                    .bytes = payload_so_far(flow) & BYTES_MASK,
	                    .ecn_marks = flow->tally.ecn_marks & MARKS_MASK,
	                    .packets = flow->tally.packets,
	                    .length =
	                            MIN_OF((now_ns - flow->last_ns) / LENGTH_UNIT_NS, UINT32_MAX)};
}

static uint32_t take_free(struct gaps *gaps)
{
	uint32_t index = gaps->free;

	if (index)
		gaps->free = gaps->pool[index].earlier;
	else if (gaps->n_used < gaps->capacity)
		index = ++gaps->n_used;
	return index;
}

/* A place for a new gap of this length, or 0 if it is the one to do without. */
static uint32_t take_place(struct gaps *gaps, struct flow *flow, uint32_t length)
{
	uint32_t *shortest = NULL, count = 0;

	for (uint32_t *link = list_of(gaps, flow); *link; link = &gaps->pool[*link].earlier) {
		count++;
		if (gaps->pool[*link].length < length) {
			length = gaps->pool[*link].length;
			shortest = link;
		}
	}

	uint32_t index = count < FLOW_BURSTS_MAX - 1 ? take_free(gaps) : 0;

	flow->bursts_merged |= !index;
	if (index || !shortest)
		return index;
	index = *shortest;
	*shortest = gaps->pool[index].earlier;
	return index;
}

static void push(struct gaps *gaps, struct flow *flow, struct gap gap)
{
	uint32_t index = take_place(gaps, flow, gap.length), *list = list_of(gaps, flow);

	if (!index)
		return;
	gap.earlier = *list;
	gaps->pool[index] = gap;
	*list = index;
	flow->has_gaps = true;
}

void gaps_add(struct gaps *gaps, struct flow *flow, uint64_t now_ns)
{
	push(gaps, flow, gap_until(flow, now_ns));
}

/* The entry only holds the time, and its length keeps it from being given up. */
void gaps_resume(struct gaps *gaps, struct flow *flow)
{
	push(gaps, flow, (struct gap){.from_ns = flow->message.start_ns, .length = UINT32_MAX});
	flow->resumed = flow->has_gaps;
}

void gaps_clear(struct gaps *gaps, struct flow *flow)
{
	uint32_t *list = list_of(gaps, flow);

	while (flow->has_gaps && *list) {
		uint32_t index = *list;

		*list = gaps->pool[index].earlier;
		gaps->pool[index].earlier = gaps->free;
		gaps->free = index;
	}
	flow->has_gaps = flow->bursts_merged = flow->resumed = false;
}

static struct flow_burst burst_between(const struct gap *before, const struct gap *after,
                                       double scale)
{
	uint64_t bytes = ((uint64_t)after->bytes - before->bytes) & BYTES_MASK;
	uint64_t start_ns = before->from_ns + (uint64_t)before->length * LENGTH_UNIT_NS;

	return (struct flow_burst){.start_ns = MIN_OF(start_ns, after->from_ns),
	                           .end_ns = after->from_ns,
	                           .bytes = MIN_OF((double)bytes * scale, 0x1p62),
	                           .packets = after->packets - before->packets,
	                           .ecn_marks =
	                                   (after->ecn_marks - before->ecn_marks) & MARKS_MASK};
}

void gaps_write_bursts(const struct gaps *gaps, const struct flow *flow, struct flow_record *record)
{
	struct gap first = {.from_ns = flow->first_ns}, last = gap_until(flow, flow->last_ns);
	const struct gap *gap[FLOW_BURSTS_MAX + 1] = {&last}; /* the latest first */
	unsigned n_gaps = 1;

	if (!payload_so_far(flow))
		return;
	for (uint32_t at = flow->has_gaps ? *list_of(gaps, flow) : 0; at;
	     at = gaps->pool[at].earlier)
		gap[n_gaps++] = &gaps->pool[at];
	if (flow->resumed)
		first.from_ns = gap[--n_gaps]->from_ns;
	gap[n_gaps] = &first;

	double scale = record->estimated
	                       ? (double)record->estimated_packets / (double)flow->tally.packets
	                       : 1;

	for (; n_gaps; n_gaps--)
		record->bursts[record->n_bursts++] =
			burst_between(gap[n_gaps], gap[n_gaps - 1], scale);
}
