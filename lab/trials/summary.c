#include "lab/trials/summary.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* What a fault that was never found counts as, in seconds or in allowances. */
#define NEVER 999.0

static int add_timing(struct timings *timings, double value)
{
	if (timings->count == timings->room) {
		double *grown =
			reallocarray(timings->values, 2 * timings->room + 64, sizeof(double));

		if (!grown)
			return -ENOMEM;
		timings->values = grown;
		timings->room = 2 * timings->room + 64;
	}
	timings->values[timings->count++] = value;
	return 0;
}

static void add_hits(struct hits *sum, const struct hits *hits)
{
	sum->claimed += hits->claimed;
	sum->right += hits->right;
	sum->injected += hits->injected;
	sum->found += hits->found;
}

static void add_bins(struct summary *summary, const struct score *score)
{
	for (unsigned i = 0; i < CONFIDENCE_BINS; i++) {
		summary->bins[i].candidates += score->bins[i].candidates;
		summary->bins[i].right += score->bins[i].right;
		summary->bins[i].confidence += score->bins[i].confidence;
	}
}

static int add_finding(struct summary *summary, const char *name, const struct finding *finding)
{
	struct case_summary *by_case = summary->by_case;
	double took_s = finding->found ? finding->took_s : NEVER;

	while (strcmp(draw_case_name(by_case - summary->by_case), name) != 0)
		by_case++;
	by_case->injected++;
	by_case->found += finding->found;
	by_case->timed += finding->timed;
	by_case->late += finding_is_late(finding);
	for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
		if (strcmp(fault_kind_name(kind), finding->truth.kind) == 0)
			add_hits(&summary->by_kind[kind],
			         &(struct hits){.injected = 1, .found = finding->found});
	if (!finding->timed)
		return 0;
	if (finding->truth.total)
		return add_timing(&summary->total_s, took_s);
	return add_timing(&summary->share_of_allowed,
	                  finding->found ? took_s / finding->allowed_s : NEVER);
}

int summary_add(struct summary *summary, const struct trial *trial, const struct score *score)
{
	summary->n_trials++;
	summary->n_with_telemetry += scenario_export_period_ns(trial->scenario) > 0;
	summary->n_provisional += score->n_provisional;
	for (unsigned i = 0; i < score->n_findings; i++)
		if (add_finding(summary, trial->cases[i], &score->findings[i]))
			return -ENOMEM;
	for (unsigned i = 0; i < score->n_claims; i++)
		add_hits(&summary->by_kind[score->claims[i].kind],
		         &(struct hits){.claimed = 1, .right = score->claims[i].right});
	for (enum baseline baseline = 0; baseline < BASELINES; baseline++)
		add_hits(&summary->baselines[baseline], &score->baselines[baseline]);
	add_bins(summary, score);
	summary->worst_burst_share =
		fmax(summary->worst_burst_share,
	             (double)score->burst_probes / (double)score->steady_probes);
	return 0;
}

void summary_add_healthy(struct summary *summary, bool large, const struct score *score)
{
	summary->healthy_hours[large] += score->simulated_s / 3600;
	summary->healthy_accusations += score->n_claims;
	add_bins(summary, score);
}

void summary_fini(struct summary *summary)
{
	free(summary->total_s.values);
	free(summary->share_of_allowed.values);
}

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double quantile(struct timings *timings, double share)
{
	if (timings->count == 0)
		return 0;
	qsort(timings->values, timings->count, sizeof(double), compare_doubles);
	return timings->values[(size_t)ceil(share * (double)timings->count) - 1];
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 100;
}

static void print_hits(FILE *out, const char *name, const struct hits *hits)
{
	fprintf(out, "%-28s %8lu %8lu %9.2f%% %7.2f%%\n", name, hits->injected, hits->claimed,
	        percent(hits->right, hits->claimed), percent(hits->found, hits->injected));
}

static struct hits print_kinds(const struct summary *summary, FILE *out)
{
	struct hits all = {0};

	fprintf(out, "%-28s %8s %8s %10s %8s\n", "KIND", "INJECTED", "CLAIMED", "PRECISION",
	        "RECALL");
	for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
		add_hits(&all, &summary->by_kind[kind]);
		if (summary->by_kind[kind].injected || summary->by_kind[kind].claimed)
			print_hits(out, fault_kind_name(kind), &summary->by_kind[kind]);
	}
	print_hits(out, "all", &all);
	print_hits(out, "baseline: after last copy", &summary->baselines[BASELINE_LAST_COPY]);
	print_hits(out, "baseline: 007 voting", &summary->baselines[BASELINE_VOTING]);
	return all;
}

static void print_cases(const struct summary *summary, FILE *out)
{
	fprintf(out, "\n%-28s %8s %8s %10s\n", "CASE", "INJECTED", "MISSED", "IN TIME");
	for (unsigned i = 0; draw_case_name(i); i++) {
		const struct case_summary *by_case = &summary->by_case[i];

		if (by_case->injected)
			fprintf(out, "%-28s %8lu %8lu %9.2f%%\n", draw_case_name(i),
			        by_case->injected, by_case->injected - by_case->found,
			        percent(by_case->timed - by_case->late, by_case->timed));
	}
}

/* Returns the expected calibration error, in percent. */
static double print_calibration(const struct summary *summary, FILE *out)
{
	uint64_t candidates = 0;
	double error = 0;

	fprintf(out, "\n%-17s %19s %10s\n", "MEAN CONFIDENCE", "CANDIDATES", "RIGHT");
	for (const struct confidence_bin *bin = summary->bins;
	     bin < summary->bins + CONFIDENCE_BINS; bin++) {
		if (bin->candidates)
			fprintf(out, "%14.2f%% %21lu %9.2f%%\n",
			        100 * bin->confidence / (double)bin->candidates, bin->candidates,
			        percent(bin->right, bin->candidates));
		candidates += bin->candidates;
		error += fabs(bin->confidence - (double)bin->right);
	}
	return 100 * error / fmax((double)candidates, 1);
}

static void print_row(FILE *out, const char *name, const char *unit, double ours, double peer,
                      double ratio)
{
	fprintf(out,
	        "{\"name\": \"accuracy.%s\", \"unit\": \"%s\", \"ours\": %.5g, \"peer\": %.5g, "
	        "\"ratio\": %.4g}\n",
	        name, unit, ours, peer, ratio);
}

static void print_beside_baselines(const struct summary *summary, const struct hits *all, FILE *out)
{
	double precision = 0, recall = 0;

	for (const struct hits *hits = summary->baselines; hits < summary->baselines + BASELINES;
	     hits++) {
		precision = fmax(precision, percent(hits->right, hits->claimed));
		recall = fmax(recall, percent(hits->found, hits->injected));
	}
	print_row(out, "precision", "%, simulated; peer: the better baseline",
	          percent(all->right, all->claimed), precision,
	          percent(all->right, all->claimed) / fmax(precision, 1));
	print_row(out, "recall", "%, simulated; peer: the better baseline",
	          percent(all->found, all->injected), recall,
	          percent(all->found, all->injected) / fmax(recall, 1));
}

static double lower_figure(const struct hits *hits)
{
	return fmin(percent(hits->right, hits->claimed), percent(hits->found, hits->injected));
}

static void print_beside_targets(const struct summary *summary, const struct hits *all, FILE *out)
{
	const char *unit = "% precision or recall, the lower, simulated; peer: the target";
	double worst = 100;

	for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
		worst = fmin(worst, lower_figure(&summary->by_kind[kind]));
	print_row(out, "overall", unit, lower_figure(all), 99.5, lower_figure(all) / 99.5);
	print_row(out, "worst-kind", unit, worst, 97, worst / 97);
}

void summary_print(struct summary *summary, FILE *tables, FILE *rows)
{
	struct hits all = print_kinds(summary, tables);
	double blackhole_s = quantile(&summary->total_s, 0.99);
	double others = quantile(&summary->share_of_allowed, 0.95);

	print_cases(summary, tables);

	double error = print_calibration(summary, tables);

	fprintf(tables,
	        "\n%u simulated trials. Calibration error: %.2f%%. Bursts added at most %.0f%% to "
	        "a trial's probes.\n"
	        "Total black holes: median %.3f s, p99 %.3f s. Other faults: median %.2f and p95 "
	        "%.2f of 2 s + 12/(p r).\n"
	        "Healthy: %u accusations in %.2f h at 64 NICs and %.2f h at 1,024.\n",
	        summary->n_trials, error, 100 * summary->worst_burst_share,
	        quantile(&summary->total_s, 0.5), blackhole_s,
	        quantile(&summary->share_of_allowed, 0.5), others, summary->healthy_accusations,
	        summary->healthy_hours[0], summary->healthy_hours[1]);
	fprintf(tables,
	        "%u trials had telemetry. %u faults were provisional, until counters came and "
	        "their cause took them over.\n",
	        summary->n_with_telemetry, summary->n_provisional);
	print_beside_baselines(summary, &all, rows);
	print_beside_targets(summary, &all, rows);
	if (summary->total_s.count)
		print_row(rows, "blackhole", "s (p99), simulated; peer: the target", blackhole_s, 1,
		          1 / blackhole_s);
	if (summary->share_of_allowed.count)
		print_row(rows, "others",
		          "share of 2 s + 12/(p r) (p95), simulated; peer: the target", others, 1,
		          1 / fmax(others, 1e-3));
	print_row(rows, "bursts", "share of the steady probes, simulated; peer: the target",
	          summary->worst_burst_share, 1, 1 / fmax(summary->worst_burst_share, 1e-3));
	print_row(rows, "healthy", "accusations, simulated; peer: the target",
	          summary->healthy_accusations, 0, 1.0 / (1 + summary->healthy_accusations));
}
