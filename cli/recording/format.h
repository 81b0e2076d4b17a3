/* A recording: a label, then numbered blocks. The first is the preface; the rest hold entries. */
#pragma once

#include <zlib.h>

#include "common/model/tape.h"
#include "common/model/topology.h"

#define RECORDING_LABEL "Faultline tape\n"
#define BLOCK_MARK 0xb10cfa17U
#define BLOCK_BYTES_MAX (TAPE_PAYLOAD_MAX_BYTES + (1U << 20))
#define PREFACE_BYTES_MAX (TOPOLOGY_FILE_MAX_BYTES + (2U << 20))

struct recording_label {
	char text[sizeof(RECORDING_LABEL)];
	uint32_t version, unused;
};

struct block_header {
	uint32_t mark, checksum, number, bytes;
};

static inline uint32_t block_checksum(const struct block_header *header, const void *body)
{
	const uint32_t covered[] = {header->number, header->bytes};

	return crc32(crc32(0, (const Bytef *)covered, sizeof(covered)), body, header->bytes);
}
