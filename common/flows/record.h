/* What is known of one flow over one interval. docs/flows.md defines each figure. */
#pragma once

#include "common/base/units.h"
#include "common/telemetry/observed.h"
#include "common/wire/csig.h"
#include "common/wire/tunnel.h"

#define FLOW_ADDRESS_BYTES 16
#define FLOW_HOPS_MAX 32
#define FLOW_BURSTS_MAX 32
#define FLOW_BURST_GAP_NS (500 * NS_PER_US)

enum flow_transport {
	FLOW_PLAIN,
	FLOW_ROCE,
	FLOW_UET
};

/* The first two give every packet. The others give estimates. */
enum flow_feed {
	FEED_DIRECT,
	FEED_MIRROR,
	FEED_SFLOW,
	FEED_IPFIX,
	FEED_NETFLOW,
	FEED_COUNT
};

enum flow_ending {
	ENDING_INTERVAL,
	ENDING_IDLE,
	ENDING_EVICTED,
	ENDING_FLUSH
};

/* An IPv4 address is followed by zeros. With no padding, a key can be hashed and compared whole. */
struct flow_id {
	uint8_t source[FLOW_ADDRESS_BYTES], destination[FLOW_ADDRESS_BYTES];
	/* The queue pair, the delivery context or NONE, or the source port above the other port. */
	uint32_t selector;
	uint8_t version, protocol, transport;
	bool has_ports;
};

/* The outermost tunnel. */
struct flow_underlay {
	uint8_t source[FLOW_ADDRESS_BYTES], destination[FLOW_ADDRESS_BYTES];
	uint32_t vni;
	uint8_t version, kind;
};

enum flow_count {
	COUNT_PACKETS,
	COUNT_BYTES,
	COUNT_ECN_MARKS,
	COUNT_TRIMMED,
	COUNT_GOODPUT_BYTES,
	COUNT_MESSAGES,
	COUNT_ACKS,
	COUNT_NAKS,
	COUNT_CNPS,
	COUNT_ECN_ECHOES,
	COUNT_TRIM_NAKS,
	/* These need a packet's neighbours, so samples cannot tell them. */
	COUNT_MESSAGE_BYTES,
	COUNT_RETRANSMISSIONS,
	COUNT_REORDERED,
	COUNT_ACKED_PACKETS,
	COUNT_ACKED_MESSAGES,
	/* These are the opposite flow's, so it must have been found. */
	COUNT_NAKS_RECEIVED,
	COUNT_CNPS_RECEIVED,
	FLOW_COUNTS,
};

/* Times from a message's first packet on. */
struct flow_completions {
	uint64_t total_ns, longest_ns;
	uint32_t count;
} __attribute__((packed, aligned(4)));

enum hop_clock {
	HOP_UNTIMED,
	HOP_SWITCH_CLOCK,
	HOP_ARRIVAL_CLOCK
};

struct flow_hop {
	uint64_t packets;
	uint32_t port;    /* the latest index that the exporter gave, or NONE */
	int32_t delay_ns; /* the mean, after the first timed hop */
	struct ip_address exporter;
	uint8_t feed, clock, ttl;
	bool egress;
};

/*
 * A run of RDMA messages, from the first packet of one to the last packet of another. Of an
 * estimate: a run of samples, often just one.
 */
struct flow_burst {
	uint64_t start_ns, end_ns;
	uint64_t bytes;              /* of payload, also if only first and last packets were seen */
	uint32_t packets, ecn_marks; /* that were seen: copies or samples */
};

struct flow_record {
	struct flow_id key;
	struct flow_underlay underlay;
	uint64_t first_ns, last_ns; /* the interval's first and last observation */
	uint64_t made_ns;
	uint64_t counts[FLOW_COUNTS];
	uint32_t known; /* a bit for each count that the feed and the transport can tell */
	uint8_t feed, ending;
	bool estimated;
	bool unscaled;        /* an exporter gave no sampling rate, so 1 was assumed */
	uint32_t samples;     /* behind the estimate */
	uint16_t source_port; /* the latest of an RDMA flow, whose key has none; or 0 */
	/* What samples or exports say, also where the counts come from whole packets. */
	uint64_t estimated_packets, estimated_bytes;
	struct flow_completions completions;  /* to the last packet */
	struct flow_completions acknowledged; /* to the ACK that covers it */
	uint32_t peer;                        /* the opposite flow's selector, or NONE */
	struct csig bottlenecks[CSIG_TYPES];
	bool path_cut;      /* more switches saw it than there was room for */
	bool bursts_merged; /* there was no room for them all, so the closest were joined */
	bool resumed;       /* the first burst starts with a message of an earlier interval */
	uint8_t n_bursts;   /* 0 if the flow carried no RDMA payload, or the meter keeps none */
	uint32_t latest_message_bytes; /* of the last that began, if its header said; or 0 */
	uint32_t n_hops;
	struct flow_hop hops[FLOW_HOPS_MAX];       /* in the order of travel */
	struct flow_burst bursts[FLOW_BURSTS_MAX]; /* in the order of time */
};

static inline bool flow_feed_is_whole(enum flow_feed feed)
{
	return feed <= FEED_MIRROR;
}

static inline void flow_address_copy(uint8_t to[FLOW_ADDRESS_BYTES], const uint8_t *from,
                                     uint8_t version)
{
	memset(to, 0, FLOW_ADDRESS_BYTES);
	if (version == 6)
		memcpy(to, from, FLOW_ADDRESS_BYTES);
	else
		memcpy(to, from, 4);
}
