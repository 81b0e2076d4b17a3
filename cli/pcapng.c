#include "cli/pcapng.h"

#include <byteswap.h>
#include <stdlib.h>

#include "common/base/units.h"

#define BLOCK_MIN_BYTES 12 /* its type, and its length at both ends */
#define INTERFACES_MAX 4096
#define BYTE_ORDER_MAGIC 0x1a2b3c4d
#define RESOLUTION_IS_BINARY 0x80

enum block_type {
	BLOCK_INTERFACE = 1,
	BLOCK_OLD_PACKET = 2,
	BLOCK_SIMPLE_PACKET = 3,
	BLOCK_PACKET = 6,
	BLOCK_SECTION = 0x0a0d0d0a,
};

enum interface_option {
	OPTION_RESOLUTION = 9,
	OPTION_OFFSET = 14
};

struct interface {
	uint16_t link_type;
	uint32_t snapshot_bytes; /* 0: no limit */
	uint32_t tick_ns;        /* 0 if that is no whole number */
	uint64_t ticks_per_s, offset_s;
};

struct pcapng {
	struct capture_file *file;
	bool little_endian;
	uint32_t n_interfaces; /* of this section */
	struct interface interfaces[INTERFACES_MAX];
	uint32_t type;      /* of the last block */
	struct cursor body; /* of the last block */
};

static uint16_t read16(const struct pcapng *pcapng, struct cursor *cursor)
{
	uint16_t value = cursor_be16(cursor);

	return pcapng->little_endian ? bswap_16(value) : value;
}

static uint32_t read32(const struct pcapng *pcapng, struct cursor *cursor)
{
	uint32_t value = cursor_be32(cursor);

	return pcapng->little_endian ? bswap_32(value) : value;
}

/* CAPTURE_PACKET stands for any block here. */
static enum capture_result read_block(struct pcapng *pcapng, struct error *error)
{
	const uint8_t *block = capture_file_peek(pcapng->file, BLOCK_MIN_BYTES);
	struct cursor head = cursor_over(block, BLOCK_MIN_BYTES);

	if (!block)
		return capture_file_ending(pcapng->file, error);
	pcapng->type = read32(pcapng, &head);
	if (pcapng->type == BLOCK_SECTION) {
		uint32_t magic = load_be32(block + 8);

		if (magic != BYTE_ORDER_MAGIC && magic != bswap_32(BYTE_ORDER_MAGIC))
			return capture_damaged(error, "a section has no byte-order mark");
		pcapng->little_endian = magic != BYTE_ORDER_MAGIC;
		pcapng->n_interfaces = 0;
	}

	uint32_t length = read32(pcapng, &head);

	if (length < BLOCK_MIN_BYTES || length > CAPTURE_PIECE_MAX || length % 4)
		return capture_damaged(error, "a block's length is impossible, or above 16 MiB");
	block = capture_file_take(pcapng->file, length);
	if (!block)
		return capture_file_ending(pcapng->file, error);
	if (memcmp(block + 4, block + length - 4, 4) != 0)
		return capture_damaged(error, "a block's two lengths differ");
	cursor_start(&pcapng->body, block + 8, length - BLOCK_MIN_BYTES);
	return CAPTURE_PACKET;
}

/* 0 if it is too fine for 64 bits. */
static uint64_t ticks_per_s(uint8_t resolution)
{
	uint64_t ticks = 1;

	for (unsigned power = resolution & ~RESOLUTION_IS_BINARY; power; power--)
		if (__builtin_mul_overflow(ticks, resolution & RESOLUTION_IS_BINARY ? 2 : 10,
		                           &ticks))
			return 0;
	return ticks;
}

static void read_option(struct pcapng *pcapng, struct interface *interface)
{
	uint16_t code = read16(pcapng, &pcapng->body);
	uint16_t length = read16(pcapng, &pcapng->body);
	const uint8_t *value = cursor_take(&pcapng->body, (length + 3U) & ~3U);
	uint64_t offset_s;

	if (value && code == OPTION_RESOLUTION && length == 1)
		interface->ticks_per_s = ticks_per_s(*value);
	if (value && code == OPTION_OFFSET && length == sizeof(offset_s)) {
		memcpy(&offset_s, value, sizeof(offset_s));
		interface->offset_s = pcapng->little_endian ? le64toh(offset_s) : be64toh(offset_s);
	}
}

static enum capture_result add_interface(struct pcapng *pcapng, struct error *error)
{
	struct interface interface = {.link_type = read16(pcapng, &pcapng->body),
	                              .ticks_per_s = NS_PER_S / NS_PER_US};

	cursor_skip(&pcapng->body, 2);
	interface.snapshot_bytes = read32(pcapng, &pcapng->body);
	while (pcapng->body.left)
		read_option(pcapng, &interface);
	if (pcapng->body.overrun || !interface.ticks_per_s)
		return capture_damaged(error, "an interface's description is malformed");
	if (pcapng->n_interfaces == INTERFACES_MAX)
		return capture_damaged(error, "a section has more than 4096 interfaces");
	if (NS_PER_S % interface.ticks_per_s == 0)
		interface.tick_ns = NS_PER_S / interface.ticks_per_s;
	pcapng->interfaces[pcapng->n_interfaces++] = interface;
	return CAPTURE_PACKET;
}

static uint64_t unix_ns(const struct interface *interface, uint64_t ticks)
{
	uint64_t per_s = interface->ticks_per_s;

	/* The usual clocks need no division of 128 bits, which is slow. */
	if (interface->tick_ns)
		return ticks * interface->tick_ns + interface->offset_s * NS_PER_S;
	return (ticks / per_s + interface->offset_s) * NS_PER_S +
	       (uint64_t)((unsigned __int128)(ticks % per_s) * NS_PER_S / per_s);
}

/* A simple packet is from the first interface, and has no time. */
static enum capture_result read_packet(struct pcapng *pcapng, struct capture_frame *frame,
                                       struct error *error)
{
	struct cursor *body = &pcapng->body;
	bool simple = pcapng->type == BLOCK_SIMPLE_PACKET;
	uint32_t index = 0, length;
	uint64_t ticks = 0;

	if (!simple) {
		index = pcapng->type == BLOCK_PACKET ? read32(pcapng, body) : read16(pcapng, body);
		cursor_skip(body, pcapng->type == BLOCK_PACKET ? 0 : 2);
		ticks = (uint64_t)read32(pcapng, body) << 32;
		ticks |= read32(pcapng, body);
	}
	if (index >= pcapng->n_interfaces)
		return capture_damaged(error, "its interface was never described");

	const struct interface *interface = &pcapng->interfaces[index];

	length = read32(pcapng, body);
	cursor_skip(body, simple ? 0 : 4);
	if (simple && interface->snapshot_bytes)
		length = MIN_OF(length, interface->snapshot_bytes);
	frame->link_type = interface->link_type;
	frame->unix_ns = unix_ns(interface, ticks);
	cursor_start(&frame->bytes, cursor_take(body, length), length);
	return body->overrun ? capture_damaged(error, "it is longer than its block")
	                     : CAPTURE_PACKET;
}

enum capture_result pcapng_next(struct pcapng *pcapng, struct capture_frame *frame,
                                struct error *error)
{
	enum capture_result result;

	while ((result = read_block(pcapng, error)) == CAPTURE_PACKET) {
		if (pcapng->type == BLOCK_PACKET || pcapng->type == BLOCK_SIMPLE_PACKET ||
		    pcapng->type == BLOCK_OLD_PACKET)
			return read_packet(pcapng, frame, error);
		if (pcapng->type == BLOCK_INTERFACE &&
		    add_interface(pcapng, error) != CAPTURE_PACKET)
			return CAPTURE_DAMAGED;
	}
	return result;
}

struct pcapng *pcapng_open(struct capture_file *file, struct error *error)
{
	struct pcapng *pcapng = calloc(1, sizeof(*pcapng));

	if (!pcapng) {
		error_format(error, "out of memory");
		return NULL;
	}
	pcapng->file = file;
	if (read_block(pcapng, error) == CAPTURE_PACKET && pcapng->type == BLOCK_SECTION)
		return pcapng;
	error_format(
		error,
		"not a pcap or pcapng capture (no whole section header); make one with tcpdump -w");
	free(pcapng);
	return NULL;
}

void pcapng_close(struct pcapng *pcapng)
{
	free(pcapng);
}
