/* `faultline doctor`. */
#include <string.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/doctor/fabric.h"
#include "cli/doctor/machine.h"
#include "cli/doctor/running.h"
#include "cli/print.h"
#include "common/service/clock.h"

#define SECONDS_MAX 60

/* NULL if there is none, which is noted. Any cause but silence is also printed. */
static json_t *ask_status(struct checkup *checkup, const struct invocation *invocation,
                          const struct config *config)
{
	json_t *status = NULL;
	bool absent = false;

	client_run(invocation, &(struct query){.route = "status",
	                                       .options_in_body = true,
	                                       .absent = &absent,
	                                       .answer = &status});
	if (!status)
		running_note_no_status(checkup, config, absent);
	return status;
}

static void check_fabric(struct checkup *checkup, const struct invocation *invocation,
                         const struct config *config, unsigned seconds)
{
	if (config->n_fleet && !config->server)
		for (enum stage stage = STAGE_MIRRORS; stage <= STAGE_DSCP; stage++)
			checkup_note(checkup, stage, FINDING_SKIPPED, NULL,
			             "Run this on a probe server for that");
	else
		fabric_check(checkup, config, seconds);

	/* Hosts have had that much longer to answer. */
	uint64_t asked_ns = clock_to_unix_ns(clock_now_ns());
	json_t *status = ask_status(checkup, invocation, config);

	if (!status)
		return;
	running_check_time(checkup, status, asked_ns, clock_to_unix_ns(clock_now_ns()));
	checkup_note(checkup, STAGE_CLOCKS, FINDING_OK, NULL,
	             "The localizer's agrees with this machine's");
	running_check_hosts(checkup, status);
	running_list_feeds(checkup, config, status);
	json_decref(status);
}

static void check_all(struct checkup *checkup, const struct invocation *invocation,
                      const struct config *config, unsigned seconds)
{
	const struct topology *topology = config->topology;
	json_t *status = ask_status(checkup, invocation, config);

	checkup_note(checkup, STAGE_CONFIGURATION, FINDING_OK, NULL,
	             "Valid, with %u switches and %u cables", topology->n_switches,
	             topology->n_links / 2);
	if (status)
		running_check_services(checkup, config, status);
	if (config->n_fleet && !config->server)
		for (enum stage stage = STAGE_HUGEPAGES; stage <= STAGE_INTERFACE; stage++)
			checkup_note(checkup, stage, FINDING_SKIPPED, NULL,
			             "This machine is no probe server");
	else
		machine_check(checkup, config, !checkup->wrong[STAGE_SERVICES]);
	running_check_kafka(checkup, config, status);
	json_decref(status);
	if (!checkup_is_wrong_by(checkup, STAGE_GATEWAY))
		check_fabric(checkup, invocation, config, seconds);
}

static void print_checks(const json_t *report)
{
	const json_t *first = json_object_get(report, "first_wrong");
	json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(report, "checks"), i, entry) {
		const char *state = member_text(entry, "state");

		client_say("%-8s %-14s %s", strcmp(state, "wrong") == 0 ? "WRONG" : state,
		           member_text(entry, "stage"), member_text(entry, "text"));
		if (entry != first && json_is_string(json_object_get(entry, "cure")))
			client_say("%23s Cure: %s.", "", member_text(entry, "cure"));
	}
	json_array_foreach(json_object_get(report, "missing_feeds"), i, entry) {
		putchar('\n');
		client_say("Missing   %s", member_text(entry, "feed"));
		client_say("Disables  %s", member_text(entry, "disables"));
		client_say("To add    %s", member_text(entry, "cure"));
	}
	putchar('\n');
	if (json_is_null(first)) {
		puts("Nothing is wrong.");
		return;
	}
	client_say("First thing wrong: %s.", member_text(first, "text"));
	client_say("Cure: %s.", member_text(first, "cure"));
}

/* With several probe servers, the localizer's machine may be none of them. */
static struct config *load(const struct invocation *invocation, struct error *error)
{
	const char *path = command_value(invocation, "config");
	const char *server = command_value(invocation, "server");
	struct config *config =
		config_load_server(path ? path : CONFIG_DEFAULT_PATH, server, error);

	return config || server ? config : config_load(path ? path : CONFIG_DEFAULT_PATH, error);
}

static enum exit_status run_doctor(const struct invocation *invocation)
{
	struct checkup checkup = {0};
	struct error error;
	uint32_t seconds = 3;

	if (command_uint(invocation, "seconds", 1, SECONDS_MAX, &seconds, &error))
		return command_fail(EXIT_USAGE, "%s", error.text);

	struct config *config = load(invocation, &error);
	enum exit_status status = EXIT_USAGE;

	if (config) {
		check_all(&checkup, invocation, config, seconds);
		status = checkup_is_wrong_by(&checkup, STAGES - 1) ? EXIT_FAILED : EXIT_DONE;
	} else {
		checkup_note(&checkup, STAGE_CONFIGURATION, FINDING_WRONG,
		             "Mend that file; `faultline init` writes a first configuration", "%s",
		             error.text);
	}

	json_t *report = checkup_report(&checkup);

	if (!report)
		status = command_fail(EXIT_FAILED, "out of memory");
	else if (command_value(invocation, "json"))
		print_json_line(json_incref(report));
	else
		print_checks(report);
	json_decref(report);
	checkup_fini(&checkup);
	config_free(config);
	return status;
}

static const struct command_option options[] = {
	{"config", 'c', "FILE", "The services' configuration (default " CONFIG_DEFAULT_PATH ")"},
	{"server", 0, "NAME", "Which of several probe servers this machine is"},
	{"seconds", 0, "N", "Sample the mirror copies for this long (default 3)"},
	{"token-file", 0, "FILE", "The API's token (or set FAULTLINE_TOKEN)"},
	{"ca-file", 0, "FILE", "Trust this authority for the API's certificate"},
	{"json", 0, NULL, "Print the findings as JSON"},
	{0},
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Name the first thing that is wrong on a probe's way, and its cure",
	.details =
		"Run it on the probe server, as root or as the services' user. It sends no probe\n"
		"and changes nothing. It exits with 1 if something is wrong.",
	.options = options,
	.run = run_doctor,
};
