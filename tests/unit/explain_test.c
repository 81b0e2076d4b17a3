#include <errno.h>

#include "common/base/moment.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "localizer/explain/nccl_error.h"
#include "tests/unit/explain_rig.h"

static struct snapshot snapshot;
static struct coverage_log *coverage;
static struct pace_log paces;
static json_t *answer;
static uint64_t now_ns; /* Unix time, which a test moves ahead */

static void pass(unsigned seconds)
{
	while (seconds--) {
		now_ns += NS_PER_S;
		ck_assert_int_eq(coverage_log_add(coverage, &snapshot, now_ns), 0);
	}
}

static void set_up(void)
{
	rig_set_up();
	declare("{" LLAMA ", 'containers': [{'name': 'pod-1', 'host': 'gpu02', 'nic': 'eth1', "
	        "'address': '10.7.0.1'}, {'host': 'gpu03', 'nic': 'eth1', 'address': "
	        "'10.7.0.2'}]}");
	ck_assert_int_eq(snapshot_init(&snapshot, topology), 0);
	for (uint32_t link = 0; link < topology->n_links; link++)
		snapshot.links[link].state = LINK_HEALTHY;
	coverage = coverage_log_new(topology);
	paces.added = 0;
	now_ns = clock_to_unix_ns(clock_now_ns());
	pass(100);
}

static void tear_down(void)
{
	json_decref(answer);
	answer = NULL;
	coverage_log_free(coverage);
	snapshot_fini(&snapshot);
	rig_tear_down();
}

static const char *ask(struct question question)
{
	struct job_set *versions = store_jobs_between(store, 0, JOB_PRESENT);
	json_t *faults = store_faults(store);
	struct knowledge knowledge = {.reporter = &reporter,
	                              .assessor = {topology, routes_new(topology), witness},
	                              .versions = versions,
	                              .faults = faults,
	                              .coverage = coverage,
	                              .paces = &paces,
	                              .now_ns = now_ns};
	struct error error;

	json_decref(answer);
	ck_assert_msg(explain(&knowledge, &question, &answer, &error) == 0, "%s", error.text);
	routes_free(knowledge.assessor.routes);
	job_set_free(versions);
	json_decref(faults);
	return text_at(answer, "verdict");
}

#define assert_verdict(expected, ...) \
	ck_assert_str_eq(ask((struct question){__VA_ARGS__}), expected)

static uint64_t monotonic_now_ns(void)
{
	return now_ns - reporter.unix_offset_ns;
}

static struct fault report(uint32_t id, const char *port, enum fault_kind kind)
{
	struct fault fault = fault_now(id, port);

	fault.diagnosis.kind = kind;
	fault.first_seen_ns = fault.located_ns = monotonic_now_ns();
	store_put_fault(store, &fault);
	pass(5);
	return fault;
}

static void repair(struct fault fault)
{
	fault.open = false;
	fault.closed_ns = monotonic_now_ns();
	store_put_fault(store, &fault);
	pass(5);
}

START_TEST(silence_proves_health_only_under_coverage)
{
	uint64_t covered_ns = now_ns;

	assert_verdict("no-sign", .job = "llama");
	snapshot.links[link_at("leaf0:swp1")].state = LINK_UNKNOWN;
	pass(5);
	assert_verdict("unknown", .job = "llama");
	ck_assert_contains(text_at(answer, "summary"), "leaf0:swp1");
	assert_verdict("no-sign", .job = "gpu[03-04]");
	snapshot.links[link_at("leaf0:swp1")].state = LINK_HEALTHY;
	now_ns += 2 * COVERAGE_GAP_NS;
	pass(2);
	assert_verdict("no-sign", .job = "llama", .at_ns = covered_ns);
	assert_verdict("unknown", .job = "llama", .at_ns = covered_ns + 3 * NS_PER_S);
	assert_verdict("unknown", .job = "llama", .at_ns = now_ns - COVERAGE_GAP_NS);
	ck_assert_contains(text_at(answer, "summary"), "not running");
	assert_verdict("unknown", .job = "llama", .at_ns = now_ns + 60 * NS_PER_S);
	assert_verdict("unknown", .job = "llama", .at_ns = NS_PER_S);
}
END_TEST

START_TEST(blindness_is_not_health)
{
	struct fault blind = {.id = 1,
	                      .open = true,
	                      .diagnosis.kind = KIND_TELEMETRY,
	                      .blindness = BLIND_NO_PROBER,
	                      .first_seen_ns = monotonic_now_ns(),
	                      .located_ns = monotonic_now_ns()};

	store_put_fault(store, &blind);
	pass(2);
	assert_verdict("unknown", .job = "llama");
	repair(blind);
	assert_verdict("no-sign", .job = "llama");
}
END_TEST

START_TEST(a_fault_decides_while_it_is_open_or_the_job_stays_stalled)
{
	struct fault fault = report(1, "leaf1:swp1", KIND_BLACKHOLE);

	assert_verdict("fabric", .job = "llama");
	repair(fault);
	assert_verdict("no-sign", .job = "llama");
	ck_assert_contains(text_at(answer, "next_step"), "fault 1");
	pace = (struct witness_pace){.gait = GAIT_STALLED,
	                             .since_ns = fault.first_seen_ns,
	                             .silent_from = nic_at("gpu02:eth1"),
	                             .silent_to = nic_at("gpu03:eth1"),
	                             .silent_ns = fault.first_seen_ns};
	assert_verdict("fabric", .job = "llama");
	ck_assert_str_eq(text_at(json_object_get(answer, "first_silent_pair"), "src"),
	                 "gpu02:eth1");
}
END_TEST

START_TEST(flows_seen_elsewhere_acquit_a_link)
{
	hear("gpu02:eth1", "gpu03:eth1", "leaf1:swp2");
	report(1, "leaf1:swp1", KIND_BLACKHOLE);
	assert_verdict("no-sign", .job = "llama");
	assert_verdict("no-sign", .job = "llama", .at_ns = now_ns - NS_PER_S);
	ck_assert_str_eq(text_at(json_array_get(json_object_get(answer, "faults"), 0), "relation"),
	                 "elsewhere");
}
END_TEST

START_TEST(a_slow_gpu_outranks_a_mild_fault_but_not_a_dead_nic)
{
	report(1, "leaf1:swp1", KIND_LATENCY);
	pace = (struct witness_pace){.gait = GAIT_SLOWED,
	                             .cause = CAUSE_COMPUTE,
	                             .since_ns = monotonic_now_ns(),
	                             .stragglers = {nic_at("gpu03:eth0")},
	                             .n_stragglers = 1};
	assert_verdict("host", .job = "llama");
	ck_assert_contains(text_at(answer, "summary"), "gpu03:eth0 (rank 4)");
	pace_log_add(&paces, 1, &pace, monotonic_now_ns());
	pace.cause = CAUSE_NETWORK;
	pass(1);
	assert_verdict("fabric", .job = "llama");
	assert_verdict("host", .job = "llama", .at_ns = now_ns - NS_PER_S / 2);
	pace.cause = CAUSE_COMPUTE;
	pace.n_stragglers = 0;
	assert_verdict("host", .job = "llama");
	report(2, "gpu01:eth0", KIND_UNREACHABLE);
	assert_verdict("host", .job = "llama");
	assert_json_at(answer, "where", "[{'type': 'nic', 'name': 'gpu01:eth0'}]");
}
END_TEST

#define FAILED(status, gids) \
	"NET/IB: Got completion from peer 10.9.9.9<1> with status=" #status " " gids
#define PODS "localGid ::ffff:10.7.0.1 remoteGids::ffff:10.7.0.2"

START_TEST(an_error_is_placed_by_its_containers)
{
	assert_verdict("no-sign", .error = FAILED(12, PODS));
	ck_assert_contains(text_at(answer, "summary"), "between gpu02:eth1 and gpu03:eth1");
	assert_verdict("unknown", .error = "pod-1:7:9 [1] " FAILED(12, ""));
	report(1, "leaf0:swp1", KIND_BLACKHOLE);
	assert_verdict("no-sign", .error = FAILED(12, PODS));
	repair(report(2, "leaf3:swp1", KIND_BLACKHOLE));
	assert_verdict("fabric", .error = FAILED(12, PODS));
	assert_verdict("host", .error = FAILED(4, PODS));
}
END_TEST

static const struct {
	const char *text, *fields;
} errors[] = {
	{"n1:9:12 [0] net_ib.cc:839 NCCL WARN NET/IB : Got completion with error 12, opcode 1, len "
         "0",
         "n1||||| 12"},
	{"[rank3]: n1.dc:9:12 [0] NCCL WARN NET/IB : Got completion from peer 10.0.0.2<40> with "
         "error 4, "
         "opcode 0, len 0, vendor err 81",
         "n1.dc|10.0.0.2|||| 4"},
	{"7: [2026-01-05 03:12:45Z] n1:9:12 [0] NCCL WARN NET/IB: Got completion from peer n2<40> "
         "with "
         "status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129  hca mlx5_3\r\n",
         "n1|n2|||mlx5_3|2026-01-05T03:12:45.000Z 12"},
	{"NET/gIB : Got\u00a0completion from peer fe80::1%eth0<40>\n   with status=12 len=0 (Recv) "
         "localGid\n"
         "   ::ffff:10.1.0.1 remoteGidsfd00::2.\nn9:1:2 [0] NCCL INFO hca other",
         "|fe80::1|::ffff:10.1.0.1|fd00::2|| 12"},
	{"a:1:2 [0] NCCL WARN NET/IB: Got completion from peer b<1> with status=5 hca mlx5_0\n"
         "c:1:2 [0] NCCL WARN NET/IB: Got completion from peer d<1> with status=12 localGid ::1 "
         "remoteGid ::2",
         "c|d|::1|::2|| 12"},
};

START_TEST(every_form_of_the_error_is_read)
{
	char fields[1024], time[TIME_TEXT_SIZE];
	struct nccl_error error;

	ck_assert(nccl_error_find(errors[_i].text, strlen(errors[_i].text), &error));
	snprintf(fields, sizeof(fields), "%s|%s|%s|%s|%s|%s %u", error.host, error.peer,
	         error.local_gid, error.remote_gid, error.hca,
	         error.unix_ns ? text_from_time(error.unix_ns, time) : "", error.status);
	ck_assert_str_eq(fields, errors[_i].fields);
}
END_TEST

START_TEST(times_are_read_as_they_are_written)
{
	static const char *const same[] = {
		"2026-01-05T03:12:00Z",      "2026-01-05 03:12",          "1767582720",
		"2026-01-05T04:12:00+01:00", "2026-01-05T04:12:00 01:00", "15m"};
	static const char *const wrong[] = {"",           "900",  "2026-02-30T00:00Z",
	                                    "2026-01-05", "15 m", "99999d"};
	struct random random = {1};
	char text[TIME_TEXT_SIZE];
	uint64_t read_ns;

	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		ck_assert_int_eq(moment_parse(same[i], MOMENT_UTC, 1767583620 * NS_PER_S, &read_ns),
		                 0);
		ck_assert_uint_eq(read_ns, 1767582720 * NS_PER_S);
		ck_assert_int_eq(moment_parse(wrong[i], MOMENT_UTC, now_ns, &read_ns), -EINVAL);
	}
	for (int i = 0; i < 1000; i++) {
		uint64_t unix_ns = (1000 + random_next(&random) % 4000000000000) * NS_PER_MS;

		ck_assert(moment_scan(text_from_time(unix_ns, text), MOMENT_LOCAL, &read_ns) &&
		          read_ns == unix_ns);
	}
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, silence_proves_health_only_under_coverage);
	tcase_add_test(tests, blindness_is_not_health);
	tcase_add_test(tests, a_fault_decides_while_it_is_open_or_the_job_stays_stalled);
	tcase_add_test(tests, flows_seen_elsewhere_acquit_a_link);
	tcase_add_test(tests, a_slow_gpu_outranks_a_mild_fault_but_not_a_dead_nic);
	tcase_add_test(tests, an_error_is_placed_by_its_containers);
	tcase_add_loop_test(tests, every_form_of_the_error_is_read, 0, ARRAY_SIZE(errors));
	tcase_add_test(tests, times_are_read_as_they_are_written);
}
