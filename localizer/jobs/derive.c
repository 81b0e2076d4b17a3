#include "localizer/jobs/derive.h"

#include <errno.h>
#include <stdlib.h>

#include "localizer/jobs/grid.h"

/* The members of a group that reach each other over NVLink; NCCL calls them a node. */
struct island {
	uint32_t first, size;
};

struct deriver {
	struct job *job;
	const struct topology *topology;
	const uint32_t *domains;
	uint64_t *host_rails; /* by node: a bit for each NIC of the job's */
	uint32_t *island_of;  /* by domain; NONE between groups */
	uint64_t n_flows;     /* they are only counted while the job has no room for them */

	/* The group at hand. */
	enum job_axis axis;
	uint32_t *members, size;
	uint32_t *by_island; /* the members again */
	struct island *islands;
	uint32_t n_islands;
};

typedef void pattern(struct deriver *deriver);

static uint32_t domain_of(const struct deriver *deriver, uint32_t rank)
{
	return deriver->domains[job_rank_host(deriver->job, rank)];
}

static uint32_t rail_of(const struct deriver *deriver, uint32_t rank)
{
	uint32_t host = job_rank_host(deriver->job, rank);

	return deriver->job->rank_nics[rank] - deriver->topology->nodes[host].first_nic;
}

static void add_flow(struct deriver *deriver, uint32_t from, uint32_t to, uint32_t from_nic,
                     bool possible)
{
	struct job *job = deriver->job;

	if (domain_of(deriver, from) == domain_of(deriver, to))
		return;
	if (job->flows)
		job->flows[deriver->n_flows] = (struct job_flow){
			from, to, from_nic, job->rank_nics[to], deriver->axis, possible};
	deriver->n_flows++;
}

/* With PXN a message moves over NVLink to the receiver's rail, if the job has a GPU there. */
static void add_message(struct deriver *deriver, uint32_t from, uint32_t to)
{
	uint32_t host = job_rank_host(deriver->job, from), rail = rail_of(deriver, to);
	bool relayed = deriver->job->style.pxn && deriver->host_rails[host] >> rail & 1;

	add_flow(deriver, from, to,
	         relayed ? deriver->topology->nodes[host].first_nic + rail
	                 : deriver->job->rank_nics[from],
	         false);
}

static void add_exchange(struct deriver *deriver, uint32_t a, uint32_t b)
{
	add_message(deriver, deriver->members[a], deriver->members[b]);
	add_message(deriver, deriver->members[b], deriver->members[a]);
}

/* Islands are numbered by their lowest rank. */
static void find_islands(struct deriver *deriver)
{
	deriver->n_islands = 0;
	for (uint32_t i = 0; i < deriver->size; i++) {
		uint32_t *island = &deriver->island_of[domain_of(deriver, deriver->members[i])];

		if (*island == NONE) {
			*island = deriver->n_islands++;
			deriver->islands[*island].size = 0;
		}
		deriver->islands[*island].size++;
	}
	for (uint32_t i = 0, end = 0; i < deriver->n_islands; i++) {
		end += deriver->islands[i].size;
		deriver->islands[i].first = end;
	}
	for (uint32_t i = deriver->size; i-- > 0;) {
		uint32_t island = deriver->island_of[domain_of(deriver, deriver->members[i])];

		deriver->by_island[--deriver->islands[island].first] = deriver->members[i];
	}
	for (uint32_t i = 0; i < deriver->size; i++)
		deriver->island_of[domain_of(deriver, deriver->members[i])] = NONE;
}

/*
 * NCCL spreads its channels over the NICs of all the members on an island. So each member sends to
 * its counterpart on the other island, not just the last to the first.
 */
static void add_channels(struct deriver *deriver, uint32_t from, uint32_t to, bool possible)
{
	struct island senders = deriver->islands[from], receivers = deriver->islands[to];

	for (uint32_t i = 0; i < MAX_OF(senders.size, receivers.size); i++) {
		uint32_t sender = deriver->by_island[senders.first + i % senders.size];

		add_flow(deriver, sender, deriver->by_island[receivers.first + i % receivers.size],
		         deriver->job->rank_nics[sender], possible);
	}
}

static void add_ring(struct deriver *deriver)
{
	for (uint32_t i = 0; i < deriver->n_islands; i++)
		add_channels(deriver, i, (i + 1) % deriver->n_islands, false);
}

/* In NCCL's binary tree, 0 is the root and a node's height is the place of its lowest set bit. */
static uint32_t tree_parent(uint32_t node, uint32_t n_nodes)
{
	uint32_t lowest = node & -node;
	uint32_t parent = (node - lowest) | lowest << 1;

	return parent < n_nodes ? parent : node - lowest;
}

/* The second tree is the first one mirrored or, for an odd number, shifted by one. */
static uint32_t in_second_tree(uint32_t node, uint32_t n_nodes)
{
	return n_nodes % 2 ? (node + 1) % n_nodes : n_nodes - 1 - node;
}

static void add_tree_edge(struct deriver *deriver, uint32_t a, uint32_t b)
{
	add_channels(deriver, a, b, deriver->job->style.rings);
	add_channels(deriver, b, a, deriver->job->style.rings);
}

static void add_reduction(struct deriver *deriver)
{
	uint32_t n = deriver->n_islands;

	if (deriver->job->style.rings)
		add_ring(deriver);
	for (uint32_t node = 1; deriver->job->style.trees && node < n; node++) {
		uint32_t parent = tree_parent(node, n);

		add_tree_edge(deriver, node, parent);
		add_tree_edge(deriver, in_second_tree(node, n), in_second_tree(parent, n));
	}
}

/* Context parallelism passes keys and values on from rank to rank, outside any collective. */
static void add_relay(struct deriver *deriver)
{
	for (uint32_t i = 0; i < deriver->size; i++)
		add_exchange(deriver, i, (i + 1) % deriver->size);
}

static void add_pipeline(struct deriver *deriver)
{
	for (uint32_t i = 1; i < deriver->size; i++)
		add_exchange(deriver, i - 1, i);
	if (deriver->job->style.interleaved)
		add_exchange(deriver, deriver->size - 1, 0);
}

static void add_embedding(struct deriver *deriver)
{
	uint32_t first = deriver->members[0], last = deriver->members[deriver->size - 1];

	add_flow(deriver, first, last, deriver->job->rank_nics[first], false);
	add_flow(deriver, last, first, deriver->job->rank_nics[last], false);
}

static void add_all_to_all(struct deriver *deriver)
{
	for (uint32_t i = 0; i < deriver->n_islands; i++) {
		struct island island = deriver->islands[i];
		uint32_t end = island.first + island.size;

		/* Counted by arithmetic, so that too large a group is refused at once. */
		if (!deriver->job->flows) {
			deriver->n_flows += (uint64_t)island.size * (deriver->size - island.size);
			continue;
		}
		for (uint32_t a = island.first; a < end; a++) {
			for (uint32_t b = end; b < deriver->size; b++) {
				add_message(deriver, deriver->by_island[a], deriver->by_island[b]);
				add_message(deriver, deriver->by_island[b], deriver->by_island[a]);
			}
		}
	}
}

static void add_groups(struct deriver *deriver, const struct grid *grid, unsigned axes,
                       enum job_axis axis, pattern *add)
{
	deriver->axis = axis;
	deriver->size = grid_group_size(grid, axes);
	for (uint32_t rank = 0; deriver->size > 1 && rank < deriver->job->n_ranks; rank++) {
		if (grid_group_member(grid, axes, rank, 0) != rank)
			continue;
		for (uint32_t i = 0; i < deriver->size; i++)
			deriver->members[i] = grid_group_member(grid, axes, rank, i);
		find_islands(deriver);
		add(deriver);
	}
}

static void add_layout(struct deriver *deriver)
{
	const struct job *job = deriver->job;
	struct grid dense = grid_of(job, GRID_DENSE);

	deriver->n_flows = 0;
	add_groups(deriver, &dense, GRID_AXIS(JOB_TP), JOB_TP, add_ring);
	add_groups(deriver, &dense, GRID_AXIS(JOB_CP), JOB_CP,
	           job->style.cp_all_to_all ? add_all_to_all : add_relay);
	add_groups(deriver, &dense, GRID_AXIS(JOB_DP) | GRID_AXIS(JOB_CP), JOB_DP, add_reduction);
	add_groups(deriver, &dense, GRID_AXIS(JOB_PP), JOB_PP, add_pipeline);
	if (job->style.tied_embeddings)
		add_groups(deriver, &dense, GRID_AXIS(JOB_PP), JOB_EMBEDDING, add_embedding);
	if (job->sizes[JOB_EP] == 1 && job->style.expert_tp == job->sizes[JOB_TP])
		return;

	struct grid expert = grid_of(job, GRID_EXPERT);

	add_groups(deriver, &expert, GRID_AXIS(JOB_TP), JOB_TP, add_ring);
	add_groups(deriver, &expert, GRID_AXIS(JOB_EP), JOB_EP, add_all_to_all);
	add_groups(deriver, &expert, GRID_AXIS(JOB_DP), JOB_DP, add_reduction);
}

static int count_and_fill(struct deriver *deriver)
{
	struct job *job = deriver->job;

	for (uint32_t rank = 0; rank < job->n_ranks; rank++) {
		deriver->host_rails[job_rank_host(job, rank)] |= UINT64_C(1)
		                                                 << rail_of(deriver, rank);
		deriver->island_of[domain_of(deriver, rank)] = NONE;
	}
	add_layout(deriver);
	job->n_flows = deriver->n_flows;
	if (job->n_flows > JOB_FLOWS_MAX)
		return -E2BIG;
	job->flows = calloc(job->n_flows + 1, sizeof(*job->flows));
	if (!job->flows)
		return -ENOMEM;
	add_layout(deriver);
	return 0;
}

int derive_flows(struct job *job, const struct topology *topology, const uint32_t *domains)
{
	uint64_t *host_rails = calloc(topology->n_nodes, sizeof(*host_rails));
	uint32_t *island_of = calloc(topology->n_nodes, sizeof(*island_of));
	uint32_t *members = calloc(job->n_ranks, sizeof(*members));
	uint32_t *by_island = calloc(job->n_ranks, sizeof(*by_island));
	struct island *islands = calloc(job->n_hosts, sizeof(*islands));
	struct deriver deriver = {job,
	                          topology,
	                          domains,
	                          host_rails,
	                          island_of,
	                          .members = members,
	                          .by_island = by_island,
	                          .islands = islands};
	int status = host_rails && island_of && members && by_island && islands
	                     ? count_and_fill(&deriver)
	                     : -ENOMEM;

	free(host_rails);
	free(island_of);
	free(members);
	free(by_island);
	free(islands);
	return status;
}
