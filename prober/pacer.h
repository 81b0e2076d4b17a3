/* Spreads sending evenly over time. */
#pragma once

#include <stdbool.h>

#include "common/base/units.h"

/* A token bucket that hands out whole probes. */
struct pacer {
	double rate; /* a second */
	double tokens;
	uint64_t filled_ns;
};

/* After a pause, at most this much of the missed sending is made up for. */
#define PACER_CATCH_UP_S 0.01

/* How many probes are due. */
static inline uint32_t pacer_due(struct pacer *pacer, uint64_t now_ns)
{
	double earned = (double)elapsed_ns(now_ns, pacer->filled_ns) * 1e-9 * pacer->rate;

	pacer->tokens = MIN_OF(pacer->tokens + earned, 1 + pacer->rate * PACER_CATCH_UP_S);
	pacer->filled_ns = now_ns;
	return pacer->tokens;
}

static inline void pacer_spend(struct pacer *pacer, uint32_t probes)
{
	pacer->tokens -= probes;
}

/* A cap kept in one word: the time at which its owner will have caught up with its allowance. */
#define CAP_BURST_NS (20 * NS_PER_MS)

static inline bool cap_allows(uint64_t cap, uint64_t now_ns)
{
	return cap <= now_ns + CAP_BURST_NS;
}

static inline void cap_charge(uint64_t *cap, uint64_t interval_ns, uint64_t now_ns)
{
	*cap = MAX_OF(*cap, now_ns) + interval_ns;
}
