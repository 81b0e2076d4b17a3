/* faultline advise: what steering would do now. */
#include <stdio.h>

#include "cli/action_print.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/steering_print.h"

static void print_no_advice(const json_t *steering)
{
	if (!member_given(steering, "age_s"))
		puts("No advice yet: steering has only just started.");
	else if (member_count(steering, "active"))
		puts("No further advice. `faultline actions` shows what is in force.");
	else
		puts("No advice: steering sees nothing that it could improve.");
}

static int print_advice(json_t *answer)
{
	const json_t *steering = json_object_get(answer, "steering");
	const json_t *list = json_object_get(answer, "advice");
	int status = 0;

	steering_print(steering);
	if (!json_array_size(list))
		print_no_advice(steering);
	for (size_t i = 0; i < json_array_size(list) && !status; i++) {
		putchar('\n');
		status = action_print(json_array_get(list, i), steering);
	}
	return status;
}

static enum exit_status run_advise(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.route = "advice", .print = print_advice});
}

static const struct command_option options[] = {
	CLIENT_OPTIONS,
	{"limit", 0, "N", "List at most this many flows or routes of each (default 20)"},
	{0},
};

const struct command advise_command = {
	.name = "advise",
	.summary = "Show how to steer traffic around faults and collisions",
	.details =
		"Each action comes with its predicted gain, the capacity that would remain, and\n"
		"the guard that withholds it, if any. The command itself changes nothing.",
	.options = options,
	.run = run_advise,
};
