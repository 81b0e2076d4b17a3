/* A prefix of either IP version. Unlike common/base/address.h, it can be a default route. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PREFIX_TEXT_SIZE 52

/* A single address is a prefix of full length. */
struct prefix {
	uint8_t version; /* 4, 6, or 0 for none */
	uint8_t length;
	uint8_t bytes[16];
};

static inline unsigned prefix_bits(unsigned version)
{
	return version == 4 ? 32 : 128;
}

/* "ADDRESS/LENGTH" or "ADDRESS". Bits beyond the length are kept. Returns false if it is neither.
 */
bool prefix_parse(const char *text, struct prefix *prefix);
/* The prefix of that length, at most its own, that holds it. */
struct prefix prefix_cut(const struct prefix *prefix, unsigned length);
bool prefix_equal(const struct prefix *a, const struct prefix *b);
bool prefix_holds(const struct prefix *outer, const struct prefix *inner);

/* With the length, and without. */
const char *prefix_text(const struct prefix *prefix, char text[PREFIX_TEXT_SIZE]);
const char *prefix_address_text(const struct prefix *prefix, char text[PREFIX_TEXT_SIZE]);
