#include "hooks/hook.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "hooks/passes.h"
#include "hooks/widen.h"

#define JOBS_DEFAULT 32

enum request {
	REQUEST_RUN,
	REQUEST_HELP,
	REQUEST_VERSION,
	REQUEST_INVALID
};

static void print_help(const struct hook *hook)
{
	static const char by_address[] =
		"      --pin-by-address\n"
		"                 pin all that passes between a flow's two addresses\n";

	printf("Usage: %s [OPTION...] -- RUNNER...\n\n%s\n\n"
	       "It reads one order, as JSON, from standard input. RUNNER is a command that runs\n"
	       "its further arguments on a switch, such as `ssh {} sudo`. In it, {} stands for\n"
	       "the switch's name and {address} for its address.\n\n"
	       "Options:\n"
	       "  -n, --dry-run  read the switches, and only print what would change them\n"
	       "  -j, --jobs N   work on N switches at a time, from 1 to %d (default %d)\n"
	       "%s"
	       "  -h, --help     print this help\n"
	       "      --version  print the version\n",
	       hook->name, hook->purpose, PASSES_JOBS_MAX, JOBS_DEFAULT,
	       hook->ignores_ports ? by_address : "");
}

static enum request take_runner(char **words, int count, struct passes_options *options,
                                struct error *error)
{
	options->runner = words;
	if (count < 1)
		error_format(error, "no runner; give one after --, such as: -- ssh {} sudo");
	else if (count > RUNNER_WORDS_MAX)
		error_format(error, "the runner has %d words; the limit is %d", count,
		             RUNNER_WORDS_MAX);
	else
		return REQUEST_RUN;
	return REQUEST_INVALID;
}

static enum request read_options(const struct hook *hook, int argc, char **argv,
                                 struct passes_options *options, struct error *error)
{
	static const struct option known[] = {
		{"dry-run", no_argument, NULL, 'n'},        {"jobs", required_argument, NULL, 'j'},
		{"pin-by-address", no_argument, NULL, 'a'}, {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'},        {0}};
	uint64_t jobs = JOBS_DEFAULT;

	for (int at = 1, option; (option = getopt_long(argc, argv, "+:nj:h", known, NULL)) != -1;
	     at = optind) {
		if (option == 'h' || option == 'V')
			return option == 'h' ? REQUEST_HELP : REQUEST_VERSION;
		if (option == '?' || (option == 'a' && !hook->ignores_ports)) {
			error_format(error, "unknown option %s; see --help", argv[at]);
			return REQUEST_INVALID;
		}
		if (option == ':' ||
		    (option == 'j' && text_to_uint(optarg, 1, PASSES_JOBS_MAX, &jobs))) {
			error_format(error, "--jobs needs a number from 1 to %d", PASSES_JOBS_MAX);
			return REQUEST_INVALID;
		}
		options->dry_run |= option == 'n';
		options->pin_by_address |= option == 'a';
	}
	options->jobs = jobs;
	return take_runner(argv + optind, argc - optind, options, error);
}

/* An entry missing from a table of wanted state would be removed from the switch. */
static void *allocate_or_end(size_t size)
{
	void *memory = malloc(size);

	if (!memory) {
		fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
		_exit(OUTCOME_FAILED);
	}
	return memory;
}

static bool names_a_switch(char *const *runner)
{
	for (; *runner; runner++)
		if (strstr(*runner, "{}") || strstr(*runner, "{address}"))
			return true;
	return false;
}

static enum outcome obey(const struct hook *hook, const struct passes_options *options,
                         struct error *error)
{
	enum outcome outcome = OUTCOME_REFUSED;
	struct document document;
	struct order order = {0};
	struct error flaw;
	bool valid = document_open(&document, "-", ORDER_BYTES_MAX, &flaw) &&
	             order_read(&document, &order, &flaw) == 0;

	document_close(&document);
	if (!valid) /* without "-: " for the file's name */
		error_format(error, "the order: %s", flaw.text + strspn(flaw.text, "-: "));
	else if (order.n_switches > 1 && !names_a_switch(options->runner))
		error_format(
			error,
			"the runner has no {} or {address}, so it cannot tell %zu switches apart",
			order.n_switches);
	else if (!options->pin_by_address || widen_pins(&order, error) == 0)
		outcome = passes_run(hook, &order, options, error);
	order_free(&order);
	return outcome;
}

int hook_main(const struct hook *hook, int argc, char **argv)
{
	struct passes_options options = {0};
	enum outcome outcome = OUTCOME_REFUSED;
	struct error error;

	json_set_alloc_funcs(allocate_or_end, free);
	signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, we would get no exit statuses */
	switch (read_options(hook, argc, argv, &options, &error)) {
	case REQUEST_HELP:
		print_help(hook);
		return OUTCOME_DONE;
	case REQUEST_VERSION:
		printf("%s %s\n", hook->name, FAULTLINE_VERSION);
		return OUTCOME_DONE;
	case REQUEST_RUN:
		outcome = obey(hook, &options, &error);
		break;
	case REQUEST_INVALID:
		break;
	}
	if (outcome != OUTCOME_DONE)
		fprintf(stderr, "%s: %s\n", hook->name, error.text);
	return outcome;
}
