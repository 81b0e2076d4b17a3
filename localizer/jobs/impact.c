#include "localizer/jobs/impact.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/random.h"
#include "localizer/jobs/skeleton.h"

#define SEVERAL_HOSTS (NONE - 1)
#define KINDS_PER_LEAF 4
/* Longer than any step or checkpoint: a pair that was silent for longer was not using its path. */
#define PAIR_MEMORY_NS (300 * NS_PER_S)

struct inquiry {
	const struct job *job;
	const struct topology *topology;
	struct routes *routes;
	const struct harm *harm;
	const struct suspects *suspects;
	struct impact *impact;
	bool *elsewhere; /* by flow: its whole path was seen, and avoids the suspects */
	bool *unlisted;  /* as job->nics: observed in a pair that the skeleton does not list */
	uint64_t testimony;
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

const char *relation_name(enum relation relation)
{
	static const char *const names[RELATIONS] = {"none", "possible", "observed"};

	return names[relation];
}

static bool is_suspect(const struct inquiry *inquiry, uint32_t link)
{
	return suspects_have_link(inquiry->topology, inquiry->suspects, link);
}

static struct end end_of(const struct inquiry *inquiry, uint32_t nic)
{
	const struct topology *topology = inquiry->topology;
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
	for (size_t i = 0; i < inquiry->suspects->count; i++)
		if (lies_between(inquiry, inquiry->suspects->list[i], from.leaf, to.leaf))
			return true;
	return false;
}

static void mark_end(const struct inquiry *inquiry, uint32_t rank, uint32_t nic, enum job_axis axis,
                     enum relation relation)
{
	struct impact *impact = inquiry->impact;
	uint32_t place = skeleton_find_nic(inquiry->job, nic);

	if (rank != NONE)
		impact->ranks[rank] = MAX_OF(impact->ranks[rank], relation);
	if (place != NONE)
		impact->nics[place] = MAX_OF(impact->nics[place], relation);
	impact->groups[relation] |= 1u << axis;
}

static void mark_flow(const struct inquiry *inquiry, const struct job_flow *flow,
                      enum relation relation)
{
	mark_end(inquiry, flow->from, flow->from_nic, flow->axis, relation);
	mark_end(inquiry, flow->to, flow->to_nic, flow->axis, relation);
}

static void mark_by_flows(const struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->job->n_flows; i++) {
		const struct job_flow *flow = &inquiry->job->flows[i];

		if (!inquiry->elsewhere[i] &&
		    may_meet_suspect(inquiry, end_of(inquiry, flow->from_nic),
		                     end_of(inquiry, flow->to_nic)))
			mark_flow(inquiry, flow, RELATION_POSSIBLE);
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
		struct end end = end_of(inquiry, job->rank_nics[rank]);

		all->of_rank[rank] =
			end.leaf == NONE ? NONE : join_group(all, end, job_rank_host(job, rank));
	}
	find_partners(inquiry, all);
	for (uint32_t rank = 0; rank < job->n_ranks; rank++) {
		uint32_t group = all->of_rank[rank];
		uint32_t partners = group == NONE ? NONE : all->groups[group].partners;

		/* Traffic within a host stays off the fabric. */
		if (partners != NONE && partners != job_rank_host(job, rank))
			mark_end(inquiry, rank, job->rank_nics[rank], JOB_ANY, RELATION_POSSIBLE);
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

static bool leads_to_suspect(const struct inquiry *inquiry, uint32_t link)
{
	struct component next = {COMPONENT_SWITCH, inquiry->topology->links[link].to};

	return is_suspect(inquiry, link) || suspects_contain(inquiry->suspects, next);
}

/* A bundle is "one of these parallel links", which proves nothing unless all are suspects. */
static enum relation relate_segment(const struct inquiry *inquiry, uint32_t segment)
{
	struct link_span span = topology_segment_links(inquiry->topology, segment);
	uint32_t suspect = 0;

	for (uint32_t i = 0; i < span.count; i++)
		suspect += leads_to_suspect(inquiry, span.first + i);
	if (suspect == span.count)
		return RELATION_OBSERVED;
	return suspect ? RELATION_POSSIBLE : RELATION_NONE;
}

static bool stops_at_suspect(const struct inquiry *inquiry, uint32_t at, uint32_t leaf)
{
	const struct node *node = &inquiry->topology->nodes[at];

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++)
		if (inquiry->topology->links[link].nic == NONE && leads_to_suspect(inquiry, link) &&
		    routes_may_cross(inquiry->routes, at, leaf, link))
			return true;
	return false;
}

static enum relation relate_pair(const struct inquiry *inquiry, const struct witness_pair *pair)
{
	struct end from = end_of(inquiry, pair->from), to = end_of(inquiry, pair->to);
	enum relation relation =
		pair->complete && !inquiry->harm->diverts ? RELATION_NONE : RELATION_POSSIBLE;

	if (from.uplink_suspect || to.downlink_suspect)
		return RELATION_OBSERVED;
	if (inquiry->harm->swallows && pair->stops_at != NONE && to.leaf != NONE &&
	    stops_at_suspect(inquiry, pair->stops_at, to.leaf))
		return RELATION_OBSERVED;
	for (uint32_t i = 0; i < pair->n_segments; i++) {
		enum relation there = relate_segment(inquiry, pair->segments[i]);

		relation = MAX_OF(relation, there);
	}
	return relation;
}

static void note_unlisted(const struct inquiry *inquiry, uint32_t nic)
{
	uint32_t place = skeleton_find_nic(inquiry->job, nic);

	if (place != NONE)
		inquiry->unlisted[place] = true;
	mark_end(inquiry, NONE, nic, JOB_ANY, RELATION_OBSERVED);
}

static void hear_pair(const struct witness_pair *pair, void *context)
{
	struct inquiry *inquiry = context;
	enum relation relation = pair->heard_ns + PAIR_MEMORY_NS < inquiry->harm->since_ns
	                                 ? RELATION_POSSIBLE
	                                 : relate_pair(inquiry, pair);

	if (relation == RELATION_POSSIBLE)
		return;

	const struct job_flow *flows;
	size_t count = skeleton_find(inquiry->job, pair->from, pair->to, &flows);

	/* Hosts also send what is no part of their job. */
	if (count == 0 && job_lists_flows(inquiry->job) && !pair->steady)
		return;
	/* A sum, since the order of the pairs means nothing. */
	inquiry->testimony +=
		random_mix(((uint64_t)pair->from << 32 | pair->to) * RELATIONS + relation);
	for (size_t i = 0; i < count; i++) {
		if (relation == RELATION_NONE)
			inquiry->elsewhere[flows + i - inquiry->job->flows] = true;
		/* Traffic that a certain flow accounts for is no sign that a tree is in use. */
		else if (flows[i].possible == flows[0].possible)
			mark_flow(inquiry, &flows[i], RELATION_OBSERVED);
	}
	if (count == 0 && relation == RELATION_OBSERVED) {
		note_unlisted(inquiry, pair->from);
		note_unlisted(inquiry, pair->to);
	}
}

static void keep_observed(uint8_t *marks, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		marks[i] = marks[i] == RELATION_OBSERVED ? RELATION_OBSERVED : RELATION_NONE;
}

static void mark_unlisted_ranks(const struct inquiry *inquiry)
{
	const struct job *job = inquiry->job;

	for (uint32_t rank = 0; rank < job->n_ranks; rank++)
		if (inquiry->unlisted[skeleton_find_nic(job, job->rank_nics[rank])])
			inquiry->impact->ranks[rank] = RELATION_OBSERVED;
}

static int judge(struct inquiry *inquiry, const struct job_witness *witness)
{
	const struct job *job = inquiry->job;
	struct impact *impact = inquiry->impact;

	if (witness->pairs)
		witness->pairs(witness->context, job, hear_pair, inquiry);
	if ((inquiry->testimony | 1) == impact->testimony)
		return 0;
	if (impact->groups[RELATION_OBSERVED] >> JOB_ANY & 1)
		mark_unlisted_ranks(inquiry);
	keep_observed(impact->ranks, job->n_ranks);
	keep_observed(impact->nics, job->n_nics);
	impact->groups[RELATION_POSSIBLE] = 0;
	if (job_lists_flows(job))
		mark_by_flows(inquiry);
	else if (mark_any_to_any(inquiry))
		return -ENOMEM;
	impact->testimony = inquiry->testimony | 1;
	impact->relation = RELATION_OBSERVED;
	while (impact->relation != RELATION_NONE && !impact->groups[impact->relation])
		impact->relation--;
	return 1;
}

static void free_marks(struct impact *impact)
{
	free(impact->ranks);
	impact->ranks = impact->nics = NULL;
}

int impact_assess(struct impact *impact, const struct assessor *assessor, const struct job *job,
                  const struct harm *harm)
{
	bool *scratch = calloc(job->n_flows + job->n_nics + 1, sizeof(*scratch));
	int status = -ENOMEM;

	if (!impact->ranks)
		impact->ranks = calloc(job->n_ranks + job->n_nics + 1, sizeof(*impact->ranks));
	if (scratch && impact->ranks) {
		struct inquiry inquiry = {.job = job,
		                          .topology = assessor->topology,
		                          .routes = assessor->routes,
		                          .harm = harm,
		                          .suspects = &harm->suspects,
		                          .impact = impact,
		                          .elsewhere = scratch,
		                          .unlisted = scratch + job->n_flows};

		impact->nics = impact->ranks + job->n_ranks;
		status = judge(&inquiry, &assessor->witness);
	}
	free(scratch);
	/* Most faults spare most jobs, and that should take no room. */
	if (impact->relation == RELATION_NONE && !impact->groups[RELATION_OBSERVED])
		free_marks(impact);
	return status;
}

void impact_fini(struct impact *impact)
{
	free_marks(impact);
	*impact = (struct impact){0};
}
