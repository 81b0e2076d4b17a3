/* What a topology lacks before probing can start, and what probing would not see. */
#pragma once

#include "cli/topology/census.h"

/*
 * Returns {"ready", "switches", "hosts", "planes", "links": {"total", "reachable"}, "findings":
 * [{"code", "blocking", "problem", "cure", "items"}]}, or NULL when out of memory. The census gives
 * Slurm's groups.
 */
json_t *topology_check(const struct topology *topology, const struct census *census);
