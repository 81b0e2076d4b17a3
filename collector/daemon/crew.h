/*
 * A plane's collector on several threads, which writes the same records as on one.
 *
 *     caller: decodes --+--> workers: join, each its share of the ids --+--> judge
 *                       +------------------- outcomes ------------------+
 *
 * Every ring has one writer and one reader, and keeps its order. When one is full its writer
 * waits, so that the only place where frames are lost is the port, which counts them.
 */
#pragma once

#include "collector/daemon/watcher.h"
#include "collector/gate.h"

#define CREW_WORKERS_MAX 8
/* Of a frame that is no probe's copy: more than all the headers of a shadow probe's. */
#define CREW_OTHER_BYTES_MAX 2048

struct crew;

struct crew_settings {
	const struct topology *topology;
	const struct plane *plane;
	unsigned n_workers; /* a power of two */
	/* Optional: each new thread calls it first. The judge is 0, and the workers follow. */
	void (*settle)(void *context, unsigned thread);
	void *context;
	struct spill spill;       /* of the gate that these settings go to */
	struct watchers watchers; /* likewise, and of the judge */
};

/*
 * Starts the threads. Until crew_free() the collector and its sinks are the judge's alone.
 * NULL when out of memory or threads.
 */
struct crew *crew_new(struct collector *collector, const struct crew_settings *settings);
/* Finishes the work that it was given. Accepts NULL. */
void crew_free(struct crew *crew);

/* In place of collector_receive(). */
void crew_receive(struct crew *crew, const uint8_t *const frames[], const uint16_t lengths[],
                  unsigned count, uint64_t now_ns);
/* Likewise, for what another gate has decoded and counted. It spoils *admitted. */
void crew_receive_decoded(struct crew *crew, struct admitted *admitted,
                          const struct collector_report *counts, uint64_t now_ns);
/* In place of collector_turn() and, unless the batch is NULL, collector_handle(). */
void crew_turn(struct crew *crew, const struct collector_turn *turn, const struct batch *batch);
