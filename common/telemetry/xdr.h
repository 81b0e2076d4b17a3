/* sFlow's framing: everything is in 32-bit words, and structures carry a type and a length. */
#pragma once

#include "common/base/units.h"
#include "common/telemetry/records.h"

/* A sample or a record. Its type is above 4095 if it is a vendor's. */
struct xdr_item {
	uint32_t type;
	struct cursor body; /* as much of it as is there */
	bool whole;
};

static inline struct xdr_item xdr_item(struct cursor *cursor)
{
	struct xdr_item item = {.type = cursor_be32(cursor)};
	size_t length = cursor_be32(cursor);

	item.whole = !cursor->overrun && length <= cursor->left;
	item.body = *cursor;
	cursor_limit(&item.body, length);
	cursor_skip(cursor, item.whole ? MIN_OF((length + 3) & ~(size_t)3, cursor->left) : length);
	return item;
}

/* A string or an opaque value; empty on an overrun. */
static inline struct telemetry_text xdr_bytes(struct cursor *cursor)
{
	uint32_t length = cursor_be32(cursor);
	const uint8_t *bytes = cursor_take(cursor, length);

	cursor_skip(cursor, MIN_OF(-length & 3, cursor->left));
	return (struct telemetry_text){bytes, bytes ? length : 0};
}

static inline uint64_t xdr_u64(struct cursor *cursor)
{
	uint64_t high = cursor_be32(cursor);

	return high << 32 | cursor_be32(cursor);
}

/* A data source, which compact samples pack into one word. */
static inline void xdr_source(struct cursor *cursor, bool expanded, uint32_t *class,
                              uint32_t *index)
{
	uint32_t word = cursor_be32(cursor);

	*class = expanded ? word : word >> 24;
	*index = expanded ? cursor_be32(cursor) : word & 0xffffff;
}
