/*
 * Each link has an appeal, at first its speed, and a path is chosen in proportion to the product of
 * its links' appeals. That is a weight for each next hop which counts all that lies beyond it. The
 * appeal of the fullest links is then lowered, round by round.
 */
#include "localizer/advise/forwarding.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDS_MAX 40
/* The higher the power, the more only the fullest links count; their product bounds a round's step.
 */
#define FOCUS 16
#define STRIDE 0.05
#define FAR UINT8_MAX

struct solver {
	struct forwarding *forwarding;
	const struct topology *topology;
	struct routes *routes;
	const float *speeds;
	bool weighted;
	double *appeal, *load; /* by link */
	struct stop {
		double reach;   /* the appeal of all its ways to the leaf */
		double traffic; /* that passes it on the way there */
		uint32_t senders;
		uint8_t distance;
	} * stops;                  /* by switch */
	uint32_t *order, n_ordered; /* the nearest to the leaf first */
	double n_senders;
};

static bool has_nics(const struct topology *topology, uint32_t id)
{
	const struct node *node = &topology->nodes[id];

	return node->n_links && topology->links[node->first_link + node->n_links - 1].nic != NONE;
}

bool forwarding_fits(const struct ladder *ladder)
{
	uint64_t entries = 0;

	for (uint32_t id = 0; id < ladder->topology->n_switches; id++)
		entries += has_nics(ladder->topology, id) ? ladder->n_switch_links : 0;
	return entries <= FORWARDING_ENTRIES_MAX;
}

static bool is_usable(const struct solver *solver, uint32_t link)
{
	return solver->topology->links[link].nic == NONE && solver->speeds[link] > 0;
}

/* Only along the whole fabric's shortest ways: a detour down and up again can deadlock PFC. */
static void spread_from(struct solver *solver, uint32_t leaf)
{
	const struct topology *topology = solver->topology;
	const uint8_t *shortest = routes_distances(solver->routes, leaf);

	for (uint32_t id = 0; id < topology->n_switches; id++)
		solver->stops[id] = (struct stop){id == leaf, 0, solver->stops[id].senders,
		                                  id == leaf ? 0 : FAR};
	solver->order[0] = leaf;
	solver->n_ordered = 1;
	for (uint32_t next = 0; next < solver->n_ordered; next++) {
		const struct node *node = &topology->nodes[solver->order[next]];
		const struct stop *near = &solver->stops[solver->order[next]];

		for (const struct link *out = topology->links + node->first_link;
		     out < topology->links + node->first_link + node->n_links; out++) {
			if (!is_usable(solver, out->reverse) ||
			    shortest[out->to] != near->distance + 1)
				continue;

			struct stop *far = &solver->stops[out->to];

			if (far->distance == FAR) {
				far->distance = near->distance + 1;
				solver->order[solver->n_ordered++] = out->to;
			}
			if (far->distance > near->distance)
				far->reach += solver->appeal[out->reverse] * near->reach;
		}
	}
}

/* 0 unless the link is a next hop. */
static double pull_of(const struct solver *solver, uint32_t id)
{
	const struct link *link = &solver->topology->links[id];

	if (!is_usable(solver, id) ||
	    solver->stops[link->to].distance >= solver->stops[link->from].distance)
		return 0;
	return solver->weighted ? solver->appeal[id] * solver->stops[link->to].reach : 1;
}

static unsigned common_divisor(unsigned a, unsigned b)
{
	while (b) {
		unsigned rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static void write_weights(const struct solver *solver, const struct node *node, uint8_t *weights)
{
	uint32_t end = node->first_link + node->n_links;
	unsigned divisor = 0;
	double most = 0;

	for (uint32_t link = node->first_link; link < end; link++)
		most = fmax(most, pull_of(solver, link));
	for (uint32_t link = node->first_link; link < end; link++) {
		double pull = pull_of(solver, link);

		weights[link] = pull > 0 ? (uint8_t)fmax(round(WEIGHT_MAX * pull / most), 1) : 0;
		divisor = common_divisor(divisor, weights[link]);
	}
	for (uint32_t link = node->first_link; link < end && divisor; link++)
		weights[link] /= divisor;
}

/* By the rounded weights, if there are any yet. */
static void pass_on(struct solver *solver, uint32_t id, const uint8_t *weights)
{
	const struct node *node = &solver->topology->nodes[id];
	uint32_t end = node->first_link + node->n_links;
	double total = weights ? 0 : solver->stops[id].reach;

	for (uint32_t link = node->first_link; weights && link < end; link++)
		total += weights[link];
	for (uint32_t link = node->first_link; link < end; link++) {
		double pull = weights ? weights[link] : pull_of(solver, link);

		if (pull <= 0)
			continue;

		double part = solver->stops[id].traffic * pull / total;

		solver->load[link] += part;
		solver->stops[solver->topology->links[link].to].traffic += part;
	}
}

static bool differs_from_ecmp(struct solver *solver, uint32_t leaf, uint32_t id,
                              const uint8_t *weights)
{
	const struct node *node = &solver->topology->nodes[id];
	const uint8_t *distances = routes_distances(solver->routes, leaf);

	for (uint32_t i = node->first_link; i < node->first_link + node->n_links; i++) {
		const struct link *link = &solver->topology->links[i];

		if (weights[i] != (link->nic == NONE && distances[link->to] < distances[id]))
			return true;
	}
	return false;
}

static void send_to(struct solver *solver, uint32_t index, bool final)
{
	struct forwarding *forwarding = solver->forwarding;
	uint32_t leaf = forwarding->leaves[index];
	uint8_t *weights = forwarding->weights + (size_t)index * forwarding->n_links;

	spread_from(solver, leaf);
	for (uint32_t i = solver->n_ordered; --i;) {
		uint32_t id = solver->order[i];

		solver->stops[id].traffic +=
			solver->stops[id].senders / solver->n_senders * solver->stops[leaf].senders;
		if (final) {
			write_weights(solver, &solver->topology->nodes[id], weights);
			forwarding->unusual[(size_t)index * solver->topology->n_switches + id] =
				differs_from_ecmp(solver, leaf, id, weights);
		}
		pass_on(solver, id, final ? weights : NULL);
	}
}

static void run_round(struct solver *solver, bool final)
{
	struct forwarding *forwarding = solver->forwarding;
	uint32_t n_links = forwarding->n_links;

	memset(solver->load, 0, n_links * sizeof(*solver->load));
	for (uint32_t i = 0; i < forwarding->n_leaves; i++)
		send_to(solver, i, final);
	forwarding->worst_load = 0;
	for (uint32_t link = 0; link < n_links; link++)
		if (solver->load[link] > 0)
			forwarding->worst_load = fmax(forwarding->worst_load,
			                              solver->load[link] / solver->speeds[link]);
	for (uint32_t link = 0; link < n_links; link++)
		if (solver->load[link] > 0)
			solver->appeal[link] *=
				exp(-STRIDE * pow(solver->load[link] / solver->speeds[link] /
			                                  forwarding->worst_load,
			                          FOCUS));
}

static void find_leaves(struct solver *solver)
{
	struct forwarding *forwarding = solver->forwarding;
	const struct topology *topology = solver->topology;

	for (uint32_t id = 0; id < topology->n_switches; id++) {
		forwarding->leaf_index[id] = has_nics(topology, id) ? forwarding->n_leaves : NONE;
		if (has_nics(topology, id))
			forwarding->leaves[forwarding->n_leaves++] = id;
	}
	solver->n_senders = 1e-9;
	for (uint32_t nic = 0; nic < topology->n_nics; nic++) {
		uint32_t leaf = topology_nic_switch(topology, nic);

		if (leaf >= topology->n_switches ||
		    topology->nodes[topology->nics[nic].host].probe_server)
			continue;
		solver->stops[leaf].senders++;
		solver->n_senders++;
	}
}

static bool solve(struct solver *solver)
{
	struct forwarding *forwarding = solver->forwarding;
	size_t n_links = forwarding->n_links;

	find_leaves(solver);

	size_t entries = forwarding->n_leaves * n_links + 1;
	size_t rounds = solver->weighted ? MIN_OF(FORWARDING_ENTRIES_MAX / entries, ROUNDS_MAX) : 0;

	forwarding->weights = calloc(entries, 1);
	forwarding->unusual = calloc(
		(size_t)forwarding->n_leaves * solver->topology->n_switches + 1, sizeof(bool));
	if (!forwarding->weights || !forwarding->unusual)
		return false;
	for (size_t link = 0; link < n_links; link++)
		solver->appeal[link] = solver->speeds[link];
	while (rounds--)
		run_round(solver, false);
	run_round(solver, true);
	return true;
}

struct forwarding *forwarding_new(const struct ladder *ladder, struct routes *routes,
                                  const float *speeds, bool weighted)
{
	size_t n_switches = ladder->topology->n_switches + 1;
	struct forwarding *forwarding = calloc(1, sizeof(*forwarding));

	if (!forwarding)
		return NULL;
	forwarding->topology = ladder->topology;
	forwarding->n_links = ladder->n_switch_links;
	forwarding->leaves = calloc(n_switches, sizeof(uint32_t));
	forwarding->leaf_index = calloc(n_switches, sizeof(uint32_t));

	struct solver solver = {.forwarding = forwarding,
	                        .topology = ladder->topology,
	                        .routes = routes,
	                        .speeds = speeds,
	                        .weighted = weighted,
	                        .appeal = calloc(ladder->n_switch_links + 1, sizeof(double)),
	                        .load = calloc(ladder->n_switch_links + 1, sizeof(double)),
	                        .stops = calloc(n_switches, sizeof(struct stop)),
	                        .order = calloc(n_switches, sizeof(uint32_t))};
	bool solved = forwarding->leaves && forwarding->leaf_index && solver.appeal &&
	              solver.load && solver.stops && solver.order && solve(&solver);

	free(solver.appeal);
	free(solver.load);
	free(solver.stops);
	free(solver.order);
	if (solved)
		return forwarding;
	forwarding_free(forwarding);
	return NULL;
}

void forwarding_free(struct forwarding *forwarding)
{
	if (!forwarding)
		return;
	free(forwarding->leaves);
	free(forwarding->leaf_index);
	free(forwarding->weights);
	free(forwarding->unusual);
	free(forwarding);
}
