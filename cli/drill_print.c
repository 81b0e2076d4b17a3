#include "cli/drill_print.h"

#include <errno.h>
#include <math.h>

#include "cli/client.h"
#include "cli/table.h"
#include "lab/drill/goodput.h"
#include "localizer/report/reporter.h"

void drill_print_opening(const struct drill *drill, const struct venue *venue)
{
	printf("Drilling in the %s: each mishap lasts %.0f s, and is followed for %.0f s "
	       "more.%s\n\n",
	       venue->name, (double)drill->plan.mishap_ns / NS_PER_S,
	       (double)drill->plan.recovery_ns / NS_PER_S,
	       venue->simulated ? " All figures are simulated." : "");
	fflush(stdout);
}

void drill_print_trial(const json_t *trial)
{
	const json_t *after = json_object_get(trial, "after_s");
	char acted[64] = "no action";

	if (json_is_number(json_object_get(after, "acted")))
		snprintf(acted, sizeof(acted), "acted after %.1f s", member_real(after, "acted"));
	client_say("Epoch %lld, %s, %s: %.1f%%, %s", member_count(trial, "epoch"),
	           member_text(trial, "mishap"), member_text(trial, "place"),
	           100 * member_real(trial, "goodput"), acted);
	fflush(stdout);
}

static const char *verdict_of(const json_t *row)
{
	if (member_count(row, "false_interventions"))
		return "FAIL: a false intervention";
	if (member_count(row, "left_drained"))
		return "FAIL: left drained";
	return json_is_true(json_object_get(row, "passed")) ? "pass" : "FAIL: too little goodput";
}

static void add_row(struct table *table, const json_t *row)
{
	table_cell(table, "%s", member_text(row, "mishap"));
	table_cell(table, "%.1f%%", 100 * member_real(row, "goodput"));
	table_cell(table, "%.1f%%", 100 * member_real(row, "worst_job"));
	/* Adding 0 turns a negative zero positive. */
	for (unsigned part = 0; part < LOSS_PARTS; part++)
		table_cell(table, "%.2f",
		           round(100 * member_real(json_object_get(row, "lost_s"),
		                                   loss_part_names[part])) /
		                           100 +
		                   0.0);
	table_cell(table, "%lld", member_count(row, "actions"));
	table_cell(table, "%s", verdict_of(row));
}

static int print_table(const json_t *report)
{
	struct table *table =
		table_new("MISHAP\t>GOODPUT\t>WORST JOB\t>DETECT\t>LOCATE\t>CONVERGE\t"
	                  ">DEGRADED\t>REPAIR\t>ACTIONS\tVERDICT");
	const json_t *row, *total = json_object_get(report, "total");
	size_t i;

	json_array_foreach(json_object_get(report, "mishaps"), i, row)
		add_row(table, row);
	putchar('\n');

	int status = table_print(table, stdout);

	table_free(table);
	printf("\nDETECT to REPAIR are the seconds of training that each GPU lost in a trial, on "
	       "average.\n"
	       "%s: %.1f%% of the goodput was preserved over %lld steps.\n",
	       json_is_true(json_object_get(report, "passed")) ? "Passed" : "Failed",
	       100 * member_real(total, "goodput"), member_count(total, "steps"));
	return status;
}

int drill_print(const json_t *report, bool as_json)
{
	if (!as_json)
		return print_table(report);
	if (json_dumpf(report, stdout, REPORT_DUMP_FLAGS))
		return -ENOMEM;
	putchar('\n');
	return 0;
}
