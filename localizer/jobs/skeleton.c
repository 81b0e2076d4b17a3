#include "localizer/jobs/skeleton.h"

#include <errno.h>
#include <stdlib.h>

static uint64_t pair_key(const struct job_flow *flow)
{
	return (uint64_t)flow->from_nic << 32 | flow->to_nic;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_flows(const void *left, const void *right)
{
	const struct job_flow *a = left, *b = right;

	if (pair_key(a) != pair_key(b))
		return compare_numbers(pair_key(a), pair_key(b));
	if (a->possible != b->possible)
		return compare_numbers(a->possible, b->possible);
	if (a->axis != b->axis)
		return compare_numbers(a->axis, b->axis);
	return compare_numbers((uint64_t)a->from << 32 | a->to, (uint64_t)b->from << 32 | b->to);
}

static bool starts_pair(const struct job *job, size_t flow)
{
	return flow == 0 || pair_key(&job->flows[flow]) != pair_key(&job->flows[flow - 1]);
}

static void sort_flows(struct job *job)
{
	size_t kept = 1;

	if (job->n_flows == 0)
		return;
	qsort(job->flows, job->n_flows, sizeof(*job->flows), compare_flows);
	for (size_t i = 1; i < job->n_flows; i++)
		if (compare_flows(&job->flows[kept - 1], &job->flows[i]) != 0)
			job->flows[kept++] = job->flows[i];
	job->n_flows = kept;
}

/* Returns how many there are. */
static uint32_t mark_nics(const struct job *job, bool *used, uint32_t n_nics)
{
	uint32_t count = 0;

	for (uint32_t rank = 0; rank < job->n_ranks; rank++)
		used[job->rank_nics[rank]] = true;
	for (size_t i = 0; i < job->n_flows; i++)
		used[job->flows[i].from_nic] = used[job->flows[i].to_nic] = true;
	for (uint32_t nic = 0; nic < n_nics; nic++)
		count += used[nic];
	return count;
}

static int list_nics(struct job *job, const struct topology *topology)
{
	bool *used = calloc(topology->n_nics + 1, sizeof(*used));

	if (!used)
		return -ENOMEM;

	uint32_t count = mark_nics(job, used, topology->n_nics);

	job->nics = calloc(count + 1, sizeof(*job->nics));
	job->nic_hosts = calloc(count + 1, sizeof(*job->nic_hosts));
	for (uint32_t nic = 0; job->nics && job->nic_hosts && nic < topology->n_nics; nic++) {
		if (used[nic]) {
			job->nic_hosts[job->n_nics] = topology->nics[nic].host;
			job->nics[job->n_nics++] = nic;
		}
	}
	free(used);
	return job->nics && job->nic_hosts ? 0 : -ENOMEM;
}

/* A host's NICs are adjacent, and each pairs both ways with those of the hosts before. */
static uint64_t count_any_pairs(const struct job *job)
{
	uint64_t pairs = 0, before = 0;

	for (uint32_t i = 1; i < job->n_nics; i++) {
		if (job->nic_hosts[i] != job->nic_hosts[i - 1])
			before = i;
		pairs += 2 * before;
	}
	return pairs;
}

int skeleton_index(struct job *job, const struct topology *topology)
{
	if (list_nics(job, topology))
		return -ENOMEM;
	sort_flows(job);
	job->n_pairs = job_lists_flows(job) ? 0 : count_any_pairs(job);
	for (size_t flow = 0; flow < job->n_flows; flow++)
		job->n_pairs += starts_pair(job, flow);
	return 0;
}

static int visit_any_from(const struct job *job, uint32_t from, skeleton_visitor *visit,
                          void *context)
{
	int status = 0;

	for (uint32_t to = 0; to < job->n_nics && !status; to++) {
		struct skeleton_pair pair = {job->nics[from], job->nics[to], job_axis_name(JOB_ANY),
		                             JOB_ANY, true};

		if (job->nic_hosts[from] != job->nic_hosts[to])
			status = visit(&pair, context);
	}
	return status;
}

int skeleton_visit(const struct job *job, skeleton_visitor *visit, void *context)
{
	int status = 0;

	for (uint32_t from = 0; !job_lists_flows(job) && from < job->n_nics && !status; from++)
		status = visit_any_from(job, from, visit, context);
	for (size_t i = 0; i < job->n_flows && !status; i++) {
		const struct job_flow *flow = &job->flows[i];
		struct skeleton_pair pair = {flow->from_nic, flow->to_nic,
		                             job_axis_name(flow->axis), flow->axis, flow->possible};

		if (starts_pair(job, i))
			status = visit(&pair, context);
	}
	return status;
}

/* The first flow whose key is at least this one. */
static size_t find_key(const struct job *job, uint64_t key)
{
	size_t low = 0, high = job->n_flows;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pair_key(&job->flows[middle]) < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t skeleton_find(const struct job *job, uint32_t from_nic, uint32_t to_nic,
                     const struct job_flow **first)
{
	uint64_t key = pair_key(&(struct job_flow){.from_nic = from_nic, .to_nic = to_nic});
	size_t start = find_key(job, key), end = start;

	while (end < job->n_flows && pair_key(&job->flows[end]) == key)
		end++;
	*first = end > start ? &job->flows[start] : NULL;
	return end - start;
}

static int compare_nics(const void *left, const void *right)
{
	return compare_numbers(*(const uint32_t *)left, *(const uint32_t *)right);
}

uint32_t skeleton_find_nic(const struct job *job, uint32_t nic)
{
	const uint32_t *found = bsearch(&nic, job->nics, job->n_nics, sizeof(nic), compare_nics);

	return found ? (uint32_t)(found - job->nics) : NONE;
}
