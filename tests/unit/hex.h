/* Literal packets for tests, and damage to do to them. */
#pragma once

#include <stdlib.h>

#include "common/base/random.h"
#include "tests/unit/unit.h"

/* Reads pairs of hex digits, with spaces between any. Returns the count of bytes. */
static inline size_t hex_read(const char *hex, uint8_t *bytes)
{
	size_t length = 0;

	for (hex += strspn(hex, " "); *hex; hex += 2 + strspn(hex + 2, " "))
		bytes[length++] = strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
	return length;
}

/* A heap copy with no room to spare, so that a sanitizer sees any read beyond it. */
static inline uint8_t *bytes_copy(const uint8_t *bytes, size_t length)
{
	uint8_t *copy = malloc(length ? length : 1);

	if (!copy)
		abort();
	return memcpy(copy, bytes, length);
}

/* Changes a few bytes or bits, and returns the length, which is sometimes shortened. */
static inline size_t bytes_mutate(struct random *random, uint8_t *bytes, size_t length)
{
	for (unsigned changes = 1 + random_below(random, 4); changes && length; changes--)
		bytes[random_below(random, length)] ^= random_below(random, 2)
		                                               ? 1U << random_below(random, 8)
		                                               : random_next(random);
	return random_below(random, 4) ? length : random_below(random, length + 1);
}
