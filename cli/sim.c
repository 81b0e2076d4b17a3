/* `faultline sim`: runs a scenario on virtual time and tells what Faultline made of it. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/sim_jobs.h"
#include "lab/sim/world.h"
#include "localizer/report/accused.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/status_report.h"

/* Later events are printed for people as ever, but only counted in the JSON. */
#define EVENTS_MAX 10000
#define UNSEEN_NAMED 16

struct simulation {
	const struct scenario *scenario;
	struct world *world;
	struct reporter reporter;
	uint16_t *accused;
	bool for_people, out_of_memory;

	json_t *events;
	uint64_t n_events;
	/* The latest revision of each fault. Once it is full, new faults are left out. */
	struct fault *faults;
	uint32_t n_faults;
};

static double seconds_into(uint64_t at_ns)
{
	return (double)(at_ns - SCENARIO_START_NS) / NS_PER_S;
}

static void remember(struct simulation *sim, const struct fault *fault)
{
	struct fault *known = sim->faults;

	while (known < sim->faults + sim->n_faults && known->id != fault->id)
		known++;
	if (known == sim->faults + EVENTS_MAX)
		return;
	if (known == sim->faults + sim->n_faults)
		sim->n_faults++;
	accused_count(sim->scenario->topology, known, -1, sim->accused);
	accused_count(sim->scenario->topology, fault, 1, sim->accused);
	*known = *fault;
}

static void note_fault(void *context, const struct fault *fault)
{
	struct simulation *sim = context;
	const char *event = !fault->open ? "closed" : fault->revision == 1 ? "opened" : "changed";
	double time_s = seconds_into(sim->world->now_ns);

	remember(sim, fault);

	json_t *json = report_fault(&sim->reporter, fault, sim->accused);

	sim->out_of_memory |= !json;
	if (sim->for_people && json) {
		if (sim->n_events == 0)
			printf("\n  TIME (s)  EVENT    ID  KIND         SUMMARY\n");
		printf("%10.3f  %-7s %3u  %-11s  %s\n", time_s, event, fault->id,
		       member_text(json, "kind"),
		       member_text(json, fault->merged_into ? "next_step" : "summary"));
		fflush(stdout);
	} else if (json && sim->n_events < EVENTS_MAX) {
		sim->events = report_append(sim->events, json_pack("{so ss sO}", "time_s",
		                                                   report_rounded(time_s, 3),
		                                                   "event", event, "fault", json));
	}
	sim->n_events++;
	json_decref(json);
}

static json_t *report_injected(const struct simulation *sim)
{
	const struct scenario *scenario = sim->scenario;
	char text[DEFECT_TEXT_SIZE];
	json_t *list = json_array();

	for (const struct defect *defect = scenario->defects;
	     defect < scenario->defects + scenario->n_defects; defect++)
		list = report_append(
			list,
			json_pack("{ss so so so ss}", "effect",
		                  scenario_effect_name(defect->effect), "at",
		                  report_component(&sim->reporter, defect->component), "start_s",
		                  report_rounded(seconds_into(defect->start_ns), 3), "end_s",
		                  defect->end_ns == UINT64_MAX
		                          ? json_null()
		                          : report_rounded(seconds_into(defect->end_ns), 3),
		                  "summary",
		                  scenario_defect_text(scenario->topology, defect, text)));
	return list;
}

static json_t *report_final_status(const struct simulation *sim)
{
	struct snapshot snapshot;
	json_t *status = NULL;

	if (snapshot_init(&snapshot, sim->scenario->topology) == 0) {
		for (uint32_t slice = 0;
		     snapshot_take(&snapshot, sim->world->locator, slice, sim->world->now_ns);
		     slice++)
			continue;
		status = report_status(&sim->reporter, &snapshot, UNSEEN_NAMED);
	}
	snapshot_fini(&snapshot);
	return status;
}

static int print_json(const struct simulation *sim, const json_t *status, json_t *jobs)
{
	json_t *faults = json_array();

	for (uint32_t i = 0; i < sim->n_faults; i++)
		faults = report_append(faults,
		                       report_fault(&sim->reporter, &sim->faults[i], sim->accused));

	json_t *json = json_pack(
		"{sb sI so so so sO sI sO sO sO}", "simulated", true, "seed",
		(json_int_t)sim->scenario->seed, "duration_s",
		report_rounded(seconds_into(sim->world->now_ns), 3), "injected",
		report_injected(sim), "faults", faults, "events", sim->events, "events_omitted",
		(json_int_t)(sim->n_events - json_array_size(sim->events)), "links",
		json_object_get(status, "links"), "nics", json_object_get(status, "nics"), "probes",
		json_object_get(status, "probes"));

	return print_json_line(report_set(json, "jobs", json_incref(jobs)));
}

static void print_opening(const struct scenario *scenario)
{
	char text[DEFECT_TEXT_SIZE];

	printf("Simulating %g s on %u switches with seed %" PRIu64 ". All figures are simulated.\n",
	       (double)scenario->duration_ns / NS_PER_S, scenario->topology->n_switches,
	       scenario->seed);
	for (unsigned i = 0; i < scenario->n_defects; i++)
		printf("Injected: %s\n",
		       scenario_defect_text(scenario->topology, &scenario->defects[i], text));
	if (scenario->n_defects == 0)
		puts("Injected: nothing");
	fflush(stdout);
}

static void print_closing(const struct simulation *sim, const json_t *status)
{
	const json_t *links = json_object_get(status, "links"),
		     *nics = json_object_get(status, "nics");
	const json_t *probes = json_object_get(status, "probes");
	uint32_t n_open = 0;

	for (uint32_t i = 0; i < sim->n_faults; i++)
		n_open += sim->faults[i].open;
	printf("\nFaults:  %u open, %u closed\n", n_open, sim->n_faults - n_open);
	printf("Covered: %lld of %lld links, %lld of %lld NICs\n", member_count(links, "covered"),
	       member_count(links, "total"), member_count(nics, "covered"),
	       member_count(nics, "total"));
	printf("Probes:  %lld sent, %lld answered, %lld lost\n", member_count(probes, "sent"),
	       member_count(probes, "answered"), member_count(probes, "lost"));
}

static int simulate(struct simulation *sim)
{
	if (sim->for_people)
		print_opening(sim->scenario);
	world_run_until(sim->world, SCENARIO_START_NS + sim->scenario->duration_ns);

	json_t *status = sim->out_of_memory ? NULL : report_final_status(sim);
	json_t *jobs = status ? sim_jobs_run(sim->scenario, &sim->reporter) : NULL;
	int result = -ENOMEM;

	if (jobs && sim->for_people) {
		print_closing(sim, status);
		result = sim_jobs_print(jobs);
	} else if (jobs) {
		result = print_json(sim, status, jobs);
	}
	json_decref(jobs);
	json_decref(status);
	return result;
}

/* Its times read as if the run had begun at the start of 1970. */
static int run_scenario(const struct scenario *scenario, bool for_people)
{
	struct simulation sim = {
		.scenario = scenario,
		.accused = calloc(scenario->topology->n_links + 1, sizeof(*sim.accused)),
		.for_people = for_people,
		.events = json_array(),
		.faults = calloc(EVENTS_MAX, sizeof(*sim.faults))};
	int status = reporter_init(&sim.reporter, scenario->topology, -(int64_t)SCENARIO_START_NS);

	sim.world =
		world_new(scenario, (struct world_observer){.fault = note_fault, .context = &sim});
	if (!status)
		status = sim.world && sim.accused && sim.faults ? simulate(&sim) : -ENOMEM;
	world_free(sim.world);
	reporter_fini(&sim.reporter);
	json_decref(sim.events);
	free(sim.accused);
	free(sim.faults);
	return status;
}

static enum exit_status run_sim(const struct invocation *invocation)
{
	struct error error;
	struct scenario *scenario = scenario_load(invocation->operands[0], &error);
	uint32_t seed = scenario ? scenario->seed : 0;

	if (!scenario || command_uint(invocation, "seed", 0, UINT32_MAX, &seed, &error)) {
		scenario_free(scenario);
		return command_fail(EXIT_USAGE, "%s", error.text);
	}
	scenario->seed = seed;

	int status = run_scenario(scenario, !command_value(invocation, "json"));

	scenario_free(scenario);
	return status ? command_fail(EXIT_FAILED, "%s", strerror(-status)) : EXIT_DONE;
}

static const struct command_option options[] = {
	{"seed", 0, "N", "Replaces the scenario's seed; a seed fixes the whole run"},
	{"json", 0, NULL, "Print JSON"},
	{0},
};

const struct command sim_command = {
	.name = "sim",
	.operands = "SCENARIO",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Run Faultline on a simulated fabric with injected faults",
	.details = "SCENARIO is a JSON file such as those in config/scenarios/, or - for standard\n"
		   "input. It needs no root, sends no packet and runs on virtual time.",
	.options = options,
	.run = run_sim,
};
