/* One turn of the collector's loop for one plane. */
#pragma once

#include "collector/daemon/receiver.h"
#include "common/port/port.h"

/* Who does a plane's work. Without a crew, the collector runs on the port's thread. */
struct staff {
	struct collector *collector;
	struct crew *crew;
	struct receiver *receivers[CONFIG_QUEUES_MAX - 1]; /* only beside a crew */
	unsigned n_receivers;
	struct watchers watchers; /* of the first queue, and without a crew of the judge */
};

/*
 * Takes copies, then the batch (or NULL). The batch is in hand first, so wherever the process is
 * held up, the copies of its probes are seen before it. Returns the frames it took.
 */
unsigned collector_round(const struct staff *staff, struct port *port, const struct batch *batch);
