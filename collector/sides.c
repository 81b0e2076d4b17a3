#include "collector/sides.h"

#include <errno.h>

#include "common/model/routes.h"

int sides_init(struct sides *sides, const struct topology *topology, const struct plane *plane)
{
	struct routes *routes = routes_new(topology);

	*sides = (struct sides){.topology = topology,
	                        .prober_nic = plane->prober_nic,
	                        .depths = routes ? malloc(topology->n_switches) : NULL,
	                        .votes = calloc(topology->n_switches, sizeof(*sides->votes))};
	if (sides->depths)
		memcpy(sides->depths,
		       routes_distances(routes, topology_nic_switch(topology, plane->prober_nic)),
		       topology->n_switches);
	routes_free(routes);
	return sides->depths && sides->votes ? 0 : -ENOMEM;
}

void sides_fini(struct sides *sides)
{
	free(sides->depths);
	free(sides->votes);
}

void sides_vote(struct sides *sides, uint32_t port, enum leg leg)
{
	const struct link *link = &sides->topology->links[port];
	int8_t *votes = &sides->votes[link->from];
	bool egress;

	if (leg == LEG_REPLY)
		egress = link->nic == NONE ? sides->depths[link->to] < sides->depths[link->from]
		                           : link->nic == sides->prober_nic;
	else if (link->nic != NONE && link->nic != sides->prober_nic)
		egress = true; /* no probe comes from a host */
	else
		return;
	*votes = CLAMP(*votes + (egress ? 1 : -1), -SIDES_VOTES_MAX, SIDES_VOTES_MAX);
}
