#include "common/service/config_steering.h"

#include <string.h>

#define WEEK_S (7 * 86400)

static void read_seconds(const struct field *object, const char *key, double min, uint64_t *ns)
{
	*ns = (uint64_t)(field_get_real(object, key, min, WEEK_S, (double)*ns / NS_PER_S) *
	                 NS_PER_S);
}

static void read_kinds(const struct field *object, struct policy *policy)
{
	struct field list = field_member(object, "kinds");
	size_t count = field_array(&list, ACTION_KINDS);

	if (list.value)
		policy->kinds = 0;
	for (size_t i = 0; i < count; i++) {
		struct field element = field_element(&list, i);
		const char *name = field_string(&element);
		unsigned kind = 0;

		while (name && kind < ACTION_KINDS && strcmp(name, action_kind_names[kind]) != 0)
			kind++;
		if (kind == ACTION_KINDS)
			field_fail(&element, "must be drain, exclude, move, weights or place");
		policy->kinds |= 1U << kind;
	}
}

void config_read_steering(const struct field *root, struct policy *policy)
{
	static const char *const keys[] = {
		"stage",       "kinds",     "place_by", "max_actions", "max_pins", "capacity_floor",
		"hold_down_s", "stale_s",   "prove_s",  "min_gain",    "repeats",  "min_confidence",
		"memory_s",    "restart_s", "repair_s", "link_gbps",   NULL};
	static const char *const means[] = {"route", "source-port", NULL};
	struct field object = field_member(root, "steering");

	*policy = policy_default();
	if (!field_object(&object, keys, 0))
		return;
	policy->stage = field_get_choice(&object, "stage", stage_names, policy->stage);
	read_kinds(&object, policy);
	policy->by_source_port = field_get_choice(&object, "place_by", means, 0);
	policy->max_actions =
		field_get_uint(&object, "max_actions", 1, POLICY_ACTIONS_MAX, policy->max_actions);
	policy->max_pins =
		field_get_uint(&object, "max_pins", 1, POLICY_PINS_MAX, policy->max_pins);
	policy->repeats = field_get_uint(&object, "repeats", 2, 100, policy->repeats);
	policy->capacity_floor =
		field_get_real(&object, "capacity_floor", 0, 1, policy->capacity_floor);
	policy->min_gain = field_get_real(&object, "min_gain", 0.001, 1, policy->min_gain);
	policy->min_confidence =
		field_get_real(&object, "min_confidence", 0.5, 1, policy->min_confidence);
	policy->link_bits_per_s = 1e9 * field_get_real(&object, "link_gbps", 1e-4, 1e5,
	                                               policy->link_bits_per_s / 1e9);
	read_seconds(&object, "hold_down_s", 0.5, &policy->hold_down_ns);
	read_seconds(&object, "stale_s", 1, &policy->stale_ns);
	read_seconds(&object, "prove_s", 0.5, &policy->prove_ns);
	read_seconds(&object, "memory_s", 1, &policy->memory_ns);
	read_seconds(&object, "restart_s", 0, &policy->restart_ns);
	read_seconds(&object, "repair_s", 0, &policy->repair_ns);
}
