/* The job file's "parallel", "traffic" and "nvlink_domains". */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "localizer/jobs/derive.h"
#include "localizer/jobs/hostlist.h"
#include "localizer/jobs/job_reader.h"

#define DEFAULT_ORDER "tp-cp-ep-dp-pp"
#define SUM_SIZE 128

static const char *count_text(const struct job *job, char text[SUM_SIZE])
{
	if (job->n_hosts * job->gpus_per_host == job->n_ranks)
		snprintf(text, SUM_SIZE, "%u hosts x %u GPUs = %u ranks", job->n_hosts,
		         job->gpus_per_host, job->n_ranks);
	else
		snprintf(text, SUM_SIZE, "the %u ranks on %u hosts", job->n_ranks, job->n_hosts);
	return text;
}

/* As in Megatron, an axis that is left out has size 1, but dp takes the ranks that remain. */
static void read_dense_sizes(const struct field *parallel, struct job *job)
{
	bool has_dp = field_member(parallel, "dp").value;
	char product[SUM_SIZE] = "", count[SUM_SIZE];
	double ranks = 1; /* cannot overflow, and is exact wherever it could match */

	for (enum job_axis axis = JOB_TP; axis <= JOB_PP; axis++) {
		job->sizes[axis] =
			field_get_uint(parallel, job_axis_name(axis), 1, JOB_RANKS_MAX, 1);
		ranks *= job->sizes[axis];
		if ((axis != JOB_DP || has_dp) && (axis != JOB_CP || job->sizes[axis] > 1))
			text_append(product, sizeof(product), "%s%s %u", *product ? " x " : "",
			            job_axis_name(axis), job->sizes[axis]);
	}
	if (!has_dp)
		job->sizes[JOB_DP] = job->n_ranks / ranks;
	if (ranks * (has_dp ? 1 : job->sizes[JOB_DP]) != job->n_ranks)
		field_fail(parallel, "%s = %.0f, %s %s%s; correct one side", product, ranks,
		           has_dp ? "but" : "which does not divide",
		           has_dp && job->n_hosts * job->gpus_per_host != job->n_ranks
		                   ? "there are "
		                   : "",
		           count_text(job, count));
}

static void read_expert_sizes(const struct field *parallel, struct job *job)
{
	uint32_t ep = field_get_uint(parallel, "ep", 1, JOB_RANKS_MAX, 1);
	uint32_t etp = field_get_uint(parallel, "etp", 1, JOB_RANKS_MAX, job->sizes[JOB_TP]);
	uint64_t ranks = (uint64_t)etp * ep * job->sizes[JOB_PP];
	char count[SUM_SIZE];

	job->sizes[JOB_EP] = ep;
	job->style.expert_tp = etp;
	if (job->n_ranks % ranks)
		field_fail(parallel,
		           "etp %u x ep %u x pp %u = %llu, which does not divide %s; the experts "
		           "use the "
		           "same ranks, and \"etp\" is tp unless given",
		           etp, ep, job->sizes[JOB_PP], (unsigned long long)ranks,
		           count_text(job, count));
}

static enum job_axis find_axis(const char *word, size_t length)
{
	enum job_axis axis = 0;

	while (axis < JOB_AXES && (length != 2 || strncmp(word, job_axis_name(axis), 2) != 0))
		axis++;
	return axis;
}

static void read_order(const struct field *parallel, struct job *job)
{
	const char *given = field_get_string(parallel, "order");
	bool listed[JOB_AXES] = {0};
	unsigned count = 0;

	for (const char *at = given ? given : DEFAULT_ORDER; *at; at += *at == '-') {
		size_t length = strcspn(at, "-");
		enum job_axis axis = find_axis(at, length);

		if (axis == JOB_AXES || listed[axis]) {
			field_fail_at(parallel, "order",
			              "name each axis once, as in \"" DEFAULT_ORDER "\"");
			return;
		}
		listed[axis] = true;
		job->style.order[count++] = axis;
		at += length;
	}
	for (enum job_axis axis = 0; axis < JOB_AXES; axis++) {
		if (listed[axis])
			continue;
		if (job->sizes[axis] > 1)
			field_fail_at(parallel, "order", "leaves out %s, whose size is %u; add it",
			              job_axis_name(axis), job->sizes[axis]);
		job->style.order[count++] = axis;
	}
}

static void read_algorithms(const struct field *traffic, struct job_style *style)
{
	struct field list = field_member(traffic, "algorithms");

	style->rings = !list.value;
	for (size_t i = 0; i < field_array(&list, 2); i++) {
		struct field element = field_element(&list, i);
		const char *name = field_string(&element);

		if (name && strcmp(name, "ring") == 0)
			style->rings = true;
		else if (name && strcmp(name, "tree") == 0)
			style->trees = true;
		else
			field_fail(&element, "expected \"ring\" or \"tree\"");
	}
	if (!style->rings && !style->trees)
		field_fail(&list, "is empty; list \"ring\", \"tree\" or both");
}

static void read_traffic(const struct field *traffic, struct job *job)
{
	static const char *const keys[] = {"algorithms",  "pxn",           "tied_embeddings",
	                                   "interleaved", "cp_all_to_all", NULL};
	struct job_style *style = &job->style;

	field_object(traffic, keys, 0);
	read_algorithms(traffic, style);
	style->tied_embeddings = field_get_bool(traffic, "tied_embeddings", false);
	style->interleaved = field_get_bool(traffic, "interleaved", false);
	style->cp_all_to_all = field_get_bool(traffic, "cp_all_to_all", false);
	style->pxn = field_get_bool(traffic, "pxn", job->sizes[JOB_EP] > 1 || style->cp_all_to_all);
}

void job_read_layout(struct job_reader *reader)
{
	static const char *const keys[] = {"tp", "cp", "dp", "pp", "ep", "etp", "order", NULL};
	struct field parallel = field_member(reader->root, "parallel");
	struct field traffic = field_member(reader->root, "traffic");
	struct job *job = reader->job;

	job->has_parallel = field_object(&parallel, keys, 0);
	if (!job->has_parallel) {
		if (traffic.value)
			field_fail(&traffic, "describes a layout; add \"parallel\", or remove it");
		return;
	}
	read_dense_sizes(&parallel, job);
	read_expert_sizes(&parallel, job);
	read_order(&parallel, job);
	read_traffic(&traffic, job);
}

/* A domain goes by the node that was named first. */
struct domain_entry {
	uint32_t *domains;
	uint32_t first;
};

static void join_domain(struct job_reader *reader, const struct field *field, uint32_t node,
                        void *context)
{
	struct domain_entry *entry = context;

	if (entry->domains[node] != NONE)
		field_fail(field, "%s is listed twice; a host is in one domain",
		           reader->topology->nodes[node].name);
	if (entry->first == NONE)
		entry->first = node;
	entry->domains[node] = entry->first;
}

static void read_domains(struct job_reader *reader, uint32_t *domains)
{
	struct field list = field_member(reader->root, "nvlink_domains");
	const struct job *job = reader->job;
	bool listed = json_is_array(list.value);
	uint32_t size = listed ? 1 : field_uint(&list, 1, HOSTLIST_NAMES_MAX, 1);

	for (uint32_t i = 0; i < job->n_hosts; i++)
		domains[job->hosts[i]] = NONE;
	for (size_t i = 0; listed && i < field_array(&list, HOSTLIST_NAMES_MAX); i++) {
		struct field hosts = field_element(&list, i);

		job_visit_hosts(reader, &hosts, join_domain, &(struct domain_entry){domains, NONE});
	}
	for (uint32_t i = 0; i < job->n_hosts; i++)
		if (domains[job->hosts[i]] == NONE)
			domains[job->hosts[i]] = job->hosts[i - i % size];
}

void job_derive_layout(struct job_reader *reader)
{
	uint32_t *domains = job_allocate(reader, reader->topology->n_nodes, sizeof(*domains));
	struct job *job = reader->job;
	int status = 0;

	if (!domains)
		return;
	read_domains(reader, domains);
	if (job->has_parallel && job->source != JOB_FROM_LOG && !field_failed(reader->root)) {
		job->source = JOB_FROM_LAYOUT;
		status = derive_flows(job, reader->topology, domains);
	}
	if (status == -E2BIG)
		field_fail_at(reader->root, "parallel",
		              "gives %zu flows between ranks, and the limit is %u; remove it, so "
		              "that any "
		              "two NICs may talk",
		              job->n_flows, JOB_FLOWS_MAX);
	else if (status)
		field_fail(reader->root, "out of memory");
	free(domains);
}
