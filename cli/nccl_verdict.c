#include "cli/nccl_verdict.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "localizer/report/step_report.h"

/* Below this, latency and not bandwidth decides the time. */
#define BANDWIDTH_BYTES_MIN (1U << 20)
#define COLLAPSE_SHARE 0.5
#define STEPS_LISTED 30
#define FINDINGS_MAX 100

struct trial {
	const struct acceptance_limits *limits;
	json_t *findings, *sizes;
	struct series *series;
	bool iterated;
	double best_bus; /* among the smaller sizes of the same variant */
	uint64_t best_bytes;
};

/* The rows of one size and variant, in the order of the log. */
struct cycles {
	const struct nccl_row **rows;
	uint32_t count;
	bool is_largest;
};

/* Over the stretches of a long run: the best median time, and the worst of the rest. */
struct figures {
	double p50_us, p99_us, bus;
	bool collapsed;
};

__attribute__((format(printf, 3, 4))) static void find(struct trial *trial, const char *kind,
                                                       const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (json_array_size(trial->findings) < FINDINGS_MAX)
		json_array_append_new(trial->findings, json_pack("{ss so}", "kind", kind, "summary",
		                                                 json_vsprintf(format, arguments)));
	va_end(arguments);
}

/* A row is one step, and the slower of its halves counts. */
static struct step step_of(const struct nccl_row *row)
{
	const struct nccl_measurement *half =
		&row->halves[row->halves[1].time_us > row->halves[0].time_us];
	uint64_t took_ns = (uint64_t)(half->time_us * NS_PER_US) + (half->time_us < 1);

	return (struct step){.duration_ns = took_ns,
	                     .bytes = row->bytes,
	                     .bus_bytes_per_s = half->bus_gbytes_per_s * 1e9};
}

/* A series keeps only its latest steps, so a longer run is judged each time that it has turned
 * over. */
static struct figures measure(struct series *series, struct cycles cycles)
{
	struct figures figures = {.p50_us = INFINITY, .bus = INFINITY};

	*series = (struct series){.source = SERIES_NCCL_TESTS};
	for (uint32_t i = 1; i <= cycles.count; i++) {
		struct step step = step_of(cycles.rows[i - 1]);

		series_add(series, &step);
		if (i % SERIES_STEPS_MAX && i < cycles.count)
			continue;
		series_judge(series);
		figures.p50_us = MIN_OF(figures.p50_us, series->summary.duration.p50 / NS_PER_US);
		figures.p99_us = MAX_OF(figures.p99_us, series->summary.duration.p99 / NS_PER_US);
		figures.bus = MIN_OF(figures.bus, series->summary.bus_p50 / 1e9);
		figures.collapsed |= series->summary.collapsed;
	}
	return figures;
}

static void judge_cycles(struct trial *trial, uint64_t bytes, struct figures figures)
{
	trial->iterated = true;
	if (figures.p99_us > trial->limits->p99_ratio * figures.p50_us)
		find(trial, "p99",
		     "at %" PRIu64 " bytes p99 is %.2f times the median, and may be %g", bytes,
		     figures.p99_us / figures.p50_us, trial->limits->p99_ratio);
	if (!trial->series->summary.converged)
		find(trial, "convergence",
		     "at %" PRIu64 " bytes the last cycles have not settled on a healthy time",
		     bytes);
}

static void judge_limits(struct trial *trial, struct cycles cycles, struct figures figures)
{
	const struct acceptance_limits *limits = trial->limits;
	uint64_t bytes = cycles.rows[0]->bytes;

	if (cycles.count < limits->cycles)
		find(trial, "cycles", "%" PRIu64 " bytes ran in %u cycles, not %u", bytes,
		     cycles.count, limits->cycles);
	if (cycles.is_largest && limits->p99_us && figures.p99_us > limits->p99_us)
		find(trial, "p99", "at %" PRIu64 " bytes p99 is %.1f us, and may be %g", bytes,
		     figures.p99_us, limits->p99_us);
	if (cycles.is_largest && figures.bus < limits->bus_gbytes_per_s)
		find(trial, "bandwidth",
		     "at %" PRIu64 " bytes the bus bandwidth is %.2f GB/s, not %g", bytes,
		     figures.bus, limits->bus_gbytes_per_s);
}

/* Larger messages should be no slower, and neither should later ones. */
static void judge_collapse(struct trial *trial, struct cycles cycles, struct figures figures)
{
	uint64_t bytes = cycles.rows[0]->bytes;

	if (bytes < BANDWIDTH_BYTES_MIN)
		return;
	if (figures.collapsed)
		find(trial, "collapse",
		     "at %" PRIu64 " bytes the bus bandwidth fell to under half during the run",
		     bytes);
	if (figures.bus < COLLAPSE_SHARE * trial->best_bus)
		find(trial, "collapse",
		     "the bus bandwidth collapses from %.2f GB/s at %" PRIu64
		     " bytes to %.2f at %" PRIu64,
		     trial->best_bus, trial->best_bytes, figures.bus, bytes);
	if (figures.bus > trial->best_bus) {
		trial->best_bus = figures.bus;
		trial->best_bytes = bytes;
	}
}

static void judge_size(struct trial *trial, struct cycles cycles)
{
	const struct nccl_row *row = cycles.rows[0];
	struct figures figures = measure(trial->series, cycles);
	bool iterated = cycles.count >= ACCEPTANCE_CYCLES_MIN;

	if (iterated)
		judge_cycles(trial, row->bytes, figures);
	judge_limits(trial, cycles, figures);
	judge_collapse(trial, cycles, figures);
	if (cycles.is_largest)
		trial->best_bus = 0;
	json_array_append_new(trial->sizes,
	                      json_pack("{sI ss sI sf sf sf so*}", "bytes", (json_int_t)row->bytes,
	                                "variant", row->variant, "cycles", (json_int_t)cycles.count,
	                                "p50_us", figures.p50_us, "p99_us", figures.p99_us, "busbw",
	                                figures.bus, "iterations",
	                                iterated ? report_series(&(struct reporter){0},
	                                                         trial->series, NULL, STEPS_LISTED)
	                                         : NULL));
}

static int by_size(const void *left, const void *right)
{
	const struct nccl_row *a = *(const struct nccl_row *const *)left;
	const struct nccl_row *b = *(const struct nccl_row *const *)right;
	int order = strcmp(a->variant, b->variant);

	if (order || a->bytes != b->bytes)
		return order ? order : (a->bytes > b->bytes) - (a->bytes < b->bytes);
	return (a > b) - (a < b);
}

static bool judge_sizes(struct trial *trial, const struct nccl_run *run)
{
	const struct nccl_row **rows =
		(const struct nccl_row **)calloc(run->n_rows + 1, sizeof(struct nccl_row *));

	if (!rows)
		return false;
	for (uint32_t i = 0; i < run->n_rows; i++)
		rows[i] = &run->rows[i];
	qsort((void *)rows, run->n_rows, sizeof(struct nccl_row *), by_size);
	for (uint32_t first = 0, end = 1; first < run->n_rows; end++) {
		bool is_largest =
			end == run->n_rows || strcmp(rows[end]->variant, rows[first]->variant) != 0;

		if (is_largest || rows[end]->bytes != rows[first]->bytes) {
			judge_size(trial, (struct cycles){&rows[first], end - first, is_largest});
			first = end;
		}
	}
	free((void *)rows);
	return true;
}

static void judge_ending(struct trial *trial, const struct nccl_run *run)
{
	if (run->failure[0])
		find(trial, "aborted", "the run aborted: %s", run->failure);
	else if (!run->finished)
		find(trial, "unfinished",
		     "the log stops before the run's end: it hung or was killed");
	else if (!run->n_rows)
		find(trial, "empty", "the run has no row that can be read");
	if (run->wrong_values)
		find(trial, "wrong-values", "the collective computed wrong values");
}

static json_t *judge_run(const struct nccl_run *run, const struct acceptance_limits *limits,
                         struct series *series)
{
	struct trial trial = {.limits = limits,
	                      .findings = json_array(),
	                      .sizes = json_array(),
	                      .series = series};

	judge_ending(&trial, run);

	bool judged = judge_sizes(&trial, run);

	return json_pack("{ss sI sI sI sb sb sb sI so so}", "collective",
	                 run->collective[0] ? run->collective : "nccl-tests", "line",
	                 (json_int_t)run->line, "ranks", (json_int_t)run->n_ranks, "hosts",
	                 (json_int_t)run->n_hosts, "passed",
	                 judged && !json_array_size(trial.findings), "printed_ok", run->printed_ok,
	                 "iterated", trial.iterated, "unread_rows", (json_int_t)run->unread_rows,
	                 "findings", trial.findings, "sizes", trial.sizes);
}

json_t *nccl_verdict(const struct nccl_log *log, const struct acceptance_limits *limits)
{
	struct series *series = malloc(sizeof(*series));
	json_t *runs = series ? json_array() : NULL;
	bool passed = true;

	for (uint32_t i = 0; runs && i < log->n_runs; i++) {
		json_t *run = judge_run(&log->runs[i], limits, series);

		passed &= json_is_true(json_object_get(run, "passed"));
		if (json_array_append_new(runs, run))
			passed = false;
	}
	free(series);
	return json_pack("{sb so}", "passed", passed, "runs", runs);
}
