#include "lab/layouts.h"

#include <stdlib.h>

#include "lab/clos.h"

#define LEAF_HOSTS_MAX 16
#define POD_LEAVES_MAX 32
#define STAGES_MAX 16
#define CONTEXTS_MAX 4
#define EXPERTS_MAX 64

static struct clos fabric_for(uint32_t n_hosts)
{
	uint32_t on_leaf = MIN_OF(n_hosts / 2, LEAF_HOSTS_MAX);
	uint32_t leaves = n_hosts / on_leaf * LAYOUTS_GPUS_PER_HOST;
	uint32_t pods = MAX_OF(leaves / POD_LEAVES_MAX, 1);

	return (struct clos){.planes = 1,
	                     .pods = pods,
	                     .leaves = leaves / pods,
	                     .spines = MAX_OF(on_leaf / 2, 2),
	                     .cores = pods > 1 ? 4 : 0,
	                     .parallel = 1,
	                     .hosts = on_leaf,
	                     .rails = LAYOUTS_GPUS_PER_HOST};
}

static uint32_t power_of_two_up_to(struct random *random, uint32_t max)
{
	return 1u << random_below(random, __builtin_ctz(max) + 1);
}

static bool one_in(struct random *random, uint32_t n)
{
	return random_below(random, n) == 0;
}

/* Tensor parallelism stays within a host. A job in four splits its context, and one in three has
 * experts. */
static json_t *draw_sizes(struct random *random, uint32_t n_hosts)
{
	uint32_t tp = power_of_two_up_to(random, LAYOUTS_GPUS_PER_HOST);
	uint32_t pp = power_of_two_up_to(random, MIN_OF(n_hosts, STAGES_MAX));
	uint32_t rest = n_hosts * LAYOUTS_GPUS_PER_HOST / tp / pp;
	uint32_t cp =
		one_in(random, 4) ? power_of_two_up_to(random, MIN_OF(rest, CONTEXTS_MAX)) : 1;
	uint32_t ep =
		one_in(random, 3) ? power_of_two_up_to(random, MIN_OF(rest, EXPERTS_MAX / tp)) : 1;

	return json_pack("{si si si si si}", "tp", tp, "cp", cp, "dp", rest / cp, "pp", pp, "ep",
	                 ep);
}

static json_t *draw_traffic(struct random *random, const struct layouts_wish *wish)
{
	bool pxn = !one_in(random, 4), tied = one_in(random, 3), interleaved = one_in(random, 4);
	bool trees = one_in(random, 2) && wish->trees;

	return json_pack("{s[ss*] sb sb sb}", "algorithms", "ring", trees ? "tree" : NULL, "pxn",
	                 pxn, "tied_embeddings", tied, "interleaved", interleaved);
}

static json_t *draw_file(const struct layouts *layouts, const struct layouts_wish *wish,
                         const uint32_t *hosts, uint32_t n_hosts, struct random *random)
{
	json_t *names = json_array(), *sizes = draw_sizes(random, n_hosts);

	for (uint32_t i = 0; i < n_hosts; i++)
		json_array_append_new(names, json_string(layouts->topology->nodes[hosts[i]].name));
	return json_pack("{so so si so so}", "name", json_sprintf("job%u", layouts->n_jobs + 1),
	                 "hosts", names, "gpus_per_host", LAYOUTS_GPUS_PER_HOST, "parallel", sizes,
	                 "traffic", draw_traffic(random, wish));
}

static void list_hosts(const struct topology *topology, bool shuffled, struct random *random,
                       uint32_t *hosts)
{
	for (uint32_t node = topology->n_switches, count = 0; node < topology->n_nodes; node++) {
		if (topology->nodes[node].probe_server)
			continue;

		uint32_t place = shuffled ? random_below(random, count + 1) : count;

		hosts[count++] = hosts[place];
		hosts[place] = node;
	}
}

/* Halves one job's share after another, so that each stays a power of two. */
static void share_hosts(uint32_t *shares, uint32_t n_jobs, uint32_t n_hosts, struct random *random)
{
	shares[0] = n_hosts;
	for (uint32_t count = 1; count < n_jobs; count++) {
		uint32_t halved = random_below(random, count);

		while (shares[halved] < 4)
			halved = (halved + 1) % count;
		shares[count] = shares[halved] /= 2;
	}
}

static bool draw_jobs(struct layouts *layouts, const struct layouts_wish *wish,
                      const uint32_t *hosts, struct random *random, struct error *error)
{
	uint32_t shares[LAYOUTS_JOBS_MAX];

	share_hosts(shares, wish->n_jobs, wish->gpus / LAYOUTS_GPUS_PER_HOST, random);
	for (uint32_t i = 0; i < wish->n_jobs; hosts += shares[i++]) {
		layouts->files[i] = draw_file(layouts, wish, hosts, shares[i], random);
		layouts->jobs[i] = job_from_json(layouts->files[i], layouts->topology, error);
		layouts->n_jobs++;
		if (!layouts->jobs[i])
			return false;
	}
	return true;
}

bool layouts_draw(struct layouts *layouts, const struct layouts_wish *wish, struct random *random,
                  struct error *error)
{
	*layouts = (struct layouts){0};
	if (wish->n_jobs < 1 || wish->n_jobs > LAYOUTS_JOBS_MAX || wish->gpus & (wish->gpus - 1) ||
	    wish->gpus < wish->n_jobs * 2 * LAYOUTS_GPUS_PER_HOST) {
		error_format(error, "cannot lay out %u jobs on %u GPUs", wish->n_jobs, wish->gpus);
		return false;
	}

	struct clos clos = fabric_for(wish->gpus / LAYOUTS_GPUS_PER_HOST);

	layouts->topology_file = clos_topology(&clos, error);
	if (layouts->topology_file)
		layouts->topology =
			topology_from_json(layouts->topology_file, ADDRESSES_REQUIRED, error);
	if (!layouts->topology)
		return false;

	uint32_t *hosts = calloc(layouts->topology->n_nodes, sizeof(*hosts));

	if (!hosts) {
		error_format(error, "out of memory");
		return false;
	}
	list_hosts(layouts->topology, wish->scattered, random, hosts);

	bool drawn = draw_jobs(layouts, wish, hosts, random, error);

	free(hosts);
	return drawn;
}

void layouts_fini(struct layouts *layouts)
{
	for (uint32_t i = 0; i < layouts->n_jobs; i++) {
		job_free(layouts->jobs[i]);
		json_decref(layouts->files[i]);
	}
	topology_free(layouts->topology);
	json_decref(layouts->topology_file);
}
