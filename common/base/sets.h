/* Disjoint sets of indexes, in the caller's array with an entry for each. */
#pragma once

#include <stdint.h>

static inline void sets_init(uint32_t *sets, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		sets[i] = i;
}

/* The lowest member of its set. */
static inline uint32_t sets_find(uint32_t *sets, uint32_t member)
{
	while (sets[member] != member)
		member = sets[member] = sets[sets[member]];
	return member;
}

static inline void sets_join(uint32_t *sets, uint32_t a, uint32_t b)
{
	a = sets_find(sets, a);
	b = sets_find(sets, b);
	if (a < b)
		sets[b] = a;
	else
		sets[a] = b;
}
