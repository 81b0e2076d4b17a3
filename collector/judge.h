/* The last stage of a collector alone, for a caller that runs the gate and the intake elsewhere. */
#pragma once

#include "collector/collector.h"
#include "collector/join.h"

/* take() is called once for each outcome, in order. Its result lasts until the next call. */
struct joined_source {
	const struct joined *(*take)(void *context, uint32_t id);
	void *context;
};

/* In place of collector_handle(). */
void collector_judge(struct collector *collector, const struct batch *batch,
                     struct joined_source source, uint64_t now_ns);

/* Takes one of the frames that the gate calls others. */
void collector_receive_other(struct collector *collector, struct cursor frame);

/* Takes what a gate or an intake has counted since the last time. streams may be NULL. */
void collector_add_arrivals(struct collector *collector, const struct collector_report *counts,
                            const struct stream_record *streams);
