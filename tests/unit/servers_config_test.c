#include <stdio.h>
#include <unistd.h>

#include "common/service/config.h"
#include "tests/unit/json_text.h"

/* Servers s1 to s4 are on the plane of switch a, and s2 is on that of b as well. */
#define HOST(n, more)                                                                           \
	"{'name': 's" #n "', 'role': 'probe-server', 'nics': [{'name': 'p', 'address': '10." #n \
	".0.2'}, {'name': 'm', 'address': '10." #n ".1.2'}" more "]},"
#define CABLES(n) "{'a': 'a:p" #n "', 'b': 's" #n ":p'}, {'a': 'a:m" #n "', 'b': 's" #n ":m'},"
#define PROBER(n, more)                                                         \
	"{'port': 'p" #n "', 'address': '10." #n ".0.2/24', 'gateway': '10." #n \
	".0.1', 'dscp': 5" more "}"
#define COLLECTOR(n) \
	"{'port': 'm" #n "', 'address': '10." #n ".1.2/24', 'gateway': '10." #n ".1.1'}"
#define NAMED(name, n, more) \
	"{'name': '" name "', 'prober': " PROBER(n, more) ", 'collector': " COLLECTOR(n) "}"
#define SERVER(n) NAMED("s" #n, n, "")
#define KAFKA "'kafka': {'properties': {'bootstrap.servers': '127.0.0.1:9092'}}, "
#define SERVERS(list) KAFKA "'servers': [" list "]"

/* clang-format off */
static const char topology_text[] =
	"{'switches': [{'name': 'a', 'address': '10.9.0.1'}, {'name': 'b', 'address': '10.9.0.2'}],"
	" 'hosts': [" HOST(1, "") HOST(3, "") HOST(4, "")
	HOST(2, ", {'name': 'q', 'address': '10.5.0.2'}, {'name': 'n', 'address': '10.5.1.2'}")
	"  {'name': 'gpu', 'nics': [{'name': 'e', 'address': '10.8.0.2'}]}],"
	" 'links': [" CABLES(1) CABLES(2) CABLES(3) CABLES(4)
	"  {'a': 'b:1', 'b': 's2:q'}, {'a': 'b:2', 'b': 's2:n'}]}";

static const char three[] = SERVERS(
	SERVER(1) ", {'name': 's2', 'telemetry': {'listen': ['127.0.0.1:6343']},"
	" 'prober': [" PROBER(5, "") ", " PROBER(2, "") "],"
	" 'collector': [" COLLECTOR(5) ", " COLLECTOR(2) "]}, " SERVER(3));

static const char *const refusals[][2] = {
	{SERVERS(SERVER(1) "," SERVER(2) "," SERVER(3) "," SERVER(4)),
	 "servers[3]: s4 would be the fourth probe server of plane 0"},
	{SERVERS(""), "servers: is empty"},
	{"'servers': [" SERVER(1) "]", "add \"kafka\""},
	{SERVERS(SERVER(1)) ", 'prober': " PROBER(2, ""), "takes the place of"},
	{SERVERS(SERVER(1) "," SERVER(1)), "servers[1].name: s1 is listed twice"},
	{SERVERS(NAMED("gpu", 1, "")), "no host \"gpu\" with the role"},
	{SERVERS(NAMED("../s1", 1, "")), "cannot be part of a Kafka topic's name"},
	{SERVERS(SERVER(1) "," NAMED("s2", 1, "")), "servers[1].prober: has the address of s1:p"},
	{SERVERS(SERVER(1) "," NAMED("s2", 2, ", 'mtu': 9000")), "\"mtu\" differs from that of s1"},
	{SERVERS(NAMED("s1", 1, ", 'sources': '10.7.0.0/24'") ","
	         NAMED("s2", 2, ", 'sources': '10.7.0.64/26'")), "\"sources\" overlap those of s1"},
	{SERVERS(NAMED("s1", 1, ", 'max_per_nic': 2")), "raise both to at least 3"},
	{SERVERS("{'name': 's1', 'prober': " PROBER(1, "") "}"), "\"collector\" is missing"},
};
/* clang-format on */

static struct error error;
static char folder[] = "/tmp/servers_config_test.XXXXXX";
static char config_path[PATH_MAX], topology_path[PATH_MAX];

static void save(const char *text, const char *path)
{
	json_t *root = json_from_text(text);

	ck_assert_int_eq(json_dump_file(root, path, 0), 0);
	json_decref(root);
}

static void make_folder(void)
{
	ck_assert_ptr_nonnull(mkdtemp(folder));
	snprintf(config_path, sizeof(config_path), "%s/shared.json", folder);
	snprintf(topology_path, sizeof(topology_path), "%s/planes.json", folder);
	save(topology_text, topology_path);
}

static void remove_folder(void)
{
	ck_assert(!unlink(config_path) && !unlink(topology_path) && !rmdir(folder));
}

static const char *file_with(const char *keys)
{
	char text[2048];

	snprintf(text, sizeof(text), "{'topology': 'planes.json', 'state_dir': '/s', %s}", keys);
	save(text, config_path);
	return config_path;
}

START_TEST(the_localizer_has_every_servers_planes)
{
	static const unsigned places[][3] = {{0, 0, 3}, {1, 0, 1}, {0, 1, 3}, {0, 2, 3}};
	struct config *config = config_load(file_with(three), &error);

	ck_assert_msg(config, "%s", error.text);
	ck_assert(config->n_planes == 4 && !config->server && config->telemetry.n_listeners == 0);
	ck_assert_str_eq(config->state_dir, "/s");
	for (unsigned i = 0; i < 4; i++) {
		const struct plane *plane = &config->planes[i];

		ck_assert(plane->index == i && plane->number == places[i][0]);
		ck_assert(plane->seat == places[i][1] && plane->n_seats == places[i][2]);
		ck_assert_uint_eq(plane->max_per_nic, 1000 / plane->n_seats);
	}
	config_free(config);
}

START_TEST(a_server_has_its_own)
{
	struct config *config = config_load_server(file_with(three), "s2", &error);

	ck_assert_msg(config, "%s", error.text);
	ck_assert(config->n_planes == 2 && config->n_fleet == 4 &&
	          config->telemetry.n_listeners == 1);
	ck_assert(config->planes[1].index == 1 && config->planes[1].seat == 1);
	ck_assert_str_eq(config->prober.ports[1].device, "p2");
	ck_assert_str_eq(config->state_dir, "/s/server-s2");
	config_free(config);
	ck_assert_ptr_null(config_load_server(config_path, "s4", &error));
	ck_assert_contains(error.text, "none is named \"s4\"; give --server one of s1, s2, s3");
}

START_TEST(a_file_for_one_server_takes_no_name)
{
	struct config *config = config_load_server(
		file_with("'prober': " PROBER(1, "") ", 'collector': " COLLECTOR(1)), NULL, &error);

	ck_assert(config && !config->n_fleet && !config->planes[0].server);
	config_free(config);
	ck_assert_ptr_null(config_load_server(config_path, "s1", &error));
	ck_assert_contains(error.text, "has no \"servers\"");
}

START_TEST(refuses)
{
	ck_assert_ptr_null(config_load(file_with(refusals[_i][0]), &error));
	ck_assert_contains(error.text, refusals[_i][1]);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_unchecked_fixture(tests, make_folder, remove_folder);
	tcase_add_test(tests, the_localizer_has_every_servers_planes);
	tcase_add_test(tests, a_server_has_its_own);
	tcase_add_test(tests, a_file_for_one_server_takes_no_name);
	tcase_add_loop_test(tests, refuses, 0, ARRAY_SIZE(refusals));
}
