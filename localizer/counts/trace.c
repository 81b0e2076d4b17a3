#include "localizer/counts/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/random.h"

void trace_fini(struct trace *trace)
{
	free(trace->paths);
	free(trace->hops);
}

/* Returns the array with room for `needed` elements, or NULL and leaves it alone. */
static void *with_room(void *array, uint32_t *room, uint32_t needed, size_t element_bytes)
{
	if (needed <= *room)
		return array;
	array = reallocarray(array, round_up_pow2(needed), element_bytes);
	if (array)
		*room = round_up_pow2(needed);
	return array;
}

int trace_add(struct trace *trace, const uint32_t *segments, uint32_t n_hops, double sent,
              double lost)
{
	if (sent == 0)
		return 0;
	if (trace->n_paths == TRACE_PATHS_MAX)
		return -ENOSPC;

	struct counted_path *paths =
		with_room(trace->paths, &trace->paths_room, trace->n_paths + 1, sizeof(*paths));

	if (!paths)
		return -ENOMEM;
	trace->paths = paths;

	uint32_t *hops =
		with_room(trace->hops, &trace->hops_room, trace->n_hops + n_hops, sizeof(*hops));

	if (!hops)
		return -ENOMEM;
	trace->hops = hops;
	memcpy(hops + trace->n_hops, segments, n_hops * sizeof(*hops));
	paths[trace->n_paths++] = (struct counted_path){trace->n_hops, n_hops, sent, lost};
	trace->n_hops += n_hops;
	return 0;
}

static uint64_t hash_path(const struct trace *trace, const struct counted_path *path)
{
	uint64_t hash = path->n_hops;

	for (uint32_t i = 0; i < path->n_hops; i++)
		hash = random_mix(hash) + trace_hops(trace, path)[i];
	return hash;
}

static bool same_path(const struct trace *trace, const struct counted_path *a,
                      const struct counted_path *b)
{
	return a->n_hops == b->n_hops && memcmp(trace_hops(trace, a), trace_hops(trace, b),
	                                        a->n_hops * sizeof(*trace->hops)) == 0;
}

int trace_merge(struct trace *trace)
{
	struct intmap seen;
	uint32_t kept = 0;

	if (intmap_init(&seen, trace->n_paths + 1))
		return -ENOMEM;
	for (uint32_t i = 0; i < trace->n_paths; i++) {
		struct counted_path path = trace->paths[i];
		uint64_t hash = hash_path(trace, &path);
		uint32_t twin = intmap_get(&seen, hash);

		if (twin != NONE && same_path(trace, &trace->paths[twin], &path)) {
			trace->paths[twin].sent += path.sent;
			trace->paths[twin].lost += path.lost;
		} else {
			intmap_add(&seen, hash, kept);
			trace->paths[kept++] = path;
		}
	}
	trace->n_paths = kept;
	intmap_fini(&seen);
	return 0;
}
