/*
 * What switches' own telemetry says of their ports, as the collector tells it to the localizer.
 * A port is named by the link that leaves it. So its "in" counters speak of that link's reverse,
 * and the PFC frames that it receives pause the link itself.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/model/topology.h"

/* Counters, of which a reading holds the rise over its interval. */
#define READING_RISES(X)                                                                       \
	X(IN_PACKETS, "in_packets")                                                            \
	X(IN_BYTES, "in_bytes")                                                                \
	X(OUT_PACKETS, "out_packets")                                                          \
	X(OUT_BYTES, "out_bytes")                                                              \
	X(CRC_ERRORS, "crc_errors")                                                            \
	X(IN_ERRORS, "in_errors") /* of every kind: most devices count CRC errors in too */    \
	X(OUT_ERRORS, "out_errors")                                                            \
	X(SYMBOL_ERRORS, "symbol_errors")                                                      \
	X(FEC_CORRECTED, "fec_corrected") /* codewords; a healthy link has many */             \
	X(FEC_UNCORRECTABLE, "fec_uncorrectable")                                              \
	X(IN_DISCARDS, "in_discards")                                                          \
	X(OUT_DISCARDS, "out_discards")                                                        \
	X(QUEUE_DROPS, "queue_drops") /* of all egress queues; often in OUT_DISCARDS too */    \
	X(ECN_MARKS, "ecn_marks")                                                              \
	X(PFC_SENT, "pfc_sent")                                                                \
	X(PFC_RECEIVED, "pfc_received")                                                        \
	X(PAUSED_US, "paused_us")   /* how long the port might not send, summed by priority */ \
	X(PFC_STORMS, "pfc_storms") /* that the port's watchdog detected */                    \
	X(PFC_RESTORED, "pfc_storms_restored")                                                 \
	X(TRANSITIONS, "link_transitions")

/* Levels, of which a reading holds the worst that was seen. */
#define READING_GAUGES(X)                                               \
	X(QUEUE_BYTES, "queue_bytes") /* the deepest egress queue */    \
	X(QUEUE_LIMIT_BYTES, "queue_limit_bytes")                       \
	X(TRANSIT_NS, "transit_ns")   /* through the switch, to here */ \
	X(RX_POWER_NW, "rx_power_nw") /* of the dimmest lane */         \
	X(SPEED_BPS, "speed_bps")

enum reading {
#define X(symbol, name) READING_##symbol,
	READING_RISES(X)
	READING_GAUGES(X)
#undef X
		READINGS
};

#define READING_FIRST_GAUGE READING_QUEUE_BYTES
#define READING_BIT(reading) (UINT32_C(1) << (reading))
#define READING_RISE_BITS (READING_BIT(READING_FIRST_GAUGE) - 1)

enum reading_source {
	SOURCE_SFLOW,
	SOURCE_GNMI,
	READING_SOURCES,
};

enum oper_state {
	OPER_UNKNOWN, /* this reading does not say */
	OPER_UP,
	OPER_DOWN,
	OPER_DISABLED, /* down because an operator shut it */
	OPER_STATES,
};

enum reading_flag {
	READING_RESET = 1 << 0,  /* counters began anew; their rises are unknown */
	READING_FROZEN = 1 << 1, /* not even the traffic counters moved; the rises are unknown */
};

/*
 * One source's word on one port. It may be partial, as when queues are polled less often than
 * errors: what is not in `known` is unknown, not zero, and an earlier reading of it still stands.
 * No rise is told twice, even if two sources count it, so rises may be summed.
 */
struct port_reading {
	uint64_t time_ns;     /* when it reached the collector, on the clock of the other records */
	uint64_t interval_ns; /* that the rises cover; 0 only if none is known */
	uint32_t link;
	uint32_t known; /* READING_BIT()s */
	uint8_t source; /* enum reading_source */
	uint8_t state;  /* enum oper_state */
	uint8_t flags;  /* enum reading_flag */
	/* Bit n: PFC frames for priority n were among the rise. 0 if the source does not say. */
	uint8_t priorities_sent, priorities_received;
	uint8_t unused[3];
	uint64_t values[READINGS]; /* 0 unless known */
};

#define DISCARD_CLASS_LIST(X)   \
	X(OTHER, "other")       \
	X(BUFFER, "buffer")     \
	X(ACL, "acl")           \
	X(MTU, "mtu")           \
	X(TTL, "ttl")           \
	X(NO_ROUTE, "no-route") \
	X(CORRUPT, "corrupt")   \
	X(LINK_DOWN, "link-down")

enum discard_class {
#define X(symbol, name) DISCARD_##symbol,
	DISCARD_CLASS_LIST(X)
#undef X
	DISCARD_CLASSES
};

#define DISCARD_TEXT_SIZE 43

/* A switch's drop notices for one pair of ports and one reason. */
struct discard_notice {
	uint64_t time_ns, interval_ns;
	uint32_t node;
	/* The links that leave the packets' ingress and egress ports. Either or both may be NONE.
	 */
	uint32_t in_link, out_link;
	uint32_t
		count; /* of notices, which switches limit: at least so many packets were dropped */
	uint32_t code; /* sFlow's */
	uint8_t reason;               /* enum discard_class */
	char text[DISCARD_TEXT_SIZE]; /* the switch's word or the code's: printable and terminated
	                               */
};

/* The one port that a notice is listed under, or NONE. */
static inline uint32_t discard_link(const struct discard_notice *notice)
{
	return notice->out_link != NONE ? notice->out_link : notice->in_link;
}

static inline bool reading_has(const struct port_reading *reading, enum reading which)
{
	return reading->known & READING_BIT(which);
}

/* A rise for each second; 0 if it is unknown. */
static inline double reading_rate(const struct port_reading *reading, enum reading which)
{
	return reading->interval_ns ? (double)reading->values[which] * 1e9 / reading->interval_ns
	                            : 0;
}

const char *reading_name(enum reading which);
/* "sflow" or "gnmi". */
const char *reading_source_name(enum reading_source source);
/* "unknown", "up", "down" or "disabled". */
const char *oper_state_name(enum oper_state state);
const char *discard_class_name(enum discard_class reason);

bool port_reading_valid(const struct port_reading *reading, const struct topology *topology);
bool discard_notice_valid(const struct discard_notice *notice, const struct topology *topology);
