/*
 * The switches' telemetry agents, and the collector's real decoders at their far end. Each port is
 * exported at a moment of its own within the period.
 */
#pragma once

#include "common/model/batch.h"
#include "lab/sim/scenario.h"

struct agents;

/* The arguments must outlive it. Readings go to the sink. NULL when out of memory. */
struct agents *agents_new(const struct scenario *scenario, struct fabric *fabric,
                          struct batch_sink sink);
/* Accepts NULL. */
void agents_free(struct agents *agents);

void agents_advance(struct agents *agents, uint64_t now_ns);
