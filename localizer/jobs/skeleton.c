#include "localizer/jobs/skeleton.h"

#include <errno.h>
#include <stdlib.h>

/* A ring hop between hosts has as many flows as the larger side has ranks; a chain has two. */
#define FLOWS_PER_RANK_AND_AXIS 2

/* The ranks that differ in one coordinate only. */
struct group {
	enum job_axis axis;
	uint32_t first, stride, size;
};

static uint32_t member(const struct group *group, uint32_t i)
{
	return group->first + i * group->stride;
}

static void add_flow(struct job *job, const struct group *group, uint32_t from, uint32_t to)
{
	struct job_flow flow = {member(group, from), member(group, to), group->axis};

	if (job_rank_host(job, flow.from) != job_rank_host(job, flow.to))
		job->flows[job->n_flows++] = flow;
}

static void add_chain(struct job *job, const struct group *group)
{
	for (uint32_t i = 1; i < group->size; i++) {
		add_flow(job, group, i - 1, i);
		add_flow(job, group, i, i - 1);
	}
}

/* How many members, from this one on, share its host. */
static uint32_t count_on_host(const struct job *job, const struct group *group, uint32_t start)
{
	uint32_t host = job_rank_host(job, member(group, start));
	uint32_t end = start + 1;

	while (end < group->size && job_rank_host(job, member(group, end)) == host)
		end++;
	return end - start;
}

/*
 * NCCL runs a ring from host to host and spreads its channels over the NICs of all the members
 * there. So each member sends to its counterpart on the next host, not just the last to the first.
 */
static void add_ring(struct job *job, const struct group *group)
{
	for (uint32_t start = 0, senders; start < group->size; start += senders) {
		senders = count_on_host(job, group, start);

		uint32_t next = (start + senders) % group->size;
		uint32_t receivers = count_on_host(job, group, next);

		for (uint32_t i = 0; i < MAX_OF(senders, receivers); i++)
			add_flow(job, group, start + i % senders, next + i % receivers);
	}
}

static void add_flows(struct job *job)
{
	static void (*const patterns[JOB_AXES])(struct job *, const struct group *) = {
		[JOB_TP] = add_ring, [JOB_DP] = add_ring, [JOB_PP] = add_chain};
	struct group group = {.stride = 1};

	for (group.axis = 0; group.axis < JOB_AXES; group.axis++) {
		group.size = job->sizes[group.axis];
		for (group.first = 0; group.first < job->n_ranks; group.first++)
			if (group.first / group.stride % group.size == 0)
				patterns[group.axis](job, &group);
		group.stride *= group.size;
	}
}

static uint64_t pair_key(const struct job *job, const struct job_flow *flow)
{
	return (uint64_t)job->rank_nics[flow->from] << 32 | job->rank_nics[flow->to];
}

static int compare_flows(const void *left, const void *right, void *job)
{
	const struct job_flow *a = left, *b = right;

	if (pair_key(job, a) != pair_key(job, b))
		return pair_key(job, a) < pair_key(job, b) ? -1 : 1;
	return (int)a->axis - (int)b->axis;
}

static bool starts_pair(const struct job *job, size_t flow)
{
	return flow == 0 ||
	       pair_key(job, &job->flows[flow]) != pair_key(job, &job->flows[flow - 1]);
}

static bool first_on_its_nic(const struct job *job, uint32_t rank)
{
	for (uint32_t other = rank - rank % job->gpus_per_host; other < rank; other++)
		if (job->rank_nics[other] == job->rank_nics[rank])
			return false;
	return true;
}

static uint64_t count_any_pairs(const struct job *job)
{
	uint64_t nics = 0, pairs = 0;

	for (uint32_t first = 0; first < job->n_ranks; first += job->gpus_per_host) {
		uint64_t here = 0;

		for (uint32_t gpu = 0; gpu < job->gpus_per_host; gpu++)
			here += first_on_its_nic(job, first + gpu);
		pairs += 2 * here * nics;
		nics += here;
	}
	return pairs;
}

int skeleton_derive(struct job *job)
{
	if (!job->has_parallel) {
		job->n_pairs = count_any_pairs(job);
		return 0;
	}
	job->flows = calloc((size_t)job->n_ranks * JOB_AXES * FLOWS_PER_RANK_AND_AXIS,
	                    sizeof(*job->flows));
	if (!job->flows)
		return -ENOMEM;
	add_flows(job);
	qsort_r(job->flows, job->n_flows, sizeof(*job->flows), compare_flows, job);
	for (size_t flow = 0; flow < job->n_flows; flow++)
		job->n_pairs += starts_pair(job, flow);
	return 0;
}

static int visit_any_from(const struct job *job, uint32_t from, skeleton_visitor *visit,
                          void *context)
{
	int status = 0;

	for (uint32_t to = 0; to < job->n_ranks && !status; to++) {
		struct skeleton_pair pair = {job->rank_nics[from], job->rank_nics[to], "any"};

		if (job_rank_host(job, from) != job_rank_host(job, to) && first_on_its_nic(job, to))
			status = visit(&pair, context);
	}
	return status;
}

int skeleton_visit(const struct job *job, skeleton_visitor *visit, void *context)
{
	int status = 0;

	for (uint32_t rank = 0; !job->has_parallel && rank < job->n_ranks && !status; rank++)
		if (first_on_its_nic(job, rank))
			status = visit_any_from(job, rank, visit, context);
	for (size_t i = 0; i < job->n_flows && !status; i++) {
		const struct job_flow *flow = &job->flows[i];
		struct skeleton_pair pair = {job->rank_nics[flow->from], job->rank_nics[flow->to],
		                             job_axis_name(flow->axis)};

		if (starts_pair(job, i))
			status = visit(&pair, context);
	}
	return status;
}
