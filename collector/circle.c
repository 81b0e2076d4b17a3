#include "collector/circle.h"

/* The second visit of the first switch that has enough of them, or 0. */
static unsigned second_visit(const struct topology *topology, const struct sightings *sightings,
                             unsigned min_visits)
{
	for (unsigned first = 0; first + min_visits <= sightings->count; first++) {
		uint32_t sighting = sightings->list[first];
		unsigned second = 0, visits = 1;

		for (unsigned i = first + 1; i < sightings->count; i++) {
			uint32_t other = sightings->list[i];

			if (sighting_leg(other) != sighting_leg(sighting) ||
			    sighting_is_ingress(other) != sighting_is_ingress(sighting) ||
			    sighting_switch(topology, other) != sighting_switch(topology, sighting))
				continue;
			second = second ? second : i;
			if (++visits == min_visits)
				return second;
		}
	}
	return 0;
}

static void go_to(const struct topology *topology, struct path *path, uint32_t node, bool again)
{
	uint32_t at = path->hops[path->n_hops - 1].to;

	if ((at != node || again) && topology_is_switch(topology, node) &&
	    path->n_hops < PATH_HOPS_MAX)
		path->hops[path->n_hops++] =
			(struct hop){topology_segment_between(topology, at, node), node};
}

bool circle_find(const struct topology *topology, const struct sightings *sightings,
                 unsigned min_visits, struct path *path)
{
	unsigned last = second_visit(topology, sightings, min_visits);

	if (last == 0)
		return false;
	path->n_hops = 1;
	for (unsigned i = 0; i <= last; i++) {
		uint32_t sighting = sightings->list[i], port = sighting_port(topology, sighting);
		uint32_t node = sighting_switch(topology, sighting);

		if (port != NONE && sighting_is_ingress(sighting))
			go_to(topology, path, topology->links[port].to, false);
		go_to(topology, path, node,
		      i == last && sighting_switch(topology, sightings->list[i - 1]) == node);
		if (port != NONE && !sighting_is_ingress(sighting) && i != last)
			go_to(topology, path, topology->links[port].to, false);
	}
	for (enum leg leg = LEG_TWO_TUNNELS; leg <= LEG_REPLY; leg++)
		path->leg_starts[leg] =
			leg <= sighting_leg(sightings->list[last]) ? 0 : path->n_hops;
	return true;
}
