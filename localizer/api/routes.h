/* What each path of the API answers. Several threads may use it at once. */
#pragma once

#include <pthread.h>

#include "localizer/api/backend.h"
#include "localizer/api/exchange.h"

struct api_routes {
	struct api_backend backend;
	const struct reporter *reporter;
	/* All clients share one snapshot, so that they cost detection and memory no more than one.
	 */
	pthread_mutex_t snapshot_lock;
	struct snapshot snapshot;
	uint64_t snapshot_stale_ns;
	/* A parsed job is many times larger than its file, so they are read one at a time. */
	pthread_mutex_t job_lock;
};

/* Returns 0 or -ENOMEM; api_routes_fini() is due either way. */
int api_routes_init(struct api_routes *routes, const struct reporter *reporter,
                    struct api_backend backend);
void api_routes_fini(struct api_routes *routes);

void api_routes_answer(struct api_routes *routes, struct exchange *exchange);
