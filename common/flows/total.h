/* A live flow's records added up, from when it was first seen. Times are monotonic. */
#pragma once

#include "common/flows/feed.h"

/* Starts as zeros. Only its first flow_total_bytes() mean anything. */
struct flow_total {
	uint64_t counted_ns; /* the latest whole packet */
	uint64_t recent_bytes,
		recent_ns; /* of the latest interval; 0 ns if its length is unknown */
	uint32_t hop_seen_s[FLOW_HOPS_MAX]; /* when each was last reported */
	struct flow_record sum;             /* made_ns is the latest record's */
};

static inline size_t flow_total_bytes(const struct flow_total *total)
{
	return offsetof(struct flow_total, sum) + flow_record_bytes(total->sum.n_hops);
}

/* A switch that has not told of the flow for idle_ns leaves its path. */
void flow_total_add(struct flow_total *total, const struct flow_record *record, uint64_t idle_ns);

/* Over the latest interval, or 0 once the next is overdue. Returns false if that is unknown. */
bool flow_total_bits_per_s(const struct flow_total *total, uint64_t now_ns, uint64_t *rate);
