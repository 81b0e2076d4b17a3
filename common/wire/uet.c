#include "common/wire/rdma.h"

#define CONTEXT_HEADER_BYTES 12
#define STANDARD_REQUEST_BYTES 44

enum packet_type {
	TYPE_ENCRYPTED = 1,
	TYPE_RUD,
	TYPE_ROD,
	TYPE_RUDI_REQUEST,
	TYPE_RUDI_RESPONSE,
	TYPE_UUD,
	TYPE_ACK,
	TYPE_ACK_CC,
	TYPE_ACK_CCX,
	TYPE_NACK,
	TYPE_CONTROL,
	TYPE_NACK_CCX,
	TYPE_RUD_CC,
	TYPE_ROD_CC,
	TYPE_COUNT,
};

enum next_header {
	NEXT_SMALL_REQUEST = 1,
	NEXT_MEDIUM_REQUEST,
	NEXT_STANDARD_REQUEST,
	NEXT_RESPONSE,
	NEXT_RESPONSE_DATA,
	NEXT_SMALL_RESPONSE_DATA,
};

enum flag {
	FLAG_RESENT = 0x10,
	FLAG_MARKED = 0x20
};
enum message_flag {
	MESSAGE_START = 0x01,
	MESSAGE_END = 0x02
};
enum nack_code {
	NACK_TRIMMED = 1,
	NACK_TRIMMED_ACK = 3
};
enum opcode {
	OPCODE_READ = 2
};

struct layout {
	uint8_t role, bytes;
};

/* A header shorter than CONTEXT_HEADER_BYTES names no delivery context. */
static const struct layout layouts[TYPE_COUNT] = {
	[TYPE_ENCRYPTED] = {RDMA_OTHER, 2},
	[TYPE_RUD] = {RDMA_REQUEST, 12},
	[TYPE_ROD] = {RDMA_REQUEST, 12},
	[TYPE_RUDI_REQUEST] = {RDMA_DATAGRAM, 8},
	[TYPE_RUDI_RESPONSE] = {RDMA_OTHER, 8},
	[TYPE_UUD] = {RDMA_DATAGRAM, 4},
	[TYPE_ACK] = {RDMA_ACK, 12},
	[TYPE_ACK_CC] = {RDMA_ACK, 32},
	[TYPE_ACK_CCX] = {RDMA_ACK, 40},
	[TYPE_NACK] = {RDMA_NAK, 16},
	[TYPE_CONTROL] = {RDMA_OTHER, 16},
	[TYPE_NACK_CCX] = {RDMA_NAK, 32},
	[TYPE_RUD_CC] = {RDMA_REQUEST, 16},
	[TYPE_ROD_CC] = {RDMA_REQUEST, 16},
};

static void read_semantics(struct cursor *cursor, enum next_header next, uint32_t wire_bytes,
                           struct rdma_header *header)
{
	static const uint8_t header_bytes[16] = {[NEXT_SMALL_REQUEST] = 20,
	                                         [NEXT_MEDIUM_REQUEST] = 32,
	                                         [NEXT_STANDARD_REQUEST] = STANDARD_REQUEST_BYTES,
	                                         [NEXT_RESPONSE] = 12,
	                                         [NEXT_RESPONSE_DATA] = 20,
	                                         [NEXT_SMALL_RESPONSE_DATA] = 12};

	header->payload_bytes = wire_bytes - MIN_OF(wire_bytes, header_bytes[next]);
	if (next == NEXT_SMALL_REQUEST || next == NEXT_MEDIUM_REQUEST)
		header->starts_message = header->ends_message = true;
	if (next != NEXT_STANDARD_REQUEST)
		return;

	uint32_t word = cursor_be32(cursor);

	header->starts_message = word >> 16 & MESSAGE_START;
	header->ends_message = word >> 16 & MESSAGE_END;
	header->message = word & 0xffff;
	cursor_skip(cursor, STANDARD_REQUEST_BYTES - 8);
	/* A READ's length is that of the data which will come the other way. */
	if ((word >> 24 & 0x3f) != OPCODE_READ)
		header->message_bytes = cursor_be32(cursor);
}

bool uet_read(struct cursor *cursor, uint32_t wire_bytes, struct rdma_header *header)
{
	uint16_t prologue = cursor->left >= 2 ? load_be16(cursor->at) : 0;
	enum packet_type type = prologue >> 11;

	if (type == 0 || type >= TYPE_COUNT || wire_bytes < layouts[type].bytes)
		return false;

	struct layout layout = layouts[type];
	size_t needed = MIN_OF(layout.bytes, CONTEXT_HEADER_BYTES);
	const uint8_t *at = cursor_take(cursor, needed);

	if (!at)
		return false;
	*header = (struct rdma_header){.context = needed == CONTEXT_HEADER_BYTES ? load_be16(at + 8)
	                                                                         : NONE,
	                               .psn = needed >= 8 ? load_be32(at + 4) : 0,
	                               .kind = prologue,
	                               .role = layout.role};
	cursor_skip(cursor, layout.bytes - needed);
	if (layout.role == RDMA_ACK || layout.role == RDMA_NAK) {
		header->message = NONE;
		header->answered_context = load_be16(at + 10);
		header->echoes_mark = prologue & FLAG_MARKED;
		header->echoes_trim = layout.role == RDMA_NAK && at[2] >= NACK_TRIMMED &&
		                      at[2] <= NACK_TRIMMED_ACK;
		/* ACKs with one cumulative PSN differ in the offset of the packet they answer. */
		header->kind ^= load_be16(at + 2) * 0x9e37U;
	} else if (layout.role != RDMA_OTHER) {
		header->resent = prologue & FLAG_RESENT;
		read_semantics(cursor, prologue >> 7 & 0xf, wire_bytes - layout.bytes, header);
	}
	return true;
}
