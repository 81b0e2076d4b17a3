/*
 * Drains a port with an inbound prefix list on its BGP sessions. A list applies beside the
 * operator's route map, which therefore stays as it is.
 */
#pragma once

#include "hooks/frr/survey.h"

/* Adds lists and filters to *wanted. Returns 0, or -errno if the switch cannot do it. */
int drain_work_out(const struct visit *visit, const struct survey *survey, struct state *wanted,
                   struct error *error);
