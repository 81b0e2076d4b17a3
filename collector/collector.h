/*
 * The collector of one plane: mirror copies, probe outcomes and the time go in, batches come out.
 * One thread drives it, and nothing after collector_new() allocates.
 *
 * Each round, pass it all waiting frames before any batch, so that no probe is judged while its
 * copies wait.
 */
#pragma once

#include "collector/spill.h"
#include "common/model/batch.h"
#include "common/model/plane.h"

#define COLLECTOR_BURST_MAX 64
#define COLLECTOR_REPORT_INTERVAL_NS (20 * NS_PER_MS)

struct collector;

struct collector_sinks {
	struct batch_sink prober, localizer;
};

/* The topology and the plane must outlive it; epoch names this run. NULL when out of memory. */
struct collector *collector_new(const struct topology *topology, const struct plane *plane,
                                struct collector_sinks sinks, uint64_t epoch, uint64_t now_ns);
/* Accepts NULL. */
void collector_free(struct collector *collector);
/*
 * Once, on a new collector: takes over the paths that the one it replaces has learnt, as far as the
 * topology still has them. Without the memory for that, it learns them again.
 */
void collector_inherit(struct collector *collector, const struct collector *elder);

/* From now on, collector_receive() leaves there what is no probe's copy. */
void collector_set_spill(struct collector *collector, struct spill spill);

/* Takes at most COLLECTOR_BURST_MAX frames, and keeps none. */
void collector_receive(struct collector *collector, const uint8_t *const frames[],
                       const uint16_t lengths[], unsigned count, uint64_t now_ns);

/* We dropped copies ourselves: no probe sent so far may count. */
void collector_void(struct collector *collector, uint64_t now_ns);

/* Takes outcomes and notices from the prober, already through batch_check(). */
void collector_handle(struct collector *collector, const struct batch *batch, uint64_t now_ns);

/* Reports what is due. Call it at least every 10 ms, and before collector_handle(). */
void collector_tick(struct collector *collector, uint64_t now_ns);

/* All that may follow a run of frames. */
struct collector_turn {
	uint64_t now_ns;
	uint64_t void_ns; /* for collector_void(), or 0 */
	uint64_t missed;  /* frames that found the port full; if that recurs, it sheds probes */
	enum port_state state;
};

/* Passes on the news of a turn, and ticks. */
void collector_turn(struct collector *collector, const struct collector_turn *turn);
