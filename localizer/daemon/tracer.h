/* Where the API's threads ask a prober for shadow probes, and wait for the collector's result. */
#pragma once

#include "common/model/batch.h"
#include "common/model/plane.h"
#include "common/model/shadow.h"

struct tracer;

/* The topology and the planes must outlive it; epoch names this run. NULL when out of memory. */
struct tracer *tracer_new(const struct topology *topology, const struct plane *planes,
                          unsigned n_planes, struct batch_sink probers, uint64_t epoch);
/* Accepts NULL. */
void tracer_free(struct tracer *tracer);

/*
 * From any thread. Waits for SHADOW_TRACE_NS and a second at most, holding no lock meanwhile.
 * Beyond SHADOW_TRACES_MAX callers it does not wait, so they cannot use up the API's connections.
 */
void tracer_run(struct tracer *tracer, struct shadow_flow flow, struct shadow_result *result);

/* Hands a batch of results to those who wait. It never waits for them or for the bus. */
void tracer_handle(struct tracer *tracer, const struct batch *batch);

/* Ends every wait, now and from now on. Accepts NULL. */
void tracer_close(struct tracer *tracer);
