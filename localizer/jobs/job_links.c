#include "localizer/jobs/job_links.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "localizer/jobs/skeleton.h"

enum use {
	USE_NONE,
	USE_POSSIBLE,
	USE_OBSERVED,
};

struct search {
	const struct job *job;
	const struct topology *topology;
	struct routes *routes;
	uint8_t *uses;     /* by link */
	bool *known_pairs; /* by a pair's first flow */
	bool *heard_nics;  /* by place in job->nics: it was heard sending */
	/* Pairs of leaves between which any way is possible: the destination above the source. */
	uint32_t *trips;
	size_t n_trips, trip_room;
	uint32_t *queue, *visits; /* by switch; visits: the latest destination, plus one */
	uint64_t work;
	bool failed;
};

static void use(const struct search *search, uint32_t link, enum use how)
{
	search->uses[link] = MAX_OF(search->uses[link], how);
}

static void add_trip(struct search *search, uint32_t from, uint32_t to)
{
	uint32_t trip = to << 16 | from;

	if (from == to || (search->n_trips && search->trips[search->n_trips - 1] == trip))
		return;
	if (search->n_trips == search->trip_room) {
		size_t room = 2 * search->trip_room + 64;
		uint32_t *trips = reallocarray(search->trips, room, sizeof(*trips));

		if (!trips) {
			search->failed = true;
			return;
		}
		search->trips = trips;
		search->trip_room = room;
	}
	search->trips[search->n_trips++] = trip;
}

static void add_pair(struct search *search, uint32_t from, uint32_t to, enum use ends, bool known)
{
	const struct topology *topology = search->topology;

	if (topology->nics[from].uplink == NONE || topology->nics[to].uplink == NONE)
		return;
	use(search, topology->nics[from].uplink, ends);
	use(search, topology_nic_downlink(topology, to), ends);
	if (!known)
		add_trip(search, topology_nic_switch(topology, from),
		         topology_nic_switch(topology, to));
}

static void take_heard(const struct witness_pair *pair, void *context)
{
	struct search *search = context;
	uint32_t sender = skeleton_find_nic(search->job, pair->from);
	const struct job_flow *first;

	for (uint32_t i = 0; i < pair->n_segments; i++) {
		struct link_span span = topology_segment_links(search->topology, pair->segments[i]);

		for (uint32_t link = span.first; link < span.first + span.count; link++)
			use(search, link, span.count == 1 ? USE_OBSERVED : USE_POSSIBLE);
	}
	add_pair(search, pair->from, pair->to, USE_OBSERVED, pair->complete);
	if (sender != NONE)
		search->heard_nics[sender] = true;
	if (skeleton_find(search->job, pair->from, pair->to, &first))
		search->known_pairs[first - search->job->flows] = true;
	search->work += pair->n_segments;
}

static void add_unheard_flows(struct search *search)
{
	const struct job_flow *flows = search->job->flows;

	for (size_t i = 0; i < search->job->n_flows; i++)
		if (!search->known_pairs[i] &&
		    (i == 0 || flows[i].from_nic != flows[i - 1].from_nic ||
		     flows[i].to_nic != flows[i - 1].to_nic))
			add_pair(search, flows[i].from_nic, flows[i].to_nic, USE_POSSIBLE, false);
	search->work += search->job->n_flows;
}

static void enqueue(const struct search *search, uint32_t *queued, uint32_t node, uint32_t to)
{
	if (search->visits[node] == to + 1)
		return;
	search->visits[node] = to + 1;
	search->queue[(*queued)++] = node;
}

/* Follows every shortest way from the queued switches to one, passing each switch once. */
static void flow_toward(struct search *search, uint32_t queued, uint32_t to)
{
	const struct topology *topology = search->topology;
	const uint8_t *distances = routes_distances(search->routes, to);

	for (uint32_t next = 0; next < queued; next++) {
		const struct node *node = &topology->nodes[search->queue[next]];
		uint8_t distance = distances[search->queue[next]];

		for (uint32_t id = node->first_link; id < node->first_link + node->n_links; id++) {
			const struct link *link = &topology->links[id];

			if (link->nic != NONE || distances[link->to] >= distance)
				continue;
			use(search, id, USE_POSSIBLE);
			enqueue(search, &queued, link->to, to);
		}
		search->work += node->n_links;
	}
}

static int compare_trips(const void *a, const void *b)
{
	uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;

	return (first > second) - (first < second);
}

static void follow_trips(struct search *search)
{
	if (search->n_trips)
		qsort(search->trips, search->n_trips, sizeof(*search->trips), compare_trips);
	for (size_t i = 0; i < search->n_trips;) {
		uint32_t to = search->trips[i] >> 16, queued = 0;

		for (; i < search->n_trips && search->trips[i] >> 16 == to; i++)
			enqueue(search, &queued, search->trips[i] & UINT16_MAX, to);
		flow_toward(search, queued, to);
	}
}

/* The ways to a twin differ only in their last hop, which is the first of its own ways reversed. */
static void join_all(struct search *search, const uint32_t *leaves, uint32_t n_leaves)
{
	const struct topology *topology = search->topology;

	for (uint32_t i = 0; i < n_leaves; i++) {
		uint32_t queued = 0;

		if (i && routes_are_twins(search->routes, leaves[i - 1], leaves[i]))
			continue;
		for (uint32_t j = 0; j < n_leaves; j++)
			enqueue(search, &queued, leaves[j], leaves[i]);
		flow_toward(search, queued, leaves[i]);
	}
	for (uint32_t link = 0; link < topology->n_links; link++)
		if (search->uses[link] != USE_NONE)
			use(search, topology->links[link].reverse, USE_POSSIBLE);
}

static void follow_any_to_any(struct search *search)
{
	const struct topology *topology = search->topology;
	const struct job *job = search->job;
	uint32_t *leaves = calloc(topology->n_switches, sizeof(*leaves)), n_leaves = 0;

	for (uint32_t i = 0; leaves && i < job->n_nics; i++) {
		uint32_t leaf = topology_nic_switch(topology, job->nics[i]);

		add_pair(search, job->nics[i], job->nics[i], USE_POSSIBLE, true);
		if (leaf != NONE)
			leaves[leaf] = true;
	}
	for (uint32_t node = 0; leaves && node < topology->n_switches; node++)
		if (leaves[node])
			leaves[n_leaves++] = node;
	join_all(search, leaves, n_leaves);
	search->failed |= !leaves;
	free(leaves);
}

/* Of a job known by its hosts, the pairs that were heard stand for all once every NIC sends. */
static bool may_be_any_to_any(const struct search *search)
{
	const struct job *job = search->job;

	return !job_lists_flows(job) && job->n_hosts > 1 &&
	       memchr(search->heard_nics, false, job->n_nics);
}

static int list_used(const struct search *search, struct job_links *found)
{
	uint32_t n_links = search->topology->n_links, count = 0;

	for (uint32_t link = 0; link < n_links; link++)
		count += search->uses[link] != USE_NONE;
	*found = (struct job_links){.links = calloc(count + 1, sizeof(*found->links)),
	                            .work = search->work + n_links};
	for (uint32_t link = 0; found->links && link < n_links; link++) {
		if (search->uses[link] != USE_NONE)
			found->links[found->count++] = link;
		found->n_observed += search->uses[link] == USE_OBSERVED;
	}
	return found->links ? 0 : -ENOMEM;
}

static int run(struct search *search, const struct job_witness *witness, struct job_links *found)
{
	if (witness->pairs)
		witness->pairs(witness->context, search->job, take_heard, search);
	add_unheard_flows(search);
	if (may_be_any_to_any(search))
		follow_any_to_any(search);
	else
		follow_trips(search);
	return search->failed ? -ENOMEM : list_used(search, found);
}

int job_links_find(const struct job *job, const struct topology *topology, struct routes *routes,
                   const struct job_witness *witness, struct job_links *found)
{
	struct search search = {.job = job,
	                        .topology = topology,
	                        .routes = routes,
	                        .uses = calloc(topology->n_links + 1, sizeof(uint8_t)),
	                        .known_pairs = calloc(job->n_flows + 1, sizeof(bool)),
	                        .heard_nics = calloc(job->n_nics + 1, sizeof(bool)),
	                        .queue = calloc(topology->n_switches, sizeof(uint32_t)),
	                        .visits = calloc(topology->n_switches, sizeof(uint32_t))};
	int status = -ENOMEM;

	if (search.uses && search.known_pairs && search.heard_nics && search.queue && search.visits)
		status = run(&search, witness, found);
	free(search.uses);
	free(search.known_pairs);
	free(search.heard_nics);
	free(search.trips);
	free(search.queue);
	free(search.visits);
	return status;
}
