#include "localizer/infer/differences.h"

#include <errno.h>
#include <stdlib.h>

#include "localizer/infer/sieve.h"
#include "localizer/jobs/skeleton.h"

/* A pair that sends as others do that were sampled this often is missed once in 160,000 times. */
#define SAMPLES_TO_JUDGE 12
/* Beyond this many differences the declaration is simply another job's. */
#define MISPLACED_PAIRS_MAX 4096

struct comparison {
	const struct heard *heard;
	const struct topology *topology;
	const struct job *job;
	struct leads leads;
	uint32_t *degrees; /* by NIC: its certain pairs, in and out */
	bool *reporting;   /* by switch: some pair from it is heard */
	double heard_pairs[JOB_GROUPS], sightings[JOB_GROUPS];
	bool sampled;
	struct differences *found;
};

/* The first of a pair's flows is a certain one if any is. */
static bool starts_pair(const struct job *job, size_t at)
{
	return at == 0 || job->flows[at].from_nic != job->flows[at - 1].from_nic ||
	       job->flows[at].to_nic != job->flows[at - 1].to_nic;
}

static void count_heard(struct comparison *comparison)
{
	const struct job *job = comparison->job;

	for (size_t i = 0; i < job->n_flows; i++) {
		const struct job_flow *flow = &job->flows[i];
		const struct lead *lead =
			leads_find(&comparison->leads, flow->from_nic, flow->to_nic);

		if (!starts_pair(job, i))
			continue;
		comparison->degrees[flow->from_nic] += !flow->possible;
		comparison->degrees[flow->to_nic] += !flow->possible;
		if (!lead)
			continue;
		comparison->found->n_heard++;
		comparison->heard_pairs[flow->axis]++;
		comparison->sightings[flow->axis] += lead->pair->sightings;
		comparison->sampled |= lead->pair->sampled;
	}
	for (uint32_t i = 0; i < comparison->leads.count; i++) {
		uint32_t leaf = topology_nic_switch(comparison->topology,
		                                    comparison->leads.all[i].pair->from);

		if (leaf != NONE)
			comparison->reporting[leaf] = true;
	}
}

/* Silence means something only where others of its kind, and others on its leaf, are heard. */
static bool would_be_heard(const struct comparison *comparison, const struct job_flow *flow)
{
	uint32_t leaf = topology_nic_switch(comparison->topology, flow->from_nic);
	double others = comparison->heard_pairs[flow->axis];

	return others > 0 && leaf != NONE && comparison->reporting[leaf] &&
	       (!comparison->sampled ||
	        comparison->sightings[flow->axis] >= SAMPLES_TO_JUDGE * others);
}

static void find_silent(const struct comparison *comparison)
{
	const struct job *job = comparison->job;
	struct differences *found = comparison->found;

	for (size_t i = 0; i < job->n_flows; i++) {
		const struct job_flow *flow = &job->flows[i];

		if (flow->possible || !starts_pair(job, i) ||
		    leads_find(&comparison->leads, flow->from_nic, flow->to_nic))
			continue;

		const struct heard_pair *pair =
			heard_find(comparison->heard, flow->from_nic, flow->to_nic);
		bool too_new =
			pair && pair->last_ns + heard_longest_gap_ns(pair) + SIEVE_PAST_MIN_NS >
					comparison->leads.last_ns;

		if (too_new || !would_be_heard(comparison, flow))
			found->n_unjudged++;
		else
			found->silent[found->n_silent++] = (struct differing_pair){
				flow->from_nic, flow->to_nic, flow->axis, pair ? pair->last_ns : 0};
	}
}

static void find_undeclared(const struct comparison *comparison)
{
	const struct job *job = comparison->job;
	struct differences *found = comparison->found;

	for (uint32_t i = 0; i < comparison->leads.count; i++) {
		const struct heard_pair *pair = comparison->leads.all[i].pair;
		const struct job_flow *flow;
		unsigned ends = job_has_nic(job, pair->from) + job_has_nic(job, pair->to);

		if (comparison->leads.all[i].grade != LEAD_FIRM || !ends)
			continue;
		if (ends == 2 && !job_lists_flows(job))
			found->n_heard++;
		else if (!skeleton_find(job, pair->from, pair->to, &flow))
			found->undeclared[found->n_undeclared++] = (struct differing_pair){
				pair->from, pair->to, JOB_ANY, pair->last_ns};
	}
}

static uint32_t traded(uint32_t nic, struct misplacement move)
{
	if (nic == move.declared)
		return move.observed;
	return nic == move.observed ? move.declared : nic;
}

/* Whether most of a NIC's pairs are silent, and two thirds of those are heard after the move. */
static bool explains(const struct comparison *comparison, struct misplacement move)
{
	const struct differences *found = comparison->found;
	unsigned n_own = 0, n_mended = 0;

	for (const struct differing_pair *pair = found->silent;
	     pair < found->silent + found->n_silent; pair++) {
		if (pair->from != move.declared && pair->to != move.declared)
			continue;
		n_own++;
		n_mended += leads_find(&comparison->leads, traded(pair->from, move),
		                       traded(pair->to, move)) != NULL;
	}
	return 2 * n_own > comparison->degrees[move.declared] && n_mended >= 2 &&
	       3 * n_mended >= 2 * n_own;
}

static void try_move(const struct comparison *comparison, struct misplacement move)
{
	struct differences *found = comparison->found;

	for (uint32_t i = 0; i < found->n_misplaced; i++)
		if (found->misplaced[i].declared == move.declared)
			return;
	if (explains(comparison, move))
		found->misplaced[found->n_misplaced++] = move;
}

/* A silent pair and an undeclared one with an end in common suggest who has taken the other. */
static void find_misplaced(const struct comparison *comparison)
{
	const struct differences *found = comparison->found;

	for (uint32_t i = 0; i < found->n_silent; i++)
		for (uint32_t j = 0; j < found->n_undeclared; j++) {
			const struct differing_pair *was = &found->silent[i];
			const struct differing_pair *is = &found->undeclared[j];

			if (was->from == is->from)
				try_move(comparison, (struct misplacement){was->to, is->to});
			else if (was->to == is->to)
				try_move(comparison, (struct misplacement){was->from, is->from});
		}
}

int differences_find(const struct heard *heard, const struct topology *topology,
                     const struct job *job, struct differences *differences)
{
	struct comparison comparison = {.heard = heard,
	                                .topology = topology,
	                                .job = job,
	                                .reporting = calloc(topology->n_switches + 1, sizeof(bool)),
	                                .degrees = calloc(topology->n_nics + 1, sizeof(uint32_t)),
	                                .found = differences};
	int status = sieve(heard, topology, &comparison.leads);

	*differences = (struct differences){
		.silent = calloc(job->n_flows + 1, sizeof(*differences->silent)),
		.undeclared = calloc(comparison.leads.count + 1, sizeof(*differences->undeclared)),
		.misplaced = calloc(job->n_nics + 1, sizeof(*differences->misplaced))};
	if (!comparison.reporting || !comparison.degrees || !differences->silent ||
	    !differences->undeclared || !differences->misplaced)
		status = -ENOMEM;
	if (status == 0) {
		count_heard(&comparison);
		find_silent(&comparison);
		find_undeclared(&comparison);
		if (differences->n_silent + differences->n_undeclared <= MISPLACED_PAIRS_MAX)
			find_misplaced(&comparison);
	}
	leads_fini(&comparison.leads);
	free(comparison.reporting);
	free(comparison.degrees);
	return status;
}

void differences_fini(struct differences *differences)
{
	free(differences->silent);
	free(differences->undeclared);
	free(differences->misplaced);
}
