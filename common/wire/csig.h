/* The CSIG tag, in which switches leave the worst reading on a packet's path. */
#pragma once

#include <stdlib.h>

#include "common/wire/packet.h"

#define ETHER_TYPE_MIN 0x600

enum csig_type {
	CSIG_BANDWIDTH,          /* the least available */
	CSIG_RELATIVE_BANDWIDTH, /* the same, relative to capacity */
	CSIG_DELAY,              /* the largest of one hop */
	CSIG_QUEUE,              /* the deepest */
	CSIG_TYPES,
};

struct csig {
	uint32_t signal : 20; /* a bucket, on the operator's scale */
	uint32_t locator : 15;
	uint32_t type : 4; /* may be none of the above */
	bool present : 1;
} __attribute__((packed));

/* The EtherType that an operator gives a tag, in hexadecimal. Returns false if it cannot be one. */
static inline bool csig_parse_type(const char *text, uint16_t *type)
{
	char *end;
	unsigned long value = strtoul(text, &end, 16);

	*type = value;
	return !*end && value >= ETHER_TYPE_MIN && value <= UINT16_MAX && value != ETHER_IPV4 &&
	       value != ETHER_IPV6;
}

/* Reads what follows the tag's EtherType. */
static inline struct csig csig_read(struct cursor *cursor, bool wide)
{
	uint16_t first = cursor_be16(cursor);
	uint32_t second = wide ? cursor_be32(cursor) : 0;

	return (struct csig){.signal = wide ? second >> 8 & 0xfffff : first >> 7 & 0x1fU,
	                     .locator = wide ? first >> 1 : first >> 1 & 0x3f,
	                     .type = wide ? second >> 28 : first >> 13,
	                     .present = !cursor->overrun};
}

/* Of two readings of one type. */
static inline bool csig_is_worse(struct csig reading, struct csig than)
{
	if (!than.present)
		return true;
	return reading.type < CSIG_DELAY ? reading.signal < than.signal
	                                 : reading.signal > than.signal;
}
