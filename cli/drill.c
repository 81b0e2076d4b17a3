/* faultline drill: an acceptance test of a fabric's steering. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/drill_lab/player.h"
#include "cli/drill_print.h"
#include "common/service/config.h"
#include "lab/drill/casting.h"
#include "lab/drill/simulated.h"

#define SECONDS_MAX 3600
#define DEFAULT_JOBS 4

/* 128 GPUs in four rail-optimized groups, with as many uplinks as NICs. */
static const char default_scenario[] =
	"{\"fabric\": {\"pods\": 1, \"leaves\": 16, \"spines\": 8, \"cores\": 0, \"parallel\": 1,"
	"              \"hosts\": 8, \"rails\": 4},"
	" \"prober\": {\"rate\": 12000}, \"telemetry\": {\"gnmi_period_s\": 1}}";

static int read_real(const struct invocation *invocation, const char *name, double min, double max,
                     double *value, struct error *error)
{
	const char *text = command_value(invocation, name);
	char *end;

	if (!text)
		return 0;
	*value = strtod(text, &end);
	if (end == text || *end || !(*value >= min && *value <= max))
		return error_set(error, EINVAL, "--%s takes a number from %g to %g", name, min,
		                 max);
	return 0;
}

static int read_seconds(const struct invocation *invocation, const char *name, double min,
                        uint64_t *ns, struct error *error)
{
	double seconds = (double)*ns / NS_PER_S;
	int status = read_real(invocation, name, min, SECONDS_MAX, &seconds, error);

	if (!status)
		*ns = (uint64_t)(seconds * NS_PER_S);
	return status;
}

static int read_mishaps(const char *list, uint32_t *mishaps, struct error *error)
{
	*mishaps = list ? 0 : (1U << MISHAPS) - 1;
	while (list) {
		size_t length = strcspn(list, ",");
		unsigned mishap = 0;

		while (mishap < MISHAPS && (strlen(mishap_names[mishap]) != length ||
		                            strncmp(mishap_names[mishap], list, length) != 0))
			mishap++;
		if (mishap == MISHAPS)
			return error_set(
				error, EINVAL,
				"--only: \"%.*s\" is no mishap; see `faultline drill --help`",
				(int)MIN_OF(length, 64), list);
		*mishaps |= 1U << mishap;
		list = list[length] ? list + length + 1 : NULL;
	}
	return 0;
}

/* The plan comes with its venue's default times. */
static int read_drill(const struct invocation *invocation, struct drill *drill, struct error *error)
{
	struct trial_plan *plan = &drill->plan;
	double loss = 20, least = 90;
	uint32_t seed = 1;

	if (read_mishaps(command_value(invocation, "only"), &drill->mishaps, error) ||
	    command_uint(invocation, "epochs", 1, DRILL_EPOCHS_MAX, &drill->epochs, error) ||
	    command_uint(invocation, "seed", 0, UINT32_MAX, &seed, error) ||
	    read_real(invocation, "loss", 0.001, 100, &loss, error) ||
	    read_real(invocation, "min-goodput", 0, 100, &least, error) ||
	    read_seconds(invocation, "warm-up", 1, &plan->warm_up_ns, error) ||
	    read_seconds(invocation, "seconds", 6, &plan->mishap_ns, error) ||
	    read_seconds(invocation, "recovery", 0, &plan->recovery_ns, error))
		return -EINVAL;
	plan->seed = seed;
	plan->loss = loss / 100;
	drill->least_goodput = least / 100;
	drill->progress = command_value(invocation, "json") ? NULL : drill_print_trial;
	return 0;
}

static enum exit_status conduct(const struct invocation *invocation, const struct drill *drill,
                                const struct venue *venue)
{
	struct error error;

	if (drill->progress)
		drill_print_opening(drill, venue);

	json_t *report = drill_run(drill, venue, &error);

	if (!report)
		return command_fail(EXIT_FAILED, "%s", error.text);

	bool passed = json_is_true(json_object_get(report, "passed"));
	int status = drill_print(report, command_value(invocation, "json"));

	json_decref(report);
	if (status)
		return command_fail(EXIT_FAILED, "out of memory");
	return passed ? EXIT_DONE : EXIT_FAILED;
}

static struct scenario *load_scenario(const struct invocation *invocation, struct error *error)
{
	const char *topology = command_value(invocation, "topology");

	if (invocation->n_operands && topology) {
		error_format(error, "give a scenario or --topology, not both");
		return NULL;
	}
	if (invocation->n_operands)
		return scenario_load(invocation->operands[0], error);

	json_t *json = topology ? json_pack("{ss s{si}}", "topology", topology, "telemetry",
	                                    "gnmi_period_s", 1)
	                        : json_loads(default_scenario, 0, NULL);

	error_format(error, "the topology's name is not valid UTF-8");

	struct scenario *scenario = json ? scenario_from_json(json, ".", error) : NULL;

	json_decref(json);
	return scenario;
}

/* Whatever the file's stage, a drill acts, and it has no probes for source ports. */
static int read_policy(const char *path, struct policy *policy, struct error *error)
{
	struct document document = {0};
	bool read = !path || document_open(&document, path, CONFIG_FILE_MAX_BYTES, error);

	*policy = policy_default();
	if (path && read) {
		struct field root = field_root_of(&document, error);

		config_read_steering(&root, policy);
		read = !field_failed(&root);
	}
	document_close(&document);
	if (!read)
		error_prefix(error, "%s", path);
	policy->stage = STAGE_APPLY;
	policy->by_source_port = false;
	return read ? 0 : -EINVAL;
}

static enum exit_status run_simulated(const struct invocation *invocation)
{
	bool steers = !command_value(invocation, "no-steering");
	struct simulation_venue simulation = {
		.settings = {.hook_ns = NS_PER_S / 2, .steers = steers, .probes = steers}};
	const struct policy *policy = &simulation.settings.policy;
	struct error error;

	if (read_policy(command_value(invocation, "config"), &simulation.settings.policy, &error) ||
	    read_seconds(invocation, "hook-seconds", 0, &simulation.settings.hook_ns, &error))
		return command_fail(EXIT_USAGE, "%s", error.text);

	struct scenario *scenario = load_scenario(invocation, &error);
	struct drill drill = {.plan = {.warm_up_ns = 30 * NS_PER_S, .mishap_ns = 60 * NS_PER_S},
	                      .epochs = 3};

	if (scenario)
		drill.plan.recovery_ns =
			scenario->clear_after_ns + policy->prove_ns + 4 * policy->hold_down_ns;

	int status = scenario ? read_drill(invocation, &drill, &error) : -EINVAL;

	if (!status && !scenario->n_jobs)
		status = casting_add_jobs(scenario, &(struct casting_wish){DEFAULT_JOBS, true, 0},
		                          &(struct random){drill.plan.seed}, &error);
	simulation.scenario = scenario;

	enum exit_status result =
		status ? command_fail(EXIT_USAGE, "%s", error.text)
		       : conduct(invocation, &drill,
	                         &(struct venue){"simulator", true, simulated_trial, &simulation});

	scenario_free(scenario);
	return result;
}

static int check_lab_options(const struct invocation *invocation, struct error *error)
{
	if (invocation->n_operands)
		return error_set(error, EINVAL,
		                 "a scenario is for the simulator; give the lab a --topology");
	if (command_value(invocation, "hook-seconds"))
		return error_set(error, EINVAL, "the lab's hook is real; leave out --hook-seconds");
	return 0;
}

static enum exit_status run_in_lab(const struct invocation *invocation)
{
	const char *config = command_value(invocation, "config");
	struct lab_venue lab = {.topology = command_value(invocation, "topology"),
	                        .steers = !command_value(invocation, "no-steering")};
	struct drill drill = {.plan = {.warm_up_ns = 6 * NS_PER_S, .mishap_ns = 18 * NS_PER_S},
	                      .epochs = 1};
	struct policy policy;
	struct error error;

	if (check_lab_options(invocation, &error) || read_policy(config, &policy, &error) ||
	    lab_venue_init(&lab, config, &error))
		return command_fail(EXIT_USAGE, "%s", error.text);
	drill.plan.recovery_ns = lab_venue_recovery_ns(&lab);

	enum exit_status result = read_drill(invocation, &drill, &error)
	                                  ? command_fail(EXIT_USAGE, "%s", error.text)
	                                  : conduct(invocation, &drill,
	                                            &(struct venue){"lab", false, lab_trial, &lab});

	lab_venue_fini(&lab);
	return result;
}

static enum exit_status run_drill(const struct invocation *invocation)
{
	return command_value(invocation, "lab") ? run_in_lab(invocation)
	                                        : run_simulated(invocation);
}

static const struct command_option options[] = {
	{"lab", 0, NULL, "Use real packets and the real services, in a lab of its own; needs root"},
	{"topology", 0, "FILE", "Use this fabric, with jobs spread over its hosts"},
	{"config", 'c', "FILE", "Take the guards from this configuration's \"steering\""},
	{"only", 0, "MISHAP,...", "Inject only these"},
	{"epochs", 0, "N", "How often each mishap is injected (default 3; in the lab 1)"},
	{"warm-up", 0, "SECONDS", "Of healthy steps before each (default 30; in the lab 6)"},
	{"seconds", 0, "SECONDS", "Until it is repaired (default 60; in the lab 18)"},
	{"recovery", 0, "SECONDS", "After that (default: enough to prove the repair)"},
	{"loss", 0, "PERCENT", "Of a lossy link (default 20)"},
	{"hook-seconds", 0, "SECONDS", "That the simulated hook takes (default 0.5)"},
	{"no-steering", 0, NULL, "Leave the routes alone, for comparison"},
	{"min-goodput", 0, "PERCENT", "That every job must keep in a mishap (default 90)"},
	{"seed", 0, "N", "Chooses the places, and fixes a simulated run"},
	{"json", 0, NULL, "Print JSON"},
	{0},
};

const struct command drill_command = {
	.name = "drill",
	.operands = "[SCENARIO]",
	.max_operands = 1,
	.summary =
		"Inject mishaps under training jobs, and measure the goodput that steering keeps",
	.details =
		"The mishaps are dead-link, lossy-link, congested-queue, misplaced-rank,\n"
		"telemetry-gap and localizer-restart. SCENARIO is a file as for `faultline sim`;\n"
		"without one, 128 GPUs are simulated. It exits with 1 unless every mishap passes.",
	.options = options,
	.run = run_drill,
};
