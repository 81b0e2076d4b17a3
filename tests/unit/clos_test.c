#include "lab/clos.h"

#include "common/base/random.h"
#include "common/model/routes.h"
#include "tests/unit/unit.h"

static struct topology *build(const struct clos *clos)
{
	struct error error = {""};
	json_t *root = clos_topology(clos, &error);
	struct topology *topology =
		root ? topology_from_json(root, ADDRESSES_REQUIRED, &error) : NULL;

	ck_assert_msg(topology, "%s", error.text);
	json_decref(root);
	return topology;
}

static uint32_t count_switch_links(const struct topology *topology)
{
	uint32_t count = 0;

	for (uint32_t link = 0; link < topology->n_links; link++)
		count += topology->links[link].nic == NONE;
	return count;
}

static struct clos random_clos(uint64_t seed)
{
	struct random random = {seed};
	struct clos clos = CLOS_DEFAULT;

	clos.planes = 1 + random_below(&random, 3);
	clos.cores = random_below(&random, 3);
	clos.pods = clos.cores ? 1 + random_below(&random, 3) : 1;
	clos.rails = 1 + random_below(&random, 3);
	clos.leaves = clos.rails * (1 + random_below(&random, 3));
	clos.spines = 1 + random_below(&random, 3);
	clos.parallel = 1 + random_below(&random, 3);
	clos.hosts = 1 + random_below(&random, 3);
	return clos;
}

START_TEST(the_default_is_as_documented)
{
	struct topology *topology = build(&CLOS_DEFAULT);
	uint32_t leaf = topology_find_node(topology, "leaf0");

	ck_assert_uint_eq(topology->n_switches, 10);
	ck_assert_uint_eq(count_switch_links(topology), 48);
	ck_assert_uint_eq(topology->nodes[topology_find_node(topology, "gpu04")].n_nics, 2);
	ck_assert_uint_eq(topology_find_node(topology, "gpu05"), NONE);
	ck_assert_uint_eq(topology->links[topology_find_port(topology, "probe:mirror0")].to, leaf);
	ck_assert_uint_eq(topology_link_by_index(topology, leaf, 103),
	                  topology_find_port(topology, "leaf0:swp3"));
	topology_free(topology);
}
END_TEST

START_TEST(sizes_multiply_out)
{
	struct clos clos = random_clos(_i);
	struct topology *topology = build(&clos);
	uint32_t pods = clos.planes * clos.pods;

	ck_assert_uint_eq(topology->n_switches, pods * (clos.leaves + clos.spines) +
	                                                clos.planes * clos.spines * clos.cores);
	ck_assert_uint_eq(count_switch_links(topology),
	                  2 * pods * clos.spines * (clos.leaves + clos.cores) * clos.parallel);
	ck_assert_uint_eq(topology->n_nics, pods * clos.leaves * clos.hosts + 2 * clos.planes);
	topology_free(topology);
}
END_TEST

START_TEST(distances_copied_from_a_twin_are_those_of_a_search)
{
	struct clos clos = random_clos(_i);
	struct topology *topology = build(&clos);
	struct routes *filled = routes_new(topology), *searched = routes_new(topology);

	routes_fill(filled);
	/* Going down, the switch before is never known yet. */
	for (uint32_t id = topology->n_switches; id-- > 0;)
		ck_assert_mem_eq(routes_distances(filled, id), routes_distances(searched, id),
		                 topology->n_switches);
	routes_free(filled);
	routes_free(searched);
	topology_free(topology);
}
END_TEST

START_TEST(a_prober_reaches_the_nics_of_its_plane_and_no_others)
{
	struct clos clos = random_clos(_i);
	struct topology *topology = build(&clos);
	struct routes *routes = routes_new(topology);
	uint32_t first_prober = topology->nodes[topology_find_node(topology, "probe")].first_nic;

	for (uint32_t plane = 0; plane < clos.planes; plane++) {
		const uint8_t *hops = routes_distances(
			routes, topology_nic_switch(topology, first_prober + 2 * plane));

		for (uint32_t nic = 0; nic < first_prober; nic++) {
			uint32_t rank = nic - topology->nodes[topology->nics[nic].host].first_nic;
			unsigned distance = hops[topology_nic_switch(topology, nic)];

			if (rank / clos.rails == plane)
				ck_assert_uint_le(distance, clos.pods > 1 ? 4 : 2);
			else
				ck_assert_uint_eq(distance, ROUTES_UNREACHABLE);
		}
	}
	routes_free(routes);
	topology_free(topology);
}
END_TEST

static const struct {
	struct clos clos;
	const char *message;
} refusals[] = {
	{{1, 1, 2, 0, 0, 1, 1, 1}, "at least 1"},
	{{1, 1, 2, 1, 0, 1, 1, 0}, "at least 1"},
	{{17, 1, 2, 1, 0, 1, 1, 1}, "16 planes"},
	{{1, 1, 65, 1, 0, 1, 1, 65}, "fewer rails"},
	{{1, 1, 3, 1, 0, 1, 1, 2}, "multiple of the rails"},
	{{1, 2, 2, 1, 0, 1, 1, 1}, "need cores"},
	{{1, 65536, 65536, 1, 1, 1, 65536, 1}, "exceeds"},
};

START_TEST(impossible_sizes_are_refused)
{
	struct error error;

	ck_assert_ptr_null(clos_topology(&refusals[_i].clos, &error));
	ck_assert_contains(error.text, refusals[_i].message);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, the_default_is_as_documented);
	tcase_add_loop_test(tests, sizes_multiply_out, 0, 40);
	tcase_add_loop_test(tests, distances_copied_from_a_twin_are_those_of_a_search, 0, 20);
	tcase_add_loop_test(tests, a_prober_reaches_the_nics_of_its_plane_and_no_others, 0, 40);
	tcase_add_loop_test(tests, impossible_sizes_are_refused, 0, ARRAY_SIZE(refusals));
}
