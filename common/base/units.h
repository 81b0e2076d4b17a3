/* Time units and the small macros that every module needs. */
#pragma once

#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

#define CACHE_LINE_BYTES 64

/* Declares a function that only prefetches. GCC deletes calls to one unless it inlines them first.
 */
#define PREFETCHER static inline __attribute__((always_inline)) void

/* "No such index", for any 32-bit index. */
#define NONE UINT32_MAX

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate their arguments twice. */
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN_OF(MAX_OF(value, low), high)

/* The time from then to now, or 0 if then lies ahead. */
static inline uint64_t elapsed_ns(uint64_t now_ns, uint64_t then_ns)
{
	return now_ns > then_ns ? now_ns - then_ns : 0;
}

static inline uint32_t round_up_pow2(uint32_t value)
{
	return value <= 1 ? 1 : UINT32_C(1) << (32 - __builtin_clz(value - 1));
}
