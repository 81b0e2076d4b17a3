/* An operator's topology made fit for the lab. */
#pragma once

#include "common/model/topology.h"

/*
 * Keeps the fabric's devices, ports and cables, and fills in what probing needs: addresses, port
 * indexes, decapsulation and one probe server. Returns a new topology file, or NULL with a message.
 */
json_t *rehearsal_topology(json_t *file, struct error *error);
