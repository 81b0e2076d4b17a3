/*
 * A full port drops frames blindly, which voids every probe in flight. So under overload the
 * collector sets probes aside by their id, which says nothing of their path or fate, and keeps the
 * rest whole. Each level halves what is kept.
 */
#pragma once

#include <stdbool.h>

#include "common/base/random.h"
#include "common/base/units.h"

#define SHEDDING_LEVEL_MAX 4

struct shedding {
	uint64_t timeout_ns;
	uint64_t overflowed_ns, raised_ns;
	/* Entry i is about the probes that level i + 1 is the first to shed. */
	uint64_t shed_until_ns[SHEDDING_LEVEL_MAX];
	uint64_t spared_from_ns[SHEDDING_LEVEL_MAX]; /* by the time of sending */
};

/* Overflows in quick succession raise the level. It falls by itself. */
void shedding_note_overflow(struct shedding *shedding, uint64_t now_ns);

static inline unsigned shedding_level(const struct shedding *shedding, uint64_t now_ns)
{
	unsigned level = 0;

	while (level < SHEDDING_LEVEL_MAX && now_ns < shedding->shed_until_ns[level])
		level++;
	return level;
}

/* The highest level that keeps a probe. */
static inline unsigned shedding_rank(uint32_t id)
{
	return __builtin_ctzll(random_mix(id) | 1U << SHEDDING_LEVEL_MAX);
}

/* Whether none of a probe's copies was shed. */
static inline bool shedding_spared(const struct shedding *shedding, uint32_t id, uint64_t sent_ns)
{
	if (sent_ns >= shedding->spared_from_ns[0])
		return true;

	unsigned rank = shedding_rank(id);

	return rank == SHEDDING_LEVEL_MAX || sent_ns >= shedding->spared_from_ns[rank];
}
