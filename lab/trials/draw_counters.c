/* The switches' telemetry in a trial, and the cases that only counters can tell. */
#include "lab/trials/drawing.h"

#define TELEMETRY_CHANCE 0.25
#define GNMI_NICS_MAX 256 /* reading JSON for more would take most of the benchmark's time */
#define SECOND_FAULT_CHANCE 0.2

static void set_true(const struct drawing *drawing, const char *key)
{
	json_object_set_new(drawing->fault, key, json_true());
}

static bool at_nic(const struct drawing *drawing)
{
	uint32_t nic = drawing_answering_nic(drawing);
	char name[PORT_TEXT_SIZE];

	if (nic != NONE)
		drawing_set_text(drawing, "at",
		                 topology_nic_name(drawing->scenario->topology, nic, name));
	return nic != NONE;
}

static void in_one_class(const struct drawing *drawing, double chance)
{
	if (draw_chance(drawing->random, chance))
		drawing_set(drawing, "dscp", drawing->scenario->planes[0].dscps[1]);
}

static void with_pause_tree(const struct drawing *drawing)
{
	drawing_set(drawing, "depth", 1 + random_below(drawing->random, 3));
	drawing_set(drawing, "spread", drawing_between(drawing, 0.15, 0.7));
	drawing_set(drawing, "delay_ms", drawing_between(drawing, 1, 10));
}

static bool silent_loss(const struct drawing *drawing)
{
	drawing_at_link(drawing, "at");
	drawing_set(drawing, "share", drawing_between(drawing, 0.02, 0.5));
	return true;
}

static bool crc_loss(const struct drawing *drawing)
{
	drawing_set_text(drawing, "counted", "crc");
	if (draw_chance(drawing->random, 0.6))
		set_true(drawing, "busy");
	return silent_loss(drawing);
}

/* Its frames are damaged for several periods before probes could tell. */
static bool decay(const struct drawing *drawing)
{
	double period_s = (double)scenario_export_period_ns(drawing->scenario) * 1e-9;

	drawing_set_text(drawing, "effect", "decay");
	drawing_set(drawing, "ramp_s", period_s * drawing_between(drawing, 12, 20));
	return silent_loss(drawing);
}

static bool parallel_loss(const struct drawing *drawing)
{
	bool crc = draw_chance(drawing->random, 0.6);

	drawing_at_link(drawing, "at");
	drawing_set_text(drawing, "counted", crc ? "crc" : "discards");
	/* A black hole may take the very exports that tell of it. */
	if (crc || drawing->scenario->telemetry.in_band || draw_chance(drawing->random, 0.5))
		drawing_set(drawing, "share", drawing_between(drawing, 0.03, 0.5));
	return true;
}

static bool congestion(const struct drawing *drawing)
{
	bool incast = draw_chance(drawing->random, 0.3);

	drawing_set_text(drawing, "effect", "congest");
	drawing_at_link(drawing, "at");
	drawing_set(drawing, "share", drawing_between(drawing, incast ? 0.1 : 0.02, 0.3));
	drawing_set(drawing, "delay_ms", drawing_between(drawing, 0.05, 3));
	in_one_class(drawing, 0.3);
	return !incast || at_nic(drawing);
}

static bool lossless_congestion(const struct drawing *drawing)
{
	drawing_set_text(drawing, "effect", "congest");
	drawing_at_link(drawing, "at");
	with_pause_tree(drawing);
	return true;
}

static bool stall(const struct drawing *drawing, const char *effect)
{
	drawing_set_text(drawing, "effect", effect);
	drawing_at_link(drawing, "at");
	with_pause_tree(drawing);
	in_one_class(drawing, 0.8);
	return true;
}

static bool port_storm(const struct drawing *drawing)
{
	return stall(drawing, "storm");
}

static bool nic_storm(const struct drawing *drawing)
{
	return port_storm(drawing) && at_nic(drawing);
}

static bool deadlock(const struct drawing *drawing)
{
	return stall(drawing, "deadlock");
}

enum need {
	NEEDS_NOTHING,
	NEEDS_HIDDEN_MEMBERS, /* parallel links, and copies that name no port */
	NEEDS_SHORT_PERIOD,
	NEEDS_UPSETS,
};

static const struct {
	struct fault_case sort;
	enum need need;
} cases[] = {
	{{"crc-loss", crc_loss, 1, false, false}, NEEDS_NOTHING},
	{{"decay", decay, 1, false, true}, NEEDS_SHORT_PERIOD},
	{{"parallel-loss", parallel_loss, 1, false, false}, NEEDS_HIDDEN_MEMBERS},
	{{"parallel-down", drawing_down, 1, false, false}, NEEDS_HIDDEN_MEMBERS},
	{{"congestion", congestion, 2, false, false}, NEEDS_NOTHING},
	{{"lossless-congestion", lossless_congestion, 1, true, false}, NEEDS_NOTHING},
	{{"nic-storm", nic_storm, 1, true, false}, NEEDS_NOTHING},
	{{"port-storm", port_storm, 1, true, false}, NEEDS_NOTHING},
	{{"deadlock", deadlock, 1, true, false}, NEEDS_NOTHING},
	{{"upset-counters", silent_loss, 1, false, false}, NEEDS_UPSETS},
};

const char *draw_counters_case_name(unsigned number)
{
	return number < ARRAY_SIZE(cases) ? cases[number].sort.name : NULL;
}

static unsigned find_case(const char *name)
{
	for (unsigned i = 0; name && i < ARRAY_SIZE(cases); i++)
		if (strcmp(cases[i].sort.name, name) == 0)
			return i;
	return NONE;
}

bool draw_needs_counters(const char *name)
{
	return find_case(name) != NONE;
}

const char *draw_counters_case(struct random *random)
{
	unsigned chosen = 0, total = 0;

	for (unsigned i = 0; i < ARRAY_SIZE(cases); i++) {
		total += cases[i].sort.weight;
		if (random_below(random, total) < cases[i].sort.weight)
			chosen = i;
	}
	return cases[chosen].sort.name;
}

static json_int_t size_of(const json_t *json, const char *key)
{
	return json_integer_value(json_object_get(json_object_get(json, "fabric"), key));
}

static json_t *draw_exports(const json_t *json, bool short_period, struct random *random)
{
	static const int periods_s[] = {1, 2, 5};
	json_int_t nics = size_of(json, "planes") * size_of(json, "pods") *
	                  size_of(json, "leaves") * size_of(json, "hosts");
	bool gnmi = nics <= GNMI_NICS_MAX && draw_chance(random, 0.6);
	int period_s = periods_s[random_below(random, ARRAY_SIZE(periods_s) - short_period)];
	json_t *telemetry = json_pack("{s[]}", "upsets");

	if (gnmi)
		json_object_set_new(telemetry, "gnmi_period_s", json_integer(MAX_OF(period_s, 2)));
	if (!gnmi || draw_chance(random, 0.3))
		json_object_set_new(telemetry, "sflow_period_s", json_integer(period_s));
	json_object_set_new(telemetry, "drop_notices", json_boolean(draw_chance(random, 0.5)));
	json_object_set_new(telemetry, "pause_duration", json_boolean(draw_chance(random, 0.5)));
	json_object_set_new(telemetry, "in_band", json_boolean(draw_chance(random, 0.3)));
	return telemetry;
}

void draw_telemetry(json_t *json, const struct draw_limits *limits, struct random *random)
{
	unsigned number = find_case(limits->only);
	enum need need = number == NONE ? NEEDS_NOTHING : cases[number].need;

	if (number == NONE &&
	    !draw_chance(random, limits->max_faults ? TELEMETRY_CHANCE : 2 * TELEMETRY_CHANCE))
		return;

	json_t *telemetry = draw_exports(json, need == NEEDS_SHORT_PERIOD, random);

	/* Exports that cross the fabric would change which of its packets are lost. */
	if (number == NONE && limits->max_faults)
		json_object_del(telemetry, "in_band");
	json_object_set_new(json, "telemetry", telemetry);
	if (need != NEEDS_HIDDEN_MEMBERS)
		return;
	json_object_set_new(json_object_get(json, "fabric"), "parallel", json_integer(2));
	json_object_set_new(json, "lags", json_true());
}

static void add_upset(struct trial *trial, uint32_t node, struct random *random)
{
	static const char *const kinds[] = {"clear", "restart", "stale", "freeze"};
	struct drawing drawing = {trial->scenario, random, json_object()};
	double outage_s = drawing_between(&drawing, 0.5, 30);
	struct error error;
	struct field field = field_root(drawing.fault, &error);

	drawing_set_text(&drawing, "at", trial->scenario->topology->nodes[node].name);
	drawing_set_text(&drawing, "effect", kinds[random_below(random, ARRAY_SIZE(kinds))]);
	drawing_set(&drawing, "start_s", drawing_between(&drawing, 3, 8));
	drawing_set(&drawing, "outage_s", outage_s);
	drawing_set(&drawing, "period_s", outage_s + drawing_between(&drawing, 3, 60));
	scenario_add_upset(trial->scenario, &field);
	json_array_append_new(json_object_get(json_object_get(trial->json, "telemetry"), "upsets"),
	                      drawing.fault);
}

void draw_upsets(struct trial *trial, struct random *random)
{
	for (unsigned i = 0; scenario_export_period_ns(trial->scenario) && i < 3; i++)
		add_upset(trial, random_below(random, trial->scenario->topology->n_switches),
		          random);
}

void draw_counters_faults(struct trial *trial, const struct draw_limits *limits,
                          struct random *random)
{
	const struct scenario *scenario = trial->scenario;
	unsigned number = find_case(limits->only);

	drawing_add(trial, &cases[number].sort, random);
	if (scenario->n_defects && cases[number].need == NEEDS_UPSETS) {
		const struct link *link =
			&scenario->topology->links[scenario->defects[0].component.id];

		add_upset(trial, link->from, random);
		add_upset(trial, link->to, random);
	}
	if (!cases[number].sort.alone && limits->max_faults > 1 &&
	    draw_chance(random, SECOND_FAULT_CHANCE))
		draw_another_fault(trial, random);
}
