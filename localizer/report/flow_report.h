/* Choosing and describing live flows. */
#pragma once

#include "common/flows/total.h"
#include "localizer/report/reporter.h"

enum flow_order {
	ORDER_BYTES,
	ORDER_PACKETS,
	ORDER_RATE,
	ORDER_RETRANSMISSIONS,
	ORDER_NAKS,
	ORDER_ECN_MARKS,
	ORDER_CNPS,
	ORDER_LAST_SEEN,
	FLOW_ORDERS,
};

/* Ended by NULL. */
extern const char *const flow_order_names[FLOW_ORDERS + 1];

/* A flow must meet every condition that is set. */
struct flow_query {
	struct ip_address source, destination,
		either;      /* of the flow or its tunnel; version 0: any */
	uint32_t nic, host;  /* at either end, or NONE */
	uint32_t node;       /* a switch that told of it, or NONE */
	uint32_t link;       /* its cable was crossed in either direction, or NONE */
	uint32_t queue_pair; /* or NONE */
	enum flow_feed feed; /* or FEED_COUNT */
	enum flow_order order;
	size_t offset, limit;
};

#define FLOW_QUERY_ALL                           \
	((struct flow_query){.nic = NONE,        \
	                     .host = NONE,       \
	                     .node = NONE,       \
	                     .link = NONE,       \
	                     .queue_pair = NONE, \
	                     .feed = FEED_COUNT, \
	                     .limit = SIZE_MAX})

bool flow_query_matches(const struct flow_query *query, const struct topology *topology,
                        const struct flow_record *record);
/* The greatest comes first. */
uint64_t flow_query_rank(const struct flow_query *query, const struct flow_total *total,
                         uint64_t now_ns);

struct line;

/* Writes the members of one record, whose times are monotonic, into a started object. */
void report_put_flow(struct line *line, const struct reporter *reporter,
                     const struct flow_record *record, uint64_t now_ns);
json_t *report_flow_total(const struct reporter *reporter, const struct flow_total *total,
                          uint64_t now_ns);
