/* Which host and which NIC each rank has. */
#include <stdlib.h>

#include "localizer/jobs/hostlist.h"
#include "localizer/jobs/job_reader.h"

/* What the job has of one host. */
struct share {
	uint32_t entry; /* in "per_host", or NONE */
	uint32_t n_gpus, placed;
};

struct share_entry {
	struct share *shares;
	struct share share;
};

static void assign(struct job_reader *reader, const struct field *field, uint32_t node,
                   void *context)
{
	const struct share_entry *entry = context;
	struct share *share = &entry->shares[reader->places[node]];

	if (share->entry != NONE)
		field_fail(field, "%s is in entry %u too; describe each host once",
		           reader->topology->nodes[node].name, share->entry);
	share->entry = entry->share.entry;
	if (entry->share.n_gpus)
		share->n_gpus = entry->share.n_gpus;
}

/* 0 if absent. */
static uint32_t count_gpus(const struct field *gpus)
{
	bool listed[JOB_GPUS_PER_HOST_MAX] = {0};

	if (!json_is_array(gpus->value))
		return field_uint(gpus, 1, JOB_GPUS_PER_HOST_MAX, 0);

	uint32_t count = field_array(gpus, JOB_GPUS_PER_HOST_MAX);

	if (count == 0)
		field_fail(gpus, "is empty; list the GPUs that the job has there");
	for (uint32_t i = 0; i < count; i++) {
		struct field element = field_element(gpus, i);
		uint32_t gpu = field_uint(&element, 0, JOB_GPUS_PER_HOST_MAX - 1, 0);

		if (listed[gpu])
			field_fail(&element, "GPU %u is listed twice; name each once", gpu);
		listed[gpu] = true;
	}
	return count;
}

/* A job that does not say has a rank on each NIC. */
static uint32_t usual_gpus(const struct job_reader *reader, uint32_t host)
{
	size_t n_named = json_array_size(json_object_get(reader->root->value, "nics"));
	uint32_t n_nics = n_named ? MIN_OF(n_named, JOB_GPUS_PER_HOST_MAX)
	                          : reader->topology->nodes[host].n_nics;

	return field_get_uint(reader->root, "gpus_per_host", 1, JOB_GPUS_PER_HOST_MAX, n_nics);
}

static void read_shares(struct job_reader *reader, struct share *shares)
{
	static const char *const keys[] = {"hosts", "gpus", "nics", NULL};
	struct field entries = field_member(reader->root, "per_host");

	for (uint32_t i = 0; i < reader->job->n_hosts; i++)
		shares[i] = (struct share){NONE, usual_gpus(reader, reader->job->hosts[i]), 0};
	for (uint32_t i = 0; i < field_array(&entries, HOSTLIST_NAMES_MAX); i++) {
		struct field entry = field_element(&entries, i);
		struct field hosts = field_member(&entry, "hosts"),
			     gpus = field_member(&entry, "gpus");

		if (field_object(&entry, keys, 1))
			job_visit_hosts(reader, &hosts, assign,
			                &(struct share_entry){shares, {i, count_gpus(&gpus), 0}});
	}
}

static void count_ranks(const struct job_reader *reader, const struct share *shares)
{
	struct job *job = reader->job;

	for (uint32_t i = 0; i < job->n_hosts; i++) {
		job->n_ranks += shares[i].n_gpus;
		job->gpus_per_host = MAX_OF(job->gpus_per_host, shares[i].n_gpus);
	}
	if (job->n_ranks > JOB_RANKS_MAX)
		field_fail(reader->root, "%u hosts x %u GPUs = %u ranks; the limit is %u",
		           job->n_hosts, job->gpus_per_host, job->n_ranks, JOB_RANKS_MAX);
}

/* With fewer NICs than GPUs, neighbours share one, as GPUs under one PCIe switch do. */
static uint32_t nic_position(uint32_t gpu, uint32_t n_gpus, uint32_t n_nics)
{
	return n_nics >= n_gpus ? gpu : gpu * n_nics / n_gpus;
}

static uint32_t listed_gpu(const json_t *gpus, size_t i)
{
	return json_integer_value(json_array_get(gpus, i));
}

/* A job that lists its GPUs may have only some of the host's, so look for the highest. */
static uint32_t count_installed(const struct job_reader *reader, const json_t *gpus,
                                uint32_t n_gpus)
{
	for (size_t i = 0; i < json_array_size(gpus); i++)
		n_gpus = MAX_OF(n_gpus, listed_gpu(gpus, i) + 1);

	uint32_t usual = field_get_uint(reader->root, "gpus_per_host", 1, JOB_GPUS_PER_HOST_MAX, 1);

	return field_get_uint(reader->root, "installed_gpus", n_gpus, JOB_GPUS_PER_HOST_MAX,
	                      MAX_OF(n_gpus, usual));
}

static uint32_t next_nic(const struct job_reader *reader, uint32_t host, const struct share *share)
{
	struct field entries = field_member(reader->root, "per_host");
	struct field entry = field_element(&entries, share->entry);
	const json_t *gpus = json_object_get(entry.value, "gpus");
	struct field nics =
		field_member(json_object_get(entry.value, "nics") ? &entry : reader->root, "nics");
	uint32_t gpu = json_is_array(gpus) ? listed_gpu(gpus, share->placed) : share->placed;
	uint32_t installed = count_installed(reader, gpus, share->n_gpus);
	uint32_t n_named = field_array(&nics, JOB_GPUS_PER_HOST_MAX);
	const struct node *node = &reader->topology->nodes[host];

	if (!nics.value)
		return node->first_nic + nic_position(gpu, installed, node->n_nics);
	if (n_named == 0 || (n_named > installed && !gpus))
		field_fail(&nics,
		           "names %u NICs for %u GPUs; give one for each GPU, or fewer to share",
		           n_named, installed);

	struct field named = field_element(&nics, nic_position(gpu, installed, n_named));

	return job_read_nic(reader, &named, host);
}

static void place(const struct job_reader *reader, struct share *shares, uint32_t rank, uint32_t at)
{
	struct job *job = reader->job;

	job->rank_hosts[rank] = job->hosts[at];
	job->rank_nics[rank] = next_nic(reader, job->hosts[at], &shares[at]);
	shares[at].placed++;
}

static void place_as_listed(struct job_reader *reader, struct share *shares,
                            const struct field *list)
{
	size_t count = field_array(list, JOB_RANKS_MAX);

	if (count != reader->job->n_ranks)
		field_fail(list, "has %zu entries for %u ranks; name the host of each", count,
		           reader->job->n_ranks);
	for (uint32_t rank = 0; rank < count && !field_failed(list); rank++) {
		struct field element = field_element(list, rank);
		uint32_t host = job_read_host(reader, &element);

		if (host == NONE)
			return;

		uint32_t at = reader->places[host];

		if (shares[at].placed == shares[at].n_gpus)
			field_fail(&element, "%s has only %u GPUs; correct one side",
			           reader->topology->nodes[host].name, shares[at].n_gpus);
		else
			place(reader, shares, rank, at);
	}
}

static void place_ranks(struct job_reader *reader, struct share *shares)
{
	static const char *const choices[] = {"block", "cyclic", NULL};
	struct field distribution = field_member(reader->root, "distribution");
	const struct job *job = reader->job;

	if (json_is_array(distribution.value)) {
		place_as_listed(reader, shares, &distribution);
		return;
	}

	bool cyclic = field_get_choice(reader->root, "distribution", choices, 0);

	for (uint32_t rank = 0, at = 0; rank < job->n_ranks && !field_failed(reader->root);
	     rank++) {
		while (shares[at].placed == shares[at].n_gpus)
			at = (at + 1) % job->n_hosts;
		place(reader, shares, rank, at);
		at = (at + cyclic) % job->n_hosts;
	}
}

void job_read_ranks(struct job_reader *reader)
{
	struct job *job = reader->job;
	struct share *shares = job_allocate(reader, job->n_hosts, sizeof(*shares));

	if (!shares)
		return;
	read_shares(reader, shares);
	count_ranks(reader, shares);
	job->rank_hosts = job_allocate(reader, job->n_ranks, sizeof(*job->rank_hosts));
	job->rank_nics = job_allocate(reader, job->n_ranks, sizeof(*job->rank_nics));
	if (job->rank_hosts && job->rank_nics)
		place_ranks(reader, shares);
	free(shares);
}
