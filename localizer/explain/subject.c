/* Whose traffic a question is about, and when. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "localizer/explain/dossier.h"
#include "localizer/jobs/host_names.h"
#include "localizer/jobs/hostlist.h"

/* NCCL gives up after about 30 s of retries, and a job dies soon after. */
#define LAST_MOMENTS_NS (60 * NS_PER_S)
#define RETRIES_NS (30 * NS_PER_S)
#define UNDATED_ERROR_NS (900 * NS_PER_S)
/* The asker's clock may be a little ahead. */
#define CLOCK_SKEW_NS (5 * NS_PER_S)

static void set_time(struct dossier *dossier, uint64_t at_ns)
{
	uint64_t now_ns = dossier->knowledge->now_ns;
	char time[TIME_TEXT_SIZE];

	if (at_ns > now_ns + CLOCK_SKEW_NS)
		dossier_obstruct(dossier, "Check the time's zone, and ask again",
		                 "%s has not come yet", text_from_time(at_ns, time));
	else if (at_ns > now_ns)
		at_ns = 0;
	dossier->present = at_ns == 0;
	dossier->at_ns = dossier->from_ns = dossier->covered_from_ns = at_ns ? at_ns : now_ns;
}

typedef bool version_test(const struct job_version *version, const char *text);

/* The version that was valid then or, failing that, the latest. */
static const struct job_version *find_version(const struct dossier *dossier, version_test *matches,
                                              const char *text)
{
	const struct job_set *set = dossier->knowledge->versions;
	const struct job_version *latest = NULL;

	for (size_t i = set->count; i-- > 0;) {
		const struct job_version *version = set->versions[i];

		if (!matches(version, text))
			continue;
		if (dossier->present
		            ? version->ending == VERSION_CURRENT
		            : job_version_overlaps(version, dossier->at_ns, dossier->at_ns))
			return version;
		latest = latest ? latest : version;
	}
	return latest;
}

static void take_version(struct dossier *dossier, const struct job_version *version)
{
	char time[TIME_TEXT_SIZE];

	snprintf(dossier->label, sizeof(dossier->label), "job %s", version->name);
	dossier->version = version;
	if (dossier->present && version->ending != VERSION_CURRENT) {
		dossier_note(dossier, "The job ended at %s, so this is about its last minute",
		             text_from_time(version->until_ns, time));
		set_time(dossier, version->until_ns);
		dossier->from_ns =
			MAX_OF(elapsed_ns(dossier->at_ns, LAST_MOMENTS_NS), version->from_ns);
	} else if (!dossier->present &&
	           !job_version_overlaps(version, dossier->at_ns, dossier->at_ns)) {
		dossier_obstruct(
			dossier,
			"See when it ran with `faultline job versions`, or give its hosts in "
			"place of its name",
			dossier->at_ns < dossier->knowledge->forgotten_ns
				? "what %s was at %s is no longer kept"
				: "%s is not known to have been running at %s",
			dossier->label, text_from_time(dossier->at_ns, time));
		return;
	}
	dossier->job = version->job;
	if (!version->job)
		dossier_obstruct(dossier,
		                 "Declare the job again, or give its hosts in place of its name",
		                 "%s no longer fits the topology (%s)", dossier->label,
		                 version->problem ? version->problem : "no reason was kept");
}

/* NONE also if the name fits two nodes. */
static uint32_t find_host(struct host_names *names, const char *name)
{
	uint32_t rival = NONE, node = name[0] ? host_names_find(names, name, &rival) : NONE;

	return rival == NONE ? node : NONE;
}

struct host_census {
	struct host_names index;
	const struct topology *topology;
	bool *named; /* by node */
	json_t *names;
	uint32_t n_hosts, most_nics;
	char stranger[NAME_MAX_BYTES + 1];
};

static void count_host(const char *name, void *context)
{
	struct host_census *census = context;
	uint32_t node = find_host(&census->index, name);

	if (node == NONE) {
		if (!census->stranger[0])
			snprintf(census->stranger, sizeof(census->stranger), "%s", name);
	} else if (!census->named[node]) {
		census->named[node] = true;
		census->n_hosts++;
		census->most_nics = MAX_OF(census->most_nics, census->topology->nodes[node].n_nics);
		census->names = report_append(census->names,
		                              json_string(census->topology->nodes[node].name));
	}
}

/* The one job of that time that has exactly these hosts. */
static const struct job_version *find_occupant(const struct dossier *dossier,
                                               const struct host_census *census)
{
	const struct job_set *set = dossier->knowledge->versions;
	const struct job_version *found = NULL;

	for (size_t i = 0; i < set->count; i++) {
		const struct job *job = set->versions[i]->job;
		uint32_t shared = 0;

		if (!job || !job_version_overlaps(set->versions[i], dossier->at_ns, dossier->at_ns))
			continue;
		while (shared < job->n_hosts && census->named[job->hosts[shared]])
			shared++;
		if (shared != job->n_hosts || shared != census->n_hosts)
			continue;
		if (found)
			return NULL;
		found = set->versions[i];
	}
	return found;
}

/* With a rank for each NIC, so that every one of them counts. */
static int take_census(struct dossier *dossier, const struct host_census *census,
                       const char *hostlist, struct error *error)
{
	json_t *document = json_pack("{ss sO si}", "name", "hosts", "hosts", census->names,
	                             "gpus_per_host", MAX_OF(census->most_nics, 1));

	dossier->job = dossier->own_job = job_from_json(document, dossier->topology, error);
	json_decref(document);
	if (!dossier->job)
		return document ? -EINVAL : -ENOMEM;
	snprintf(dossier->label, sizeof(dossier->label), "%.120s%s", hostlist,
	         strlen(hostlist) > 120 ? "..." : "");
	dossier->version = find_occupant(dossier, census);
	if (dossier->version)
		dossier_note(dossier, "These are the hosts of job %s", dossier->version->name);
	return 0;
}

static int take_hostlist(struct dossier *dossier, const char *hostlist, struct error *error)
{
	struct host_census census = {.index.topology = dossier->topology,
	                             .topology = dossier->topology,
	                             .named = calloc(dossier->topology->n_nodes, sizeof(bool)),
	                             .names = json_array()};
	int status = census.named ? hostlist_expand(hostlist, count_host, &census, error)
	                          : error_set(error, ENOMEM, "out of memory");

	if (status == -E2BIG)
		status = -EINVAL;
	else if (status == 0 && census.n_hosts == 0)
		status = error_set(
			error, ENOENT,
			"\"%.200s\" is no job's name or id, and names no host; see `faultline "
			"job versions`, or give the job's hosts, like gpu[01-16]",
			hostlist);
	else if (status == 0 && census.stranger[0])
		status = error_set(error, EINVAL,
		                   "the topology has no host \"%s\"; spell each host as it does",
		                   census.stranger);
	else if (status == 0)
		status = take_census(dossier, &census, hostlist, error);
	host_names_fini(&census.index);
	json_decref(census.names);
	free(census.named);
	return status;
}

/* One end of a failed connection: a NIC, or any NIC of a host. */
struct end {
	uint32_t host, nic;
	uint32_t address; /* of its GID, or 0 */
};

/* RoCEv2 maps an IPv4 address into its GID. 0 if it can be no NIC's or container's. */
static uint32_t address_of(const char *text)
{
	static const uint8_t mapped[12] = {[10] = 0xff, [11] = 0xff};
	uint8_t bytes[IPV6_ADDRESS_BYTES];
	unsigned version = text_to_ip(text, bytes);
	uint32_t address = version == 6 && memcmp(bytes, mapped, sizeof(mapped)) == 0
	                           ? address_find(4, bytes + sizeof(mapped))
	                           : address_find(version, bytes);

	return address_is_link_local(address) ? 0 : address;
}

/* By its address or, if that is 0, by its name. Addresses are reused, so the time counts. */
static uint32_t find_container_nic(const struct dossier *dossier, uint32_t address,
                                   const char *name)
{
	const struct job_set *set = dossier->knowledge->versions;

	for (size_t i = set->count; i-- > 0;) {
		const struct job *job = set->versions[i]->job;

		if (!job ||
		    !job_version_overlaps(set->versions[i], dossier->from_ns, dossier->at_ns))
			continue;
		for (const struct job_container *container = job->containers;
		     container < job->containers + job->n_containers; container++)
			if (address ? container->address == address
			            : name[0] && strcmp(container->name, name) == 0)
				return container->nic;
	}
	return NONE;
}

static uint32_t find_nic(const struct dossier *dossier, uint32_t address, const char *name)
{
	uint32_t nic = address ? intmap_get(&dossier->topology->nic_by_address, address) : NONE;

	return nic != NONE ? nic : find_container_nic(dossier, address, name);
}

/* Only a GID or a device names the NIC: the other address may be that of any network. */
static struct end find_end(const struct dossier *dossier, const char *gid, const char *name,
                           const char *device)
{
	const struct topology *topology = dossier->topology;
	struct host_names names = {.topology = topology};
	struct end end = {.address = address_of(gid)};

	end.nic = find_nic(dossier, end.address, "");

	uint32_t nic = end.nic != NONE ? end.nic : find_nic(dossier, address_of(name), name);

	end.host = nic != NONE ? topology->nics[nic].host : find_host(&names, name);
	host_names_fini(&names);
	if (end.host == NONE || topology_is_switch(topology, end.host))
		end.host = NONE;
	else if (end.nic == NONE)
		end.nic = topology_find_nic(topology, end.host, device);
	return end;
}

static const char *end_text(const struct topology *topology, struct end end,
                            char text[PORT_TEXT_SIZE])
{
	if (end.nic != NONE)
		return topology_nic_name(topology, end.nic, text);
	return end.host == NONE ? "an unknown host" : topology->nodes[end.host].name;
}

static struct link_span nics_of(const struct topology *topology, struct end end)
{
	const struct node *host = &topology->nodes[end.host];

	return end.nic == NONE ? (struct link_span){host->first_nic, host->n_nics}
	                       : (struct link_span){end.nic, 1};
}

/* Both ways, since a lost acknowledgement ends the same as lost payload. */
static struct job *connect_ends(const struct topology *topology, struct end near, struct end far)
{
	struct link_span from = nics_of(topology, near), to = nics_of(topology, far);
	struct job_flow *pairs = calloc(2 * (size_t)from.count * to.count + 1, sizeof(*pairs));
	size_t count = 0;

	if (!pairs)
		return NULL;
	for (uint32_t a = from.first; a < from.first + from.count; a++) {
		for (uint32_t b = to.first; b < to.first + to.count; b++) {
			pairs[count++] =
				(struct job_flow){.from_nic = a, .to_nic = b, .axis = JOB_ANY};
			pairs[count++] =
				(struct job_flow){.from_nic = b, .to_nic = a, .axis = JOB_ANY};
		}
	}

	struct job *job = job_from_pairs("connection", pairs, count, topology);

	free(pairs);
	return job;
}

static void date_error(struct dossier *dossier, uint64_t asked_ns)
{
	uint64_t at_ns = asked_ns ? asked_ns : dossier->error.unix_ns;

	set_time(dossier, at_ns);
	dossier->from_ns = elapsed_ns(dossier->at_ns, at_ns ? LAST_MOMENTS_NS : UNDATED_ERROR_NS);
	if (at_ns)
		dossier->covered_from_ns = elapsed_ns(dossier->at_ns, RETRIES_NS);
	else
		dossier_note(dossier, "The error has no time, so the last 15 minutes are searched; "
		                      "--at says when it happened");
}

static const char *first_given(const char *text, const char *other)
{
	return text[0] ? text : other[0] ? other : "nothing";
}

static int take_error(struct dossier *dossier, const struct question *question,
                      struct error *problem)
{
	const struct nccl_error *error = &dossier->error;
	char from[PORT_TEXT_SIZE], to[PORT_TEXT_SIZE];

	dossier->has_error =
		nccl_error_find(question->error, strlen(question->error), &dossier->error);
	if (!dossier->has_error)
		return error_set(problem, EINVAL,
		                 "this has no NCCL completion error; paste the line with \"Got "
		                 "completion from peer\"");
	dossier_note(dossier, "NCCL's status %u means that %s", error->status,
	             nccl_status_text(error->status));
	date_error(dossier, question->at_ns);

	struct end near = find_end(dossier, error->local_gid, error->host, error->hca);
	struct end far = find_end(dossier, error->remote_gid, error->peer, "");

	dossier->addresses[0] = near.address;
	dossier->addresses[1] = far.address;
	snprintf(dossier->label, sizeof(dossier->label), "the connection between %.200s and %.200s",
	         end_text(dossier->topology, near, from), end_text(dossier->topology, far, to));
	if (near.host == NONE || far.host == NONE)
		dossier_obstruct(
			dossier,
			"Run `faultline explain` with the job's name or hosts, and declare its "
			"containers for next time",
			"the error names its %s end by %s, which is no host, NIC or declared "
			"container",
			far.host == NONE ? "remote" : "local",
			far.host == NONE ? first_given(error->remote_gid, error->peer)
					 : first_given(error->local_gid, error->host));
	if (near.host == NONE && far.host == NONE)
		return 0;
	/* One end alone can still show a fault of its own. */
	dossier->job = dossier->own_job = connect_ends(
		dossier->topology, near.host == NONE ? far : near, far.host == NONE ? near : far);
	return dossier->job ? 0 : error_set(problem, ENOMEM, "out of memory");
}

int subject_find(struct dossier *dossier, const struct question *question, struct error *error)
{
	if (!question->job)
		return take_error(dossier, question, error);
	set_time(dossier, question->at_ns);

	const struct job_version *version =
		find_version(dossier, job_version_has_name, question->job);

	if (!version)
		version = find_version(dossier, job_version_has_scheduler_id, question->job);
	if (!version)
		return take_hostlist(dossier, question->job, error);
	take_version(dossier, version);
	return 0;
}
