#include <stdio.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/flows/places.h"
#include "common/service/config.h"
#include "tests/unit/json_text.h"

/* Two planes, and a NIC with no cable. */
static const char topology_text[] =
	"{'switches': [{'name': 'a', 'address': '10.9.0.1'}, {'name': 'b', 'address': '10.9.0.2'}],"
	" 'hosts': [{'name': 'probe', 'role': 'probe-server', 'nics': ["
	"  {'name': 'p0', 'address': '10.0.0.2'}, {'name': 'm0', 'address': '10.0.1.2'},"
	"  {'name': 'p1', 'address': '10.1.0.2'}, {'name': 'm1', 'address': '10.1.1.2'},"
	"  {'name': 'loose', 'address': '10.0.0.9'}]}],"
	" 'links': [{'a': 'a:1', 'b': 'probe:p0'}, {'a': 'a:2', 'b': 'probe:m0'},"
	"           {'a': 'b:1', 'b': 'probe:p1'}, {'a': 'b:2', 'b': 'probe:m1'}]}";

#define PROBER0 "'port': 'p0', 'address': '10.0.0.2/24', 'gateway': '10.0.0.1', 'dscp': 5"
#define PROBER1 "'port': '3b:00.0', 'address': '10.1.0.2/31', 'gateway': '10.1.0.3', 'dscp': 6"
#define MIRROR0 "'port': 'm0', 'address': '10.0.1.2/24', 'gateway': '10.0.1.1'"
#define MIRROR1 "'port': 'net_null0,no-rx=1', 'address': '10.1.1.2/24', 'gateway': '10.1.1.1'"

static const char every_key[] =
	"{'api': {'listen': '[::1]:80'}, 'localizer': {'clear_after_s': 0.5}, 'state_dir': '/s',"
	" 'kafka': {'properties': {'acks': 'all', 'linger.ms': 7, 'enable.idempotence': true}},"
	" 'telemetry': {'listen': ['0.0.0.0:6343', '[::]:6343'], 'buffer_mib': 2, 'max_flows': 3,"
	"  'interval_s': 100, 'cpu': 4, 'uet_port': 0, 'uet_protocol': 253, 'trimmed_dscp': [1, "
	"63],"
	"  'csig_compact': '0x88b5', 'csig_wide': '88b6'},"
	" 'prober': [{" PROBER0 ", 'cpu': 1, 'eal': ['-v']},"
	"            {'port': '3b:00.0', 'address': '10.1.0.2/31', 'gateway': '10.1.0.3',"
	"             'dscp': [6, 0], 'rate': 10, 'max_rate': 11, 'max_per_nic': 12,"
	"             'max_per_switch': 13, 'mtu': 9000, 'timeout_ms': 40, 'target_port': 14,"
	"             'latency_us': 900, 'sources': '10.1.0.0/28',"
	"             'overlay_prefixes': ['10.244.0.0/16', '10.0.0.0/9']}],"
	" 'collector': [{" MIRROR0 "}, {" MIRROR1 "}]}";

static struct error error;
static char folder[] = "/tmp/config_test.XXXXXX";
static char config_path[PATH_MAX], topology_path[PATH_MAX];

static void save(json_t *root, const char *path)
{
	ck_assert_int_eq(json_dump_file(root, path, 0), 0);
	json_decref(root);
}

static void make_folder(void)
{
	ck_assert_ptr_nonnull(mkdtemp(folder));
	snprintf(config_path, sizeof(config_path), "%s/faultline.json", folder);
	snprintf(topology_path, sizeof(topology_path), "%s/fabric.json", folder);
	save(json_from_text(topology_text), topology_path);
}

static void remove_folder(void)
{
	unlink(config_path);
	unlink(topology_path);
	rmdir(folder);
}

/* The smallest valid configuration, with changes laid over it. */
static json_t *changed(const char *changes_text)
{
	json_t *root = json_from_text("{'topology': 'fabric.json', 'state_dir': 'state',"
	                              " 'prober': {" PROBER0 "}, 'collector': {" MIRROR0 "}}");
	json_t *changes = json_from_text(changes_text);

	json_object_update_recursive(root, changes);
	json_decref(changes);
	return root;
}

static struct config *load(json_t *root)
{
	save(root, config_path);
	return config_load(config_path, &error);
}

START_TEST(fills_in_defaults)
{
	struct config *config = load(changed("{}"));

	ck_assert_msg(config, "%s", error.text);
	ck_assert_uint_eq(config->n_planes, 1);
	ck_assert_int_eq(strncmp(config->state_dir, folder, strlen(folder)), 0);
	ck_assert_str_eq(config->state_dir + strlen(folder), "/state");
	ck_assert_str_eq(config->api.endpoint.listen, "127.0.0.1:9470");
	ck_assert_uint_eq(ntohs(config->api.endpoint.address.v4.sin_port), 9470);
	ck_assert_uint_eq(config->clear_after_ns, 10 * NS_PER_S);
	ck_assert_ptr_null(config->kafka_properties);
	ck_assert_uint_eq(config->prober.cpu, NONE);
	ck_assert_uint_eq(config->prober.ports[0].kind, PORT_KERNEL);
	ck_assert_uint_eq(config->collector.ports[0].gateway, 0x0a000101);
	ck_assert_uint_eq(config->planes[0].rate, 1000);
	ck_assert_uint_eq(config->planes[0].max_rate, 2000);
	ck_assert_uint_eq(config->planes[0].latency_ns, 250 * NS_PER_US);
	ck_assert_uint_eq(config->planes[0].first_source, 0x0a000002);
	config_free(config);

	config = load(changed("{'prober': {'max_rate': 100}}"));
	ck_assert_uint_eq(config->planes[0].rate, 50);
	config_free(config);
}

START_TEST(reads_every_key)
{
	struct config *config = load(changed(every_key));

	ck_assert_msg(config, "%s", error.text);

	const struct plane *plane = &config->planes[1];
	json_t *properties =
		json_from_text("{'acks': 'all', 'linger.ms': '7', 'enable.idempotence': 'true'}");

	ck_assert(json_equal(config->kafka_properties, properties));
	ck_assert_str_eq(config->state_dir, "/s");
	ck_assert_uint_eq(config->api.endpoint.address.any.sa_family, AF_INET6);
	ck_assert_uint_eq(config->clear_after_ns, NS_PER_S / 2);
	ck_assert(config->prober.cpu == 1 && config->collector.cpu == NONE);
	ck_assert_str_eq(config->prober.eal[0], "-v");
	ck_assert_uint_eq(config->prober.ports[1].kind, PORT_PCI);
	ck_assert_uint_eq(config->collector.ports[1].kind, PORT_VIRTUAL);
	ck_assert_uint_gt(config->collector.ports[1].mtu, 9000);
	ck_assert(plane->index == 1 && plane->prober_nic == 2 && plane->collector_nic == 3);
	ck_assert(plane->n_dscps == 2 && plane->dscps[0] == 6 && plane->dscps[1] == 0);
	ck_assert(plane->rate == 10 && plane->max_rate == 11);
	ck_assert(plane->max_per_nic == 12 && plane->max_per_switch == 13);
	ck_assert(plane->mtu == 9000 && plane->target_port == 14);
	ck_assert_uint_eq(plane->timeout_ns, 40 * NS_PER_MS);
	ck_assert_uint_eq(plane->latency_ns, 900 * NS_PER_US);
	ck_assert(plane->first_source == 0x0a010000 && plane->n_sources == 16);
	ck_assert(plane_allows_container(plane, config->topology, 0x0af4ffff));
	ck_assert(!plane_allows_container(plane, config->topology, 0x0af50000));
	ck_assert(!plane_allows_container(plane, config->topology, plane->first_source));
	ck_assert(!plane_allows_container(config->planes, config->topology, 0x0af4ffff));
	json_decref(properties);
	config_free(config);
}

START_TEST(reads_the_telemetry_keys)
{
	struct config *config = load(changed(every_key));

	ck_assert_msg(config, "%s", error.text);

	const struct telemetry_config *telemetry = &config->telemetry;

	ck_assert_uint_eq(telemetry->n_listeners, 2);
	ck_assert_uint_eq(telemetry->listeners[1].address.any.sa_family, AF_INET6);
	ck_assert(telemetry->buffer_bytes == 2 << 20 && telemetry->max_flows == 3);
	ck_assert(telemetry->interval_ns == 100 * NS_PER_S && telemetry->idle_ns == 200 * NS_PER_S);
	ck_assert(telemetry->cpu == 4 && telemetry->uet_port == 0 &&
	          telemetry->uet_protocol == 253);
	ck_assert_uint_eq(telemetry->trimmed_dscps, UINT64_C(1) << 63 | 2);
	ck_assert(telemetry->csig_compact_type == 0x88b5 && telemetry->csig_wide_type == 0x88b6);
	config_free(config);
}

static const char *const refusals[][2] = {
	{"{'statedir': 'x'}", "top level: unknown key \"statedir\"; did you mean \"state_dir\""},
	{"{'switches': []}", "this is a topology"},
	{"{'prober': {'shadow_dscp': 5}}", "prober.shadow_dscp: 5 is also in \"dscp\""},
	{"{'prober': {'shadow_dscp': 0}}", "prober.shadow_dscp"},
	{"{'state_dir': ''}", "state_dir: is empty"},
	{"{'topology': 'absent.json'}", "/absent.json: cannot read it"},
	{"{'api': {'listen': '0.0.0.0:9470'}}", "api.listen: 0.0.0.0:9470 is not a loopback"},
	{"{'api': {'listen': '[::]:9470'}}", "so it needs a token"},
	{"{'api': {'tls': {'certificate_file': 'a'}}}", "key_file"},
	{"{'notifiers': [{'type': 'pager', 'url': 'http://x'}]}", "notifiers[0].type"},
	{"{'notifiers': [{'type': 'webhook'}]}", "either \"url\" or \"url_file\""},
	{"{'notifiers': [{'type': 'webhook', 'url': 'x', 'name': '../a'}]}", "notifiers[0].name"},
	{"{'notifiers': [{'type': 'webhook', 'url': 'x', 'resend_s': 5}]}", "only Alertmanager"},
	{"{'notifiers': [{'type': 'webhook', 'url': 'x', 'labels': {'a b': 'c'}}]}",
         "label's name"},
	{"{'notifiers': [{'type': 'webhook', 'url': 'x', 'labels': {'kind': 'c'}}]}", "itself"},
	{"{'notifiers': [{'type': 'webhook', 'url': 'x'}, {'type': 'webhook', 'url': 'y'}]}",
         "give each a"},
	{"{'api': {'url': 'faultline.example'}}", "api.url: expected a URL"},
	{"{'api': {'url': 'https://user@faultline.example'}}", "api.url: expected a URL"},
	{"{'api': {'listen': '127.0.0.1'}}", "is not an address and a port"},
	{"{'api': {'listen': '[:1'}}", "is not an address and a port"},
	{"{'prober': {'latency_us': 0}}", "prober.latency_us: expected"},
	{"{'localizer': {'clear_after_s': 0}}", "localizer.clear_after_s: expected a number"},
	{"{'kafka': {'properties': {'acks': []}}}", "kafka.properties.acks: expected a string"},
	{"{'telemetry': {'listen': ['6343']}}", "telemetry.listen[0]: \"6343\" is not an address"},
	{"{'telemetry': {'listen': '[::]:6343'}}", "telemetry.listen: expected"},
	{"{'telemetry': {'listen': ['[::1]:1', '[0::1]:1']}}",
         "telemetry.listen[1]: is listed twice"},
	{"{'telemetry': {'interval_s': 5, 'idle_s': 9}}", "make it at least 10"},
	{"{'telemetry': {'csig_wide': '0x800'}}", "telemetry.csig_wide: \"0x800\" is no tag's"},
	{"{'prober': {'rat': 1}}", "prober: unknown key \"rat\"; did you mean \"rate\""},
	{"{'prober': {'port': 'eth0,qpairs=2'}}", "prober.port: \"eth0,qpairs=2\" names no port"},
	{"{'prober': {'port': 'm0'}}", "collector.port: \"m0\" is used twice"},
	{"{'prober': {'address': '10.0.0.2'}}", "prober.address: \"10.0.0.2\" is not an IPv4"},
	{"{'prober': {'address': '10.0.0.3/24'}}", "no NIC of the topology has 10.0.0.3"},
	{"{'prober': {'address': '10.0.0.9/24'}}", "probe:loose has no cable"},
	{"{'prober': {'gateway': '10.0.1.1'}}", "prober.gateway: 10.0.1.1 is not another address"},
	{"{'prober': {'gateway': '10.0.0.2'}}", "prober.gateway: 10.0.0.2 is not another address"},
	{"{'prober': {'address': '10.0.1.2/16'}}", "collector.address: another port has this"},
	{"{'prober': {'dscp': 64}}", "prober.dscp: expected a whole number from 0 to 63"},
	{"{'prober': {'dscp': []}}", "prober.dscp: is empty"},
	{"{'prober': {'dscp': [1, 1]}}", "prober.dscp[1]: 1 is listed twice"},
	{"{'prober': {'dscp': [1, 2, 3, 4, 5, 6, 7, 8, 9]}}", "the limit is 8"},
	{"{'prober': {'rate': 9, 'max_rate': 9}}", "prober.max_rate: 9 leaves nothing"},
	{"{'prober': {'sources': '10.5.0.1/24'}}", "with its host bits zero"},
	{"{'prober': {'sources': '10.9.0.0/24'}}", "holds an address of a;"},
	{"{'prober': {'overlay_prefixes': ['0.0.0.0/0']}}",
         "overlay_prefixes[0]: \"0.0.0.0/0\" is not"},
	{"{'prober': {'overlay_prefixes': ['224.0.0.0/8']}}", "is not a unicast prefix"},
	{"{'prober': {'overlay_prefixes': '10.244.0.0/16'}}", "expected an array"},
	{"{'prober': {'eal': [1]}}", "prober.eal[0]: expected a string"},
	{"{'collector': {'queues': 2}}", "collector.queues: 2 queues need workers"},
	{"{'collector': {'workers': 2, 'queues': 5}}", "collector.queues: expected"},
	{"{'prober': []}", "prober: is empty"},
	{"{'prober': [{" PROBER0 "}, {" PROBER1 "}]}",
         "collector: needs one entry for each of the 2"},
	{"{'collector': {" MIRROR1 "}}", "no links lead from this NIC to its prober"},
	{"{'prober': [{" PROBER0 "}, {" PROBER1 ", 'cpu': 0}],"
         " 'collector': [{" MIRROR0 "}, {" MIRROR1 "}]}",
         "prober[1]: \"cpu\" and \"eal\" apply to all planes"},
};

START_TEST(refuses_with_file_and_place)
{
	ck_assert_ptr_null(load(changed(refusals[_i][0])));
	ck_assert_contains(error.text, config_path);
	ck_assert_contains(error.text, refusals[_i][1]);
}

START_TEST(reads_the_api_without_the_topology)
{
	struct api_config api;

	save(changed("{'topology': 'absent.json', 'api': {'listen': '127.0.0.2:1'}}"), config_path);
	ck_assert_int_eq(config_load_api(config_path, &api, &error), 0);
	ck_assert_str_eq(api.endpoint.listen, "127.0.0.2:1");
	save(changed("{'api': {'lisen': '127.0.0.2:1'}}"), config_path);
	ck_assert_int_lt(config_load_api(config_path, &api, &error), 0);
	ck_assert_contains(error.text, "did you mean \"listen\"");
}

START_TEST(damage_is_refused_or_harmless)
{
	struct random random = {1};
	unsigned accepted = 0;

	for (unsigned trial = 0; trial < 2000; trial++) {
		json_t *root = changed(every_key);

		json_mutate(&random, root);

		struct config *config = load(root);

		if (!config)
			ck_assert_contains(error.text, config_path);
		for (unsigned i = 0; config && i < config->n_planes; i++) {
			const struct plane *plane = &config->planes[i];

			ck_assert(plane->rate > 0 && plane->max_rate > plane->rate);
			ck_assert(plane->n_dscps > 0 && plane->prober_nic != plane->collector_nic);
			ck_assert(config->prober.ports[i].device &&
			          config->collector.ports[i].device);
		}
		accepted += config != NULL;
		config_free(config);
	}
	ck_assert(accepted > 50 && accepted < 1000);
}

START_TEST(reads_counters)
{
	struct config *config =
		load(changed("{'kafka': {'properties': {'acks': 1}}, 'counters': {'stale_after_s': "
	                     "30, 'max_series': 9,"
	                     " 'gnmi': [{'file': 'g.json'}, {'pipe': '/p'}, {'topic': 't'},"
	                     "          {'topic': 't', 'properties': {'fetch.min.bytes': 5}}],"
	                     " 'aliases': {'b': ['sw2'], 'a:2': ['etp2', 77]},"
	                     " 'mappings': [{'path': '{port}/X', 'counter': 'paused_us', 'scale': "
	                     "0.5, 'bits': 32, 'priority': 3}]}}"));

	ck_assert_msg(config, "%s", error.text);

	const struct counter_settings *settings = &config->counters.settings;
	const struct gnmi_input *inputs = config->counters.inputs;
	const struct counter_mapping *mapping = settings->mappings;

	ck_assert(settings->stale_ns == 30 * NS_PER_S && settings->max_series == 9);
	ck_assert(inputs[0].kind == GNMI_FILE && inputs[1].kind == GNMI_PIPE);
	ck_assert_contains(inputs[0].name, folder);
	ck_assert(json_object_get(inputs[2].properties, "acks") &&
	          !json_object_get(inputs[3].properties, "acks"));
	ck_assert(settings->n_aliases == 3 && settings->aliases[0].link == NONE);
	ck_assert_uint_eq(settings->aliases[2].link, topology_find_port(config->topology, "a:2"));
	ck_assert_uint_eq(settings->aliases[2].index, 77);
	ck_assert(mapping->meaning == READING_PAUSED_US && mapping->narrow);
	ck_assert(mapping->scale == 0.5 && mapping->priorities == 8);
	config_free(config);
}

static struct hop_place place_of(const struct config *config, const char *exporter, uint32_t index)
{
	struct flow_hop hop = {.port = index};

	hop.exporter.version = text_to_ip(exporter, hop.exporter.bytes);
	return flow_find_hop(config->topology, &hop);
}

START_TEST(aliases_name_the_exporters_of_flows)
{
	struct config *config =
		load(changed("{'counters': {'aliases': {'a': ['2001:DB8:0::1', 'sw1'], 'a:2': [77],"
	                     " 'b': ['192.0.2.2'], 'probe': ['192.0.2.3']}}}"));

	ck_assert_msg(config, "%s", error.text);
	ck_assert_uint_eq(place_of(config, "2001:db8::1", 77).port,
	                  topology_find_port(config->topology, "a:2"));
	ck_assert_uint_eq(place_of(config, "10.9.0.1", 77).port,
	                  topology_find_port(config->topology, "a:2"));
	ck_assert_uint_eq(place_of(config, "192.0.2.2", 77).node,
	                  topology_find_node(config->topology, "b"));
	ck_assert_uint_eq(place_of(config, "192.0.2.2", 77).port, NONE);
	ck_assert_uint_eq(place_of(config, "192.0.2.3", 77).node, NONE);
	ck_assert_uint_eq(place_of(config, "2001:db8::2", 77).node, NONE);
	config_free(config);
}

#define MAPPING(members) "{'counters': {'mappings': [{" members "}]}}"

static const char *const counter_refusals[][2] = {
	{"{'counters': {'gnmi': [{}]}}", "counters.gnmi[0]: give exactly one"},
	{"{'counters': {'gnmi': [{'file': 'a', 'pipe': 'b'}]}}", "give exactly one"},
	{"{'counters': {'gnmi': [{'file': 'a'}, {'pipe': 'a'}]}}", "gnmi[1]: is listed twice"},
	{"{'counters': {'gnmi': [{'topic': 't'}]}}", "no brokers"},
	{"{'counters': {'gnmi': [{'topic': '^t.*'}]}}", "a topic's name"},
	{"{'counters': {'gnmi': [{'file': 'a', 'properties': {}}]}}", "only a \"topic\""},
	{"{'counters': {'aliases': {'10.1.1.1': ['a']}}}", "the topology's name comes first"},
	{"{'counters': {'aliases': {'a': 'x'}}}", "aliases.a: expected an array"},
	{"{'counters': {'aliases': {'a': ['x'], 'b': ['X']}}}", "another device"},
	{"{'counters': {'aliases': {'a:1': [5], 'a:2': [5]}}}", "another port"},
	{MAPPING("'path': '/a', 'counter': 'crc_error'"), "did you mean \"crc_errors\""},
	{MAPPING("'path': '/a[name=x]/b', 'counter': 'crc_errors'"), "leave out the keys"},
	{MAPPING("'path': '/a/*', 'counter': 'crc_errors'"), "no wildcards"},
	{MAPPING("'path': '{port}/', 'counter': 'crc_errors'"), "empty element"},
	{MAPPING("'path': 'a', 'counter': 'crc_errors', 'bits': 48"), "32 or 64"},
	{MAPPING("'path': 'a', 'counter': 'crc_errors', 'unit': 'dbm'"), "only rx_power_nw"},
};

START_TEST(refuses_counters)
{
	ck_assert_ptr_null(load(changed(counter_refusals[_i][0])));
	ck_assert_contains(error.text, counter_refusals[_i][1]);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_unchecked_fixture(tests, make_folder, remove_folder);
	tcase_add_test(tests, fills_in_defaults);
	tcase_add_test(tests, reads_every_key);
	tcase_add_test(tests, reads_the_telemetry_keys);
	tcase_add_loop_test(tests, refuses_with_file_and_place, 0, ARRAY_SIZE(refusals));
	tcase_add_test(tests, reads_counters);
	tcase_add_test(tests, aliases_name_the_exporters_of_flows);
	tcase_add_loop_test(tests, refuses_counters, 0, ARRAY_SIZE(counter_refusals));
	tcase_add_test(tests, reads_the_api_without_the_topology);
	tcase_add_test(tests, damage_is_refused_or_harmless);
}
