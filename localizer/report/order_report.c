#include "localizer/report/order_report.h"

#include <stdlib.h>

#include "localizer/report/action_report.h"

#define ORDER_VERSION 1

static json_t *report_address(uint32_t address)
{
	char text[ADDRESS_TEXT_SIZE];

	return json_string(address_text(address, text));
}

/* `count` is a power of two. */
static json_t *report_prefix(uint32_t first, uint32_t count)
{
	char text[ADDRESS_TEXT_SIZE];

	return json_sprintf("%s/%u", address_text(first, text),
	                    address_bits(first) - __builtin_ctz(count));
}

static json_t *add_once(json_t *list, json_t *entry)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		if (json_equal(json_array_get(list, i), entry)) {
			json_decref(entry);
			return list;
		}
	}
	return report_append(list, entry);
}

static json_t *report_probe_prefixes(const struct topology *topology, const struct plane *planes,
                                     unsigned n_planes)
{
	json_t *list = json_array();

	for (const struct plane *plane = planes; plane < planes + n_planes; plane++) {
		list = add_once(list, report_prefix(topology->nics[plane->prober_nic].address, 1));
		list = add_once(list, report_prefix(plane->bounce_source, 1));
		if (plane->n_sources)
			list = add_once(list, report_prefix(plane->first_source,
			                                    round_up_pow2(plane->n_sources)));
	}
	return list;
}

static json_t *report_nics(const struct topology *topology, uint32_t leaf)
{
	const struct node *node = &topology->nodes[leaf];
	json_t *list = json_array();

	for (uint32_t i = node->first_link; i < node->first_link + node->n_links; i++)
		if (topology->links[i].nic != NONE)
			list = report_append(
				list,
				report_prefix(topology->nics[topology->links[i].nic].address, 1));
	return list;
}

static json_t *report_route(const struct forwarding *forwarding, uint32_t leaf, uint32_t id)
{
	const struct topology *topology = forwarding->topology;
	const struct node *node = &topology->nodes[id];
	const uint8_t *weights = forwarding_weights(forwarding, leaf);
	json_t *hops = json_array();

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++)
		if (weights[link])
			hops = report_append(hops, json_pack("{ss si}", "port",
			                                     topology->links[link].port, "weight",
			                                     weights[link]));
	return json_pack("{ss so}", "to", topology->nodes[forwarding->leaves[leaf]].name,
	                 "next_hops", hops);
}

json_t *report_weights(const struct forwarding *forwarding, size_t limit, size_t *total)
{
	const struct topology *topology = forwarding->topology;
	json_t *list = json_array();

	*total = 0;
	for (uint32_t id = 0; id < topology->n_switches; id++)
		for (uint32_t leaf = 0; leaf < forwarding->n_leaves; leaf++)
			if (forwarding_is_unusual(forwarding, leaf, id) && (*total)++ < limit)
				list = report_append(
					list,
					report_set(report_route(forwarding, leaf, id), "switch",
				                   json_string(topology->nodes[id].name)));
	return list;
}

/* It adds each destination that it names. */
static json_t *report_routes(const struct forwarding *forwarding, uint32_t id, json_t *destinations)
{
	json_t *list = json_array();

	for (uint32_t leaf = 0; forwarding && leaf < forwarding->n_leaves; leaf++) {
		const struct topology *topology = forwarding->topology;
		const char *name = topology->nodes[forwarding->leaves[leaf]].name;

		if (!forwarding_is_unusual(forwarding, leaf, id))
			continue;
		if (!json_object_get(destinations, name))
			json_object_set_new(destinations, name,
			                    report_nics(topology, forwarding->leaves[leaf]));
		list = report_append(list, json_object_get(destinations, name)
		                                   ? report_route(forwarding, leaf, id)
		                                   : NULL);
	}
	return list;
}

static json_t *report_drained(const struct topology *topology, const struct intent *intent,
                              const struct node *node)
{
	json_t *list = json_array();

	for (uint32_t i = node->first_link; i < node->first_link + node->n_links; i++) {
		const struct node *peer = &topology->nodes[topology->links[i].to];

		if (intent->drained[i])
			list = report_append(list, json_pack("{ss ss so}", "port",
			                                     topology->links[i].port, "peer",
			                                     peer->name, "peer_address",
			                                     report_address(peer->address)));
	}
	return list;
}

static json_t *report_rule(const struct topology *topology, const struct rule *rule)
{
	const struct pin *pin = rule->pin;
	const struct link *links = topology->links;

	return json_pack("{so so si si si ss ss}", "src",
	                 report_address(topology->nics[pin->name.source].address), "dst",
	                 report_address(topology->nics[pin->name.destination].address), "proto",
	                 pin->name.protocol, "sport", pin->source_port, "dport",
	                 pin->destination_port, "in_port",
	                 links[links[pin->way.links[rule->hop - 1]].reverse].port, "port",
	                 links[pin->way.links[rule->hop]].port);
}

static json_t *report_switch(const struct topology *topology, const struct intent *intent,
                             uint32_t id, json_t *destinations)
{
	const struct node *node = &topology->nodes[id];
	json_t *pins = json_array();

	for (uint32_t i = intent->first_rule[id]; i < intent->first_rule[id + 1]; i++)
		pins = report_append(pins, report_rule(topology, &intent->rules[i]));
	return json_pack("{ss so so so so}", "name", node->name, "address",
	                 report_address(node->address), "drained",
	                 report_drained(topology, intent, node), "routes",
	                 report_routes(intent->forwarding, id, destinations), "pins", pins);
}

json_t *report_order(const struct reporter *reporter, const struct controller *controller,
                     const struct order *order, const struct plane *planes, unsigned n_planes)
{
	const struct topology *topology = reporter->topology;
	const struct action *action = order->action;
	bool routed = action_changes_routes(action);
	json_t *switches = json_array(), *destinations = json_object();

	for (uint32_t id = 0; routed && id < topology->n_switches; id++)
		if (controller_orders_switch(controller, id))
			switches = report_append(switches, report_switch(topology, &order->intent,
			                                                 id, destinations));
	return json_pack(
		"{si ss so sb sb so so so}", "version", ORDER_VERSION, "operation",
		operation_names[action->operation], "action",
		report_set(report_action(reporter, action), "flows",
	                   report_pins(reporter, action,
	                               action->by_source_port ? action_count_enforced(action) : 0)),
		"weighted", order->intent.weighted, "routes_complete",
		!routed || order->intent.routes_complete, "probe_prefixes",
		report_probe_prefixes(topology, planes, n_planes), "destinations", destinations,
		"switches", switches);
}
