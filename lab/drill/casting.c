#include "lab/drill/casting.h"

#include <errno.h>
#include <stdlib.h>

#define MIB (UINT64_C(1) << 20)
#define LEAST_HOSTS 4 /* of each job, where there are several */

static uint32_t cabled_nics(const struct topology *topology, uint32_t id)
{
	const struct node *host = &topology->nodes[id];

	return host->probe_server || host->n_links != host->n_nics ? 0 : host->n_nics;
}

static uint32_t list_hosts(const struct topology *topology, uint32_t *hosts)
{
	uint32_t counts[TOPOLOGY_HOST_NICS_MAX + 1] = {0}, commonest = 1, count = 0;

	for (uint32_t id = topology->n_switches; id < topology->n_nodes; id++)
		counts[cabled_nics(topology, id)]++;
	for (uint32_t nics = 1; nics <= TOPOLOGY_HOST_NICS_MAX; nics++)
		if (counts[nics] > counts[commonest])
			commonest = nics;
	for (uint32_t id = topology->n_switches; id < topology->n_nodes; id++)
		if (cabled_nics(topology, id) == commonest)
			hosts[count++] = id;
	return count;
}

static void shuffle(uint32_t *hosts, uint32_t count, struct random *random)
{
	for (; count > 1; count--) {
		uint32_t drawn = random_below(random, count), last = hosts[count - 1];

		hosts[count - 1] = hosts[drawn];
		hosts[drawn] = last;
	}
}

/* On free paths the network takes 5 to 20% of a step. */
static struct workload draw_workload(const struct casting_wish *wish, struct random *random)
{
	struct workload workload = workload_default();

	workload.start_ns = SCENARIO_START_NS + random_below(random, NS_PER_S / 2);
	workload.compute_ns = workload_draw_between(random, 400 * NS_PER_MS, 800 * NS_PER_MS);
	workload.gradient_bytes = workload_draw_between(random, 1536 * MIB, 4096 * MIB);
	if (wish->experts) {
		workload.micro_batches = 1;
		workload.expert_bytes = workload.gradient_bytes / 2 / wish->experts;
		workload.gradient_bytes /= 16;
	}
	return workload;
}

static json_t *draw_file(const struct scenario *scenario, const struct casting_wish *wish,
                         const uint32_t *hosts, uint32_t count, struct random *random)
{
	const struct node *nodes = scenario->topology->nodes;
	uint32_t gpus = nodes[hosts[0]].n_nics, stages = 1U << random_below(random, 3);
	json_t *names = json_array();

	if (wish->experts || count % stages || count / stages < LEAST_HOSTS)
		stages = 1;
	for (uint32_t i = 0; i < count; i++)
		json_array_append_new(names, json_string(nodes[hosts[i]].name));
	return json_pack("{so so si s{si si si si}}", "name",
	                 json_sprintf("job%u", scenario->n_jobs + 1), "hosts", names,
	                 "gpus_per_host", gpus, "parallel", "tp", gpus, "pp", stages, "dp",
	                 count / stages, "ep", MAX_OF(wish->experts, 1));
}

static int add_job(struct scenario *scenario, const struct casting_wish *wish, uint32_t *hosts,
                   uint32_t count, struct random *random, struct error *error)
{
	shuffle(hosts, count, random);

	json_t *file = draw_file(scenario, wish, hosts, count, random);
	struct job *job = file ? job_from_json(file, scenario->topology, error) : NULL;

	json_decref(file);
	if (!job)
		return file ? -EINVAL : error_set(error, ENOMEM, "out of memory");
	scenario->jobs[scenario->n_jobs++] =
		(struct scenario_job){job, draw_workload(wish, random)};
	return 0;
}

int casting_add_jobs(struct scenario *scenario, const struct casting_wish *wish,
                     struct random *random, struct error *error)
{
	uint32_t *hosts = calloc(scenario->topology->n_nodes + 1, sizeof(*hosts));

	if (!hosts)
		return error_set(error, ENOMEM, "out of memory");

	uint32_t count = list_hosts(scenario->topology, hosts);
	uint32_t n_jobs = CLAMP(count / LEAST_HOSTS, 1, MIN_OF(wish->n_jobs, SCENARIO_JOBS_MAX));
	int status = count < 2 ? error_set(error, EINVAL,
	                                   "a job needs two hosts with all their NICs cabled")
	                       : 0;

	if (wish->scattered)
		shuffle(hosts, count, random);
	for (uint32_t i = 0; i < n_jobs && !status; i++)
		status = add_job(scenario, wish, hosts + (size_t)i * (count / n_jobs),
		                 count / n_jobs, random, error);
	free(hosts);
	return status;
}
