/* A subcommand of `faultline`: one table gives its parsing, help, man page and completion. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

#define COMMAND_OPTIONS_MAX 32

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2, /* or invalid input */
};

struct command_option {
	const char *name;  /* without the dashes; NULL ends the table */
	char letter;       /* or 0 */
	const char *value; /* its name in the help, or NULL for a flag */
	const char *help;
};

struct invocation {
	const struct command *command;
	const struct command *const *commands; /* all of them, ended by NULL */
	const char *values[COMMAND_OPTIONS_MAX];
	char **operands; /* ended by NULL */
	size_t n_operands;
};

struct command {
	const char *name;     /* one or two words: "status", "job add" */
	const char *operands; /* for the help: "FILE" */
	unsigned min_operands, max_operands;
	bool options_first; /* the first operand ends the options, for commands that run another */
	const char *summary;
	const char *details; /* further help, or NULL */
	const struct command_option *options;
	enum exit_status (*run)(const struct invocation *invocation);
};

/* Runs the command that argv names, from a NULL-ended list. */
enum exit_status command_dispatch(const struct command *const *commands, int argc, char **argv);

/* The value of an option, "" for a flag that was given, or NULL. */
const char *command_value(const struct invocation *invocation, const char *name);
/* Leaves *value alone if the option is absent. Returns 0 or -EINVAL. */
int command_uint(const struct invocation *invocation, const char *name, uint32_t min, uint32_t max,
                 uint32_t *value, struct error *error);

/* Prints "faultline: <message>" on standard error and returns status. */
enum exit_status command_fail(enum exit_status status, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
