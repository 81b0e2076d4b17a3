#include <errno.h>
#include <math.h>

#include "lab/clos.h"
#include "lab/trials/draw.h"

static uint32_t power_of_two(struct random *random, unsigned low, unsigned high)
{
	return 1U << (low + random_below(random, high - low + 1));
}

static struct clos draw_clos(const struct draw_limits *limits, struct random *random)
{
	for (;;) {
		bool three_tiers = draw_chance(random, 0.6);
		struct clos clos = {.planes = draw_chance(random, 0.15) ? 2 : 1};

		clos.pods = three_tiers ? 2 + random_below(random, 3) : 1;
		clos.leaves = three_tiers ? power_of_two(random, 1, 3) : power_of_two(random, 2, 5);
		clos.spines = three_tiers ? power_of_two(random, 1, 2) : power_of_two(random, 2, 3);
		clos.cores = three_tiers ? power_of_two(random, 1, 2) : 0;
		clos.parallel = draw_chance(random, 0.35) ? 2 : 1;
		clos.hosts = power_of_two(random, 3, 5);
		clos.rails = power_of_two(random, 0, 3);

		uint32_t nics = clos.planes * clos.pods * clos.leaves * clos.hosts;

		if (nics >= limits->min_nics && nics <= limits->max_nics &&
		    clos.rails <= clos.leaves)
			return clos;
	}
}

static const char *draw_format(struct random *random)
{
	static const char *const formats[] = {"erspan1", "erspan1", "erspan2", "erspan2", "erspan2",
	                                      "erspan3", "erspan3", "erspan3", "gre",     "nvidia"};

	return formats[random_below(random, ARRAY_SIZE(formats))];
}

static json_t *draw_switches(const struct clos *clos, struct random *random)
{
	json_t *all = json_pack("{ss ss}", "match", "*", "mirror", draw_format(random));
	json_t *rules = json_pack("[o]", all);

	json_object_set_new(all, "egress", json_boolean(draw_chance(random, 0.15)));
	json_object_set_new(all, "decap", json_boolean(draw_chance(random, 0.85)));
	if (draw_chance(random, 0.3))
		json_object_set_new(all, "copy_loss",
		                    json_real(0.01 * (1 + random_below(random, 20))));
	if (draw_chance(random, 0.5))
		json_object_set_new(all, "snap_bytes", json_integer(power_of_two(random, 7, 8)));
	if (draw_chance(random, 0.2))
		json_array_append_new(rules, json_pack("{ss ss}", "match", "spine*", "mirror",
		                                       draw_format(random)));
	if (draw_chance(random, 0.1))
		json_array_append_new(rules,
		                      json_pack("{ss sb}", "match", "spine*", "decap", false));
	if (draw_chance(random, 0.15)) {
		bool leaf = draw_chance(random, 0.4);
		uint32_t number =
			random_below(random, clos->pods * (leaf ? clos->leaves : clos->spines));

		json_array_append_new(
			rules, json_pack("{so ss}", "match",
		                         json_sprintf("%s%u", leaf ? "leaf" : "spine", number),
		                         "mirror", "none"));
	}
	return rules;
}

static json_t *draw_hosts(struct random *random)
{
	static const char *const rules[][2] = {
		{"gpu*3", "never"}, {"gpu*5", "default-route"}, {"gpu*7", "strict"}};
	json_t *hosts = json_array();

	for (unsigned i = 0; i < ARRAY_SIZE(rules); i++)
		if (draw_chance(random, 0.15))
			json_array_append_new(hosts, json_pack("{ss ss}", "match", rules[i][0],
			                                       "replies", rules[i][1]));
	return hosts;
}

json_t *draw_fabric(const struct draw_limits *limits, struct random *random)
{
	struct clos clos = draw_clos(limits, random);
	double balancing = random_unit(random);
	json_t *prober = json_pack("{si s[ii]}", "rate", 10 * clos.pods * clos.leaves * clos.hosts,
	                           "dscp", 5, 26);
	json_t *json =
		json_pack("{si s{si si si si si si si si} so ss}", "version", 1, "fabric", "planes",
	                  clos.planes, "pods", clos.pods, "leaves", clos.leaves, "spines",
	                  clos.spines, "cores", clos.cores, "parallel", clos.parallel, "hosts",
	                  clos.hosts, "rails", clos.rails, "prober", prober, "balancing",
	                  balancing < 0.1    ? "spray"
	                  : balancing < 0.15 ? "flowlet"
	                                     : "ecmp");

	if (limits->ipv6)
		json_object_set_new(json_object_get(json, "fabric"), "ipv6", json_true());
	json_object_set_new(json, "seed", json_integer(random_below(random, UINT32_MAX)));
	json_object_set_new(json, "hash",
	                    json_string(draw_chance(random, 0.5) ? "inner" : "outer"));
	json_object_set_new(json, "lags", json_boolean(draw_chance(random, 0.2)));
	json_object_set_new(json, "queue_us", json_integer(1 + random_below(random, 8)));
	json_object_set_new(json, "switches", draw_switches(&clos, random));
	json_object_set_new(json, "hosts", draw_hosts(random));
	json_object_set_new(json, "faults", json_array());
	if (draw_chance(random, 0.5))
		json_object_set_new(prober, "sources", json_integer(32));
	return json;
}

/* At most a hundredth of the rarest fault's share, and never above one packet in 1,000. */
static void draw_background(struct trial *trial, struct random *random)
{
	struct scenario *scenario = trial->scenario;
	double most = 1e-3;

	for (unsigned i = 0; i < scenario->n_defects; i++)
		if (scenario->defects[i].share > 0)
			most = fmin(most, scenario->defects[i].share / 100);
	scenario->settings.background_loss = most * pow(0.01, random_unit(random));
	json_object_set_new(trial->json, "background_loss",
	                    json_real(scenario->settings.background_loss));
}

int draw_trial(struct trial *trial, const struct draw_limits *limits, uint64_t seed,
               struct error *error)
{
	/* Telemetry is drawn apart, so that a seed gives the same faults with it and without. */
	struct random random = {random_mix(seed)}, aside = {random_mix(~seed)};

	*trial = (struct trial){.json = draw_fabric(limits, &random)};
	if (!trial->json)
		return error_set(error, ENOMEM, "out of memory");
	draw_telemetry(trial->json, limits, &aside);
	trial->scenario = scenario_from_json(trial->json, ".", error);
	if (!trial->scenario)
		return -EINVAL;
	if (draw_needs_counters(limits->only)) {
		draw_counters_faults(trial, limits, &random);
	} else {
		draw_faults(trial, limits, &random);
		draw_upsets(trial, &aside);
	}
	draw_background(trial, &random);
	return 0;
}

void trial_fini(struct trial *trial)
{
	json_decref(trial->json);
	scenario_free(trial->scenario);
}
