#include "localizer/locate/ties.h"

/* Below this rate, a sprayed link's lack of passes would take too long to show. */
#define SPRAYED_RATE_MIN 0.15
#define SPRAYED_LOSSES_MIN 16
#define LASTING_LOSSES 64
#define STOPS_COPIES_RATE 0.9

static bool is_wire(struct component component)
{
	return component.type == COMPONENT_LINK || component.type == COMPONENT_CABLE;
}

/* A switch's link toward the prober if it has only one, and otherwise NONE. */
static uint32_t only_way_in(const struct health *health, uint32_t id)
{
	const struct topology *topology = health->topology;
	const struct node *node = &topology->nodes[id];
	uint32_t found = NONE, count = 0;

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++) {
		if (topology->links[link].nic == NONE &&
		    health->depths[topology->links[link].to] < health->depths[id]) {
			found = link;
			count++;
		}
	}
	return count == 1 ? found : NONE;
}

/* It takes a tunnel, and two more neighbours, to cross a switch without its only way in. */
static bool hides_behind(const struct health *health, struct component device,
                         struct component cable)
{
	const struct topology *topology = health->topology;

	if (device.type != COMPONENT_SWITCH || cable.type != COMPONENT_CABLE)
		return false;

	uint32_t link = only_way_in(health, device.id);

	return link != NONE && component_has_link(topology, cable, link) &&
	       (!health->tunnels || topology->nodes[device.id].n_links < 3);
}

bool ties_in_series(const struct health *health, struct component a, struct component b)
{
	return hides_behind(health, a, b) || hides_behind(health, b, a);
}

static bool is_pinnable(const struct topology *topology, uint32_t link)
{
	return topology->nodes[topology->links[link].from].decap &&
	       topology->nodes[topology->links[link].to].decap;
}

static bool never_separable(const struct health *health, struct component a, struct component b,
                            bool hidden_by_spraying, bool total)
{
	const struct link *links = health->topology->links;

	if (a.type != b.type || !is_wire(a))
		return total && ties_in_series(health, a, b);
	if (hidden_by_spraying)
		return is_pinnable(health->topology, a.id)
		               ? links[a.id].bundle == links[b.id].bundle
		               : links[a.id].from == links[b.id].from;
	if (a.type == COMPONENT_CABLE &&
	    health_names_members(health, links[links[a.id].reverse].bundle))
		return false;
	return links[a.id].bundle == links[b.id].bundle &&
	       !health_names_members(health, links[a.id].bundle);
}

/* Whether a link leads to a switch whose copies another of the suspects would have stopped. */
static bool leaves_silence_unexplained(const struct health *health, const struct suspects *tied,
                                       struct component suspect, uint64_t latest_ns)
{
	const struct link *links = health->topology->links;

	if (!is_wire(suspect))
		return false;

	const struct link *link = &links[suspect.id];
	uint32_t nearer =
		health->depths[link->to] < health->depths[link->from] ? link->to : link->from;

	if (health->streams[nearer].heard_ns > latest_ns ||
	    health->topology->nodes[nearer].mirror.format == MIRROR_NONE)
		return false;
	for (const struct component *other = tied->list; other < tied->list + tied->count;
	     other++) {
		if (other->type != suspect.type)
			continue;

		uint32_t onward = other->type == COMPONENT_CABLE && links[other->id].to == nearer
		                          ? links[other->id].reverse
		                          : other->id;

		if (links[onward].from == nearer &&
		    health->depths[links[onward].to] < health->depths[nearer])
			return true;
	}
	return false;
}

/* Whether copies still arrive that have no other way than through the suspect. */
static bool carries_copies(const struct health *health, struct component suspect,
                           uint64_t latest_ns)
{
	const struct topology *topology = health->topology;

	for (uint32_t i = 0; is_wire(suspect) && i < component_n_links(topology, suspect); i++) {
		uint32_t link = component_link(topology, suspect, i),
			 from = topology->links[link].from;

		if (health->streams[from].heard_ns > latest_ns && only_way_in(health, from) == link)
			return true;
	}
	return false;
}

/*
 * Where replies retrace their probes' paths, nothing tries a link without its reverse. Then one
 * direction is the simpler cause: the one that the far switch's copies take, if they have stopped.
 */
static bool is_superfluous(const struct health *health, const struct suspects *tied,
                           struct component suspect)
{
	const struct link *link = &health->topology->links[is_wire(suspect) ? suspect.id : 0];
	struct component reverse = {COMPONENT_LINK, link->reverse};

	if (suspect.type == COMPONENT_CABLE)
		return suspects_contain(tied, reverse) ||
		       suspects_contain(tied, (struct component){COMPONENT_LINK, suspect.id});
	return suspect.type == COMPONENT_LINK && suspects_contain(tied, reverse) &&
	       health->depths[link->to] > health->depths[link->from] &&
	       health_stream_is_failing(health, link->to);
}

static void simplify(const struct health *health, struct suspects *suspects)
{
	struct suspects tied = *suspects;

	suspects->count = 0;
	for (uint32_t i = 0; i < tied.count; i++)
		if (!is_superfluous(health, &tied, tied.list[i]))
			suspects_add(suspects, tied.list[i]);
}

void ties_break(const struct health *all, const struct path_record *latest_loss, struct lead *lead)
{
	struct health room;
	const struct health *health = health_seen_by(all, latest_loss, &room);
	struct suspects tied = lead->suspects, kept = {0};
	uint64_t latest_ns = latest_loss->probe.sent_ns;
	bool lasting = lead->rate > STOPS_COPIES_RATE && lead->n_losses >= LASTING_LOSSES &&
	               !latest_loss->unstable;
	/* A sprayed probe that is lost names no link. */
	bool hidden_by_spraying = latest_loss->unstable && lead->rate < SPRAYED_RATE_MIN &&
	                          lead->guessed && lead->n_losses >= SPRAYED_LOSSES_MIN;

	for (uint32_t i = 0; i < tied.count; i++)
		if (lead->rate < STOPS_COPIES_RATE ||
		    !(leaves_silence_unexplained(health, &tied, tied.list[i], latest_ns) ||
		      carries_copies(health, tied.list[i], latest_ns)))
			suspects_add(&kept, tied.list[i]);
	if (kept.count)
		lead->suspects = kept;
	if (lasting)
		simplify(health, &lead->suspects);
	/* Without tunnels, further probes will only repeat these. */
	if (lasting && !health->tunnels && !lead->guessed && lead->n_losses >= 2 * LASTING_LOSSES)
		return;
	for (uint32_t i = 1; i < lead->suspects.count; i++)
		lead->settled &=
			latest_ns > health->first_pass_ns + LEARNING_NS &&
			never_separable(health, lead->suspects.list[0], lead->suspects.list[i],
		                        hidden_by_spraying, lead->rate > STOPS_COPIES_RATE);
}
