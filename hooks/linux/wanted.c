#include "hooks/linux/wanted.h"

#include <errno.h>

#include "hooks/member.h"

/* The prefixes of one kind in the table of overrides. */
struct cover {
	json_t *prefixes;
	bool has_length[129];
};

struct drafter {
	const struct order *order;
	const struct order_switch *node;
	const struct survey *survey;
	struct state *wanted;
	struct cover ordered, copied;
	struct error *error;
};

/* Whether one of them holds the prefix and is at most that long. */
static bool covers(const struct cover *cover, const struct prefix *prefix, int longest)
{
	char text[PREFIX_TEXT_SIZE];

	for (int length = 0; length <= longest; length++) {
		if (!cover->has_length[length])
			continue;

		struct prefix outer = prefix_cut(prefix, length);

		if (json_object_get(cover->prefixes, prefix_text(&outer, text)))
			return true;
	}
	return false;
}

static bool lists(const struct cover *cover, const struct prefix *prefix)
{
	char text[PREFIX_TEXT_SIZE];

	return json_object_get(cover->prefixes, prefix_text(prefix, text));
}

static void override(struct drafter *drafter, struct cover *cover, const struct prefix *prefix,
                     const json_t *hops)
{
	char text[PREFIX_TEXT_SIZE];

	json_object_set_new(cover->prefixes, prefix_text(prefix, text), json_true());
	cover->has_length[prefix->length] = true;
	state_add_route(drafter->wanted, prefix, STATE_TABLE, hops);
}

static int check_port(const struct drafter *drafter, const char *port)
{
	if (json_object_get(drafter->survey->indexes, port))
		return 0;
	return error_set(
		drafter->error, ENODEV,
		"there is no interface %s; the topology must name ports as the kernel does", port);
}

static int append_hop(const struct drafter *drafter, json_t *hops, const char *port,
                      unsigned weight)
{
	json_t *hop = json_copy(json_object_get(drafter->survey->gateways, port));

	if (!hop && check_port(drafter, port))
		return -ENODEV;
	if (!hop)
		return error_set(drafter->error, ENOENT,
		                 "no IPv%u route has a gateway on %s, so its neighbour is unknown",
		                 drafter->survey->version, port);
	json_object_set_new(hop, "weight", json_integer(weight));
	json_array_append_new(hops, hop);
	return 0;
}

static int add_route(struct drafter *drafter, const struct order_route *route)
{
	json_t *hops = json_array();
	int status = 0;

	for (size_t i = 0; i < route->to->n_prefixes && route->n_hops && !status; i++) {
		const struct prefix *prefix = &route->to->prefixes[i];

		if (prefix->version != drafter->survey->version)
			continue;
		/* Found at the first prefix, since a port needs no gateway of an unused version. */
		for (size_t j = json_array_size(hops); j < route->n_hops && !status; j++)
			status = append_hop(drafter, hops, route->hops[j].port,
			                    route->hops[j].weight);
		override(drafter, &drafter->ordered, prefix, hops);
		if (json_object_size(drafter->wanted->routes) > STATE_ROUTES_MAX)
			status = error_set(drafter->error, E2BIG,
			                   "it needs more routes than the limit of %d",
			                   STATE_ROUTES_MAX);
	}
	json_decref(hops);
	return status;
}

static void copy_without_drained(struct drafter *drafter, const struct prefix *prefix,
                                 const json_t *hops)
{
	json_t *others = json_array(), *hop;
	bool drained = false;
	size_t i;

	json_array_foreach(hops, i, hop) {
		if (order_drains(drafter->node, member_text(hop, "dev", "")))
			drained = true;
		else if (survey_hop_is_plain(hop))
			json_array_append(others, hop);
	}
	if (drained && json_array_size(others))
		override(drafter, &drafter->copied, prefix, others);
	json_decref(others);
}

static void keep_from_copies(struct drafter *drafter, const struct prefix *prefix,
                             const json_t *hops)
{
	(void)hops;
	if (!lists(&drafter->copied, prefix) && covers(&drafter->copied, prefix, prefix->length))
		state_add_route(drafter->wanted, prefix, STATE_TABLE, NULL);
}

static void each_unordered_route(struct drafter *drafter,
                                 void (*visit)(struct drafter *, const struct prefix *,
                                               const json_t *))
{
	struct prefix prefix;
	const char *text;
	json_t *hops;

	json_object_foreach(drafter->survey->main, text, hops)
		if (prefix_parse(text, &prefix) &&
		    !covers(&drafter->ordered, &prefix, prefix.length))
			visit(drafter, &prefix, hops);
}

/* A destination inside another's prefix must not take that one's next hops. */
static void keep_nested(struct drafter *drafter, const struct order_destination *destination)
{
	for (size_t i = 0; i < destination->n_prefixes; i++) {
		const struct prefix *prefix = &destination->prefixes[i];

		if (prefix->version == drafter->survey->version &&
		    covers(&drafter->ordered, prefix, prefix->length - 1) &&
		    !lists(&drafter->ordered, prefix))
			state_add_route(drafter->wanted, prefix, STATE_TABLE, NULL);
	}
}

static int add_overrides(struct drafter *drafter)
{
	for (size_t i = 0; i < drafter->node->n_routes; i++)
		if (add_route(drafter, &drafter->node->routes[i]))
			return -EINVAL;
	for (size_t i = 0; i < drafter->order->n_destinations; i++)
		keep_nested(drafter, &drafter->order->destinations[i]);
	/* Traffic to addresses that Faultline does not know has to leave a drained cable too. */
	each_unordered_route(drafter, copy_without_drained);
	each_unordered_route(drafter, keep_from_copies);
	if (json_object_size(drafter->wanted->routes))
		state_add_rule(drafter->wanted, &(struct rule){.priority = PRIORITY_OVERRIDES,
		                                               .table = STATE_TABLE});
	return 0;
}

static int add_pin(struct drafter *drafter, const struct order_pin *pin)
{
	unsigned index = member_uint(drafter->survey->indexes, pin->port);
	struct rule rule = {PRIORITY_PINS + order_pin_wildcards(pin), STATE_TABLE + index, *pin};

	if (pin->sport == UINT16_MAX || pin->dport == UINT16_MAX)
		return error_set(drafter->error, EINVAL,
		                 "a rule of the kernel cannot match port 65535");
	if (index >= STATE_TABLES)
		return error_set(drafter->error, ERANGE,
		                 "%s has the interface index %u; the limit is %u", pin->port, index,
		                 STATE_TABLES - 1);
	if (pin->in_port && check_port(drafter, pin->in_port))
		return -ENODEV;

	json_t *hops = json_array();
	int status = append_hop(drafter, hops, pin->port, 1);

	state_add_route(drafter->wanted, &(struct prefix){.version = pin->dst.version}, rule.table,
	                hops);
	state_add_rule(drafter->wanted, &rule);
	json_decref(hops);
	return status;
}

static void exempt_probes(struct drafter *drafter, const struct prefix *prefix)
{
	if (prefix->version != drafter->survey->version)
		return;
	state_add_rule(drafter->wanted,
	               &(struct rule){PRIORITY_PROBES, STATE_MAIN_TABLE, {.src = *prefix}});
	state_add_rule(drafter->wanted,
	               &(struct rule){PRIORITY_PROBES, STATE_MAIN_TABLE, {.dst = *prefix}});
}

static int draft(struct drafter *drafter)
{
	const struct order_switch *node = drafter->node;

	for (size_t i = 0; drafter->survey->version == 4 && i < node->n_drained; i++)
		if (check_port(drafter, node->drained[i].port))
			return -ENODEV;
	if (add_overrides(drafter))
		return -EINVAL;
	for (size_t i = 0; i < node->n_pins; i++)
		if (node->pins[i].dst.version == drafter->survey->version &&
		    add_pin(drafter, &node->pins[i]))
			return -EINVAL;
	if (!json_object_size(drafter->wanted->rules))
		return 0;
	if (drafter->survey->local_is_late)
		return error_set(drafter->error, EINVAL,
		                 "the rule for the local table comes after priority %d, so the "
		                 "switch would forward its own packets; move it up",
		                 PRIORITY_PROBES);
	for (size_t i = 0; i < drafter->order->n_probe_prefixes; i++)
		exempt_probes(drafter, &drafter->order->probe_prefixes[i]);
	return 0;
}

int wanted_work_out(const struct visit *visit, const struct survey *survey, struct state *wanted,
                    struct error *error)
{
	struct drafter drafter = {.order = visit->order,
	                          .node = visit->node,
	                          .survey = survey,
	                          .wanted = wanted,
	                          .ordered.prefixes = json_object(),
	                          .copied.prefixes = json_object(),
	                          .error = error};
	int status = draft(&drafter);

	json_decref(drafter.ordered.prefixes);
	json_decref(drafter.copied.prefixes);
	return status;
}
