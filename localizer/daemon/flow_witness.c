#include "localizer/daemon/flow_witness.h"

static void visit_pairs(void *context, const struct job *job, witness_visitor *visit, void *visitor)
{
	struct flow_witness *sources = context;

	heard_testify(live_pairs_lock(sources->pairs), job, visit, visitor);
	live_pairs_unlock(sources->pairs);
}

static void tell_pace(void *context, const struct job *job, struct witness_pace *told)
{
	static const enum witness_gait gaits[] = {[PACE_UNKNOWN] = GAIT_UNKNOWN,
	                                          [PACE_STEPPING] = GAIT_STEPPING,
	                                          [PACE_SLOWED] = GAIT_SLOWED,
	                                          [PACE_STALLED] = GAIT_STALLED,
	                                          [PACE_RESTING] = GAIT_RESTING};
	struct flow_witness *sources = context;
	struct pace pace;

	if (!step_keeper_pace(sources->steps, job->name, &pace))
		return;
	told->gait = gaits[pace.state];
	told->computes = pace.cause == PACE_CAUSE_COMPUTE;
	told->since_ns = pace.since_ns;
	told->baseline_ns = pace.baseline_ns;
	told->step_ns = pace.step_ns;
	told->lost_ns = pace.lost_ns;
	told->n_stragglers = MIN_OF(pace.n_stragglers, WITNESS_STRAGGLERS_MAX);
	for (uint32_t i = 0; i < told->n_stragglers; i++)
		told->stragglers[i] = pace.stragglers[i].nic;
}

struct job_witness flow_witness(struct flow_witness *sources)
{
	return (struct job_witness){.pairs = visit_pairs, .pace = tell_pace, .context = sources};
}
