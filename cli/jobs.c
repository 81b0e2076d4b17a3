/* faultline jobs, job add and job remove. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "localizer/jobs/job.h"

static const struct command_option plain_options[] = {CLIENT_OPTIONS, {0}};

static void add_layout(struct table *table, const json_t *job)
{
	json_t *parallel = json_object_get(job, "parallel");

	if (json_object_get(job, "problem"))
		table_cell(table, "%s", member_text(job, "problem"));
	else if (json_is_object(parallel))
		table_cell(table, "tp %lld, pp %lld, dp %lld", member_count(parallel, "tp"),
		           member_count(parallel, "pp"), member_count(parallel, "dp"));
	else
		table_cell(table, "any to any");
}

static int print_jobs(json_t *answer)
{
	struct table *table = table_new("NAME\tSTATE\t>HOSTS\t>RANKS\t>PAIRS\tLAYOUT");
	json_t *job;
	size_t i;

	json_array_foreach(json_object_get(answer, "jobs"), i, job) {
		table_cell(table, "%s", member_text(job, "name"));
		table_cell(table, "%s", member_text(job, "state"));
		table_cell(table, "%lld", member_count(job, "hosts"));
		table_cell(table, "%lld", member_count(job, "ranks"));
		table_cell(table, "%lld", member_count(job, "pairs"));
		add_layout(table, job);
	}
	return client_print_list(table, answer, "jobs");
}

static enum exit_status run_jobs(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.route = "jobs", .print = print_jobs});
}

const struct command jobs_command = {
	.name = "jobs",
	.summary = "List the declared jobs",
	.options = (const struct command_option[]){CLIENT_OPTIONS, CLIENT_PAGE_OPTIONS, {0}},
	.run = run_jobs,
};

static int print_added(json_t *job)
{
	client_say("Job %s: %lld ranks on %lld hosts, %lld NIC pairs.", member_text(job, "name"),
	           member_count(job, "ranks"), member_count(job, "hosts"),
	           member_count(job, "pairs"));
	return 0;
}

static enum exit_status run_add(const struct invocation *invocation)
{
	const char *path = invocation->operands[0];
	struct error error;
	json_t *job = document_load(path, JOB_FILE_MAX_BYTES, &error);

	if (!job)
		return command_fail(EXIT_USAGE, "%s", error.text);

	enum exit_status status = client_run(invocation, &(struct query){.route = "jobs",
	                                                                 .body = job,
	                                                                 .body_name = path,
	                                                                 .print = print_added});

	json_decref(job);
	return status;
}

const struct command job_add_command = {
	.name = "job add",
	.operands = "FILE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Declare a job, or replace the one of its name",
	.details = "Faults then list the job and the ranks that they may hurt. FILE may be - for\n"
		   "standard input.",
	.options = plain_options,
	.run = run_add,
};

static int print_removed(json_t *answer)
{
	client_say("Removed job %s.", member_text(answer, "removed"));
	return 0;
}

static enum exit_status run_remove(const struct invocation *invocation)
{
	return client_run(invocation, &(struct query){.method = "DELETE",
	                                              .route = "jobs/",
	                                              .operand = invocation->operands[0],
	                                              .print = print_removed});
}

const struct command job_remove_command = {
	.name = "job remove",
	.operands = "NAME",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Forget a job that has ended",
	.options = plain_options,
	.run = run_remove,
};
