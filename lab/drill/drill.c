#include "lab/drill/drill.h"

#include <errno.h>

#include "common/base/random.h"
#include "lab/drill/goodput.h"
#include "localizer/report/reporter.h"

struct sum {
	struct goodput goodput; /* its worst_job is the least, and the rest are totals */
	uint32_t trials, actions, false_interventions, left_drained;
};

static void add_trial(struct sum *sum, const struct trial *trial, const struct goodput *goodput)
{
	if (!sum->trials++ || goodput->worst_job < sum->goodput.worst_job)
		sum->goodput.worst_job = goodput->worst_job;
	sum->goodput.preserved += goodput->preserved;
	sum->goodput.steps += goodput->steps;
	for (unsigned part = 0; part < LOSS_PARTS; part++)
		sum->goodput.lost_s[part] += goodput->lost_s[part];
	sum->actions += trial->actions;
	sum->false_interventions += trial->false_interventions;
	sum->left_drained += trial->left_drained;
}

static bool passes(const struct drill *drill, const struct sum *sum)
{
	return sum->goodput.worst_job >= drill->least_goodput && !sum->false_interventions &&
	       !sum->left_drained;
}

static json_t *report_sum(const struct sum *sum)
{
	json_t *lost = json_object();

	for (unsigned part = 0; part < LOSS_PARTS; part++)
		lost = report_set(lost, loss_part_names[part],
		                  report_rounded(sum->goodput.lost_s[part] / sum->trials, 3));
	return json_pack("{so so so si si si si}", "goodput",
	                 report_rounded(sum->goodput.preserved / sum->trials, 4), "worst_job",
	                 report_rounded(sum->goodput.worst_job, 4), "lost_s", lost, "steps",
	                 sum->goodput.steps, "actions", sum->actions, "false_interventions",
	                 sum->false_interventions, "left_drained", sum->left_drained);
}

static json_t *report_trial(const struct trial *trial, const struct goodput *goodput,
                            uint32_t epoch)
{
	static const char *const names[MARKS] = {NULL,       "detected", "located", "acted",
	                                         "repaired", "restored", "ended"};
	json_t *marks = json_object();
	struct sum sum = {0};

	for (unsigned mark = MARK_INJECTED + 1; mark < MARKS; mark++)
		marks = report_set(
			marks, names[mark],
			trial->marks_ns[mark]
				? report_age(trial->marks_ns[mark], trial->marks_ns[MARK_INJECTED])
				: json_null());
	add_trial(&sum, trial, goodput);

	json_t *report =
		report_set(report_sum(&sum), "mishap", json_string(mishap_names[trial->mishap]));

	report = report_set(report, "epoch", json_integer(epoch));
	report = report_set(report, "place", json_string(trial->place));
	return report_set(report, "after_s", marks);
}

struct run {
	const struct drill *drill;
	const struct venue *venue;
	struct sum sums[MISHAPS], total;
	json_t *trials;
};

static int run_trial(struct run *run, uint32_t epoch, enum mishap mishap, struct error *error)
{
	struct trial_plan plan = run->drill->plan;
	struct trial trial = {.mishap = mishap};
	struct goodput goodput;

	plan.mishap = mishap;
	plan.seed = random_mix(plan.seed << 16 | epoch << 4 | mishap) & UINT32_MAX;

	int status = run->venue->run(run->venue->context, &plan, &trial, error);

	if (!status && !goodput_of(&trial, &goodput))
		status = error_set(error, EINVAL,
		                   "a job finished fewer than %d steps before the mishap; lengthen "
		                   "--warm-up",
		                   HEALTHY_STEPS + 1);
	if (!status) {
		add_trial(&run->sums[mishap], &trial, &goodput);
		add_trial(&run->total, &trial, &goodput);
		if (json_array_append_new(run->trials, report_trial(&trial, &goodput, epoch)))
			status = error_set(error, ENOMEM, "out of memory");
	}
	if (!status && run->drill->progress)
		run->drill->progress(json_array_get(run->trials, json_array_size(run->trials) - 1));
	trial_fini(&trial);
	return status;
}

static json_t *report_run(const struct run *run)
{
	json_t *mishaps = json_array();
	bool passed = true;

	for (unsigned mishap = 0; mishap < MISHAPS; mishap++) {
		const struct sum *sum = &run->sums[mishap];

		if (!sum->trials)
			continue;
		passed &= passes(run->drill, sum);
		mishaps = report_append(
			mishaps, report_set(report_set(report_sum(sum), "mishap",
		                                       json_string(mishap_names[mishap])),
		                            "passed", json_boolean(passes(run->drill, sum))));
	}
	return json_pack("{ss sb sI si sf sb so so sO}", "venue", run->venue->name, "simulated",
	                 run->venue->simulated, "seed", (json_int_t)run->drill->plan.seed, "epochs",
	                 run->drill->epochs, "least_goodput", run->drill->least_goodput, "passed",
	                 passed, "total", report_sum(&run->total), "mishaps", mishaps, "trials",
	                 run->trials);
}

json_t *drill_run(const struct drill *drill, const struct venue *venue, struct error *error)
{
	struct run run = {drill, venue, .trials = json_array()};
	int status = 0;

	for (uint32_t epoch = 1; epoch <= drill->epochs; epoch++)
		for (unsigned mishap = 0; mishap < MISHAPS && !status; mishap++)
			if (drill->mishaps >> mishap & 1)
				status = run_trial(&run, epoch, mishap, error);

	json_t *report = status ? NULL : report_run(&run);

	if (!status && !report)
		error_format(error, "out of memory");
	json_decref(run.trials);
	return report;
}
