/* The Internet checksum, over sums of big-endian words. */
#pragma once

#include "common/wire/cursor.h"

static inline uint64_t checksum_add(uint64_t sum, const uint8_t *bytes, size_t length)
{
	size_t i = 0;

	for (; i + 1 < length; i += 2)
		sum += load_be16(bytes + i);
	return i < length ? sum + (bytes[i] << 8) : sum;
}

/* The value of the checksum field. It is 0 for a sum that includes a correct field. */
static inline uint16_t checksum_finish(uint64_t sum)
{
	sum = (sum & 0xffffffff) + (sum >> 32);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}
