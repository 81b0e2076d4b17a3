/* Which sequence numbers of a flow have been seen. When in doubt, it says that one has not. */
#pragma once

#include "common/wire/rdma.h"

#define WINDOW_BITS 64
/* A number further back than this starts a new connection. */
#define WINDOW_RESTART (1 << 20)

struct window {
	uint64_t seen; /* bit n stands for highest - n; 0 before the first packet */
	uint32_t highest;
	uint32_t solid; /* how many numbers just below those were all seen */
};

static inline void window_advance(struct window *window, uint32_t steps)
{
	uint64_t gaps = ~window->seen;

	if (steps > WINDOW_BITS) {
		window->solid = 0;
	} else {
		gaps >>= WINDOW_BITS - steps;
		window->solid = gaps ? (uint32_t)__builtin_ctzll(gaps)
		                     : MIN_OF(window->solid + steps, WINDOW_RESTART);
	}
	window->seen = (steps < WINDOW_BITS ? window->seen << steps : 0) | 1;
}

/* Notes the number, and returns whether it is known to have been seen before. */
static inline bool window_repeats(struct window *window, uint32_t psn, unsigned bits)
{
	int32_t ahead = psn_ahead(psn, window->highest, bits);

	if (!window->seen || ahead < -WINDOW_RESTART) {
		*window = (struct window){.seen = 1, .highest = psn};
		return false;
	}
	if (ahead > 0) {
		window_advance(window, ahead);
		window->highest = psn;
		return false;
	}
	if (-ahead >= WINDOW_BITS)
		return (uint32_t)(-ahead - WINDOW_BITS) < window->solid;

	bool repeats = window->seen >> -ahead & 1;

	window->seen |= UINT64_C(1) << -ahead;
	return repeats;
}
