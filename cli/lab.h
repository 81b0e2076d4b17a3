/* What the `faultline lab` commands share. */
#pragma once

#include "cli/command.h"

#define LAB_DIR_OPTION                                              \
	{                                                           \
		"dir", 0, "DIR", "The lab's folder (default ./lab)" \
	}

const char *lab_dir(const struct invocation *invocation);
/* Prints the message if status is not 0. */
enum exit_status lab_finish(int status, const struct error *error);
