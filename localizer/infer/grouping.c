#include "localizer/infer/grouping.h"

#include <errno.h>
#include <stdlib.h>

#include "localizer/infer/cycles.h"
#include "localizer/infer/tempo.h"

/* Comparisons between groups that have no host in common, in one round. */
#define STRANGERS_TRIED_MAX 4096

/* A NIC. The rest counts for the one that stands for a group. */
struct member {
	uint32_t parent; /* NONE for a NIC without a firm pair */
	uint32_t n_nics, n_pairs, first_pair;
	bool has_cycle;
};

struct grouping {
	const struct leads *leads;
	const struct topology *topology;
	uint32_t *cycles;
	struct member *members;
	const struct heard_pair **pairs; /* the firm ones, group by group */
};

static uint32_t group_of(const struct grouping *grouping, uint32_t nic)
{
	struct member *members = grouping->members;

	while (members[nic].parent != NONE && members[nic].parent != nic)
		nic = members[nic].parent = members[members[nic].parent].parent;
	return members[nic].parent;
}

/* The group with more pairs stands for both, so later comparisons have the most to go by. */
static void join(struct grouping *grouping, uint32_t a, uint32_t b)
{
	struct member *members = grouping->members;

	a = group_of(grouping, a);
	b = group_of(grouping, b);
	if (members[a].n_pairs < members[b].n_pairs)
		members[a].parent = b;
	else
		members[b].parent = a;
}

/*
 * A one-way stream from one cycle to another may be anything, and joins nothing. But sampling
 * leaves gaps in a long ring, whose pieces then show as the same pair on several rails.
 */
static bool binds(const struct grouping *grouping, const struct heard_pair *pair)
{
	return grouping->cycles[pair->from] == grouping->cycles[pair->to] ||
	       (pair->sampled && leads_have_sibling(grouping->leads, grouping->topology, pair));
}

static void join_by_pairs(struct grouping *grouping)
{
	for (uint32_t nic = 0; nic < grouping->topology->n_nics; nic++)
		grouping->members[nic].parent = NONE;
	for (uint32_t i = 0; i < grouping->leads->count; i++) {
		const struct lead *lead = &grouping->leads->all[i];
		uint32_t ends[] = {lead->pair->from, lead->pair->to};

		if (lead->grade != LEAD_FIRM || !binds(grouping, lead->pair))
			continue;
		for (unsigned end = 0; end < 2; end++)
			if (grouping->members[ends[end]].parent == NONE)
				grouping->members[ends[end]].parent = ends[end];
		join(grouping, ends[0], ends[1]);
	}
}

/* The group that a lead gives its timing to, or NULL. */
static struct member *owner_of(const struct grouping *grouping, const struct lead *lead)
{
	uint32_t group = group_of(grouping, lead->pair->from);

	return lead->grade == LEAD_FIRM && group != NONE &&
	                       group == group_of(grouping, lead->pair->to)
	               ? &grouping->members[group]
	               : NULL;
}

static void take_stock(struct grouping *grouping)
{
	const struct leads *leads = grouping->leads;
	struct member *members = grouping->members, *owner;
	uint32_t n_nics = grouping->topology->n_nics, n_placed = 0;

	for (uint32_t nic = 0; nic < n_nics; nic++)
		members[nic] = (struct member){.parent = members[nic].parent};
	for (uint32_t nic = 0; nic < n_nics; nic++)
		if (members[nic].parent != NONE) {
			owner = &members[group_of(grouping, nic)];
			owner->n_nics++;
			owner->has_cycle |= grouping->cycles[nic] != NONE;
			owner->n_pairs += leads->first[nic + 1] - leads->first[nic];
		}
	for (uint32_t nic = 0; nic < n_nics; nic++) {
		members[nic].first_pair = n_placed;
		n_placed += members[nic].n_pairs;
		members[nic].n_pairs = 0;
	}
	for (uint32_t i = 0; i < leads->count; i++)
		if ((owner = owner_of(grouping, &leads->all[i])))
			grouping->pairs[owner->first_pair + owner->n_pairs++] = leads->all[i].pair;
}

static struct tempo tempo_of(const struct grouping *grouping, uint32_t group)
{
	const struct member *member = &grouping->members[group];

	return (struct tempo){&grouping->pairs[member->first_pair],
	                      MIN_OF(member->n_pairs, TEMPO_PAIRS_MAX)};
}

/* Groups on one host are one job unless their timing says otherwise. */
static void join_on_host(struct grouping *grouping, const struct node *host, struct intmap *tried)
{
	for (uint32_t i = 1; i < host->n_nics; i++)
		for (uint32_t j = i; j--;) {
			uint32_t a = group_of(grouping, host->first_nic + i);
			uint32_t b = group_of(grouping, host->first_nic + j);
			uint64_t key = (uint64_t)MIN_OF(a, b) << 32 | MAX_OF(a, b);

			if (a != b && a != NONE && b != NONE &&
			    intmap_add(tried, key, 0) != -EEXIST &&
			    tempo_compare(tempo_of(grouping, a), tempo_of(grouping, b), false) !=
			            TEMPO_OTHER)
				join(grouping, a, b);
		}
}

static int join_by_hosts(struct grouping *grouping)
{
	const struct topology *topology = grouping->topology;
	struct intmap tried;

	if (intmap_init(&tried, topology->n_nics))
		return -ENOMEM;
	take_stock(grouping);
	for (uint32_t node = topology->n_switches; node < topology->n_nodes; node++)
		join_on_host(grouping, &topology->nodes[node], &tried);
	intmap_fini(&tried);
	return 0;
}

/* A tensor-parallel group in an NVLink domain of several hosts leaves copies of one shape. */
static void join_twins(struct grouping *grouping)
{
	const struct member *members = grouping->members;
	uint32_t n_nics = grouping->topology->n_nics, n_tried = 0;

	take_stock(grouping);
	for (uint32_t a = 0; a < n_nics; a++)
		for (uint32_t b = a + 1; members[a].parent == a && b < n_nics; b++) {
			if (members[b].parent != b || members[a].n_nics != members[b].n_nics)
				continue;
			if (++n_tried > STRANGERS_TRIED_MAX)
				return;
			if (tempo_compare(tempo_of(grouping, a), tempo_of(grouping, b), true) ==
			    TEMPO_SAME)
				join(grouping, a, b);
		}
}

/* Without a cycle, a job is a ring with a gap, or one that enters and leaves by other NICs. */
static bool is_job(const struct member *group)
{
	return group->has_cycle || group->n_pairs >= 3;
}

static uint32_t *list_groups(struct grouping *grouping)
{
	uint32_t *groups = calloc(grouping->topology->n_nics + 1, sizeof(*groups));

	take_stock(grouping);
	for (uint32_t nic = 0; groups && nic < grouping->topology->n_nics; nic++) {
		uint32_t group = group_of(grouping, nic);

		groups[nic] = group != NONE && is_job(&grouping->members[group]) ? group : NONE;
	}
	return groups;
}

uint32_t *grouping_find(const struct leads *leads, const struct topology *topology)
{
	struct grouping grouping = {
		.leads = leads,
		.topology = topology,
		.cycles = cycles_find(leads, topology->n_nics),
		.members = calloc(topology->n_nics + 1, sizeof(*grouping.members)),
		.pairs = (const struct heard_pair **)calloc(leads->count + 1,
	                                                    sizeof(struct heard_pair *))};
	uint32_t *groups = NULL;

	if (grouping.cycles && grouping.members && grouping.pairs) {
		join_by_pairs(&grouping);
		/* The second round compares what the first has joined, which has more samples. */
		int status = join_by_hosts(&grouping);

		if (status == 0 && join_by_hosts(&grouping) == 0) {
			join_twins(&grouping);
			groups = list_groups(&grouping);
		}
	}
	free(grouping.cycles);
	free(grouping.members);
	free((void *)grouping.pairs);
	return groups;
}
