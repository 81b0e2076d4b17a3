/*
 * Prints the millions of probes a second that the prober's round sends to net_null: first with its
 * batches of outcomes discarded, then with them sent over the bus, whose state folder is argv[1].
 */
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/bus/bus.h"
#include "common/port/eal.h"
#include "common/service/clock.h"
#include "common/service/log.h"
#include "prober/daemon/round.h"
#include "tests/bench/measure.h"
#include "tests/bench/rehearsal.h"
#include "tests/bench/tutor.h"
#include <rte_ethdev.h>

#define UNPACED_RATE 100000000
#define UNPACED_TIMEOUT_NS (50 * NS_PER_MS) /* so that the ring of probes in flight never fills */
#define TEACHING_STEP_NS (2 * NS_PER_MS)
#define TEACHING_S_MIN 7
#define TEACHING_S_MAX 30
#define SETTLED_GROWTH 0.02 /* of the plan, in a second */
#define INSPECTED_MAX (1U << 21)

struct bench {
	struct topology *topology;
	struct plane plane;
	struct prober *prober;
	struct tutor *tutor;
	struct port *port;
	uint64_t now_ns; /* while teaching */
	uint64_t sent, outcomes;
	struct prober_report report;
	void (*on_outcomes)(struct bench *bench, const struct batch *batch, size_t bytes);

	struct bus_listener *listener;
	struct batch_sink bus;
	atomic_uint_fast64_t delivered;
	atomic_bool done;

	struct flow_key *inspected; /* as the frames tell, in their order */
	uint32_t first_id, n_inspected, n_compared;
};

static int take_batch(void *context, const struct batch *batch, size_t bytes)
{
	struct bench *bench = context;

	if (batch->header.type == RECORD_PROBER_REPORT) {
		memcpy(&bench->report, batch->records, sizeof(bench->report));
		return 0;
	}
	bench->outcomes += batch->header.count;
	if (bench->on_outcomes)
		bench->on_outcomes(bench, batch, bytes);
	return 0;
}

/* The rate and the caps are far above what a core can send, but are enforced like any others. */
static void create_prober(struct bench *bench)
{
	struct batch_sink sink = {take_batch, bench};
	struct plane *plane = &bench->plane;

	bench->topology = rehearsal_topology(plane);
	bench->tutor = tutor_new(bench->topology, plane);

	uint32_t ordinary_rate = plane->rate;

	plane->mtu = SMALL_PROBE_BYTES;
	plane->rate = plane->max_per_nic = plane->max_per_switch = UNPACED_RATE;
	plane->max_rate = UNPACED_RATE + 1; /* a port that loses everything gets no retries */
	plane->timeout_ns = UNPACED_TIMEOUT_NS;
	bench->prober = prober_new(bench->topology, plane, (struct prober_sinks){sink, sink}, 1, 0);
	measure_require(bench->prober, "the prober fits in memory");
	/* The pacer has its rate by now. Learning goes on at the ordinary one. */
	plane->rate = ordinary_rate;
}

static void set_ready(struct bench *bench)
{
	static const struct mac mac = {{2}};

	prober_set_port(bench->prober, PORT_READY, &mac, &mac);
}

static void answer(struct bench *bench, const struct batch *batch, size_t bytes)
{
	(void)bytes;
	tutor_answer(bench->tutor, batch, bench->prober, bench->now_ns);
}

static void teach_for_a_second(struct bench *bench)
{
	uint8_t frame[ETHERNET_BYTES + SMALL_PROBE_BYTES], *frames[PROBER_BURST_MAX];
	uint16_t lengths[PROBER_BURST_MAX];

	for (unsigned i = 0; i < PROBER_BURST_MAX; i++)
		frames[i] = frame;
	for (uint64_t step = 0; step < NS_PER_S / TEACHING_STEP_NS; step++) {
		prober_tick(bench->prober, bench->now_ns += TEACHING_STEP_NS);
		for (uint64_t sent = 0; sent < bench->plane.rate * TEACHING_STEP_NS / NS_PER_S;
		     sent += PROBER_BURST_MAX)
			prober_send(bench->prober, bench->now_ns, frames, lengths,
			            PROBER_BURST_MAX);
	}
}

/* Until the plan has stopped growing. */
static void teach(struct bench *bench)
{
	bench->on_outcomes = answer;
	set_ready(bench);
	for (unsigned second = 1; second <= TEACHING_S_MAX; second++) {
		double before = (double)bench->report.plan_flows;

		teach_for_a_second(bench);
		log_info("learning, second %u: %" PRIu64 " flows", second,
		         bench->report.plan_flows);
		if (second >= TEACHING_S_MIN &&
		    (double)bench->report.plan_flows < before * (1 + SETTLED_GROWTH))
			break;
	}
	bench->on_outcomes = NULL;
}

static unsigned take_turn(void *context)
{
	struct bench *bench = context;
	struct hearing hearing = round_listen(bench->prober, bench->port);
	unsigned sent = round_act(bench->prober, bench->port, &hearing, NULL);

	bench->sent += sent;
	return sent;
}

/* Sends nothing until every probe has its outcome. */
static void settle(struct bench *bench)
{
	for (uint64_t end_ns = clock_now_ns() + 4 * UNPACED_TIMEOUT_NS, now_ns = 0;
	     now_ns < end_ns;)
		prober_tick(bench->prober, now_ns = clock_now_ns());
	prober_tick(bench->prober, clock_now_ns() + UNPACED_TIMEOUT_NS);
}

static void send_over_bus(struct bench *bench, const struct batch *batch, size_t bytes)
{
	/* Waiting counts against the prober, so that a refused batch is no short cut. */
	while (bench->bus.send(bench->bus.context, batch, bytes))
		sched_yield();
}

static void *drain_bus(void *context)
{
	struct bench *bench = context;

	for (const struct batch *batch; (batch = bus_receive(bench->listener, 0)) || !bench->done;)
		if (batch)
			bench->delivered += batch->header.count;
	return NULL;
}

static double measure_with_bus(struct bench *bench, const char *state_dir, const cpu_set_t *others)
{
	uint64_t before = bench->outcomes;
	struct error error;
	struct bus_sender *sender = bus_sender_new(state_dir, BUS_COLLECTOR, &error);
	pthread_t thread;

	bench->listener = bus_listen(state_dir, BUS_COLLECTOR, bench->topology, 1, &error);
	if (!sender || !bench->listener || pthread_create(&thread, NULL, drain_bus, bench))
		measure_fail("the bus opens");
	pthread_setaffinity_np(thread, sizeof(*others), others);
	bench->bus = bus_sink(sender);
	bench->on_outcomes = send_over_bus;

	double mpps = measure_mpps(take_turn, bench);

	settle(bench);
	bench->done = true;
	pthread_join(thread, NULL);
	measure_require(bench->delivered == bench->outcomes - before,
	                "every outcome crossed the bus and passed its check");
	bus_listener_free(bench->listener);
	bus_sender_free(sender);
	return mpps;
}

/* By DPDK's checksum code, not ours. Returns the id that a host's RST would acknowledge. */
static uint32_t read_probe(const struct bench *bench, const struct rte_mbuf *buffer,
                           struct flow_key *key)
{
	const struct rte_ipv4_hdr *ip =
		rte_pktmbuf_mtod_offset(buffer, const struct rte_ipv4_hdr *, ETHERNET_BYTES);
	uint32_t bytes = buffer->pkt_len - ETHERNET_BYTES;

	*key = (struct flow_key){.via = {NO_SWITCH, NO_SWITCH}};
	for (unsigned tunnel = 0;; tunnel++, ip++, bytes -= IPV4_BYTES) {
		measure_require(rte_be_to_cpu_16(ip->total_length) == bytes,
		                "IP lengths are right");
		measure_require(rte_raw_cksum(ip, IPV4_BYTES) == 0xffff, "IP checksums are valid");
		if (ip->next_proto_id != IPPROTO_IPIP || tunnel == PROBE_TUNNELS_MAX)
			break;
		key->via[tunnel] = intmap_get(&bench->topology->switch_by_address,
		                              rte_be_to_cpu_32(ip->dst_addr));
	}

	const uint8_t *tcp = (const uint8_t *)(ip + 1);
	uint32_t nic = intmap_get(&bench->topology->nic_by_address, rte_be_to_cpu_32(ip->dst_addr));

	measure_require(nic != NONE, "probes go to NICs of the topology");
	measure_require(rte_ipv4_udptcp_cksum(ip, tcp) == 0, "TCP checksums are valid");
	key->nic = nic == bench->plane.prober_nic ? NONE : nic;
	key->port = load_be16(tcp);
	return load_be32(tcp + 4) + bytes - IPV4_BYTES - TCP_BYTES + 1;
}

static uint16_t inspect(uint16_t port, uint16_t queue, struct rte_mbuf *buffers[], uint16_t count,
                        void *context)
{
	struct bench *bench = context;

	(void)port;
	(void)queue;
	for (unsigned i = 0; i < count; i++) {
		if (load_be16(rte_pktmbuf_mtod(buffers[i], uint8_t *) + 2 * MAC_BYTES) == ETHER_ARP)
			continue;

		uint32_t id = read_probe(bench, buffers[i], &bench->inspected[bench->n_inspected]);

		if (!bench->n_inspected)
			bench->first_id = id;
		measure_require(id == bench->first_id + bench->n_inspected++, "ids count up");
	}
	return count;
}

static void compare(struct bench *bench, const struct batch *batch, size_t bytes)
{
	const struct outcome *outcomes = (const void *)batch->records;

	(void)bytes;
	for (uint32_t i = 0; i < batch->header.count; i++, bench->n_compared++)
		measure_require(bench->n_compared < bench->n_inspected &&
		                        outcomes[i].id == bench->first_id + bench->n_compared &&
		                        flow_key_equal(&outcomes[i].key,
		                                       &bench->inspected[bench->n_compared]),
		                "each outcome describes its frame");
}

static int compare_keys(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct flow_key));
}

static void verify_flows(struct bench *bench)
{
	struct flow_key *keys = bench->inspected;
	uint32_t distinct = 0;

	qsort(keys, bench->n_inspected, sizeof(*keys), compare_keys);
	for (uint32_t i = 0; i < bench->n_inspected; i++) {
		if (i == 0 || !flow_key_equal(&keys[i], &keys[i - 1])) {
			distinct++;
			tutor_cover(bench->tutor, &keys[i]);
		}
	}

	uint32_t uncovered = tutor_take_uncovered(bench->tutor);

	log_info("%u frames inspected: %u flows, which leave %u links out", bench->n_inspected,
	         distinct, uncovered);
	measure_require(distinct >= bench->report.plan_flows, "every flow of the plan is sent");
	measure_require(uncovered == 0, "the probes cover every link");
}

/* Reading every frame would halve the rate, so the same loop runs on, untimed, for that. */
static void verify(struct bench *bench)
{
	struct rte_eth_stats counters;
	uint64_t before = bench->sent;

	bench->inspected = calloc(INSPECTED_MAX, sizeof(*bench->inspected));
	measure_require(bench->inspected && rte_eth_add_tx_callback(0, 0, inspect, bench),
	                "frames can be inspected");
	bench->on_outcomes = compare;
	while (bench->n_inspected + PORT_BURST_MAX <= INSPECTED_MAX)
		take_turn(bench);
	settle(bench);
	measure_require(bench->n_inspected == bench->sent - before &&
	                        rte_eth_stats_get(0, &counters) == 0 &&
	                        counters.opackets >= bench->sent,
	                "every probe reached the port");
	measure_require(bench->outcomes == bench->sent, "every probe has an outcome");
	verify_flows(bench);
	free(bench->inspected);
}

int main(int argc, char **argv)
{
	static const struct port_config null_port = {
		.device = "net_null0,no-rx=1", .kind = PORT_VIRTUAL, .mtu = 1500};
	static struct bench bench;
	cpu_set_t others;

	measure_require(argc == 2, "a state folder is given");
	create_prober(&bench);
	teach(&bench);
	settle(&bench);
	bench.outcomes = 0;
	sched_getaffinity(0, sizeof(others), &others);
	bench.port = measure_open_port(&null_port);
	CPU_CLR(sched_getcpu(), &others);
	log_info("net_null has no gateway, so expect a warning about it");
	take_turn(&bench);
	set_ready(&bench);

	uint64_t voids = bench.report.port.own_drops;
	double alone = measure_mpps(take_turn, &bench);

	settle(&bench);
	log_info("probes were voided %" PRIu64 " times", bench.report.port.own_drops - voids);
	printf("%.3f %.3f\n", alone, measure_with_bus(&bench, argv[1], &others));
	verify(&bench);
	port_close(bench.port);
	eal_stop();
	prober_free(bench.prober);
	tutor_free(bench.tutor);
	topology_free(bench.topology);
	return 0;
}
