#include "localizer/advise/review.h"

#include <errno.h>
#include <stdlib.h>

int review_assess_drain(const struct review *review, struct component target, enum spare spare,
                        struct drain *drain)
{
	const struct outlook *outlook = review->outlook;
	uint16_t *lost = calloc(outlook->topology->n_links + 1, sizeof(*lost));

	if (!lost)
		return -ENOMEM;
	for (uint32_t link = 0; link < outlook->ladder.n_switch_links; link++)
		lost[link] =
			outlook->gone[link] || (spare == SPARE_HEALTHY && outlook->closed[link]) ||
			(spare != SPARE_ANY && review->situation->links[link].state == LINK_FAULTY);

	int status = drain_assess(outlook->topology, outlook->ladder.tiers,
	                          &(struct suspects){{target}, 1}, lost, drain);

	free(lost);
	return status;
}
