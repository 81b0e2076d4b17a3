/* The catalogue of faults that trials inject. */
#include <math.h>
#include <stdlib.h>

#include "lab/trials/drawing.h"
#include "lab/trials/visible.h"

#define ATTEMPTS_MAX 200
#define SMALL_FABRIC_NICS 256 /* only these get loss under 1% */

void drawing_set(const struct drawing *drawing, const char *key, double value)
{
	json_object_set_new(drawing->fault, key,
	                    value == floor(value) ? json_integer((json_int_t)value)
	                                          : json_real(value));
}

void drawing_set_text(const struct drawing *drawing, const char *key, const char *text)
{
	json_object_set_new(drawing->fault, key, json_string(text));
}

double drawing_between(const struct drawing *drawing, double low, double high)
{
	return round(low * pow(high / low, random_unit(drawing->random)) * 1e4) / 1e4;
}

uint32_t drawing_at_link(const struct drawing *drawing, const char *key)
{
	const struct topology *topology = drawing->scenario->topology;
	char port[PORT_TEXT_SIZE];
	uint32_t link;

	do
		link = random_below(drawing->random, topology->n_links);
	while (topology->links[link].nic != NONE);
	drawing_set_text(drawing, key, topology_from_port(topology, link, port));
	return link;
}

/* Not the probe server's own switch: without it nothing can be seen at all. */
static bool at_switch(const struct drawing *drawing)
{
	const struct scenario *scenario = drawing->scenario;
	uint32_t node = random_below(drawing->random, scenario->topology->n_switches);

	drawing_set_text(drawing, "at", scenario->topology->nodes[node].name);
	for (unsigned i = 0; i < scenario->n_planes; i++)
		if (topology_nic_switch(scenario->topology, scenario->planes[i].prober_nic) == node)
			return false;
	return true;
}

uint32_t drawing_answering_nic(const struct drawing *drawing)
{
	const struct topology *topology = drawing->scenario->topology;
	uint32_t nic = random_below(drawing->random, topology->n_nics),
		 host = topology->nics[nic].host;

	return topology->nodes[host].probe_server || drawing->scenario->habits[host] != HOST_ANSWERS
	               ? NONE
	               : nic;
}

static bool blackhole(const struct drawing *drawing)
{
	drawing_at_link(drawing, "at");
	json_object_set_new(drawing->fault, "both",
	                    json_boolean(draw_chance(drawing->random, 0.3)));
	return true;
}

static bool loss(const struct drawing *drawing)
{
	bool small = drawing->scenario->topology->n_nics <= SMALL_FABRIC_NICS + 2 * PLANES_MAX;

	drawing_set(drawing, "share", drawing_between(drawing, small ? 0.001 : 0.01, 0.9));
	return blackhole(drawing);
}

static bool some_flows(const struct drawing *drawing)
{
	drawing_at_link(drawing, "at");
	drawing_set(drawing, "flow_share", drawing_between(drawing, 0.1, 0.5));
	return true;
}

static bool one_dscp(const struct drawing *drawing)
{
	drawing_at_link(drawing, "at");
	drawing_set(drawing, "dscp",
	            drawing->scenario->planes[0].dscps[random_below(drawing->random, 2)]);
	return true;
}

static bool one_pattern(const struct drawing *drawing)
{
	drawing_at_link(drawing, "at");
	drawing_set(drawing, "pattern",
	            probe_pattern_byte(random_below(drawing->random, PROBE_PATTERNS)));
	return true;
}

static bool mtu(const struct drawing *drawing)
{
	blackhole(drawing);
	drawing_set(drawing, "larger_than", 576 + random_below(drawing->random, 860));
	return true;
}

static bool switch_loss(const struct drawing *drawing)
{
	drawing_set(drawing, "share", drawing_between(drawing, 0.02, 0.6));
	return at_switch(drawing);
}

static bool dead_switch(const struct drawing *drawing)
{
	drawing_set_text(drawing, "effect", "dead");
	return at_switch(drawing);
}

static bool dead_nic(const struct drawing *drawing)
{
	uint32_t nic = drawing_answering_nic(drawing);
	char name[PORT_TEXT_SIZE];

	if (nic != NONE)
		drawing_set_text(drawing, "at",
		                 topology_nic_name(drawing->scenario->topology, nic, name));
	return nic != NONE;
}

static bool dead_host(const struct drawing *drawing)
{
	const struct topology *topology = drawing->scenario->topology;
	uint32_t nic = drawing_answering_nic(drawing);

	if (nic == NONE)
		return false;
	drawing_set_text(drawing, "at", topology->nodes[topology->nics[nic].host].name);
	return topology->nodes[topology->nics[nic].host].n_nics > 1;
}

bool drawing_down(const struct drawing *drawing)
{
	drawing_at_link(drawing, "at");
	drawing_set_text(drawing, "effect", "dead");
	drawing_set(drawing, "reroute_ms", round(drawing_between(drawing, 2, 200)));
	return true;
}

/* Outages are no shorter than docs/method.md requires: twice as long where routing avoids them. */
static bool flap(const struct drawing *drawing)
{
	bool rerouted = draw_chance(drawing->random, 0.5);
	double outage_s = drawing_between(drawing, rerouted ? 1 : 0.5, 2);

	drawing_down(drawing);
	if (!rerouted)
		json_object_del(drawing->fault, "reroute_ms");
	drawing_set(drawing, "outage_s", outage_s);
	drawing_set(drawing, "period_s", outage_s + drawing_between(drawing, 0.8, 3));
	return true;
}

/* A leaf turns nothing back to its hosts, and a switch must be seen doing so. */
static bool loop(const struct drawing *drawing)
{
	const struct scenario *scenario = drawing->scenario;
	uint32_t node = scenario->topology->links[drawing_at_link(drawing, "at")].from;

	drawing_set_text(drawing, "effect", "loop");
	for (unsigned i = 0; i < scenario->n_planes; i++)
		if (topology_nic_switch(scenario->topology, scenario->planes[i].prober_nic) == node)
			return false;
	return scenario->switches[node].format != MIRROR_NONE &&
	       strcmp(scenario->topology->nodes[node].role, "leaf") != 0;
}

/* Two uplinks of the same tier and plane. Switches are numbered from the lowest tier up. */
static bool miscabled(const struct drawing *drawing)
{
	const struct topology *topology = drawing->scenario->topology;
	const struct link *a = &topology->links[drawing_at_link(drawing, "at")];
	const struct link *b = &topology->links[drawing_at_link(drawing, "with")];
	bool *first_plane = plane_switches(&drawing->scenario->planes[0], topology);
	bool same_plane = first_plane && first_plane[a->from] == first_plane[b->from];

	free(first_plane);
	drawing_set_text(drawing, "effect", "swap");
	return same_plane && a->from < a->to && b->from < b->to && a->from != b->from &&
	       a->to != b->to &&
	       strcmp(topology->nodes[a->from].role, topology->nodes[b->from].role) == 0;
}

static bool corruption(const struct drawing *drawing)
{
	blackhole(drawing);
	drawing_set_text(drawing, "effect", "corrupt");
	drawing_set(drawing, "share", drawing_between(drawing, 0.05, 1));
	return true;
}

static bool latency(const struct drawing *drawing)
{
	blackhole(drawing);
	drawing_set_text(drawing, "effect", "delay");
	drawing_set(drawing, "delay_ms", drawing_between(drawing, 0.6, 30));
	if (draw_chance(drawing->random, 0.4))
		drawing_set(drawing, "ramp_s", drawing_between(drawing, 3, 20));
	return true;
}

static bool own_link(const struct drawing *drawing)
{
	const struct scenario *scenario = drawing->scenario;
	char name[PORT_TEXT_SIZE];

	drawing_set_text(
		drawing, "at",
		topology_nic_name(scenario->topology, scenario->planes[0].prober_nic, name));
	if (draw_chance(drawing->random, 0.5))
		drawing_set(drawing, "share", drawing_between(drawing, 0.02, 0.5));
	return true;
}

static const struct fault_case catalogue[] = {
	{"blackhole", blackhole, 3, false, false},
	{"loss", loss, 4, false, false},
	{"some-flows", some_flows, 1, false, false},
	{"one-dscp", one_dscp, 1, false, false},
	{"one-pattern", one_pattern, 1, false, false},
	{"mtu", mtu, 1, false, false},
	{"switch-loss", switch_loss, 1, false, false},
	{"dead-switch", dead_switch, 1, false, true},
	{"dead-nic", dead_nic, 1, false, true},
	{"dead-host", dead_host, 1, false, true},
	{"down", drawing_down, 1, false, false},
	{"flap", flap, 1, false, false},
	{"loop", loop, 1, false, false},
	{"miscabled", miscabled, 1, false, false},
	{"corruption", corruption, 1, false, false},
	{"latency", latency, 1, false, false},
	{"own-link", own_link, 1, true, true},
};

const char *draw_case_name(unsigned number)
{
	return number < ARRAY_SIZE(catalogue)
	               ? catalogue[number].name
	               : draw_counters_case_name(number - ARRAY_SIZE(catalogue));
}

static unsigned draw_case(const struct draw_limits *limits, bool alone, struct random *random)
{
	unsigned chosen = 0, total = 0;

	for (unsigned i = 0; i < ARRAY_SIZE(catalogue); i++) {
		if (limits->only ? strcmp(limits->only, catalogue[i].name) != 0
		                 : catalogue[i].alone && !alone)
			continue;
		total += catalogue[i].weight;
		if (random_below(random, total) < catalogue[i].weight)
			chosen = i;
	}
	return chosen;
}

static bool try_fault(struct trial *trial, const struct fault_case *sort, struct random *random)
{
	struct scenario *scenario = trial->scenario;
	struct drawing drawing = {scenario, random, json_object()};
	bool old = draw_chance(random, 0.1) && !sort->needs_past;
	bool fits = sort->draw(&drawing);
	struct error error;
	struct field field = field_root(drawing.fault, &error);

	drawing_set(&drawing, "start_s",
	            old ? 0 : TRIAL_WARM_UP_NS * 1e-9 + drawing_between(&drawing, 0.01, 0.5));
	if (fits) {
		scenario_read_defect(scenario->topology, &field,
		                     &scenario->defects[scenario->n_defects++]);
		fits = !field_failed(&field) &&
		       visible_all(scenario,
		                   draw_needs_counters(scenario->n_defects > 1 ? trial->cases[0]
		                                                               : sort->name));
		scenario->n_defects -= !fits;
	}
	if (fits) {
		trial->cases[scenario->n_defects - 1] = sort->name;
		json_array_append(json_object_get(trial->json, "faults"), drawing.fault);
	}
	json_decref(drawing.fault);
	return fits;
}

void drawing_add(struct trial *trial, const struct fault_case *sort, struct random *random)
{
	for (unsigned attempt = 0; attempt < ATTEMPTS_MAX; attempt++)
		if (try_fault(trial, sort, random))
			return;
}

void draw_another_fault(struct trial *trial, struct random *random)
{
	drawing_add(trial, &catalogue[draw_case(&(struct draw_limits){0}, false, random)], random);
}

void draw_faults(struct trial *trial, const struct draw_limits *limits, struct random *random)
{
	unsigned wanted = draw_chance(random, 0.75) ? 1 : 2 + random_below(random, 4);

	wanted = MIN_OF(wanted, limits->max_faults);
	for (unsigned i = 0; i < wanted; i++) {
		unsigned number = draw_case(limits, wanted == 1, random);

		drawing_add(trial, &catalogue[number], random);
		if (catalogue[number].alone)
			return;
	}
}
