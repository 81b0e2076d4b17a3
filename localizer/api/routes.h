/* What the routes share. Several threads may use it at once. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "localizer/api/backend.h"
#include "localizer/api/clients.h"
#include "localizer/api/exchange.h"
#include "localizer/api/waiting_room.h"
#include "localizer/map/atlas.h"

#define ANSWER_CLASSES 6

struct api_routes {
	struct api_backend backend;
	const struct reporter *reporter;
	struct atlas atlas;
	/* All clients share one snapshot, so that they cost detection and memory no more than one.
	 */
	pthread_mutex_t snapshot_lock;
	struct snapshot snapshot;
	uint64_t snapshot_stale_ns;
	/* A parsed job is many times larger than its file, so they are read one at a time. */
	pthread_mutex_t job_lock;
	struct waiting_room waiting;
	struct clients clients;
	_Atomic uint64_t answers[ANSWER_CLASSES]; /* by the first digit of their status */
};

/* Returns 0 or -ENOMEM; api_routes_fini() is due either way. */
int api_routes_init(struct api_routes *routes, const struct reporter *reporter,
                    struct api_backend backend);
void api_routes_fini(struct api_routes *routes);

/* A recent snapshot, which is the caller's alone until it is released. */
const struct snapshot *api_hold_snapshot(struct api_routes *routes);
void api_release_snapshot(struct api_routes *routes);
