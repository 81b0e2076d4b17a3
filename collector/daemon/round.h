/* One turn of the collector's loop for one plane. */
#pragma once

#include "collector/daemon/crew.h"
#include "common/port/port.h"

/*
 * Takes copies, then the batch (or NULL). The batch is in hand first, so wherever the process is
 * held up, the copies of its probes are seen before it. The crew is NULL if the collector runs on
 * this thread. Returns the frames it took.
 */
unsigned collector_round(struct collector *collector, struct crew *crew, struct port *port,
                         const struct batch *batch);
