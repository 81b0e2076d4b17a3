#include "localizer/store/packing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WORD_BYTES sizeof(uint32_t)
#define GROUP_WORDS 32
#define WORDS_MAX (PACKING_BYTES_MAX / WORD_BYTES)

/* Each group of words is a mask of those that are not zero, followed by them. */
struct packed {
	uint32_t n_plain;
	uint32_t words[];
};

int packing_store(struct packed **packed, const void *plain, size_t bytes)
{
	uint32_t words[WORDS_MAX + WORDS_MAX / GROUP_WORDS];
	size_t n_plain = bytes / WORD_BYTES, n_words = 0;

	for (size_t first = 0; first < n_plain; first += GROUP_WORDS) {
		size_t mask_at = n_words++;
		uint32_t mask = 0, word;

		for (size_t i = 0; i < GROUP_WORDS && first + i < n_plain; i++) {
			memcpy(&word, (const char *)plain + (first + i) * WORD_BYTES, WORD_BYTES);
			words[n_words] = word;
			n_words += word != 0;
			mask |= (uint32_t)(word != 0) << i;
		}
		words[mask_at] = mask;
	}

	struct packed *resized = realloc(*packed, sizeof(*resized) + n_words * WORD_BYTES);

	if (!resized)
		return -ENOMEM;
	resized->n_plain = n_plain;
	memcpy(resized->words, words, n_words * WORD_BYTES);
	*packed = resized;
	return 0;
}

void packing_load(const struct packed *packed, void *plain)
{
	const uint32_t *word = packed->words;

	memset(plain, 0, packed->n_plain * WORD_BYTES);
	for (size_t first = 0; first < packed->n_plain; first += GROUP_WORDS)
		for (uint32_t mask = *word++; mask; mask &= mask - 1)
			memcpy((char *)plain + (first + __builtin_ctz(mask)) * WORD_BYTES, word++,
			       WORD_BYTES);
}
