/* faultline completion: scripts for bash and zsh, from the table of commands. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "common/base/units.h"

#define SERVICES "faultline-prober faultline-collector faultline-localizer"

enum value_kind {
	VALUE_TEXT,
	VALUE_PATH,
	VALUE_CHOICE
};

/* By its name in the help. Choices are written "a|b". */
static enum value_kind kind_of(const char *name)
{
	static const char *const paths[] = {"FILE",     "DIR", "CAPTURE", "LOG",
	                                    "SCENARIO", "JOB", "PLAN",    "RECORDING"};

	if (!name)
		return VALUE_TEXT;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (strstr(name, paths[i]))
			return VALUE_PATH;
	return strchr(name, '|') && !strchr(name, ' ') && !isupper((unsigned char)*name)
	               ? VALUE_CHOICE
	               : VALUE_TEXT;
}

static void print_choices(const char *name)
{
	for (; *name; name++)
		putchar(*name == '|' ? ' ' : *name);
}

static int first_word_length(const struct command *command)
{
	return (int)strcspn(command->name, " ");
}

static const char *second_word(const struct command *command)
{
	const char *space = strchr(command->name, ' ');

	return space ? space + 1 : NULL;
}

static bool share_first_word(const struct command *a, const struct command *b)
{
	return first_word_length(a) == first_word_length(b) &&
	       strncmp(a->name, b->name, first_word_length(a)) == 0;
}

static bool leads_its_word(const struct command *const *commands, size_t i)
{
	for (size_t earlier = 0; earlier < i; earlier++)
		if (share_first_word(commands[earlier], commands[i]))
			return false;
	return true;
}

static void print_second_words(const struct command *const *commands, size_t leader)
{
	for (size_t i = leader; commands[i]; i++)
		if (share_first_word(commands[leader], commands[i]) && second_word(commands[i]))
			printf(" %s", second_word(commands[i]));
}

static void print_bash_value(const char *name)
{
	if (kind_of(name) == VALUE_PATH) {
		fputs("paths=1", stdout);
	} else if (kind_of(name) == VALUE_CHOICE) {
		fputs("words='", stdout);
		print_choices(name);
		putchar('\'');
	}
}

static void print_bash_command(const struct command *command)
{
	const struct command_option *option;

	printf("\t'%s '*)\n\t\tcase $before in\n", command->name);
	for (option = command->options; option && option->name; option++) {
		if (!option->value)
			continue;
		printf("\t\t--%s", option->name);
		if (option->letter)
			printf(" | -%c", option->letter);
		fputs(") ", stdout);
		print_bash_value(option->value);
		puts(" ;;");
	}
	fputs("\t\t*)\n\t\t\toptions='--help", stdout);
	for (option = command->options; option && option->name; option++)
		printf(" --%s", option->name);
	fputs("'\n\t\t\t", stdout);
	print_bash_value(command->operands);
	puts(" ;;\n\t\tesac ;;");
}

static void print_bash(const struct command *const *commands)
{
	puts("# shellcheck shell=bash\n# Written by `faultline completion bash`.\n"
	     "_faultline() {\n"
	     "\tlocal word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
	     "\tlocal words='' options='' paths=''\n"
	     "\t[[ $word != = ]] || word=\n"
	     "\t[[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
	     "\tcase \"${COMP_WORDS[*]:1:COMP_CWORD - 1} \" in");
	for (size_t i = 0; commands[i]; i++)
		print_bash_command(commands[i]);
	for (size_t i = 0; commands[i]; i++) {
		if (!leads_its_word(commands, i) || !second_word(commands[i]))
			continue;
		printf("\t'%.*s ') words='", first_word_length(commands[i]), commands[i]->name);
		print_second_words(commands, i);
		puts("' ;;");
	}
	fputs("\t' ') options='--help --version' words='", stdout);
	for (size_t i = 0; commands[i]; i++)
		if (leads_its_word(commands, i))
			printf(" %.*s", first_word_length(commands[i]), commands[i]->name);
	puts("' ;;\n\tesac\n"
	     "\tif [[ $word == -* || -z $words$paths ]]; then\n"
	     "\t\tmapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$word\")\n"
	     "\telif [[ $paths ]]; then\n"
	     "\t\tcompopt -o filenames 2>/dev/null\n"
	     "\t\tmapfile -t COMPREPLY < <(compgen -f -- \"$word\")\n"
	     "\telse\n"
	     "\t\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
	     "\tfi\n}\n"
	     "complete -F _faultline faultline\n"
	     "! declare -F _longopt >/dev/null || complete -F _longopt " SERVICES);
}

/* For the inside of a specification between single quotes. */
static void print_zsh_text(const char *text)
{
	for (; *text; text++) {
		if (strchr("\\[]:", *text))
			putchar('\\');
		if (*text == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*text == '\n' ? ' ' : *text);
	}
}

static void print_zsh_value(const char *name)
{
	putchar(':');
	print_zsh_text(name);
	if (kind_of(name) == VALUE_CHOICE) {
		fputs(":(", stdout);
		print_choices(name);
		putchar(')');
	} else {
		fputs(kind_of(name) == VALUE_PATH ? ":_files" : ": ", stdout);
	}
}

static void print_zsh_option(const struct command_option *option)
{
	if (option->letter)
		printf(" \\\n\t\t\t{-%c%s,--%s%s}'[", option->letter, option->value ? "+" : "",
		       option->name, option->value ? "=" : "");
	else
		printf(" \\\n\t\t\t'--%s%s[", option->name, option->value ? "=" : "");
	print_zsh_text(option->help);
	putchar(']');
	if (option->value)
		print_zsh_value(option->value);
	putchar('\'');
}

static void print_zsh_command(const struct command *command)
{
	int n_words = second_word(command) ? 2 : 1;

	printf("\t('%s '*)\n\t\tshift %d words\n\t\t(( CURRENT -= %d ))\n"
	       "\t\t_arguments '--help[Show the help]'",
	       command->name, n_words, n_words);
	for (const struct command_option *option = command->options; option && option->name;
	     option++)
		print_zsh_option(option);
	if (command->operands) {
		fputs(" \\\n\t\t\t'*", stdout);
		print_zsh_value(command->operands);
		putchar('\'');
	}
	puts(" ;;");
}

static void print_zsh_entry(const char *word, int length, const char *summary)
{
	printf("\t\t\t'%.*s:", length, word);
	print_zsh_text(summary);
	puts("'");
}

static void print_zsh_group(const struct command *const *commands, size_t leader)
{
	printf("\t('%.*s ')\n\t\tcommands=(\n", first_word_length(commands[leader]),
	       commands[leader]->name);
	for (size_t i = leader; commands[i]; i++) {
		const char *word = second_word(commands[i]);

		if (word && share_first_word(commands[leader], commands[i]))
			print_zsh_entry(word, (int)strlen(word), commands[i]->summary);
	}
	puts("\t\t)\n\t\t_describe command commands ;;");
}

static void print_zsh(const struct command *const *commands)
{
	puts("#compdef faultline " SERVICES "\n# Written by `faultline completion zsh`.\n"
	     "[[ $service == faultline ]] || { _gnu_generic; return }\n"
	     "local -a commands\ncase \"${(j: :)words[2,CURRENT-1]} \" in");
	for (size_t i = 0; commands[i]; i++)
		print_zsh_command(commands[i]);
	for (size_t i = 0; commands[i]; i++)
		if (leads_its_word(commands, i) && second_word(commands[i]))
			print_zsh_group(commands, i);
	puts("\t(' ')\n\t\tcommands=(");
	for (size_t i = 0; commands[i]; i++)
		if (leads_its_word(commands, i))
			print_zsh_entry(commands[i]->name, first_word_length(commands[i]),
			                second_word(commands[i]) ? "A group of commands"
			                                         : commands[i]->summary);
	puts("\t\t)\n\t\t_describe command commands ;;\nesac");
}

static enum exit_status run(const struct invocation *invocation)
{
	const char *shell = invocation->operands[0];

	if (strcmp(shell, "bash") == 0)
		print_bash(invocation->commands);
	else if (strcmp(shell, "zsh") == 0)
		print_zsh(invocation->commands);
	else
		return command_fail(EXIT_USAGE,
		                    "there is completion for bash and zsh, not for \"%s\"", shell);
	return EXIT_DONE;
}

const struct command completion_command = {
	.name = "completion",
	.operands = "bash|zsh",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Print the completion of these commands for a shell",
	.details = "The packages install both. Without them: source <(faultline completion bash)",
	.run = run,
};
