/* faultline job show. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/steps.h"

static int print_job(json_t *report)
{
	client_say("Job %s, version %lld, %s", member_text(report, "job"),
	           member_count(report, "version"), member_text(report, "origin"));
	return steps_print(report);
}

static enum exit_status run_show(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.route = "iterations",
	                                              .job = invocation->operands[0],
	                                              .print = print_job});
}

const struct command job_show_command = {
	.name = "job show",
	.operands = "JOB",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Draw a running job's training steps, by its name or Slurm id",
	.options = (const struct command_option[]){CLIENT_OPTIONS,
                                                   {"limit", 0, "N",
                                                    "Draw the latest N steps (default 30)"},
                                                   {0}},
	.run = run_show,
};
