/* faultline job end and job versions. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/table.h"

static int print_ended(json_t *job)
{
	client_say("Job %s ended at %s.", member_text(job, "name"),
	           member_text(job, "valid_until"));
	return 0;
}

static enum exit_status run_end(const struct invocation *invocation)
{
	json_t *body = json_pack("{ss}", "job", invocation->operands[0]);

	if (!body)
		return command_fail(EXIT_USAGE, "a job's name must be UTF-8");

	enum exit_status status = client_run(
		invocation,
		&(struct query){.route = "jobs/end", .body = body, .print = print_ended});

	json_decref(body);
	return status;
}

const struct command job_end_command = {
	.name = "job end",
	.operands = "JOB",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Say that a job has ended, by its name or Slurm id",
	.details = "Later faults no longer list it. Those of its time do, and `faultline explain` "
		   "still\nanswers for it.",
	.options = (const struct command_option[]){CLIENT_OPTIONS, {0}},
	.run = run_end,
};

static int print_versions(json_t *answer)
{
	struct table *table =
		table_new("NAME\t>VERSION\tSTATE\tORIGIN\tFROM\tUNTIL\t>HOSTS\t>PAIRS");
	json_t *version;
	size_t i;

	json_array_foreach(json_object_get(answer, "versions"), i, version) {
		table_cell(table, "%s", member_text(version, "name"));
		table_cell(table, "%lld", member_count(version, "version"));
		table_cell(table, "%s", member_text(version, "state"));
		table_cell(table, "%s", member_text(version, "origin"));
		table_cell(table, "%s", member_text(version, "valid_from"));
		table_cell(table, "%s", member_text(version, "valid_until"));
		table_cell(table, "%lld", member_count(version, "hosts"));
		table_cell(table, "%lld", member_count(version, "pairs"));
	}
	return client_print_list(table, answer, "versions");
}

static enum exit_status run_versions(const struct invocation *invocation)
{
	return client_run(
		invocation,
		&(struct query){.route = "jobs/versions",
	                        .job = invocation->n_operands ? invocation->operands[0] : NULL,
	                        .print = print_versions});
}

const struct command job_versions_command = {
	.name = "job versions",
	.operands = "[JOB]",
	.max_operands = 1,
	.summary = "List when each job ran with which skeleton, the latest first",
	.options =
		(const struct command_option[]){CLIENT_OPTIONS,
                                                {"at", 0, "TIME", "Only those valid at this time"},
                                                CLIENT_PAGE_OPTIONS,
                                                {0}},
	.run = run_versions,
};
