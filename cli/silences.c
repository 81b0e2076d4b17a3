/* faultline ack and faultline silence: what an operator says of faults. */
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/remark.h"
#include "cli/table.h"
#include "common/base/moment.h"
#include "common/service/clock.h"
#include "localizer/report/reporter.h"

static int print_acknowledged(json_t *fault)
{
	client_say("Fault %lld is acknowledged by %s: %s", member_count(fault, "id"),
	           member_text(json_object_get(fault, "acknowledged"), "by"),
	           member_text(fault, "summary"));
	return 0;
}

static enum exit_status run_ack(const struct invocation *invocation)
{
	const char *note = command_value(invocation, "note");

	return remark_post(
		invocation,
		(struct query){.route = "faults/",
	                       .operand = invocation->operands[0],
	                       .suffix = "/ack",
	                       .print = print_acknowledged},
		json_pack("{ss ss}", "by", remark_author(invocation), "note", note ? note : ""));
}

const struct command ack_command = {
	.name = "ack",
	.operands = "ID",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Say that someone is working on a fault",
	.details =
		"A later acknowledgement replaces it. The fault stays open until it is repaired.",
	.options = (const struct command_option[]){CLIENT_OPTIONS,
                                                   REMARK_BY_OPTION,
                                                   {"note", 0, "TEXT", "What is being done"},
                                                   {0}},
	.run = run_ack,
};

static const char *scope_of(const json_t *silence)
{
	if (json_is_true(json_object_get(silence, "all")))
		return "everything";
	return member_text(silence,
	                   json_is_string(json_object_get(silence, "port")) ? "port" : "device");
}

static int print_added(json_t *silence)
{
	client_say("Silence %lld covers %s until %s.", member_count(silence, "id"),
	           scope_of(silence), member_text(silence, "until"));
	return 0;
}

/* A duration is written as an age is. Returns 0 if the text is none. */
static uint64_t read_seconds(const char *text)
{
	uint64_t now_ns = clock_to_unix_ns(clock_now_ns()), then_ns;

	if (!text || !text[0] || text[0] == '-' || !strchr("smhd", text[strlen(text) - 1]) ||
	    moment_parse(text, MOMENT_UTC, now_ns, &then_ns))
		return 0;
	return elapsed_ns(now_ns, then_ns) / NS_PER_S;
}

static enum exit_status run_silence_add(const struct invocation *invocation)
{
	const char *device = command_value(invocation, "device");
	const char *port = command_value(invocation, "port");
	const char *reason = command_value(invocation, "reason");
	uint64_t seconds = read_seconds(command_value(invocation, "for"));

	if (!!device + !!port + !!command_value(invocation, "all") != 1)
		return command_fail(EXIT_USAGE, "give just one of --device, --port and --all");
	if (!seconds)
		return command_fail(EXIT_USAGE,
		                    "say how long with --for, such as 90s, 30m, 2h or 1d");

	json_t *body = json_pack("{sI ss ss}", "duration_s", (json_int_t)seconds, "by",
	                         remark_author(invocation), "reason", reason ? reason : "");

	if (device || port)
		body = report_set(body, device ? "device" : "port",
		                  json_string(device ? device : port));
	else
		body = report_set(body, "all", json_true());
	return remark_post(invocation, (struct query){.route = "silences", .print = print_added},
	                   body);
}

static const struct command_option add_options[] = {
	CLIENT_OPTIONS,
	{"device", 0, "NAME", "A switch or a host, with its cables"},
	{"port", 0, "DEVICE:PORT", "The cable at a port, in both directions"},
	{"all", 0, NULL, "Everything"},
	{"for", 0, "DURATION", "How long, such as 30m, 2h or 1d"},
	{"reason", 0, "TEXT", "Why"},
	REMARK_BY_OPTION,
	{0},
};

const struct command silence_add_command = {
	.name = "silence add",
	.summary = "Keep faults from paging during maintenance",
	.details = "They are still located and recorded, and are marked as silenced.",
	.options = add_options,
	.run = run_silence_add,
};

static int print_silences(json_t *answer)
{
	struct table *table = table_new(">ID\tCOVERS\tUNTIL\tBY\tREASON");
	json_t *silence;
	size_t i;

	json_array_foreach(json_object_get(answer, "silences"), i, silence) {
		table_cell(table, "%lld", member_count(silence, "id"));
		table_cell(table, "%s", scope_of(silence));
		table_cell(table, "%s", member_text(silence, "until"));
		table_cell(table, "%s", member_text(silence, "by"));
		table_cell(table, "%s", member_text(silence, "reason"));
	}
	return client_print_list(table, answer, "silences");
}

static enum exit_status run_silence_list(const struct invocation *invocation)
{
	return client_run(invocation,
	                  &(struct query){.route = "silences", .print = print_silences});
}

const struct command silence_list_command = {
	.name = "silence list",
	.summary = "List the silences in force",
	.options = (const struct command_option[]){CLIENT_OPTIONS, CLIENT_PAGE_OPTIONS, {0}},
	.run = run_silence_list,
};

static int print_removed(json_t *answer)
{
	printf("Removed silence %lld.\n", member_count(answer, "removed"));
	return 0;
}

static enum exit_status run_silence_remove(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.method = "DELETE",
	                                              .route = "silences/",
	                                              .operand = invocation->operands[0],
	                                              .print = print_removed});
}

const struct command silence_remove_command = {
	.name = "silence remove",
	.operands = "ID",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "End a silence early",
	.options = (const struct command_option[]){CLIENT_OPTIONS, {0}},
	.run = run_silence_remove,
};
