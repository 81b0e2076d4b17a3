/* A trace inside the localizer: its request, its wait and its answer. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "localizer/daemon/tracer.h"
#include "localizer/trace/answer.h"
#include "tests/unit/fabric.h"

#define ACROSS "'src': 'gpu01:eth1', 'dst': 'gpu03:eth0'"

static struct topology *topology;
static struct reporter reporter;
static struct snapshot snapshot;
static struct trace_request request;
static struct error error;
static json_t *answer;

static void build(struct clos clos)
{
	topology = fabric_new(clos);
	ck_assert_int_eq(reporter_init(&reporter, topology, 0), 0);
	ck_assert_int_eq(snapshot_init(&snapshot, topology), 0);
	snapshot.taken_ns = 3 * NS_PER_S;
	for (uint32_t i = 0; i < topology->n_links; i++)
		snapshot.links[i] =
			(struct link_coverage){.state = LINK_HEALTHY, .passed_ns = NS_PER_S};
}

static void tear_down(void)
{
	json_decref(answer);
	trace_request_fini(&request);
	snapshot_fini(&snapshot);
	reporter_fini(&reporter);
	topology_free(topology);
	answer = NULL;
	request.routes = NULL;
}

/* Takes the reference. */
static int read_json(json_t *json)
{
	char *body = json_dumps(json, JSON_ENCODE_ANY);

	trace_request_fini(&request);

	int status = trace_request_read(&request, topology, body, strlen(body), &error);

	free(body);
	json_decref(json);
	return status;
}

static void ask(const char *text, struct shadow_result result)
{
	json_t *faults = json_from_text("[{'id': 9, 'kind': 'loss', 'summary': 'drops some'}]");

	ck_assert_msg(read_json(json_from_text(text)) == 0, "%s", error.text);
	json_decref(answer);
	answer = trace_answer(&reporter, &snapshot, &request, &result, faults);
	ck_assert_ptr_nonnull(answer);
	json_decref(faults);
}

static const struct shadow_result off = {.notice.status = SHADOW_OFF};

/* Compares one member of each element of a list of the answer. */
static void assert_each(const char *list, const char *key, const char *expected)
{
	json_t *found = json_pack("{s[]}", key), *element;
	size_t i;

	json_array_foreach(json_object_get(answer, list), i, element) {
		json_t *value = json_object_get(element, key);

		json_array_append(json_object_get(found, key), value ? value : json_null());
	}
	assert_json_at(found, key, expected);
	json_decref(found);
}

static struct link_coverage *link_at(const char *port)
{
	return &snapshot.links[topology_find_port(topology, port)];
}

static const char *const refusals[][2] = {
	{"{'src': 'gpu01:eth0'}", "dst"},
	{"{'src': 'gpu01', 'dst': 'gpu02:eth0'}",
         "src: gpu01 has 4 NICs; give one of gpu01:eth0, "},
	{"{'src': 'gpu01:eth0', 'dst': 'gpu02:'}", "dst: gpu02 has no NIC \"\""},
	{"{'src': 'gpu99:eth0', 'dst': 'gpu02:eth0'}", "has no host \"gpu99:eth0\""},
	{"{'src': 'leaf0', 'dst': 'gpu02:eth0'}", "leaf0 is a switch"},
	{"{'src': 'gpu01:eth0', 'dst': '198.19.255.77'}",
         "no NIC of the topology has 198.19.255.77"},
	{"{'src': 'gpu01:eth0', 'dst': 'gpu01:eth0'}", "the same NIC"},
	{"{'src': 'gpu01:eth0', 'dst': 'gpu02:eth2'}", "give two NICs of one plane"},
	{"{" ACROSS ", 'sport': 0}", "sport"},
	{"{" ACROSS ", 'dport': 65536}", "dport"},
	{"{" ACROSS ", 'ttl': 64}", "unknown key \"ttl\""},
};

START_TEST(refuses_what_is_no_flow_of_the_topology)
{
	struct clos clos = CLOS_DEFAULT;

	clos.planes = 2;
	build(clos);
	ck_assert_int_eq(read_json(json_from_text(refusals[_i][0])), -EINVAL);
	ck_assert_contains(error.text, refusals[_i][1]);
}

START_TEST(finds_a_nic_by_its_host_or_its_address)
{
	struct clos clos = CLOS_DEFAULT;

	clos.rails = 1;
	build(clos);
	ask("{'src': 'gpu01', 'dst': 'gpu02:eth0'}", off);

	json_t *source = json_object_get(answer, "src");

	ck_assert_str_eq(text_at(source, "nic"), "gpu01:eth0");
	ck_assert_uint_eq(request.flow.destination_port, 4791);
	assert_each("hops", "total", "[1, 1]");

	uint32_t nic = request.flow.source;

	ck_assert_int_eq(
		read_json(json_pack("{ss ss}", "src", "gpu08", "dst", text_at(source, "address"))),
		0);
	ck_assert(request.flow.destination == nic && request.flow.hops == 4);
}

START_TEST(a_damaged_request_is_refused_or_names_real_nics)
{
	struct random random = {1};

	build(CLOS_DEFAULT);
	for (int i = 0; i < 500; i++) {
		json_t *json = json_from_text("{" ACROSS ", 'sport': 1, 'dport': 2, 'limit': 3}");

		json_mutate(&random, json);
		if (read_json(json) == 0)
			ck_assert(request.flow.source < topology->n_nics &&
			          request.flow.destination < topology->n_nics && request.limit);
		else
			ck_assert_str_ne(error.text, "");
	}
}

START_TEST(unknown_is_never_healthy)
{
	build(CLOS_DEFAULT);
	link_at("leaf0:swp1")->state = LINK_FAULTY;
	ask("{" ACROSS "}", off);
	ck_assert_str_eq(text_at(answer, "method"), "possible");
	ck_assert_str_eq(text_at(answer, "reason"), "off");
	ck_assert_str_eq(text_at(answer, "state"), "healthy");
	assert_each("hops", "total", "[1, 4, 4, 4, 4, 1]");

	link_at("leaf1:swp2")->state = LINK_UNKNOWN;
	ask("{" ACROSS "}", off);
	ck_assert_str_eq(text_at(answer, "state"), "unknown");
	assert_json_at(answer, "possible_paths", "{'total': 32, 'healthy': 24}");

	link_at("gpu01:eth1")->state = LINK_UNKNOWN;
	ask("{" ACROSS "}", off);
	assert_json_at(answer, "possible_paths", "{'total': 32, 'healthy': 0}");
}

START_TEST(lists_the_gravest_links_of_a_wide_tier)
{
	build((struct clos){.planes = 1,
	                    .pods = 2,
	                    .leaves = 1,
	                    .spines = 32,
	                    .cores = 32,
	                    .parallel = 1,
	                    .hosts = 1,
	                    .rails = 1});
	*link_at("spine31:swp33") = (struct link_coverage){.state = LINK_FAULTY, .fault = 9};
	ask("{'src': 'gpu01', 'dst': 'gpu02', 'limit': 3}", off);
	assert_each("hops", "total", "[1, 32, 1024, 1024, 32, 1]");
	assert_json_at(answer, "faults", "[{'id': 9, 'kind': 'loss', 'summary': 'drops some'}]");
	assert_json_at(answer, "possible_paths", "{'total': 1024, 'healthy': 1023}");

	json_t *links =
		json_object_get(json_array_get(json_object_get(answer, "hops"), 2), "links");

	ck_assert_uint_eq(json_array_size(links), 3);
	ck_assert_str_eq(text_at(json_array_get(links, 0), "from"), "spine31:swp33");
}

static struct hop hop_from(const char *port)
{
	uint32_t link = topology_find_port(topology, port);

	return (struct hop){link, topology->links[link].to};
}

/* From leaf0 to leaf1 through spine0. */
#define BESIDE "{'src': 'gpu01:eth0', 'dst': 'gpu01:eth1', 'sport': 1}"

static struct shadow_result traced(void)
{
	struct path path = {.n_hops = 4,
	                    .hops = {hop_from("gpu01:eth0"), hop_from("leaf0:swp1"),
	                             hop_from("spine0:swp3"), hop_from("leaf1:swp5")}};

	return (struct shadow_result){
		.notice.sent = 5, .n_paths = 1, .paths = {{.path = path, .seen = 6, .probes = 5}}};
}

START_TEST(a_traced_path_has_only_its_own_health)
{
	build(CLOS_DEFAULT);
	*link_at("leaf0:swp2") = (struct link_coverage){.state = LINK_FAULTY, .fault = 9};
	ask(BESIDE, traced());
	ck_assert_str_eq(text_at(answer, "method"), "shadow");
	ck_assert_str_eq(text_at(answer, "state"), "healthy");
	assert_json_at(answer, "faults", "[]");
	assert_each("caveats", "code", "['likely']");
	assert_each("hops", "seen_by", "[null, 'spine0', 'leaf1', null]");
}

START_TEST(says_what_the_copies_leave_open)
{
	build(CLOS_DEFAULT);

	struct shadow_result result = traced();
	struct shadow_path *found = &result.paths[0];

	found->path.hops[1].segment = topology->links[found->path.hops[1].segment].bundle;
	ask(BESIDE, result);
	assert_each("caveats", "code", "['likely', 'parallel-links']");
	assert_each("hops", "total", "[1, 2, 1, 1]");

	found->path.hops[1] = (struct hop){NONE, found->path.hops[2].to};
	found->path.hops[2] = found->path.hops[3];
	found->path.n_hops = 3;
	ask(BESIDE, result);
	assert_each("caveats", "code", "['likely', 'missing-copies']");
	assert_each("hops", "total", "[1, 4, 4, 1]");

	found->strayed = result.overran = true;
	ask(BESIDE, result);
	assert_each("caveats", "code", "['likely', 'strayed', 'overran']");
	ck_assert_str_eq(text_at(answer, "state"), "unknown");
}

START_TEST(a_varying_path_has_the_health_of_all_possible_ones)
{
	build(CLOS_DEFAULT);

	struct shadow_result result = traced();

	result.paths[result.n_paths++] = result.paths[0];
	result.paths[1].path.hops[1] = hop_from("leaf0:swp2");
	link_at("leaf0:swp4")->state = LINK_SUSPECT;
	ask(BESIDE, result);
	assert_each("caveats", "code", "['varies']");
	assert_each("hops", "total", "[1, 4, 4, 1]");
	assert_each("samples", "probes", "[5, 5]");
	ck_assert_str_eq(text_at(answer, "state"), "suspect");
}

static struct tracer *tracer;
static struct shadow_flow asked;
static sem_t sent;
static int bus_status;

static int take_flow(void *context, const struct batch *batch, size_t bytes)
{
	(void)context, (void)bytes;
	memcpy(&asked, batch->records, sizeof(asked));
	sem_post(&sent);
	return bus_status;
}

static void *run(void *result)
{
	tracer_run(tracer, request.flow, result);
	return result;
}

static enum shadow_status run_now(void)
{
	struct shadow_result result;

	run(&result);
	return result.notice.status;
}

static void start_tracer(struct plane *plane)
{
	build(CLOS_DEFAULT);
	ask(BESIDE, off);
	plane_init(plane, topology, 0, topology->n_nics - 2, topology->n_nics - 1);
	sem_init(&sent, 0, 0);
	tracer = tracer_new(topology, plane, 1, (struct batch_sink){take_flow, NULL}, 1);
}

START_TEST(asks_no_prober_without_consent_or_a_port)
{
	struct plane plane;

	start_tracer(&plane);
	ck_assert_uint_eq(run_now(), SHADOW_OFF);
	plane.shadow_dscp = 7;
	request.flow.source_port = 0;
	ck_assert_uint_eq(run_now(), SHADOW_NO_SPORT);
	ck_assert_int_ne(sem_trywait(&sent), 0);

	request.flow.source_port = 1;
	bus_status = -ENOENT;
	ck_assert_uint_eq(run_now(), SHADOW_NO_ANSWER);
	bus_status = 0;
	tracer_free(tracer);
}

START_TEST(few_may_wait_and_each_gets_its_own_result)
{
	static struct batch batch = {.header.count = 1};
	struct shadow_result results[SHADOW_TRACES_MAX];
	pthread_t threads[SHADOW_TRACES_MAX];
	struct plane plane;

	start_tracer(&plane);
	plane.shadow_dscp = 7;
	for (unsigned i = 0; i < SHADOW_TRACES_MAX; i++) {
		pthread_create(&threads[i], NULL, run, &results[i]);
		sem_wait(&sent);
	}
	ck_assert_uint_eq(run_now(), SHADOW_BUSY);
	struct shadow_result last =
		(struct shadow_result){.notice = {.flow = asked, .status = SHADOW_NO_DECAP}};

	memcpy(batch.records, &last, sizeof(last));
	tracer_handle(tracer, &batch);
	tracer_close(tracer);
	for (unsigned i = 0; i < SHADOW_TRACES_MAX; i++) {
		pthread_join(threads[i], NULL);
		ck_assert_uint_eq(results[i].notice.status,
		                  i + 1 == SHADOW_TRACES_MAX ? SHADOW_NO_DECAP : SHADOW_NO_ANSWER);
	}
	tracer_free(tracer);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_add_loop_test(tests, refuses_what_is_no_flow_of_the_topology, 0,
	                    ARRAY_SIZE(refusals));
	tcase_add_test(tests, finds_a_nic_by_its_host_or_its_address);
	tcase_add_test(tests, a_damaged_request_is_refused_or_names_real_nics);
	tcase_add_test(tests, unknown_is_never_healthy);
	tcase_add_test(tests, lists_the_gravest_links_of_a_wide_tier);
	tcase_add_test(tests, a_traced_path_has_only_its_own_health);
	tcase_add_test(tests, says_what_the_copies_leave_open);
	tcase_add_test(tests, a_varying_path_has_the_health_of_all_possible_ones);
	tcase_add_test(tests, asks_no_prober_without_consent_or_a_port);
	tcase_add_test(tests, few_may_wait_and_each_gets_its_own_result);
}
