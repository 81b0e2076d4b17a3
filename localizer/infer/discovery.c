#include "localizer/infer/discovery.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "localizer/infer/grouping.h"
#include "localizer/infer/roles.h"

struct search {
	const struct heard *heard;
	const struct topology *topology;
	struct leads leads;
	uint32_t *groups; /* by NIC */
};

struct claim {
	uint32_t group, lead;
};

/* A NIC with no firm pair goes with the other NICs of its host, if they are all in one job. */
static uint32_t group_near(const struct search *search, uint32_t nic)
{
	const struct node *host = &search->topology->nodes[search->topology->nics[nic].host];
	uint32_t only = NONE;

	if (search->groups[nic] != NONE)
		return search->groups[nic];
	for (uint32_t i = 0; i < host->n_nics; i++) {
		uint32_t group = search->groups[host->first_nic + i];

		if (group != NONE && only != NONE && group != only)
			return NONE;
		only = MIN_OF(only, group);
	}
	return only;
}

static uint32_t group_of_lead(const struct search *search, const struct lead *lead)
{
	const struct heard_pair *pair = lead->pair;
	uint32_t group = group_near(search, pair->from);

	if (group == NONE || group != group_near(search, pair->to))
		return NONE;
	if (lead->grade != LEAD_FAINT)
		return group;
	return search->groups[pair->from] == group && search->groups[pair->to] == group &&
	                       leads_have_sibling(&search->leads, search->topology, pair)
	               ? group
	               : NONE;
}

static int by_group(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	return a->lead < b->lead ? -1 : 1;
}

static int make_job(const struct search *search, const struct claim *claims, uint32_t n_claims,
                    struct found_job *found)
{
	struct job_flow *pairs = calloc(n_claims, sizeof(*pairs));
	char name[NAME_MAX_BYTES + 1];

	if (!pairs)
		return -ENOMEM;
	*found = (struct found_job){.first_ns = UINT64_MAX};
	for (uint32_t i = 0; i < n_claims; i++) {
		const struct heard_pair *pair = search->leads.all[claims[i].lead].pair;

		pairs[i] = (struct job_flow){.from_nic = pair->from, .to_nic = pair->to};
		found->first_ns = MIN_OF(found->first_ns, pair->first_ns);
		found->last_ns = MAX_OF(found->last_ns, pair->last_ns);
		found->sampled |= pair->sampled;
	}
	/* Leaves room for the number that tells jobs on one host apart. */
	snprintf(name, sizeof(name), "inferred-%.100s",
	         search->topology->nodes[search->topology->nics[pairs->from_nic].host].name);
	text_make_printable(name);
	found->job = job_from_pairs(name, pairs, n_claims, search->topology);
	free(pairs);
	if (!found->job)
		return -ENOMEM;
	roles_assign(found->job, search->heard);
	return 0;
}

static int make_jobs(const struct search *search, struct discovery *discovery)
{
	struct claim *claims = calloc(search->leads.count + 1, sizeof(*claims));
	uint32_t n_claims = 0;
	int status = 0;

	if (!claims)
		return -ENOMEM;
	for (uint32_t i = 0; i < search->leads.count; i++) {
		claims[n_claims] = (struct claim){group_of_lead(search, &search->leads.all[i]), i};
		n_claims += claims[n_claims].group != NONE;
	}
	qsort(claims, n_claims, sizeof(*claims), by_group);
	for (uint32_t first = 0, end = 0;
	     !status && first < n_claims && discovery->n_jobs < DISCOVERY_JOBS_MAX; first = end) {
		do
			end++;
		while (end < n_claims && claims[end].group == claims[first].group);
		status = make_job(search, &claims[first], end - first,
		                  &discovery->jobs[discovery->n_jobs]);
		discovery->n_jobs += status == 0;
	}
	free(claims);
	return status;
}

int discover(const struct heard *heard, const struct topology *topology,
             struct discovery *discovery)
{
	struct search search = {.heard = heard, .topology = topology};

	*discovery = (struct discovery){calloc(DISCOVERY_JOBS_MAX, sizeof(*discovery->jobs)), 0};
	if (discovery->jobs && sieve(heard, topology, &search.leads) == 0)
		search.groups = grouping_find(&search.leads, topology);

	int status = search.groups ? make_jobs(&search, discovery) : -ENOMEM;

	free(search.groups);
	leads_fini(&search.leads);
	return status;
}

void discovery_fini(struct discovery *discovery)
{
	for (uint32_t i = 0; i < discovery->n_jobs; i++)
		job_free(discovery->jobs[i].job);
	free(discovery->jobs);
}
