/*
 * The path that each flow was seen to take. Sightings of successive probes are merged, so a lost
 * copy leaves no lasting hole, and a lost probe is judged by the path that it would have taken.
 */
#pragma once

#include "collector/resolver.h"
#include "common/model/translation.h"

/* A probe that repeats a path of up to 12 hops touches only so much of its flow. */
#define REMEMBERED_HOT_BYTES (4 * CACHE_LINE_BYTES)

struct remembered {
	_Alignas(CACHE_LINE_BYTES) struct flow_key key;
	bool answered;     /* on this path */
	bool compared;     /* an earlier probe could have changed it */
	bool just_changed; /* by the previous probe */
	bool was_slow;     /* the previous probe */
	uint8_t repeats;   /* answered probes since the last new sighting */
	uint32_t renewed;  /* a bit for each sighting made again since expires_ns was set */
	uint64_t expires_ns;
	uint32_t reroutes; /* the count when it was last answered */
	struct sightings sightings;
	struct resolved resolved;
};

struct memory {
	struct remembered *flows;
	uint32_t n_flows;
	struct resolver resolver;
	uint32_t reroutes;    /* flows that changed their path; wraps */
	uint64_t rerouted_ns; /* when the latest did */
	double churn;         /* the recent share of probes whose flow keeps changing its path */
};

enum news {
	NEWS_NONE,
	NEWS_REFINED, /* more is known of the same path */
	NEWS_FIRST,   /* the flow's first answer */
	NEWS_CHANGED,
};

struct recollection {
	const struct resolved *resolved; /* valid until the next call */
	uint32_t seen;      /* a bit for each hop at whose end this probe was sighted */
	uint32_t witnessed; /* a bit for each hop that its own copies show at both ends, as far as
	                       any do */
	enum news news;
	struct remembered *flow;
	struct stray stray; /* that this probe's own copies show */
};

/* Returns 0 or -ENOMEM; memory_fini() is due either way. */
int memory_init(struct memory *memory, const struct topology *topology, const struct plane *plane,
                const struct streams *streams);
void memory_fini(struct memory *memory);
/* Takes over the flows that were seen only at places that remain, as they were at a time. */
void memory_inherit(struct memory *memory, const struct memory *elder,
                    const struct translation *translation, uint64_t then_ns);

/* Adds one probe's sorted sightings to its flow, which must be below n_flows. */
struct recollection memory_update(struct memory *memory, const struct outcome *outcome,
                                  const struct sightings *sightings, uint64_t now_ns);

/* Works out a flow's path from its sightings. Returns true if that is not what it was. */
bool memory_resolve(struct memory *memory, struct remembered *flow, uint64_t now_ns);

PREFETCHER memory_prefetch(const struct memory *memory, uint32_t flow)
{
	if (flow >= memory->n_flows)
		return;
	for (size_t offset = 0; offset < REMEMBERED_HOT_BYTES; offset += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)&memory->flows[flow] + offset, 1);
}
