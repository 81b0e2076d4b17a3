/* The lab's routing protocol: ECMP over the shortest paths. */
#pragma once

#include "lab/netns/fabric.h"

#define ROUTING_NEXT_HOPS_MAX 64

/*
 * Replaces every switch's routes. Unless it is NULL, far_ends[] gives the node that each link now
 * leads to: its own, if it is down. Leaves this process in one of the namespaces.
 */
int routing_install(const struct fabric *fabric, const uint32_t *far_ends, struct error *error);
