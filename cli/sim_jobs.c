#include "cli/sim_jobs.h"

#include "cli/client.h"
#include "cli/steps.h"
#include "lab/training/taps.h"
#include "localizer/iterations/stepper.h"
#include "localizer/report/step_report.h"

#define INTERVAL_NS (250 * NS_PER_MS)
#define STEPS_LISTED 60

struct watch {
	const struct scenario *scenario;
	struct stepper *steppers[SCENARIO_JOBS_MAX];
};

static void see_record(void *context, const struct flow_record *record)
{
	struct watch *watch = context;
	struct flow_nics nics = flow_find_nics(watch->scenario->topology, record);

	for (unsigned i = 0; i < watch->scenario->n_jobs; i++)
		stepper_see(watch->steppers[i], record, nics);
}

static void tick(void *context, uint64_t now_ns)
{
	struct watch *watch = context;

	for (unsigned i = 0; i < watch->scenario->n_jobs; i++)
		stepper_tick(watch->steppers[i], now_ns);
}

static bool run(struct watch *watch, struct taps *taps)
{
	const struct scenario *scenario = watch->scenario;

	for (unsigned i = 0; i < scenario->n_jobs; i++) {
		const struct scenario_job *entry = &scenario->jobs[i];

		watch->steppers[i] = stepper_new(entry->job, INTERVAL_NS);
		if (!watch->steppers[i] ||
		    training_add_job(taps_training(taps), entry->job, &entry->workload) < 0)
			return false;
	}
	for (unsigned i = 0; i < scenario->n_defects; i++)
		if (training_add_defect(taps_training(taps), &scenario->defects[i]))
			return false;
	return taps_run_until(taps, SCENARIO_START_NS + scenario->duration_ns) == 0;
}

json_t *sim_jobs_run(const struct scenario *scenario, const struct reporter *reporter)
{
	if (!scenario->n_jobs)
		return json_array();

	struct watch watch = {.scenario = scenario};
	struct taps *taps = taps_new(
		scenario->topology, &(struct training_settings){.seed = scenario->seed},
		&(struct taps_settings){.mirrors = !scenario->job_sampling,
	                                .sflow_rate = scenario->job_sampling,
	                                .interval_ns = INTERVAL_NS,
	                                .seed = scenario->seed},
		(struct taps_observer){.record = see_record, .tick = tick, .context = &watch});
	json_t *reports = taps && run(&watch, taps) ? json_array() : NULL;

	for (unsigned i = 0; i < scenario->n_jobs && reports; i++) {
		json_t *report = report_series(reporter, stepper_series(watch.steppers[i]),
		                               stepper_pace(watch.steppers[i]), STEPS_LISTED);

		reports = report_append(
			reports,
			report_set(report, "job", json_string(scenario->jobs[i].job->name)));
	}
	for (unsigned i = 0; i < scenario->n_jobs; i++)
		stepper_free(watch.steppers[i]);
	taps_free(taps);
	return reports;
}

int sim_jobs_print(json_t *reports)
{
	int result = 0;

	for (size_t i = 0; i < json_array_size(reports) && !result; i++) {
		putchar('\n');
		client_say("Job %s", member_text(json_array_get(reports, i), "job"));
		result = steps_print(json_array_get(reports, i));
	}
	return result;
}
