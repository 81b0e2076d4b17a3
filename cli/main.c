#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

static const struct command *const commands[] = {
	&decode_command,
	&skeleton_command,
	NULL,
};

int main(int argc, char **argv)
{
	enum exit_status status = command_dispatch(commands, argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout))
		return command_fail(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
	return status;
}
