#include "localizer/jobs/impact.h"

#include <errno.h>
#include <stdlib.h>

#define SEVERAL_HOSTS (NONE - 1)
#define KINDS_PER_LEAF 4

struct inquiry {
	const struct job *job;
	const struct topology *topology;
	struct routes *routes;
	const struct component *suspects;
	size_t n_suspects;
	bool *affected; /* by rank */
};

/* All that decides whether a NIC's traffic may meet a suspect. */
struct end {
	uint32_t leaf; /* NONE without a cable */
	bool uplink_suspect, downlink_suspect;
};

/* NICs with equal ends. A set of hosts is NONE, one node, or SEVERAL_HOSTS. */
struct leaf_group {
	struct end end;
	uint32_t hosts;
	uint32_t partners; /* the hosts that it reaches, or is reached by, across a suspect */
};

struct leaf_groups {
	struct leaf_group *groups;
	uint32_t n_groups;
	uint32_t *of_rank; /* NONE without a cable */
	struct intmap by_end;
};

static bool is_suspect(const struct inquiry *inquiry, uint32_t link)
{
	for (size_t i = 0; i < inquiry->n_suspects; i++)
		if (component_has_link(inquiry->topology, inquiry->suspects[i], link))
			return true;
	return false;
}

static struct end end_of(const struct inquiry *inquiry, uint32_t rank)
{
	const struct topology *topology = inquiry->topology;
	uint32_t nic = inquiry->job->rank_nics[rank];
	struct end end = {.leaf = topology_nic_switch(topology, nic)};

	if (end.leaf != NONE) {
		end.uplink_suspect = is_suspect(inquiry, topology->nics[nic].uplink);
		end.downlink_suspect = is_suspect(inquiry, topology_nic_downlink(topology, nic));
	}
	return end;
}

/*
 * routes_may_cross() searches the fabric once for each destination, which takes seconds for
 * thousands of leaves. Most pairs fail a test that needs distances from the link's two ends only.
 * The rest are asked with the nearer leaf as destination, since few leaves are near.
 */
static bool may_cross(const struct inquiry *inquiry, uint32_t from, uint32_t to, uint32_t id)
{
	const struct link *link = &inquiry->topology->links[id];
	struct routes *routes = inquiry->routes;
	unsigned before = routes_distances(routes, link->from)[from];
	unsigned after = routes_distances(routes, link->to)[to];

	if (routes_distances(routes, link->to)[from] != before + 1 ||
	    routes_distances(routes, link->from)[to] != after + 1)
		return false;
	return before < after ? routes_may_cross(routes, to, from, link->reverse)
	                      : routes_may_cross(routes, from, to, id);
}

static bool lies_between(const struct inquiry *inquiry, struct component suspect, uint32_t from,
                         uint32_t to)
{
	if (suspect.type == COMPONENT_SWITCH)
		return routes_may_visit(inquiry->routes, from, to, suspect.id);
	if (suspect.type != COMPONENT_LINK && suspect.type != COMPONENT_CABLE)
		return false;

	const struct link *link = &inquiry->topology->links[suspect.id];

	return link->nic == NONE &&
	       (may_cross(inquiry, from, to, suspect.id) ||
	        (suspect.type == COMPONENT_CABLE && may_cross(inquiry, from, to, link->reverse)));
}

static bool may_meet_suspect(const struct inquiry *inquiry, struct end from, struct end to)
{
	if (from.leaf == NONE || to.leaf == NONE)
		return false;
	/* Distances are symmetric; asking from the suspect's side needs the fewest tables. */
	if (from.uplink_suspect)
		return routes_distances(inquiry->routes, from.leaf)[to.leaf] != ROUTES_UNREACHABLE;
	if (to.downlink_suspect)
		return routes_distances(inquiry->routes, to.leaf)[from.leaf] != ROUTES_UNREACHABLE;
	for (size_t i = 0; i < inquiry->n_suspects; i++)
		if (lies_between(inquiry, inquiry->suspects[i], from.leaf, to.leaf))
			return true;
	return false;
}

static void mark_by_flows(const struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->job->n_flows; i++) {
		const struct job_flow *flow = &inquiry->job->flows[i];

		if (may_meet_suspect(inquiry, end_of(inquiry, flow->from),
		                     end_of(inquiry, flow->to)))
			inquiry->affected[flow->from] = inquiry->affected[flow->to] = true;
	}
}

static uint32_t unite_hosts(uint32_t set, uint32_t more)
{
	return set == NONE || set == more ? more : SEVERAL_HOSTS;
}

static uint32_t join_group(struct leaf_groups *all, struct end end, uint32_t host)
{
	uint64_t key = end.leaf * KINDS_PER_LEAF + end.uplink_suspect * 2 + end.downlink_suspect;

	if (intmap_add(&all->by_end, key, all->n_groups) == 0)
		all->groups[all->n_groups++] = (struct leaf_group){end, NONE, NONE};

	uint32_t group = intmap_get(&all->by_end, key);

	all->groups[group].hosts = unite_hosts(all->groups[group].hosts, host);
	return group;
}

static void find_partners(const struct inquiry *inquiry, const struct leaf_groups *all)
{
	struct leaf_group *end = all->groups + all->n_groups;

	/* The receiver is the outer loop because routes keeps its distances by destination. */
	for (struct leaf_group *to = all->groups; to < end; to++) {
		for (struct leaf_group *from = all->groups; from < end; from++) {
			if ((from->partners == SEVERAL_HOSTS && to->partners == SEVERAL_HOSTS) ||
			    !may_meet_suspect(inquiry, from->end, to->end))
				continue;
			from->partners = unite_hosts(from->partners, to->hosts);
			to->partners = unite_hosts(to->partners, from->hosts);
		}
	}
}

static void mark_by_groups(const struct inquiry *inquiry, struct leaf_groups *all)
{
	const struct job *job = inquiry->job;

	for (uint32_t rank = 0; rank < job->n_ranks; rank++) {
		struct end end = end_of(inquiry, rank);

		all->of_rank[rank] =
			end.leaf == NONE ? NONE : join_group(all, end, job_rank_host(job, rank));
	}
	find_partners(inquiry, all);
	for (uint32_t rank = 0; rank < job->n_ranks; rank++) {
		uint32_t group = all->of_rank[rank];
		uint32_t partners = group == NONE ? NONE : all->groups[group].partners;

		/* Traffic within a host stays off the fabric. */
		inquiry->affected[rank] = partners != NONE && partners != job_rank_host(job, rank);
	}
}

static int mark_any_to_any(const struct inquiry *inquiry)
{
	uint32_t n_ranks = inquiry->job->n_ranks;
	uint32_t capacity = MIN_OF(n_ranks, inquiry->topology->n_switches * KINDS_PER_LEAF);
	struct leaf_group *groups = calloc(capacity, sizeof(*groups));
	uint32_t *of_rank = calloc(n_ranks, sizeof(*of_rank));
	struct leaf_groups all = {.groups = groups, .of_rank = of_rank};
	int status = groups && of_rank ? intmap_init(&all.by_end, capacity) : -ENOMEM;

	if (status == 0)
		mark_by_groups(inquiry, &all);
	intmap_fini(&all.by_end);
	free(groups);
	free(of_rank);
	return status;
}

static int list_affected(const struct inquiry *inquiry, uint32_t **ranks, size_t *n_ranks)
{
	size_t count = 0;

	for (uint32_t rank = 0; rank < inquiry->job->n_ranks; rank++)
		count += inquiry->affected[rank];
	if (count == 0)
		return 0;
	*ranks = calloc(count, sizeof(**ranks));
	if (!*ranks)
		return -ENOMEM;
	for (uint32_t rank = 0; rank < inquiry->job->n_ranks; rank++)
		if (inquiry->affected[rank])
			(*ranks)[(*n_ranks)++] = rank;
	return 0;
}

int job_impact(const struct job *job, const struct topology *topology, struct routes *routes,
               const struct component *suspects, size_t n_suspects, uint32_t **ranks,
               size_t *n_ranks)
{
	bool *affected = calloc(job->n_ranks, sizeof(*affected));
	struct inquiry inquiry = {job, topology, routes, suspects, n_suspects, affected};
	int status = 0;

	*ranks = NULL;
	*n_ranks = 0;
	if (!affected)
		return -ENOMEM;
	if (job->has_parallel)
		mark_by_flows(&inquiry);
	else
		status = mark_any_to_any(&inquiry);
	if (status == 0)
		status = list_affected(&inquiry, ranks, n_ranks);
	free(affected);
	return status;
}
