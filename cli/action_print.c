#include "cli/action_print.h"

#include <stdio.h>

#include "cli/client.h"
#include "cli/table.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define LABEL "  %-10s "
#define HOPS_TEXT_SIZE 2048

static const char *unit_of_capacity(const json_t *action)
{
	if (member_is(action, "kind", "drain"))
		return "uplinks";
	return member_is(action, "kind", "exclude") ? "hosts" : "cables";
}

static void print_forecast(const json_t *action)
{
	const json_t *capacity = json_object_get(action, "capacity");

	printf(LABEL "%.1f%% of %s time predicted", "Gain",
	       100 * member_real(action, "predicted_gain"),
	       member_is(action, "kind", "move") ? "the job's" : "transfer");
	if (member_given(action, "measured_gain"))
		printf(", %.1f%% measured", 100 * member_real(action, "measured_gain"));
	putchar('\n');
	if (member_count(capacity, "total"))
		printf(LABEL "%lld of %lld %s remain with it (%.0f%%)\n", "Capacity",
		       member_count(capacity, "remaining"), member_count(capacity, "total"),
		       unit_of_capacity(action), 100 * member_real(capacity, "share"));
}

static void print_jobs(const json_t *jobs)
{
	const json_t *job;
	size_t i;

	json_array_foreach(jobs, i, job) {
		const char *label = i ? "" : "Jobs", *name = member_text(job, "name");

		if (!member_given(job, "name"))
			client_say(LABEL "flows of no known step", label);
		else if (!member_given(job, "step_s"))
			client_say(LABEL "%s", label, name);
		else
			client_say(LABEL "%s: saves at most %.1f%% of its step of %.3f s", label,
			           name, 100 * member_real(job, "step_gain"),
			           member_real(job, "step_s"));
	}
}

const char *action_outcome_text(const json_t *action)
{
	if (member_is(action, "state", "ended") && member_is(action, "outcome", "pending"))
		return "not judged";
	return member_text(action, "outcome");
}

static void print_course(const json_t *action)
{
	static const char *const rows[][2] = {{"Proposed", "proposed_at"},
	                                      {"Applied", "applied_at"},
	                                      {"Ended", "ended_at"},
	                                      {"Ending", "ending"},
	                                      {"Note", "message"}};
	const json_t *hook = json_object_get(action, "hook");

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (member_given(action, rows[i][1]))
			client_say(LABEL "%s", rows[i][0], member_text(action, rows[i][1]));
	if (member_given(action, "outcome"))
		client_say(LABEL "%s%s", "Outcome", action_outcome_text(action),
		           member_flag(action, "false_intervention") ? ", a false intervention"
		                                                     : "");
	if (member_given(hook, "running"))
		client_say(LABEL "has the order to %s, and must report by %s", "Hook",
		           member_text(hook, "running"), member_text(hook, "deadline"));
	if (member_flag(action, "stuck"))
		printf(LABEL "the hook has failed %lld times in a row\n", "Stuck",
		       member_count(action, "failures"));
}

static void add_port(struct table *table, const json_t *flow, const char *key)
{
	if (member_given(flow, key))
		table_cell(table, "%lld", member_count(flow, key));
	else
		table_cell(table, "-");
}

static int print_flows(const json_t *action)
{
	const json_t *flows = json_object_get(action, "flows"), *flow;
	struct table *table =
		table_new("  FROM\tTO\t>SPORT\t>DPORT\t>MBIT/S\t>NEW SPORT\tNEW PATH");
	size_t i;

	json_array_foreach(flows, i, flow) {
		const json_t *path = json_object_get(flow, "path");

		table_cell(table, "  %s", member_text(flow, "src"));
		table_cell(table, "%s", member_text(flow, "dst"));
		add_port(table, flow, "sport");
		add_port(table, flow, "dport");
		table_cell(table, "%.1f", 8e-6 * member_real(flow, "bytes_per_s"));
		add_port(table, flow, "new_sport");
		if (json_array_size(path))
			client_add_joined(table, path, " > ");
		else
			table_cell(table, "left to routing");
	}
	return client_print_some(table, json_array_size(flows), member_count(action, "flows_total"),
	                         "flows");
}

static const char *describe_hops(const json_t *hops, char text[HOPS_TEXT_SIZE])
{
	const json_t *hop;
	size_t i;

	text[0] = '\0';
	json_array_foreach(hops, i, hop) {
		text_append(text, HOPS_TEXT_SIZE, "%s%s=%lld", i ? " " : "",
		            member_text(hop, "port"), member_count(hop, "weight"));
	}
	return text[0] ? text : "none";
}

static int print_routes(const json_t *action)
{
	const json_t *routes = json_object_get(action, "routes"), *route;
	struct table *table = table_new("  SWITCH\tTOWARDS\tNEXT HOP=WEIGHT");
	char hops[HOPS_TEXT_SIZE];
	size_t i;

	json_array_foreach(routes, i, route) {
		table_cell(table, "  %s", member_text(route, "switch"));
		table_cell(table, "%s", member_text(route, "to"));
		table_cell(table, "%s", describe_hops(json_object_get(route, "next_hops"), hops));
	}
	return client_print_some(table, json_array_size(routes),
	                         member_count(action, "routes_total"), "routes");
}

/* NULL for a guard that no command lifts. */
static const char *cure_of(const json_t *withheld)
{
	static const char *const cures[][2] = {
		{"stopped", "`faultline steering resume` lets steering act again"},
		{"stuck", "`faultline actions` shows the one that is stuck"},
		{"too-many", "`faultline actions` shows those in force"},
		{"tried", "`faultline actions --state all` shows how it ended"},
		{"hold-down", "`faultline steering status --wait` waits for the hold-down"},
		{"kind", "Do it by hand, or add its kind to steering.kinds"}};

	for (size_t i = 0; i < ARRAY_SIZE(cures); i++)
		if (member_is(withheld, "guard", cures[i][0]))
			return cures[i][1];
	return NULL;
}

static void print_next_for_advice(const json_t *action, const json_t *steering)
{
	const char *cure = cure_of(json_object_get(action, "withheld"));

	if (cure)
		printf(LABEL "%s\n", "Next", cure);
	else if (!member_given(action, "withheld") && member_is(steering, "stage", "observe"))
		printf(LABEL "Do it by hand, or set steering.stage to \"recommend\" and reload\n",
		       "Next");
	else if (member_given(action, "fault"))
		printf(LABEL "`faultline fault %lld` shows the evidence\n", "Next",
		       member_count(action, "fault"));
}

static void print_next(const json_t *action, const json_t *steering)
{
	long long id = member_count(action, "id");

	if (member_is(action, "state", "ended"))
		return;
	if (!id || member_given(action, "withheld"))
		print_next_for_advice(action, steering);
	else if (member_flag(action, "stuck"))
		printf(LABEL "Mend the hook; `faultline action undo %lld` then undoes it at once\n",
		       "Next", id);
	else if (member_is(action, "state", "recommended"))
		printf(LABEL "`faultline action approve %lld`, or `faultline action undo %lld` to "
		             "decline\n",
		       "Next", id, id);
	else if (member_is(action, "state", "in-force") && member_flag(action, "quarantined"))
		printf(LABEL "`faultline action repaired %lld` once it has been repaired\n", "Next",
		       id);
	else if (member_is(action, "state", "queued") || member_is(action, "state", "in-force"))
		printf(LABEL "Nothing; `faultline action undo %lld` takes it back\n", "Next", id);
}

int action_print(const json_t *action, const json_t *steering)
{
	const json_t *withheld = json_object_get(action, "withheld");

	if (member_given(action, "id"))
		client_say("Action %lld, %s: %s", member_count(action, "id"),
		           member_text(action, "state"), member_text(action, "summary"));
	else
		client_say("Advice: %s", member_text(action, "summary"));
	print_forecast(action);
	print_jobs(json_object_get(action, "jobs"));
	if (member_given(action, "withheld") && !member_is(action, "state", "ended"))
		client_say(LABEL "%s (%s)", "Withheld", member_text(withheld, "why"),
		           member_text(withheld, "guard"));
	print_course(action);
	print_next(action, steering);

	int status = print_flows(action);

	return status ? status : print_routes(action);
}
