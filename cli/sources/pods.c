/* `kubectl get pods -o json`: a job is the pods of one owner. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/sources/formats.h"
#include "common/base/moment.h"
#include "common/base/text.h"
#include "localizer/jobs/job.h"

struct pod {
	const json_t *object;
	const char *name, *space, *owner, *node;
	uint32_t gpus;
	bool leads, live;
};

static const json_t *part(const json_t *pod, const char *outer, const char *inner)
{
	return json_object_get(json_object_get(pod, outer), inner);
}

static const char *owner_of(const json_t *pod, const char *name)
{
	static const char *const labels[] = {
		"training.kubeflow.org/job-name", "jobset.sigs.k8s.io/jobset-name",
		"volcano.sh/job-name", "batch.kubernetes.io/job-name", "job-name"};
	const char *owner = "";

	for (size_t i = 0; i < ARRAY_SIZE(labels) && !*owner; i++)
		owner = source_string(part(pod, "metadata", "labels"), labels[i]);
	if (!*owner)
		owner = source_string(json_array_get(part(pod, "metadata", "ownerReferences"), 0),
		                      "name");
	return *owner ? owner : name;
}

static uint32_t count_gpus(const json_t *pod)
{
	const json_t *containers = part(pod, "spec", "containers");
	uint64_t total = 0;

	for (size_t i = 0; i < json_array_size(containers); i++) {
		json_t *limits =
			(json_t *)part(json_array_get(containers, i), "resources", "limits");
		const char *key;
		json_t *value;

		json_object_foreach(limits, key, value) {
			const char *kind = strrchr(key, '/');
			uint64_t count = json_integer_value(value);

			if (json_is_string(value))
				count = strtoul(json_string_value(value), NULL, 10);
			if (kind && strcmp(kind, "/gpu") == 0)
				total += MIN_OF(count, JOB_RANKS_MAX);
		}
	}
	return MIN_OF(total, JOB_GPUS_PER_HOST_MAX + 1); /* enough to be refused */
}

static struct pod read_pod(const json_t *object)
{
	const json_t *metadata = json_object_get(object, "metadata");
	const char *name = source_string(metadata, "name");
	const char *phase = source_string(json_object_get(object, "status"), "phase");
	const char *type = source_string(json_object_get(metadata, "labels"),
	                                 "training.kubeflow.org/replica-type");

	return (struct pod){.object = object,
	                    .name = name,
	                    .space = source_string(metadata, "namespace"),
	                    .owner = owner_of(object, name),
	                    .node = source_string(json_object_get(object, "spec"), "nodeName"),
	                    .gpus = count_gpus(object),
	                    .leads = strcasecmp(type, "master") == 0 || strstr(name, "-master-"),
	                    .live = strcmp(phase, "Failed") != 0 &&
	                            strcmp(phase, "Succeeded") != 0};
}

static int compare_owners(const struct pod *a, const struct pod *b)
{
	int order = strcmp(a->space, b->space);

	return order ? order : strcmp(a->owner, b->owner);
}

/* In rank order: the master, then worker-2 before worker-10. */
static int compare_pods(const void *left, const void *right)
{
	const struct pod *a = left, *b = right;
	int order = compare_owners(a, b);

	if (order == 0)
		order = b->leads - a->leads;
	return order ? order : strverscmp(a->name, b->name);
}

/* Of a network with both versions, the IPv4 one. */
static const char *first_address(const json_t *network)
{
	const json_t *addresses = json_object_get(network, "ips");
	const char *ipv6 = NULL;
	uint32_t address;

	for (size_t i = 0; i < json_array_size(addresses); i++) {
		const char *text = json_string_value(json_array_get(addresses, i));

		if (!text || address_parse(text, &address))
			continue;
		if (!address_is_ipv6(address))
			return text;
		if (!ipv6 && address_is_routable(address))
			ipv6 = text;
	}
	return ipv6;
}

/* The annotation names no port of the host, so the n-th further network is taken for rail n. */
static void add_containers(struct findings *findings, json_t *job, const struct pod *pod)
{
	const json_t *annotations = part(pod->object, "metadata", "annotations");
	const json_t *rails = json_object_get(findings->wishes->members, "nics");
	const char *text = source_string(annotations, "k8s.v1.cni.cncf.io/network-status");
	json_t *networks, *network;
	size_t i, rail = 0;

	if (!*text)
		text = source_string(annotations, "k8s.v1.cni.cncf.io/networks-status");
	networks = json_loads(text, 0, NULL);
	if (*text && !json_is_array(networks))
		findings_note(findings, "pod %s: its network-status is not a JSON array",
		              pod->name);
	json_array_foreach(networks, i, network) {
		if (json_is_true(json_object_get(network, "default")))
			continue;

		json_t *named = json_array_get(rails, rail);

		if (first_address(network))
			json_array_append_new(source_member(job, "containers", JSON_ARRAY),
			                      json_pack("{so ss so ss}", "name",
			                                source_name(pod->name, NULL), "host",
			                                pod->node, "nic",
			                                named ? json_incref(named)
			                                      : json_integer((json_int_t)rail),
			                                "address", first_address(network)));
		rail++;
	}
	json_decref(networks);
}

static void widen_times(const struct pod *pod, uint64_t *start_ns, uint64_t *end_ns)
{
	const json_t *statuses = part(pod->object, "status", "containerStatuses");
	uint64_t unix_ns;

	if (moment_scan(source_string(json_object_get(pod->object, "status"), "startTime"),
	                MOMENT_UTC, &unix_ns))
		*start_ns = MAX_OF(*start_ns, unix_ns);
	for (size_t i = 0; !pod->live && i < json_array_size(statuses); i++) {
		const json_t *ended = part(json_array_get(statuses, i), "state", "terminated");

		if (moment_scan(source_string(ended, "finishedAt"), MOMENT_UTC, &unix_ns))
			*end_ns = MAX_OF(*end_ns, unix_ns);
	}
}

/* A job starts with its last pod. */
static void add_job(struct findings *findings, const struct pod *pods, size_t count)
{
	json_t *job = json_pack("{si so}", "version", 1, "name", source_name(pods->owner, NULL));
	json_t *counts = json_object(), *rank_hosts = json_array();
	uint64_t start_ns = 0, end_ns = 0;

	if (*pods->space)
		json_object_set_new(job, "tenant", source_name(pods->space, NULL));
	for (const struct pod *pod = pods; pod < pods + count; pod++) {
		json_int_t before = json_integer_value(json_object_get(counts, pod->node));

		json_object_set_new(counts, pod->node, json_integer(before + pod->gpus));
		for (uint32_t i = 0; i < pod->gpus; i++)
			json_array_append_new(rank_hosts, json_string(pod->node));
		widen_times(pod, &start_ns, &end_ns);
	}
	source_set_hosts(job, counts);
	source_set_distribution(job, rank_hosts);
	json_object_set_new(job, "start", source_time(start_ns));
	json_object_set_new(job, "end", source_time(end_ns));
	for (size_t i = 0; i < count && pods->live; i++)
		add_containers(findings, job, &pods[i]);
	if (json_object_get(job, "containers") &&
	    !json_object_get(findings->wishes->members, "nics"))
		findings_note(findings,
		              "job %s: each pod's further networks are taken to be its host's NICs "
		              "in order; "
		              "--nics says otherwise",
		              pods->owner);
	json_array_append_new(findings->jobs, job);
	json_decref(counts);
}

/* Leaves out pods that were replaced, and launchers without a GPU. Returns how many remain. */
static size_t keep_workers(struct pod *pods, size_t count)
{
	bool live = false, gpus = false;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		live |= pods[i].live;
	for (size_t i = 0; i < count; i++)
		gpus |= pods[i].live == live && pods[i].gpus;
	for (size_t i = 0; i < count; i++)
		if (pods[i].live == live && (pods[i].gpus || !gpus))
			pods[kept++] = pods[i];
	return kept;
}

static void take_owner(struct findings *findings, struct pod *pods, size_t count, bool alone)
{
	const char *wish = findings->wishes->job;

	count = keep_workers(pods, count);
	if (wish ? strcmp(wish, pods->owner) != 0 : !alone && !(pods->live && pods->gpus))
		return;
	for (size_t i = 0; i < count; i++) {
		if (!*pods[i].node) {
			findings_note(findings, "job %s is left out: pod %s has no node yet",
			              pods->owner, pods[i].name);
			return;
		}
	}
	add_job(findings, pods, count);
}

/* Names are unique only within a namespace, and a job would replace its namesake. */
static void tell_namesakes_apart(json_t *jobs, size_t first)
{
	json_t *by_name = json_object(), *namesakes, *job;
	const char *name;
	size_t i;

	for (i = first; (job = json_array_get(jobs, i)); i++)
		json_array_append(source_member(by_name, source_string(job, "name"), JSON_ARRAY),
		                  job);
	json_object_foreach(by_name, name, namesakes) {
		for (i = 0; json_array_size(namesakes) > 1 && (job = json_array_get(namesakes, i));
		     i++)
			json_object_set_new(job, "name",
			                    source_name(name, source_string(job, "tenant")));
	}
	json_decref(by_name);
}

static void take_pods(struct findings *findings, struct pod *pods, size_t count)
{
	size_t jobs_before = json_array_size(findings->jobs);

	qsort(pods, count, sizeof(*pods), compare_pods);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_owners(&pods[first], &pods[end]) == 0)
			end++;
		take_owner(findings, pods + first, end - first, end - first == count);
	}
	tell_namesakes_apart(findings->jobs, jobs_before);
}

int pods_read(struct findings *findings, json_t *root)
{
	const json_t *items = json_object_get(root, "items");
	size_t n_items = items ? json_array_size(items) : 1, count = 0;

	if (*source_string(json_object_get(root, "metadata"), "continue"))
		return error_set(
			findings->error, EINVAL,
			"this is one page of a longer list; give `kubectl get pods -o json` whole");

	struct pod *pods = calloc(n_items + 1, sizeof(*pods));

	if (!pods)
		return error_set(findings->error, EINVAL, "out of memory");
	for (size_t i = 0; i < n_items; i++) {
		const json_t *item = items ? json_array_get(items, i) : root;

		if (part(item, "spec", "containers"))
			pods[count++] = read_pod(item);
	}
	take_pods(findings, pods, count);
	free(pods);
	if (count)
		return 0;
	return error_set(
		findings->error, EINVAL,
		"lists no pod, and only pods say where a job runs; give the output of `kubectl "
		"get pods -o json`");
}
