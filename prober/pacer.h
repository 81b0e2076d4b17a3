/* Spreads sending evenly over time. */
#pragma once

#include <stdbool.h>

#include "common/base/units.h"

/*
 * Two token buckets that hand out whole probes. One keeps the rate, by making up for a hold-up.
 * The other spreads that out: a switch's mirror policer would clip it if it came in one burst.
 * No t seconds see more than 2 + rate * (PACER_BURST_S + PACER_PEAK * t) probes.
 */
struct pacer {
	double rate; /* a second */
	double owed, allowed;
	uint64_t filled_ns;
};

#define PACER_CATCH_UP_S 0.02 /* the longest hold-up that is made up for in full */
#define PACER_PEAK 1.25
#define PACER_BURST_S 0.002 /* so, to keep its rate, a pacer must be asked this often */

/* How many probes are due. */
static inline uint32_t pacer_due(struct pacer *pacer, uint64_t now_ns)
{
	double earned = (double)elapsed_ns(now_ns, pacer->filled_ns) * 1e-9 * pacer->rate;

	pacer->owed = MIN_OF(pacer->owed + earned, 1 + pacer->rate * PACER_CATCH_UP_S);
	pacer->allowed =
		MIN_OF(pacer->allowed + earned * PACER_PEAK, 2 + pacer->rate * PACER_BURST_S);
	pacer->filled_ns = now_ns;
	/* Whoever must send two at once may leave it in debt. */
	return MAX_OF(MIN_OF(pacer->owed, pacer->allowed), 0);
}

static inline void pacer_spend(struct pacer *pacer, uint32_t probes)
{
	pacer->owed -= probes;
	pacer->allowed -= probes;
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
