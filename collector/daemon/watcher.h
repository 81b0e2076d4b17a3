/* Hooks for whoever watches what a collector is given. A zeroed one watches nothing. */
#pragma once

#include "collector/collector.h"

/* Called by the thread of one receive queue, before the frames are decoded. */
struct frame_watcher {
	void (*see)(void *context, const uint8_t *const frames[], const uint16_t lengths[],
	            unsigned count, uint64_t now_ns);
	void *context;
};

/* Called by the thread that judges, before the collector is given the same. */
struct judge_watcher {
	void (*turn)(void *context, struct collector *collector, const struct collector_turn *turn);
	void (*batch)(void *context, struct collector *collector, const struct batch *batch,
	              uint64_t now_ns);
	void *context;
};

struct watchers {
	struct frame_watcher frames;
	struct judge_watcher judge;
};

static inline void watchers_see(const struct watchers *watchers, const uint8_t *const frames[],
                                const uint16_t lengths[], unsigned count, uint64_t now_ns)
{
	if (watchers->frames.see)
		watchers->frames.see(watchers->frames.context, frames, lengths, count, now_ns);
}

static inline void watchers_turn(const struct watchers *watchers, struct collector *collector,
                                 const struct collector_turn *turn)
{
	if (watchers->judge.turn)
		watchers->judge.turn(watchers->judge.context, collector, turn);
}

static inline void watchers_batch(const struct watchers *watchers, struct collector *collector,
                                  const struct batch *batch, uint64_t now_ns)
{
	if (watchers->judge.batch)
		watchers->judge.batch(watchers->judge.context, collector, batch, now_ns);
}
