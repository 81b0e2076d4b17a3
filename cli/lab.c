/* `faultline lab down` and `lab exec`. */
#include "cli/lab.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "lab/netns/lab.h"

const char *lab_dir(const struct invocation *invocation)
{
	const char *path = command_value(invocation, "dir");

	return path ? path : "lab";
}

enum exit_status lab_finish(int status, const struct error *error)
{
	if (status == 0)
		return EXIT_DONE;
	return command_fail(status == -EINVAL ? EXIT_USAGE : EXIT_FAILED, "%s", error->text);
}

static enum exit_status run_down(const struct invocation *invocation)
{
	struct error error;

	return lab_finish(lab_down(lab_dir(invocation), &error), &error);
}

static enum exit_status run_exec(const struct invocation *invocation)
{
	char **argv = invocation->operands + 1;
	struct error error;
	struct lab lab;

	if (strcmp(argv[0], "--") == 0)
		argv++;
	if (!argv[0] || argv[0][0] == '-')
		return command_fail(EXIT_USAGE,
		                    "usage: faultline lab exec [--dir DIR] NODE COMMAND...");

	int status = lab_open(&lab, lab_dir(invocation), &error);

	if (status == 0)
		status = lab_enter(&lab, invocation->operands[0], &error);
	lab_close(&lab);
	if (status)
		return lab_finish(status, &error);

	/* "faultline" is this very program, so that it need not be installed. */
	char self[PATH_MAX] = "";

	if (strcmp(argv[0], "faultline") == 0 && readlink("/proc/self/exe", self, PATH_MAX - 1) > 0)
		argv[0] = self;
	execvp(argv[0], argv);
	return command_fail(EXIT_FAILED, "cannot run %s: %s", argv[0], strerror(errno));
}

static const struct command_option options[] = {LAB_DIR_OPTION, {0}};

const struct command lab_down_command = {
	.name = "lab down",
	.summary = "Remove the lab, and end the programs inside it",
	.options = options,
	.run = run_down,
};

const struct command lab_exec_command = {
	.name = "lab exec",
	.operands = "NODE COMMAND...",
	.min_operands = 2,
	.max_operands = UINT_MAX,
	.options_first = true,
	.summary = "Run a program on a switch or host of the lab",
	.details = "To watch the lab: faultline lab exec probe faultline run -c lab/faultline.json",
	.options = options,
	.run = run_exec,
};
