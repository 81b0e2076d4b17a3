/* Runs the operator's hook on one order, and says how it ended. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/units.h"
#include "localizer/advise/dispatch.h"

#define HOOK_MESSAGE_BYTES_MAX 500
/* From SIGTERM to SIGKILL, and at most as long again for the hook to go. */
#define HOOK_GRACE_NS (1 * NS_PER_S)

struct hook_outcome {
	enum hook_result result;
	/* The last line of its standard error and how it ended, in printable UTF-8. */
	char message[HOOK_MESSAGE_BYTES_MAX + 1];
};

/* Whether it names an executable file; without a slash, in PATH. Returns 0 or -EINVAL. */
int hook_check(const char *program, struct error *error);

/*
 * Runs argv without a shell, in a process group of its own, with the input on its standard input
 * and its standard output discarded. It inherits no other descriptor, and not FAULTLINE_TOKEN.
 * What is left of the group when the hook ends is killed, so nothing acts after the outcome.
 */
void hook_run(char *const argv[], const char *input, size_t input_bytes, uint32_t timeout_s,
              struct hook_outcome *outcome);
