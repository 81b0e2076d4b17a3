/* The life of a DPDK service: a port and a core for each plane, served in turn by one thread. */
#pragma once

#include "common/bus/bus.h"
#include "common/port/port.h"

struct engine {
	enum bus_service self, peer;
	void *context; /* for create() */
	/* NULL when out of memory. */
	void *(*create)(void *context, const struct config *config, const struct plane *plane,
	                struct port *port, struct batch_sink peer, struct batch_sink localizer);
	/* Accepts NULL. */
	void (*destroy)(void *core);
	/* Does what is due, with a batch for this plane or NULL. Returns the frames it moved. */
	unsigned (*round)(void *core, struct port *port, const struct batch *batch);
};

/* Runs until service_stopping(). Returns 0, or -errno with a message. */
int engine_run(const struct engine *engine, const struct config *config,
               const struct dpdk_config *dpdk, struct error *error);

/* After a round that moved so many frames: sleeps, longer each time, unless it was busy. */
void engine_rest(uint64_t *sleep_ns, unsigned frames);
