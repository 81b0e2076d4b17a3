#include "common/wire/rdma.h"

#define BTH_BYTES 12
#define RETH_BYTES 16
#define AETH_BYTES 4
#define DETH_BYTES 8
#define XRCETH_BYTES 4
#define IMMEDIATE_BYTES 4 /* a key to invalidate is as long */
#define ATOMIC_BYTES 28
#define ATOMIC_ACK_BYTES 8
#define ICRC_BYTES 4
#define LOW_24_BITS 0xffffff
#define OPCODE_CNP 0x81

enum service {
	SERVICE_RC = 0,
	SERVICE_UC = 1,
	SERVICE_UD = 3,
	SERVICE_XRC = 5
};
enum syndrome {
	SYNDROME_ACK = 0
};
enum trait {
	FIRST = 1,
	LAST = 2,
	ONLY = FIRST | LAST,
	HAS_LENGTH = 4
};

struct operation {
	uint8_t role, traits, header_bytes;
};

/* By the opcode's low five bits. A READ's message is its response, so the request ends none. */
static const struct operation operations[32] = {
	[0x00] = {RDMA_REQUEST, FIRST, 0},
	[0x01] = {RDMA_REQUEST, 0, 0},
	[0x02] = {RDMA_REQUEST, LAST, 0},
	[0x03] = {RDMA_REQUEST, LAST, IMMEDIATE_BYTES},
	[0x04] = {RDMA_REQUEST, ONLY, 0},
	[0x05] = {RDMA_REQUEST, ONLY, IMMEDIATE_BYTES},
	[0x06] = {RDMA_REQUEST, FIRST | HAS_LENGTH, RETH_BYTES},
	[0x07] = {RDMA_REQUEST, 0, 0},
	[0x08] = {RDMA_REQUEST, LAST, 0},
	[0x09] = {RDMA_REQUEST, LAST, IMMEDIATE_BYTES},
	[0x0a] = {RDMA_REQUEST, ONLY, RETH_BYTES},
	[0x0b] = {RDMA_REQUEST, ONLY, RETH_BYTES + IMMEDIATE_BYTES},
	[0x0c] = {RDMA_REQUEST, 0, RETH_BYTES},
	[0x0d] = {RDMA_RESPONSE, FIRST, AETH_BYTES},
	[0x0e] = {RDMA_RESPONSE, 0, 0},
	[0x0f] = {RDMA_RESPONSE, LAST, AETH_BYTES},
	[0x10] = {RDMA_RESPONSE, ONLY, AETH_BYTES},
	[0x11] = {RDMA_ACK, 0, AETH_BYTES},
	[0x12] = {RDMA_ACK, 0, AETH_BYTES + ATOMIC_ACK_BYTES},
	[0x13] = {RDMA_REQUEST, ONLY, ATOMIC_BYTES},
	[0x14] = {RDMA_REQUEST, ONLY, ATOMIC_BYTES},
	[0x16] = {RDMA_REQUEST, LAST, IMMEDIATE_BYTES},
	[0x17] = {RDMA_REQUEST, ONLY, IMMEDIATE_BYTES},
};

static void read_acknowledgement(struct cursor *cursor, struct rdma_header *header)
{
	uint32_t aeth = cursor_be32(cursor);

	header->kind |= aeth >> 24 << 8;
	header->message = cursor->overrun ? NONE : aeth & LOW_24_BITS;
	if (cursor->overrun)
		header->role = RDMA_OTHER;
	else if (aeth >> 29 != SYNDROME_ACK)
		header->role = RDMA_NAK;
}

static void read_data(struct cursor *cursor, const uint8_t *bth, uint32_t wire_bytes,
                      struct rdma_header *header)
{
	const struct operation *operation = &operations[bth[0] & 0x1f];
	enum service service = bth[0] >> 5;
	uint32_t service_bytes = 0;

	if (service == SERVICE_UD) {
		header->role = RDMA_DATAGRAM;
		service_bytes = DETH_BYTES;
	} else if (service == SERVICE_XRC && header->role == RDMA_REQUEST) {
		service_bytes = XRCETH_BYTES;
	}

	uint32_t pad_bytes = bth[1] >> 4 & 3;
	uint32_t overhead =
		BTH_BYTES + service_bytes + operation->header_bytes + pad_bytes + ICRC_BYTES;

	header->payload_bytes = wire_bytes > overhead ? wire_bytes - overhead : 0;
	header->starts_message = operation->traits & FIRST;
	header->ends_message = operation->traits & LAST;
	if (operation->traits & HAS_LENGTH) {
		cursor_skip(cursor, service_bytes + RETH_BYTES - 4);
		header->message_bytes = cursor_be32(cursor);
	}
}

bool roce_read(struct cursor *cursor, uint32_t wire_bytes, struct rdma_header *header)
{
	const uint8_t *bth = cursor_take(cursor, BTH_BYTES);

	if (!bth)
		return false;

	enum service service = bth[0] >> 5;

	*header = (struct rdma_header){.context = load_be32(bth + 4) & LOW_24_BITS,
	                               .psn = load_be32(bth + 8) & LOW_24_BITS,
	                               .kind = bth[0]};
	if (bth[0] == OPCODE_CNP)
		header->role = RDMA_CNP;
	else if (service == SERVICE_RC || service == SERVICE_UC || service == SERVICE_UD ||
	         service == SERVICE_XRC)
		header->role = operations[bth[0] & 0x1f].role;
	if (header->role == RDMA_ACK)
		read_acknowledgement(cursor, header);
	else if (header->role == RDMA_REQUEST || header->role == RDMA_RESPONSE)
		read_data(cursor, bth, wire_bytes, header);
	return true;
}
