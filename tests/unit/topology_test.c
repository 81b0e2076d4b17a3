#include "common/model/component.h"
#include "common/model/routes.h"
#include "tests/unit/json_text.h"

#define MUTATIONS 5000

/* Two leaves under two spines, one pair cabled twice, and a switch that only a host touches. */
static const char fabric[] =
	"{'version': 1, 'switches': ["
	"{'name': 'leaf0', 'role': 'leaf', 'address': '198.18.255.1', 'decap': true,"
	" 'ports': [{'name': 'up1', 'index': 101}, {'name': 'spare', 'index': 7},"
	" {'name': 'up0'}]},"
	"{'name': 'leaf1', 'address': '198.18.255.2',"
	" 'mirror': {'format': 'nvidia', 'skip': 24, 'direction': 'egress'}},"
	"{'name': 'spine0', 'address': '198.18.255.3'},"
	"{'name': 'spine1', 'address': '198.18.255.4'},"
	"{'name': 'island', 'address': '198.18.255.5'}],"
	"'hosts': ["
	"{'name': 'gpu01', 'nics': [{'name': 'eth0', 'address': '198.19.0.2'},"
	" {'name': 'eth1', 'address': '198.19.1.2'}, {'name': 'eth2', 'address': '198.19.2.2'}]},"
	"{'name': 'probe', 'role': 'probe-server',"
	" 'nics': [{'name': 'p0', 'address': '198.19.3.2'}]}],"
	"'links': ["
	"{'a': 'leaf0:up0', 'b': 'spine0:d0'}, {'a': 'leaf0:up2', 'b': 'spine1:d0'},"
	"{'a': 'spine0:d1', 'b': 'leaf0:up1'}, {'a': 'leaf1:up0', 'b': 'spine0:d2'},"
	"{'a': 'leaf1:up1', 'b': 'spine1:et-0/0/1:2'}, {'a': 'leaf0:h0', 'b': 'gpu01:eth0'},"
	"{'a': 'gpu01:eth1', 'b': 'island:h0'}, {'a': 'leaf1:h0', 'b': 'probe:p0'}]}";

enum {
	LEAF0,
	LEAF1,
	SPINE0,
	SPINE1,
	ISLAND,
	GPU01,
	PROBE
};

/* Each replaces top-level members of the fabric above. */
static const struct {
	const char *change, *message;
} mistakes[] = {
	{"{'version': 2}", "version: this release reads version 1, not 2"},
	{"{'link': []}", "unknown key \"link\"; did you mean \"links\"?"},
	{"{'switches': []}", "switches: is empty"},
	{"{'switches': {}}", "switches: expected an array"},
	{"{'switches': ['leaf0']}", "switches[0]: expected an object"},
	{"{'switches': [{}]}", "switches[0]: \"name\" is missing"},
	{"{'switches': [{'name': 'a'}]}", "switches[0]: \"address\" is missing"},
	{"{'switches': [{'name': ''}]}", "switches[0].name: a name needs 1 to 127 bytes"},
	{"{'switches': [{'name': 'a '}]}", "starts or ends with a space"},
	{"{'switches': [{'name': 'a\\u001b'}]}", "\"a?\" holds a control character"},
	{"{'switches': [{'name': 'a:b'}]}", "holds a colon"},
	{"{'switches': [{'name': 'a', 'address': '10.0.0.1/32'}]}", "with no prefix length"},
	{"{'switches': [{'name': 'a', 'address': '224.0.0.1'}]}", "not a routable unicast"},
	{"{'switches': [{'name': 'a', 'address': '198.19.0.2'}]}",
         "hosts[0].nics[0].address: 198.19.0.2 already belongs to a"},
	{"{'switches': [{'name': 'a', 'address': '10.0.0.1', 'decap': 'yes'}]}",
         "switches[0].decap: expected true or false"},
	{"{'switches': [{'name': 'a', 'address': '10.0.0.1', 'mirror': {'format': 'erspan'}}]}",
         "switches[0].mirror.format: unknown value"},
	{"{'switches': [{'name': 'a', 'address': '10.0.0.1', 'mirror': {'skip': 256}}]}",
         "from 0 to 255"},
	{"{'hosts': [{'name': 'leaf0', 'nics': []}]}",
         "hosts[0].name: \"leaf0\" names two devices"},
	{"{'hosts': [{'name': 'a', 'nics': [], 'role': 'probe_server'}]}", "mean \"probe-server\""},
	{"{'hosts': [{'name': 'a', 'nics': [{'name': 'e', 'address': '10.0.0.1'},"
         " {'name': 'e', 'address': '10.0.0.2'}]}]}",
         "lists \"e\" twice"},
	{"{'links': [{'a': 'leaf0:p'}]}", "links[0]: \"b\" is missing"},
	{"{'links': [{'a': 'leaf0', 'b': 'leaf1:p'}]}", "links[0].a: write the port as"},
	{"{'links': [{'a': 'leaf0:p', 'b': 'leaf9:p'}]}", "no switch or host is named \"leaf9\""},
	{"{'links': [{'a': 'leaf0:p', 'b': 'gpu01:ib0'}]}", "gpu01 has no NIC \"ib0\""},
	{"{'links': [{'a': 'leaf0:p', 'b': 'leaf0:q'}]}", "both ends are on one device"},
	{"{'links': [{'a': 'probe:p0', 'b': 'gpu01:eth0'}]}", "both ends are hosts"},
	{"{'links': [{'a': 'leaf0:p', 'b': 'leaf1:p'}, {'a': 'spine0:p', 'b': 'leaf0:p'}]}",
         "links[1].b: leaf0:p is already cabled in links[0]"},
	{"{'links': [{'a': 'a:p', 'b': 'probe:p0'}, {'a': 'a:q', 'b': 'gpu01:eth0'}],"
         " 'switches': [{'name': 'a', 'address': '10.0.0.1',"
         " 'ports': [{'name': 'p', 'index': 1}, {'name': 'q', 'index': 1}]}]}",
         "ports[1].index: 1 is used twice"},
	{"{'links': [{'a': 'a:p', 'b': 'probe:p0'}], 'switches': [{'name': 'a', 'address': "
         "'10.0.0.1',"
         " 'ports': [{'name': 'spare', 'index': 1}, {'name': 'p', 'index': 1}]}]}",
         "ports[1].index: 1 is used twice"},
	{"{'links': [], 'switches': [{'name': 'a', 'address': '10.0.0.1',"
         " 'ports': [{'name': 'p', 'index': 1}, {'name': 'p', 'index': 2}]}]}",
         "ports[1].name: this switch lists \"p\" twice"},
};

static struct topology *topology;
static struct error error;

static struct topology *load_changed(const char *change, enum topology_addresses addresses)
{
	json_t *root = json_from_text(fabric);

	json_object_update_new(root, json_from_text(change));

	struct topology *loaded = topology_from_json(root, addresses, &error);

	json_decref(root);
	return loaded;
}

static void set_up(void)
{
	topology = load_changed("{}", ADDRESSES_REQUIRED);
	ck_assert_msg(topology, "%s", error.text);
}

static void tear_down(void)
{
	topology_free(topology);
}

static uint32_t port(const char *name)
{
	return topology_find_port(topology, name);
}

static bool is_consistent(const struct topology *graph)
{
	for (uint32_t id = 0; id < graph->n_links; id++) {
		const struct link *link = &graph->links[id], *back = &graph->links[link->reverse];
		struct link_span bundle = topology_segment_links(graph, link->bundle);
		char text[PORT_TEXT_SIZE];

		if (back->reverse != id || back->from != link->to || back->nic != link->nic ||
		    id - bundle.first >= bundle.count ||
		    topology_segment_between(graph, link->from, link->to) != link->bundle ||
		    topology_find_port(graph, topology_from_port(graph, id, text)) != id)
			return false;
	}
	return true;
}

START_TEST(devices_are_found_by_name_and_address)
{
	ck_assert_uint_eq(topology_find_node(topology, "spine1"), SPINE1);
	ck_assert_uint_eq(topology_find_node(topology, "spine"), NONE);
	ck_assert_uint_eq(topology_find_nic(topology, GPU01, "eth1"), 1);
	ck_assert_uint_eq(topology_find_nic(topology, PROBE, "eth1"), NONE);
	ck_assert_uint_eq(intmap_get(&topology->switch_by_address, 0xc612ff02), LEAF1);
	ck_assert_uint_eq(intmap_get(&topology->nic_by_address, 0xc6130302), 3);
	ck_assert_uint_eq(topology_nic_switch(topology, 1), ISLAND);
	ck_assert_uint_eq(topology_nic_switch(topology, 2), NONE);
	ck_assert_uint_eq(topology_nic_downlink(topology, 0), port("leaf0:h0"));
}

START_TEST(options_are_read)
{
	struct mirror_profile profile = topology->nodes[LEAF1].mirror;

	ck_assert(topology->nodes[LEAF0].decap && !topology->nodes[LEAF1].decap);
	ck_assert(topology->nodes[PROBE].probe_server && !topology->nodes[GPU01].probe_server);
	ck_assert(profile.format == MIRROR_NVIDIA && profile.skip == 24 && profile.egress);
}

START_TEST(ports_are_found_by_name_and_index)
{
	char text[PORT_TEXT_SIZE];

	ck_assert(is_consistent(topology));
	ck_assert_str_eq(topology_to_port(topology, port("leaf1:up1"), text), "spine1:et-0/0/1:2");
	ck_assert(port("leaf0") == NONE && port("leaf0:spare") == NONE && port("x:up0") == NONE);
	ck_assert_uint_eq(topology_link_by_index(topology, LEAF0, 101), port("leaf0:up1"));
	ck_assert_uint_eq(topology_link_by_index(topology, LEAF0, 7), NONE);
	ck_assert_uint_eq(topology_link_by_index(topology, LEAF1, 101), NONE);
}

START_TEST(parallel_links_form_a_bundle)
{
	struct link_span bundle =
		topology_segment_links(topology, topology_segment_between(topology, LEAF0, SPINE0));

	ck_assert(bundle.first == port("leaf0:up0") && bundle.count == 2);
	ck_assert_uint_eq(topology->n_segments, topology->n_links + 2);
	ck_assert_uint_eq(topology_segment_between(topology, LEAF0, SPINE1), port("leaf0:up2"));
	ck_assert_uint_eq(topology_segment_between(topology, LEAF0, LEAF1), NONE);
}

START_TEST(routes_take_shortest_paths_and_avoid_hosts)
{
	struct routes *routes = routes_new(topology);

	ck_assert_int_eq(routes_distances(routes, LEAF0)[LEAF1], 2);
	ck_assert_int_eq(routes_distances(routes, LEAF0)[ISLAND], ROUTES_UNREACHABLE);
	ck_assert(routes_may_cross(routes, LEAF0, LEAF1, port("leaf0:up1")));
	ck_assert(!routes_may_cross(routes, LEAF1, LEAF0, port("leaf0:up1")));
	ck_assert(!routes_may_cross(routes, LEAF0, LEAF0, port("leaf0:up1")));
	ck_assert(routes_may_visit(routes, LEAF0, LEAF1, SPINE1));
	ck_assert(routes_may_visit(routes, LEAF0, LEAF0, LEAF0));
	ck_assert(!routes_may_visit(routes, LEAF0, SPINE0, SPINE1));
	ck_assert(!routes_may_visit(routes, LEAF0, ISLAND, LEAF0));
	routes_free(routes);
}

static void expect_holds(struct component component, uint32_t link)
{
	unsigned times = 0;

	for (uint32_t i = 0; i < component_n_links(topology, component); i++) {
		ck_assert(component_has_link(topology, component,
		                             component_link(topology, component, i)));
		times += component_link(topology, component, i) == link;
	}
	ck_assert_uint_eq(times, 1);
}

START_TEST(components_hold_their_links_and_have_their_own_index)
{
	struct component by_index[64];
	bool seen[64] = {0};

	ck_assert_uint_le(component_count(topology), ARRAY_SIZE(seen));
	for (uint32_t link = 0; link < topology->n_links; link++) {
		struct component components[COMPONENTS_PER_LINK];

		for (unsigned i = components_of_link(topology, link, components); i-- > 0;) {
			uint32_t index = component_index(topology, components[i]);

			expect_holds(components[i], link);
			ck_assert_uint_lt(index, component_count(topology));
			ck_assert(!seen[index] || component_equal(by_index[index], components[i]));
			seen[index] = true;
			by_index[index] = components[i];
		}
	}
}

START_TEST(components_are_named_for_people)
{
	char text[COMPONENT_TEXT_SIZE];
	struct component link = {COMPONENT_LINK, port("spine0:d1")};
	struct component nic = {COMPONENT_NIC, 1}, spine = {COMPONENT_SWITCH, SPINE0};

	ck_assert_str_eq(component_text(topology, link, text), "spine0:d1 to leaf0:up1");
	ck_assert_str_eq(component_text(topology, nic, text), "NIC gpu01:eth1");
	ck_assert_str_eq(component_text(topology, spine, text), "switch spine0");
}

START_TEST(the_fingerprint_follows_the_numbering)
{
	struct topology *same = load_changed("{}", ADDRESSES_OPTIONAL);
	struct topology *other = load_changed("{'links': []}", ADDRESSES_REQUIRED);

	ck_assert(same->fingerprint == topology->fingerprint);
	ck_assert(other->fingerprint != topology->fingerprint);
	topology_free(same);
	topology_free(other);
}

START_TEST(addresses_can_be_optional)
{
	struct topology *bare =
		load_changed("{'switches': [{'name': 'a'}], 'links': []}", ADDRESSES_OPTIONAL);

	ck_assert(bare && bare->nodes[0].address == 0);
	topology_free(bare);
}

START_TEST(each_mistake_is_explained)
{
	ck_assert_ptr_null(load_changed(mistakes[_i].change, ADDRESSES_REQUIRED));
	ck_assert_contains(error.text, mistakes[_i].message);
}

START_TEST(a_mutated_file_is_explained_or_consistent)
{
	struct random random = {1};

	for (unsigned round = 0; round < MUTATIONS; round++) {
		json_t *root = json_from_text(fabric);

		for (unsigned i = 0; i <= round % 3; i++)
			json_mutate(&random, root);

		struct topology *loaded = topology_from_json(root, round % 2, &error);

		json_decref(root);
		ck_assert_msg(loaded ? is_consistent(loaded) : error.text[0], "round %u", round);
		topology_free(loaded);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, devices_are_found_by_name_and_address);
	tcase_add_test(tests, options_are_read);
	tcase_add_test(tests, ports_are_found_by_name_and_index);
	tcase_add_test(tests, parallel_links_form_a_bundle);
	tcase_add_test(tests, routes_take_shortest_paths_and_avoid_hosts);
	tcase_add_test(tests, components_hold_their_links_and_have_their_own_index);
	tcase_add_test(tests, components_are_named_for_people);
	tcase_add_test(tests, the_fingerprint_follows_the_numbering);
	tcase_add_test(tests, addresses_can_be_optional);
	tcase_add_loop_test(tests, each_mistake_is_explained, 0, ARRAY_SIZE(mistakes));
	tcase_add_test(tests, a_mutated_file_is_explained_or_consistent);
}
