/* Frames of training traffic for the flow tests, built from the inside out. */
#pragma once

#include "common/wire/mirror.h"
#include "common/wire/rdma.h"
#include "common/wire/shadow.h"
#include "common/wire/tunnel.h"

#define FRAME_ROOM 400
#define HOST_A 0x0a000001
#define HOST_B 0x0a000002

/* Only headers are kept: the payload counts in wire_bytes alone, as in a truncated copy. */
struct frame {
	uint8_t room[FRAME_ROOM];
	uint32_t length, wire_bytes;
	uint16_t ether_type; /* of the outermost header */
};

struct ip_fields {
	uint32_t source, destination; /* in IPv6, the end of 2001:db8:: */
	uint16_t id;
	uint8_t ttl, dscp, ecn;
	bool v6;
};

static inline uint8_t *frame_bytes(struct frame *frame)
{
	return frame->room + FRAME_ROOM - frame->length;
}

static inline uint8_t *frame_push(struct frame *frame, uint32_t length)
{
	frame->length += length;
	frame->wire_bytes += length;
	return memset(frame_bytes(frame), 0, length);
}

static inline void frame_push32(struct frame *frame, uint32_t word)
{
	store_be32(frame_push(frame, 4), word);
}

static inline void frame_push_udp(struct frame *frame, uint16_t source, uint16_t destination)
{
	frame_push32(frame, (frame->wire_bytes + UDP_BYTES) << 16);
	frame_push32(frame, (uint32_t)source << 16 | destination);
}

static inline void frame_push_ip(struct frame *frame, uint8_t protocol, struct ip_fields ip)
{
	uint32_t payload_bytes = frame->wire_bytes, traffic_class = ip.dscp << 2 | ip.ecn;
	uint8_t *at = frame_push(frame, ip.v6 ? 40 : IPV4_BYTES);

	frame->ether_type = ip.v6 ? ETHER_IPV6 : ETHER_IPV4;
	if (ip.v6) {
		store_be32(at, 6U << 28 | traffic_class << 20);
		store_be32(at + 4, payload_bytes << 16 | protocol << 8 | ip.ttl);
		store_be32(at + 8, 0x20010db8);
		store_be32(at + 20, ip.source);
		store_be32(at + 24, 0x20010db8);
		store_be32(at + 36, ip.destination);
		return;
	}
	packet_write_ipv4(at, &(struct packet_fields){.source = ip.source,
	                                              .destination = ip.destination,
	                                              .payload_bytes = payload_bytes,
	                                              .protocol = protocol,
	                                              .ttl = ip.ttl});
	at[1] = traffic_class;
	store_be16(at + 4, ip.id);
}

static inline void frame_push_tag(struct frame *frame, uint16_t type, uint16_t content)
{
	frame_push32(frame, (uint32_t)content << 16 | frame->ether_type);
	frame->ether_type = type;
}

static inline void frame_push_ethernet(struct frame *frame)
{
	store_be16(frame_push(frame, ETHERNET_BYTES) + 2 * MAC_BYTES, frame->ether_type);
}

struct roce_fields {
	uint8_t opcode;
	uint32_t qp, psn, payload_bytes;
	uint32_t extension; /* the AETH, or the RETH's length */
};

/* From the UDP header on. */
static inline struct frame frame_roce(struct roce_fields roce)
{
	uint32_t pad = -roce.payload_bytes & 3;
	struct frame frame = {.wire_bytes = roce.payload_bytes + pad + 4};
	bool reth = roce.opcode == 0x06 || roce.opcode == 0x0a || roce.opcode == 0x0c;
	bool aeth = roce.opcode == 0x0d || (roce.opcode >= 0x0f && roce.opcode <= 0x11);

	if (reth || aeth)
		frame_push32(&frame, roce.extension);
	frame_push(&frame, reth ? 12 : roce.opcode == 0x64 ? 8 : 0);
	frame_push32(&frame, roce.psn & 0xffffff);
	frame_push32(&frame, roce.qp);
	frame_push32(&frame, (uint32_t)roce.opcode << 24 | pad << 20 | 0xffff);
	frame_push_udp(&frame, 49152, ROCE_PORT);
	return frame;
}

struct uet_fields {
	uint8_t type, flags;
	uint16_t context, entropy, code;
	uint32_t psn, payload_bytes;
	uint8_t message_flags;
	uint16_t message;
	uint32_t message_bytes;
};

/* From the UDP header on. Type 2, a request, gets the standard semantic header of a WRITE. */
static inline struct frame frame_uet(struct uet_fields uet)
{
	struct frame frame = {.wire_bytes = uet.payload_bytes};
	bool request = uet.type == 2;

	if (request) {
		frame_push32(&frame, uet.message_bytes);
		frame_push(&frame, 36);
		frame_push32(&frame, 1 << 24 | uet.message_flags << 16 | uet.message);
	}
	frame_push(&frame, uet.type == 10 ? 4 : 0);
	frame_push32(&frame, (uint32_t)uet.context << 16 | 999);
	frame_push32(&frame, uet.psn);
	frame_push32(&frame, (uint32_t)uet.type << 27 | (request ? 3 << 23 : 0) | uet.flags << 16 |
	                             uet.code << 8);
	frame_push_udp(&frame, uet.entropy, UET_PORT);
	return frame;
}

struct copy_fields {
	uint32_t exporter;
	uint32_t sequence; /* 0 for ERSPAN I */
	uint32_t clock_ns; /* 0 for ERSPAN I and II */
	uint32_t port;
};

/* Turns a packet into a switch's truncated copy of it, from the outer IP header on. */
static inline void frame_mirror(struct frame *frame, struct copy_fields copy)
{
	frame_push_ethernet(frame);
	frame->wire_bytes = frame->length;
	if (copy.clock_ns) {
		frame_push32(frame, 2 << 1);
		frame_push32(frame, copy.clock_ns);
		frame_push32(frame, 2U << 28);
	} else if (copy.sequence) {
		frame_push32(frame, copy.port);
		frame_push32(frame, 1U << 28);
	}
	if (copy.sequence)
		frame_push32(frame, copy.sequence);
	frame_push32(frame, (copy.sequence ? GRE_SEQUENCE << 16 : 0) |
	                            (copy.clock_ns ? GRE_ERSPAN3 : GRE_ERSPAN));
	frame_push_ip(frame, IPPROTO_GRE,
	              (struct ip_fields){.source = copy.exporter, .destination = 1, .ttl = 64});
}
