/* faultline jobs, job add and job remove. */
#include <string.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/job_input.h"
#include "cli/table.h"
#include "common/base/text.h"
#include "common/base/units.h"

static const struct command_option plain_options[] = {CLIENT_OPTIONS, {0}};

static void add_sizes(struct table *table, const json_t *parallel)
{
	static const char *const axes[] = {"tp", "cp", "ep", "pp", "dp"};
	char text[128] = "";

	for (size_t i = 0; i < ARRAY_SIZE(axes); i++)
		if (member_count(parallel, axes[i]))
			text_append(text, sizeof(text), "%s%s %lld", *text ? ", " : "", axes[i],
			            member_count(parallel, axes[i]));
	table_cell(table, "%s", text);
}

static void add_layout(struct table *table, const json_t *job)
{
	json_t *parallel = json_object_get(job, "parallel");
	const char *source = member_text(job, "source");

	if (json_object_get(job, "problem"))
		table_cell(table, "%s", member_text(job, "problem"));
	else if (json_is_object(parallel))
		add_sizes(table, parallel);
	else if (strcmp(source, "log") == 0 || strcmp(source, "inferred") == 0)
		table_cell(table, "%s", source);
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

static enum exit_status add(const struct invocation *invocation, const json_t *job,
                            const char *label)
{
	/* Only CLIENT_OPTIONS go along: the others are in the job by now. */
	struct invocation plain = {.command = invocation->command};

	if (command_value(invocation, "print")) {
		json_dumpf(job, stdout,
		           JSON_ENCODE_ANY |
		                   (command_value(invocation, "json") ? 0 : JSON_INDENT(2)));
		putchar('\n');
		return EXIT_DONE;
	}
	memcpy(plain.values, invocation->values,
	       (ARRAY_SIZE(plain_options) - 1) * sizeof(plain.values[0]));
	return client_run(&plain, &(struct query){.route = "jobs",
	                                          .body = job,
	                                          .body_name = label,
	                                          .print = print_added});
}

/* A job that is refused does not keep out the others; a localizer that fails does. */
static enum exit_status run_add(const struct invocation *invocation)
{
	json_t *jobs = job_input_read(invocation);
	enum exit_status status = jobs ? EXIT_DONE : EXIT_USAGE;
	size_t count = json_array_size(jobs);

	for (size_t i = 0; i < count && status != EXIT_FAILED; i++) {
		const json_t *job = json_array_get(jobs, i);
		enum exit_status added =
			add(invocation, job,
		            count > 1 ? member_text(job, "name") : invocation->operands[0]);

		if (added != EXIT_DONE)
			status = added;
	}
	json_decref(jobs);
	return status;
}

const struct command job_add_command = {
	.name = "job add",
	.operands = "FILE...",
	.min_operands = 1,
	.max_operands = JOB_INPUT_FILES_MAX,
	.summary = "Declare a job, or replace the one of its name",
	.details = "Faults then list the job and the ranks that they may hurt.\n\n" JOB_INPUT_HELP,
	.options =
		(const struct command_option[]){
			CLIENT_OPTIONS,
			JOB_INPUT_OPTIONS,
			{"print", 0, NULL, "Only print the job file; no service needs to run"},
			{0}},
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
	.summary = "End a running job, and take it off the open faults",
	.options = plain_options,
	.run = run_remove,
};
