/*
 * Steering beside plain ECMP and an ideal placement. All simulated but the planning time.
 * usage: steering_bench [STUDY [RUNS]]; with RUNS, each run's figures go to standard error.
 */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "lab/drill/casting.h"
#include "localizer/report/reporter.h"
#include "tests/bench/steering_studies.h"

#define RUNS_MAX 1000
#define THREADS 2
#define TARGET 0.95
/* No job's step may be longer than this, as a multiple of that under ECMP. */
#define STARVED 1.05

void study_fail(const char *message)
{
	fprintf(stderr, "steering_bench: %s\n", message);
	_Exit(1);
}

struct scenario *study_scenario(const char *fabric, uint32_t probe_rate,
                                const struct casting_wish *wish, uint64_t seed)
{
	json_t *file = json_pack("{so so*}", "fabric", json_loads(fabric, 0, NULL), "prober",
	                         probe_rate ? json_pack("{si}", "rate", probe_rate) : NULL);
	struct error error = {"out of memory"};
	struct scenario *scenario = file ? scenario_from_json(file, ".", &error) : NULL;

	json_decref(file);
	if (!scenario ||
	    casting_add_jobs(scenario, wish, &(struct random){random_mix(seed)}, &error))
		study_fail(error.text);
	return scenario;
}

const char *study_full_fabric(uint64_t seed)
{
	static const char *const fabrics[] = {"{\"pods\":1,\"leaves\":64,\"spines\":16,\"cores\":0,"
	                                      "\"parallel\":1,\"hosts\":16,\"rails\":8}",
	                                      "{\"pods\":1,\"leaves\":32,\"spines\":16,\"cores\":0,"
	                                      "\"parallel\":2,\"hosts\":32,\"rails\":1}",
	                                      "{\"pods\":8,\"leaves\":16,\"spines\":8,\"cores\":16,"
	                                      "\"parallel\":1,\"hosts\":8,\"rails\":8}"};

	return fabrics[seed % ARRAY_SIZE(fabrics)];
}

struct results {
	study *run;
	uint64_t first_seed;
	unsigned count;
	atomic_uint next;
	double figures[RUNS_MAX][STUDY_FIGURES];
};

struct spread {
	double mean, least, most, sum;
};

static struct spread spread_of(const struct results *results, unsigned figure)
{
	struct spread spread = {0, INFINITY, -INFINITY, 0};

	for (unsigned i = 0; i < results->count; i++) {
		spread.sum += results->figures[i][figure];
		spread.least = fmin(spread.least, results->figures[i][figure]);
		spread.most = fmax(spread.most, results->figures[i][figure]);
	}
	spread.mean = spread.sum / results->count;
	return spread;
}

static double mean_of(const struct results *results, unsigned figure)
{
	return spread_of(results, figure).mean;
}

static double median_of(const struct results *results, unsigned figure)
{
	double median = INFINITY;

	for (unsigned i = 0; i < results->count; i++) {
		unsigned below = 0;

		for (unsigned j = 0; j < results->count; j++)
			below += results->figures[j][figure] <= results->figures[i][figure];
		if (2 * below >= results->count)
			median = fmin(median, results->figures[i][figure]);
	}
	return median;
}

/* Takes the details. */
static void print_row(const struct results *results, const char *name, const char *unit,
                      double ours, double peer, double ratio, json_t *details)
{
	json_t *row =
		json_pack("{ss ss sf sf sf si sb}", "name", name, "unit", unit, "ours", ours,
	                  "peer", peer, "ratio", ratio, "runs", results->count, "simulated", true);

	if (json_object_update_new(row, details))
		study_fail("a figure is no number");
	json_dumpf(row, stdout, JSON_REAL_PRECISION(4));
	putchar('\n');
	fflush(stdout);
	json_decref(row);
}

static bool report_rings(const struct results *results)
{
	struct spread placed = spread_of(results, PLACED_BANDWIDTH);
	double ecmp = mean_of(results, ECMP_BANDWIDTH), step = mean_of(results, PLACED_STEP);
	double ecmp_step = mean_of(results, ECMP_STEP);

	print_row(results, "steering", "rings' bandwidth; peer: an ideal placement", placed.mean, 1,
	          placed.mean,
	          json_pack("{sf sf sf}", "worst_run", placed.least, "ecmp", ecmp, "actions",
	                    mean_of(results, PLACED_ACTIONS)));
	print_row(results, "steering.rings.ecmp", "share of the ideal bandwidth; peer: ECMP",
	          placed.mean, ecmp, placed.mean / ecmp, json_object());
	print_row(results, "steering.rings.step", "step time over the ideal's; peer: ECMP", step,
	          ecmp_step, ecmp_step / step,
	          json_pack("{sf}", "shorter_by", 1 - step / ecmp_step));
	return placed.mean >= TARGET;
}

static bool report_all_to_all(const struct results *results)
{
	struct spread placed = spread_of(results, PLACED_BANDWIDTH);
	double ecmp = mean_of(results, ECMP_BANDWIDTH);

	print_row(results, "steering.all-to-all",
	          "share of what 95% of the links allow; peer: ECMP", placed.mean, ecmp,
	          placed.mean / ecmp,
	          json_pack("{sf sf sf sf}", "worst_run", placed.least, "weights_alone",
	                    mean_of(results, WEIGHTED_BANDWIDTH), "step_shorter_by",
	                    1 - mean_of(results, PLACED_STEP), "actions",
	                    mean_of(results, PLACED_ACTIONS)));
	return placed.mean >= TARGET;
}

static bool report_poor_telemetry(const struct results *results)
{
	double placed = mean_of(results, PLACED_BANDWIDTH), ecmp = mean_of(results, ECMP_BANDWIDTH);
	double unsteady = spread_of(results, UNSTEADY).sum,
	       slowest = spread_of(results, SLOWEST_JOB).most;
	json_t *by_fault = json_array();

	for (unsigned fault = 0; fault < 4; fault++) {
		double sum = 0, count = 0;

		for (unsigned i = 0; i < results->count; i++) {
			count += (results->first_seed + i) % 4 == fault;
			sum += (results->first_seed + i) % 4 == fault
			               ? results->figures[i][PLACED_BANDWIDTH]
			               : 0;
		}
		json_array_append_new(by_fault, count > 0 ? json_real(sum / count) : json_null());
	}
	print_row(results, "steering.poor-telemetry", "share of the ideal bandwidth; peer: ECMP",
	          placed, ecmp, placed / ecmp,
	          json_pack("{so sf sf sf sf}", "late_restamped_lost_unseen", by_fault,
	                    "unsteady_runs", unsteady, "most_actions",
	                    spread_of(results, PLACED_ACTIONS).most, "oscillating_flows",
	                    spread_of(results, RETURNS).sum, "slowest_job_over_ecmp", slowest));
	return unsteady == 0 && spread_of(results, RETURNS).sum == 0 && slowest <= STARVED;
}

static bool report_balanced(const struct results *results)
{
	double orders = spread_of(results, NEEDLESS_ORDERS).sum;

	print_row(results, "steering.balanced", "actions on a balanced fabric; peer: the target",
	          orders, 0, 1 / (1 + orders), json_object());
	return orders == 0;
}

/* Returns what the job that was hit kept, which is what the target is held against. */
static double report_loss(const struct results *results, const char *name)
{
	struct spread kept = spread_of(results, KEPT_GOODPUT),
		      worst = spread_of(results, KEPT_BY_WORST_JOB);
	struct spread acted = spread_of(results, SECONDS_TO_ACT);
	double unsteered = mean_of(results, UNSTEERED_GOODPUT);

	print_row(results, name, "goodput over a minute; peer: ECMP", kept.mean, unsteered,
	          kept.mean / unsteered,
	          json_pack("{sf sf sf sf sf sf sf}", "worst_run", kept.least, "job_hit",
	                    worst.mean, "job_hit_worst_run", worst.least, "acted_after_s",
	                    acted.mean, "acted_after_s_worst", acted.most, "link_probes_per_s",
	                    median_of(results, LINK_PROBE_RATE), "false_interventions",
	                    spread_of(results, FALSE_INTERVENTIONS).sum));
	return worst.mean;
}

static bool report_heavy_loss(const struct results *results)
{
	return report_loss(results, "steering.loss.20-50") >= TARGET;
}

static bool report_black_hole(const struct results *results)
{
	return report_loss(results, "steering.loss.60-100") >= TARGET;
}

static bool report_quick_retry(const struct results *results)
{
	return report_loss(results, "steering.loss.60-100.retry-1s") >= TARGET;
}

static bool report_light_loss(const struct results *results)
{
	report_loss(results, "steering.loss.1");
	return true;
}

static bool report_planning(const struct results *results)
{
	struct spread seconds = spread_of(results, PLAN_SECONDS);
	double flows = spread_of(results, PLAN_FLOWS).least,
	       pins = spread_of(results, PLAN_PINS).least;

	print_row(
		results, "steering.plan", "s of CPU for the slowest plan; peer: the target",
		seconds.most, 1, 1 / seconds.most,
		json_pack("{sf sf sf}", "fastest_s", seconds.least, "flows", flows, "pins", pins));
	return seconds.most < 1 && flows >= 100000 && pins > 0;
}

static const struct entry {
	const char *name;
	study *run;
	bool (*report)(const struct results *results);
	unsigned runs, quick_runs, threads;
} entries[] = {
	{"rings", study_rings, report_rings, 100, 12, THREADS},
	{"all-to-all", study_all_to_all, report_all_to_all, 100, 2, THREADS},
	{"heavy-loss", study_heavy_loss, report_heavy_loss, 100, 2, THREADS},
	{"black-hole", study_black_hole, report_black_hole, 100, 2, THREADS},
	{"quick-retry", study_quick_retry, report_quick_retry, 24, 2, THREADS},
	{"light-loss", study_light_loss, report_light_loss, 100, 2, THREADS},
	{"poor-telemetry", study_poor_telemetry, report_poor_telemetry, 100, 8, THREADS},
	{"balanced", study_balanced, report_balanced, 100, 2, THREADS},
	{"planning", study_planning, report_planning, 4, 2, 1},
};

static void *work(void *context)
{
	struct results *results = context;

	for (unsigned i; (i = results->next++) < results->count;)
		results->run(results->first_seed + i, results->figures[i]);
	return NULL;
}

static bool conduct(const struct entry *entry, uint64_t seed, unsigned runs, bool verbose)
{
	static struct results results;
	pthread_t threads[THREADS];

	results = (struct results){.run = entry->run, .first_seed = seed * RUNS_MAX, .count = runs};
	for (unsigned i = 0; i < entry->threads; i++)
		if (pthread_create(&threads[i], NULL, work, &results))
			study_fail("cannot start a thread");
	for (unsigned i = 0; i < entry->threads; i++)
		pthread_join(threads[i], NULL);
	for (unsigned i = 0; verbose && i < runs; i++) {
		fprintf(stderr, "%u:", i);
		for (unsigned figure = 0; figure < STUDY_FIGURES; figure++)
			fprintf(stderr, " %.3f", results.figures[i][figure]);
		fputc('\n', stderr);
	}
	return entry->report(&results);
}

int main(int argc, char **argv)
{
	const char *seed_text = getenv("FAULTLINE_BENCH_SEED");
	uint64_t seed = 1, runs = 0;
	bool met = true, found = false;

	if ((seed_text && text_to_uint(seed_text, 0, UINT32_MAX, &seed)) ||
	    (argc > 2 && text_to_uint(argv[2], 1, RUNS_MAX, &runs)))
		study_fail("the seed or the number of runs is out of range");
	for (const struct entry *entry = entries; entry < entries + ARRAY_SIZE(entries); entry++) {
		unsigned usual = getenv("FAULTLINE_BENCH_QUICK") ? entry->quick_runs : entry->runs;

		if (argc > 1 && strcmp(argv[1], entry->name) != 0)
			continue;
		found = true;
		if (!conduct(entry, seed, runs ? runs : usual, runs)) {
			fprintf(stderr, "steering_bench: %s missed its target\n", entry->name);
			met = false;
		}
	}
	if (!found)
		study_fail("there is no such study");
	return !met;
}
