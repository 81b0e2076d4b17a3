/* faultline link: one link's past. */
#include <stdio.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/fault_list.h"
#include "cli/table.h"

static int print_link(json_t *answer)
{
	struct table *table = table_new("FROM\tUNTIL\tSTATE\t>FAULT");
	json_t *spells = json_object_get(answer, "spells"), *spell;
	size_t i;

	client_say("Link %s to %s", member_text(answer, "port"), member_text(answer, "peer"));
	putchar('\n');
	json_array_foreach(spells, i, spell) {
		table_cell(table, "%s", member_text(spell, "from"));
		table_cell(table, "%s", member_text(spell, "until"));
		table_cell(table, "%s", member_text(spell, "state"));
		if (member_count(spell, "fault"))
			table_cell(table, "%lld", member_count(spell, "fault"));
		else
			table_cell(table, "-");
	}

	int status = json_array_size(spells) ? table_print(table, stdout) : 0;

	table_free(table);
	puts(json_array_size(spells) ? "" : "No states are recorded.");
	return status ? status : fault_list_print(answer);
}

static enum exit_status run_link(const struct invocation *invocation)
{
	json_t *parameters =
		json_pack("{so}", "port", json_string_nocheck(invocation->operands[0]));
	enum exit_status status = client_run(invocation, &(struct query){.route = "links/history",
	                                                                 .parameters = parameters,
	                                                                 .print = print_link});

	json_decref(parameters);
	return status;
}

static const struct command_option link_options[] = {
	CLIENT_OPTIONS,
	FAULT_TIME_OPTIONS,
	{"limit", 0, "N", "List at most this many states, and as many faults"},
	{0},
};

const struct command link_command = {
	.name = "link",
	.operands = "DEVICE:PORT",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Show a link's states over time, and its cable's past faults",
	.details = "The states are those of the direction that leaves the port.",
	.options = link_options,
	.run = run_link,
};
