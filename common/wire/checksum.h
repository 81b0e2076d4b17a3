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
	/* Added to itself with its halves swapped, a word has their end-around sum in its top half.
	 */
	uint32_t half = (sum + (sum << 32 | sum >> 32)) >> 32;

	return ~(half + (half << 16 | half >> 16)) >> 16;
}
