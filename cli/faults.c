/* faultline faults, fault and paths: the verdicts and the probes behind them. */
#include <stdio.h>
#include <string.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/fault_list.h"
#include "cli/fault_watch.h"
#include "cli/table.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define RANKS_NAMED 32
#define NICS_NAMED 8
#define LINE_SIZE 2048

static enum exit_status run_faults(const struct invocation *invocation)
{
	if (command_value(invocation, "watch"))
		return fault_watch(invocation);
	return client_run(invocation,
	                  &(struct query){.route = "faults", .print = fault_list_print});
}

static const struct command_option faults_options[] = {
	CLIENT_OPTIONS,
	{"state", 0, "STATE", "open (the default), closed, or all (the default with a time)"},
	FAULT_TIME_OPTIONS,
	{"device", 0, "NAME", "Only those of a switch or a host, or of its cables"},
	{"port", 0, "DEVICE:PORT", "Only those of the cable at a port"},
	{"job", 0, "JOB", "Only those that hurt a job, by its name or scheduler's id"},
	{"kind", 0, "KIND", "Only those of one kind, such as blackhole"},
	{"watch", 0, NULL, "List the open faults, then print each change as it comes"},
	{"before", 0, "ID", "Only those with a lower id: the next page"},
	{"sort", 0, "ORDER", "cost (the default for open faults) or latest"},
	CLIENT_PAGE_OPTIONS,
	{0},
};

const struct command faults_command = {
	.name = "faults",
	.summary = "List the open faults, the costliest first",
	.details = "GPU-hours are measured from step times, estimated (~) or unknown (?).",
	.options = faults_options,
	.run = run_faults,
};

static void print_components(const char *title, const json_t *components)
{
	json_t *component;
	size_t i;

	json_array_foreach(components, i, component) {
		if (json_object_get(component, "name"))
			client_say("%-11s %s %s", i ? "" : title, member_text(component, "type"),
			           member_text(component, "name"));
		else
			client_say("%-11s link %s to %s%s", i ? "" : title,
			           member_text(component, "from"), member_text(component, "to"),
			           json_object_get(component, "both_directions")
			                   ? ", both directions"
			                   : "");
	}
}

static void print_toll(const json_t *job)
{
	const json_t *cost = json_object_get(job, "cost"),
		     *silent = json_object_get(job, "first_silent_pair");

	if (json_is_number(json_object_get(cost, "gpu_hours")))
		client_say("%-13s %.2f GPU-hours, %s%s", "", member_real(cost, "gpu_hours"),
		           strcmp(member_text(cost, "basis"), "measured") == 0
		                   ? "measured"
		                   : "estimated as if it had stalled",
		           json_is_true(json_object_get(cost, "shared"))
		                   ? "; other faults bear the rest"
		                   : "");
	if (silent)
		client_say("%-13s %s to %s went silent first", "", member_text(silent, "src"),
		           member_text(silent, "dst"));
	if (json_is_string(json_object_get(job, "valid_until")))
		client_say("%-13s until it ended or moved at %s", "",
		           member_text(job, "valid_until"));
}

static void print_job(const char *title, const json_t *job)
{
	json_t *ranks = json_object_get(job, "ranks"), *nics = json_object_get(job, "nics");
	json_t *groups = json_object_get(job, "groups");
	size_t count = json_array_size(ranks);
	char listed[LINE_SIZE] = "";

	for (size_t i = 0; i < count && i < RANKS_NAMED; i++)
		text_append(listed, sizeof(listed), "%s%lld", i ? ", " : "",
		            json_integer_value(json_array_get(ranks, i)));
	if (count > RANKS_NAMED)
		text_append(listed, sizeof(listed), " and %zu more", count - RANKS_NAMED);
	for (size_t i = 0; !count && i < MIN_OF(json_array_size(nics), NICS_NAMED); i++)
		text_append(listed, sizeof(listed), "%s%s", i ? ", " : "",
		            json_string_value(json_array_get(nics, i)));
	if (!count && member_count(job, "nic_count") > NICS_NAMED)
		text_append(listed, sizeof(listed), " and %lld more",
		            member_count(job, "nic_count") - NICS_NAMED);
	for (size_t i = 0; i < json_array_size(groups); i++)
		if (strcmp(json_string_value(json_array_get(groups, i)), "any") != 0)
			text_append(listed, sizeof(listed), " [%s]",
			            json_string_value(json_array_get(groups, i)));
	client_say("%-11s %s (%s): %s %s", title, member_text(job, "name"),
	           member_text(job, "relation"), count ? "ranks" : "NICs", listed);
	print_toll(job);
}

static void add_fate(struct table *table, const json_t *hop)
{
	char fate[64];

	snprintf(fate, sizeof(fate), "%s", member_text(hop, "fate"));
	for (char *dash = strchr(fate, '-'); dash; dash = strchr(dash, '-'))
		*dash = ' ';
	if (member_count(hop, "links") == 1)
		table_cell(table, "%s", fate);
	else if (member_count(hop, "links"))
		table_cell(table, "%s (one of %lld links)", fate, member_count(hop, "links"));
	else
		table_cell(table, "%s (by an unknown way)", fate);
}

static int print_example(const json_t *path)
{
	struct table *table = table_new(">HOP\tLEG\tFROM\tTO\tFATE");
	json_t *hop;
	size_t i;

	putchar('\n');
	client_say("A %s %s probe (source port %lld, DSCP %lld, %lld bytes):",
	           member_text(path, "reason"), member_text(path, "pattern"),
	           member_count(path, "sport"), member_count(path, "dscp"),
	           member_count(path, "bytes"));
	json_array_foreach(json_object_get(path, "hops"), i, hop) {
		table_cell(table, "%zu", i + 1);
		table_cell(table, "%s", member_text(hop, "leg"));
		table_cell(table, "%s", member_text(hop, "from"));
		table_cell(table, "%s", member_text(hop, "to"));
		add_fate(table, hop);
	}

	int status = table_print(table, stdout);

	table_free(table);
	return status;
}

static void print_notes(const json_t *fault)
{
	const json_t *ack = json_object_get(fault, "acknowledged");
	const json_t *silence = json_object_get(fault, "silenced");

	if (json_is_object(ack))
		client_say("Acked       %s by %s%s%s", member_text(ack, "at"),
		           member_text(ack, "by"), member_text(ack, "note")[0] ? ": " : "",
		           member_text(ack, "note"));
	if (json_is_object(silence))
		client_say("Silenced    until %s by silence %lld%s%s",
		           member_text(silence, "until"), member_count(silence, "id"),
		           member_text(silence, "reason")[0] ? ": " : "",
		           member_text(silence, "reason"));
}

static int print_fault(json_t *fault)
{
	json_t *example = json_object_get(fault, "example"), *member;
	size_t i;

	client_say("Fault %lld (%s, %s): %s", member_count(fault, "id"), member_text(fault, "kind"),
	           member_text(fault, "state"), member_text(fault, "summary"));
	putchar('\n');
	client_say("Next step   %s.", member_text(fault, "next_step"));
	print_components("Suspects", json_object_get(fault, "suspects"));
	print_components("Unseen", json_object_get(fault, "unseen"));
	json_array_foreach(json_object_get(fault, "jobs"), i, member)
		print_job(i ? "" : "Jobs", member);
	client_say("Confidence  %.6g%%", 100 * member_real(fault, "confidence"));
	client_say("First seen  %s", member_text(fault, "first_seen"));
	client_say("Located     %s", member_text(fault, "located_at"));
	if (json_is_string(json_object_get(fault, "closed_at")))
		client_say("Closed      %s (%s)", member_text(fault, "closed_at"),
		           member_text(fault, "closed_reason"));
	print_notes(fault);
	json_array_foreach(json_object_get(fault, "evidence"), i, member)
		client_say("%-11s %s", i ? "" : "Evidence", json_string_value(member));
	return json_is_object(example) ? print_example(example) : 0;
}

static enum exit_status run_fault(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.route = "faults/",
	                                              .operand = invocation->operands[0],
	                                              .print = print_fault});
}

const struct command fault_command = {
	.name = "fault",
	.operands = "ID",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Show a fault's evidence, and a lost probe hop by hop",
	.options = (const struct command_option[]){CLIENT_OPTIONS, {0}},
	.run = run_fault,
};

static void add_route(struct table *table, const json_t *hops)
{
	char route[4 * LINE_SIZE] = "";
	const char *arrow = "";
	json_t *hop;
	size_t i;

	json_array_foreach(hops, i, hop) {
		text_append(route, sizeof(route), "%s%s%s%s", arrow,
		            member_count(hop, "links") ? "" : "... > ", member_text(hop, "to"),
		            strcmp(member_text(hop, "fate"), "unknown") == 0 ? "?" : "");
		arrow = " > ";
	}
	table_cell(table, "%s", route);
}

static int print_paths(json_t *answer)
{
	struct table *table = table_new("SENT\tREASON\tPATTERN\t>SPORT\tARRIVES AT");
	json_t *path;
	size_t i;

	json_array_foreach(json_object_get(answer, "paths"), i, path) {
		table_cell(table, "%s", member_text(path, "sent_at"));
		table_cell(table, "%s", member_text(path, "reason"));
		table_cell(table, "%s", member_text(path, "pattern"));
		table_cell(table, "%lld", member_count(path, "sport"));
		add_route(table, json_object_get(path, "hops"));
	}
	return client_print_list(table, answer, "paths");
}

static enum exit_status run_paths(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.route = "paths", .print = print_paths});
}

static const struct command_option paths_options[] = {
	CLIENT_OPTIONS,
	{"reason", 0, "REASON", "Only new, changed, lost, recovered, slow, looped or strayed ones"},
	CLIENT_PAGE_OPTIONS,
	{0},
};

const struct command paths_command = {
	.name = "paths",
	.summary = "List the latest new, changed and lost probe paths",
	.details = "A '?' marks the hops of a lost probe that no copy proves.",
	.options = paths_options,
	.run = run_paths,
};
