#include "localizer/advise/review.h"

#include <errno.h>
#include <stdlib.h>

static bool stops_everything(const struct fault *fault)
{
	return fault_is_total(fault) && fault->diagnosis.kind != KIND_FLAP;
}

static void lose_dead_links(const struct review *review, uint16_t *lost)
{
	const struct situation *situation = review->situation;

	for (const struct fault *fault = situation->faults;
	     fault < situation->faults + situation->n_faults; fault++)
		for (struct suspect_walk walk = {0};
		     stops_everything(fault) &&
		     suspects_next_link(review->outlook->topology, &fault->suspects, &walk);)
			lost[walk.link] = true;
}

bool review_may_be_dead(const struct review *review, struct component target)
{
	const struct situation *situation = review->situation;

	for (const struct fault *fault = situation->faults;
	     fault < situation->faults + situation->n_faults; fault++)
		if (stops_everything(fault) &&
		    suspects_share_link(review->outlook->topology, &fault->suspects,
		                        &(struct suspects){{target}, 1}))
			return true;
	return false;
}

int review_assess_drain(const struct review *review, struct component target, enum spare spare,
                        struct drain *drain)
{
	const struct outlook *outlook = review->outlook;
	uint16_t *lost = calloc(outlook->topology->n_links + 1, sizeof(*lost));

	if (!lost)
		return -ENOMEM;
	for (uint32_t link = 0; link < outlook->ladder.n_switch_links; link++)
		lost[link] = outlook->gone[link] ||
		             (spare == SPARE_HEALTHY && outlook->closed[link]) ||
		             (spare >= SPARE_UNACCUSED &&
		              review->situation->links[link].state == LINK_FAULTY);
	if (spare == SPARE_PASSING)
		lose_dead_links(review, lost);

	int status = drain_assess(outlook->topology, outlook->ladder.tiers,
	                          &(struct suspects){{target}, 1}, lost, drain);

	free(lost);
	return status;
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
