/* One turn of the prober's loop for one plane. */
#pragma once

#include "common/port/port.h"
#include "prober/prober.h"

/* Takes answers and the batch (or NULL), judges, and sends. Returns the frames it moved. */
unsigned prober_round(struct prober *prober, struct port *port, const struct batch *batch);
