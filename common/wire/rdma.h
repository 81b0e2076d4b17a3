/* The transport headers of RoCEv2 and of Ultra Ethernet, read into one shape. */
#pragma once

#include "common/base/units.h"
#include "common/wire/cursor.h"

#define UET_PORT 4793
#define UET_ENTROPY_BYTES 4
#define ROCE_PSN_BITS 24
#define UET_PSN_BITS 32

enum rdma_role {
	RDMA_OTHER,
	RDMA_REQUEST,  /* numbered by its sender */
	RDMA_RESPONSE, /* READ data, numbered by the requester */
	RDMA_DATAGRAM, /* data with no number to follow */
	RDMA_ACK,
	RDMA_NAK,
	RDMA_CNP,
};

struct rdma_header {
	uint32_t context; /* the destination queue pair, or the source delivery context, or NONE */
	uint32_t answered_context; /* Ultra Ethernet's ACKs and NAKs only */
	uint32_t psn;
	uint32_t payload_bytes;
	uint32_t message_bytes; /* of the whole message if the header says, or 0 */
	uint32_t message;       /* a request's message id or 0; an ACK's message count or NONE */
	uint16_t kind;          /* opcode and flags: tells packets with one PSN apart */
	uint8_t role;
	bool starts_message, ends_message;
	bool resent;      /* the sender says so */
	bool echoes_mark; /* answers a packet that was ECN-marked */
	bool echoes_trim; /* answers a packet that was trimmed */
};

/*
 * Both start at the transport header. wire_bytes is the length from there to the packet's end,
 * however little of it the cursor holds. They return false if the bytes name no flow.
 */
bool roce_read(struct cursor *cursor, uint32_t wire_bytes, struct rdma_header *header);
bool uet_read(struct cursor *cursor, uint32_t wire_bytes, struct rdma_header *header);

/* How far a lies ahead of b, where numbers wrap at that many bits. */
static inline int32_t psn_ahead(uint32_t a, uint32_t b, unsigned bits)
{
	return (int32_t)((a - b) << (32 - bits)) >> (32 - bits);
}
