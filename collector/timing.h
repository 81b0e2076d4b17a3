/*
 * Tells slow probes from timely ones, and where they fell behind. The usual round trip is that of
 * the whole plane, so neither a slow drift nor a delay older than the process can hide in it.
 */
#pragma once

#include "collector/join.h"
#include "collector/memory.h"

/* A switch's clock less the prober's, from the latest probe that came back promptly. */
struct clock_offset {
	uint32_t offset_ns;
	uint64_t measured_ns;
};

struct timing {
	const struct topology *topology;
	uint32_t threshold_ns;
	uint32_t usual_ns[2]; /* the lower quartile of round trips: to hosts, and of bounces */
	struct clock_offset *offsets; /* by switch */
};

/* Returns 0 or -ENOMEM. */
int timing_init(struct timing *timing, const struct topology *topology, const struct plane *plane);
void timing_fini(struct timing *timing);

/* Learns from an answered probe. Returns its delay if it was slow, and otherwise 0. */
uint32_t timing_judge(struct timing *timing, const struct outcome *outcome,
                      const struct joined *joined);

/* Whether the prober's own waiting could explain a delay. Such a probe is neither slow nor timely.
 */
bool timing_may_be_own(const struct timing *timing, const struct outcome *outcome,
                       uint32_t delay_ns);

/* Sets a slow probe's `seen` and `late` from the switches' clocks, with their offsets removed. */
void timing_place(const struct timing *timing, const struct joined *joined,
                  const struct remembered *flow, struct path_record *record);
