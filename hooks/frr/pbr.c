#include "hooks/frr/pbr.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>

#include "hooks/member.h"

/* A prefix that has weights, or that lies in one and has none. */
struct target {
	const struct prefix *prefix;
	const struct order_route *route; /* or NULL */
};

struct drafter {
	const struct order *order;
	const struct order_switch *node;
	const struct survey *survey;
	struct state *wanted;
	struct error *error;
	struct target targets[PBR_SEQUENCES_MAX];
	size_t n_targets;
	/* The map being written, and the one port that it is for, or NULL. */
	const char *map, *in_port;
	unsigned n_sequences;
};

/* pbrd takes a route's IP version from its gateway, so the two must agree. */
static int find_gateway(const struct drafter *drafter, const char *port, unsigned version,
                        char text[PREFIX_TEXT_SIZE])
{
	const char *neighbour;
	struct prefix address;
	json_t *session;

	json_object_foreach(drafter->survey->neighbours, neighbour, session) {
		if (survey_is_on_port(drafter->survey, neighbour, port) &&
		    prefix_parse(member_text(session, "bgpNeighborAddr", neighbour), &address) &&
		    address.version == version) {
			prefix_address_text(&address, text);
			return 0;
		}
	}
	return error_set(drafter->error, ENOTSUP,
	                 "%s has no BGP neighbor with an IPv%u address, which pbrd needs for "
	                 "weights and pins%s",
	                 port, version,
	                 version == 4 ? "; number the link, or use faultline-hook-linux" : "");
}

static int set_group(const struct drafter *drafter, json_t *sequence, const struct order_hop *hops,
                     size_t n_hops, unsigned version)
{
	char gateway[PREFIX_TEXT_SIZE], name[STATE_NAME_SIZE];
	json_t *group = json_object();

	for (size_t i = 0; i < n_hops; i++) {
		if (find_gateway(drafter, hops[i].port, version, gateway)) {
			json_decref(group);
			return -ENOTSUP;
		}
		state_add_line(group, "nexthop %s %s weight %u", gateway, hops[i].port,
		               hops[i].weight);
	}
	state_add_named(drafter->wanted->groups, "nexthop-group", group, name);
	state_add_line(sequence, "set nexthop-group %s", name);
	return 0;
}

static int too_many(const struct drafter *drafter)
{
	return error_set(drafter->error, E2BIG,
	                 "its pins and weighted prefixes need more than the %d sequences of a PBR "
	                 "map; use faultline-hook-linux",
	                 PBR_SEQUENCES_MAX);
}

/* Either prefix may be NULL. Returns NULL if the map is full. */
static json_t *add_sequence(struct drafter *drafter, const struct prefix *src,
                            const struct prefix *dst)
{
	char heading[STATE_LINE_SIZE], text[PREFIX_TEXT_SIZE];

	if (++drafter->n_sequences > PBR_SEQUENCES_MAX) {
		too_many(drafter);
		return NULL;
	}
	snprintf(heading, sizeof(heading), "pbr-map %s seq %u", drafter->map, drafter->n_sequences);

	json_t *sequence = state_block(drafter->wanted->sequences, heading);

	if (src)
		state_add_line(sequence, "match src-ip %s", prefix_text(src, text));
	if (dst)
		state_add_line(sequence, "match dst-ip %s", prefix_text(dst, text));
	return sequence;
}

static int leave_to_bgp(struct drafter *drafter, const struct prefix *src, const struct prefix *dst)
{
	json_t *sequence = add_sequence(drafter, src, dst);

	if (!sequence)
		return -E2BIG;
	state_add_line(sequence, "set vrf unchanged");
	return 0;
}

static int add_pin(struct drafter *drafter, const struct order_pin *pin)
{
	json_t *sequence = add_sequence(drafter, &pin->src, &pin->dst);

	if (!sequence)
		return -E2BIG;
	if (pin->proto)
		state_add_line(sequence, "match ip-protocol %s",
		               pin->proto == IPPROTO_TCP ? "tcp" : "udp");
	return set_group(drafter, sequence, &(struct order_hop){pin->port, 1}, 1, pin->dst.version);
}

static int add_pins(struct drafter *drafter, unsigned wildcards)
{
	for (size_t i = 0; i < drafter->node->n_pins; i++) {
		const struct order_pin *pin = &drafter->node->pins[i];
		bool here = !pin->in_port ||
		            (drafter->in_port && strcmp(pin->in_port, drafter->in_port) == 0);

		if (here && order_pin_wildcards(pin) == wildcards && add_pin(drafter, pin))
			return -EINVAL;
	}
	return 0;
}

static int add_target(struct drafter *drafter, const struct target *target)
{
	const struct order_route *route = target->route;

	if (!route)
		return leave_to_bgp(drafter, NULL, target->prefix);

	json_t *sequence = add_sequence(drafter, NULL, target->prefix);

	return sequence ? set_group(drafter, sequence, route->hops, route->n_hops,
	                            target->prefix->version)
	                : -E2BIG;
}

static int note_target(struct drafter *drafter, const struct prefix *prefix,
                       const struct order_route *route)
{
	if (drafter->n_targets == PBR_SEQUENCES_MAX)
		return too_many(drafter);
	drafter->targets[drafter->n_targets++] = (struct target){prefix, route};
	return 0;
}

static bool is_only_nested(const struct drafter *drafter, const struct prefix *prefix)
{
	bool nested = false;

	for (size_t i = 0; i < drafter->n_targets; i++) {
		if (drafter->targets[i].prefix == prefix)
			return false;
		nested |= prefix_holds(drafter->targets[i].prefix, prefix);
	}
	return nested;
}

static int longest_first(const void *a, const void *b)
{
	const struct prefix *x = ((const struct target *)a)->prefix;
	const struct prefix *y = ((const struct target *)b)->prefix;

	return x->length != y->length ? y->length - x->length : memcmp(x, y, sizeof(*x));
}

static int find_targets(struct drafter *drafter)
{
	for (size_t i = 0; i < drafter->node->n_routes; i++) {
		const struct order_route *route = &drafter->node->routes[i];

		for (size_t j = 0; route->n_hops && j < route->to->n_prefixes; j++)
			if (note_target(drafter, &route->to->prefixes[j], route))
				return -E2BIG;
	}
	for (size_t i = 0; i < drafter->order->n_destinations; i++) {
		const struct order_destination *to = &drafter->order->destinations[i];

		for (size_t j = 0; j < to->n_prefixes; j++)
			if (is_only_nested(drafter, &to->prefixes[j]) &&
			    note_target(drafter, &to->prefixes[j], NULL))
				return -E2BIG;
	}
	qsort(drafter->targets, drafter->n_targets, sizeof(*drafter->targets), longest_first);
	return 0;
}

/* The first sequence that matches wins, so the narrowest come first. */
static int add_map(struct drafter *drafter)
{
	const struct order *order = drafter->order;

	drafter->n_sequences = 0;
	for (size_t i = 0; i < order->n_probe_prefixes; i++)
		if (leave_to_bgp(drafter, &order->probe_prefixes[i], NULL) ||
		    leave_to_bgp(drafter, NULL, &order->probe_prefixes[i]))
			return -E2BIG;
	for (unsigned wildcards = 0; wildcards <= ORDER_WILDCARDS_MAX; wildcards++)
		if (add_pins(drafter, wildcards))
			return -EINVAL;
	for (size_t i = 0; i < drafter->n_targets; i++)
		if (add_target(drafter, &drafter->targets[i]))
			return -EINVAL;
	return 0;
}

static bool is_routed_port(const json_t *interface)
{
	return member_is(interface, "vrfName", "default") &&
	       !member_is(interface, "type", "Loopback") &&
	       json_array_size(json_object_get(interface, "ipAddresses"));
}

/* Whether a pin names that port as its way in, or with NULL, names none. */
static bool has_pin_from(const struct order_switch *node, const char *port)
{
	for (size_t i = 0; i < node->n_pins; i++) {
		const char *in_port = node->pins[i].in_port;

		if (in_port && port ? strcmp(in_port, port) == 0 : in_port == port)
			return true;
	}
	return false;
}

/* An interface has one map. Those without pins of their own share one. */
static int bind_port(struct drafter *drafter, const char *port, bool has_own_map)
{
	const char *theirs = member_text(drafter->survey->their_policies, port, NULL);
	char name[STATE_NAME_SIZE] = STATE_NAME, first[STATE_LINE_SIZE];

	if (theirs)
		return error_set(
			drafter->error, EBUSY,
			"%s already has the pbr-policy %s, and an interface can have only one",
			port, theirs);
	if (has_own_map)
		snprintf(name, sizeof(name), STATE_NAME "-%s", port);
	json_object_set_new(drafter->wanted->policies, port, json_string(name));
	snprintf(first, sizeof(first), "pbr-map %s seq 1", name);
	if (json_object_get(drafter->wanted->sequences, first))
		return 0;
	drafter->map = member_text(drafter->wanted->policies, port, "");
	drafter->in_port = has_own_map ? port : NULL;
	return add_map(drafter);
}

static int check_pin(const struct survey *survey, const struct order_pin *pin, struct error *error)
{
	/* pbrd accepts `match src-port`, but the kernel's rule then matches every port. */
	if (pin->sport || pin->dport)
		return error_set(error, ENOTSUP,
		                 "FRR cannot pin a flow by its ports, because zebra leaves them "
		                 "out of the kernel's rule; see --pin-by-address, or use "
		                 "faultline-hook-linux");
	if (pin->proto && pin->proto != IPPROTO_TCP && pin->proto != IPPROTO_UDP)
		return error_set(error, ENOTSUP, "pbrd matches only TCP and UDP, not protocol %u",
		                 pin->proto);
	if (pin->in_port && !is_routed_port(json_object_get(survey->interfaces, pin->in_port)))
		return error_set(error, ENODEV,
		                 "%s is not an interface with an address in the default VRF",
		                 pin->in_port);
	return 0;
}

int pbr_work_out(const struct visit *visit, const struct survey *survey, struct state *wanted,
                 struct error *error)
{
	const struct order_switch *node = visit->node;
	struct drafter drafter = {.order = visit->order,
	                          .node = node,
	                          .survey = survey,
	                          .wanted = wanted,
	                          .error = error};
	const char *port;
	json_t *interface;

	for (size_t i = 0; i < node->n_pins; i++)
		if (check_pin(survey, &node->pins[i], error))
			return -ENOTSUP;
	/* Without weights, BGP finds the routes itself. */
	if (visit->order->weighted && find_targets(&drafter))
		return -E2BIG;

	bool everywhere = drafter.n_targets || has_pin_from(node, NULL);

	if ((everywhere || node->n_pins) && !survey->has_pbrd)
		return error_set(error, ESRCH,
		                 "weights and pins need pbrd; enable it in /etc/frr/daemons");
	json_object_foreach(survey->interfaces, port, interface) {
		bool has_own_map = has_pin_from(node, port);

		if ((everywhere || has_own_map) && is_routed_port(interface) &&
		    order_port_is_safe(port) && bind_port(&drafter, port, has_own_map))
			return -EINVAL;
	}
	return 0;
}

/* pbrd never marks `set vrf` as installed. */
static bool is_installed(const json_t *map)
{
	json_t *sequence;
	size_t i;

	json_array_foreach(json_object_get(map, "policies"), i, sequence)
		if (!json_is_true(json_object_get(sequence, "installed")) &&
		    !json_is_true(json_object_get(sequence, "vrfUnchanged")))
			return false;
	return true;
}

const char *pbr_pending_map(const struct survey *survey)
{
	json_t *map;
	size_t i;

	json_array_foreach(survey->maps, i, map)
		if (state_is_ours(member_text(map, "name", "")) && !is_installed(map))
			return member_text(map, "name", "");
	return NULL;
}
