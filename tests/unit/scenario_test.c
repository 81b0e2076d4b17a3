#include "common/base/text.h"
#include "tests/unit/rig.h"

static const char rich[] =
	"{'version': 1, 'seed': 9, 'duration_s': 0.2, 'balancing': 'flowlet', 'lags': true,"
	" 'fabric': {'planes': 2, 'hosts': 1}, 'background_loss': 0.001, 'queue_us': 3,"
	" 'prober': {'rate': 500, 'dscp': [5, 26], 'sources': 8, 'latency_us': 900},"
	" 'switches': [{'match': 'spine*', 'mirror': 'erspan1', 'decap': false},"
	"              {'match': 'spine1', 'mirror': 'none', 'declared': false}],"
	" 'hosts': [{'match': 'gpu02', 'replies': 'never'}],"
	" 'faults': [{'at': 'leaf1:swp1', 'both': true, 'share': 0.01, 'larger_than': 1400,"
	"             'dscp': 26, 'start_s': 0.05, 'end_s': 2},"
	"            {'at': 'spine0', 'count': 2, 'effect': 'dead', 'reroute_ms': 50},"
	"            {'at': 'leaf2:swp1', 'effect': 'swap', 'with': 'leaf3:swp3'},"
	"            {'at': 'gpu01:eth0', 'effect': 'delay', 'delay_ms': 2, 'ramp_s': 4}]}";

START_TEST(a_scenario_sets_what_it_says)
{
	struct scenario *scenario = rig_scenario(rich);
	const struct topology *topology = scenario->topology;
	uint32_t spine = topology_find_node(topology, "spine1");

	ck_assert(scenario->seed == 9 && scenario->duration_ns == 200 * NS_PER_MS);
	ck_assert(scenario->settings.balancing == BALANCE_FLOWLET && scenario->settings.lags);
	ck_assert_uint_eq(scenario->settings.queue_ns, 3000);
	ck_assert_uint_eq(scenario->n_planes, 2);
	ck_assert(scenario->planes[1].rate == 500 && scenario->planes[1].dscps[1] == 26);
	ck_assert_uint_eq(scenario->planes[1].latency_ns, 900 * NS_PER_US);
	ck_assert_uint_ne(scenario->planes[0].first_source, scenario->planes[1].first_source);
	ck_assert_int_eq(scenario->habits[topology_find_node(topology, "gpu02")], HOST_SILENT);
	/* The later rule wins, and the topology is not told of it. */
	ck_assert(scenario->switches[spine].format == MIRROR_NONE && !topology->nodes[spine].decap);
	ck_assert_int_eq(topology->nodes[spine].mirror.format, MIRROR_AUTO);
	scenario_free(scenario);

	scenario = rig_scenario("{'prober': {'dscp': 46}}");
	ck_assert(scenario->planes[0].n_dscps == 1 && scenario->planes[0].dscps[0] == 46);
	scenario_free(scenario);
}
END_TEST

START_TEST(injected_faults_are_put_into_words)
{
	static const char *const expected[] = {
		"s) drops 1% of packets larger than 1400 bytes with DSCP 26, from 0.05 s to 2 s",
		"switch spine0, like the next 1, is dead",
		"leaf2:swp1 to spine2:swp1 swaps far ends with leaf3:swp3",
		"NIC gpu01:eth0 delays packets by 2 ms, reached in 4 s, from 0 s"};
	struct scenario *scenario = rig_scenario(rich);
	char text[DEFECT_TEXT_SIZE];

	ck_assert_uint_eq(scenario->n_defects, ARRAY_SIZE(expected));
	for (unsigned i = 0; i < ARRAY_SIZE(expected); i++)
		ck_assert_contains(
			scenario_defect_text(scenario->topology, &scenario->defects[i], text),
			expected[i]);
	scenario_free(scenario);
}
END_TEST

static struct scenario *load_text(const char *text, struct error *error)
{
	char path[32];
	FILE *file = tmpfile();

	ck_assert_ptr_nonnull(file);
	for (; *text; text++)
		fputc(*text == '\'' ? '"' : *text, file);
	fflush(file);
	snprintf(path, sizeof(path), "/dev/fd/%d", fileno(file));

	struct scenario *scenario = scenario_load(path, error);

	fclose(file);
	return scenario;
}

static const struct {
	const char *text, *complaint;
} mistakes[] = {
	{"{\n'seed': 1\n'lags': true}", "line 3, column"},
	{"\n\n[]", "line 3: top level: expected an object"},
	{"{'seed': 1,\n'durration_s': 5}",
         "line 2: top level: unknown key \"durration_s\"; did you"},
	{"\xef\xbb\xbf{\r\n'description': 'caf\xc3\xa9 {\\\"seed\\\": [',\r\n's\\u0065ed': -1}",
         "line 3: seed:"},
	{"{'fabric':\n{'pods': 1,\n'leaves': 'two'}}", "line 3: fabric.leaves:"},
	{"{\n'fabric': {'leaves': 0}}", "line 2: fabric:"},
	{"{\n\n'topology': 'absent.json'}", "line 3: topology:"},
	{"{'prober': {'dscp': [1,\n2,\n64]}}", "line 3: prober.dscp[2]:"},
	{"{'switches': [\n{'match': 'tor*'}]}", "line 2: switches[0].match:"},
	{"{'faults': [{'at': 'leaf0'},\n{'share': 1,\n'at': 'leaf1:swp99'}]}",
         "line 3: faults[1].at: the fabric has no \"leaf1:swp99\""},
	{"{'faults': [\n{'share': 1}]}", "line 2: faults[0]: \"at\" is missing"},
	{"{'faults': [{'at': 'leaf0',\n'effect': 'drip'}]}", "line 2: faults[0].effect: unknown"},
	{"{'faults': [{'at': 'leaf0',\n'start_s': 10}]}",
         "line 2: faults[0].start_s: the run is over"},
	{"{'faults': [{'at': 'leaf0', 'start_s': 2,\n'end_s': 1}]}", "line 2: faults[0].end_s:"},
	{"{'faults': [{'at': 'leaf0',\n'with': 'leaf1'}]}",
         "line 2: faults[0].with: it applies only"},
	{"{'faults': [{'at': 'leaf0',\n'both': true}]}", "line 2: faults[0].both: it applies only"},
	{"{'faults': [\n{'at': 'leaf0:swp1', 'effect': 'swap'}]}",
         "line 2: faults[0]: a swap needs"},
	{"{'faults': [\n{'at': 'leaf0:swp1', 'period_s': 1}]}", "line 2: faults[0]: a flap needs"},
};

START_TEST(a_mistake_is_refused_with_its_line)
{
	struct error error;

	ck_assert_ptr_null(load_text(mistakes[_i].text, &error));
	ck_assert_contains(error.text, mistakes[_i].complaint);
}
END_TEST

START_TEST(a_stray_value_anywhere_is_found_on_its_line)
{
	struct random random = {1};

	for (unsigned round = 0; round < 300; round++) {
		json_t *json = json_from_text(rich), *stray = json_pack("[s]", "stray");
		struct json_place place = json_pick(&random, json);
		char expected[32] = "";
		struct error error;
		unsigned line = 1;

		/* No key takes this, and a list of objects or numbers refuses its one element. */
		if (place.key)
			json_object_set_new(place.container, place.key, stray);
		else
			json_array_set_new(place.container, place.index, stray);

		char *text = json_dumps(json, JSON_INDENT(1 + round % 4));

		for (const char *at = text; strncmp(at, "\"stray\"", 7) != 0; at++)
			line += *at == '\n';
		ck_assert_ptr_null(load_text(text, &error));
		text_append(expected, sizeof(expected), ": line %u: ",
		            strstr(error.text, "[0]: expected") && place.key ? line : line - 1);
		ck_assert_contains(error.text, expected);
		free(text);
		json_decref(json);
	}
}
END_TEST

START_TEST(a_damaged_scenario_is_refused_or_runs)
{
	struct random random = {2};
	unsigned refused = 0, ran = 0;

	for (unsigned round = 0; round < 300; round++) {
		json_t *json = json_from_text(rich);
		struct error error;

		json_mutate(&random, json);

		char *text = json_dumps(json, JSON_INDENT(1));
		struct scenario *scenario = load_text(text, &error);

		if (!scenario) {
			ck_assert_contains(error.text, ": line ");
			refused++;
		} else if (scenario->topology->n_nics <= 64) {
			struct world *world = world_new(scenario, (struct world_observer){0});

			ck_assert_ptr_nonnull(world);
			world_run_until(world, SCENARIO_START_NS + 200 * NS_PER_MS);
			world_free(world);
			ran++;
		}
		scenario_free(scenario);
		free(text);
		json_decref(json);
	}
	ck_assert(refused > 100 && ran > 20);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_scenario_sets_what_it_says);
	tcase_add_test(tests, injected_faults_are_put_into_words);
	tcase_add_loop_test(tests, a_mistake_is_refused_with_its_line, 0, ARRAY_SIZE(mistakes));
	tcase_add_test(tests, a_stray_value_anywhere_is_found_on_its_line);
	tcase_add_test(tests, a_damaged_scenario_is_refused_or_runs);
}
