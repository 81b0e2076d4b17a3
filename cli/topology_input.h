/* The files that the topology commands and the lab take. */
#pragma once

#include "cli/topology/census.h"

/* Reads each of a NULL-ended list of FILE or DEVICE=FILE. `device` is for the others, or NULL. */
void topology_input_read(struct census *census, const char *const *operands, const char *device);

/* One file of any format, fit for the lab. Returns a topology file, or NULL with a message. */
json_t *topology_input_for_lab(const char *path, struct error *error);
