/* Waiting on a ring: a little longer each time, so that an idle thread costs next to nothing. */
#pragma once

#include "common/base/ring.h"
#include "common/service/clock.h"

#define PATIENCE_MIN_NS (4 * NS_PER_US)
#define PATIENCE_MAX_NS (500 * NS_PER_US)

/* `tell` goes before the first sleep, since the other side may be waiting for this one. */
static inline void *patience_get(struct ring *ring, void *(*get)(struct ring *ring),
                                 void (*tell)(struct ring *ring))
{
	void *slot = get(ring);

	if (!slot)
		tell(ring);
	for (uint64_t sleep_ns = PATIENCE_MIN_NS; !slot; slot = get(ring)) {
		clock_sleep_ns(sleep_ns);
		sleep_ns = MIN_OF(2 * sleep_ns, PATIENCE_MAX_NS);
	}
	return slot;
}

static inline void *patience_claim(struct ring *ring)
{
	return patience_get(ring, ring_claim, ring_publish);
}

/* Slots that were taken earlier are the writer's again. */
static inline void *patience_take(struct ring *ring)
{
	return patience_get(ring, ring_take, ring_release);
}
