#include "hooks/frr/drain.h"

#include <errno.h>

#include "hooks/member.h"

struct drafter {
	const struct order *order;
	const struct survey *survey;
	struct state *wanted;
	struct error *error;
	const struct order_drain *drain;
	bool sees_peer;
};

static void permit(json_t *list, const struct prefix *prefix)
{
	unsigned bits = prefix_bits(prefix->version);
	size_t number = json_object_size(list) + 1;
	char text[PREFIX_TEXT_SIZE];

	prefix_text(prefix, text);
	if (prefix->length == bits)
		state_add_line(list, "seq %zu permit %s", number, text);
	else
		state_add_line(list, "seq %zu permit %s le %u", number, text, bits);
}

/* FRR drops an entry that repeats another. */
static bool is_repeated(const struct drafter *drafter, size_t index)
{
	const struct prefix *prefixes = drafter->order->probe_prefixes;

	for (size_t i = 0; i < index; i++)
		if (prefix_equal(&prefixes[i], &prefixes[index]))
			return true;
	return prefix_equal(&drafter->drain->peer_address, &prefixes[index]);
}

/* Probes go out to the peer's own address, and come back to the prober's. */
static void add_list(const struct drafter *drafter, unsigned version, char name[STATE_NAME_SIZE])
{
	const struct order *order = drafter->order;
	json_t *list = json_object();

	if (drafter->drain->peer_address.version == version)
		permit(list, &drafter->drain->peer_address);
	for (size_t i = 0; i < order->n_probe_prefixes; i++)
		if (order->probe_prefixes[i].version == version && !is_repeated(drafter, i))
			permit(list, &order->probe_prefixes[i]);
	state_add_line(list, "seq %zu deny any", json_object_size(list) + 1);
	state_add_named(drafter->wanted->lists,
	                version == 4 ? "ip prefix-list" : "ipv6 prefix-list", list, name);
}

static int filter_family(const struct drafter *drafter, const char *neighbour,
                         const json_t *session, unsigned version)
{
	const json_t *family = json_object_get(json_object_get(session, "addressFamilyInfo"),
	                                       version == 4 ? "ipv4Unicast" : "ipv6Unicast");
	const char *theirs =
		member_text(family, "incomingUpdateNetworkFilterList",
	                    member_text(family, "incomingUpdatePrefixFilterList", STATE_NAME));
	char name[STATE_NAME_SIZE];

	if (!family)
		return 0;
	if (!state_is_ours(theirs))
		return error_set(drafter->error, EBUSY,
		                 "neighbor %s already has the inbound list %s, which a drain would "
		                 "replace; match that list in a route-map instead",
		                 neighbour, theirs);
	add_list(drafter, version, name);
	json_object_set_new(drafter->wanted->filters[version == 6], neighbour, json_string(name));
	return 0;
}

/* A session that is down shows no routes, and one that is drained already was checked then. */
static bool is_checkable(const struct drafter *drafter, const char *neighbour,
                         const json_t *session)
{
	int family = drafter->drain->peer_address.version == 6;

	return member_is(session, "bgpState", "Established") &&
	       json_object_get(drafter->wanted->filters[family], neighbour) &&
	       !json_object_get(drafter->survey->ours.filters[family], neighbour);
}

/* A wider route cannot stay on the cable, since it carries other traffic too. */
static int check_probe_routes(const struct drafter *drafter)
{
	char text[PREFIX_TEXT_SIZE];

	if (!drafter->sees_peer)
		return error_set(drafter->error, ENOENT,
		                 "there is no route to exactly %s, so no probe could cross %s once "
		                 "it is drained; advertise the peer's address",
		                 prefix_text(&drafter->drain->peer_address, text),
		                 drafter->drain->port);
	if (!drafter->survey->sees_prober)
		return error_set(
			drafter->error, ENOENT,
			"there is no route within a probe prefix such as %s, so no probe could "
			"return over %s once it is drained; advertise the prober's addresses",
			prefix_text(drafter->order->probe_prefixes, text), drafter->drain->port);
	return 0;
}

static int add_drain(const struct drafter *drafter)
{
	const char *port = drafter->drain->port, *neighbour;
	bool found = false;
	json_t *session;

	json_object_foreach(drafter->survey->neighbours, neighbour, session) {
		if (!survey_is_on_port(drafter->survey, neighbour, port))
			continue;
		found = true;
		if (filter_family(drafter, neighbour, session, 4) ||
		    filter_family(drafter, neighbour, session, 6))
			return -EBUSY;
		if (is_checkable(drafter, neighbour, session) && check_probe_routes(drafter))
			return -ENOENT;
	}
	return found ? 0
	             : error_set(drafter->error, ENOENT, "there is no BGP neighbor on %s", port);
}

int drain_work_out(const struct visit *visit, const struct survey *survey, struct state *wanted,
                   struct error *error)
{
	struct drafter drafter = {
		.order = visit->order, .survey = survey, .wanted = wanted, .error = error};
	int status = 0;

	for (size_t i = 0; i < visit->node->n_drained && !status; i++) {
		drafter.drain = &visit->node->drained[i];
		drafter.sees_peer = json_object_size(json_array_get(survey->peer_routes, i));
		status = add_drain(&drafter);
	}
	return status;
}
