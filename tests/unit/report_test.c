#include "common/base/text.h"
#include "localizer/advise/drain.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/path_report.h"
#include "localizer/report/sensitivity.h"
#include "localizer/report/status_report.h"
#include "tests/unit/fabric.h"

/* 2026-01-05T03:12:44Z */
#define UNIX_OFFSET_NS (1767582764 * (int64_t)NS_PER_S)

static struct topology *topology;
static struct reporter reporter;

static void set_up(struct clos clos)
{
	topology = fabric_new(clos);
	ck_assert_int_eq(reporter_init(&reporter, topology, UNIX_OFFSET_NS), 0);
}

static void tear_down(void)
{
	reporter_fini(&reporter);
	topology_free(topology);
}

static void assert_says(const struct fault *fault, const uint16_t *accused, const char *key,
                        const char *part)
{
	json_t *json = report_fault(&reporter, fault, accused);

	ck_assert_contains(text_at(json, key), part);
	json_decref(json);
}

static struct clos two_tiers(uint32_t leaves, uint32_t spines)
{
	return (struct clos){.planes = 1,
	                     .pods = 1,
	                     .leaves = leaves,
	                     .spines = spines,
	                     .parallel = 1,
	                     .hosts = 1,
	                     .rails = 1};
}

START_TEST(a_fault_has_the_public_fields)
{
	set_up(CLOS_DEFAULT);

	struct fault fault = fabric_fault(topology, 12, "leaf1:swp1");
	json_t *json = report_fault(&reporter, &fault, NULL);

	ck_assert_str_eq(text_at(json, "summary"), "leaf1:swp1 to spine0:swp3 drops every packet");
	ck_assert_contains(text_at(json, "next_step"), "Drain it; 3 of 4 uplinks remain on leaf1");
	ck_assert_str_eq(text_at(json, "located_at"), "2026-01-05T03:12:45.360Z");
	ck_assert(json_is_null(json_object_get(json, "closed_at")));
	assert_json_at(json, "suspects",
	               "[{'type': 'link', 'from': 'leaf1:swp1', 'to': 'spine0:swp3'}]");
	json_decref(json);

	fault = fabric_fault(topology, 12, "spine0:swp3");
	assert_says(&fault, NULL, "next_step", "3 of 4 downlinks remain to leaf1");
	suspects_add(&fault.suspects, fabric_fault(topology, 1, "spine0:swp4").suspects.list[0]);
	assert_says(&fault, NULL, "summary", "One of spine0:swp3 to leaf1:swp1 or spine0:swp4");
	assert_says(&fault, NULL, "next_step", "Drain them all; 2 of 4 downlinks");
}
END_TEST

START_TEST(the_last_path_is_not_drained)
{
	set_up(two_tiers(3, 2));

	struct fault fault = fabric_fault(topology, 1, "leaf1:swp1");
	uint16_t *accused = calloc(topology->n_links, sizeof(*accused));
	uint32_t sibling = topology_find_port(topology, "leaf1:swp2");

	assert_says(&fault, accused, "next_step", "Drain it; 1 of 2");
	accused[topology->links[sibling].reverse] = 1;
	assert_says(&fault, accused, "next_step", "Do not drain it: leaf1 would lose");

	/* leaf1 and leaf2 would each keep an uplink, but to different spines. */
	accused[topology->links[sibling].reverse] = 0;
	accused[topology_find_port(topology, "leaf2:swp2")] = 1;
	assert_says(&fault, accused, "next_step", "last sound path to some leaves");
	free(accused);
}
END_TEST

START_TEST(a_hosts_cable_is_not_drained_with_other_suspects)
{
	set_up(two_tiers(2, 2));

	struct fault fault = fabric_fault(topology, 1, "leaf1:swp1");

	suspects_add(&fault.suspects, fabric_fault(topology, 1, "leaf1:swp3").suspects.list[0]);
	assert_says(&fault, NULL, "next_step", "Do not drain them all: that would cut off a NIC");
}
END_TEST

START_TEST(a_switch_is_drained_only_if_it_has_a_twin)
{
	set_up(two_tiers(2, _i));

	struct fault fault = fabric_fault(topology, 1, "leaf1:swp1");

	fault.suspects.list[0] =
		(struct component){COMPONENT_SWITCH, topology_find_node(topology, "spine0")};
	assert_says(&fault, NULL, "next_step", _i == 1 ? "Do not drain it" : "Drain it; 1 of 2");
	fault.suspects.list[0].id = topology_find_node(topology, "leaf1");
	assert_says(&fault, NULL, "next_step", "Move jobs off its hosts");
}
END_TEST

/* With two tiers, a drain is safe exactly if every leaf still shares a spine with the drained one.
 */
START_TEST(drains_agree_with_a_plain_search)
{
	enum {
		LEAVES = 4,
		SPINES = 3
	};
	struct random random = {.state = 7};
	unsigned n_safe = 0, rounds = 500;

	set_up(two_tiers(LEAVES, SPINES));

	uint16_t *accused = calloc(topology->n_links, sizeof(*accused));
	struct fault fault = fabric_fault(topology, 1, "leaf0:swp1");

	for (unsigned round = 0; round < rounds; round++) {
		unsigned spines[LEAVES] = {0};
		bool safe = true;
		struct drain drain;

		for (unsigned leaf = 0; leaf < LEAVES; leaf++) {
			for (unsigned spine = 0; spine < SPINES; spine++) {
				uint32_t link = topology->nodes[leaf].first_link + spine;

				accused[link] = random_below(&random, 4) == 0;
				spines[leaf] |= (!accused[link] && (leaf || spine)) << spine;
			}
			safe &= (spines[leaf] & spines[0]) || (leaf && !(spines[leaf] & 1));
		}
		ck_assert_int_eq(
			drain_assess(topology, reporter.tiers, &fault.suspects, accused, &drain),
			0);
		ck_assert_int_eq(drain.safe, safe);
		ck_assert_int_eq(drain.remaining, __builtin_popcount(spines[0]));
		n_safe += safe;
	}
	ck_assert(n_safe > 0 && n_safe < rounds);
	free(accused);
}
END_TEST

START_TEST(every_kind_and_blindness_has_words)
{
	set_up(CLOS_DEFAULT);
	for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
		struct fault fault = fabric_fault(topology, 1, "leaf1:swp1");

		fault.diagnosis.kind = kind;
		if (fault_accuses(&fault))
			assert_says(&fault, NULL, "next_step", ". C");
	}
	for (enum blindness cause = BLIND_NONE + 1; cause <= BLIND_SOME_STREAMS; cause++) {
		struct fault fault = {.open = true,
		                      .diagnosis.kind = KIND_TELEMETRY,
		                      .blindness = cause,
		                      .suspects = {.list = {{COMPONENT_SWITCH, 0}}, .count = 1},
		                      .n_unseen = 40};
		json_t *json = report_fault(&reporter, &fault, NULL);

		ck_assert_uint_gt(strlen(text_at(json, "next_step")), 20);
		assert_json_at(json, "suspects", "[]");
		assert_json_at(json, "unseen", "[{'type': 'switch', 'name': 'leaf0'}]");
		json_decref(json);
		if (cause == BLIND_SOME_STREAMS)
			assert_says(&fault, NULL, "summary", "switch leaf0 and 39 more");
	}
}
END_TEST

static const struct {
	struct diagnosis diagnosis;
	const char *summary, *next_step, *field, *value;
} wordings[] = {
	{{.kind = KIND_DOWN},
         "is down, and routing has gone around it",
         "Nothing needs draining",
         "kind",
         "'down'"},
	{{.kind = KIND_FLAP}, "flaps: it has gone down 4 times", "link-state log", "flaps", "4"},
	{{.kind = KIND_CORRUPTION}, "damages 2.5% of packets", "parity", "loss", "0.025"},
	{{.kind = KIND_LATENCY, .detail = 1250000},
         "delays packets by about 1.25 ms",
         "queue depth",
         "delay_us",
         "1250.0"},
	{{.kind = KIND_LOOP}, "in a forwarding loop", "forwarding table", "kind", "'loop'"},
	{{.kind = KIND_MISCABLED},
         "is not cabled as the topology says",
         "LLDP",
         "kind",
         "'miscabled'"},
	{{.kind = KIND_MTU, .detail = 1401},
         "1400 bytes pass and 1401 do not",
         "MTU",
         "failing_bytes",
         "1401"},
	{{.kind = KIND_MTU, .detail = 1401},
         "drops large packets",
         "Drain it",
         "passing_bytes",
         "1400"},
};

START_TEST(each_kind_tells_its_symptom_and_figures)
{
	set_up(CLOS_DEFAULT);

	struct fault fault = fabric_fault(topology, 1, "leaf1:swp1");
	char expected[64];

	fault.diagnosis = wordings[_i].diagnosis;
	fault.loss = 0.025;
	fault.outages = 4;
	fault.passing_bytes = 1400;
	snprintf(expected, sizeof(expected), "[%s]", wordings[_i].value);

	json_t *json = report_fault(&reporter, &fault, NULL), *value = json_from_text(expected);

	ck_assert_contains(text_at(json, "summary"), wordings[_i].summary);
	ck_assert_contains(text_at(json, "next_step"), wordings[_i].next_step);
	ck_assert(json_equal(json_object_get(json, wordings[_i].field), json_array_get(value, 0)));
	json_decref(value);
	json_decref(json);
}
END_TEST

START_TEST(swapped_cables_are_all_at_fault)
{
	set_up(CLOS_DEFAULT);

	struct fault fault = fabric_fault(topology, 1, "leaf1:swp1");

	fault.diagnosis.kind = KIND_MISCABLED;
	suspects_add(&fault.suspects, fabric_fault(topology, 1, "leaf2:swp1").suspects.list[0]);
	fault.strays[fault.n_strays++] =
		(struct stray){.from = topology_find_node(topology, "leaf1"),
	                       .to = topology_find_node(topology, "spine2")};

	json_t *json = report_fault(&reporter, &fault, NULL);

	ck_assert_str_eq(text_at(json, "summary"),
	                 "leaf1:swp1 to spine0:swp3 and leaf2:swp1 to spine2:swp1 are not cabled "
	                 "as the topology says");
	assert_json_at(json, "evidence",
	               "['Probes went straight from leaf1 to spine2, over a cable that the "
	               "topology lacks.']");
	json_decref(json);
}
END_TEST

START_TEST(a_path_names_its_reason)
{
	static const char *const names[] = {
		[PATH_SLOW] = "slow", [PATH_LOOPED] = "looped", [PATH_STRAYED] = "strayed"};
	struct path_record record = {.reason = _i, .probe.key.via = {NO_SWITCH, NO_SWITCH}};

	set_up(CLOS_DEFAULT);

	json_t *json = report_path(&reporter, &record, NULL);

	ck_assert_str_eq(text_at(json, "reason"), names[_i]);
	json_decref(json);
}
END_TEST

static void assert_link_shows(struct link_coverage coverage, const char *expected)
{
	struct snapshot snapshot = {
		.links = &coverage, .taken_ns = 3 * NS_PER_S, .background_loss = 5e-5};
	json_t *link = report_link(&reporter, &snapshot, 0);
	json_t *shown =
		json_pack("{s[OOO]}", "figures", json_object_get(link, "probes_per_s"),
	                  json_object_get(link, "detectable_loss"), json_object_get(link, "age_s"));

	assert_json_at(shown, "figures", expected);
	json_decref(shown);
	json_decref(link);
}

START_TEST(a_link_shows_its_rate_its_age_and_the_loss_it_would_expose)
{
	struct link_coverage coverage = {.exact = true};

	set_up(CLOS_DEFAULT);
	assert_link_shows(coverage, "[0.0, null, null]");
	coverage.state = LINK_HEALTHY;
	coverage.passed_ns = NS_PER_S;
	assert_link_shows(coverage, "[null, null, 2.0]");
	/* At 1%, each of 540 probes adds 0.043 to the log odds, which need 18.4. */
	coverage.rate = 9;
	assert_link_shows(coverage, "[9.0, 0.01, 2.0]");
	coverage.rate = 7.5;
	assert_link_shows(coverage, "[7.5, 0.01, 2.0]");
	coverage.exact = false;
	assert_link_shows(coverage, "[7.5, 0.02, 2.0]");

	ck_assert_double_eq(sensitivity_smallest_loss(1e6, 1, 5e-5), 0.001);
	ck_assert_double_eq(sensitivity_smallest_loss(1e6, 1, 0.01), 0.02);
	ck_assert_double_eq(sensitivity_smallest_loss(0.01, 1, 5e-5), 0);
}
END_TEST

static void assert_fates(const struct path_record *record, const struct suspects *suspects,
                         const char *expected)
{
	json_t *path = report_path(&reporter, record, suspects), *hop;
	char fates[256] = "";
	size_t i;

	json_array_foreach(json_object_get(path, "hops"), i, hop)
		text_append(fates, sizeof(fates), "%s%s", i ? " " : "", text_at(hop, "fate"));
	ck_assert_str_eq(fates, expected);
	json_decref(path);
}

START_TEST(hops_tell_where_a_probe_ended)
{
	static const char *const ports[] = {"probe:probe0", "leaf0:swp1", "spine0:swp3",
	                                    "leaf1:swp5", "gpu01:eth1"};
	struct path_record record = {
		.probe = {.result = RESULT_LOST, .key.via = {NO_SWITCH, NO_SWITCH}},
		.path.n_hops = ARRAY_SIZE(ports),
		.seen = 1};

	set_up(CLOS_DEFAULT);
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		uint32_t link = topology_find_port(topology, ports[i]);

		record.path.hops[i] = (struct hop){link, topology->links[link].to};
	}

	struct suspects suspects = fabric_fault(topology, 1, "spine0:swp3").suspects;

	assert_fates(&record, &suspects,
	             "copy-seen passed-unseen lost-here not-reached not-reached");
	assert_fates(&record, NULL, "copy-seen unknown unknown unknown unknown");
	suspects_add(&suspects, (struct component){COMPONENT_LINK, record.path.hops[1].segment});
	assert_fates(&record, &suspects,
	             "copy-seen maybe-lost-here maybe-lost-here not-reached not-reached");
	record.probe.result = RESULT_ANSWERED;
	assert_fates(&record, NULL,
	             "copy-seen passed-unseen passed-unseen passed-unseen passed-unseen");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_add_test(tests, a_fault_has_the_public_fields);
	tcase_add_test(tests, the_last_path_is_not_drained);
	tcase_add_test(tests, a_hosts_cable_is_not_drained_with_other_suspects);
	tcase_add_loop_test(tests, a_switch_is_drained_only_if_it_has_a_twin, 1, 3);
	tcase_add_test(tests, drains_agree_with_a_plain_search);
	tcase_add_test(tests, every_kind_and_blindness_has_words);
	tcase_add_loop_test(tests, each_kind_tells_its_symptom_and_figures, 0,
	                    ARRAY_SIZE(wordings));
	tcase_add_test(tests, swapped_cables_are_all_at_fault);
	tcase_add_loop_test(tests, a_path_names_its_reason, PATH_SLOW, PATH_STRAYED + 1);
	tcase_add_test(tests, a_link_shows_its_rate_its_age_and_the_loss_it_would_expose);
	tcase_add_test(tests, hops_tell_where_a_probe_ended);
}
