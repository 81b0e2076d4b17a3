/* The life of a DPDK service: a port and a core for each plane, served in turn by one thread. */
#pragma once

#include "common/bus/bus.h"
#include "common/port/port.h"
#include "common/service/reload.h"

struct engine {
	enum bus_service self, peer;
	void *context; /* for create() and renew() */
	/* In a reload it gets the halted core that it replaces. NULL when out of memory. */
	void *(*create)(void *context, const struct config *config, const struct plane *plane,
	                struct port *port, struct batch_sink peer, struct batch_sink localizer,
	                const void *elder);
	/* Ends the core's threads, perhaps not for the first time. */
	void (*halt)(void *core);
	/* Optional: reloads the rest of the service, while the cores are halted. */
	reload_fn *renew;
	/* Accepts NULL. */
	void (*destroy)(void *core);
	/* Does what is due, with a batch for this plane or NULL. Returns the frames it moved. */
	unsigned (*round)(void *core, struct port *port, const struct batch *batch);
};

/* Runs until service_stopping(). The ports stay open through reloads. Returns 0, or -errno with a
 * message. */
int engine_run(const struct engine *engine, const struct config *config, struct error *error);

/* After a round that moved so many frames: sleeps, longer each time, unless it was busy. */
void engine_rest(uint64_t *sleep_ns, unsigned frames);
