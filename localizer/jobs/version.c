#include "localizer/jobs/version.h"

#include <stdio.h>
#include <stdlib.h>

const char *const version_origin_names[] = {"declared", "inferred", NULL};
const char *const version_ending_names[] = {"active", "replaced", "ended", "removed", NULL};

struct job_version *job_version_new(const char *name, json_t *document, struct job *job,
                                    enum version_origin origin)
{
	struct job_version *version = document ? calloc(1, sizeof(*version)) : NULL;

	if (!version) {
		job_free(job);
		return NULL;
	}
	snprintf(version->name, sizeof(version->name), "%s", name);
	version->job = job;
	version->document = json_incref(document);
	version->document_bytes = json_dumpb(document, NULL, 0, JSON_COMPACT);
	version->origin = origin;
	version->number = 1;
	version->until_ns = JOB_NOT_ENDED;
	version->references = 1;
	return version;
}

struct job_version *job_version_hold(struct job_version *version)
{
	version->references++;
	return version;
}

void job_version_release(struct job_version *version)
{
	if (!version || --version->references)
		return;
	job_free(version->job);
	json_decref(version->document);
	free(version->problem);
	free(version);
}

struct job_set *job_set_new(struct job_version *const *versions, size_t count, uint64_t from_ns,
                            uint64_t until_ns)
{
	struct job_set *set = malloc(sizeof(*set) + count * sizeof(struct job_version *));

	if (!set)
		return NULL;
	set->count = 0;
	for (size_t i = 0; i < count; i++)
		if (job_version_overlaps(versions[i], from_ns, until_ns))
			set->versions[set->count++] = job_version_hold(versions[i]);
	return set;
}

void job_set_free(struct job_set *set)
{
	for (size_t i = 0; set && i < set->count; i++)
		job_version_release(set->versions[i]);
	free(set);
}
