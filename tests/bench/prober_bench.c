/* Prints the millions of probes a second that the prober's round sends to net_null. */
#include <stdio.h>

#include "common/port/eal.h"
#include "common/service/clock.h"
#include "common/service/log.h"
#include "prober/daemon/round.h"
#include "tests/bench/measure.h"
#include "tests/bench/rehearsal.h"
#include <rte_ethdev.h>

#define INSPECTED_PROBES 1000000

struct bench {
	struct rehearsal rehearsal;
	struct port *port;
	uint64_t sent, inspected;
	uint32_t next_id;
};

static unsigned take_turn(void *context)
{
	struct bench *bench = context;
	unsigned sent = prober_round(bench->rehearsal.prober, bench->port, NULL);

	bench->sent += sent;
	return sent;
}

/* By DPDK's checksum code, not ours. Returns the id that a host's RST would acknowledge. */
static uint32_t verify_probe(const struct rte_mbuf *buffer)
{
	const struct rte_ipv4_hdr *ip =
		rte_pktmbuf_mtod_offset(buffer, const struct rte_ipv4_hdr *, ETHERNET_BYTES);
	uint32_t bytes = buffer->pkt_len - ETHERNET_BYTES;

	for (;; ip++, bytes -= IPV4_BYTES) {
		measure_require(rte_be_to_cpu_16(ip->total_length) == bytes,
		                "IP lengths are right");
		measure_require(rte_raw_cksum(ip, IPV4_BYTES) == 0xffff, "IP checksums are valid");
		if (ip->next_proto_id != IPPROTO_IPIP)
			break;
	}

	const uint8_t *tcp = (const uint8_t *)(ip + 1);

	measure_require(rte_ipv4_udptcp_cksum(ip, tcp) == 0, "TCP checksums are valid");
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

		uint32_t id = verify_probe(buffers[i]);

		measure_require(!bench->inspected++ || id == bench->next_id, "ids count up");
		bench->next_id = id + 1;
	}
	return count;
}

/* Reading every frame would halve the rate, so the same loop runs on, untimed, for that. */
static void verify_frames(struct bench *bench)
{
	uint64_t before = bench->sent;

	measure_require(rte_eth_add_tx_callback(0, 0, inspect, bench), "frames can be inspected");
	while (bench->sent < before + INSPECTED_PROBES)
		take_turn(bench);
	measure_require(bench->inspected == bench->sent - before, "every probe reached the port");
}

static void verify_totals(struct bench *bench, uint64_t outcomes_before)
{
	struct rte_eth_stats counters;

	measure_require(rte_eth_stats_get(0, &counters) == 0 && counters.opackets >= bench->sent,
	                "the port sent them all");
	bench->rehearsal.now_ns = clock_now_ns();
	rehearsal_settle(&bench->rehearsal);
	measure_require(bench->rehearsal.totals.outcomes - outcomes_before == bench->sent,
	                "every probe has an outcome");
}

int main(void)
{
	static const struct port_config null_port = {
		.device = "net_null0,no-rx=1", .kind = PORT_VIRTUAL, .mtu = SMALL_PROBE_BYTES};
	static struct bench bench;
	struct mac mac = {{2}};

	rehearsal_init(&bench.rehearsal, true);
	rehearsal_teach(&bench.rehearsal);
	bench.rehearsal.detached = true;
	bench.port = measure_open_port(&null_port);
	log_info("net_null has no gateway, so expect a warning about it");
	take_turn(&bench);
	prober_set_port(bench.rehearsal.prober, PORT_READY, &mac, &mac);

	uint64_t outcomes_before = bench.rehearsal.totals.outcomes;
	double mpps = measure_mpps(take_turn, &bench);

	measure_require(mpps > 0, "the prober sends");
	verify_frames(&bench);
	verify_totals(&bench, outcomes_before);
	printf("%.3f\n", mpps);
	port_close(bench.port);
	eal_stop();
	rehearsal_fini(&bench.rehearsal);
	return 0;
}
