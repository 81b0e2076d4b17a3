/* faultline congestion: of the fabric, of one link, or of the paths between two NICs. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/congestion_print.h"
#include "cli/profile_print.h"

static enum exit_status run_congestion(const struct invocation *invocation)
{
	static const struct query queries[] = {
		{.route = "congestion", .print = congestion_print},
		{.route = "congestion/link", .print = profile_print_link},
		{.route = "congestion/paths", .print = profile_print_paths}};
	static const char *const names[][2] = {{NULL}, {"port"}, {"src", "dst"}};
	size_t count = invocation->n_operands;
	struct query query = queries[count];

	if (count == 1 && command_value(invocation, "limit"))
		return command_fail(EXIT_USAGE, "--limit does not go with a single port");
	query.parameters = json_object();
	for (size_t i = 0; i < count; i++)
		json_object_set_new(query.parameters, names[count][i],
		                    json_string_nocheck(invocation->operands[i]));

	enum exit_status status = client_run(invocation, &query);

	json_decref(query.parameters);
	return status;
}

static const struct command_option options[] = {
	CLIENT_OPTIONS,
	{"limit", 0, "N", "List at most this many of each kind (default 20)"},
	{0},
};

const struct command congestion_command = {
	.name = "congestion",
	.operands = "[DEVICE:PORT | SRC DST]",
	.max_operands = 2,
	.summary = "Show where and when flows compete for links",
	.details =
		"Alone: when in its step each job sends, the collisions, and uneven switches.\n"
		"With a port: the profile of the link that leaves it, and its next busy and idle\n"
		"windows. With two NICs: the paths between them, those with the most room first.",
	.options = options,
	.run = run_congestion,
};
