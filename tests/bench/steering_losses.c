/* The benchmarks of goodput under a link that drops silently, with probes. */
#include "lab/drill/casting.h"
#include "lab/drill/goodput.h"
#include "lab/drill/simulated.h"
#include "tests/bench/steering_studies.h"

/* On that fabric this gives a link about 100 probes a second, which the benchmark reports. */
#define PROBE_RATE 98000

static struct goodput run_trial(struct simulation_venue *venue, uint64_t seed, double loss,
                                double figures[STUDY_FIGURES])
{
	struct trial_plan plan = {MISHAP_LOSSY_LINK, seed, 30 * NS_PER_S, 60 * NS_PER_S, 0, loss};
	struct trial trial = {0};
	struct goodput goodput;
	struct error error;

	if (simulated_trial(venue, &plan, &trial, &error))
		study_fail(error.text);
	if (!goodput_of(&trial, &goodput))
		study_fail("too few steps before the fault");
	if (figures) {
		uint64_t acted_ns =
			trial.marks_ns[trial.marks_ns[MARK_ACTED] ? MARK_ACTED : MARK_ENDED];

		figures[SECONDS_TO_ACT] =
			(double)(acted_ns - trial.marks_ns[MARK_INJECTED]) / NS_PER_S;
		figures[LINK_PROBE_RATE] = venue->probe_rate;
		figures[FALSE_INTERVENTIONS] = trial.false_interventions;
		figures[KEPT_GOODPUT] = goodput.preserved;
		figures[KEPT_BY_WORST_JOB] = goodput.worst_job;
	}
	trial_fini(&trial);
	return goodput;
}

static void study_loss(uint64_t seed, double loss, bool quick_retry, double figures[STUDY_FIGURES])
{
	struct scenario *scenario = study_scenario(study_full_fabric(0), PROBE_RATE,
	                                           &(struct casting_wish){4, seed % 2, 0}, seed);
	struct simulation_venue venue = {
		.scenario = scenario,
		.settings = {.policy = policy_default(), .hook_ns = NS_PER_S / 2}};

	for (unsigned i = 0; quick_retry && i < scenario->n_jobs; i++)
		scenario->jobs[i].workload.retry_ns /= 4;
	venue.settings.policy.stage = STAGE_APPLY;
	figures[UNSTEERED_GOODPUT] = run_trial(&venue, seed, loss, NULL).preserved;
	venue.settings.steers = venue.settings.probes = true;
	run_trial(&venue, seed, loss, figures);
	scenario_free(scenario);
}

/* Up to half: beyond that the model's queue pairs time out. */
void study_heavy_loss(uint64_t seed, double figures[STUDY_FIGURES])
{
	study_loss(seed, 0.2 + 0.1 * (double)(seed / 2 % 4), false, figures);
}

void study_black_hole(uint64_t seed, double figures[STUDY_FIGURES])
{
	study_loss(seed, 1 - 0.2 * (double)(seed / 2 % 3), false, figures);
}

void study_quick_retry(uint64_t seed, double figures[STUDY_FIGURES])
{
	study_loss(seed, 1 - 0.2 * (double)(seed / 2 % 3), true, figures);
}

void study_light_loss(uint64_t seed, double figures[STUDY_FIGURES])
{
	study_loss(seed, 0.01, false, figures);
}
