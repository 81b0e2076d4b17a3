/* One turn of the prober's loop for one plane. */
#pragma once

#include "common/port/port.h"
#include "prober/prober.h"

struct hearing {
	uint64_t began_ns;
	struct port_status status;
	unsigned received;
};

/* The first half takes the answers and looks after the port. */
struct hearing round_listen(struct prober *prober, struct port *port);
/* The second judges, takes the batch (or NULL), and sends. Returns the frames of both. */
unsigned round_act(struct prober *prober, struct port *port, const struct hearing *hearing,
                   const struct batch *batch);

/* Two of their steps, for a prober whose port is another thread's. */
void round_heed(struct prober *prober, const struct port_status *status);
unsigned round_send(struct prober *prober, struct outlet *outlet);
