/*
 * The probers that share a plane. The thread that owns the port is the first. It takes all answers
 * and batches, and passes them on to the others, which have a thread and a transmit queue each.
 * Only that first thread calls these.
 */
#pragma once

#include "common/port/port.h"
#include "prober/prober.h"

struct team;

/* The arguments must outlive it. NULL when out of memory. */
struct team *team_new(const struct config *config, const struct plane *plane, struct port *port,
                      struct prober_sinks sinks, const struct team *elder);
/* Ends its threads, so that it can be a new team's elder. */
void team_halt(struct team *team);
/* Accepts NULL. */
void team_free(struct team *team);

/* The first prober's round. Returns the frames it moved. */
unsigned team_round(struct team *team, const struct batch *batch);
