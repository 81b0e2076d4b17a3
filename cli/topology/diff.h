/* Compares a plan, which is a census's first file, with the wiring that its other files show. */
#pragma once

#include "cli/topology/cabling.h"

/*
 * Takes a cabling that is not yet built. Returns {"matching": N, "unchecked": N, "differences":
 * [{"kind", "port", "planned", "found"}]}, or NULL after a failure of the census.
 */
json_t *cabling_diff(struct cabling *cabling);
