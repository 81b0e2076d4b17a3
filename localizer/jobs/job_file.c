/* Reads a job file, with the parts that job_reader.h lists. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/moment.h"
#include "localizer/jobs/job_reader.h"
#include "localizer/jobs/skeleton.h"

#define DSCP_HIGHEST 63

void *job_allocate(const struct job_reader *reader, size_t count, size_t size)
{
	void *memory = field_failed(reader->root) ? NULL : calloc(count + 1, size);

	if (!memory)
		field_fail(reader->root, "out of memory");
	return memory;
}

static void read_name(const struct field *root, const char *key, char text[NAME_MAX_BYTES + 1])
{
	const char *name = field_get_name(root, key);

	snprintf(text, NAME_MAX_BYTES + 1, "%s", name ? name : "");
}

static uint64_t read_time(const struct field *root, const char *key)
{
	const char *text = field_get_string(root, key);
	uint64_t unix_ns = 0;

	if (text && (!*text || moment_scan(text, MOMENT_UTC, &unix_ns) != strlen(text)))
		field_fail_at(root, key, "expected a time like \"2026-01-05T03:12:45Z\"");
	return unix_ns;
}

static void read_identity(const struct field *root, struct job *job)
{
	read_name(root, "name", job->name);
	read_name(root, "tenant", job->tenant);
	if (json_is_integer(json_object_get(root->value, "scheduler_id")))
		snprintf(job->scheduler_id, sizeof(job->scheduler_id), "%u",
		         field_get_uint(root, "scheduler_id", 0, UINT32_MAX, 0));
	else
		read_name(root, "scheduler_id", job->scheduler_id);
	job->start_ns = read_time(root, "start");
	job->end_ns = read_time(root, "end");
	if (job->end_ns && job->end_ns < job->start_ns)
		field_fail_at(root, "end", "is before \"start\"; correct one of them");
	job->dscp = field_member(root, "dscp").value
	                    ? (int)field_get_uint(root, "dscp", 0, DSCP_HIGHEST, 0)
	                    : JOB_DSCP_UNKNOWN;
}

static void read_container(struct job_reader *reader, const struct field *entry,
                           struct intmap *addresses)
{
	static const char *const keys[] = {"host", "address", "nic", "name", NULL};
	struct field host_field = field_member(entry, "host"), nic = field_member(entry, "nic");
	uint32_t host = field_object(entry, keys, 2) ? job_read_host(reader, &host_field) : NONE;
	const char *name = field_get_name(entry, "name");
	struct job *job = reader->job;

	if (host == NONE)
		return;

	const struct node *node = &reader->topology->nodes[host];
	struct job_container container = {.name = strdup(name ? name : ""),
	                                  .address = field_get_address(entry, "address"),
	                                  .nic = nic.value ? job_read_nic(reader, &nic, host)
	                                                   : node->first_nic};

	if (!container.name)
		field_fail(entry, "out of memory");
	if (!nic.value && node->n_nics > 1)
		field_fail(entry, "%s has %u NICs; say with \"nic\" which one carries this address",
		           node->name, node->n_nics);
	if (intmap_add(addresses, container.address, job->n_containers))
		field_fail_at(entry, "address", "is that of entry %u too; list each address once",
		              intmap_get(addresses, container.address));
	job->containers[job->n_containers++] = container;
}

static void read_containers(struct job_reader *reader)
{
	struct field list = field_member(reader->root, "containers");
	size_t count = field_array(&list, JOB_CONTAINERS_MAX);
	struct intmap addresses = {0};

	if (count == 0)
		return;
	reader->job->containers = job_allocate(reader, count, sizeof(struct job_container));
	if (intmap_init(&addresses, count))
		field_fail(&list, "out of memory");
	for (size_t i = 0; i < count && !field_failed(&list); i++) {
		struct field entry = field_element(&list, i);

		read_container(reader, &entry, &addresses);
	}
	intmap_fini(&addresses);
}

static void read_job(const struct field *root, const struct topology *topology, struct job *job)
{
	static void (*const parts[])(struct job_reader *) = {
		job_read_hosts,       job_read_ranks,    job_read_layout,
		job_read_connections, job_derive_layout, read_containers};
	struct job_reader reader = {topology, root, job, .names = {.topology = topology}};

	read_identity(root, job);
	for (size_t i = 0; i < ARRAY_SIZE(parts) && !field_failed(root); i++)
		parts[i](&reader);
	if (!field_failed(root) && skeleton_index(job, topology))
		field_fail(root, "out of memory");
	host_names_fini(&reader.names);
	free(reader.places);
}

struct job *job_from_json(json_t *root, const struct topology *topology, struct error *error)
{
	static const char *const keys[] = {
		"name",         "hosts",      "gpus_per_host",  "version",
		"parallel",     "nics",       "per_host",       "installed_gpus",
		"distribution", "traffic",    "nvlink_domains", "connections",
		"devices",      "containers", "tenant",         "scheduler_id",
		"start",        "end",        "dscp",           NULL};
	struct field document = field_root(root, error);
	struct job *job = calloc(1, sizeof(*job));

	field_check_version(&document, 1);
	if (!job || !root)
		field_fail(&document, job ? "expected an object in braces" : "out of memory");
	else if (field_object(&document, keys, 2))
		read_job(&document, topology, job);
	if (!field_failed(&document))
		return job;
	job_free(job);
	return NULL;
}
