/* The "faults" of a scenario: scenario_read_defect(). */
#include "lab/sim/pauses.h"
#include "lab/sim/scenario.h"

#define SECONDS_MAX 1e6
#define PAUSE_DEPTH_MAX 6
#define STORM_DEPTH 2
#define STORM_DELAY_NS (5 * NS_PER_MS)

static const char *const effects[EFFECTS + 1] = {"drop",    "dead",  "corrupt", "delay",
                                                 "loop",    "swap",  "mute",    "decay",
                                                 "congest", "storm", "deadlock"};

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
	if (defect->effect == EFFECT_DECAY && !defect->ramp_ns)
		field_fail(object, "the effect \"decay\" needs a ramp_s above 0");
	if (!defect_pauses(defect) && (defect->effect == EFFECT_DELAY) != (defect->delay_ns > 0))
		field_fail(object, "the effect \"delay\" and a delay_ms above 0 go together");
}

static void read_selection(const struct field *object, struct defect *defect)
{
	defect->share = field_get_real(object, "share", 0, 1, defect->effect != EFFECT_CONGEST);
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

static void read_counting(const struct field *object, struct defect *defect)
{
	static const char *const counters[] = {"nowhere", "crc", "discards", NULL};

	defect->counted =
		field_get_choice(object, "counted", counters,
	                         defect->effect == EFFECT_DECAY ? COUNTED_CRC : COUNTED_NOWHERE);
	defect->busy = field_get_bool(object, "busy", false);
}

/* A storm is written at the port that sends the pauses, and stalls the link toward it. */
static void read_pauses(const struct topology *topology, const struct field *object,
                        struct defect *defect)
{
	struct component *place = &defect->component;
	bool stalls = defect->effect != EFFECT_CONGEST;

	defect->depth =
		field_get_uint(object, "depth", 0, PAUSE_DEPTH_MAX, stalls ? STORM_DEPTH : 0);
	defect->spread = field_get_real(object, "spread", 0, 1, 0.5);
	if (stalls && !field_member(object, "delay_ms").value)
		defect->delay_ns = STORM_DELAY_NS;
	if (place->type != COMPONENT_LINK && place->type != COMPONENT_NIC)
		field_fail_at(object, "at", "this effect is at one port; name a device:port");
	else if (defect->effect == EFFECT_STORM && place->type == COMPONENT_LINK)
		place->id = topology->links[place->id].reverse;
	else if (defect->effect == EFFECT_DEADLOCK &&
	         (place->type == COMPONENT_NIC ||
	          !pauses_find_cycle(topology, place->id, defect->cycle)))
		field_fail_at(object, "at",
		              "no cycle of four switches leaves by this port; name another");
}

static void read_place(const struct topology *topology, const struct field *object,
                       struct defect *defect)
{
	struct component *place = &defect->component;
	bool is_switch = place->type == COMPONENT_SWITCH;
	bool both = field_get_bool(object, "both", false);

	if (defect->effect == EFFECT_SWAP)
		read_swap(topology, object, defect);
	else if (defect_pauses(defect))
		read_pauses(topology, object, defect);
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
	refuse_unless(defect->effect == EFFECT_DELAY || defect->effect == EFFECT_DECAY, object,
	              "ramp_s", "the effects \"delay\" and \"decay\"");
	refuse_unless(defect->effect == EFFECT_DROP, object, "counted", "the effect \"drop\"");
	refuse_unless(!defect_pauses(defect), object, "busy", "an effect that fills no queue");
	refuse_unless(!defect_pauses(defect), object, "both", "an effect that fills no queue");
	refuse_unless(defect_pauses(defect), object, "depth", "an effect that fills a queue");
	refuse_unless(defect_pauses(defect), object, "spread", "an effect that fills a queue");
	refuse_unless(defect->effect < EFFECT_STORM, object, "share",
	              "an effect that lets some packets pass");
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
		"share", "flow_share", "larger_than", "dscp",       "pattern",  "counted",
		"busy",  "depth",      "spread",      NULL};

	if (!field_object(object, keys, 1))
		return;
	*defect = defect_on(field_get_choice(object, "effect", effects, EFFECT_DROP),
	                    find_component(topology, object, "at"), 0);
	read_timing(object, defect);
	read_selection(object, defect);
	read_counting(object, defect);
	refuse_idle_keys(object, defect);
	if (!field_failed(object))
		read_place(topology, object, defect);
}

void scenario_add_upset(struct scenario *scenario, const struct field *object)
{
	static const char *const keys[] = {"at",       "effect",   "start_s", "end_s",
	                                   "period_s", "outage_s", NULL};
	static const char *const kinds[] = {"clear", "restart", "stale", "freeze", NULL};
	struct upset *upset = &scenario->telemetry.upsets[scenario->telemetry.n_upsets];

	if (!field_object(object, keys, 2))
		return;
	upset->kind = field_get_choice(object, "effect", kinds, UPSET_CLEAR);
	upset->when = defect_on(EFFECT_MUTE, find_component(scenario->topology, object, "at"), 0);
	read_timing(object, &upset->when);
	if (upset->when.component.type != COMPONENT_SWITCH)
		field_fail_at(object, "at", "only a switch exports counters");
	scenario->telemetry.n_upsets += !field_failed(object);
}
