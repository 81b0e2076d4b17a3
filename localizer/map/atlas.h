/*
 * Divides the switches into groups, by their cables alone. A pod is leaves and the switches just
 * above them that reach each other without going higher. What is higher makes one core for each
 * separate fabric. It never changes, so any thread may read it.
 */
#pragma once

#include "common/model/topology.h"

struct group {
	bool core;
	uint32_t number; /* from 0, among the pods or among the cores */
	uint32_t fabric; /* equal for groups that reach each other */
	/* Its part of the atlas's members: a pod's leaves, or all of a core, and then the rest. */
	uint32_t first, n_lower, n_members;
};

struct atlas {
	const struct topology *topology;
	const uint8_t *tiers;
	struct group *groups; /* the pods, then the cores */
	uint32_t n_groups, n_pods;
	uint32_t *group_of; /* by switch */
	uint32_t *members;
};

/* Both arguments must outlive it. Returns 0 or -ENOMEM; atlas_fini() is due either way. */
int atlas_init(struct atlas *atlas, const struct topology *topology, const uint8_t *tiers);
void atlas_fini(struct atlas *atlas);

/* Such as "pod 3", as a new reference. */
json_t *atlas_group_name(const struct atlas *atlas, uint32_t group);
/* {"id", "name"} of the group of a switch, or of a host's first switch; null if there is none. */
json_t *atlas_place(const struct atlas *atlas, uint32_t node);
