#include "localizer/api/routes.h"

#include <errno.h>

#include "common/service/clock.h"

#define SNAPSHOT_REUSE_NS (20 * NS_PER_MS)
/* Detection waits while a snapshot is taken, so clients together get one part in this many. */
#define SNAPSHOT_REUSE_PER_COST 10

int api_routes_init(struct api_routes *routes, const struct reporter *reporter,
                    struct api_backend backend)
{
	routes->backend = backend;
	routes->reporter = reporter;
	routes->snapshot_stale_ns = 0;
	pthread_mutex_init(&routes->snapshot_lock, NULL);
	pthread_mutex_init(&routes->job_lock, NULL);
	clients_init(&routes->clients);
	waiting_room_init(&routes->waiting);

	int status = snapshot_init(&routes->snapshot, reporter->topology);

	return atlas_init(&routes->atlas, reporter->topology, reporter->tiers) ? -ENOMEM : status;
}

void api_routes_fini(struct api_routes *routes)
{
	snapshot_fini(&routes->snapshot);
	atlas_fini(&routes->atlas);
}

const struct snapshot *api_hold_snapshot(struct api_routes *routes)
{
	pthread_mutex_lock(&routes->snapshot_lock);
	if (clock_now_ns() > routes->snapshot_stale_ns) {
		uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

		routes->backend.snapshot(routes->backend.context, &routes->snapshot);
		cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
		routes->snapshot_stale_ns =
			routes->snapshot.taken_ns +
			MAX_OF(SNAPSHOT_REUSE_NS, SNAPSHOT_REUSE_PER_COST * cpu_ns);
	}
	return &routes->snapshot;
}

void api_release_snapshot(struct api_routes *routes)
{
	pthread_mutex_unlock(&routes->snapshot_lock);
}
