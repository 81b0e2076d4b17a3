#include "tests/bench/traces.h"

#include <math.h>
#include <stdlib.h>

#include "common/model/routes.h"

#define PARETO_SHAPE 1.05
#define FLOW_PACKETS_MAX 1e7
#define FAULT_RATE_LOW 0.002
#define FAULT_RATE_HIGH 0.02

static void *or_abort(void *allocated)
{
	if (!allocated)
		abort();
	return allocated;
}

double *traces_healthy_rates(const struct topology *topology, double most, struct random *random)
{
	double *rates = or_abort(calloc(topology->n_links, sizeof(*rates)));

	for (uint32_t link = 0; link < topology->n_links; link++)
		rates[link] = most * random_unit(random);
	return rates;
}

static uint32_t draw_nic(const struct topology *topology, struct random *random)
{
	for (;;) {
		uint32_t nic = random_below(random, topology->n_nics);

		if (!topology->nodes[topology->nics[nic].host].probe_server)
			return nic;
	}
}

static uint32_t draw_next_link(const struct topology *topology, const uint8_t *distances,
                               uint32_t at, struct random *random)
{
	const struct node *node = &topology->nodes[at];

	for (;;) {
		uint32_t link = node->first_link + random_below(random, node->n_links);
		uint32_t to = topology->links[link].to;

		if (topology_is_switch(topology, to) && distances[to] < distances[at])
			return link;
	}
}

static uint32_t draw_path(const struct topology *topology, struct routes *routes, uint32_t *links,
                          struct random *random)
{
	uint32_t from = draw_nic(topology, random), to = from, count = 0;

	while (topology->nics[to].host == topology->nics[from].host)
		to = draw_nic(topology, random);

	const uint8_t *distances = routes_distances(routes, topology_nic_switch(topology, to));

	links[count++] = topology->nics[from].uplink;
	for (uint32_t at; distances[at = topology->links[links[count - 1]].to] > 0;)
		links[count++] = draw_next_link(topology, distances, at, random);
	links[count++] = topology_nic_downlink(topology, to);
	return count;
}

/* Skips from loss to loss. */
static uint32_t draw_lost(uint32_t sent, double survival, struct random *random)
{
	uint32_t lost = 0;
	double at = 0;

	while (survival < 1 &&
	       (at += 1 + floor(log1p(-random_unit(random)) / log(survival))) <= sent)
		lost++;
	return lost;
}

void traces_generate(struct trace *trace, struct traffic traffic, const double *rates,
                     struct random *random)
{
	const struct topology *topology = trace->topology;
	struct routes *routes = or_abort(routes_new(topology));

	for (uint32_t flow = 0; flow < traffic.flows; flow++) {
		uint32_t hops[TRACE_DEVICES_MAX],
			n_hops = draw_path(topology, routes, hops, random);
		uint32_t sent = (uint32_t)fmin(
			traffic.min_packets * pow(1 - random_unit(random), -1 / PARETO_SHAPE),
			FLOW_PACKETS_MAX);
		double survival = 1;

		for (uint32_t i = 0; i < n_hops; i++) {
			survival *= 1 - rates[hops[i]];
			hops[i] = topology->links[hops[i]].bundle;
		}
		if (trace_add(trace, hops, n_hops, sent, draw_lost(sent, survival, random)))
			abort();
	}
	routes_free(routes);
}

static uint32_t draw_sound_link(const struct topology *topology, const bool *faulty,
                                struct random *random)
{
	for (;;) {
		uint32_t id = random_below(random, topology->n_links);
		const struct link *link = &topology->links[id];

		if (!faulty[id] && !faulty[link->reverse] &&
		    !topology->nodes[link->from].probe_server &&
		    !topology->nodes[link->to].probe_server)
			return id;
	}
}

static void score_fault(const struct fault *fault, const bool *faulty, struct trace_score *score)
{
	bool within = false;

	for (uint32_t i = 0; i < fault->suspects.count; i++)
		within |= fault->suspects.list[i].type == COMPONENT_LINK &&
		          faulty[fault->suspects.list[i].id];
	score->reported++;
	score->within += within;
	score->exact += within && fault->suspects.count == 1;
	score->confidence += fault->confidence;
}

void traces_try(const struct topology *topology, struct trace_trial trial, uint64_t seed,
                struct trace_score *score)
{
	struct random random = {random_mix(seed)};
	struct trace trace = {.topology = topology};
	double *rates = traces_healthy_rates(topology, trial.background_max, &random);
	bool *faulty = or_abort(calloc(topology->n_links, sizeof(*faulty)));

	for (uint32_t i = 0; i < trial.n_faults; i++) {
		uint32_t link = draw_sound_link(topology, faulty, &random);

		faulty[link] = true;
		rates[link] =
			FAULT_RATE_LOW + (FAULT_RATE_HIGH - FAULT_RATE_LOW) * random_unit(&random);
	}
	traces_generate(&trace, trial.traffic, rates, &random);

	struct findings *findings = or_abort(findings_from_trace(&trace));

	score->injected += trial.n_faults;
	for (uint32_t i = 0; i < findings->count; i++)
		score_fault(&findings->list[i].fault, faulty, score);
	free(findings);
	trace_fini(&trace);
	free(faulty);
	free(rates);
}
