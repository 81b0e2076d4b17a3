#include "lab/trials/visible.h"

#include <stdlib.h>

#include "common/model/routes.h"

static bool names_ports(const struct switch_traits *traits)
{
	return traits->format == MIRROR_ERSPAN2 || traits->format == MIRROR_ERSPAN3;
}

static bool port_is_named(const struct scenario *scenario, uint32_t link)
{
	const struct link *ends = &scenario->topology->links[link];
	const struct switch_traits *from = &scenario->switches[ends->from],
				   *to = &scenario->switches[ends->to];

	return !(scenario->settings.lags && ends->bundle != link) &&
	       ((names_ports(to) && !to->egress) || (names_ports(from) && from->egress));
}

bool visible_link_is_named(const struct scenario *scenario, uint32_t link)
{
	return scenario->topology->links[link].bundle == link || port_is_named(scenario, link);
}

bool visible_is_total(const struct defect *defect)
{
	return (defect->effect == EFFECT_DROP || defect->effect == EFFECT_DEAD) &&
	       defect->share == 1 && defect->flow_share == 1 && !defect->larger_than &&
	       defect->dscp == DEFECT_ANY && defect->pattern == DEFECT_ANY;
}

const struct plane *visible_prober_at(const struct scenario *scenario, struct component component)
{
	for (unsigned i = 0; i < scenario->n_planes && component.type == COMPONENT_NIC; i++)
		if (scenario->planes[i].prober_nic == component.id)
			return &scenario->planes[i];
	return NULL;
}

static bool touches(const struct topology *topology, const struct defect *defect, uint32_t node)
{
	struct component place = defect->component;

	if (defect->effect == EFFECT_SWAP && (topology->links[defect->other_link].from == node ||
	                                      topology->links[defect->other_link].to == node))
		return true;
	if (place.type == COMPONENT_SWITCH)
		return place.id == node;
	for (uint32_t i = 0; i < component_n_links(topology, place); i++) {
		const struct link *link = &topology->links[component_link(topology, place, i)];

		if (link->from == node || link->to == node)
			return true;
	}
	return false;
}

static bool blames_switch(const struct topology *topology, const struct defect *defect,
                          uint32_t node)
{
	return defect->component.type == COMPONENT_SWITCH ||
	       (defect->effect == EFFECT_LOOP &&
	        topology->links[defect->component.id].from == node);
}

/* Links may meet at a switch. What contains or parallels another fault is not a second one. */
static bool overlap(const struct topology *topology, const struct defect *a, const struct defect *b)
{
	unsigned shared = 0;

	for (uint32_t node = 0; node < topology->n_nodes; node++) {
		if (!touches(topology, a, node) || !touches(topology, b, node))
			continue;
		if (!topology_is_switch(topology, node) || blames_switch(topology, a, node) ||
		    blames_switch(topology, b, node) || a->effect == EFFECT_SWAP ||
		    b->effect == EFFECT_SWAP || ++shared == 2)
			return true;
	}
	return false;
}

struct view {
	const struct scenario *scenario;
	const struct defect *subject;
	const uint8_t *distances; /* from the prober's switch */
	bool around;              /* the subject blocks ways too */
	bool by_counters;
};

static bool blocked(const struct view *view, uint32_t link)
{
	const struct scenario *scenario = view->scenario;

	for (const struct defect *defect = scenario->defects;
	     defect < scenario->defects + scenario->n_defects; defect++) {
		bool blocks = visible_is_total(defect) || defect->effect == EFFECT_LOOP ||
		              defect->effect == EFFECT_SWAP || defect->effect == EFFECT_DELAY ||
		              defect_pauses(defect) ||
		              (defect->effect == EFFECT_CORRUPT && defect->share == 1);
		struct component place = defect->component;

		if ((defect == view->subject && !view->around) || !blocks)
			continue;
		if (defect->effect == EFFECT_SWAP) {
			place.type = COMPONENT_CABLE;
			if (component_has_link(
				    scenario->topology,
				    (struct component){COMPONENT_CABLE, defect->other_link}, link))
				return true;
		}
		if (component_has_link(scenario->topology, place, link))
			return true;
	}
	return false;
}

/* Whether a shortest way from the prober to a switch is open, or with `inward` one back. */
// NOLINTNEXTLINE(misc-no-recursion): each call is one hop nearer the prober
static bool has_open_way(const struct view *view, uint32_t from, bool inward)
{
	const struct topology *topology = view->scenario->topology;
	const struct node *node = &topology->nodes[from];

	for (uint32_t id = node->first_link; id < node->first_link + node->n_links; id++) {
		const struct link *link = &topology->links[id];

		if (link->nic == NONE && view->distances[link->to] < view->distances[from] &&
		    !blocked(view, inward ? id : link->reverse) &&
		    has_open_way(view, link->to, inward))
			return true;
	}
	return view->distances[from] == 0;
}

static bool needs_payload(const struct defect *defect)
{
	return defect->larger_than || defect->pattern != DEFECT_ANY ||
	       defect->effect == EFFECT_CORRUPT;
}

/* Only a bounce or an east-west probe carries a payload toward the prober. */
static bool capabilities_suffice(const struct view *view)
{
	const struct scenario *scenario = view->scenario;
	const struct defect *defect = view->subject;

	if (defect->component.type != COMPONENT_LINK && defect->component.type != COMPONENT_CABLE)
		return true;

	uint32_t id = defect->component.id;
	const struct link *link = &scenario->topology->links[id];

	if (needs_payload(defect) &&
	    (defect->component.type == COMPONENT_CABLE ||
	     view->distances[link->to] < view->distances[link->from]) &&
	    !scenario->switches[0].decap)
		return false;
	if (defect->effect == EFFECT_SWAP)
		return port_is_named(scenario, id) && port_is_named(scenario, link->reverse) &&
		       port_is_named(scenario, defect->other_link) &&
		       port_is_named(scenario,
		                     scenario->topology->links[defect->other_link].reverse);
	/* That nothing takes a cable shows only where copies would show something that did. */
	return !defect->reroute_ns || view->by_counters || port_is_named(scenario, id) ||
	       port_is_named(scenario, link->reverse) ||
	       (link->bundle == id && scenario->switches[link->from].format != MIRROR_NONE &&
	        scenario->switches[link->to].format != MIRROR_NONE);
}

/* If other faults leave a switch only the subject for a way in, it looks dead itself. */
static bool has_way_around(const struct view *view, uint32_t node)
{
	struct view around = *view;

	around.around = true;
	return view->subject->component.type > COMPONENT_CABLE ||
	       visible_only_way_in(view->scenario, node) != NONE ||
	       (has_open_way(&around, node, false) && has_open_way(&around, node, true));
}

static bool is_in_view(const struct view *view)
{
	const struct topology *topology = view->scenario->topology;

	for (uint32_t node = 0; node < topology->n_switches; node++)
		if (view->distances[node] != ROUTES_UNREACHABLE &&
		    touches(topology, view->subject, node) &&
		    !(has_open_way(view, node, false) && has_open_way(view, node, true) &&
		      (view->scenario->n_defects == 1 || has_way_around(view, node)) &&
		      capabilities_suffice(view)))
			return false;
	return true;
}

bool visible_all(const struct scenario *scenario, bool by_counters)
{
	const struct topology *topology = scenario->topology;
	struct routes *routes = routes_new(topology);
	bool visible = routes;

	for (unsigned i = 0; i < scenario->n_defects && visible; i++) {
		for (unsigned j = 0; j < i; j++)
			visible &= !overlap(topology, &scenario->defects[i], &scenario->defects[j]);
		for (unsigned plane = 0; plane < scenario->n_planes; plane++) {
			uint32_t origin =
				topology_nic_switch(topology, scenario->planes[plane].prober_nic);
			struct view view = {scenario, &scenario->defects[i],
			                    routes_distances(routes, origin), false,
			                    by_counters && i == 0};

			visible &= is_in_view(&view);
		}
	}
	routes_free(routes);
	return visible;
}

uint32_t visible_only_way_in(const struct scenario *scenario, uint32_t id)
{
	const struct topology *topology = scenario->topology;
	const struct node *node = &topology->nodes[id];
	struct routes *routes = routes_new(topology);
	uint32_t found = NONE, count = 0;

	for (unsigned plane = 0; routes && plane < scenario->n_planes; plane++) {
		const uint8_t *distances = routes_distances(
			routes, topology_nic_switch(topology, scenario->planes[plane].prober_nic));

		for (uint32_t link = node->first_link; link < node->first_link + node->n_links;
		     link++) {
			if (topology->links[link].nic == NONE &&
			    distances[topology->links[link].to] < distances[id]) {
				found = link;
				count++;
			}
		}
	}
	routes_free(routes);
	return count == 1 ? found : NONE;
}
