/* The state of one live flow. Private to this folder. */
#pragma once

#include "collector/flows/dissect.h"
#include "collector/flows/exporters.h"
#include "collector/flows/window.h"

/* Requests and READ responses in one flow are numbered by different ends. */
#define SEQUENCE_SPACES 2

/* An interval ends after this many observations, so that most counts fit in 32 bits. */
#define INTERVAL_COUNT_MAX (1U << 31)

/* One place that reports the flow. */
struct hop {
	union {
		struct { /* whole packets */
			uint32_t copies;
			uint32_t highest[SEQUENCE_SPACES];
			uint32_t mirror_sequence; /* the latest of a copy that raised highest */
		};
		struct {
			uint64_t packets, bytes;
		} __attribute__((packed)) estimate;
	};
	uint32_t id;
	uint32_t next; /* in the table's pool, or 0 */
	uint32_t port;
	float delay_ns; /* the mean, after the flow's first hop */
	uint32_t rank : 17, feed : 3, egress : 1, clock : 2, has_highest : SEQUENCE_SPACES;
	uint32_t generation : EXPORTER_GENERATION_BITS;
	uint16_t exporter;
	uint16_t n_delays;
};

/* The message whose first packet was seen last. */
struct open_message {
	uint64_t start_ns;
	uint32_t psn;
	uint32_t bytes; /* 0 if its header does not say */
	uint16_t id, mtu;
	uint8_t role; /* RDMA_OTHER if there is none */
} __attribute__((packed, aligned(2)));

/* The latest RoCE data packet, by which a go-back-N run is recognized. */
struct latest {
	uint32_t hop;
	uint32_t place; /* among the recent packets */
	uint32_t psn : ROCE_PSN_BITS;
	uint32_t late_run : 8; /* consecutive numbers, up to this one, that came late */
};

/* Of whole packets if the interval has any, and else of samples, which count one each. */
struct tally {
	uint64_t bytes;
	uint32_t packets, ecn_marks, trimmed, messages, retransmissions, reordered;
	uint64_t goodput_bytes, message_bytes;
};

/* What plain traffic touches comes first. */
struct flow {
	struct flow_id key;
	uint64_t first_ns, last_ns;
	uint32_t samples; /* the next free flow, in a free one */
	uint8_t feeds;    /* a bit for each in this interval */
	uint8_t n_hops;
	bool live : 1, has_headers : 1, path_cut : 1, unscaled : 1;
	bool has_answers : 1, has_labels : 1, has_acked : 1, awaits_ack : 1;
	bool paired : 1, was_paired : 1;
	bool has_rivals : 1; /* other flows between its hosts have used its PSNs */
	uint8_t votes : 2;
	bool has_gaps : 1, bursts_merged : 1, resumed : 1;
	struct hop hop; /* the first; the others follow it */
	struct tally tally;
	struct window windows[SEQUENCE_SPACES];
	struct open_message message;
	uint16_t source_port; /* of its latest RDMA packet */
	struct latest latest;
	struct flow_completions completions;
	uint32_t peer; /* the opposite flow's number if paired, and else what has the votes */
	uint32_t awaited_psn; /* ends the one message whose ACK is being timed */
	uint64_t awaited_since_ns;
};

/* The rest lies in tables of its own, which cost no memory or time unless the traffic needs them.
 */
struct flow_answers {
	uint32_t acks, naks, cnps, ecn_echoes, trim_naks, acked_packets, acked_messages;
	uint32_t naks_received, cnps_received;
	struct flow_completions acknowledged;
	uint32_t acked_psn, acked_message; /* these outlast the interval */
};

struct flow_labels {
	struct flow_underlay underlay;
	struct csig bottlenecks[CSIG_TYPES];
};

_Static_assert(sizeof(struct flow) == 4 * CACHE_LINE_BYTES &&
                       sizeof(struct flow_answers) == CACHE_LINE_BYTES && sizeof(struct hop) == 40,
               "a million flows of three hops each must fit in 512 MiB");

/* Where and when a packet was seen. */
struct vantage {
	uint64_t now_ns;
	uint32_t hop_id;
	uint32_t port;     /* or NONE */
	uint32_t clock_ns; /* the switch's, or 0 */
	uint32_t mirror_sequence;
	uint16_t exporter;
	uint8_t generation; /* of the exporter */
	uint8_t feed;
	bool egress;
};

static inline bool flow_is_whole(const struct flow *flow)
{
	return flow->feeds & (1 << FEED_DIRECT | 1 << FEED_MIRROR);
}
