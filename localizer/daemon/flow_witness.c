#include "localizer/daemon/flow_witness.h"

#include "localizer/report/pace_witness.h"

static void visit_pairs(void *context, const struct job *job, witness_visitor *visit, void *visitor)
{
	struct flow_witness *sources = context;

	heard_testify(live_pairs_lock(sources->pairs), job, visit, visitor);
	live_pairs_unlock(sources->pairs);
}

static void tell_pace(void *context, const struct job *job, struct witness_pace *told)
{
	struct flow_witness *sources = context;
	struct pace pace;

	if (step_keeper_pace(sources->steps, job->name, &pace))
		*told = witness_pace_from(&pace);
}

struct job_witness flow_witness(struct flow_witness *sources)
{
	return (struct job_witness){.pairs = visit_pairs, .pace = tell_pace, .context = sources};
}
