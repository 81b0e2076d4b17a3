/* faultline actions and faultline action: steering's journal, and an operator's word on it. */
#include <stdio.h>

#include "cli/action_print.h"
#include "cli/commands.h"
#include "cli/remark.h"
#include "cli/steering_print.h"
#include "cli/table.h"

static void add_state(struct table *table, const json_t *action)
{
	const char *state = member_text(action, "state");

	if (member_flag(action, "stuck"))
		table_cell(table, "%s (stuck)", state);
	else if (member_given(action, "ending"))
		table_cell(table, "%s (%s)", state, member_text(action, "ending"));
	else if (member_given(action, "withheld"))
		table_cell(table, "%s (withheld)", state);
	else
		table_cell(table, "%s%s", state,
		           member_flag(action, "quarantined") ? " (quarantine)" : "");
}

static int print_actions(json_t *answer)
{
	struct table *table =
		table_new(">ID\tPROPOSED\tSTATE\t>PREDICTED\t>MEASURED\tOUTCOME\tACTION");
	const json_t *action;
	size_t i;

	steering_print(json_object_get(answer, "steering"));
	json_array_foreach(json_object_get(answer, "actions"), i, action) {
		table_cell(table, "%lld", member_count(action, "id"));
		table_cell(table, "%s", member_text(action, "proposed_at"));
		add_state(table, action);
		client_add_percent(table, action, "predicted_gain");
		client_add_percent(table, action, "measured_gain");
		table_cell(table, "%s%s", action_outcome_text(action),
		           member_flag(action, "false_intervention") ? " (false)" : "");
		table_cell(table, "%s", member_text(action, "summary"));
	}
	return client_print_list(table, answer, "actions");
}

static enum exit_status run_actions(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.route = "actions", .print = print_actions});
}

static const struct command_option list_options[] = {
	CLIENT_OPTIONS,
	{"state", 0, "current|all|false", "Not ended (the default), all, or false interventions"},
	{"fault", 0, "ID", "Only those for this fault"},
	CLIENT_PAGE_OPTIONS,
	{0},
};

const struct command actions_command = {
	.name = "actions",
	.summary = "List the steering actions in the journal, the latest first",
	.details = "Gains are shares of the transfers' time. A false intervention did not help.",
	.options = list_options,
	.run = run_actions,
};

/* An action alone does not tell whether anything will carry it out, so steering is asked too. */
static enum exit_status show(const struct invocation *invocation, const json_t *action,
                             bool in_full)
{
	json_t *steering = NULL;
	enum exit_status status = client_run(
		invocation,
		&(struct query){.route = "steering", .options_in_body = true, .answer = &steering});

	if (!in_full)
		client_say("Action %lld is now %s: %s", member_count(action, "id"),
		           member_text(action, "state"), member_text(action, "summary"));
	else if (action_print(action, steering))
		status = command_fail(EXIT_FAILED, "out of memory");
	if (!in_full && member_is(action, "state", "queued") && member_given(action, "withheld"))
		client_say("Warning: it is withheld for now. %s.",
		           member_text(json_object_get(action, "withheld"), "why"));
	if (steering && !member_is(action, "state", "ended"))
		steering_print_warnings(steering);
	json_decref(steering);
	return status;
}

/* Reads the action or, with a ruling such as "/undo", changes it. */
static enum exit_status ask(const struct invocation *invocation, const char *ruling)
{
	json_t *action = NULL;
	struct query query = {.route = "actions/",
	                      .operand = invocation->operands[0],
	                      .suffix = ruling,
	                      .answer = command_value(invocation, "json") ? NULL : &action};
	enum exit_status status =
		ruling ? remark_post(invocation, query,
	                             json_pack("{ss}", "by", remark_author(invocation)))
		       : client_run(invocation, &query);

	if (action)
		status = show(invocation, action, !ruling);
	json_decref(action);
	return status;
}

static enum exit_status run_show(const struct invocation *invocation)
{
	return ask(invocation, NULL);
}

static const struct command_option show_options[] = {
	CLIENT_OPTIONS,
	{"limit", 0, "N", "List at most this many flows or routes (default 20)"},
	{0},
};

const struct command action_show_command = {
	.name = "action show",
	.operands = "ID",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Show an action, with its flows or routes and its outcome",
	.options = show_options,
	.run = run_show,
};

static const struct command_option ruling_options[] = {CLIENT_OPTIONS, REMARK_BY_OPTION, {0}};

static enum exit_status run_approve(const struct invocation *invocation)
{
	return ask(invocation, "/approve");
}

const struct command action_approve_command = {
	.name = "action approve",
	.operands = "ID",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Let a recommended action be carried out",
	.details = "`faultline apply` gets it as soon as no guard withholds it.",
	.options = ruling_options,
	.run = run_approve,
};

static enum exit_status run_undo(const struct invocation *invocation)
{
	return ask(invocation, "/undo");
}

const struct command action_undo_command = {
	.name = "action undo",
	.operands = "ID",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Take an action back, or decline one that waits",
	.details = "It works while steering is stopped, too. The action is not proposed again for\n"
		   "the same fault until steering.memory_s has passed.",
	.options = ruling_options,
	.run = run_undo,
};

static enum exit_status run_repaired(const struct invocation *invocation)
{
	return ask(invocation, "/repaired");
}

const struct command action_repaired_command = {
	.name = "action repaired",
	.operands = "ID",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "End the quarantine of a place that kept failing",
	.details = "The place returns to service once probes have proved the repair.",
	.options = ruling_options,
	.run = run_repaired,
};
