/* A seeded generator (SplitMix64), so that a seed fixes every choice. Not for secrets. */
#pragma once

#include <stdint.h>

struct random {
	uint64_t state;
};

/* Scrambles 64 bits; also serves as a hash. */
static inline uint64_t random_mix(uint64_t value)
{
	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

static inline uint64_t random_next(struct random *random)
{
	random->state += UINT64_C(0x9e3779b97f4a7c15);
	return random_mix(random->state);
}

/* In [0, limit). */
static inline uint32_t random_below(struct random *random, uint32_t limit)
{
	return ((random_next(random) >> 32) * limit) >> 32;
}

/* In [0, 1). */
static inline double random_unit(struct random *random)
{
	return (double)(random_next(random) >> 11) * 0x1p-53;
}
