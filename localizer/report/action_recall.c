#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "localizer/report/action_report.h"

static const char *text_in(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static double number_in(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static bool flag_in(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static unsigned choice_in(const struct field *object, const char *key, const char *const *names)
{
	return text_in(object->value, key)[0] ? field_get_choice(object, key, names, 0) : 0;
}

static struct component recall_target(const struct topology *topology, const json_t *json)
{
	const char *type = text_in(json, "type");
	bool wants_switch = strcmp(type, "switch") == 0;

	if (strcmp(type, "link") == 0) {
		uint32_t link = topology_find_port(topology, text_in(json, "from"));

		if (link != NONE && topology->links[link].nic == NONE &&
		    topology->links[link].reverse ==
		            topology_find_port(topology, text_in(json, "to")))
			return component_cable(topology, link);
		return (struct component){.id = NONE};
	}

	uint32_t node = topology_find_node(topology, text_in(json, "name"));

	if (node != NONE && topology_is_switch(topology, node) != wants_switch)
		node = NONE;
	return (struct component){wants_switch ? COMPONENT_SWITCH : COMPONENT_HOST, node};
}

/* False unless the ports lead from the source's switch to the destination's. */
static bool recall_way(const struct topology *topology, const json_t *ports, uint32_t last,
                       struct way *way)
{
	if (json_array_size(ports) + 2 > WAY_LINKS_MAX)
		return false;
	for (size_t i = 0; i <= json_array_size(ports); i++) {
		const char *port = json_string_value(json_array_get(ports, i));
		uint32_t link = port ? topology_find_port(topology, port) : last;

		if (link == NONE ||
		    topology->links[link].from != topology->links[way->links[way->n_links - 1]].to)
			return false;
		way->links[way->n_links++] = link;
	}
	return true;
}

static bool recall_pin(const struct topology *topology, const json_t *json, struct pin *pin)
{
	uint32_t first = topology_find_port(topology, text_in(json, "src"));
	uint32_t back = topology_find_port(topology, text_in(json, "dst"));
	const json_t *key = json_object_get(json, "key"), *ports = json_object_get(json, "path");

	if (first == NONE || back == NONE || topology->links[first].nic == NONE ||
	    topology->links[back].nic == NONE)
		return false;
	*pin = (struct pin){.name = {topology->links[first].nic, topology->links[back].nic,
	                             json_integer_value(json_array_get(key, 0)),
	                             (uint16_t)number_in(json, "proto"),
	                             json_integer_value(json_array_get(key, 1))},
	                    .source_port = (uint16_t)number_in(json, "sport"),
	                    .destination_port = (uint16_t)number_in(json, "dport"),
	                    .new_port = (uint16_t)number_in(json, "new_sport"),
	                    .enforced = json_array_size(ports),
	                    .watched = flag_in(json, "watched"),
	                    .way = {1, {first}},
	                    .rate = (float)number_in(json, "bytes_per_s"),
	                    .speed = (float)number_in(json, "burst_bytes_per_s")};
	return !pin->enforced ||
	       recall_way(topology, ports, topology->links[back].reverse, &pin->way);
}

static int recall_lists(const struct topology *topology, const json_t *parties, const json_t *pins,
                        struct action *action)
{
	const json_t *entry;
	size_t i;

	action->parties = calloc(json_array_size(parties) + 1, sizeof(*action->parties));
	action->pins = calloc(json_array_size(pins) + 1, sizeof(*action->pins));
	if (!action->parties || !action->pins)
		return -ENOMEM;
	json_array_foreach(parties, i, entry) {
		struct party *party = &action->parties[action->n_parties++];

		snprintf(party->name, sizeof(party->name), "%s", text_in(entry, "name"));
		party->step_ns = (uint64_t)(number_in(entry, "step_s") * NS_PER_S);
		party->step_gain = number_in(entry, "step_gain");
	}
	json_array_foreach(pins, i, entry)
		action->n_pins += recall_pin(topology, entry, &action->pins[action->n_pins]);
	return 0;
}

static void recall_texts(const struct topology *topology, const json_t *json, struct action *action)
{
	snprintf(action->summary, sizeof(action->summary), "%s", text_in(json, "summary"));
	snprintf(action->message, sizeof(action->message), "%s", text_in(json, "message"));
	/* Which end of a cable is named first goes by the topology's order. */
	if (action->target.id != NONE)
		component_text(topology, action->target, action->subject);
	else
		snprintf(action->subject, sizeof(action->subject), "%s", text_in(json, "subject"));
}

int recall_action(const struct reporter *reporter, json_t *json, const json_t *pins,
                  struct action *action, struct error *error)
{
	struct field root = field_root(json, error), hook = field_member(&root, "hook");
	const json_t *capacity = json_object_get(json, "capacity");

	*action = (struct action){
		.id = (uint32_t)number_in(json, "id"),
		.kind = choice_in(&root, "kind", action_kind_names),
		.state = choice_in(&root, "state", action_state_names),
		.outcome = choice_in(&root, "outcome", action_outcome_names),
		.ending = choice_in(&root, "ending", action_ending_names),
		.target = recall_target(reporter->topology, json_object_get(json, "target")),
		.occasion = (uint32_t)number_in(json, "occasion"),
		.by_source_port = flag_in(json, "by_source_port"),
		.quarantined = flag_in(json, "quarantined"),
		.pardoned = flag_in(json, "pardoned"),
		.forecast = {number_in(json, "predicted_gain"), number_in(json, "sure_gain"),
	                     number_in(json, "assumed_speed"), number_in(capacity, "share"),
	                     (uint32_t)number_in(capacity, "remaining"),
	                     (uint32_t)number_in(capacity, "total")},
		.measured_gain = number_in(json, "measured_gain"),
		.proposed_ns = report_read_time(json, "proposed_at"),
		.applied_ns = report_read_time(json, "applied_at"),
		.ended_ns = report_read_time(json, "ended_at"),
		.changed_ns = report_read_time(json, "changed_at"),
		.operation = choice_in(&hook, "running", operation_names),
		.orders = (uint32_t)number_in(json, "orders"),
		.failures = (uint32_t)number_in(json, "failures"),
		.deadline_ns = report_read_time(hook.value, "deadline")};
	recall_texts(reporter->topology, json, action);
	if (field_failed(&root))
		return -EINVAL;
	if (!action->id || action->state == ACTION_ADVISED)
		return error_set(error, EINVAL, "it has no id or no state");
	if (recall_lists(reporter->topology, json_object_get(json, "jobs"), pins, action))
		return error_set(error, ENOMEM, "out of memory");
	return 0;
}

struct kill_switch recall_kill_switch(const json_t *json)
{
	struct kill_switch state = {.stopped = flag_in(json, "stopped"),
	                            .changed_ns = report_read_time(json, "at")};

	snprintf(state.by, sizeof(state.by), "%s", text_in(json, "by"));
	snprintf(state.reason, sizeof(state.reason), "%s", text_in(json, "reason"));
	return state;
}
