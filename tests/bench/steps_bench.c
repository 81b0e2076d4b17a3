/* Step times found from simulated switches' exports, beside the model's own. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "lab/layouts.h"
#include "lab/training/taps.h"
#include "localizer/iterations/rhythm.h"
#include "localizer/iterations/stepper.h"

#define STEPS_MAX 50
#define ERRORS_MAX 65536
#define TARGET 0.003
#define BACKGROUND_PER_GPU_S 0.25
#define SFLOW_RATE 4096
#define STEP_ERROR "% error of the worst step from mirrors; the peer is the target"

struct score {
	double errors[ERRORS_MAX];
	size_t count;
	unsigned jobs, within, false_alarms;
};

struct trial {
	struct layouts layouts;
	struct stepper *steppers[LAYOUTS_JOBS_MAX];
	struct training_step truth[LAYOUTS_JOBS_MAX][STEPS_MAX];
	struct pace paces[LAYOUTS_JOBS_MAX]; /* while the job still ran */
	struct taps *taps;
};

static void see_record(void *context, const struct flow_record *record)
{
	struct trial *trial = context;
	struct flow_nics nics = flow_find_nics(trial->layouts.topology, record);

	for (uint32_t job = 0; job < trial->layouts.n_jobs; job++)
		stepper_see(trial->steppers[job], record, nics);
}

static void see_step(void *context, const struct training_step *step)
{
	((struct trial *)context)->truth[step->job][step->number - 1] = *step;
}

static void tick(void *context, uint64_t now_ns)
{
	struct trial *trial = context;

	for (uint32_t job = 0; job < trial->layouts.n_jobs; job++)
		if (stepper_tick(trial->steppers[job], now_ns) &&
		    !training_has_ended(taps_training(trial->taps), job))
			trial->paces[job] = *stepper_pace(trial->steppers[job]);
}

static double duration_ns(const struct training_step *step)
{
	return (double)(step->end_ns - step->start_ns);
}

static void add_error(struct score *score, double error)
{
	score->errors[score->count++] = error;
	score->within += error <= TARGET;
}

/* Every true step but the first, whose start no packet shows. One that is not found is 100% off. */
static void score_steps(const struct trial *trial, uint32_t job, uint32_t steps,
                        struct score *score)
{
	const struct series *series = stepper_series(trial->steppers[job]);

	for (const struct training_step *truth = &trial->truth[job][1];
	     truth < &trial->truth[job][steps]; truth++) {
		double error = 1;

		for (const struct step *step = series->steps;
		     step < series->steps + series->n_steps; step++)
			if (fabs((double)step->end_ns - (double)truth->end_ns) <
			    duration_ns(truth) / 2)
				error = fabs((double)step->duration_ns / duration_ns(truth) - 1);
		add_error(score, error);
	}
	score->false_alarms += series->n_stragglers > 0;
}

/* Otherwise its steps end with compute, which no packet marks. */
static bool reduces_on_fabric(const struct job *job)
{
	for (size_t i = 0; i < job->n_flows; i++)
		if (job->flows[i].axis == JOB_DP)
			return true;
	return false;
}

static void score_estimate(const struct trial *trial, uint32_t job, uint32_t steps,
                           struct score *score)
{
	double durations[STEPS_MAX];

	for (uint32_t i = 0; i < steps; i++)
		durations[i] = duration_ns(&trial->truth[job][i]);
	add_error(score,
	          fabs((double)trial->paces[job].step_ns / rhythm_median(durations, steps) - 1));
}

static bool start(struct trial *trial, uint32_t gpus, uint32_t steps, bool sampled,
                  struct random *random)
{
	struct layouts_wish wish = {gpus, 2 + random_below(random, 3), random_below(random, 2),
	                            false};
	struct error error;

	if (!layouts_draw(&trial->layouts, &wish, random, &error))
		return false;
	trial->taps = taps_new(
		trial->layouts.topology,
		&(struct training_settings){.background_per_s = BACKGROUND_PER_GPU_S * gpus,
	                                    .seed = random_next(random)},
		&(struct taps_settings){.mirrors = !sampled,
	                                .sflow_rate = sampled ? SFLOW_RATE : 0,
	                                .seed = random_next(random)},
		(struct taps_observer){
			.record = see_record, .tick = tick, .step = see_step, .context = trial});
	for (uint32_t job = 0; job < wish.n_jobs && trial->taps; job++) {
		struct workload workload = workload_draw(random);

		workload.steps = steps;
		trial->steppers[job] = stepper_new(trial->layouts.jobs[job], NS_PER_S);
		if (!trial->steppers[job] ||
		    training_add_job(taps_training(trial->taps), trial->layouts.jobs[job],
		                     &workload) < 0)
			return false;
	}
	return trial->taps != NULL;
}

static bool run(uint32_t gpus, uint32_t steps, bool sampled, struct random *random,
                struct score *score, struct score *unreduced)
{
	struct trial *trial = calloc(1, sizeof(*trial));
	bool ok = trial && start(trial, gpus, steps, sampled, random);
	uint64_t now_ns = 0, last_ns = 0;

	for (uint32_t job = 0; ok && job < trial->layouts.n_jobs; job++) {
		while (ok && !training_has_ended(taps_training(trial->taps), job))
			ok = !taps_run_until(trial->taps, now_ns += NS_PER_S);
		last_ns = MAX_OF(last_ns, (uint64_t)duration_ns(&trial->truth[job][steps - 1]));
	}
	ok = ok && !taps_run_until(trial->taps, now_ns + 3 * last_ns + 3 * NS_PER_S);
	for (uint32_t job = 0; trial && job < trial->layouts.n_jobs; job++) {
		struct score *its = reduces_on_fabric(trial->layouts.jobs[job]) ? score : unreduced;

		if (ok)
			(sampled ? score_estimate : score_steps)(trial, job, steps, its);
		its->jobs++;
		stepper_free(trial->steppers[job]);
	}
	if (trial) {
		taps_free(trial->taps);
		layouts_fini(&trial->layouts);
	}
	free(trial);
	return ok;
}

static void print_row(const char *name, const char *unit, struct score *score, double share,
                      bool has_target)
{
	rhythm_sort(score->errors, score->count);

	double error = rhythm_quantile(score->errors, score->count, share);

	printf("{\"name\": \"%s\", \"unit\": \"%s\", \"ours\": %.4f, ", name, unit, 100 * error);
	if (has_target)
		printf("\"peer\": %.1f, \"ratio\": %.3f, ", 100 * TARGET,
		       TARGET / fmax(error, 1e-6));
	else
		printf("\"peer\": null, \"ratio\": null, ");
	printf("\"simulated\": true, \"jobs\": %u, \"scored\": %zu, \"within_target\": %u, "
	       "\"median\": %.4f, \"worst\": %.4f, \"jobs_with_false_stragglers\": %u}\n",
	       score->jobs, score->count, score->within,
	       100 * rhythm_quantile(score->errors, score->count, 0.5),
	       100 * rhythm_quantile(score->errors, score->count, 1), score->false_alarms);
}

static void count_message(void *context, const struct training_message *message)
{
	(void)message;
	++*(size_t *)context;
}

static bool time_model(uint32_t gpus, struct random *random)
{
	struct layouts layouts;
	struct error error;
	size_t messages = 0;
	bool ok = layouts_draw(&layouts, &(struct layouts_wish){.gpus = gpus, .n_jobs = 4}, random,
	                       &error);
	clock_t began = clock();
	struct training *training =
		ok ? training_new(layouts.topology, &(struct training_settings){0},
	                          (struct training_observer){.message = count_message,
	                                                     .context = &messages})
		   : NULL;

	ok = training != NULL;
	for (uint32_t job = 0; ok && job < layouts.n_jobs; job++) {
		struct workload workload = workload_default();

		workload.steps = STEPS_MAX;
		ok = training_add_job(training, layouts.jobs[job], &workload) >= 0;
	}
	if (ok) {
		training_run_until(training, TRAINING_NEVER);
		printf("{\"name\": \"training-model\", \"unit\": \"CPU s for %u steps of %u GPUs, "
		       "without exports\", \"ours\": %.2f, \"peer\": null, \"ratio\": null, "
		       "\"messages\": %zu}\n",
		       STEPS_MAX, gpus, (double)(clock() - began) / CLOCKS_PER_SEC, messages);
	}
	training_free(training);
	layouts_fini(&layouts);
	return ok;
}

int main(int argc, char **argv)
{
	static struct score mirrored, unreduced, sampled;
	struct random random = {1};
	uint32_t most_gpus = 16384;

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--quick") == 0)
			most_gpus = 1024;
		else if (strcmp(argv[i], "--seed") == 0 && i + 1 < argc)
			random.state = strtoull(argv[++i], NULL, 10);
	}
	for (uint32_t gpus = 64; gpus <= most_gpus; gpus *= 4) {
		for (uint32_t i = 0; i < CLAMP(most_gpus / gpus, 1, 8); i++) {
			if (!run(gpus, gpus > 1024 ? 8 : 16, false, &random, &mirrored,
			         &unreduced) ||
			    (gpus <= 1024 &&
			     !run(gpus, STEPS_MAX, true, &random, &sampled, &sampled))) {
				fprintf(stderr, "a trial of %u GPUs could not be run\n", gpus);
				return 1;
			}
		}
	}
	print_row("step-time, jobs that reduce over the fabric", STEP_ERROR, &mirrored, 1, true);
	if (unreduced.count)
		print_row("step-time, jobs that do not", STEP_ERROR, &unreduced, 1, true);
	print_row("step-time-sflow", "% error of a job's typical step from 1 in 4,096, p90",
	          &sampled, 0.9, false);
	return !time_model(most_gpus, &random) || mirrored.within < mirrored.count;
}
