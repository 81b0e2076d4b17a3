/* What one observation adds to its flow. */
#pragma once

#include "collector/flows/recent.h"
#include "collector/flows/table.h"

static inline bool account_is_numbered(const struct rdma_header *rdma)
{
	return rdma->role == RDMA_REQUEST || rdma->role == RDMA_RESPONSE;
}

/* A switch may mirror one packet at two of its ports, so each port is a point of its own. */
static inline uint32_t account_point(uint32_t hop_id, uint32_t port)
{
	return hop_id + port * 0x9e3779b1U;
}

/* A packet, or a copy of one. */
struct flow_copy {
	const struct dissection *packet;
	const struct vantage *vantage;
	struct hop *hop; /* NULL if the flow has no room for it */
	const struct flow_table *table;
	struct recent *recent;
	struct recent_match match;
};

void account_copy(struct flow *flow, const struct flow_copy *copy);

/* A sampled header. The record scales the counts. */
void account_sample(const struct flow_table *table, struct flow *flow,
                    const struct dissection *packet);

/* Whether a data packet belongs to the flow's unfinished message, or is a new try of it. */
bool account_continues_message(const struct flow *flow, const struct rdma_header *rdma);
