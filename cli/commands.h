/* Every subcommand, each defined in the file that implements it. */
#pragma once

#include "cli/command.h"

extern const struct command decode_command;
extern const struct command skeleton_command;
