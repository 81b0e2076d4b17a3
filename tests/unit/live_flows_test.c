/* Flow records from the collector's shipper, over batches, into the localizer's table. */
#include "localizer/store/live_flows.h"

#include <errno.h>

#include "collector/daemon/shipper.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/wire/shadow.h"
#include "tests/unit/fabric.h"

#define IDLE_NS (60 * NS_PER_S)
#define MAX_FLOWS 1000
#define PROBER_ADDRESS 0xc613c802
#define STRANGER 0xc0000201

static struct {
	struct config config;
	struct reporter reporter;
	struct live_flows *flows;
	struct shipper shipper;
	bool refusing;
	struct batch latest; /* of flows */
	json_t *answer;
} rig;

static int deliver(void *context, const struct batch *batch, size_t bytes)
{
	struct ingest_report report;
	struct flow_record record;
	uint32_t word = 0;
	int status;

	(void)context;
	if (rig.refusing)
		return -EAGAIN;
	ck_assert_int_eq(batch_check(batch, bytes, rig.config.topology), 0);
	if (feed_take_report(batch, &report))
		live_flows_note_report(rig.flows, &report, NS_PER_S);
	else
		rig.latest = *batch;
	while ((status = feed_take_flow(batch, &word, &record)) > 0)
		live_flows_add(rig.flows, &record);
	ck_assert_int_eq(status, 0);
	return 0;
}

static void set_up(void)
{
	memset(&rig, 0, sizeof(rig));
	rig.config.topology = fabric_new(CLOS_DEFAULT);
	rig.config.n_planes = 1;
	rig.config.prober.ports[0].address = PROBER_ADDRESS;
	ck_assert_int_eq(reporter_init(&rig.reporter, rig.config.topology, 0), 0);
	rig.flows = live_flows_new(rig.config.topology, MAX_FLOWS, IDLE_NS);
	shipper_init(&rig.shipper, &rig.config, (struct batch_sink){deliver, NULL}, 1);
}

static void tear_down(void)
{
	json_decref(rig.answer);
	live_flows_free(rig.flows);
	reporter_fini(&rig.reporter);
	topology_free(rig.config.topology);
}

static uint32_t address_of(const char *name)
{
	const struct topology *topology = rig.config.topology;
	uint32_t node = topology_find_node(topology, name);

	return node != NONE
	               ? topology->nodes[node].address
	               : topology->nics[topology->links[topology_find_port(topology, name)].nic]
	                         .address;
}

/* One second of a flow from gpu01 to gpu03, in packets of 1,000 bytes. */
static struct flow_record interval(uint32_t qp, enum flow_feed feed, uint64_t second,
                                   uint64_t packets)
{
	struct flow_record record = {
		.key = {.selector = qp,
	                .version = 4,
	                .protocol = IPPROTO_UDP,
	                .transport = FLOW_ROCE},
		.first_ns = second * NS_PER_S,
		.last_ns = second * NS_PER_S + 900 * NS_PER_MS,
		.made_ns = (second + 1) * NS_PER_S,
		.counts = {[COUNT_PACKETS] = packets, [COUNT_BYTES] = 1000 * packets},
		.known = 1 << COUNT_PACKETS | 1 << COUNT_BYTES,
		.peer = NONE,
		.feed = feed,
		.estimated = !flow_feed_is_whole(feed)};

	store_be32(record.key.source, address_of("gpu01:eth0"));
	store_be32(record.key.destination, address_of("gpu03:eth0"));
	if (record.estimated) {
		record.samples = 1;
		record.estimated_packets = packets;
		record.estimated_bytes = 1000 * packets;
	}
	return record;
}

static struct flow_record via(struct flow_record record, uint32_t exporter, uint8_t ttl)
{
	struct flow_hop *hop = &record.hops[record.n_hops++];

	*hop = (struct flow_hop){.exporter.version = 4,
	                         .packets = record.counts[COUNT_PACKETS],
	                         .port = 101,
	                         .feed = record.feed,
	                         .ttl = ttl};
	store_be32(hop->exporter.bytes, exporter);
	return record;
}

static void ship(struct flow_record record)
{
	shipper_take(&rig.shipper, &record);
}

static struct ingest_view view(void)
{
	struct ingest_view view;

	shipper_report(&rig.shipper, &(struct ingest_report){0});
	live_flows_view(rig.flows, NS_PER_S, &view);
	return view;
}

static size_t list(struct flow_query query, uint64_t second)
{
	size_t total;

	view();
	json_decref(rig.answer);
	rig.answer = live_flows_list(rig.flows, &rig.reporter, &query, second * NS_PER_S, &total);
	ck_assert_ptr_nonnull(rig.answer);
	return total;
}

static json_t *only_flow(uint64_t second)
{
	ck_assert_uint_eq(list(FLOW_QUERY_ALL, second), 1);
	return json_array_get(rig.answer, 0);
}

static void assert_count(const json_t *flow, const char *key, uint64_t expected)
{
	ck_assert_msg(json_is_integer(json_object_get(flow, key)), "\"%s\" is no count", key);
	ck_assert_uint_eq(json_integer_value(json_object_get(flow, key)), expected);
}

static void assert_path(const json_t *flow, const char *expected)
{
	char path[256] = "";
	json_t *hop;
	size_t i;

	json_array_foreach(json_object_get(flow, "path"), i, hop)
		text_append(path, sizeof(path), "%s%s", i ? " " : "", text_at(hop, "switch"));
	ck_assert_str_eq(path, expected);
}

START_TEST(intervals_add_up_and_the_rate_is_the_latest)
{
	ship(via(interval(7, FEED_MIRROR, 1, 100), address_of("spine0"), 63));
	ship(via(interval(7, FEED_MIRROR, 2, 50), address_of("spine1"), 63));

	json_t *flow = only_flow(3);

	assert_count(flow, "packets", 150);
	assert_count(flow, "bits_per_s", 400000);
	ck_assert_str_eq(text_at(flow, "first_seen"), "1970-01-01T00:00:01.000000Z");
	ck_assert_double_eq_tol(json_real_value(json_object_get(flow, "age_s")), 0.1, 1e-9);
	assert_path(flow, "spine1");
	assert_count(only_flow(30), "bits_per_s", 0);
}
END_TEST

/* Each interval holds one switch's sample, and all three switches tell of the same packets. */
START_TEST(sparse_samples_give_one_estimate_and_the_whole_path)
{
	static const char *const switches[] = {"leaf0", "spine0", "core0"};

	for (unsigned second = 1; second <= 30; second++)
		ship(via(interval(7, FEED_SFLOW, second, 4096), address_of(switches[second % 3]),
		         64 - second % 3));

	json_t *flow = only_flow(31);

	assert_count(flow, "packets", 40960);
	assert_count(flow, "bytes", 40960000);
	assert_count(flow, "samples", 30);
	assert_path(flow, "leaf0 spine0 core0");
	ship(via(interval(7, FEED_SFLOW, 100, 4096), address_of("spine1"), 63));
	assert_count(only_flow(101), "packets", 45056);
	assert_path(only_flow(101), "spine1");
}
END_TEST

START_TEST(counting_replaces_estimating_while_it_lasts)
{
	uint32_t leaf = address_of("leaf0");

	ship(via(interval(7, FEED_SFLOW, 1, 4096), leaf, 64));
	ck_assert_ptr_null(json_object_get(only_flow(2), "bits_per_s"));
	ship(via(interval(7, FEED_MIRROR, 2, 100), leaf, 64));
	ship(via(interval(7, FEED_SFLOW, 3, 4096), leaf, 64));
	assert_count(only_flow(4), "packets", 100);
	ck_assert(json_is_false(json_object_get(only_flow(4), "estimated")));
	assert_count(only_flow(4), "estimated_packets", 4096);
	ship(via(interval(7, FEED_SFLOW, 70, 8192), leaf, 64));
	assert_count(only_flow(71), "packets", 8192);
	ck_assert(json_is_true(json_object_get(only_flow(71), "estimated")));
}
END_TEST

START_TEST(a_full_table_gives_up_the_longest_silent_and_idle_flows_go)
{
	struct flow_query query = FLOW_QUERY_ALL;

	for (uint32_t qp = 1; qp <= MAX_FLOWS; qp++)
		ship(interval(qp, FEED_MIRROR, 1, qp));
	ship(interval(1, FEED_MIRROR, 20, 1));
	ship(interval(MAX_FLOWS + 1, FEED_MIRROR, 20, 1));
	ck_assert_uint_eq(view().evicted, 1);
	query.queue_pair = 2;
	ck_assert_uint_eq(list(query, 21), 0);
	query = FLOW_QUERY_ALL;
	query.offset = query.limit = 1;
	ck_assert_uint_eq(list(query, 21), MAX_FLOWS);
	ck_assert_uint_eq(json_array_size(rig.answer), 1);
	assert_count(json_array_get(rig.answer, 0), "qp", 999);
	live_flows_expire(rig.flows, 70 * NS_PER_S);
	ck_assert_uint_eq(list(FLOW_QUERY_ALL, 70), 2);
	ck_assert_uint_eq(view().flows, 2);
}
END_TEST

START_TEST(a_tunnel_is_found_by_its_ends_and_its_nics)
{
	const struct topology *topology = rig.config.topology;
	struct flow_record record = interval(7, FEED_MIRROR, 1, 1);
	struct flow_query query = FLOW_QUERY_ALL;

	record.underlay = (struct flow_underlay){.version = 4, .kind = TUNNEL_VXLAN};
	store_be32(record.underlay.source, address_of("gpu02:eth1"));
	store_be32(record.underlay.destination, address_of("gpu04:eth1"));
	ship(record);
	ck_assert_str_eq(text_at(only_flow(2), "src_nic"), "gpu02:eth1");
	query.destination = ip_address_of(4, record.underlay.destination);
	query.host = topology_find_node(topology, "gpu04");
	query.link = topology_find_port(topology, "gpu02:eth1");
	ck_assert_uint_eq(list(query, 2), 1);
	query.source = query.destination;
	ck_assert_uint_eq(list(query, 2), 0);
}
END_TEST

START_TEST(unknown_exporters_are_kept_and_the_latest_are_named)
{
	for (uint32_t i = 0; i < 2 * UNKNOWN_EXPORTERS_MAX; i++)
		ship(via(interval(i, FEED_SFLOW, 1 + i, 1), STRANGER + i, 64));

	struct ingest_view seen = view();

	ck_assert_uint_eq(seen.flows, 2 * UNKNOWN_EXPORTERS_MAX);
	ck_assert_uint_eq(seen.n_unknown, UNKNOWN_EXPORTERS_MAX);
	for (uint32_t i = 0; i < seen.n_unknown; i++)
		ck_assert_uint_ge(load_be32(seen.unknown[i].address.bytes),
		                  STRANGER + UNKNOWN_EXPORTERS_MAX);
	live_flows_expire(rig.flows, 1000 * NS_PER_S);
	ck_assert_uint_eq(view().n_unknown, 0);
}
END_TEST

START_TEST(probes_are_left_out_and_refused_records_are_counted)
{
	struct flow_record probe = interval(0, FEED_SFLOW, 1, 1);

	probe.key.transport = FLOW_PLAIN;
	probe.key.protocol = IPPROTO_TCP;
	store_be32(probe.key.destination, PROBER_ADDRESS);
	ship(probe);
	ship(interval(SHADOW_QUEUE_PAIR, FEED_MIRROR, 1, 1));
	ck_assert_uint_eq(view().records, 0);
	for (uint32_t qp = 0; qp < 900; qp++) {
		rig.refusing = qp >= 300 && qp < 600;
		ship(interval(qp, FEED_MIRROR, 1, 1));
	}

	struct ingest_view seen = view();

	ck_assert_uint_eq(seen.report.counts[INGEST_RECORDS], seen.records);
	ck_assert_uint_gt(seen.report.counts[INGEST_RECORDS_DROPPED], 0);
	ck_assert_uint_eq(seen.report.counts[INGEST_RECORDS_DROPPED], 900 - seen.records);
}
END_TEST

START_TEST(an_absurd_count_does_not_spoil_the_list)
{
	ship(via(interval(7, FEED_IPFIX, 1, UINT64_MAX), STRANGER, 0));
	assert_count(only_flow(2), "packets", INT64_MAX);
}
END_TEST

START_TEST(a_damaged_batch_is_refused)
{
	static struct batch batch;
	struct flow_record record, *sent = (void *)batch.records;

	ship(via(interval(7, FEED_MIRROR, 1, 1), STRANGER, 64));
	view();
	batch = rig.latest;
	if (_i == 0)
		batch.header.count--;
	else if (_i == 1)
		sent->n_hops = FLOW_HOPS_MAX + 1;
	else if (_i == 2)
		sent->hops[0].feed = FEED_COUNT;
	else
		sent->key.version = 5;
	ck_assert_int_eq(feed_take_flow(&rig.latest, &(uint32_t){0}, &record), 1);
	ck_assert_int_eq(feed_take_flow(&batch, &(uint32_t){0}, &record), -EINVAL);
}
END_TEST

/* Whatever the mix of feeds and paths, whole packets are neither lost nor counted twice. */
START_TEST(totals_of_random_intervals_are_exact)
{
	struct random random = {_i};
	uint64_t counted = 0;

	for (unsigned second = 1; second < 50; second++) {
		enum flow_feed feed =
			second > 1 && random_below(&random, 2) ? FEED_SFLOW : FEED_MIRROR;
		struct flow_record record =
			interval(7, feed, second, 1 + random_below(&random, 1U << 31));

		for (unsigned hops = random_below(&random, FLOW_HOPS_MAX + 1); hops; hops--)
			record = via(record, STRANGER + 2 * hops + random_below(&random, 2), hops);
		counted += feed == FEED_MIRROR ? record.counts[COUNT_PACKETS] : 0;
		ship(record);
	}
	assert_count(only_flow(50), "packets", counted);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, intervals_add_up_and_the_rate_is_the_latest);
	tcase_add_test(tests, sparse_samples_give_one_estimate_and_the_whole_path);
	tcase_add_test(tests, counting_replaces_estimating_while_it_lasts);
	tcase_add_test(tests, a_full_table_gives_up_the_longest_silent_and_idle_flows_go);
	tcase_add_test(tests, a_tunnel_is_found_by_its_ends_and_its_nics);
	tcase_add_test(tests, unknown_exporters_are_kept_and_the_latest_are_named);
	tcase_add_test(tests, probes_are_left_out_and_refused_records_are_counted);
	tcase_add_test(tests, an_absurd_count_does_not_spoil_the_list);
	tcase_add_loop_test(tests, a_damaged_batch_is_refused, 0, 4);
	tcase_add_loop_test(tests, totals_of_random_intervals_are_exact, 0, 10);
}
