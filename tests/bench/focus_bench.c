/* How much sooner a weak loss on a job's path is found when the job is declared. All simulated. */
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "lab/sim/world.h"
#include "localizer/jobs/job_links.h"

#define TRIALS 11
#define QUICK_TRIALS 3
#define LOSS 0.001
#define ONSET_NS (SCENARIO_START_NS + 5 * NS_PER_S)
#define SOONER_TARGET 5
#define PATIENCE_S 600.0
/* Jobs near the upper bound gain least, so smaller ones are not drawn. */
#define JOB_SHARE_MIN 0.025
#define JOB_SHARE_MAX 0.05

struct trial {
	struct scenario *scenario;
	struct job *job;
	double job_share; /* of all links */
	uint32_t link;
};

enum arm {
	ARM_DECLARED,
	ARM_UNDECLARED, /* with the same rate and cap */
	/* From here on, the steady rate is all that the declared run spent, its bursts included. */
	ARM_MATCHED,
	ARM_CHASING, /* all hosts are one job, so faint losses are chased, but with no skeleton */
	ARMS,
};

static const char *const arm_names[ARMS] = {
	"declared",
	"undeclared at the same settings",
	"undeclared with at least as many probes",
	"chasing without a skeleton, with as many",
};

struct results {
	double seconds[TRIALS], probes[TRIALS];
	unsigned missed, wrong;
};

struct run {
	const struct trial *trial;
	double seconds; /* PATIENCE_S if it was not found by then */
	double probes;  /* in that time, bursts included */
	bool found;
	unsigned wrong;
};

static void require(bool holds, const char *problem)
{
	if (holds)
		return;
	fprintf(stderr, "focus_bench: %s\n", problem);
	exit(1);
}

static uint32_t between(struct random *random, uint32_t low, uint32_t high)
{
	return low + random_below(random, high - low + 1);
}

/* Non-blocking, of two or three tiers and 512 to 1,536 NICs, with the default rate and caps. */
static struct scenario *draw_fabric(struct random *random)
{
	bool three_tiers = random_below(random, 2);
	uint32_t radix = three_tiers ? 8 : 16;
	uint32_t pods = three_tiers ? between(random, 8, 24) : 1;
	uint32_t leaves = three_tiers ? radix : 8 * between(random, 4, 12);
	uint32_t rails = 1U << random_below(random, 4);
	json_t *json = json_pack(
		"{sI s{si si si si si si si}}", "seed", (json_int_t)(uint32_t)random_next(random),
		"fabric", "pods", pods, "leaves", leaves, "spines", radix, "cores",
		three_tiers ? radix : 0, "parallel", 1, "hosts", radix, "rails", rails);
	struct error error;
	struct scenario *scenario = scenario_from_json(json, ".", &error);

	require(scenario, error.text);
	json_decref(json);
	return scenario;
}

/* Neighbouring hosts, with a GPU on each NIC and a random split into stages. */
static struct job *draw_job(const struct topology *topology, struct random *random)
{
	uint32_t all = topology->n_nodes - topology->n_switches - 1;
	uint32_t pp = between(random, 1, 4), dp = between(random, 2, 16);
	uint32_t first = topology->n_switches + random_below(random, all - pp * dp + 1);
	uint32_t gpus = topology->nodes[first].n_nics;
	json_t *hosts = json_array();
	struct error error;

	for (uint32_t i = 0; i < pp * dp; i++)
		json_array_append_new(hosts, json_string(topology->nodes[first + i].name));

	json_t *json = json_pack("{ss so si s{si si si}}", "name", "job", "hosts", hosts,
	                         "gpus_per_host", gpus, "parallel", "tp", gpus, "pp", pp, "dp", dp);
	struct job *job = job_from_json(json, topology, &error);

	require(job, error.text);
	json_decref(json);
	return job;
}

static struct job *declare_all_hosts(const struct topology *topology)
{
	json_t *hosts = json_array();
	struct error error;

	for (uint32_t node = topology->n_switches; node < topology->n_nodes; node++)
		if (!topology->nodes[node].probe_server)
			json_array_append_new(hosts, json_string(topology->nodes[node].name));

	json_t *json = json_pack("{ss so}", "name", "all", "hosts", hosts);
	struct job *job = job_from_json(json, topology, &error);

	require(job, error.text);
	json_decref(json);
	return job;
}

static void free_trial(struct trial *trial)
{
	job_free(trial->job);
	scenario_free(trial->scenario);
}

static bool draw_trial(struct trial *trial, struct random *random)
{
	trial->scenario = draw_fabric(random);

	const struct topology *topology = trial->scenario->topology;
	struct routes *routes = routes_new(topology);
	struct job_links used;

	trial->job = draw_job(topology, random);
	require(routes && !job_links_find(trial->job, topology, routes, &(struct job_witness){0},
	                                  &used),
	        "out of memory");
	trial->job_share = (double)used.count / topology->n_links;
	trial->link = used.links[random_below(random, used.count)];
	free(used.links);
	routes_free(routes);
	return trial->job_share >= JOB_SHARE_MIN && trial->job_share <= JOB_SHARE_MAX;
}

static void see_fault(void *context, const struct fault *fault)
{
	struct run *run = context;
	bool right = fault->diagnosis.kind == KIND_LOSS &&
	             suspects_have_link(run->trial->scenario->topology, &fault->suspects,
	                                run->trial->link);

	run->found |= right;
	run->wrong += !right && fault->revision == 1;
}

static struct run run_trial(const struct trial *trial, const struct job *job)
{
	struct run run = {.trial = trial};
	struct world *world = world_new(
		trial->scenario, (struct world_observer){.fault = see_fault, .context = &run});
	struct defect defect =
		defect_on(EFFECT_DROP, (struct component){COMPONENT_LINK, trial->link}, ONSET_NS);

	defect.share = LOSS;
	require(world && !fabric_add_defect(world->fabric, &defect) &&
	                !world_set_jobs(world, &job, job != NULL),
	        "out of memory");
	world_run_until(world, ONSET_NS);

	uint64_t before = world->locator->planes[0].sight.prober.sent;

	while (!run.found && run.seconds < PATIENCE_S) {
		world_step(world);
		run.seconds = (double)elapsed_ns(world->now_ns, ONSET_NS) * 1e-9;
	}
	run.probes = (double)(world->locator->planes[0].sight.prober.sent - before);
	world_free(world);
	return run;
}

static int compare_reals(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_reals);
	return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

static void compare(struct trial *trial, size_t number, struct results *results)
{
	struct plane *plane = &trial->scenario->planes[0];
	struct job *all = declare_all_hosts(trial->scenario->topology);
	const struct job *const jobs[ARMS] = {[ARM_DECLARED] = trial->job, [ARM_CHASING] = all};
	uint32_t spent_rate = 0;

	fprintf(stderr, "%u NICs, job on %.1f%% of the links", trial->scenario->topology->n_nics,
	        100 * trial->job_share);
	for (unsigned arm = 0; arm < ARMS; arm++) {
		if (arm == ARM_MATCHED) {
			plane->rate = spent_rate;
			plane->max_rate = 2 * spent_rate;
		}

		struct run run = run_trial(trial, jobs[arm]);

		fprintf(stderr, "; %s %.0f s at %.0f probes/s", arm_names[arm], run.seconds,
		        run.probes / run.seconds);
		results[arm].seconds[number] = run.seconds;
		results[arm].probes[number] = run.probes;
		results[arm].missed += !run.found;
		results[arm].wrong += run.wrong;
		if (arm == ARM_DECLARED)
			spent_rate = MAX_OF(plane->rate, (uint32_t)(run.probes / run.seconds) + 1);
	}
	fputc('\n', stderr);
	job_free(all);
}

/* Returns how many times sooner. */
static double print_row(struct results *results, enum arm arm, unsigned trials)
{
	struct results *ours = &results[ARM_DECLARED], *peer = &results[arm];
	double ours_s = median(ours->seconds, trials), peer_s = median(peer->seconds, trials);

	printf("{\"name\": \"0.1%% loss on a job's path, declared against %s\", \"unit\": \"median "
	       "s\", "
	       "\"ours\": %.1f, \"peer\": %.1f, \"ratio\": %.2f, \"simulated\": true, "
	       "\"trials\": %u, \"probes\": %.0f, \"peer_probes\": %.0f, \"missed\": %u, "
	       "\"peer_missed\": %u, \"wrong\": %u}\n",
	       arm_names[arm], ours_s, peer_s, peer_s / ours_s, trials,
	       median(ours->probes, trials), median(peer->probes, trials), ours->missed,
	       peer->missed, ours->wrong);
	return peer_s / ours_s;
}

int main(void)
{
	struct results results[ARMS] = {0};
	const char *seed_text = getenv("FAULTLINE_BENCH_SEED");
	unsigned trials = getenv("FAULTLINE_BENCH_QUICK") ? QUICK_TRIALS : TRIALS;
	uint64_t seed = 1;

	require(!seed_text || !text_to_uint(seed_text, 0, UINT32_MAX, &seed),
	        "the seed is too large");
	for (unsigned i = 0; i < trials; i++) {
		struct random random = {random_mix(seed << 32 | i)};
		struct trial trial;

		while (!draw_trial(&trial, &random))
			free_trial(&trial);
		compare(&trial, i, results);
		free_trial(&trial);
	}

	bool met = print_row(results, ARM_UNDECLARED, trials) >= SOONER_TARGET;

	/* A quick run has too few trials for the closer of the two. */
	met &= print_row(results, ARM_MATCHED, trials) >= SOONER_TARGET || trials < TRIALS;
	print_row(results, ARM_CHASING, trials);
	return !met || results[ARM_DECLARED].missed || results[ARM_DECLARED].wrong;
}
