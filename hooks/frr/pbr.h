/* Pins and weights as maps of pbrd, which leave BGP's routes to the probes. */
#pragma once

#include "hooks/frr/survey.h"

/* FRR's own limit for a map. An order that needs more is refused. */
#define PBR_SEQUENCES_MAX 700

/* Adds groups, sequences and policies to *wanted. Returns 0, or -errno if the switch cannot do it.
 */
int pbr_work_out(const struct visit *visit, const struct survey *survey, struct state *wanted,
                 struct error *error);
/* The name of a map of ours that zebra has not wholly installed, or NULL. */
const char *pbr_pending_map(const struct survey *survey);
