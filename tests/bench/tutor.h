/*
 * Teaches a prober the paths of the benchmarks' fabric of 131,072 NICs, in the collector's place.
 * It works them out by arithmetic on that one Clos, many times faster than the simulator can
 * forward and mirror the millions of probes that learning takes. Any failure ends the benchmark.
 */
#pragma once

#include "prober/prober.h"

struct tutor;

/* The arguments must outlive it. */
struct tutor *tutor_new(const struct topology *topology, const struct plane *plane);
void tutor_free(struct tutor *tutor);

/* Tells the prober the paths that a batch of its outcomes asks for. */
void tutor_answer(struct tutor *tutor, const struct batch *outcomes, struct prober *prober,
                  uint64_t now_ns);

/* Notes the links that a flow crosses. */
void tutor_cover(struct tutor *tutor, const struct flow_key *key);
/* How many links no flow has crossed since the last call. The collector's cable needs none. */
uint32_t tutor_take_uncovered(struct tutor *tutor);
