/* Path-loss counts: how many packets each path was sent, and how many it lost. */
#pragma once

#include "common/model/topology.h"

#define TRACE_PATHS_MAX (1U << 22)
#define TRACE_DEVICES_MAX 64 /* on one path */
#define TRACE_PACKETS_MAX 1e15

struct counted_path {
	uint32_t first_hop, n_hops;
	double sent, lost;
};

/* Start with the topology set and the rest zero. */
struct trace {
	const struct topology *topology;
	struct counted_path *paths;
	uint32_t *hops; /* segments, since a path names devices and not ports */
	uint32_t n_paths, n_hops;
	uint32_t paths_room, hops_room;
};

void trace_fini(struct trace *trace);

/* Takes 1 to TRACE_DEVICES_MAX - 1 hops. Returns 0, -ENOSPC beyond TRACE_PATHS_MAX, or -ENOMEM. */
int trace_add(struct trace *trace, const uint32_t *segments, uint32_t n_hops, double sent,
              double lost);
/* Sums the counts of equal paths. Returns 0 or -ENOMEM. */
int trace_merge(struct trace *trace);

static inline const uint32_t *trace_hops(const struct trace *trace, const struct counted_path *path)
{
	return trace->hops + path->first_hop;
}
