#include "lab/trials/truth.h"

#include <math.h>

#include "lab/trials/visible.h"

/* The thresholds that docs/method.md states. */
#define FLAP_OUTAGES_STATED 3
#define EXPORT_PERIODS_ALLOWED 3
#define FLAP_OUTAGE_NS (500 * NS_PER_MS)
#define LATENCY_NS (400 * NS_PER_US) /* with the simulated round trip, of up to 150 us */

static const char *kind_of(const struct scenario *scenario, const struct defect *defect)
{
	static const char *const by_effect[EFFECTS] = {
		[EFFECT_CORRUPT] = "corruption", [EFFECT_DELAY] = "latency",
		[EFFECT_LOOP] = "loop",          [EFFECT_SWAP] = "miscabled",
		[EFFECT_MUTE] = "telemetry",     [EFFECT_DECAY] = "loss",
		[EFFECT_CONGEST] = "congestion", [EFFECT_STORM] = "pfc-storm",
		[EFFECT_DEADLOCK] = "pfc-storm"};
	enum component_type type = defect->component.type;

	if (visible_prober_at(scenario, defect->component))
		return "telemetry";
	if (by_effect[defect->effect])
		return by_effect[defect->effect];
	if (defect->period_ns)
		return "flap";
	if (defect->reroute_ns)
		return "down";
	if (defect->larger_than)
		return "mtu";
	/* Where a five-tuple has no fixed path, its retry goes another way, and only a share is
	 * seen. */
	if (defect->share < 1 ||
	    (defect->flow_share < 1 && scenario->settings.balancing != BALANCE_ECMP))
		return "loss";
	return type == COMPONENT_NIC || type == COMPONENT_HOST ? "unreachable" : "blackhole";
}

/* A lost probe leaves no copy beyond the link, so only its five-tuple's past can tell the way. */
static bool has_no_past(const struct scenario *scenario, const struct defect *defect)
{
	if (scenario->settings.balancing != BALANCE_ECMP)
		return !visible_is_total(defect);
	return defect->start_ns == SCENARIO_START_NS && defect->flow_share < 1;
}

static void add_parallel(const struct scenario *scenario, const struct defect *defect,
                         struct suspects *suspects)
{
	const struct topology *topology = scenario->topology;
	struct component place = defect->component;

	if (place.type != COMPONENT_LINK && place.type != COMPONENT_CABLE)
		return;

	const struct link *link = &topology->links[place.id];
	struct link_span parallel = topology_segment_links(topology, link->bundle);

	if (!has_no_past(scenario, defect) &&
	    (visible_link_is_named(scenario, place.id) ||
	     (place.type == COMPONENT_CABLE && visible_link_is_named(scenario, link->reverse))))
		return;
	for (uint32_t id = parallel.first; id < parallel.first + parallel.count; id++)
		suspects_add(suspects, place.type == COMPONENT_CABLE
		                               ? component_cable(topology, id)
		                               : (struct component){COMPONENT_LINK, id});
}

/* Likewise for all the uplinks of a switch, unless a bounce can be pinned to one of them. */
static void add_uplinks(const struct scenario *scenario, const struct defect *defect,
                        struct suspects *suspects)
{
	const struct topology *topology = scenario->topology;
	struct component place = defect->component;

	/* One dead link of several that no copy names takes only some five-tuples, too. */
	bool old_member = defect->start_ns == SCENARIO_START_NS && place.type == COMPONENT_LINK &&
	                  !visible_link_is_named(scenario, place.id);

	if (!(has_no_past(scenario, defect) || old_member) || place.type != COMPONENT_LINK)
		return;

	const struct link *link = &topology->links[place.id];
	const struct node *from = &topology->nodes[link->from];
	const struct switch_traits *traits = scenario->switches;

	/* Spraying varies a tunnel's way, but not the fields by which a fault selects. */
	bool tunnels_vary =
		(scenario->settings.balancing != BALANCE_ECMP && defect->flow_share == 1) ||
		scenario->settings.hash_inner || scenario->planes[0].n_sources > 1;

	if (link->to < link->from ||
	    (traits[link->from].decap && traits[link->to].decap && tunnels_vary))
		return;
	for (uint32_t id = from->first_link; id < from->first_link + from->n_links; id++)
		if (topology->links[id].nic == NONE && topology->links[id].to > link->from)
			suspects_add(suspects, (struct component){COMPONENT_LINK, id});
}

/*
 * It takes a tunnel, and two more neighbours, to cross a switch without its only way in. Where
 * nothing is lost, a cable that is down also idles a switch that has no other way on.
 */
static void add_series(const struct scenario *scenario, const struct defect *defect, uint32_t node,
                       struct suspects *suspects)
{
	const struct topology *topology = scenario->topology;
	const struct node *device = &topology->nodes[node];
	uint32_t way_in = visible_only_way_in(scenario, node);
	bool tunnels = scenario->switches[0].decap, in_series = device->n_links == 2;

	if (way_in == NONE || (tunnels && (!in_series || defect->reroute_ns)))
		return;
	if (defect->reroute_ns && in_series) {
		suspects_add(suspects, component_cable(topology, device->first_link));
		suspects_add(suspects, component_cable(topology, device->first_link + 1));
	} else if (defect->component.type == COMPONENT_CABLE &&
	           !component_has_link(topology, defect->component, way_in)) {
		return;
	}
	suspects_add(suspects, component_cable(topology, way_in));
	suspects_add(suspects, (struct component){COMPONENT_SWITCH, node});
}

static void add_only_way_in(const struct scenario *scenario, const struct defect *defect,
                            struct suspects *suspects)
{
	struct component place = defect->component;

	if (visible_is_total(defect) && place.type == COMPONENT_SWITCH)
		add_series(scenario, defect, place.id, suspects);
	if ((visible_is_total(defect) || defect->effect == EFFECT_DELAY) &&
	    place.type == COMPONENT_CABLE) {
		add_series(scenario, defect, scenario->topology->links[place.id].from, suspects);
		add_series(scenario, defect, scenario->topology->links[place.id].to, suspects);
	}
}

/* A counter tells nothing until its second reading, and a decay is due by the end of its ramp. */
static void allow_for_counters(const struct scenario *scenario, const struct defect *defect,
                               struct truth *truth)
{
	bool hidden_down =
		defect->reroute_ns && !defect->period_ns && truth->suspects.count > 1 &&
		!visible_link_is_named(scenario, defect->component.id) &&
		!visible_link_is_named(scenario,
	                               scenario->topology->links[defect->component.id].reverse);

	if (!scenario_export_period_ns(scenario) ||
	    !(defect_pauses(defect) || defect->counted || hidden_down))
		return;
	truth->counters_s =
		EXPORT_PERIODS_ALLOWED * (double)scenario_export_period_ns(scenario) * 1e-9;
	truth->by_counters_alone = hidden_down || defect->effect >= EFFECT_STORM;
	truth->total = false;
	truth->counts_from_ns += defect->ramp_ns;
}

/*
 * Without tunnels, all that enters a switch with two neighbours leaves toward the other one. Only
 * the switch's own clock could tell on which side of it a delay lies.
 */
static void add_other_side(const struct scenario *scenario, const struct defect *defect,
                           uint32_t node, struct suspects *suspects)
{
	const struct topology *topology = scenario->topology;
	const struct node *device = &topology->nodes[node];
	const struct link *slow = &topology->links[defect->component.id],
			  *first = &topology->links[device->first_link];
	uint32_t parallel = topology_segment_links(topology, first->bundle).count;

	if (scenario->switches[node].decap || scenario->switches[node].format == MIRROR_ERSPAN3 ||
	    device->n_links != 2 * parallel)
		return;
	for (uint32_t id = device->first_link; id < device->first_link + device->n_links; id++) {
		const struct link *link = &topology->links[id];

		if (link->to != slow->from && link->to != slow->to)
			suspects_add(suspects,
			             defect->component.type == COMPONENT_CABLE
			                     ? component_cable(topology, id)
			                     : (struct component){
						       COMPONENT_LINK,
						       slow->to == node ? id : link->reverse});
	}
}

struct truth truth_of(const struct scenario *scenario, const struct defect *defect)
{
	const struct topology *topology = scenario->topology;
	struct truth truth = {.kind = kind_of(scenario, defect),
	                      .total = visible_is_total(defect) && !defect->reroute_ns &&
	                               !defect->period_ns,
	                      .counts_from_ns = defect->start_ns};

	if (defect->effect == EFFECT_LOOP) {
		suspects_add(&truth.suspects,
		             (struct component){COMPONENT_SWITCH,
		                                topology->links[defect->component.id].from});
	} else if (defect->effect == EFFECT_SWAP) {
		suspects_add(&truth.suspects, component_cable(topology, defect->component.id));
		suspects_add(&truth.suspects, component_cable(topology, defect->other_link));
	} else if (defect->effect == EFFECT_DEADLOCK) {
		for (unsigned i = 0; i < CYCLE_LINKS; i++)
			suspects_add(&truth.suspects,
			             (struct component){COMPONENT_LINK, defect->cycle[i]});
	} else {
		suspects_add(&truth.suspects, defect->component);
	}
	truth.exact = truth.suspects;
	if (defect->effect != EFFECT_LOOP && defect->effect != EFFECT_SWAP) {
		add_parallel(scenario, defect, &truth.suspects);
		add_uplinks(scenario, defect, &truth.suspects);
		add_only_way_in(scenario, defect, &truth.suspects);
	}
	if (defect->effect == EFFECT_DELAY && defect->component.type <= COMPONENT_CABLE) {
		add_other_side(scenario, defect, topology->links[defect->component.id].from,
		               &truth.suspects);
		add_other_side(scenario, defect, topology->links[defect->component.id].to,
		               &truth.suspects);
	}
	if (defect->period_ns)
		truth.counts_from_ns += (FLAP_OUTAGES_STATED - 1) * defect->period_ns +
		                        FLAP_OUTAGE_NS * (defect->reroute_ns ? 2 : 1);
	if (defect->effect == EFFECT_DELAY)
		truth.counts_from_ns += defect->ramp_ns * LATENCY_NS / defect->delay_ns;
	allow_for_counters(scenario, defect, &truth);
	return truth;
}

double truth_allowed_s(const struct truth *truth, double hits)
{
	if (truth->by_counters_alone)
		return 2 + truth->counters_s;
	return truth->total ? 1 : 2 + 12 / fmax(hits, 1e-3) + truth->counters_s;
}
