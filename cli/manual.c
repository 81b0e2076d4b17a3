/* faultline manual: the man page, from the table of commands. */
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "common/service/config.h"

/* Prints text so that roff shows it as it is. */
static void print_text(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (at == text || at[-1] == '\n')
			fputs("\\&", stdout);
		if (*at == '\\')
			fputs("\\e", stdout);
		else if (*at == '-')
			fputs("\\-", stdout);
		else if (*at == '\'')
			fputs("\\(aq", stdout);
		else if (*at == '`')
			fputs("\\(ga", stdout);
		else
			putchar(*at);
	}
}

/* A line that is indented, or has columns, keeps its place instead of being filled. */
static void print_details(const char *details)
{
	char line[1024];

	puts(".PP");
	for (const char *at = details; *at; at += strspn(at, "\n")) {
		int length = (int)strcspn(at, "\n");

		snprintf(line, sizeof(line), "%.*s", length, at);
		at += length;

		bool laid_out = line[0] == ' ' || strstr(line, "  ");

		fputs(laid_out ? ".br\n" : "", stdout);
		print_text(line);
		fputs(strncmp(at, "\n\n", 2) == 0 ? "\n.PP\n"
		      : laid_out                  ? "\n.br\n"
		                                  : "\n",
		      stdout);
	}
}

static void print_option(const struct command_option *option)
{
	puts(".TP");
	if (option->letter)
		printf("\\fB\\-%c\\fR, ", option->letter);
	fputs("\\fB\\-\\-", stdout);
	print_text(option->name);
	if (option->value) {
		fputs(" \\fI", stdout);
		print_text(option->value);
	}
	puts("\\fR");
	print_text(option->help);
	putchar('\n');
}

static void print_command(const struct command *command)
{
	fputs(".SS\nfaultline ", stdout);
	print_text(command->name);
	if (command->operands) {
		fputs(" \\fI", stdout);
		print_text(command->operands);
		fputs("\\fR", stdout);
	}
	putchar('\n');
	print_text(command->summary);
	puts(".");
	if (command->details)
		print_details(command->details);
	for (const struct command_option *option = command->options; option && option->name;
	     option++)
		print_option(option);
}

static enum exit_status run(const struct invocation *invocation)
{
	puts(".TH FAULTLINE 1 \"\" \"Faultline " FAULTLINE_VERSION "\" \"User Commands\"\n"
	     ".nh\n.ad l\n"
	     ".SH NAME\nfaultline \\- locate faults in an AI training fabric\n"
	     ".SH SYNOPSIS\n.B faultline\n.IR COMMAND \" [\" OPTIONS \"] [\" OPERANDS ]\n"
	     ".SH DESCRIPTION\n"
	     "Sets up, runs and questions Faultline, which names the link, switch or NIC at fault\n"
	     "and the jobs that it may hurt.\n"
	     "Results go to standard output and messages to standard error.\n"
	     "Every command takes\n.BR \\-\\-help .\n"
	     ".SH COMMANDS");
	for (const struct command *const *command = invocation->commands; *command; command++)
		print_command(*command);
	puts(".SH EXIT STATUS\n0 done, 1 failed, 2 wrong usage or invalid input.\n"
	     ".SH FILES\n.TP\n.I " CONFIG_DEFAULT_PATH "\nThe configuration.\n"
	     ".TP\n.I /usr/share/doc/faultline/docs/deployment.md\n"
	     "From the packages to a first verdict. The rest of the manual is beside it.\n"
	     ".SH SEE ALSO\n.BR faultline\\-prober (8),\n.BR faultline\\-collector (8),\n"
	     ".BR faultline\\-localizer (8)");
	return EXIT_DONE;
}

const struct command manual_command = {
	.name = "manual",
	.summary = "Print the man page of these commands",
	.details = "To read it without installing: faultline manual | man -l -",
	.run = run,
};
