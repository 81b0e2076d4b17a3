/* The state of one live flow. Private to this folder. */
#pragma once

#include "collector/flows/dissect.h"
#include "collector/flows/window.h"

/* Requests and READ responses in one flow are numbered by different ends. */
#define SEQUENCE_SPACES 2

/* One place that reports the flow. */
struct hop {
	uint64_t packets;
	union {
		uint64_t bytes;                    /* estimates */
		uint32_t highest[SEQUENCE_SPACES]; /* whole packets */
	};
	uint32_t id;
	uint32_t next; /* in the table's pool, or 0 */
	uint32_t port;
	uint32_t mirror_sequence; /* the latest of a copy that raised highest */
	float delay_ns;           /* the mean, after the flow's first hop */
	uint32_t rank : 17, feed : 3, egress : 1, clock : 2, has_highest : SEQUENCE_SPACES;
	uint16_t exporter;
	uint16_t n_delays;
} __attribute__((packed, aligned(4)));

/* The message whose first packet was seen last. */
struct open_message {
	uint64_t start_ns;
	uint32_t psn, id;
	uint32_t bytes; /* 0 if its header does not say */
	uint16_t mtu;
	uint8_t role; /* RDMA_OTHER if there is none */
};

/* The latest RoCE data packet, by which a go-back-N run is recognized. */
struct latest {
	uint32_t hop;
	uint32_t place; /* among the recent packets */
	uint32_t psn : ROCE_PSN_BITS;
	uint32_t late_run : 8; /* consecutive numbers, up to this one, that came late */
};

/* What plain traffic touches comes first. A million, with three hops each, must fit in 512 MiB. */
struct flow {
	struct flow_id key;
	uint64_t first_ns, last_ns;
	uint32_t samples; /* the next free flow, in a free one */
	uint8_t feeds;    /* a bit for each in this interval */
	uint8_t n_hops;
	bool has_headers : 1, path_cut : 1, unscaled : 1, has_acked : 1;
	bool live;
	struct hop hop; /* the first; the others follow it */
	struct latest latest;
	uint64_t counts[FLOW_COUNTS];
	struct window windows[SEQUENCE_SPACES];
	struct open_message message;
	struct flow_completions completions;
	uint32_t acked_psn, acked_message;
	struct flow_underlay underlay;
	struct csig bottlenecks[CSIG_TYPES];
};

/* Where and when a packet was seen. */
struct vantage {
	uint64_t now_ns;
	uint32_t hop_id;
	uint32_t port;     /* or NONE */
	uint32_t clock_ns; /* the switch's, or 0 */
	uint32_t mirror_sequence;
	uint16_t exporter;
	uint8_t feed;
	bool egress;
};

static inline bool flow_is_whole(const struct flow *flow)
{
	return flow->feeds & (1 << FEED_DIRECT | 1 << FEED_MIRROR);
}
