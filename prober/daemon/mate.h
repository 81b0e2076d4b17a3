/* A further prober of a plane, on a thread of its own. The port's thread calls these. */
#pragma once

#include "prober/daemon/round.h"

struct mate;

/* It inherits from a halted elder, if given. The rest must outlive it. NULL when out of memory. */
struct mate *mate_new(const struct config *config, const struct plane *plane, struct share share,
                      struct port *port, const struct mate *elder);
void mate_halt(struct mate *mate);
void mate_free(struct mate *mate);

/* An answer that finds no room voids the mate's probes in flight. */
void mate_pass_answer(struct mate *mate, const struct prober_answer *answer);
/* A batch that finds no room is counted. Paths are asked for again, and watches are repeated. */
void mate_pass_batch(struct mate *mate, const struct batch *batch);
/* Hands over the above, and lets it judge its probes as of the hearing. */
void mate_brief(struct mate *mate, const struct hearing *hearing);

/* Adds the counters of its latest report. */
void mate_add_report(struct mate *mate, struct prober_report *sum);
