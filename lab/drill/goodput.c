#include "lab/drill/goodput.h"

const char *const loss_part_names[LOSS_PARTS] = {"detection", "localization", "convergence",
                                                 "degraded_bandwidth", "repair"};

static uint32_t ends_by(const struct trial_job *job, uint64_t at_ns)
{
	uint32_t count = 0;

	while (count < job->n_steps && job->ends_ns[count] <= at_ns)
		count++;
	return count;
}

double goodput_step_ns(const struct trial_job *job, uint64_t before_ns, uint32_t count)
{
	uint32_t done = ends_by(job, before_ns);

	return done > count
	               ? (double)(job->ends_ns[done - 1] - job->ends_ns[done - 1 - count]) / count
	               : 0;
}

/* A step goes at the healthy pace until the injection, and evenly over the rest of its time. */
static double steps_at(const struct trial_job *job, uint64_t at_ns, uint64_t injected_ns,
                       double healthy_ns)
{
	uint32_t done = ends_by(job, at_ns);
	uint64_t began_ns = job->ends_ns[done - 1], hurt_ns = MAX_OF(began_ns, injected_ns);
	double before = MIN_OF((double)(hurt_ns - began_ns) / healthy_ns, 1);

	if (done == job->n_steps)
		return done + before;
	return done + before +
	       (1 - before) * (double)(at_ns - hurt_ns) / (double)(job->ends_ns[done] - hurt_ns);
}

/* What never happened takes until the repair. An action has converged once a step has ended. */
static void find_bounds(const struct trial *trial, const struct trial_job *job,
                        uint64_t bounds_ns[LOSS_PARTS + 1])
{
	const uint64_t *marks_ns = trial->marks_ns;
	uint32_t done = ends_by(job, marks_ns[MARK_ACTED]);
	uint64_t repaired_ns =
		marks_ns[MARK_REPAIRED] ? marks_ns[MARK_REPAIRED] : marks_ns[MARK_ENDED];
	uint64_t converged_ns = done < job->n_steps ? job->ends_ns[done] : repaired_ns;

	bounds_ns[LOSS_DETECTION] = marks_ns[MARK_INJECTED];
	bounds_ns[LOSS_LOCALIZATION] =
		marks_ns[MARK_DETECTED] ? marks_ns[MARK_DETECTED] : repaired_ns;
	bounds_ns[LOSS_CONVERGENCE] = marks_ns[MARK_LOCATED] ? marks_ns[MARK_LOCATED] : repaired_ns;
	bounds_ns[LOSS_DEGRADED] = marks_ns[MARK_ACTED] ? converged_ns : 0;
	bounds_ns[LOSS_REPAIR] = repaired_ns;
	bounds_ns[LOSS_PARTS] = marks_ns[MARK_ENDED];
	for (unsigned i = 1; i < LOSS_REPAIR; i++)
		bounds_ns[i] = CLAMP(bounds_ns[i], bounds_ns[i - 1], repaired_ns);
}

bool goodput_of(const struct trial *trial, struct goodput *goodput)
{
	uint64_t injected_ns = trial->marks_ns[MARK_INJECTED], bounds_ns[LOSS_PARTS + 1];
	double span_ns = (double)(trial->marks_ns[MARK_ENDED] - injected_ns), gpus = 0;

	*goodput = (struct goodput){0};
	for (uint32_t i = 0; i < trial->n_jobs; i++)
		gpus += trial->jobs[i].gpus;
	for (const struct trial_job *job = trial->jobs; job < trial->jobs + trial->n_jobs; job++) {
		double healthy_ns = goodput_step_ns(job, injected_ns, HEALTHY_STEPS), preserved = 1;

		if (healthy_ns <= 0)
			return false;
		find_bounds(trial, job, bounds_ns);
		for (unsigned part = 0; part < LOSS_PARTS; part++) {
			double steps = steps_at(job, bounds_ns[part + 1], injected_ns, healthy_ns) -
			               steps_at(job, bounds_ns[part], injected_ns, healthy_ns);
			double lost_ns = (double)(bounds_ns[part + 1] - bounds_ns[part]) -
			                 steps * healthy_ns;

			goodput->lost_s[part] += lost_ns / NS_PER_S * job->gpus / gpus;
			preserved -= lost_ns / span_ns;
		}
		goodput->preserved += preserved * job->gpus / gpus;

		double meanwhile = (steps_at(job, bounds_ns[LOSS_REPAIR], injected_ns, healthy_ns) -
		                    steps_at(job, injected_ns, injected_ns, healthy_ns)) *
		                   healthy_ns / (double)(bounds_ns[LOSS_REPAIR] - injected_ns);

		if (job == trial->jobs || meanwhile < goodput->worst_job)
			goodput->worst_job = meanwhile;
		goodput->steps +=
			ends_by(job, trial->marks_ns[MARK_ENDED]) - ends_by(job, injected_ns);
	}
	return trial->n_jobs;
}
