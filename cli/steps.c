#include "cli/steps.h"

#include <math.h>
#include <string.h>

#include "cli/client.h"
#include "cli/table.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define BAR_COLUMNS 40
/* One long stall must not flatten all the other bars. */
#define BAR_BASELINES_MAX 2.5
#define STRAGGLERS_SHOWN 8

static void print_pace(const json_t *report)
{
	const char *state = member_text(report, "state"), *cause = member_text(report, "cause");
	double recent_ms = member_real(report, "recent_ms");
	char line[256] = "";

	if (strcmp(state, "unknown") == 0) {
		client_say("No steps found yet. That takes six steps of mirrored or sampled RDMA "
		           "traffic;");
		client_say("`faultline flows --host HOST` shows whether any arrives.");
		return;
	}
	text_append(line, sizeof(line), "State: %s since %s", state, member_text(report, "since"));
	if (strcmp(cause, "unknown") != 0)
		text_append(line, sizeof(line), ", because of %s",
		            strcmp(cause, "network") == 0 ? "its transfers" : "its GPUs or hosts");
	client_say("%s", line);
	if (recent_ms > 0)
		client_say("Steps: %.1f ms lately, %.1f ms when healthy; %.1f s lost to slow "
		           "transfers and stalls",
		           recent_ms, member_real(report, "baseline_ms"),
		           member_real(report, "lost_s"));
	if (strcmp(member_text(report, "source"), "samples") == 0)
		client_say(
			"These are estimates from samples. Single steps and causes need mirrors.");
}

static void add_figure(struct table *table, const json_t *object, const char *key)
{
	double value = member_real(object, key);

	if (value > 0)
		table_cell(table, "%.*f", value < 10 ? 3 : 1, value);
	else
		table_cell(table, "-");
}

static void add_bar(struct table *table, const json_t *step, double full_ms)
{
	long length = lround(BAR_COLUMNS * member_real(step, "step_ms") / full_ms);
	long exposed = lround(BAR_COLUMNS * member_real(step, "exposed_ms") / full_ms);
	char bar[BAR_COLUMNS + 2] = "";

	for (long i = 0; i < CLAMP(length, 1, BAR_COLUMNS); i++)
		bar[i] = i < MIN_OF(length, BAR_COLUMNS) - exposed ? '=' : '#';
	if (length > BAR_COLUMNS)
		bar[BAR_COLUMNS] = '>';
	table_cell(table, "%s", bar);
}

static double full_scale_ms(const json_t *report)
{
	double longest_ms = 1e-6, baseline_ms = member_real(report, "baseline_ms");
	json_t *step;
	size_t i;

	json_array_foreach(json_object_get(report, "steps"), i, step)
		longest_ms = fmax(longest_ms, member_real(step, "step_ms"));
	return baseline_ms > 0 ? fmin(longest_ms, BAR_BASELINES_MAX * baseline_ms) : longest_ms;
}

static int print_bars(const json_t *report)
{
	struct table *table =
		table_new(">STEP\t>MS\t>EXPOSED\t>GB/S\tTIME (# EXPOSED COMMUNICATION)\tNOTE");
	double full_ms = full_scale_ms(report);
	json_t *step;
	size_t i;

	json_array_foreach(json_object_get(report, "steps"), i, step) {
		const char *kind = member_text(step, "kind");

		table_cell(table, "%lld", member_count(step, "number"));
		add_figure(table, step, "step_ms");
		add_figure(table, step, "exposed_ms");
		add_figure(table, step, "bus_gb_per_s");
		add_bar(table, step, full_ms);
		table_cell(table, "%s", strcmp(kind, "normal") == 0 ? "" : kind);
	}

	int result = table_print(table, stdout);

	table_free(table);
	return result;
}

static void print_quantiles(const json_t *summary, const char *key, const char *title)
{
	const json_t *ms = json_object_get(summary, key);

	if (member_real(ms, "p50") > 0)
		client_say("%-16s p50 %.3f ms, p99 %.3f ms", title, member_real(ms, "p50"),
		           member_real(ms, "p99"));
}

static void print_summary(const json_t *summary)
{
	const json_t *bus = json_object_get(summary, "bus_gb_per_s");

	print_quantiles(summary, "step_ms", "Step time:");
	print_quantiles(summary, "start_gap_ms", "Start to start:");
	print_quantiles(summary, "exposed_ms", "Exposed:");
	if (member_real(bus, "p50") > 0)
		client_say("%-16s p50 %.1f GB/s, from %.1f to %.1f",
		           "Bus bandwidth:", member_real(bus, "p50"), member_real(bus, "min"),
		           member_real(bus, "max"));
	if (json_is_number(json_object_get(summary, "ecn_share")))
		client_say("%-16s %.1f%% of packets",
		           "ECN marks:", 100 * member_real(summary, "ecn_share"));
	client_say("%-16s %s", "Converged:",
	           json_is_true(json_object_get(summary, "converged")) ? "yes" : "no");
}

static void print_findings(const json_t *report)
{
	const json_t *stragglers = json_object_get(report, "stragglers");
	long long more = (long long)json_array_size(stragglers) +
	                 member_count(report, "stragglers_omitted") - STRAGGLERS_SHOWN;
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(report, "findings"), i, item)
		client_say("- %s.", member_text(item, "text"));
	for (i = 0; i < STRAGGLERS_SHOWN && (item = json_array_get(stragglers, i)); i++) {
		char rank[32] = "";

		if (json_is_integer(json_object_get(item, "rank")))
			text_append(rank, sizeof(rank), " (rank %lld)", member_count(item, "rank"));
		client_say("- Straggler: %s%s began to send %.1f ms after its peers, and was late "
		           "in the last %lld steps.",
		           member_text(item, "nic"), rank, member_real(item, "late_ms"),
		           member_count(item, "steps"));
	}
	if (more > 0)
		client_say("- %lld more stragglers.", more);
}

int steps_print(json_t *report)
{
	int result = 0;

	if (json_object_get(report, "state"))
		print_pace(report);
	if (json_array_size(json_object_get(report, "steps"))) {
		putchar('\n');
		result = print_bars(report);
		putchar('\n');
		print_summary(json_object_get(report, "summary"));
	}
	print_findings(report);
	return result;
}
