/* `faultline acceptance`: whether an nccl-tests run shows a fabric that is fit to train on. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/nccl_verdict.h"
#include "cli/sources/sources.h"
#include "cli/steps.h"
#include "cli/table.h"

static int read_limit(const struct invocation *invocation, const char *name, double least,
                      double *value, struct error *error)
{
	const char *text = command_value(invocation, name);
	char *end;

	if (!text)
		return 0;
	*value = strtod(text, &end);
	if (end == text || *end || !(*value >= least && *value < 1e12))
		return error_set(error, EINVAL, "--%s takes a number of at least %g", name, least);
	return 0;
}

static int read_limits(const struct invocation *invocation, struct acceptance_limits *limits,
                       struct error *error)
{
	*limits = (struct acceptance_limits){.p99_ratio = 1.1, .cycles = 0};
	if (read_limit(invocation, "p99-ratio", 1, &limits->p99_ratio, error) ||
	    read_limit(invocation, "p99-us", 1, &limits->p99_us, error) ||
	    read_limit(invocation, "busbw", 0, &limits->bus_gbytes_per_s, error))
		return -EINVAL;
	return command_uint(invocation, "cycles", 1, NCCL_TESTS_ROWS_MAX, &limits->cycles, error);
}

static int print_sizes(const json_t *sizes)
{
	struct table *table = table_new(">BYTES\tOF\t>CYCLES\t>P50 US\t>P99 US\t>BUS GB/S");
	const json_t *size;
	size_t i;

	json_array_foreach(sizes, i, size) {
		table_cell(table, "%lld", member_count(size, "bytes"));
		table_cell(table, "%s", member_text(size, "variant"));
		table_row(table, "%lld\t%.1f\t%.1f\t%.2f", member_count(size, "cycles"),
		          member_real(size, "p50_us"), member_real(size, "p99_us"),
		          member_real(size, "busbw"));
	}

	int status = table_print(table, stdout);

	table_free(table);
	return status;
}

static int print_run(const json_t *run)
{
	const json_t *sizes = json_object_get(run, "sizes"), *item;
	size_t i;

	client_say("%s: %lld ranks on %lld hosts", member_text(run, "collective"),
	           member_count(run, "ranks"), member_count(run, "hosts"));
	if (json_array_size(sizes) && print_sizes(sizes))
		return -ENOMEM;

	json_t *steps = json_object_get(json_array_get(sizes, 0), "iterations");

	if (json_array_size(sizes) == 1 && steps && steps_print(steps))
		return -ENOMEM;
	json_array_foreach(json_object_get(run, "findings"), i, item)
		client_say("FAIL %s", member_text(item, "summary"));
	if (member_count(run, "unread_rows"))
		client_say("Rows that were damaged or cut off, and are left out: %lld",
		           member_count(run, "unread_rows"));
	if (json_is_true(json_object_get(run, "passed")))
		puts(json_is_true(json_object_get(run, "iterated"))
		             ? "PASS"
		             : "PASS, but with too few cycles to judge p99 and convergence");
	else if (json_is_true(json_object_get(run, "printed_ok")))
		puts("nccl-tests printed OK, which is only about the values that it computed");
	return 0;
}

static enum exit_status print_verdict(const json_t *verdict, bool json)
{
	const json_t *run;
	size_t i;

	if (json) {
		json_dumpf(verdict, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
		putchar('\n');
	} else {
		json_array_foreach(json_object_get(verdict, "runs"), i, run) {
			if (i)
				putchar('\n');
			if (print_run(run))
				return command_fail(EXIT_FAILED, "out of memory");
		}
	}
	return json_is_true(json_object_get(verdict, "passed")) ? EXIT_DONE : EXIT_FAILED;
}

static int load_log(struct nccl_log *log, const char *path, struct error *error)
{
	struct document file;
	bool is_read = document_read(&file, path, NCCL_TESTS_BYTES_MAX, error);
	char *text = is_read ? encoding_decode(file.text, file.length, error) : NULL;
	int status = text ? nccl_log_read(log, text, strlen(text), error) : -EINVAL;

	if (is_read && status)
		error_prefix(error, "%s", path);
	free(text);
	document_close(&file);
	return status;
}

static enum exit_status run_acceptance(const struct invocation *invocation)
{
	struct acceptance_limits limits;
	struct nccl_log log = {0};
	struct error error;

	if (read_limits(invocation, &limits, &error) ||
	    load_log(&log, invocation->operands[0], &error)) {
		nccl_log_fini(&log);
		return command_fail(EXIT_USAGE, "%s", error.text);
	}

	json_t *verdict = nccl_verdict(&log, &limits);
	enum exit_status status =
		verdict ? print_verdict(verdict, command_value(invocation, "json"))
			: command_fail(EXIT_FAILED, "out of memory");

	json_decref(verdict);
	nccl_log_fini(&log);
	return status;
}

static const struct command_option options[] = {
	{"cycles", 0, "N", "Fail unless every size ran this often"},
	{"p99-ratio", 0, "RATIO", "The most that p99 may be, over the median (default 1.1)"},
	{"p99-us", 0, "US", "The most that p99 may be at the largest size"},
	{"busbw", 0, "GB/S", "The least median bus bandwidth at the largest size"},
	{"json", 0, NULL, "Print JSON"},
	{0},
};

const struct command acceptance_command = {
	.name = "acceptance",
	.operands = "LOG",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Pass or fail an nccl-tests run",
	.details = "LOG is what nccl-tests printed, the file of its -J, or - for standard input.\n"
		   "Exits with 1 if any run in it fails. No service needs to run.",
	.options = options,
	.run = run_acceptance,
};
