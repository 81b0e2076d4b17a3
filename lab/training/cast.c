#include "lab/training/cast.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/sets.h"
#include "common/wire/rdma.h"
#include "localizer/jobs/grid.h"

#define FIRST_PORT 0xc000
#define FIRST_QP 0x100

struct casting {
	struct cast *cast;
	const struct job *job;
	const struct workload *workload;
	struct random *random;
	uint32_t *rank_units;
	uint32_t index;
	uint32_t storage; /* a NIC, or NONE */
};

struct training_flow cast_connect(enum training_purpose purpose, uint32_t source,
                                  uint32_t destination, struct random *random)
{
	return (struct training_flow){
		.purpose = purpose,
		.job = NONE,
		.source = source,
		.destination = destination,
		.qp = FIRST_QP + random_below(random, (1U << ROCE_PSN_BITS) - 2 * FIRST_QP),
		.psn = random_below(random, 1U << ROCE_PSN_BITS),
		.source_port = FIRST_PORT | random_next(random)};
}

static void find_units(struct casting *casting)
{
	const struct job *job = casting->job;
	struct cast *cast = casting->cast;
	struct grid grid = grid_of(job, GRID_DENSE);

	for (uint32_t rank = 0; rank < job->n_ranks; rank++) {
		uint32_t first = rank - grid_coordinate(&grid, rank, JOB_TP) * grid.strides[JOB_TP];

		casting->rank_units[rank] =
			first == rank ? cast->n_units++ : casting->rank_units[first];
		cast->units[casting->rank_units[rank]].stage = grid_coordinate(&grid, rank, JOB_PP);
	}
}

/* A NIC of the last host outside the job stands for the storage system. */
static uint32_t find_storage(const struct topology *topology, const struct job *job)
{
	for (uint32_t nic = topology->n_nics; nic--;) {
		uint32_t host = 0;

		while (host < job->n_hosts && job->hosts[host] != topology->nics[nic].host)
			host++;
		if (host == job->n_hosts && topology->nics[nic].uplink != NONE)
			return nic;
	}
	return NONE;
}

static enum role role_of(const struct cast *cast, enum job_axis axis, struct ends ends)
{
	uint32_t from = cast->units[ends.from].stage, to = cast->units[ends.to].stage;

	switch (axis) {
	case JOB_TP:
	case JOB_CP:
		return ROLE_CONTEXT;
	case JOB_EP:
		return ROLE_EXPERT;
	case JOB_PP:
		return to == from + 1 || from > to + 1 ? ROLE_FORWARD : ROLE_BACKWARD;
	case JOB_EMBEDDING:
		return ROLE_EMBEDDING;
	default:
		return ROLE_GRADIENT;
	}
}

static uint32_t nic_in_use(const struct casting *casting, uint32_t nic)
{
	const uint32_t *swapped = casting->workload->swapped_ranks, *nics = casting->job->rank_nics;

	for (unsigned i = 0; i < 2 && swapped[0] != NONE; i++)
		if (nic == nics[swapped[i]])
			return nics[swapped[!i]];
	return nic;
}

/* The first pass, with no flows yet, counts them. The second fills each run from its end. */
static void place(struct casting *casting, enum role role, struct ends ends,
                  struct training_flow flow)
{
	struct cast *cast = casting->cast;
	size_t *first =
		&cast->first_flow[(size_t)role * cast->n_stages + cast->units[ends.from].stage];

	if (!cast->flows) {
		++*first;
		return;
	}
	flow.job = casting->index;
	cast->flows[--*first] = flow;
	cast->ends[*first] = ends;
}

static void place_all(struct casting *casting)
{
	const struct job *job = casting->job;
	const struct workload *workload = casting->workload;

	for (const struct job_flow *origin = job->flows; origin < job->flows + job->n_flows;
	     origin++) {
		struct ends ends = {casting->rank_units[origin->from],
		                    casting->rank_units[origin->to]};

		if (origin - job->flows == workload->silent_flow ||
		    (origin->possible && !workload->uses_trees))
			continue;
		for (uint32_t i = 0; i < workload->queue_pairs; i++) {
			struct training_flow flow =
				cast_connect(PURPOSE_JOB, nic_in_use(casting, origin->from_nic),
			                     nic_in_use(casting, origin->to_nic), casting->random);

			flow.origin = origin;
			place(casting, role_of(casting->cast, origin->axis, ends), ends, flow);
		}
	}
	for (uint32_t rank = 0; rank < job->n_ranks && casting->storage != NONE;
	     rank += job->gpus_per_host)
		place(casting, ROLE_CHECKPOINT,
		      (struct ends){casting->rank_units[rank], casting->rank_units[rank]},
		      cast_connect(PURPOSE_CHECKPOINT, job->rank_nics[rank], casting->storage,
		                   casting->random));
}

static int make_flows(struct casting *casting)
{
	struct cast *cast = casting->cast;

	place_all(casting);
	for (size_t run = 0; run <= (size_t)ROLES * cast->n_stages; run++) {
		cast->n_flows += cast->first_flow[run];
		cast->first_flow[run] = cast->n_flows;
	}
	cast->flows = calloc(cast->n_flows + 1, sizeof(*cast->flows));
	cast->ends = calloc(cast->n_flows + 1, sizeof(*cast->ends));
	if (!cast->flows || !cast->ends)
		return -ENOMEM;
	place_all(casting);
	return 0;
}

static void find_leaders(struct cast *cast, enum role role, uint32_t *sets)
{
	sets_init(sets, cast->n_units);
	for (size_t i = cast_first_flow(cast, role, 0);
	     i < cast_first_flow(cast, role, cast->n_stages); i++)
		sets_join(sets, cast->ends[i].from, cast->ends[i].to);
	for (uint32_t unit = 0; unit < cast->n_units; unit++)
		cast->units[unit].leader[role] = sets_find(sets, unit);
}

int cast_init(struct cast *cast, const struct topology *topology, const struct job *job,
              uint32_t index, const struct workload *workload, struct random *random)
{
	struct casting casting = {
		.cast = cast,
		.job = job,
		.workload = workload,
		.random = random,
		.rank_units = calloc(job->n_ranks, sizeof(uint32_t)),
		.index = index,
		.storage = workload->checkpoint_every ? find_storage(topology, job) : NONE};
	int result = -ENOMEM;

	*cast = (struct cast){
		.units = calloc(job->n_ranks, sizeof(*cast->units)),
		.first_flow = calloc((size_t)ROLES * job->sizes[JOB_PP] + 1, sizeof(size_t)),
		.n_stages = job->sizes[JOB_PP]};
	if (casting.rank_units && cast->units && cast->first_flow) {
		find_units(&casting);
		cast->slow_unit = workload->slow_rank == NONE
		                          ? NONE
		                          : casting.rank_units[workload->slow_rank];
		result = make_flows(&casting);
	}
	for (unsigned role = 0; role < ROLES && !result; role++)
		find_leaders(cast, role, casting.rank_units);
	free(casting.rank_units);
	return result;
}

void cast_fini(struct cast *cast)
{
	free(cast->units);
	free(cast->flows);
	free(cast->ends);
	free(cast->first_flow);
}
