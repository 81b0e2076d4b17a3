#include "localizer/daemon/flow_witness.h"

#include "common/service/clock.h"
#include "localizer/jobs/silence.h"
#include "localizer/report/pace_witness.h"

static void visit_pairs(void *context, const struct job *job, witness_visitor *visit, void *visitor)
{
	struct flow_witness *sources = context;

	heard_testify(live_pairs_lock(sources->pairs), job, visit, visitor);
	live_pairs_unlock(sources->pairs);
}

static void tell_first_silent(struct live_pairs *pairs, const struct job *job,
                              struct witness_pace *told)
{
	struct silent_pair first;

	if (silence_first(live_pairs_lock(pairs), job, clock_now_ns(), &first)) {
		told->silent_from = first.from;
		told->silent_to = first.to;
		told->silent_ns = first.heard_ns;
	}
	live_pairs_unlock(pairs);
}

static void tell_pace(void *context, const struct job *job, struct witness_pace *told)
{
	struct flow_witness *sources = context;
	struct pace pace;

	if (step_keeper_pace(sources->steps, job->name, &pace))
		*told = witness_pace_from(&pace);
	if (told->gait == GAIT_STALLED || told->gait == GAIT_UNKNOWN)
		tell_first_silent(sources->pairs, job, told);
}

struct job_witness flow_witness(struct flow_witness *sources)
{
	return (struct job_witness){.pairs = visit_pairs, .pace = tell_pace, .context = sources};
}
