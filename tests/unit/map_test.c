#include "common/base/text.h"
#include "localizer/map/closeup.h"
#include "localizer/map/matrix.h"
#include "localizer/map/overview.h"
#include "localizer/map/rails.h"
#include "localizer/map/search.h"
#include "tests/unit/fabric.h"

#define IN_ORDER ((struct page){.limit = 64})
#define WORST(count) ((struct page){.limit = (count), .worst_first = true})

static struct topology *topology;
static struct reporter reporter;
static struct atlas atlas;
static struct snapshot snapshot;
static const struct map_source source = {&atlas, &reporter, &snapshot};
static json_t *answer;

/* Everything starts healthy. */
static void build(struct clos clos)
{
	topology = fabric_new(clos);
	ck_assert(reporter_init(&reporter, topology, 0) == 0 &&
	          atlas_init(&atlas, topology, reporter.tiers) == 0 &&
	          snapshot_init(&snapshot, topology) == 0);
	for (uint32_t i = 0; i < topology->n_links; i++)
		snapshot.links[i] = (struct link_coverage){.state = LINK_HEALTHY, .exact = true};
	for (uint32_t i = 0; i < topology->n_nics; i++)
		if (topology->nodes[topology->nics[i].host].probe_server)
			snapshot.nics[i] = NIC_NOT_COUNTED;
}

static void demolish(void)
{
	json_decref(answer);
	answer = NULL;
	snapshot_fini(&snapshot);
	atlas_fini(&atlas);
	reporter_fini(&reporter);
	topology_free(topology);
}

static uint32_t link_at(const char *port)
{
	uint32_t link = topology_find_port(topology, port);

	ck_assert_uint_ne(link, NONE);
	return link;
}

static void set(const char *port, enum link_state state)
{
	snapshot.links[link_at(port)].state = state;
}

static json_t *keep(json_t *json)
{
	ck_assert_ptr_nonnull(json);
	json_decref(answer);
	return answer = json;
}

static json_t *nth(const char *list, size_t i)
{
	return json_array_get(json_object_get(answer, list), i);
}

/* One member of everything in a list of the answer, with spaces between. */
static const char *each(const char *list, const char *key)
{
	static char text[1024];

	text[0] = '\0';
	for (size_t i = 0; nth(list, i); i++)
		text_append(text, sizeof(text), "%s%s", i ? " " : "", text_at(nth(list, i), key));
	return text;
}

START_TEST(finds_the_pods_and_cores_of_random_fabrics)
{
	struct random random = {_i + 1};
	struct clos clos = {.planes = 1 + random_below(&random, 3),
	                    .pods = 1 + random_below(&random, 4),
	                    .leaves = 2 + 2 * random_below(&random, 3),
	                    .spines = 1 + random_below(&random, 4),
	                    .cores = random_below(&random, 3),
	                    .parallel = 1 + random_below(&random, 2),
	                    .hosts = 2,
	                    .rails = 2};

	clos.pods = clos.cores ? clos.pods : 1;
	build(clos);
	ck_assert_uint_eq(atlas.n_pods, clos.planes * clos.pods);
	ck_assert_uint_eq(atlas.n_groups - atlas.n_pods, clos.cores ? clos.planes : 0);
	for (uint32_t id = 0; id < atlas.n_groups; id++) {
		const struct group *group = &atlas.groups[id];

		ck_assert_uint_eq(group->n_members, group->core ? clos.spines * clos.cores
		                                                : clos.leaves + clos.spines);
		for (uint32_t i = 0; i < group->n_members; i++) {
			uint32_t node = atlas.members[group->first + i];

			ck_assert_uint_eq(atlas.group_of[node], id);
			ck_assert_str_eq(topology->nodes[node].role, group->core       ? "core"
			                                             : i < clos.leaves ? "leaf"
			                                                               : "spine");
		}
	}

	/* Any one unknown link shows in the overview, in the groups at its ends and no others. */
	const struct link *link = &topology->links[random_below(&random, topology->n_links)];

	while (link->nic != NONE)
		link = &topology->links[random_below(&random, topology->n_links)];
	snapshot.links[link - topology->links].state = LINK_UNKNOWN;
	keep(map_overview(&source, IN_ORDER));
	for (uint32_t id = 0; id < atlas.n_groups; id++)
		ck_assert_str_eq(text_at(nth("groups", id), "state"),
		                 id == atlas.group_of[link->from] || id == atlas.group_of[link->to]
		                         ? "unknown"
		                         : "healthy");
}

START_TEST(the_overview_counts_links_and_puts_the_worst_first)
{
	build(CLOS_DEFAULT);
	set("leaf2:swp2", LINK_FAULTY);
	keep(map_overview(&source, WORST(2)));
	ck_assert_str_eq(each("groups", "name"), "pod 1 pod 0");
	assert_json_at(nth("groups", 0), "links",
	               "{'healthy': 23, 'unknown': 0, 'suspect': 0, 'faulty': 1}");
	assert_json_at(nth("groups", 1), "nics",
	               "{'healthy': 4, 'unknown': 0, 'suspect': 0, 'faulty': 0}");
	keep(json_incref(json_object_get(answer, "wiring")));
	ck_assert_uint_eq(json_array_size(json_object_get(answer, "bundles")), 12);
	ck_assert_str_eq(text_at(nth("bundles", 4), "port"), "leaf2:swp2");
	ck_assert_str_eq(text_at(nth("bundles", 4), "state"), "faulty");
	keep(map_overview(&source, (struct page){.offset = 2, .limit = 9, .worst_first = true}));
	ck_assert_str_eq(each("groups", "name"), "core");
}

START_TEST(a_cell_is_the_worst_of_its_cables_in_either_direction)
{
	build(CLOS_DEFAULT);
	set("spine1:swp4", LINK_SUSPECT); /* to leaf1 */
	set("leaf1:swp3", LINK_UNKNOWN);
	set("core0:swp3", LINK_FAULTY); /* to spine2 */
	keep(map_matrix(&source, 0, IN_ORDER, IN_ORDER));
	ck_assert_str_eq(each("rows", "cells"), "hh hs");
	keep(map_matrix(&source, 0, WORST(1), WORST(2)));
	ck_assert_str_eq(each("rows", "cells"), "sh");
	ck_assert_str_eq(each("columns", "name"), "spine1 spine0");
	keep(map_matrix(&source, 2, IN_ORDER, IN_ORDER));
	ck_assert_str_eq(each("rows", "cells"), "hf hh");
	ck_assert_str_eq(each("columns", "name"), "pod 0 pod 1");
}

static const char *sibling_of(const char *port)
{
	json_t *sibling = json_object_get(keep(map_cable(&source, link_at(port))), "sibling");

	return json_is_null(sibling) ? "none" : text_at(json_object_get(sibling, "out"), "from");
}

START_TEST(a_sibling_is_healthy_and_as_like_as_can_be)
{
	build(CLOS_DEFAULT);
	set("leaf1:swp3", LINK_FAULTY);
	ck_assert_str_eq(sibling_of("leaf1:swp3"), "leaf1:swp4");
	set("spine1:swp4", LINK_UNKNOWN);
	ck_assert_str_eq(sibling_of("leaf1:swp3"), "leaf1:swp1");
	set("leaf1:swp1", LINK_SUSPECT);
	set("leaf1:swp2", LINK_SUSPECT);
	ck_assert_str_eq(sibling_of("leaf1:swp3"), "leaf0:swp3");
	set("leaf0:swp3", LINK_UNKNOWN);
	set("leaf0:swp4", LINK_UNKNOWN);
	ck_assert_str_eq(sibling_of("leaf1:swp3"), "none");
	ck_assert_str_eq(sibling_of("gpu01:eth0"), "gpu01:eth1");
}

START_TEST(a_device_lists_the_cables_that_are_asked_for)
{
	build(CLOS_DEFAULT);
	set("core0:swp2", LINK_FAULTY);

	uint32_t spine = topology_find_node(topology, "spine0");

	keep(map_device(&source, spine, NONE, NONE, WORST(3)));
	ck_assert_str_eq(each("cables", "heading"), "up down down");
	ck_assert_str_eq(each("cables", "state"), "faulty healthy healthy");
	ck_assert_int_eq(json_integer_value(json_object_get(answer, "total")), 6);
	keep(map_device(&source, spine, topology_find_node(topology, "leaf1"), NONE, IN_ORDER));
	ck_assert_str_eq(each("cables", "heading"), "down down");
	keep(map_device(&source, spine, NONE, 2, IN_ORDER));
	ck_assert_str_eq(each("cables", "heading"), "up up");
}

static struct job *small_job(void)
{
	struct error error;
	json_t *file = json_from_text(
		"{'name': 'gpu-burn', 'scheduler_id': '4711', 'hosts': 'gpu[02-03]', "
		"'gpus_per_host': 2, 'containers': [{'host': 'gpu02', 'nic': 'eth1', 'address': "
		"'10.244.0.9'}]}");
	struct job *job = job_from_json(file, topology, &error);

	ck_assert_msg(job, "%s", error.text);
	json_decref(file);
	return job;
}

START_TEST(a_nic_that_is_half_seen_is_not_healthy)
{
	build(CLOS_DEFAULT);
	set("gpu03:eth1", LINK_FAULTY);
	snapshot.nics[topology->links[link_at("gpu02:eth0")].nic] = NIC_REPLIES_ELSEWHERE;
	keep(map_rails(&source, NULL, NONE, IN_ORDER));
	ck_assert_str_eq(each("hosts", "cells"), "hh uh hf hh");
	keep(map_rails(&source, NULL, 1, IN_ORDER));
	ck_assert_str_eq(each("hosts", "name"), "gpu03 gpu04");

	struct job *job = small_job();

	keep(map_rails(&source, job, NONE, WORST(9)));
	ck_assert_str_eq(each("hosts", "name"), "gpu03 gpu02");
	job_free(job);
}

START_TEST(blocks_stand_for_every_host)
{
	struct clos clos = CLOS_DEFAULT;

	clos.hosts = 150;
	build(clos);
	set("gpu300:eth0", LINK_SUSPECT);
	keep(map_rails(&source, NULL, NONE, (struct page){0}));
	ck_assert(!nth("hosts", 0) && !nth("blocks", 60));
	ck_assert_str_eq(text_at(nth("blocks", 59), "first"), "gpu296");
	ck_assert_str_eq(text_at(nth("blocks", 59), "cells"), "sh");
	ck_assert_str_eq(text_at(nth("blocks", 58), "cells"), "hh");
}

START_TEST(a_search_puts_the_closest_first)
{
	static const char *const cases[][2] = {
		{"GPU02", "gpu02"},
		{"gpu", "gpu-burn gpu01 gpu02"},
		{"4711", "gpu-burn"},
		{"ine3", "spine3"},
		{"probe", "probe probe:probe0"},
		{"leaf1:swp3", "leaf1:swp3"},
		{"04:eth", "gpu04:eth0 gpu04:eth1"},
		{"10.0.0.2", "gpu01:eth0 gpu03:eth1 gpu04:eth0"},
		{"198.18.0.1", "leaf0 core1"},
		{"10.244.0.9", "gpu02:eth1"},
		{"%s<", ""},
	};

	build(CLOS_DEFAULT);

	json_t *file = json_object();
	struct job_version *version =
		job_version_new("gpu-burn", file, small_job(), VERSION_DECLARED);
	struct job_set *jobs = job_set_new(&version, 1, 0, JOB_PRESENT);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		keep(search_fabric(topology, jobs, cases[i][0], 3));
		ck_assert_str_eq(each("results", "name"), cases[i][1]);
	}
	keep(search_fabric(topology, jobs, "gpu", 1));
	ck_assert_int_eq(json_integer_value(json_object_get(answer, "total")), 5);
	job_set_free(jobs);
	job_version_release(version);
	json_decref(file);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, demolish);
	tcase_add_loop_test(tests, finds_the_pods_and_cores_of_random_fabrics, 0, 40);
	tcase_add_test(tests, the_overview_counts_links_and_puts_the_worst_first);
	tcase_add_test(tests, a_cell_is_the_worst_of_its_cables_in_either_direction);
	tcase_add_test(tests, a_sibling_is_healthy_and_as_like_as_can_be);
	tcase_add_test(tests, a_device_lists_the_cables_that_are_asked_for);
	tcase_add_test(tests, a_nic_that_is_half_seen_is_not_healthy);
	tcase_add_test(tests, blocks_stand_for_every_host);
	tcase_add_test(tests, a_search_puts_the_closest_first);
}
