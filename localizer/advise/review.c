#include "localizer/advise/review.h"

#include <errno.h>
#include <stdlib.h>

static void mark_dead_cables(const struct review *review, uint16_t *lost, uint16_t mark)
{
	const struct topology *topology = review->outlook->topology;
	const struct situation *situation = review->situation;

	for (const struct fault *fault = situation->faults;
	     fault < situation->faults + situation->n_faults; fault++) {
		struct suspect_walk walk = {0};

		while (fault_stops_everything(fault) &&
		       suspects_next_link(topology, &fault->suspects, &walk))
			lost[walk.link] = lost[topology->links[walk.link].reverse] = mark;
	}
}

static bool is_spare(const struct review *review, uint32_t link, enum spare spare)
{
	bool faulty = review->situation->links[link].state == LINK_FAULTY;

	switch (spare) {
	case SPARE_UNACCUSED:
		return !faulty;
	case SPARE_HEALTHY:
		return !review->outlook->closed[link];
	case SPARE_HEALTHY_OR_LOSSY:
		return !review->outlook->closed[link] || faulty;
	default:
		return true;
	}
}

int review_assess_drain(const struct review *review, struct component target, enum spare spare,
                        struct drain *drain)
{
	const struct outlook *outlook = review->outlook;
	uint16_t *lost = calloc(outlook->topology->n_links + 1, sizeof(*lost));

	if (!lost)
		return -ENOMEM;
	for (uint32_t link = 0; link < outlook->ladder.n_switch_links; link++)
		lost[link] = outlook->gone[link] || !is_spare(review, link, spare);
	if (spare == SPARE_PASSING || spare == SPARE_HEALTHY_OR_LOSSY)
		mark_dead_cables(review, lost, spare == SPARE_PASSING ? DRAIN_DEAD : 1);

	int status = drain_assess(outlook->topology, outlook->ladder.tiers,
	                          &(struct suspects){{target}, 1}, lost, drain);

	free(lost);
	return status;
}

int review_is_last_path(const struct review *review, struct component target, bool *last)
{
	struct drain any, passing;

	if (review_assess_drain(review, target, SPARE_ANY, &any) ||
	    review_assess_drain(review, target, SPARE_PASSING, &passing))
		return -ENOMEM;
	*last = !any.safe || !passing.safe;
	return 0;
}

/* Whether a telemetry fault is known to be of a plane that does not have the switch. */
static bool is_elsewhere(const struct review *review, const struct fault *fault, uint32_t node)
{
	const struct outlook *outlook = review->outlook;

	for (const struct plane *plane = review->planes; plane < review->planes + review->n_planes;
	     plane++) {
		uint32_t leaf = topology_nic_switch(outlook->topology, plane->prober_nic);

		if (plane->number == fault->plane)
			return routes_distances(outlook->routes, leaf)[node] == ROUTES_UNREACHABLE;
	}
	return false;
}

bool review_is_blind_at(const struct review *review, struct component target)
{
	const struct situation *situation = review->situation;
	const struct outlook *outlook = review->outlook;

	if (!outlook->blind || target.type == COMPONENT_HOST || target.type == COMPONENT_NIC)
		return outlook->blind;

	uint32_t node = target.type == COMPONENT_SWITCH ? target.id
	                                                : outlook->topology->links[target.id].from;

	for (size_t i = 0; i < situation->n_faults; i++)
		if (situation->faults[i].blindness != BLIND_NONE &&
		    !is_elsewhere(review, &situation->faults[i], node))
			return true;
	return false;
}
