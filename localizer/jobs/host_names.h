/* Finds a node by the name that a scheduler or a log gives it. */
#pragma once

#include "common/model/topology.h"

/* Zero it but for the topology. Only a name that is spelt otherwise makes it build its index. */
struct host_names {
	const struct topology *topology;
	uint32_t *by_short_name;
};

/*
 * An exact match wins, then one in another case, then one of a short name with a full one. Returns
 * NONE if there is none. If a second node matches as well, it is left in *rival, else NONE.
 */
uint32_t host_names_find(struct host_names *names, const char *name, uint32_t *rival);
void host_names_fini(struct host_names *names);
