/* The "faults" of a scenario: scenario_read_defect(). */
#include "lab/sim/scenario.h"

#define SECONDS_MAX 1e6

static const char *const effects[EFFECTS + 1] = {"drop", "dead", "corrupt", "delay",
                                                 "loop", "swap", "mute"};

const char *scenario_effect_name(enum effect effect)
{
	return effects[effect];
}

static uint64_t read_ns(const struct field *object, const char *key, double unit_ns)
{
	return (uint64_t)(field_get_real(object, key, 0, SECONDS_MAX, 0) * unit_ns + 0.5);
}

static struct component find_component(const struct topology *topology, const struct field *object,
                                       const char *key)
{
	const char *name = field_get_string(object, key);
	uint32_t node = name ? topology_find_node(topology, name) : NONE;
	uint32_t link = name ? topology_find_port(topology, name) : NONE;

	if (node != NONE)
		return (struct component){topology_is_switch(topology, node) ? COMPONENT_SWITCH
		                                                             : COMPONENT_HOST,
		                          node};
	if (link == NONE) {
		field_fail_at(object, key,
		              "the fabric has no \"%s\"; name a switch, a host or a device:port",
		              name ? name : "");
		return (struct component){0};
	}
	if (topology->links[link].nic != NONE)
		return (struct component){COMPONENT_NIC, topology->links[link].nic};
	return (struct component){COMPONENT_LINK, link};
}

static void read_timing(const struct field *object, struct defect *defect)
{
	defect->start_ns = SCENARIO_START_NS + read_ns(object, "start_s", 1e9);
	if (field_member(object, "end_s").value)
		defect->end_ns = SCENARIO_START_NS + read_ns(object, "end_s", 1e9);
	if (defect->end_ns <= defect->start_ns)
		field_fail_at(object, "end_s", "it must come after start_s");
	defect->period_ns = read_ns(object, "period_s", 1e9);
	defect->outage_ns = read_ns(object, "outage_s", 1e9);
	if ((defect->period_ns || defect->outage_ns) &&
	    (!defect->outage_ns || defect->outage_ns >= defect->period_ns))
		field_fail(object, "a flap needs an outage_s above 0 and a longer period_s");
	defect->reroute_ns = read_ns(object, "reroute_ms", 1e6);
	if (defect->reroute_ns && defect->effect != EFFECT_DEAD)
		field_fail_at(object, "reroute_ms", "routing goes only around the effect \"dead\"");
	defect->delay_ns = read_ns(object, "delay_ms", 1e6);
	defect->ramp_ns = read_ns(object, "ramp_s", 1e9);
	if ((defect->effect == EFFECT_DELAY) != (defect->delay_ns > 0))
		field_fail(object, "the effect \"delay\" and a delay_ms above 0 go together");
}

static void read_selection(const struct field *object, struct defect *defect)
{
	defect->share = field_get_real(object, "share", 0, 1, 1);
	defect->flow_share = field_get_real(object, "flow_share", 0, 1, 1);
	defect->larger_than = field_get_uint(object, "larger_than", 0, PROBE_MTU_MAX, 0);
	if (field_member(object, "dscp").value)
		defect->dscp = (int)field_get_uint(object, "dscp", 0, 63, 0);
	if (field_member(object, "pattern").value)
		defect->pattern = (int)field_get_uint(object, "pattern", 0, UINT8_MAX, 0);
}

static void read_swap(const struct topology *topology, const struct field *object,
                      struct defect *defect)
{
	if (!field_member(object, "with").value)
		field_fail(object, "a swap needs \"with\", a port of the other cable");

	struct component other = find_component(topology, object, "with");

	if (field_failed(object))
		return;
	if (defect->component.type != COMPONENT_LINK || other.type != COMPONENT_LINK ||
	    component_has_link(topology, (struct component){COMPONENT_CABLE, other.id},
	                       defect->component.id))
		field_fail(object,
		           "\"at\" and \"with\" must be ports of two cables between switches");
	defect->other_link = other.id;
}

static void read_place(const struct topology *topology, const struct field *object,
                       struct defect *defect)
{
	struct component *place = &defect->component;
	bool is_switch = place->type == COMPONENT_SWITCH;
	bool both = field_get_bool(object, "both", false);

	if (defect->effect == EFFECT_SWAP)
		read_swap(topology, object, defect);
	else if (place->type == COMPONENT_LINK && (both || defect->effect == EFFECT_DEAD))
		*place = (struct component){COMPONENT_CABLE,
		                            MIN_OF(place->id, topology->links[place->id].reverse)};
	if (defect->effect == EFFECT_MUTE && !is_switch)
		field_fail_at(object, "at", "only a switch has copies to mute");
	defect->n_components = field_get_uint(object, "count", 1,
	                                      is_switch ? topology->n_switches - place->id : 1, 1);
}

static void refuse_unless(bool meant, const struct field *object, const char *key, const char *what)
{
	if (!meant && field_member(object, key).value)
		field_fail_at(object, key, "it applies only to %s; remove it", what);
}

/* A key that would change nothing is most likely a mistake. */
static void refuse_idle_keys(const struct field *object, const struct defect *defect)
{
	static const char *const selectors[] = {"share", "flow_share", "larger_than", "dscp",
	                                        "pattern"};
	enum component_type type = defect->component.type;

	refuse_unless(defect->effect == EFFECT_SWAP, object, "with", "the effect \"swap\"");
	refuse_unless(defect->effect == EFFECT_DELAY, object, "ramp_s", "the effect \"delay\"");
	refuse_unless(type != COMPONENT_SWITCH && type != COMPONENT_HOST, object, "both", "a port");
	for (unsigned i = 0; i < ARRAY_SIZE(selectors); i++)
		refuse_unless(defect->effect != EFFECT_SWAP, object, selectors[i],
		              "an effect on packets");
}

void scenario_read_defect(const struct topology *topology, const struct field *object,
                          struct defect *defect)
{
	static const char *const keys[] = {
		"at",    "effect",     "both",        "count",      "with",     "start_s",
		"end_s", "period_s",   "outage_s",    "reroute_ms", "delay_ms", "ramp_s",
		"share", "flow_share", "larger_than", "dscp",       "pattern",  NULL};

	if (!field_object(object, keys, 1))
		return;
	*defect = defect_on(field_get_choice(object, "effect", effects, EFFECT_DROP),
	                    find_component(topology, object, "at"), 0);
	read_timing(object, defect);
	read_selection(object, defect);
	refuse_idle_keys(object, defect);
	if (!field_failed(object))
		read_place(topology, object, defect);
}
