#include "localizer/daemon/flow_witness.h"

static void visit_pairs(void *context, const struct job *job, witness_visitor *visit, void *visitor)
{
	struct flow_witness *sources = context;

	heard_testify(live_pairs_lock(sources->pairs), job, visit, visitor);
	live_pairs_unlock(sources->pairs);
}

struct job_witness flow_witness(struct flow_witness *sources)
{
	return (struct job_witness){.pairs = visit_pairs, .context = sources};
}
