/*
 * Scores the inference of jobs against simulated training. It sees only the flow records and the
 * topology. Prints the rows of `scripts/bench skeleton`; docs/inference.md has the method.
 */
#include <stdio.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "lab/layouts.h"
#include "lab/training/taps.h"
#include "localizer/infer/discovery.h"
#include "localizer/jobs/skeleton.h"

#define SAMPLED_BYTES_MIN 2e6
#define ADVANCE_NS (100 * NS_PER_MS)
/* Transfers a second for each GPU. */
#define BACKGROUND_PER_GPU 0.25

struct feed {
	const char *name;
	struct taps_settings taps;
	uint32_t steps;
	uint64_t flow_bytes; /* what every flow sends in a step, or 0 for random sizes */
	double target;
};

struct score {
	double found, found_true, wanted, wanted_found, roles_right, jobs, jobs_right;
	double nameable; /* of found_true: those that have one of the three roles */
	double slowest_s;
};

static const struct feed feeds[] = {
	{"mirrors, 5 steps", {.mirrors = true}, 5, 0, 0.99},
	{"sFlow, 50 steps", {.sflow_rate = 4096}, 50, 0, 0.95},
	{"sFlow, 50 steps of 2 MB", {.sflow_rate = 4096}, 50, 2000000, 0.95},
};

static void *must(void *made)
{
	if (!made) {
		fprintf(stderr, "inference_bench: out of memory\n");
		exit(EXIT_FAILURE);
	}
	return made;
}

static void hear(void *heard, const struct flow_record *record)
{
	heard_add(heard, record);
}

static struct workload draw_workload(const struct feed *feed, struct random *random)
{
	struct workload workload = workload_draw(random);

	workload.steps = feed->steps;
	if (feed->flow_bytes) {
		workload.gradient_bytes = feed->flow_bytes;
		workload.pipeline_bytes = feed->flow_bytes / workload.micro_batches + 1;
		workload.expert_bytes = workload.context_bytes = workload.pipeline_bytes / 2 + 1;
	}
	return workload;
}

static void run_jobs(struct taps *taps, const struct layouts *layouts, const struct feed *feed,
                     struct random *random)
{
	struct training *training = taps_training(taps);
	uint64_t now_ns = 0;

	for (uint32_t i = 0; i < layouts->n_jobs; i++) {
		struct workload workload = draw_workload(feed, random);

		if (training_add_job(training, layouts->jobs[i], &workload) < 0)
			must(NULL);
	}
	for (uint32_t i = 0; i < layouts->n_jobs; i++)
		while (!training_has_ended(training, i))
			if (taps_run_until(taps, now_ns += ADVANCE_NS))
				must(NULL);
	if (taps_run_until(taps, now_ns + 10 * ADVANCE_NS))
		must(NULL);
	taps_flush(taps);
}

static const struct job_flow *find_pair(const struct discovery *discovery,
                                        const struct job_flow *pair)
{
	const struct job_flow *found = NULL;

	for (uint32_t i = 0; i < discovery->n_jobs && !found; i++)
		skeleton_find(discovery->jobs[i].job, pair->from_nic, pair->to_nic, &found);
	return found;
}

/* The bytes of each of a job's pairs, kept at the pair's first flow. */
static double *sum_bytes(const struct training *training, const struct job *job, uint32_t index)
{
	double *bytes = must(calloc(job->n_flows + 1, sizeof(*bytes)));
	size_t n_flows;
	const struct training_flow *flows = training_flows(training, index, &n_flows);
	const struct job_flow *first;

	for (size_t i = 0; i < n_flows; i++)
		if (flows[i].purpose == PURPOSE_JOB &&
		    skeleton_find(job, flows[i].source, flows[i].destination, &first))
			bytes[first - job->flows] += (double)flows[i].sent_bytes;
	return bytes;
}

/* A pair that serves several groups may be given any of them. */
static bool serves(const struct job *job, const struct job_flow *found)
{
	const struct job_flow *flows;
	size_t count = skeleton_find(job, found->from_nic, found->to_nic, &flows);

	while (count--)
		if (flows[count].axis == found->axis)
			return true;
	return false;
}

static bool has_nameable_role(const struct job *job, const struct job_flow *found)
{
	static const enum job_axis roles[] = {JOB_DP, JOB_PP, JOB_EP};
	struct job_flow guess = *found;
	bool has = false;

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		guess.axis = roles[i];
		has |= serves(job, &guess);
	}
	return has;
}

static bool has_same_hosts(const struct job *truth, const struct job *found)
{
	uint32_t shared = 0;

	for (uint32_t i = 0; i < found->n_nics; i++)
		shared += job_has_nic(truth, found->nics[i]);
	return shared == found->n_nics && found->n_hosts == truth->n_hosts;
}

/* Right means: one inferred job has all its hosts and no other NIC, and no second has any. */
static bool is_bounded(const struct job *job, const struct discovery *discovery)
{
	unsigned n_touching = 0, n_same = 0;

	for (uint32_t i = 0; i < discovery->n_jobs; i++) {
		const struct job *found = discovery->jobs[i].job;

		n_touching += job_has_nic(job, found->nics[0]);
		n_same += has_same_hosts(job, found);
	}
	return n_touching == 1 && n_same == 1;
}

static void score_job(struct score *score, const struct job *job, const double *bytes,
                      const struct feed *feed, const struct discovery *discovery)
{
	for (size_t i = 0; i < job->n_flows; i++) {
		const struct job_flow *found =
			bytes[i] ? find_pair(discovery, &job->flows[i]) : NULL;
		bool wanted =
			bytes[i] >= (feed->taps.mirrors ? 1 : SAMPLED_BYTES_MIN * feed->steps);

		score->wanted += wanted;
		score->wanted_found += wanted && found;
		score->found_true += found != NULL;
		score->nameable += found && has_nameable_role(job, found);
		score->roles_right += found && serves(job, found);
	}
	score->jobs += job->n_flows > 0;
	score->jobs_right += is_bounded(job, discovery);
}

static void score_discovery(struct score *score, const struct layouts *layouts,
                            const struct training *training, const struct feed *feed,
                            const struct heard *heard)
{
	struct discovery discovery;
	uint64_t start_ns = clock_now_ns();

	if (discover(heard, layouts->topology, &discovery))
		must(NULL);

	double took_s = (double)(clock_now_ns() - start_ns) / NS_PER_S;

	score->slowest_s = MAX_OF(score->slowest_s, took_s);
	for (uint32_t i = 0; i < discovery.n_jobs; i++)
		score->found += (double)discovery.jobs[i].job->n_pairs;
	for (uint32_t i = 0; i < layouts->n_jobs; i++) {
		double *bytes = sum_bytes(training, layouts->jobs[i], i);

		score_job(score, layouts->jobs[i], bytes, feed, &discovery);
		free(bytes);
	}
	discovery_fini(&discovery);
}

static void run_trial(struct score *score, const struct feed *feed, uint32_t gpus, uint64_t seed)
{
	struct random random = {random_mix(seed) + gpus};
	struct layouts_wish wish = {.gpus = gpus,
	                            .n_jobs = 2 + random_below(&random, 3),
	                            .scattered = random_below(&random, 2),
	                            .trees = true};
	struct training_settings model = {.background_per_s = BACKGROUND_PER_GPU * gpus,
	                                  .seed = random_next(&random)};
	struct taps_settings settings = feed->taps;
	struct layouts layouts;
	struct error error;

	if (!layouts_draw(&layouts, &wish, &random, &error)) {
		fprintf(stderr, "inference_bench: %s\n", error.text);
		exit(EXIT_FAILURE);
	}
	settings.seed = random_next(&random);

	struct heard *heard = must(heard_new(layouts.topology, HEARD_PAIRS_DEFAULT));
	struct taps *taps =
		must(taps_new(layouts.topology, &model, &settings,
	                      (struct taps_observer){.record = hear, .context = heard}));

	run_jobs(taps, &layouts, feed, &random);
	score_discovery(score, &layouts, taps_training(taps), feed, heard);
	taps_free(taps);
	heard_free(heard);
	layouts_fini(&layouts);
}

static double share(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

static void print_row(const struct feed *feed, const char *figure, double ours, double target)
{
	printf("{\"name\": \"inferred %s (%s, simulated)\", \"unit\": \"share\", \"ours\": %.4f, "
	       "\"peer\": %.2f, \"ratio\": %.4f}\n",
	       figure, feed->name, ours, target, ours / target);
}

/* Precision and recall are those of the worst size, lest the large ones hide the small. */
static bool run_feed(const struct feed *feed, uint32_t most_gpus, uint64_t seed)
{
	double precision = 1, recall = 1, roles = 0, nameable_roles = 0, n_sizes = 0, jobs = 0,
	       jobs_right = 0;

	for (uint32_t gpus = 64; gpus <= most_gpus; gpus *= 4) {
		struct score score = {0};

		for (uint32_t trial = 0; trial < CLAMP(2048 / gpus, 1, 8); trial++)
			run_trial(&score, feed, gpus, seed << 8 | trial);
		fprintf(stderr,
		        "%s, %u GPUs: %.0f pairs, precision %.4f, recall %.4f, roles %.3f, "
		        "jobs %.0f of %.0f, %.0f ms\n",
		        feed->name, gpus, score.wanted, share(score.found_true, score.found),
		        share(score.wanted_found, score.wanted),
		        share(score.roles_right, score.found_true), score.jobs_right, score.jobs,
		        score.slowest_s * 1e3);
		precision = MIN_OF(precision, share(score.found_true, score.found));
		recall = MIN_OF(recall, share(score.wanted_found, score.wanted));
		roles += share(score.roles_right, score.found_true);
		nameable_roles += share(score.roles_right, score.nameable);
		n_sizes++;
		jobs += score.jobs;
		jobs_right += score.jobs_right;
	}
	print_row(feed, "pairs, precision", precision, feed->target);
	print_row(feed, "pairs, recall", recall, feed->target);
	print_row(feed, "roles right", roles / n_sizes, 1);
	print_row(feed, "roles right, of dp, pp and ep pairs", nameable_roles / n_sizes, 1);
	print_row(feed, "job boundaries right", share(jobs_right, jobs), 1);
	return precision >= feed->target && recall >= feed->target;
}

int main(int argc, char **argv)
{
	size_t feed = argc == 4 ? strtoul(argv[1], NULL, 10) : ARRAY_SIZE(feeds);

	if (feed >= ARRAY_SIZE(feeds)) {
		fprintf(stderr, "usage: inference_bench 0|1|2 MOST_GPUS SEED\n");
		return 2;
	}

	unsigned long most_gpus = strtoul(argv[2], NULL, 10);

	return !run_feed(&feeds[feed], CLAMP(most_gpus, 64, 16384), strtoull(argv[3], NULL, 10));
}
