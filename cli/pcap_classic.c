#include "cli/pcap_classic.h"

#include <byteswap.h>

#include "common/base/units.h"

#define FILE_HEADER_BYTES 24
#define LINK_TYPE_AT 20
#define RECORD_HEADER_BYTES 16
/* Four times the largest snapshot length that tcpdump takes. */
#define PACKET_MAX_BYTES (1 << 20)

static const struct variant {
	uint32_t magic, tick_ns;
	uint8_t record_header_bytes;
} variants[] = {
	{0xa1b2c3d4, NS_PER_US, RECORD_HEADER_BYTES},
	{0xa1b23c4d, 1, RECORD_HEADER_BYTES},
	{0xa1b2cd34, NS_PER_US,
         RECORD_HEADER_BYTES + 8}, /* "modified", from some embedded devices */
};

static uint32_t load32(const struct pcap_classic *pcap, const uint8_t *at)
{
	return pcap->little_endian ? bswap_32(load_be32(at)) : load_be32(at);
}

bool pcap_classic_start(struct pcap_classic *pcap, struct capture_file *file)
{
	const uint8_t *header = capture_file_take(file, FILE_HEADER_BYTES);

	for (size_t i = 0; header && i < ARRAY_SIZE(variants); i++) {
		pcap->little_endian = load_be32(header) != variants[i].magic;
		if (load32(pcap, header) != variants[i].magic)
			continue;
		pcap->tick_ns = variants[i].tick_ns;
		pcap->record_header_bytes = variants[i].record_header_bytes;
		/* The upper half may tell of an FCS, which IP's own length leaves out. */
		pcap->link_type = load32(pcap, header + LINK_TYPE_AT);
		return true;
	}
	return false;
}

enum capture_result pcap_classic_next(const struct pcap_classic *pcap, struct capture_file *file,
                                      struct capture_frame *frame, struct error *error)
{
	const uint8_t *record = capture_file_peek(file, pcap->record_header_bytes);

	if (!record)
		return capture_file_ending(file, error);

	uint32_t length = load32(pcap, record + 8);

	if (length > PACKET_MAX_BYTES)
		return capture_damaged(error, "its length is above 1 MiB");
	record = capture_file_take(file, pcap->record_header_bytes + length);
	if (!record)
		return capture_file_ending(file, error);
	frame->link_type = pcap->link_type;
	frame->unix_ns = load32(pcap, record) * NS_PER_S +
	                 (uint64_t)load32(pcap, record + 4) * pcap->tick_ns;
	cursor_start(&frame->bytes, record + pcap->record_header_bytes, length);
	return CAPTURE_PACKET;
}
