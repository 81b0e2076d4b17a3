/* faultline faults --watch */
#pragma once

#include "cli/command.h"

/* Ends only if the API refuses, or the output does. */
enum exit_status fault_watch(const struct invocation *invocation);
