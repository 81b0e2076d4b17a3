#include "cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

/* getopt_long() returns this plus the option's place in its table. */
#define FIRST_LONG_OPTION 256

enum exit_status command_fail(enum exit_status status, const char *format, ...)
{
	char message[2 * sizeof(struct error)];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_make_printable(message);
	fprintf(stderr, "faultline: %s\n", message);
	return status;
}

static size_t count_options(const struct command *command)
{
	size_t count = 0;

	while (command->options && command->options[count].name && count < COMMAND_OPTIONS_MAX)
		count++;
	return count;
}

const char *command_value(const struct invocation *invocation, const char *name)
{
	for (size_t i = 0; i < count_options(invocation->command); i++)
		if (strcmp(invocation->command->options[i].name, name) == 0)
			return invocation->values[i];
	return NULL;
}

int command_uint(const struct invocation *invocation, const char *name, uint32_t min, uint32_t max,
                 uint32_t *value, struct error *error)
{
	const char *text = command_value(invocation, name);
	uint64_t parsed;

	if (!text)
		return 0;
	if (text_to_uint(text, min, max, &parsed))
		return error_set(error, EINVAL,
		                 "--%s takes a whole number from %u to %u, not \"%s\"", name, min,
		                 max, text);
	*value = parsed;
	return 0;
}

static void print_command_help(const struct command *command)
{
	printf("Usage: faultline %s [OPTIONS]%s%s\n\n%s.\n", command->name,
	       command->operands ? " " : "", command->operands ? command->operands : "",
	       command->summary);
	if (command->details)
		printf("\n%s\n", command->details);
	printf("\nOptions:\n");
	for (size_t i = 0; i < count_options(command); i++) {
		const struct command_option *option = &command->options[i];
		char usage[64] = "";

		if (option->letter)
			text_append(usage, sizeof(usage), "-%c, ", option->letter);
		text_append(usage, sizeof(usage), "--%s %s", option->name,
		            option->value ? option->value : "");
		printf("  %-26s %s\n", usage, option->help);
	}
	printf("  %-26s %s\n", "-h, --help", "Show this help");
}

/* How many words of argv name the command; 0 if they do not. */
static int match(const char *name, int argc, char **argv)
{
	size_t first = strcspn(name, " ");

	if (argc < 1 || strlen(argv[0]) != first || strncmp(name, argv[0], first) != 0)
		return 0;
	if (!name[first])
		return 1;
	return argc > 1 && strcmp(name + first + 1, argv[1]) == 0 ? 2 : 0;
}

static bool in_group(const struct command *command, const char *group)
{
	size_t length = strlen(group);

	return strncmp(command->name, group, length) == 0 && command->name[length] == ' ';
}

static void print_commands(FILE *out, const struct command *const *commands, const char *group)
{
	fprintf(out, "Usage: faultline COMMAND [OPTIONS]\n\n"
	             "Locates faults in an AI training fabric.\n\nCommands:\n");
	for (; *commands; commands++)
		if (!group || in_group(*commands, group))
			fprintf(out, "  %-16s %s\n", (*commands)->name, (*commands)->summary);
	fprintf(out, "\n`faultline COMMAND --help` describes one; `faultline --version` gives the "
	             "release.\nExit status: 0 done, 1 failed, 2 wrong usage or invalid input.\n");
}

static size_t find_letter(const struct command *command, int letter)
{
	size_t i = 0;

	while (command->options[i].letter != letter)
		i++;
	return i;
}

static enum exit_status run(const struct command *const *commands, const struct command *command,
                            int argc, char **argv)
{
	struct option longs[COMMAND_OPTIONS_MAX + 2] = {{"help", no_argument, NULL, 'h'}};
	char letters[2 * COMMAND_OPTIONS_MAX + 4] = "";
	struct invocation invocation = {.command = command, .commands = commands};
	int found;

	text_append(letters, sizeof(letters), "%s:h", command->options_first ? "+" : "");
	for (size_t i = 0; i < count_options(command); i++) {
		const struct command_option *option = &command->options[i];

		longs[i + 1] = (struct option){option->name, option->value != NULL, NULL,
		                               FIRST_LONG_OPTION + (int)i};
		if (option->letter)
			text_append(letters, sizeof(letters), "%c%s", option->letter,
			            option->value ? ":" : "");
	}
	while ((found = getopt_long(argc, argv, letters, longs, NULL)) != -1) {
		if (found == 'h') {
			print_command_help(command);
			return EXIT_DONE;
		}
		if (found == '?' || found == ':')
			return command_fail(
				EXIT_USAGE, "%s: %s; see `faultline %s --help`", argv[optind - 1],
				found == ':' ? "needs a value" : "unknown option", command->name);
		invocation.values[found >= FIRST_LONG_OPTION ? (size_t)found - FIRST_LONG_OPTION
		                                             : find_letter(command, found)] =
			optarg ? optarg : "";
	}
	invocation.operands = argv + optind;
	invocation.n_operands = argc - optind;
	if (invocation.n_operands < command->min_operands ||
	    invocation.n_operands > command->max_operands)
		return command_fail(EXIT_USAGE, "usage: faultline %s [OPTIONS] %s", command->name,
		                    command->operands ? command->operands : "");
	return command->run(&invocation);
}

static bool asks_for_help(const char *word)
{
	return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

enum exit_status command_dispatch(const struct command *const *commands, int argc, char **argv)
{
	const char *group = NULL;

	if (argc > 1 && strcmp(argv[1], "--version") == 0) {
		printf("faultline %s\n", FAULTLINE_VERSION);
		return EXIT_DONE;
	}
	for (size_t i = 0; commands[i] && argc > 1; i++) {
		int words = match(commands[i]->name, argc - 1, argv + 1);

		if (words)
			return run(commands, commands[i], argc - words, argv + words);
		if (in_group(commands[i], argv[1]))
			group = argv[1];
	}

	int unknown = group ? 2 : 1;

	if (argc <= unknown) {
		print_commands(stderr, commands, group);
		return EXIT_USAGE;
	}
	if (!asks_for_help(argv[unknown]))
		return command_fail(EXIT_USAGE, "unknown command \"%s\"; see `faultline --help`",
		                    argv[unknown]);
	print_commands(stdout, commands, group);
	return EXIT_DONE;
}
