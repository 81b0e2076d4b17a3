/* Shadow probes: their bytes, and the real prober and collector around a modelled fabric. */
#include <errno.h>

#include "collector/collector.h"
#include "common/wire/shadow.h"
#include "lab/clos.h"
#include "lab/sim/fabric.h"
#include "localizer/trace/request.h"
#include "prober/prober.h"
#include "tests/unit/json_text.h"

#define DSCP 7
#define LOG_MAX 512
#define FRAME_BYTES (ETHERNET_BYTES + 2 * IPV4_BYTES + UDP_BYTES + SHADOW_PAYLOAD_BYTES)
#define INNER (ETHERNET_BYTES + IPV4_BYTES)

static const struct shadow_packet example = {.tunnel_source = 0x0a000001,
                                             .tunnel_end = 0x0a000002,
                                             .source = 0x0a000003,
                                             .destination = 0x0a000004,
                                             .source_port = 50000,
                                             .destination_port = ROCE_PORT,
                                             .id = 0x01020304,
                                             .dscp = DSCP,
                                             .ttl = 5};

static bool read_at(const uint8_t *frame, size_t offset, size_t end, struct shadow_view *view)
{
	struct cursor cursor = cursor_over(frame + offset, end - offset);

	return shadow_read(&cursor, ETHER_IPV4, view);
}

START_TEST(writes_a_roce_packet_in_a_tunnel)
{
	static const uint8_t expected[FRAME_BYTES - ETHERNET_BYTES] =
		"\x45\x1c\x00\x48\x00\x00\x40\x00\x40\x04\x26\x94\x0a\x00\x00\x01\x0a\x00\x00\x02"
		"\x45\x1c\x00\x34\x00\x00\x40\x00\x05\x11\x61\x97\x0a\x00\x00\x03\x0a\x00\x00\x04"
		"\xc3\x50\x12\xb7\x00\x20\x00\x00"
		"\x04\x00\xff\xff\x00\xff\xff\xfe\x00\x00\x00\x00"
		"\x01\x02\x03\x04\x47\x4e\x50\x54\x00\x00\x00";
	uint8_t frame[FRAME_BYTES];
	struct shadow_view view;

	shadow_write(frame, (uint8_t[ETHERNET_BYTES]){0}, &example);
	ck_assert_mem_eq(frame + ETHERNET_BYTES, expected, sizeof(expected));
	ck_assert(read_at(frame, ETHERNET_BYTES, sizeof(frame), &view) && view.tunnelled);
	ck_assert(read_at(frame, INNER, sizeof(frame), &view) && !view.tunnelled && !view.bounce);
	ck_assert(view.id == example.id && view.ttl == example.ttl);
}

START_TEST(reads_no_wrong_id_from_a_cut_or_damaged_packet)
{
	uint8_t frame[FRAME_BYTES];
	struct shadow_view view;

	shadow_write(frame, (uint8_t[ETHERNET_BYTES]){0}, &example);
	for (size_t end = INNER; end <= sizeof(frame); end++)
		ck_assert_int_eq(read_at(frame, INNER, end, &view), end >= sizeof(frame) - 4);
	for (size_t bit = 8 * INNER; bit < 8 * sizeof(frame); bit++) {
		frame[bit / 8] ^= 1 << bit % 8;
		ck_assert(!read_at(frame, INNER, sizeof(frame), &view) ||
		          (view.id == example.id && !view.bounce));
		frame[bit / 8] ^= 1 << bit % 8;
	}
}

static struct rig {
	struct topology *topology;
	struct plane plane;
	struct fabric *fabric;
	struct prober *prober;
	struct collector *collector;
	struct batch_writer requests;
	uint64_t now_ns;
	/* Plays a leaf that mishandles the TTL, by changing it beforehand. */
	uint8_t (*alter_ttl)(const struct shadow_view *view);

	struct sent {
		uint64_t at_ns;
		uint32_t first_leaf, last_leaf; /* the latter is NONE for a bounce */
	} log[LOG_MAX];
	unsigned n_sent, n_probes, n_all_frames;
	struct shadow_result results[LOG_MAX];
	unsigned n_results;
	struct collector_report report;
} rig;

static int to_prober(void *context, const struct batch *batch, size_t bytes)
{
	(void)context;
	ck_assert_int_eq(batch_check(batch, bytes, rig.topology), 0);
	if (batch->header.type == RECORD_SHADOW_FLOW)
		prober_handle(rig.prober, batch, rig.now_ns);
	return 0;
}

static int to_collector(void *context, const struct batch *batch, size_t bytes)
{
	(void)context;
	ck_assert_int_eq(batch_check(batch, bytes, rig.topology), 0);
	collector_handle(rig.collector, batch, rig.now_ns);
	return 0;
}

static int to_localizer(void *context, const struct batch *batch, size_t bytes)
{
	(void)context;
	ck_assert_int_eq(batch_check(batch, bytes, rig.topology), 0);
	if (batch->header.type == RECORD_COLLECTOR_REPORT)
		memcpy(&rig.report, batch->records, sizeof(rig.report));
	for (uint32_t i = 0; batch->header.type == RECORD_SHADOW_RESULT && i < batch->header.count;
	     i++)
		rig.results[rig.n_results++] = ((const struct shadow_result *)batch->records)[i];
	return 0;
}

static void deliver(void *context, const struct plane *plane, uint32_t nic, const uint8_t *frame,
                    size_t length, uint64_t at_ns)
{
	uint8_t reset[PROBE_RESET_MAX];

	(void)context;
	if (nic == plane->prober_nic)
		prober_receive(rig.prober, frame, length, at_ns, reset);
	else
		collector_receive(rig.collector, &frame, &(uint16_t){length}, 1, at_ns);
}

static uint32_t node(const char *name)
{
	return topology_find_node(rig.topology, name);
}

static uint32_t nic(const char *port)
{
	return rig.topology->links[topology_find_port(rig.topology, port)].nic;
}

/* A defect that drops `share` of the shadow probes on a link, and counts them all. */
static void waylay(const char *port, double share)
{
	struct component link = {COMPONENT_LINK, topology_find_port(rig.topology, port)};
	struct defect defect = defect_on(EFFECT_DROP, link, 0);

	defect.dscp = DSCP;
	defect.share = share;
	ck_assert_int_eq(fabric_add_defect(rig.fabric, &defect), 0);
}

static void describe_rig(void)
{
	struct error error;
	json_t *document = clos_topology(&CLOS_DEFAULT, &error);

	rig = (struct rig){.topology = topology_from_json(document, ADDRESSES_REQUIRED, &error),
	                   .now_ns = NS_PER_S};
	json_decref(document);
	plane_init(&rig.plane, rig.topology, 0, nic("probe:probe0"), nic("probe:mirror0"));
	rig.plane.n_dscps = 1;
	rig.plane.rate = 100;
	rig.plane.shadow_dscp = DSCP;
	rig.fabric = fabric_new(rig.topology, &(struct fabric_settings){0},
	                        (struct fabric_sink){deliver, NULL}, 1);
	waylay("leaf2:swp5", 0);
	ck_assert_uint_eq(nic("leaf2:swp5"), nic("gpu03:eth0"));
}

/* The tests adjust the plane and the fabric first. */
static void start_cores(void)
{
	struct batch_sink prober = {to_prober, NULL}, collector = {to_collector, NULL};
	struct batch_sink localizer = {to_localizer, NULL};

	rig.prober = prober_new(rig.topology, &rig.plane,
	                        (struct prober_sinks){collector, localizer}, 1, rig.now_ns);
	rig.collector = collector_new(rig.topology, &rig.plane,
	                              (struct collector_sinks){prober, localizer}, 1, rig.now_ns);
	prober_set_port(rig.prober, PORT_READY, &(struct mac){0}, &(struct mac){0});
	batch_writer_init(&rig.requests, prober, rig.topology, 0, 1);
}

static void free_rig(void)
{
	collector_free(rig.collector);
	prober_free(rig.prober);
	fabric_free(rig.fabric);
	topology_free(rig.topology);
}

static uint64_t host_arrivals(void)
{
	return rig.fabric->exposed[0];
}

static void note_sent(uint8_t *frame, size_t length)
{
	const struct topology *topology = rig.topology;
	uint8_t *inner = frame + INNER;
	struct shadow_view view;

	rig.n_all_frames++;
	if (!read_at(frame, ETHERNET_BYTES, length, &view))
		return;

	uint32_t target = intmap_get(&topology->nic_by_address, load_be32(inner + 16));

	rig.n_probes += !view.bounce;
	rig.log[rig.n_sent++] = (struct sent){
		rig.now_ns, intmap_get(&topology->switch_by_address, load_be32(inner - 4)),
		view.bounce ? NONE : topology_nic_switch(topology, target)};
	if (rig.alter_ttl) {
		inner[8] = rig.alter_ttl(&view);
		store_be16(inner + 10, 0);
		store_be16(inner + 10, checksum_finish(checksum_add(0, inner, IPV4_BYTES)));
	}
}

static void run_for_ms(unsigned ms)
{
	uint8_t frame[PROBE_FRAME_MAX];
	uint16_t length;

	while (ms--) {
		rig.now_ns += NS_PER_MS;
		collector_tick(rig.collector, rig.now_ns);
		prober_tick(rig.prober, rig.now_ns);
		while (prober_send(rig.prober, rig.now_ns, &(uint8_t *){frame}, &length, 1)) {
			note_sent(frame, length);
			fabric_send(rig.fabric, &rig.plane, frame, length, rig.now_ns);
		}
	}
}

static void request(const char *source, const char *destination, unsigned port)
{
	struct trace_request read;
	struct error error;
	char body[128];
	int bytes =
		snprintf(body, sizeof(body), "{\"src\": \"%s\", \"dst\": \"%s\", \"sport\": %u}",
	                 source, destination, port);

	ck_assert_int_eq(trace_request_read(&read, rig.topology, body, bytes, &error), 0);
	*(struct shadow_flow *)batch_append(&rig.requests, RECORD_SHADOW_FLOW) = read.flow;
	batch_flush(&rig.requests);
	trace_request_fini(&read);
}

static const struct shadow_result *trace(const char *source, const char *destination)
{
	unsigned before = rig.n_results;

	if (!rig.prober)
		start_cores();
	request(source, destination, 50000);
	run_for_ms(SHADOW_TRACE_NS / NS_PER_MS + 50);
	ck_assert_uint_eq(rig.n_results, before + 1);
	return &rig.results[before];
}

/* From leaf1 over a core to leaf2. */
static const struct shadow_result *trace_across(void)
{
	return trace("gpu01:eth1", "gpu03:eth0");
}

static void set_formats(enum mirror_format format, bool egress)
{
	for (uint32_t i = 0; i < rig.topology->n_switches; i++) {
		rig.fabric->switches[i].traits.format = format;
		rig.fabric->switches[i].traits.egress = egress;
	}
}

static void assert_exact(const struct shadow_result *result, unsigned n_hops)
{
	const struct path *path = &result->paths[0].path;
	uint32_t at = rig.topology->nics[result->notice.flow.source].host;

	ck_assert_uint_eq(result->notice.status, SHADOW_SENT);
	ck_assert(result->n_paths == 1 && path->n_hops == n_hops && !result->overran);
	for (unsigned i = 0; i < n_hops; at = path->hops[i++].to) {
		ck_assert_uint_lt(path->hops[i].segment, rig.topology->n_links);
		ck_assert_uint_eq(rig.topology->links[path->hops[i].segment].from, at);
	}
	ck_assert_uint_eq(at, rig.topology->nics[result->notice.flow.destination].host);
}

START_TEST(expires_at_the_last_leaf)
{
	static const char *const sources[] = {"gpu01:eth1", "gpu01:eth0", "gpu04:eth1"};
	const struct shadow_result *result = trace(sources[_i], "gpu03:eth0");
	unsigned n_hops = _i == 2 ? 4 : 6;

	assert_exact(result, n_hops);
	ck_assert_uint_eq(result->paths[0].seen, (1U << (n_hops - 1)) - 2);
	ck_assert_uint_eq(result->paths[0].probes, SHADOW_PROBES);
	ck_assert_uint_eq(host_arrivals(), 0);
	ck_assert_uint_eq(rig.report.port.drops[DROP_NOT_PROBE], 0);
}

START_TEST(finds_the_same_path_from_egress_copies)
{
	struct path by_ingress = trace_across()->paths[0].path;

	set_formats(MIRROR_ERSPAN3, true);
	assert_exact(trace_across(), 6);
	ck_assert_mem_eq(&rig.results[1].paths[0].path, &by_ingress, sizeof(by_ingress));
}

START_TEST(pools_the_copies_of_lossy_mirrors)
{
	for (uint32_t i = 0; i < rig.topology->n_switches; i++)
		rig.fabric->switches[i].traits.copy_loss = 0.3;
	assert_exact(trace_across(), 6);
}

START_TEST(type_1_copies_leave_parallel_links_open)
{
	set_formats(MIRROR_ERSPAN1, false);

	const struct shadow_result *result = trace_across();

	ck_assert_uint_eq(result->n_paths, 1);
	for (unsigned i = 1; i < 5; i++)
		ck_assert_uint_eq(
			topology_segment_links(rig.topology, result->paths[0].path.hops[i].segment)
				.count,
			2);
}

START_TEST(spraying_gives_several_paths)
{
	rig.fabric->settings.balancing = BALANCE_SPRAY;
	ck_assert_uint_gt(trace_across()->n_paths, 1);
	ck_assert_uint_eq(host_arrivals(), 0);
}

START_TEST(a_missing_probe_is_no_loss)
{
	/* From the prober's own leaf, whose bounce crosses no uplink. */
	waylay("leaf0:swp1", 1);
	waylay("leaf0:swp2", 1);
	waylay("leaf0:swp3", 1);
	waylay("leaf0:swp4", 1);
	ck_assert_uint_eq(trace("gpu01:eth0", "gpu03:eth0")->notice.status, SHADOW_NO_COPIES);
	ck_assert_uint_eq(rig.n_probes, SHADOW_PROBES);
	ck_assert_uint_gt(rig.report.results[RESULT_ANSWERED], 0);
	ck_assert_uint_eq(rig.report.results[RESULT_LOST] + rig.report.results[RESULT_UNANSWERED],
	                  0);
}

START_TEST(sends_nothing_without_consent)
{
	struct plane fresh;

	plane_init(&fresh, rig.topology, 0, rig.plane.prober_nic, rig.plane.collector_nic);
	rig.plane.shadow_dscp = fresh.shadow_dscp;
	ck_assert_uint_eq(trace_across()->notice.status, SHADOW_OFF);
	ck_assert_uint_eq(rig.n_sent, 0);
}

START_TEST(sends_nothing_where_it_cannot_or_need_not)
{
	rig.topology->nodes[node("leaf1")].decap = false;
	ck_assert_uint_eq(trace_across()->notice.status, SHADOW_NO_DECAP);
	ck_assert_uint_eq(trace("gpu04:eth0", "gpu03:eth0")->notice.status, SHADOW_SAME_LEAF);
	prober_set_port(rig.prober, PORT_NO_LINK, &(struct mac){0}, &(struct mac){0});
	ck_assert_uint_eq(trace("gpu01:eth0", "gpu03:eth0")->notice.status, SHADOW_PORT_DOWN);
	ck_assert_uint_eq(rig.n_sent, 0);
}

START_TEST(an_earlier_bounce_verifies_no_later_trace)
{
	assert_exact(trace_across(), 6);
	rig.fabric->switches[node("leaf1")].traits.decap = false;
	ck_assert_uint_eq(trace_across()->notice.status, SHADOW_NO_BOUNCE);
	ck_assert_uint_eq(rig.n_probes, SHADOW_PROBES);
}

static uint8_t take_nothing(const struct shadow_view *view)
{
	return view->ttl + 1;
}

static uint8_t take_two(const struct shadow_view *view)
{
	return view->ttl - 1;
}

static uint8_t copy_outer(const struct shadow_view *view)
{
	(void)view;
	return PROBE_TTL - 2;
}

START_TEST(sends_no_probe_through_a_leaf_that_mishandles_ttl)
{
	static uint8_t (*const leaves[])(const struct shadow_view *) = {take_nothing, take_two,
	                                                                copy_outer};

	rig.alter_ttl = leaves[_i];
	ck_assert_uint_eq(trace_across()->notice.status, SHADOW_WRONG_TTL);
	ck_assert(rig.n_sent == 1 && rig.n_probes == 0);
}

static uint8_t spare_probes_only(const struct shadow_view *view)
{
	return view->ttl + !view->bounce;
}

/* Also shows that host_arrivals() can count. */
START_TEST(reports_a_probe_that_overran)
{
	rig.alter_ttl = spare_probes_only;
	ck_assert(trace_across()->overran);
	ck_assert_uint_eq(host_arrivals(), SHADOW_PROBES);
}

static unsigned busiest_second(uint32_t leaf)
{
	unsigned most = 0;

	for (unsigned first = 0; first < rig.n_sent; first++) {
		unsigned count = 0;

		for (const struct sent *sent = &rig.log[first];
		     sent < rig.log + rig.n_sent && sent->at_ns <= rig.log[first].at_ns + NS_PER_S;
		     sent++)
			count += sent->first_leaf == leaf || sent->last_leaf == leaf;
		most = MAX_OF(most, count);
	}
	return most;
}

START_TEST(loads_no_leaf_more_than_ten_times_a_second)
{
	static const char *const others[] = {"gpu01:eth0", "gpu01:eth1", "gpu04:eth1"};
	unsigned by_status[SHADOW_STATUSES] = {0};

	start_cores();
	for (unsigned i = 0; i < 200; i++) {
		request(_i ? others[i % 3] : "gpu03:eth0", _i ? "gpu03:eth0" : others[i % 3],
		        1 + i);
		run_for_ms(25);
	}
	run_for_ms(SHADOW_TRACE_NS / NS_PER_MS + 50);
	ck_assert_uint_eq(busiest_second(node("leaf2")), 10);
	ck_assert_uint_eq(rig.n_results, 200);
	for (unsigned i = 0; i < rig.n_results; i++)
		by_status[rig.results[i].notice.status]++;
	ck_assert_uint_ge(by_status[SHADOW_SENT], 8);
	ck_assert_uint_eq(by_status[SHADOW_SENT] + by_status[SHADOW_BUSY], 200);
}

START_TEST(stays_within_the_steady_rate)
{
	rig.plane.rate = 1;
	ck_assert_uint_lt(trace_across()->notice.sent, SHADOW_PROBES);
	ck_assert_uint_le(rig.n_all_frames, 4);
}

static int check_only(void *status, const struct batch *batch, size_t bytes)
{
	return *(int *)status = batch_check(batch, bytes, rig.topology);
}

START_TEST(the_bus_refuses_ids_outside_the_topology)
{
	struct shadow_result good = *trace_across(), bad[] = {good, good, good, good, good, good};
	int status;

	bad[0].notice.flow.source = rig.topology->n_nics;
	bad[1].notice.flow.destination = NONE;
	bad[2].notice.sent = SHADOW_PROBES + 1;
	bad[3].notice.status = SHADOW_STATUSES;
	bad[4].n_paths = SHADOW_PROBES + 1;
	bad[5].paths[0].path.hops[1].segment = rig.topology->n_segments;
	batch_writer_init(&rig.requests, (struct batch_sink){check_only, &status}, rig.topology, 0,
	                  1);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		*(struct shadow_result *)batch_append(&rig.requests, RECORD_SHADOW_RESULT) = bad[i];
		batch_flush(&rig.requests);
		ck_assert_int_eq(status, -EINVAL);
		*(struct shadow_flow *)batch_append(&rig.requests, RECORD_SHADOW_FLOW) =
			bad[i].notice.flow;
		batch_flush(&rig.requests);
		ck_assert_int_eq(status, i < 2 ? -EINVAL : 0);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, describe_rig, free_rig);
	tcase_add_test(tests, writes_a_roce_packet_in_a_tunnel);
	tcase_add_test(tests, reads_no_wrong_id_from_a_cut_or_damaged_packet);
	tcase_add_loop_test(tests, expires_at_the_last_leaf, 0, 3);
	tcase_add_test(tests, finds_the_same_path_from_egress_copies);
	tcase_add_test(tests, pools_the_copies_of_lossy_mirrors);
	tcase_add_test(tests, type_1_copies_leave_parallel_links_open);
	tcase_add_test(tests, spraying_gives_several_paths);
	tcase_add_test(tests, a_missing_probe_is_no_loss);
	tcase_add_test(tests, sends_nothing_without_consent);
	tcase_add_test(tests, sends_nothing_where_it_cannot_or_need_not);
	tcase_add_test(tests, an_earlier_bounce_verifies_no_later_trace);
	tcase_add_loop_test(tests, sends_no_probe_through_a_leaf_that_mishandles_ttl, 0, 3);
	tcase_add_test(tests, reports_a_probe_that_overran);
	tcase_add_loop_test(tests, loads_no_leaf_more_than_ten_times_a_second, 0, 2);
	tcase_add_test(tests, stays_within_the_steady_rate);
	tcase_add_test(tests, the_bus_refuses_ids_outside_the_topology);
}
