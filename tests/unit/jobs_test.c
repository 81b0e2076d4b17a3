#include <errno.h>

#include "common/base/text.h"
#include "localizer/jobs/hostlist.h"
#include "localizer/jobs/impact.h"
#include "localizer/jobs/skeleton.h"
#include "tests/unit/json_text.h"

#define LIST_SIZE 512
#define SWITCHES_MAX 8 /* of a random fabric */
#define FAR 100
#define RANDOM_FABRICS 1500
#define MUTATIONS 5000

static const char llama[] = "{'version': 1, 'name': 'llama', 'hosts': 'gpu[01-16]',"
			    " 'gpus_per_host': 8, 'parallel': {'tp': 8, 'pp': 4, 'dp': 4}}";

static struct topology *topology;
static struct job *job;
static struct error error;

static json_t *new_fabric(unsigned n_switches)
{
	json_t *root = json_from_text("{'switches': [], 'hosts': [], 'links': []}");

	for (unsigned i = 0; i < n_switches; i++)
		json_array_append_new(json_object_get(root, "switches"),
		                      json_pack("{so}", "name", json_sprintf("s%u", i)));
	return root;
}

/* Takes the name of the far port. */
static void add_cable(json_t *root, unsigned from, json_t *far)
{
	json_t *links = json_object_get(root, "links");

	json_array_append_new(
		links, json_pack("{so so}", "a",
	                         json_sprintf("s%u:p%zu", from, json_array_size(links)), "b", far));
}

static void join_switches(json_t *root, unsigned a, unsigned b)
{
	add_cable(root, a,
	          json_sprintf("s%u:p%zu", b, json_array_size(json_object_get(root, "links"))));
}

/* A leaf of NONE leaves its NIC without a cable. */
static void add_host(json_t *root, const uint32_t *leaves, unsigned n_nics)
{
	json_t *hosts = json_object_get(root, "hosts"), *nics = json_array();
	size_t number = json_array_size(hosts) + 1;

	for (unsigned i = 0; i < n_nics; i++) {
		json_array_append_new(nics, json_pack("{so}", "name", json_sprintf("eth%u", i)));
		if (leaves[i] != NONE)
			add_cable(root, leaves[i], json_sprintf("gpu%02zu:eth%u", number, i));
	}
	json_array_append_new(hosts, json_pack("{so so}", "name", json_sprintf("gpu%02zu", number),
	                                       "nics", nics));
}

static void use_fabric(json_t *root)
{
	topology_free(topology);
	topology = topology_from_json(root, ADDRESSES_OPTIONAL, &error);
	json_decref(root);
	ck_assert_msg(topology, "%s", error.text);
}

/* Each half of the 16 hosts has 8 rail leaves, and s16 is the spine. */
static void set_up(void)
{
	json_t *root = new_fabric(17);
	uint32_t leaves[8];

	for (unsigned host = 0; host < 16; host++) {
		for (unsigned rail = 0; rail < 8; rail++)
			leaves[rail] = host / 8 * 8 + rail;
		add_host(root, leaves, 8);
		join_switches(root, host, 16);
	}
	add_host(root, NULL, 0);
	json_array_append_new(
		json_object_get(root, "hosts"),
		json_from_text("{'name': 'probe', 'role': 'probe-server', 'nics': []}"));
	use_fabric(root);
}

static void tear_down(void)
{
	job_free(job);
	topology_free(topology);
	job = NULL;
	topology = NULL;
}

static void use_job(json_t *root)
{
	job_free(job);
	job = job_from_json(root, topology, &error);
	json_decref(root);
}

/* The change replaces members of llama, and a null removes one. */
static void change_job(const char *change)
{
	json_t *root = json_from_text(llama), *value;
	const char *key;
	void *next;

	json_object_update_new(root, json_from_text(change));
	json_object_foreach_safe(root, next, key, value) {
		if (json_is_null(value))
			json_object_del(root, key);
	}
	use_job(root);
}

static void list_name(const char *name, void *list)
{
	text_append(list, LIST_SIZE, "%s ", name);
}

static const struct {
	const char *text, *names;
} hostlists[] = {
	{"", ""},
	{"a,b c,\n", "a b c "},
	{"n[008-011,020]", "n008 n009 n010 n011 n020 "},
	{"n[9-10],m[099-100]", "n9 n10 m099 m100 "},
	{"r[1-2]n[01,03].ib", "r1n01.ib r1n03.ib r2n01.ib r2n03.ib "},
	{"n[3, 1 - 2], [7]", "n3 n1 n2 7 "},
};

static const struct {
	const char *text, *message;
} bad_hostlists[] = {
	{"n[1-2", "unmatched bracket"},
	{"n1]", "unmatched bracket"},
	{"n[]", "cannot read the range"},
	{"n[1,]", "cannot read the range"},
	{"n[1-]", "cannot read the range"},
	{"n[a-c]", "cannot read the range"},
	{"n[1[2]]", "cannot read the range"},
	{"n[1-99999999999999999999]", "cannot read the range"},
	{"n[1,4-2]", "the range 4-2 runs backwards"},
	{"n[1-999]m[1-999]", "more than 131072 names"},
	{"[1][1][1][1][1][1][1][1][1]", "more than 8 pairs"},
};

START_TEST(hostlists_expand_in_order)
{
	char list[LIST_SIZE] = "";

	ck_assert_int_eq(hostlist_expand(hostlists[_i].text, list_name, list, &error), 0);
	ck_assert_str_eq(list, hostlists[_i].names);
}

START_TEST(bad_hostlists_are_explained)
{
	char list[LIST_SIZE] = "";

	ck_assert_int_lt(hostlist_expand(bad_hostlists[_i].text, list_name, list, &error), 0);
	ck_assert_contains(error.text, bad_hostlists[_i].message);
}

START_TEST(a_name_is_never_cut_short)
{
	char text[NAME_MAX_BYTES + 8], list[LIST_SIZE] = "";

	snprintf(text, sizeof(text), "%0*d[9-10]", NAME_MAX_BYTES - 1, 0);
	ck_assert_int_eq(hostlist_expand(text, list_name, list, &error), -E2BIG);
	ck_assert_uint_eq(strlen(list), NAME_MAX_BYTES + 1);
}

static const struct {
	const char *change, *message;
} mistakes[] = {
	{"{'version': 2}", "reads version 1, not 2"},
	{"{'name': null}", "\"name\" is missing"},
	{"{'paralel': {}}", "did you mean \"parallel\"?"},
	{"{'hosts': 16}", "hosts: expected a hostlist"},
	{"{'hosts': []}", "hosts: is empty"},
	{"{'hosts': 'gpu[01-'}", "hosts: \"gpu[01-\" has an unmatched bracket"},
	{"{'hosts': 'gpu[1-16]'}", "\"gpu1\", \"gpu2\", \"gpu3\", \"gpu4\", \"gpu5\" and 4 more"},
	{"{'hosts': ['gpu01', 'x']}", "not in the topology: \"x\";"},
	{"{'hosts': ['gpu01', 'gpu01']}", "hosts[1]: gpu01 is listed twice"},
	{"{'hosts': 's0'}", "s0 is a switch"},
	{"{'hosts': 'probe'}", "probe is a probe server"},
	{"{'hosts': 'gpu17'}", "gpu17 has no NIC"},
	{"{'gpus_per_host': 0}", "gpus_per_host: expected a whole number from 1"},
	{"{'gpus_per_host': 4}", "tp 8 x dp 4 x pp 4 = 128, but 16 hosts x 4 GPUs = 64 ranks"},
	{"{'parallel': {'tp': 8, 'pp': 3}}", "tp 8 x pp 3 = 24, which does not divide 16 hosts"},
	{"{'parallel': {'tp': 65536, 'pp': 65536, 'dp': 128}}", "= 549755813888, but"},
	{"{'parallel': {'tp': 0}}", "parallel.tp: expected a whole number from 1"},
	{"{'parallel': {'tp': 8, 'ep': 3}}", "etp 8 x ep 3 x pp 1 = 24, which does not divide"},
	{"{'nics': []}", "names 0 NICs for 8 GPUs"},
	{"{'nics': ['eth0', 'ib0']}", "nics[1]: gpu01 has no NIC \"ib0\""},
};

START_TEST(each_mistake_is_explained)
{
	change_job(mistakes[_i].change);
	ck_assert_ptr_null(job);
	ck_assert_contains(error.text, mistakes[_i].message);
}

struct census {
	unsigned tp, dp, pp, any, across_leaves;
	bool seen[128][128];
};

static int count_pair(const struct skeleton_pair *pair, void *context)
{
	struct census *census = context;

	if (census->seen[pair->from][pair->to] ||
	    topology->nics[pair->from].host == topology->nics[pair->to].host)
		return -EINVAL;
	census->seen[pair->from][pair->to] = true;
	census->tp += strcmp(pair->group, "tp") == 0;
	census->dp += strcmp(pair->group, "dp") == 0;
	census->pp += strcmp(pair->group, "pp") == 0;
	census->any += strcmp(pair->group, "any") == 0;
	census->across_leaves += topology_nic_switch(topology, pair->from) !=
	                         topology_nic_switch(topology, pair->to);
	return 0;
}

static const struct {
	const char *change;
	unsigned tp, dp, pp, any, across_leaves;
} skeletons[] = {
	{"{}", 0, 128, 192, 0, 64},
	{"{'parallel': {'tp': 8, 'pp': 4}}", 0, 128, 192, 0, 64},
	{"{'parallel': {'tp': 8, 'pp': 4, 'cp': 1, 'ep': 1}}", 0, 128, 192, 0, 64},
	{"{'parallel': {}}", 0, 128, 0, 0, 16}, /* one ring, on every rail */
	{"{'parallel': {'tp': 16, 'dp': 8}}", 128, 128, 0, 0, 32},
	{"{'parallel': {'tp': 8, 'pp': 8}}", 0, 128, 224, 0, 32},
	{"{'gpus_per_host': 16, 'parallel': {'tp': 16, 'pp': 4}}", 0, 128, 192, 0, 64},
	{"{'nics': ['eth7', 'eth2']}", 0, 32, 48, 0, 16},
	{"{'hosts': ['gpu09'], 'parallel': {'pp': 2}}", 0, 0, 0, 0, 0},
	{"{'hosts': 'gpu[01-02]', 'parallel': null}", 0, 0, 0, 128, 112},
	{"{'hosts': 'gpu[01-03]', 'parallel': null, 'nics': ['eth1']}", 0, 0, 0, 6, 0},
};

START_TEST(skeletons_have_the_expected_pairs)
{
	struct census census = {0};

	change_job(skeletons[_i].change);
	ck_assert_msg(job, "%s", error.text);
	ck_assert_int_eq(skeleton_visit(job, count_pair, &census), 0);
	ck_assert_uint_eq(census.tp, skeletons[_i].tp);
	ck_assert_uint_eq(census.dp, skeletons[_i].dp);
	ck_assert_uint_eq(census.pp, skeletons[_i].pp);
	ck_assert_uint_eq(census.any, skeletons[_i].any);
	ck_assert_uint_eq(census.across_leaves, skeletons[_i].across_leaves);
	ck_assert_uint_eq(job->n_pairs, census.tp + census.dp + census.pp + census.any);
}

static const char *impact_text(const struct component *suspects, size_t n_suspects)
{
	static char list[LIST_SIZE];
	struct routes *routes = routes_new(topology);
	struct assessor assessor = {.topology = topology, .routes = routes};
	struct impact impact = {0};
	struct harm harm = {0};

	for (size_t i = 0; i < n_suspects; i++)
		suspects_add(&harm.suspects, suspects[i]);
	ck_assert_int_eq(impact_assess(&impact, &assessor, job, &harm), 1);
	list[0] = '\0';
	for (uint32_t rank = 0; impact.ranks && rank < job->n_ranks; rank++)
		if (impact.ranks[rank] == RELATION_POSSIBLE)
			text_append(list, sizeof(list), "%u ", rank);
	impact_fini(&impact);
	routes_free(routes);
	return list;
}

START_TEST(a_fault_names_the_ranks_at_both_ends)
{
	struct component nic = {COMPONENT_NIC, 43};
	struct component uplink = {COMPONENT_LINK, topology_segment_between(topology, 3, 16)};

	change_job("{}");
	ck_assert_str_eq(impact_text(&nic, 1), "11 35 43 51 75 ");
	ck_assert_str_eq(impact_text(&uplink, 1), "35 43 51 59 67 75 83 91 ");
	change_job("{'hosts': 'gpu[01-08]', 'parallel': {'tp': 8}}");
	ck_assert_str_eq(impact_text(&uplink, 1), "");
}

/* Any graph, not only a Clos: with parallel links, islands and NICs without a cable. */
static void use_random_fabric(struct random *random)
{
	unsigned n_switches = 2 + random_below(random, SWITCHES_MAX - 1);
	json_t *root = new_fabric(n_switches);
	uint32_t leaves[3];

	for (unsigned n = 1 + random_below(random, 2 * n_switches); n; n--) {
		unsigned a = random_below(random, n_switches);

		join_switches(root, a, (a + 1 + random_below(random, n_switches - 1)) % n_switches);
	}
	for (unsigned host = 0; host < 6; host++) {
		for (unsigned i = 0; i < ARRAY_SIZE(leaves); i++)
			leaves[i] =
				random_below(random, 12) ? random_below(random, n_switches) : NONE;
		add_host(root, leaves, 1 + random_below(random, ARRAY_SIZE(leaves)));
	}
	use_fabric(root);
}

static int random_divisor(struct random *random, int number)
{
	int divisor = 1 + random_below(random, number);

	while (number % divisor)
		divisor--;
	return divisor;
}

static void use_random_job(struct random *random)
{
	int n_hosts = 1 + random_below(random, 6), gpus = 1 + random_below(random, 4);
	int tp = random_divisor(random, n_hosts * gpus);
	int pp = random_divisor(random, n_hosts * gpus / tp);
	json_t *parallel =
		random_below(random, 2) ? json_pack("{si si}", "tp", tp, "pp", pp) : NULL;

	use_job(json_pack("{ss so si so*}", "name", "random", "hosts",
	                  json_sprintf("gpu[01-%02d]", n_hosts), "gpus_per_host", gpus, "parallel",
	                  parallel));
	ck_assert_msg(job, "%s", error.text);
}

/* The reference works link by link, from distances of its own, with no groups and no routes. */
struct reference {
	unsigned hops[SWITCHES_MAX][SWITCHES_MAX];
	struct component suspects[3];
	size_t n_suspects;
};

static void measure_hops(struct reference *reference)
{
	for (unsigned a = 0; a < topology->n_switches; a++) {
		unsigned *hops = reference->hops[a];

		for (unsigned b = 0; b < topology->n_switches; b++)
			hops[b] = a == b ? 0 : FAR;
		for (unsigned i = 0; i < SWITCHES_MAX * topology->n_links; i++) {
			const struct link *link = &topology->links[i % topology->n_links];

			if (link->nic == NONE)
				hops[link->to] = MIN_OF(hops[link->to], hops[link->from] + 1);
		}
	}
}

static bool may_use(const struct reference *reference, uint32_t from, uint32_t to, uint32_t id)
{
	const struct link *link = &topology->links[id];
	uint32_t a = topology_nic_switch(topology, from), b = topology_nic_switch(topology, to);

	if (a == NONE || b == NONE || reference->hops[a][b] == FAR)
		return false;
	if (link->nic != NONE)
		return id == topology->nics[from].uplink ||
		       id == topology_nic_downlink(topology, to);
	return reference->hops[a][link->from] + 1 + reference->hops[link->to][b] ==
	       reference->hops[a][b];
}

static bool talks(uint32_t from, uint32_t to)
{
	for (size_t i = 0; i < job->n_flows; i++)
		if (job->flows[i].from == from && job->flows[i].to == to)
			return true;
	return !job->has_parallel && job_rank_host(job, from) != job_rank_host(job, to);
}

static bool is_hurt(const struct reference *reference, uint32_t from, uint32_t to)
{
	for (size_t i = 0; i < reference->n_suspects; i++)
		for (uint32_t n = component_n_links(topology, reference->suspects[i]); n-- > 0;)
			if (may_use(reference, job->rank_nics[from], job->rank_nics[to],
			            component_link(topology, reference->suspects[i], n)))
				return talks(from, to);
	return false;
}

static void list_hurt_ranks(const struct reference *reference, char list[LIST_SIZE])
{
	for (uint32_t rank = 0; rank < job->n_ranks; rank++) {
		bool hurt = false;

		for (uint32_t peer = 0; peer < job->n_ranks; peer++)
			hurt |= is_hurt(reference, rank, peer) || is_hurt(reference, peer, rank);
		if (hurt)
			text_append(list, LIST_SIZE, "%u ", rank);
	}
}

static struct component random_component(struct random *random)
{
	struct component components[COMPONENTS_PER_LINK + 1];
	uint32_t link = random_below(random, topology->n_links);
	unsigned count = components_of_link(topology, link, components);

	components[count] = (struct component){COMPONENT_LINK, link}; /* a host's link too */
	return components[random_below(random, count + 1)];
}

START_TEST(impact_agrees_with_brute_force)
{
	struct random random = {1};

	for (unsigned round = 0; round < RANDOM_FABRICS; round++) {
		struct reference reference = {.n_suspects = 1 + round % 3};
		struct census census = {0};
		char expected[LIST_SIZE] = "";

		use_random_fabric(&random);
		use_random_job(&random);
		measure_hops(&reference);
		for (size_t i = 0; i < reference.n_suspects; i++)
			reference.suspects[i] = random_component(&random);
		list_hurt_ranks(&reference, expected);
		ck_assert_str_eq(impact_text(reference.suspects, reference.n_suspects), expected);
		ck_assert_int_eq(skeleton_visit(job, count_pair, &census), 0);
		ck_assert_uint_eq(job->n_pairs, census.tp + census.dp + census.pp + census.any);
	}
}

START_TEST(a_mutated_job_is_explained_or_usable)
{
	struct random random = {2};

	for (unsigned round = 0; round < MUTATIONS; round++) {
		json_t *root = json_from_text(llama);
		char hosts[] = "gpu[01-04,05],gpu[0][6-9] gpu1[0-6]";

		hosts[random_below(&random, sizeof(hosts) - 1)] =
			"[],-019 g"[random_below(&random, 9)];
		if (round % 2)
			json_object_set_new(root, "hosts", json_string(hosts));
		else
			json_mutate(&random, root);
		use_job(root);
		if (job)
			impact_text(&(struct component){COMPONENT_SWITCH, 16}, 1);
		ck_assert(job || error.text[0]);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_loop_test(tests, hostlists_expand_in_order, 0, ARRAY_SIZE(hostlists));
	tcase_add_loop_test(tests, bad_hostlists_are_explained, 0, ARRAY_SIZE(bad_hostlists));
	tcase_add_test(tests, a_name_is_never_cut_short);
	tcase_add_loop_test(tests, each_mistake_is_explained, 0, ARRAY_SIZE(mistakes));
	tcase_add_loop_test(tests, skeletons_have_the_expected_pairs, 0, ARRAY_SIZE(skeletons));
	tcase_add_test(tests, a_fault_names_the_ranks_at_both_ends);
	tcase_add_test(tests, impact_agrees_with_brute_force);
	tcase_add_test(tests, a_mutated_job_is_explained_or_usable);
}
