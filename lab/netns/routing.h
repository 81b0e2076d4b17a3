/* The lab's routing protocol: ECMP over the shortest paths. */
#pragma once

#include "lab/netns/fabric.h"

#define ROUTING_NEXT_HOPS_MAX 64

/*
 * Replaces every switch's routes with ones that avoid the links marked in down[], which may be
 * NULL. Leaves this process in one of the namespaces.
 */
int routing_install(const struct fabric *fabric, const bool *down, struct error *error);
