#include "localizer/jobs/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "localizer/jobs/derive.h"
#include "localizer/jobs/hostlist.h"
#include "localizer/jobs/skeleton.h"

#define UNKNOWN_NAMES_SHOWN 5

struct host_reader {
	const struct topology *topology;
	struct job *job;
	const struct field *field; /* being read */
	bool *taken;               /* by node */
	uint32_t n_unknown;
	char unknown[UNKNOWN_NAMES_SHOWN * (NAME_MAX_BYTES + 4)];
};

static void add_host(const char *name, void *context)
{
	struct host_reader *reader = context;
	const struct topology *topology = reader->topology;
	uint32_t node = topology_find_node(topology, name);

	if (node == NONE) {
		if (reader->n_unknown++ < UNKNOWN_NAMES_SHOWN)
			text_append(reader->unknown, sizeof(reader->unknown), "%s\"%s\"",
			            reader->n_unknown > 1 ? ", " : "", name);
	} else if (topology_is_switch(topology, node)) {
		field_fail(reader->field, "%s is a switch; list only the job's hosts", name);
	} else if (topology->nodes[node].probe_server) {
		field_fail(reader->field, "%s is a probe server; list only the job's hosts", name);
	} else if (topology->nodes[node].n_nics == 0) {
		field_fail(reader->field, "%s has no NIC; add its NICs to the topology", name);
	} else if (reader->taken[node]) {
		field_fail(reader->field, "%s is listed twice; name each host once", name);
	} else {
		reader->taken[node] = true;
		reader->job->hosts[reader->job->n_hosts++] = node;
	}
}

static void read_host_names(struct host_reader *reader, const struct field *hosts)
{
	struct error problem;

	if (json_is_string(hosts->value)) {
		reader->field = hosts;
		if (hostlist_expand(json_string_value(hosts->value), add_host, reader, &problem))
			field_fail(hosts, "%s", problem.text);
		return;
	}
	if (!json_is_array(hosts->value))
		field_fail(hosts, "expected a hostlist like \"gpu[01-16]\" or an array of names");
	for (size_t i = 0; i < field_array(hosts, HOSTLIST_NAMES_MAX); i++) {
		struct field element = field_element(hosts, i);
		const char *name = field_name(&element);

		reader->field = &element;
		if (name)
			add_host(name, reader);
	}
	reader->field = NULL;
}

static void read_hosts(const struct field *root, const struct topology *topology, struct job *job)
{
	struct field hosts = field_member(root, "hosts");
	struct host_reader reader = {
		.topology = topology, .job = job, .taken = calloc(topology->n_nodes, sizeof(bool))};
	char more[32] = "";

	job->hosts = calloc(MIN_OF(topology->n_nodes, HOSTLIST_NAMES_MAX), sizeof(*job->hosts));
	if (job->hosts && reader.taken)
		read_host_names(&reader, &hosts);
	else
		field_fail(root, "out of memory");
	free(reader.taken);
	if (reader.n_unknown > UNKNOWN_NAMES_SHOWN)
		snprintf(more, sizeof(more), " and %u more",
		         reader.n_unknown - UNKNOWN_NAMES_SHOWN);
	if (reader.n_unknown)
		field_fail(&hosts,
		           "not in the topology: %s%s; spell each host as the topology does",
		           reader.unknown, more);
	if (job->n_hosts == 0)
		field_fail(&hosts, "is empty; list the job's hosts");
}

static void count_ranks(const struct field *root, struct job *job)
{
	job->gpus_per_host = field_get_uint(root, "gpus_per_host", 1, JOB_GPUS_PER_HOST_MAX, 1);
	job->n_ranks = job->n_hosts * job->gpus_per_host;
	if (job->n_ranks > JOB_RANKS_MAX)
		field_fail(root, "%u hosts x %u GPUs = %u ranks; the limit is %u", job->n_hosts,
		           job->gpus_per_host, job->n_ranks, JOB_RANKS_MAX);
}

/* Launchers spell out sizes of 1. A larger one would shift the ranks, so it cannot be ignored. */
static bool check_axes(const struct field *parallel)
{
	static const char *const keys[] = {"tp", "dp", "pp", "cp", "ep", NULL};

	if (!field_object(parallel, keys, 0))
		return false;
	for (size_t i = 3; keys[i]; i++)
		if (field_get_uint(parallel, keys[i], 1, JOB_RANKS_MAX, 1) > 1)
			field_fail_at(
				parallel, keys[i],
				"this release models only tp, dp and pp; remove \"parallel\", so "
				"that any two NICs may talk");
	return true;
}

/* As in Megatron, an axis that is left out has size 1, but dp takes the ranks that remain. */
static void read_parallel(const struct field *root, struct job *job)
{
	struct field parallel = field_member(root, "parallel");
	char product[128] = "";
	double ranks = 1; /* cannot overflow, and is exact wherever it could match */

	job->has_parallel = check_axes(&parallel);
	if (!job->has_parallel)
		return;

	job->source = JOB_FROM_LAYOUT;

	bool has_dp = field_member(&parallel, job_axis_name(JOB_DP)).value;

	for (enum job_axis axis = 0; axis < JOB_AXES; axis++) {
		job->sizes[axis] =
			field_get_uint(&parallel, job_axis_name(axis), 1, JOB_RANKS_MAX, 1);
		ranks *= job->sizes[axis];
		if (axis == JOB_TP || axis == JOB_PP || (axis == JOB_DP && has_dp))
			text_append(product, sizeof(product), "%s%s %u", *product ? " x " : "",
			            job_axis_name(axis), job->sizes[axis]);
	}
	job->style = (struct job_style){
		{JOB_TP, JOB_CP, JOB_EP, JOB_DP, JOB_PP}, job->sizes[JOB_TP], .rings = true};
	if (!has_dp)
		job->sizes[JOB_DP] = job->n_ranks / ranks;
	if (ranks * (has_dp ? 1 : job->sizes[JOB_DP]) != job->n_ranks)
		field_fail(&parallel,
		           "%s = %.0f, %s %u hosts x %u GPUs = %u ranks; correct one side", product,
		           ranks, has_dp ? "but" : "which does not divide", job->n_hosts,
		           job->gpus_per_host, job->n_ranks);
}

/* With fewer NICs than GPUs, neighbours share one, as GPUs under one PCIe switch do. */
static uint32_t nic_position(uint32_t gpu, uint32_t n_gpus, uint32_t n_nics)
{
	return n_nics >= n_gpus ? gpu : gpu * n_nics / n_gpus;
}

static uint32_t find_named_nic(const struct field *element, const struct topology *topology,
                               uint32_t host)
{
	const char *name = field_name(element);
	uint32_t nic = name ? topology_find_nic(topology, host, name) : NONE;

	if (name && nic == NONE)
		field_fail(element, "%s has no NIC \"%s\"; spell it as the topology does",
		           topology->nodes[host].name, name);
	return nic;
}

static void place_ranks(const struct field *root, const struct topology *topology, struct job *job)
{
	struct field nics = field_member(root, "nics");
	uint32_t n_named = field_array(&nics, JOB_GPUS_PER_HOST_MAX);

	if (nics.value && (n_named == 0 || n_named > job->gpus_per_host))
		field_fail(&nics,
		           "names %u NICs for %u GPUs; give one for each GPU, or fewer to share",
		           n_named, job->gpus_per_host);
	job->rank_nics = calloc(job->n_ranks + 1, sizeof(*job->rank_nics));
	job->rank_hosts = calloc(job->n_ranks + 1, sizeof(*job->rank_hosts));
	if (!job->rank_nics || !job->rank_hosts) {
		field_fail(root, "out of memory");
		return;
	}
	for (uint32_t rank = 0; rank < job->n_ranks; rank++) {
		uint32_t host = job->rank_hosts[rank] = job->hosts[rank / job->gpus_per_host];
		const struct node *node = &topology->nodes[host];
		uint32_t position = nic_position(rank % job->gpus_per_host, job->gpus_per_host,
		                                 n_named ? n_named : node->n_nics);
		struct field named = field_element(&nics, position);

		job->rank_nics[rank] = n_named ? find_named_nic(&named, topology, host)
		                               : node->first_nic + position;
	}
}

static int derive(struct job *job, const struct topology *topology)
{
	uint32_t *domains = calloc(topology->n_nodes, sizeof(*domains));

	for (uint32_t node = 0; domains && node < topology->n_nodes; node++)
		domains[node] = node;

	int status = !domains || (job->has_parallel && derive_flows(job, topology, domains));

	free(domains);
	return status ? status : skeleton_index(job, topology);
}

static void read_job(const struct field *root, const struct topology *topology, struct job *job)
{
	const char *name = field_get_name(root, "name");

	snprintf(job->name, sizeof(job->name), "%s", name ? name : "");
	job->dscp = JOB_DSCP_UNKNOWN;
	read_hosts(root, topology, job);
	count_ranks(root, job);
	read_parallel(root, job);
	if (!field_failed(root))
		place_ranks(root, topology, job);
	if (!field_failed(root) && derive(job, topology))
		field_fail(root, "out of memory");
}

struct job *job_from_json(json_t *root, const struct topology *topology, struct error *error)
{
	static const char *const keys[] = {"name", "hosts", "gpus_per_host", "version", "parallel",
	                                   "nics", NULL};
	struct field document = field_root(root, error);
	struct job *job = calloc(1, sizeof(*job));

	field_check_version(&document, 1);
	if (!job || !root)
		field_fail(&document, job ? "expected an object in braces" : "out of memory");
	else if (field_object(&document, keys, 3))
		read_job(&document, topology, job);
	if (!field_failed(&document))
		return job;
	job_free(job);
	return NULL;
}
