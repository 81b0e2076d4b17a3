#include "localizer/jobs/job.h"

#include <stdio.h>
#include <stdlib.h>

#include "localizer/jobs/skeleton.h"

const char *job_axis_name(enum job_axis axis)
{
	static const char *const names[JOB_GROUPS] = {
		[JOB_TP] = "tp",  [JOB_CP] = "cp", [JOB_DP] = "dp",
		[JOB_PP] = "pp",  [JOB_EP] = "ep", [JOB_EMBEDDING] = "embedding",
		[JOB_ANY] = "any"};

	return names[axis];
}

const char *job_source_name(enum job_source source)
{
	static const char *const names[] = {[JOB_FROM_HOSTS] = "hosts",
	                                    [JOB_FROM_LAYOUT] = "declared",
	                                    [JOB_FROM_LOG] = "log",
	                                    [JOB_FROM_FLOWS] = "inferred"};

	return names[source];
}

static bool copy_pairs(struct job *job, const struct job_flow *pairs, size_t n_pairs)
{
	job->flows = calloc(n_pairs + 1, sizeof(*job->flows));
	if (!job->flows)
		return false;
	for (size_t i = 0; i < n_pairs; i++) {
		job->flows[i] = pairs[i];
		job->flows[i].from = job->flows[i].to = NONE;
	}
	job->n_flows = n_pairs;
	return true;
}

static bool list_hosts(struct job *job)
{
	job->hosts = calloc(job->n_nics + 1, sizeof(*job->hosts));
	for (uint32_t i = 0; job->hosts && i < job->n_nics; i++)
		if (i == 0 || job->nic_hosts[i] != job->nic_hosts[i - 1])
			job->hosts[job->n_hosts++] = job->nic_hosts[i];
	return job->hosts;
}

struct job *job_from_pairs(const char *name, const struct job_flow *pairs, size_t n_pairs,
                           const struct topology *topology)
{
	struct job *job = calloc(1, sizeof(*job));

	if (!job)
		return NULL;
	snprintf(job->name, sizeof(job->name), "%s", name);
	job->source = JOB_FROM_FLOWS;
	job->dscp = JOB_DSCP_UNKNOWN;
	if (copy_pairs(job, pairs, n_pairs) && !skeleton_index(job, topology) && list_hosts(job))
		return job;
	job_free(job);
	return NULL;
}

void job_free(struct job *job)
{
	if (!job)
		return;
	for (uint32_t i = 0; i < job->n_containers; i++)
		free(job->containers[i].name);
	free(job->containers);
	free(job->hosts);
	free(job->rank_hosts);
	free(job->rank_nics);
	free(job->nics);
	free(job->nic_hosts);
	free(job->flows);
	free(job);
}
