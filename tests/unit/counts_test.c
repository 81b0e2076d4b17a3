#include <math.h>

#include "localizer/counts/line.h"
#include "localizer/counts/odds.h"
#include "tests/bench/traces.h"
#include "tests/unit/fabric.h"

static const struct clos two_tiers = {
	.planes = 1, .pods = 1, .leaves = 8, .spines = 4, .parallel = 1, .hosts = 6, .rails = 1};
static const struct traffic heavy = {6000, 100};

/* A fabric whose links' rates a test may change before it looks. */
struct study {
	struct topology *topology;
	struct random random;
	double *rates;
	struct findings *findings;
};

static struct study study_new(struct clos clos, double background_max, uint64_t seed)
{
	struct study study = {.topology = fabric_new(clos), .random = {seed}};

	study.rates = traces_healthy_rates(study.topology, background_max, &study.random);
	return study;
}

static struct component spoil(struct study *study, const char *port, double rate)
{
	uint32_t link = topology_find_port(study->topology, port);

	ck_assert_uint_ne(link, NONE);
	study->rates[link] = rate;
	return (struct component){COMPONENT_LINK, link};
}

static void look(struct study *study, struct traffic traffic, uint32_t n_expected)
{
	struct trace trace = {.topology = study->topology};

	traces_generate(&trace, traffic, study->rates, &study->random);
	study->findings = findings_from_trace(&trace);
	trace_fini(&trace);
	ck_assert_uint_eq(study->findings->count, n_expected);
}

static const struct fault *accusing(const struct study *study, struct component component,
                                    uint32_t n_suspects)
{
	const struct finding *finding = study->findings->list;

	while (finding < study->findings->list + study->findings->count - 1 &&
	       !suspects_contain(&finding->fault.suspects, component))
		finding++;
	ck_assert(suspects_contain(&finding->fault.suspects, component));
	ck_assert_uint_eq(finding->fault.suspects.count, n_suspects);
	return &finding->fault;
}

static void study_fini(struct study *study)
{
	free(study->findings);
	free(study->rates);
	topology_free(study->topology);
}

START_TEST(links_are_named_with_their_kind_and_rate)
{
	struct study study = study_new(two_tiers, 1e-4, _i);
	struct component hole = spoil(&study, "leaf1:swp1", 1);
	struct component host = spoil(&study, "gpu20:eth0", 0.02);
	struct component beside = spoil(&study, "leaf1:swp2", 0.005);

	look(&study, heavy, 3);
	ck_assert_int_eq(accusing(&study, hole, 1)->diagnosis.kind, KIND_BLACKHOLE);
	ck_assert_int_eq(accusing(&study, host, 1)->diagnosis.kind, KIND_LOSS);
	ck_assert_double_eq_tol(accusing(&study, host, 1)->loss, 0.02, 0.003);
	ck_assert_double_eq_tol(accusing(&study, beside, 1)->loss, 0.005, 0.0015);
	study_fini(&study);
}
END_TEST

START_TEST(parallel_links_are_one_fault)
{
	struct study study = study_new(CLOS_DEFAULT, 1e-4, _i);
	struct component member = spoil(&study, "leaf2:swp1", 0.05);

	look(&study, heavy, 1);
	accusing(&study, member, 2);
	study_fini(&study);
}
END_TEST

START_TEST(links_always_crossed_together_are_one_fault)
{
	struct clos one_way_up = two_tiers;

	one_way_up.spines = one_way_up.hosts = 1;

	struct study study = study_new(one_way_up, 1e-4, _i);
	struct component uplink = spoil(&study, "leaf3:swp1", 0.01);

	look(&study, heavy, 1);
	ck_assert_ptr_eq(accusing(&study, uplink, 2),
	                 accusing(&study, spoil(&study, "gpu04:eth0", 0), 2));
	study_fini(&study);
}
END_TEST

START_TEST(both_directions_are_one_fault)
{
	struct study study = study_new(two_tiers, 1e-4, _i);
	uint32_t link = spoil(&study, "leaf2:swp3", 0.01).id;
	uint32_t reverse = study.topology->links[link].reverse;

	study.rates[reverse] = 0.1;
	look(&study, heavy, 1);
	accusing(&study, (struct component){COMPONENT_CABLE, MIN_OF(link, reverse)}, 1);
	study_fini(&study);
}
END_TEST

/* The bits of _i choose a spine or a leaf, the ports' direction, and equal or unlike rates. */
START_TEST(a_switch_that_drops_across_its_ports_is_one_fault)
{
	struct study study = study_new(two_tiers, 1e-4, _i);
	struct component device = {COMPONENT_SWITCH,
	                           topology_find_node(study.topology, _i & 1 ? "leaf3" : "spine1")};

	for (uint32_t i = 0; i < component_n_links(study.topology, device); i++) {
		uint32_t link = component_link(study.topology, device, i);

		study.rates[_i & 2 ? study.topology->links[link].reverse : link] =
			_i & 4 ? 0.002 + 0.018 * random_unit(&study.random) : 0.01;
	}
	look(&study, heavy, 1);
	accusing(&study, device, 1);
	study_fini(&study);
}
END_TEST

START_TEST(two_links_of_a_switch_are_not_the_switch)
{
	struct study study = study_new(two_tiers, 1e-4, _i);
	struct component one = spoil(&study, "spine1:swp2", 0.01);
	struct component other = spoil(&study, "spine1:swp5", 0.01);

	look(&study, heavy, 2);
	accusing(&study, one, 1);
	accusing(&study, other, 1);
	study_fini(&study);
}
END_TEST

START_TEST(background_loss_is_measured_and_accuses_nothing)
{
	static const double levels[] = {0, 1e-5, 1e-4, 1e-3, 5e-3};
	struct study study = study_new(two_tiers, levels[_i], _i);

	look(&study, (struct traffic){6000, 1000}, 0);
	ck_assert_double_eq_tol(study.findings->background.mean, levels[_i] / 2,
	                        levels[_i] / 8 + 1e-8);
	if (levels[_i] >= 1e-4) /* an even draw from 0 has a spread of 0.58 */
		ck_assert_double_eq_tol(study.findings->background.spread, 0.58, 0.2);
	study_fini(&study);
}
END_TEST

START_TEST(thin_traces_are_precise_and_calibrated)
{
	struct topology *topology = fabric_new(two_tiers);
	struct trace_score score = {0};

	for (uint64_t seed = 0; seed < 200; seed++)
		traces_try(topology, (struct trace_trial){{500, 7}, 1e-4, seed % 4}, seed, &score);
	ck_assert_uint_gt(score.exact, score.injected / 2);
	ck_assert_double_gt(score.exact, 0.9 * score.reported);
	ck_assert_double_eq_tol(score.confidence / score.within, 1, 0.06);
	topology_free(topology);
}
END_TEST

static double plain_likelihood(const struct counts_seen *seen, double hazard, double at_hazard)
{
	const struct lossy_path *path = seen->lossy;

	return exp(path->lost * log(expm1(-path->elsewhere - hazard) /
	                            expm1(-path->elsewhere - at_hazard)) -
	           seen->passed * (hazard - at_hazard));
}

START_TEST(the_odds_match_a_plain_fine_sum)
{
	struct random random = {_i};
	struct background background = {5e-5, 1};
	struct lossy_path path = {1 + random_below(&random, 40), 1, 2.5e-4};
	struct counts_seen seen = {&path, 1, path.lost * pow(500, random_unit(&random))};
	double floor_rate = background_fault_floor(background), healthy = 0, faulty = 0,
	       step = 1e-3;

	for (unsigned i = 0; i < 25000; i++) {
		double rate = exp(-step * (i + 0.5)), hazard = -log1p(-rate);
		double mass = step * plain_likelihood(&seen, hazard, 0.01);

		faulty += rate > floor_rate ? mass / -log(floor_rate) : 0;
		healthy += mass * hazard / background.mean * exp(-hazard / background.mean);
	}
	ck_assert_double_eq_tol(odds_of_fault(&seen, background).log_ratio, log(faulty / healthy),
	                        0.1);
	ck_assert_double_ge(odds_ceiling(&seen, background), log(faulty / healthy));
}
END_TEST

static const struct {
	const char *text, *complaint;
} bad_lines[] = {
	{"[]", "expected an object"},
	{"{\"path\":[\"a\",\"b\"],\"sent\":1,\"lost\":0} x", "column"},
	{"{\"path\":[\"a\",\"b\"],\"sent\":01,\"lost\":0}", "column"},
	{"{\"path\":[\"a\"],\"sent\":1,\"lost\":0}", "at least two"},
	{"{\"path\":[\"a\",7],\"sent\":1,\"lost\":0}", "path[1]: expected a string"},
	{"{\"path\":[\"a\",\"b\"],\"sent\":1}", "lost: missing"},
	{"{\"path\":[\"a\",\"b\"],\"sent\":1,\"lost\":2}", "more than the 1 sent"},
	{"{\"path\":[\"a\",\"b\"],\"sent\":-1,\"lost\":0}", "sent: expected a number"},
	{"{\"path\":[\"a\",\"b\"],\"sent\":10,\"lost\":0.5}", "lost: expected a whole number"},
};

START_TEST(a_bad_line_is_refused_with_its_cause)
{
	struct path_line line;
	struct error error;

	ck_assert_int_lt(line_parse(bad_lines[_i].text, strlen(bad_lines[_i].text), &line, &error),
	                 0);
	ck_assert_contains(error.text, bad_lines[_i].complaint);
}
END_TEST

/* A leading tab keeps a line from the direct match, and changes nothing else. */
START_TEST(the_direct_match_agrees_with_jansson)
{
	static const char alphabet[] = "{}[]\",:\\ \r019.e-a\x7f\xc3";
	struct random random = {3};
	unsigned accepted = 0;

	for (unsigned round = 0; round < 20000; round++) {
		char text[] = "\t{\"path\": [\"gpu01\", \"leaf0\",\"gpu02\"], \"sent\": 120, "
			      "\"lost\":10} ";
		size_t length = sizeof(text) - 1 - (round % 8 ? 0 : random_below(&random, 60));
		struct path_line direct, parsed;
		struct error error;

		for (unsigned n = 1 + round % 2; n > 0; n--)
			text[1 + random_below(&random, length - 1)] =
				alphabet[random_below(&random, sizeof(alphabet))];

		int status = line_parse(text + 1, length - 1, &direct, &error);

		ck_assert_int_eq(status, line_parse(text, length, &parsed, &error));
		if (status)
			continue;
		accepted++;
		ck_assert(direct.sent == parsed.sent && direct.lost == parsed.lost);
		ck_assert_uint_eq(direct.n_devices, parsed.n_devices);
		for (uint32_t i = 0; i < direct.n_devices; i++)
			ck_assert_str_eq(direct.devices[i], parsed.devices[i]);
	}
	ck_assert_uint_gt(accepted, 1000);
}
END_TEST

/* Paths that wander, repeat links and end anywhere, with counts of any size. */
static void add_odd_path(struct trace *trace, struct random *random)
{
	const struct topology *topology = trace->topology;
	uint32_t hops[TRACE_DEVICES_MAX], n_hops = 1 + random_below(random, 12);
	uint32_t at = random_below(random, topology->n_nodes);
	double sent = floor(pow(TRACE_PACKETS_MAX, pow(random_unit(random), 2)));

	for (uint32_t i = 0; i < n_hops; i++) {
		const struct node *node = &topology->nodes[at];
		const struct link *link =
			&topology->links[node->first_link + random_below(random, node->n_links)];

		hops[i] = link->bundle;
		at = link->to;
	}
	trace_add(trace, hops, n_hops, sent,
	          fmin(sent, floor(sent * 1.5 * pow(random_unit(random), 20))));
}

START_TEST(any_counts_give_well_formed_faults)
{
	struct topology *topology = fabric_new(CLOS_DEFAULT);
	struct random random = {4};
	unsigned found = 0;

	for (unsigned round = 0; round < 100; round++) {
		struct trace trace = {.topology = topology};

		for (unsigned i = 0; i < round % 25; i++)
			add_odd_path(&trace, &random);

		struct findings *findings = findings_from_trace(&trace);

		for (uint32_t i = 0; i < findings->count; i++, found++) {
			const struct fault *fault = &findings->list[i].fault;

			ck_assert(fault->confidence > 0.5 && fault->confidence <= 1);
			ck_assert(fault->loss > 0 && fault->loss <= 1);
			ck_assert(fault->suspects.count > 0 && findings->list[i].lost > 0);
		}
		free(findings);
		trace_fini(&trace);
	}
	ck_assert_uint_gt(found, 50);
	topology_free(topology);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, links_are_named_with_their_kind_and_rate, 0, 5);
	tcase_add_loop_test(tests, parallel_links_are_one_fault, 0, 5);
	tcase_add_loop_test(tests, links_always_crossed_together_are_one_fault, 0, 5);
	tcase_add_loop_test(tests, both_directions_are_one_fault, 0, 5);
	tcase_add_loop_test(tests, a_switch_that_drops_across_its_ports_is_one_fault, 0, 24);
	tcase_add_loop_test(tests, two_links_of_a_switch_are_not_the_switch, 0, 5);
	tcase_add_loop_test(tests, background_loss_is_measured_and_accuses_nothing, 0, 5);
	tcase_add_test(tests, thin_traces_are_precise_and_calibrated);
	tcase_add_loop_test(tests, the_odds_match_a_plain_fine_sum, 0, 20);
	tcase_add_loop_test(tests, a_bad_line_is_refused_with_its_cause, 0, ARRAY_SIZE(bad_lines));
	tcase_add_test(tests, the_direct_match_agrees_with_jansson);
	tcase_add_test(tests, any_counts_give_well_formed_faults);
}
