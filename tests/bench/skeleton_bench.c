/* Declared skeletons: the worked example's counts, the time to build, and the pairs saved. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "lab/layouts.h"

#define LARGE_GPUS 131072
#define BUILD_TARGET_S 2.0
#define SAVING_TARGET_PERCENT 95.0
#define SAVING_FROM_GPUS 4096

static struct error error;

static void require(bool holds)
{
	if (holds)
		return;
	fprintf(stderr, "skeleton_bench: %s\n", error.text);
	exit(1);
}

static void print_row(const char *name, const char *unit, double ours, double target, double ratio)
{
	printf("{\"name\": \"skeleton-%s\", \"unit\": \"%s\", \"ours\": %g, \"peer\": %g, "
	       "\"ratio\": %g}\n",
	       name, unit, ours, target, ratio);
}

/* A job on all the hosts of a layout of one job. */
static struct job *declare(const struct layouts *layouts, const char *parallel, const char *traffic)
{
	json_t *file = layouts->files[0];

	json_object_set_new(file, "parallel", json_loads(parallel, 0, NULL));
	json_object_set_new(file, "traffic", json_loads(traffic, 0, NULL));

	struct job *job = job_from_json(file, layouts->topology, &error);

	require(job);
	return job;
}

static bool count_example(struct random *random)
{
	static const struct {
		const char *name, *traffic;
		double pairs;
	} cases[] = {
		{"example", "{}", 320},
		{"example-tied", "{\"tied_embeddings\": true}", 384},
		{"example-trees", "{\"algorithms\": [\"ring\", \"tree\"]}", 544},
		{"example-both",
	         "{\"algorithms\": [\"ring\", \"tree\"], \"tied_embeddings\": true}", 608},
	};
	struct layouts layouts;
	bool exact = true;

	require(layouts_draw(&layouts, &(struct layouts_wish){.gpus = 128, .n_jobs = 1}, random,
	                     &error));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct job *job = declare(&layouts, "{\"tp\": 8, \"pp\": 4}", cases[i].traffic);
		double pairs = (double)job->n_pairs;

		print_row(cases[i].name, "pairs", pairs, cases[i].pairs, pairs / cases[i].pairs);
		exact &= pairs == cases[i].pairs;
		job_free(job);
	}
	layouts_fini(&layouts);
	return exact;
}

static bool time_build(const struct layouts *layouts, const char *name, const char *parallel)
{
	clock_t start = clock();
	struct job *job =
		declare(layouts, parallel,
	                "{\"algorithms\": [\"ring\", \"tree\"], \"tied_embeddings\": true}");
	double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;

	print_row(name, "CPU s", seconds, BUILD_TARGET_S, BUILD_TARGET_S / seconds);
	job_free(job);
	return seconds < BUILD_TARGET_S;
}

static bool time_builds(struct random *random)
{
	struct layouts layouts;

	require(layouts_draw(&layouts, &(struct layouts_wish){.gpus = LARGE_GPUS, .n_jobs = 1},
	                     random, &error));

	bool met = time_build(&layouts, "build-dense", "{\"tp\": 8, \"cp\": 2, \"pp\": 16}");

	met &= time_build(&layouts, "build-experts", "{\"pp\": 16, \"ep\": 64}");
	layouts_fini(&layouts);
	return met;
}

struct savings {
	double sum, worst;
	unsigned count, below;
};

static void note_saving(struct savings *savings, double pairs, double mesh)
{
	double saving = 100 * (1 - pairs / mesh);

	savings->sum += saving;
	savings->worst = savings->count++ ? MIN_OF(savings->worst, saving) : saving;
	savings->below += saving < SAVING_TARGET_PERCENT;
}

static void draw_savings(uint32_t gpus, struct random *random, struct savings *of_fabric,
                         struct savings *of_jobs)
{
	struct layouts_wish wish = {gpus, 1 + random_below(random, 4), .trees = true};
	struct layouts layouts;
	double pairs = 0, mesh = 0;
	uint32_t n_hosts = gpus / LAYOUTS_GPUS_PER_HOST;

	wish.scattered = random_below(random, 2);
	require(layouts_draw(&layouts, &wish, random, &error));
	for (uint32_t i = 0; i < layouts.n_jobs; i++) {
		pairs += (double)layouts.jobs[i]->n_pairs;
		mesh += (double)layouts.jobs[i]->n_ranks * (layouts.jobs[i]->n_hosts - 1);
	}
	layouts_fini(&layouts);
	note_saving(of_fabric, pairs, (double)gpus * (n_hosts - 1));
	note_saving(of_jobs, pairs, mesh);
}

static void print_savings(const char *mesh, uint32_t gpus, const struct savings *savings)
{
	printf("{\"name\": \"skeleton-saving-%u, against %s\", \"unit\": \"%% fewer pairs in the "
	       "worst layout\", \"ours\": %g, ",
	       gpus, mesh, savings->worst);
	if (gpus >= SAVING_FROM_GPUS)
		printf("\"peer\": %g, \"ratio\": %g, ", SAVING_TARGET_PERCENT,
		       savings->worst / SAVING_TARGET_PERCENT);
	else
		printf("\"peer\": null, \"ratio\": null, ");
	printf("\"mean\": %g, \"layouts\": %u, \"below_95\": %u}\n", savings->sum / savings->count,
	       savings->count, savings->below);
}

static bool measure_savings(uint32_t gpus, unsigned trials, struct random *random)
{
	struct savings of_fabric = {0}, of_jobs = {0};

	for (unsigned i = 0; i < trials; i++)
		draw_savings(gpus, random, &of_fabric, &of_jobs);
	print_savings("the fabric's mesh", gpus, &of_fabric);
	print_savings("each job's mesh", gpus, &of_jobs);
	return gpus < SAVING_FROM_GPUS || of_jobs.sum / trials >= SAVING_TARGET_PERCENT;
}

int main(void)
{
	const char *seed = getenv("FAULTLINE_BENCH_SEED");
	struct random random = {seed ? strtoull(seed, NULL, 10) : 1};
	bool met = count_example(&random);

	met &= time_builds(&random);
	for (uint32_t gpus = 64; gpus <= 16384; gpus *= 4)
		met &= measure_savings(gpus, getenv("FAULTLINE_BENCH_QUICK") ? 5 : 40, &random);
	return !met;
}
