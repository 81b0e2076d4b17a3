/*
 * The shadow probe on the wire: a flow's own UDP five-tuple inside IP-in-IP, with a RoCEv2 header
 * that no NIC accepts. The bounce that verifies a leaf is the same packet, addressed to the prober.
 */
#pragma once

#include "common/wire/packet.h"

#define ROCE_PORT 4791
/* The highest queue pair below the multicast one. NICs number theirs from the bottom. */
#define SHADOW_QUEUE_PAIR 0xfffffe
/* The transport header, the id with its seal, and the invariant CRC. */
#define SHADOW_PAYLOAD_BYTES (12 + 8 + 4)
#define SHADOW_FRAME_MAX (ETHERNET_BYTES + 2 * IPV6_BYTES + UDP_BYTES + SHADOW_PAYLOAD_BYTES)

struct shadow_packet {
	uint32_t tunnel_source, tunnel_end;
	uint32_t source, destination;
	uint16_t source_port, destination_port;
	uint32_t id;
	uint8_t dscp; /* of both headers */
	uint8_t ttl;  /* of the inner one */
	bool bounce;
	uint16_t source_offset; /* into the prefix that begins at tunnel_source */
	uint32_t flow_label;    /* of the inner header */
};

/* Returns the length, which is at most SHADOW_FRAME_MAX. */
size_t shadow_write(uint8_t *frame, const uint8_t ethernet[ETHERNET_BYTES],
                    const struct shadow_packet *packet);

struct shadow_view {
	uint32_t id;
	uint8_t ttl; /* of the inner header */
	bool bounce;
	bool tunnelled; /* still on its way to the leaf */
};

/* Reads from the outermost IP header on. Returns false for any other packet. */
bool shadow_read(struct cursor *cursor, uint16_t ether_type, struct shadow_view *view);
