/* What a simulated switch writes of one port: sFlow datagrams, and gnmic's events. */
#pragma once

#include "lab/sim/traffic.h"

#define EXPORT_BYTES_MAX (2048 + 128 * NAME_MAX_BYTES)

struct export_agent {
	const char *name;
	uint32_t address, sequence, uptime_ms;
	uint64_t clock_ns;
	bool pause_duration; /* it counts how long ports are paused */
};

struct export_port {
	const char *name;
	uint32_t index, sequence;
	bool down;
	uint32_t queue_bytes;
	uint64_t out[TOTALS], in[TOTALS]; /* of the link that leaves it, and of its reverse */
};

/* Each returns the length that it wrote, of at most EXPORT_BYTES_MAX. */

size_t export_sflow_counters(uint8_t *datagram, const struct export_agent *agent,
                             const struct export_port *port);
/* A flow sample with the depth of the port's queue. */
size_t export_sflow_queue(uint8_t *datagram, const struct export_agent *agent,
                          const struct export_port *port);

struct export_packet {
	const uint8_t *header; /* the start of an Ethernet frame */
	uint32_t header_bytes, frame_bytes;
	uint32_t index, rate; /* the port that it came in by, and one in how many is sampled */
};

size_t export_sflow_packet(uint8_t *datagram, const struct export_agent *agent,
                           const struct export_packet *packet);

enum export_drop {
	EXPORT_DROP_ACL = 258,
	EXPORT_DROP_NO_BUFFER = 259,
};

size_t export_sflow_drop(uint8_t *datagram, const struct export_agent *agent,
                         const struct export_port *port, enum export_drop reason);

/* In SONiC's names. Returns 0 when out of memory. */
size_t export_gnmic_event(char *text, const struct export_agent *agent,
                          const struct export_port *port);
