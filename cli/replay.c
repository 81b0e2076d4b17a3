/* `faultline replay`. */
#include <fcntl.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/recording/replayer.h"
#include "cli/recording/verdicts.h"
#include "cli/table.h"

static enum exit_status report_damage(const char *path, const json_t *recording)
{
	enum exit_status status = EXIT_DONE;

	if (member_count(recording, "damaged_stretches"))
		status = command_fail(
			EXIT_USAGE,
			"%s is damaged from byte %lld (places: %lld); the probes there do not "
			"count",
			path, member_count(recording, "first_damaged_byte"),
			member_count(recording, "damaged_stretches"));
	if (member_count(recording, "refused_entries"))
		status = command_fail(EXIT_USAGE,
		                      "%s has %lld entries that do not fit its topology or format",
		                      path, member_count(recording, "refused_entries"));
	if (strcmp(member_text(recording, "ending"), "cut-off") == 0)
		status = command_fail(
			EXIT_USAGE, "%s is cut off after %.1f s; these are the verdicts until then",
			path, member_real(recording, "seconds"));
	return status;
}

static void add_row(struct table *table, const json_t *fault, const char *found_by)
{
	table_cell(table, "%s", found_by);
	table_cell(table, "%s", member_text(fault, "state"));
	table_cell(table, "%s", member_text(fault, "kind"));
	table_cell(table, "%s", member_text(fault, "located_at"));
	table_cell(table, "%s", member_text(fault, "summary"));
}

static int print_result(const json_t *result)
{
	const json_t *recording = json_object_get(result, "recording"), *fault;
	const json_t *faults = json_object_get(result, "faults"),
		     *live = json_object_get(result, "live");
	struct table *table = table_new("FOUND BY\tSTATE\tKIND\tLOCATED\tSUMMARY");
	int status = 0;
	size_t i;

	printf("Replayed %.1f s from %s: %lld frames and %lld probes\n",
	       member_real(recording, "seconds"), member_text(recording, "began"),
	       member_count(recording, "frames"), member_count(recording, "outcomes"));
	json_array_foreach(faults, i, fault)
		add_row(table, fault, verdicts_count_alike(live, fault) ? "both" : "replay");
	json_array_foreach(live, i, fault)
		if (!verdicts_count_alike(faults, fault))
			add_row(table, fault, "live");
	if (json_array_size(faults) || json_array_size(live))
		status = table_print(table, stdout);
	else
		puts("No faults.");
	table_free(table);
	if (json_is_array(live))
		puts(json_is_true(json_object_get(result, "agrees"))
		             ? "The live system gave the same verdicts."
		             : "The live system's verdicts differ.");
	return status;
}

static enum exit_status run_replay(const struct invocation *invocation)
{
	const char *path = invocation->operands[0];
	bool piped = strcmp(path, "-") == 0;
	const char *name = piped ? "standard input" : path;
	int descriptor = piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	struct error error;

	if (descriptor < 0)
		return command_fail(EXIT_USAGE, "%s: %s", path, strerror(errno));

	json_t *result = replay_recording(descriptor, &error);

	if (!result)
		return command_fail(EXIT_USAGE, "%s: %s", name, error.text);

	int status = command_value(invocation, "json") ? print_json_line(json_incref(result))
	                                               : print_result(result);

	fflush(stdout);

	enum exit_status verdict =
		status ? command_fail(EXIT_FAILED, "out of memory")
		       : report_damage(name, json_object_get(result, "recording"));

	json_decref(result);
	return verdict;
}

static const struct command_option options[] = {
	{"json", 0, NULL, "Print the verdicts in full, as JSON"},
	{0},
};

const struct command replay_command = {
	.name = "replay",
	.operands = "FILE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Locate the faults in a recording, offline",
	.details = "FILE is from `faultline record`, gzipped or not; - is standard input.",
	.options = options,
	.run = run_replay,
};
