/* Bounded reading of received bytes. An overrun sticks, so one test covers a run of reads. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint16_t load_be16(const uint8_t *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return be16toh(value);
}

static inline uint32_t load_be32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return be32toh(value);
}

static inline void store_be16(uint8_t *at, uint16_t value)
{
	value = htobe16(value);
	memcpy(at, &value, sizeof(value));
}

static inline void store_be32(uint8_t *at, uint32_t value)
{
	value = htobe32(value);
	memcpy(at, &value, sizeof(value));
}

struct cursor {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const uint8_t *bytes, size_t length)
{
	return (struct cursor){.at = bytes, .left = length};
}

/* The same in place. GCC assigns a whole cursor through a temporary, and reading that stalls the
 * CPU. */
static inline void cursor_start(struct cursor *cursor, const uint8_t *bytes, size_t length)
{
	cursor->at = bytes;
	cursor->left = length;
	cursor->overrun = false;
}

/* Consumes length bytes and returns them, or NULL if there are fewer. */
static inline const uint8_t *cursor_take(struct cursor *cursor, size_t length)
{
	if (length > cursor->left) {
		cursor->left = 0;
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += length;
	cursor->left -= length;
	return cursor->at - length;
}

static inline void cursor_skip(struct cursor *cursor, size_t length)
{
	cursor_take(cursor, length);
}

/* Forgets whatever lies beyond the next length bytes, such as Ethernet padding. */
static inline void cursor_limit(struct cursor *cursor, size_t length)
{
	if (length < cursor->left)
		cursor->left = length;
}

/* These give 0 on an overrun. */
static inline uint16_t cursor_be16(struct cursor *cursor)
{
	const uint8_t *at = cursor_take(cursor, 2);

	return at ? load_be16(at) : 0;
}

static inline uint32_t cursor_be32(struct cursor *cursor)
{
	const uint8_t *at = cursor_take(cursor, 4);

	return at ? load_be32(at) : 0;
}
