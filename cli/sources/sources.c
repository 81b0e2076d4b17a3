#include <stdlib.h>
#include <string.h>

#include "cli/sources/formats.h"
#include "localizer/jobs/job.h"

static int read_json(struct findings *findings, const char *text)
{
	json_t *root = document_parse(text, strlen(text), findings->error);
	int status = 0;

	if (!root)
		return -EINVAL;
	if (json_object_get(root, "jobs"))
		status = slurm_json_read(findings, root);
	else if (json_object_get(root, "items") || json_object_get(root, "spec"))
		status = pods_read(findings, root);
	else if (strlen(text) > JOB_FILE_MAX_BYTES)
		status = error_set(findings->error, EINVAL, "larger than the limit of %u KiB",
		                   JOB_FILE_MAX_BYTES >> 10);
	else
		json_array_append(findings->jobs, root);
	json_decref(root);
	return status;
}

/* A log may begin with a bracket too, as in "[rank0]:". */
static bool is_json(const char *start)
{
	return *start == '{' || (*start == '[' && !strstr(start, NCCL_MARK));
}

static int read_text(struct findings *findings, const struct source_text *file)
{
	const char *start = file->text + strspn(file->text, " \t\n");

	if (!*start)
		return error_set(findings->error, EINVAL, "empty; expected a job");
	if (is_json(start))
		return read_json(findings, file->text);
	if (strstr(start, "JobId="))
		return scontrol_read(findings, file->text);
	if (strstr(start, "apiVersion:"))
		return error_set(
			findings->error, EINVAL,
			"Kubernetes YAML is not read, and only pods say where a job runs; give "
			"the output of `kubectl get pods -o json`");
	if (strstr(start, "\n{"))
		return error_set(
			findings->error, EINVAL,
			"a title, a comment or other text stands above the JSON; remove it");
	return hostfile_read(findings, file);
}

static int read_texts(struct findings *findings, const struct source_text *texts, size_t n_texts,
                      struct nccl_log *log)
{
	const char *log_name = NULL;

	for (const struct source_text *file = texts; file < texts + n_texts; file++) {
		if (!is_json(file->text + strspn(file->text, " \t\n")) &&
		    strstr(file->text, NCCL_MARK)) {
			log_name = log_name ? log_name : file->name;
			nccl_log_add(log, file->text);
		} else if (read_text(findings, file)) {
			error_prefix(findings->error, "%s", file->name);
			return -EINVAL;
		}
	}
	return log_name ? nccl_log_finish(log, findings, log_name) : 0;
}

static int apply_wishes(struct findings *findings)
{
	json_t *members = findings->wishes->members, *job;
	size_t i, count = json_array_size(findings->jobs);

	if (count > 1 && (json_object_get(members, "name") || json_object_get(members, "parallel")))
		return error_set(
			findings->error, EINVAL,
			"a name or a layout is for one job, and there are %zu; pick one with --job",
			count);
	json_array_foreach(findings->jobs, i, job) {
		if (json_object_get(members, "gpus_per_host")) {
			json_object_del(job, "per_host");
			if (json_is_array(json_object_get(job, "distribution")))
				json_object_del(job, "distribution");
		}
		json_object_update(job, members);
		if (json_is_object(job) && !json_object_get(job, "name"))
			return error_set(findings->error, EINVAL,
			                 "the job's \"name\" is missing; add it, or give --name");
	}
	return 0;
}

int sources_read(struct findings *findings, const struct source_text *texts, size_t n_texts,
                 const struct source_wishes *wishes, struct error *error)
{
	struct nccl_log *log = nccl_log_new();

	*findings = (struct findings){wishes, json_array(), json_array(), error};

	int status = log ? read_texts(findings, texts, n_texts, log)
	                 : error_set(error, EINVAL, "out of memory");

	nccl_log_free(log);
	if (status)
		return status;
	if (json_array_size(findings->jobs))
		return apply_wishes(findings);
	if (wishes->job)
		return error_set(error, EINVAL, "no job \"%.200s\" with hosts is listed",
		                 wishes->job);
	return error_set(
		error, EINVAL,
		"no running job is listed; a pending one has no hosts yet, and --job picks one "
		"that has ended");
}

void findings_fini(struct findings *findings)
{
	json_decref(findings->jobs);
	json_decref(findings->notes);
}
