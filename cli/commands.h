/* Every subcommand, each defined in the file that implements it. */
#pragma once

#include "cli/command.h"
