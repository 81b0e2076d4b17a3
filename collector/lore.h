/*
 * What a collector has learnt and would be slow to learn again, so that a replay can begin where
 * the live one stood. Only the thread that judges may call these.
 */
#pragma once

#include "collector/collector.h"
#include "collector/sighting.h"

struct collector_lore {
	uint64_t trusted_ns; /* the copies of earlier probes are not on the tape */
	uint64_t rerouted_ns;
	uint32_t reroutes, churn_ppm;
	uint32_t usual_ns[2];
	uint32_t unstable, unused;
};

/* One flow's remembered path. */
struct flow_lore {
	uint64_t expires_ns;
	uint32_t flow;
	struct flow_key key;
	uint32_t renewed, reroutes;
	struct sightings sightings;
	uint8_t answered, compared, just_changed, was_slow, repeats;
	uint8_t unused[7];
};

struct collector_lore lore_of_collector(struct collector *collector, uint64_t now_ns);
/* Returns false if nothing is remembered of this probe's flow. */
bool lore_of_flow(struct collector *collector, const struct outcome *outcome,
                  struct flow_lore *lore);
bool lore_is_shedding(struct collector *collector);

void lore_teach_collector(struct collector *collector, const struct collector_lore *lore);
/* Returns false, and does nothing, if it does not fit the topology. */
bool lore_teach_flow(struct collector *collector, const struct flow_lore *lore, uint64_t now_ns);

/* For the above, from collector.c. */
struct collector_mind {
	struct memory *memory;
	struct timing *timing;
	const struct collector_report *report;
};

struct collector_mind collector_mind(struct collector *collector);
