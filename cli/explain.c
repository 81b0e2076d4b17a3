/* faultline explain. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/slurm_query.h"
#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/service/clock.h"
#include "localizer/explain/nccl_error.h"
#include "localizer/report/job_report.h"

#define LOG_MAX_BYTES (256u << 20)

static int print_answer(json_t *answer)
{
	json_t *line,
		*missing = json_object_get(json_object_get(answer, "coverage"), "not_covered");
	size_t i;

	client_say("Verdict     %s", member_text(answer, "verdict"));
	client_say("            %s.", member_text(answer, "summary"));
	client_say("Next step   %s.", member_text(answer, "next_step"));
	putchar('\n');
	client_say("As of       %s", member_text(answer, "at"));
	json_array_foreach(json_object_get(answer, "evidence"), i, line)
		client_say("%-11s %s", i ? "" : "Evidence", json_string_value(line));
	json_array_foreach(missing, i, line)
		client_say("%-11s %s", i ? "" : "Not covered", json_string_value(line));
	return 0;
}

/* Takes the subject. */
static enum exit_status ask(const struct invocation *invocation, const char *key, json_t *subject,
                            uint64_t at_ns, bool *missing)
{
	json_t *body =
		json_pack("{so so*}", key, subject, "at", at_ns ? report_unix_time(at_ns) : NULL);

	if (!body)
		return command_fail(EXIT_USAGE, "a job's name must be UTF-8");

	enum exit_status status = client_run(invocation, &(struct query){.route = "explain",
	                                                                 .body = body,
	                                                                 .options_in_body = true,
	                                                                 .missing = missing,
	                                                                 .print = print_answer});

	json_decref(body);
	return status;
}

/* Only the one error is sent, and its time is read here, in the asker's zone. */
static enum exit_status explain_error(const struct invocation *invocation, const char *text,
                                      size_t length, const char *source, uint64_t at_ns)
{
	struct nccl_error error;
	size_t count = nccl_error_find(text, length, &error);

	if (count == 0)
		return command_fail(
			EXIT_USAGE,
			"%s has no NCCL completion error (\"Got completion from peer ... "
			"status=12\"); after a watchdog timeout, give the job's name or hosts",
			source);
	if (count > 1)
		fprintf(stderr, "Explaining the first cause among %zu completion errors.\n", count);

	char *excerpt = malloc(error.length + 1);

	if (!excerpt)
		return command_fail(EXIT_FAILED, "out of memory");
	for (size_t i = 0; i < error.length; i++) {
		unsigned char byte = text[error.offset + i];

		excerpt[i] = isgraph(byte) || byte == '\n' ? (char)byte : ' ';
	}

	json_t *subject = json_stringn(excerpt, error.length);

	free(excerpt);
	return ask(invocation, "error", subject, at_ns ? at_ns : error.unix_ns, NULL);
}

static enum exit_status explain_log(const struct invocation *invocation, const char *path,
                                    uint64_t at_ns)
{
	bool piped = strcmp(path, "-") == 0;
	struct document log;
	struct error error;

	if (piped && isatty(STDIN_FILENO))
		fputs("Paste the NCCL error, then press Ctrl-D.\n", stderr);

	enum exit_status status = document_read(&log, path, LOG_MAX_BYTES, &error)
	                                  ? explain_error(invocation, log.text, log.length,
	                                                  piped ? "the input" : path, at_ns)
	                                  : command_fail(EXIT_USAGE, "%s", error.text);

	document_close(&log);
	return status;
}

static bool is_file(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && !S_ISDIR(info.st_mode);
}

/* A job's name may hold a slash too. */
static bool is_path(const char *operand)
{
	return operand[strspn(operand, ".")] == '/' || (strchr(operand, '/') && is_file(operand));
}

/* A job outranks a file of its name. One that was never declared may be known to Slurm. */
static enum exit_status explain_job(const struct invocation *invocation, const char *job,
                                    uint64_t at_ns)
{
	bool missing = false;
	bool other_meaning = is_file(job) || slurm_is_job_id(job);
	enum exit_status status =
		ask(invocation, "job", json_string(job), at_ns, other_meaning ? &missing : NULL);
	struct slurm_job found;

	if (!missing)
		return status;
	if (is_file(job))
		return explain_log(invocation, job, at_ns);
	if (!slurm_query(job, &found))
		return command_fail(
			EXIT_FAILED,
			"job %s was never declared, and neither squeue nor sacct here knows "
			"its hosts; give them in its place, like gpu[01-16]",
			job);
	status = ask(invocation, "job", json_string(found.hosts), at_ns ? at_ns : found.end_ns,
	             NULL);
	free(found.hosts);
	return status;
}

static enum exit_status run_explain(const struct invocation *invocation)
{
	const char *at = command_value(invocation, "at");
	const char *operand = invocation->n_operands ? invocation->operands[0] : "-";
	uint64_t at_ns = 0;

	if (at && strcmp(at, "now") != 0 &&
	    moment_parse(at, MOMENT_LOCAL, clock_to_unix_ns(clock_now_ns()), &at_ns))
		return command_fail(EXIT_USAGE, "--at takes " MOMENT_FORMS ", not \"%s\"", at);
	if (strcmp(operand, "-") == 0 || is_path(operand))
		return explain_log(invocation, operand, at_ns);
	if (strstr(operand, "NCCL ") ||
	    nccl_error_find(operand, strlen(operand), &(struct nccl_error){0}))
		return explain_error(invocation, operand, strlen(operand), "the text", at_ns);
	return explain_job(invocation, operand, at_ns);
}

const struct command explain_command = {
	.name = "explain",
	.operands = "[JOB | ERROR | FILE]",
	.max_operands = 1,
	.summary = "Say whether a job's trouble is the fabric, and where",
	.details = "JOB is a name, a Slurm id or a hostlist. ERROR is NCCL's \"Got completion from "
		   "peer\"\n"
		   "line in quotes, and FILE a log that has one; the default is standard input.\n"
		   "The verdict is fabric, host, no-sign or unknown.",
	.options = (const struct command_option[]){CLIENT_OPTIONS,
                                                   {"at", 0, "TIME",
                                                    "Such as 2026-01-05T03:12:45Z, or 15m for so "
                                                    "long ago; local without a zone"},
                                                   {0}},
	.run = run_explain,
};
