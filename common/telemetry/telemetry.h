/* Reads sFlow v5, IPFIX and NetFlow v9, which it knows by their content alone. For one thread. */
#pragma once

#include "common/base/units.h"
#include "common/telemetry/losses.h"
#include "common/telemetry/records.h"

/* Past a bound the oldest entry goes, and a loss is counted. */
struct telemetry_limits {
	uint32_t templates;
	uint32_t options;              /* sampling rates and boot times */
	uint32_t backlog_sets;         /* data sets that await their template */
	uint32_t backlog_bytes;        /* of those together */
	uint64_t template_lifetime_ns; /* since it was last sent */
	uint64_t backlog_wait_ns;
	uint32_t streams; /* of sequence numbers */
};

/* Exporters commonly repeat their templates every 30 minutes or sooner. */
#define TELEMETRY_LIMITS                                                    \
	((struct telemetry_limits){.templates = 65536,                      \
	                           .options = 65536,                        \
	                           .backlog_sets = 4096,                    \
	                           .backlog_bytes = 4 << 20,                \
	                           .template_lifetime_ns = 5400 * NS_PER_S, \
	                           .backlog_wait_ns = 1800 * NS_PER_S,      \
	                           .streams = 65536})

#define TELEMETRY_SHORTEST_BYTES 20 /* an IPFIX header and an empty set */

/* These turn nearly all other traffic away at the cost of one load. */
static inline bool telemetry_may_start(const uint8_t *bytes, size_t length)
{
	uint32_t word = length >= TELEMETRY_SHORTEST_BYTES ? load_be32(bytes) : 0;

	return word == SFLOW_VERSION || word >> 16 == NETFLOW_VERSION ||
	       word >> 16 == IPFIX_VERSION;
}

static inline bool telemetry_may_follow_udp(const struct cursor *udp)
{
	return udp->left > UDP_BYTES &&
	       telemetry_may_start(udp->at + UDP_BYTES, udp->left - UDP_BYTES);
}

struct telemetry;

/* Copies *limits and *sink; *losses must outlive it. Returns NULL if there is no memory. */
struct telemetry *telemetry_new(const struct telemetry_limits *limits,
                                const struct telemetry_sink *sink, struct telemetry_losses *losses);
/* Accepts NULL. */
void telemetry_free(struct telemetry *telemetry);

/*
 * Reads a UDP payload that was sent_bytes long, of which a capture may hold less, and calls the
 * sink for each record. Returns false, having counted and kept nothing, if it is other traffic.
 */
bool telemetry_read(struct telemetry *telemetry, const struct telemetry_arrival *arrival,
                    struct cursor payload, size_t sent_bytes);

/* The same for any packet whose IP header has just been read. The tag comes back in its records. */
bool telemetry_read_packet(struct telemetry *telemetry, const struct ip_header *ip,
                           struct cursor payload, uint64_t now_ns, uint64_t tag);

/* Gives up the templates and datagrams that were awaited too long; all at UINT64_MAX. */
void telemetry_expire(struct telemetry *telemetry, uint64_t now_ns);

/* The data sets that await their template now. */
uint32_t telemetry_sets_waiting(const struct telemetry *telemetry);
