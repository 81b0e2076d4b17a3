#include "lab/trials/baselines.h"

#include <errno.h>
#include <stdlib.h>

/* Both stop below 1% of all votes, as 007 does, and ignore a link with very few losses. */
#define VOTE_SHARE_MIN 0.01
#define LOSSES_MIN 4

struct ballot {
	double votes;
	uint32_t losses;
};

/* The hops that a loss votes for. */
static struct link_span voted_hops(enum baseline baseline, const struct path_record *loss)
{
	uint32_t next = hops_through_last(loss->seen);

	if (baseline == BASELINE_VOTING)
		return (struct link_span){0, loss->path.n_hops};
	return (struct link_span){next, next < loss->path.n_hops};
}

static void vote(enum baseline baseline, const struct path_record *loss, struct ballot *ballots,
                 int sign)
{
	struct link_span hops = voted_hops(baseline, loss);

	for (uint32_t i = hops.first; i < hops.first + hops.count; i++) {
		if (loss->path.hops[i].segment == NONE)
			continue;
		ballots[loss->path.hops[i].segment].votes += (double)sign / hops.count;
		ballots[loss->path.hops[i].segment].losses += sign;
	}
}

static bool votes_for(enum baseline baseline, const struct path_record *loss, uint32_t segment)
{
	struct link_span hops = voted_hops(baseline, loss);

	for (uint32_t i = hops.first; i < hops.first + hops.count; i++)
		if (loss->path.hops[i].segment == segment)
			return true;
	return false;
}

/* Every probe crosses the prober's own link, which would win every vote, so hosts' own are known.
 */
static uint32_t leader(const struct topology *topology, const struct ballot *ballots)
{
	uint32_t best = NONE;

	for (uint32_t segment = 0; segment < topology->n_segments; segment++) {
		uint32_t nic = topology->links[topology_segment_links(topology, segment).first].nic;

		if ((nic == NONE || !topology->nodes[topology->nics[nic].host].probe_server) &&
		    (best == NONE || ballots[segment].votes > ballots[best].votes))
			best = segment;
	}
	return best;
}

int baseline_accuse(enum baseline baseline, const struct topology *topology,
                    const struct baseline_input *input, struct suspects *links)
{
	struct ballot *ballots = calloc(topology->n_segments, sizeof(*ballots));
	bool *explained = calloc(input->count + 1, sizeof(*explained));
	int status = ballots && explained ? 0 : -ENOMEM;

	links->count = 0;
	for (uint32_t i = 0; i < input->count && !status; i++)
		vote(baseline, &input->losses[i], ballots, 1);
	for (unsigned round = 0; round < SUSPECTS_MAX && !status; round++) {
		uint32_t best = leader(topology, ballots);

		if (ballots[best].votes < VOTE_SHARE_MIN * input->count ||
		    ballots[best].losses < LOSSES_MIN)
			break;
		suspects_add(links,
		             (struct component){COMPONENT_LINK,
		                                topology_segment_links(topology, best).first});
		for (uint32_t i = 0; i < input->count; i++) {
			if (explained[i] || !votes_for(baseline, &input->losses[i], best))
				continue;
			explained[i] = true;
			vote(baseline, &input->losses[i], ballots, -1);
		}
	}
	free(ballots);
	free(explained);
	return status;
}
