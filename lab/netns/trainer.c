#include "lab/netns/trainer.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/base/random.h"
#include "common/service/clock.h"
#include "common/service/endpoint.h"
#include "common/wire/probe.h"
#include "common/wire/rdma.h"
#include "common/wire/shadow.h"
#include "lab/netns/namespace.h"

#define MESSAGE_PACKETS 4
#define PAYLOAD_BYTES 256 /* the smallest RoCE MTU, which fits any of the lab's */
#define BTH_BYTES 12
#define RETH_BYTES 16
#define AETH_BYTES 4
#define ICRC_BYTES 4
#define PACKET_BYTES_MAX \
	(IPV6_BYTES + UDP_BYTES + BTH_BYTES + RETH_BYTES + PAYLOAD_BYTES + ICRC_BYTES)
#define LOW_24_BITS 0xffffffU
#define ACK_REQUESTED 0x80000000U
#define DEFAULT_PARTITION 0xffffU
#define DATA_DSCP 26
#define RETRY_NS (250 * NS_PER_MS)

enum opcode {
	WRITE_FIRST = 0x06,
	WRITE_MIDDLE = 0x07,
	WRITE_LAST = 0x08,
	ACKNOWLEDGE = 0x11,
};

#define BIT(role) (1U << (role))

/* Two micro-batches, then the gradients. */
static const unsigned phases[] = {
	BIT(TRAINER_EXCHANGE), BIT(TRAINER_FORWARD),  BIT(TRAINER_EXCHANGE),
	BIT(TRAINER_FORWARD),  BIT(TRAINER_EXCHANGE), BIT(TRAINER_BACKWARD),
	BIT(TRAINER_EXCHANGE), BIT(TRAINER_BACKWARD), BIT(TRAINER_GRADIENT)};

struct adapter {
	int out, in; /* a raw socket and the RoCE port, or -1 */
	uint32_t address;
};

/* Connection n has the queue pairs first_qp + 2n at the receiver and one more at the sender. */
struct connection {
	struct trainer_pair pair;
	uint32_t psn;                /* of the message under way, or of the next */
	uint32_t expected, messages; /* the receiver's */
	bool waiting;
};

struct trainer {
	struct adapter *adapters; /* by NIC */
	struct connection connections[TRAINER_PAIRS_MAX];
	uint32_t n_adapters, n_connections, n_waiting, first_qp;
	uint64_t step_ns, duration_ns;
	int poller;
	struct trainer_result result;
};

static int open_adapter(struct trainer *trainer, const struct fabric *fabric, uint32_t nic,
                        struct error *error)
{
	struct adapter *adapter = &trainer->adapters[nic];
	const struct nic *place = &fabric->topology->nics[nic];
	uint32_t address = fabric_nic_address(fabric, nic);
	union socket_address own = fabric_socket_address(address, ROCE_PORT);
	struct epoll_event event = {.events = EPOLLIN, .data.u32 = nic};
	char name[PORT_TEXT_SIZE];

	if (adapter->out >= 0)
		return 0;
	if (namespace_enter(fabric->namespaces[place->host], error))
		return -EIO;
	adapter->address = address;
	adapter->out =
		socket(own.any.sa_family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_RAW);
	adapter->in = socket(own.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (adapter->out >= 0 && adapter->in >= 0 &&
	    bind(adapter->out, &own.any, sizeof(own)) == 0 &&
	    bind(adapter->in, &own.any, sizeof(own)) == 0 &&
	    epoll_ctl(trainer->poller, EPOLL_CTL_ADD, adapter->in, &event) == 0)
		return 0;
	topology_nic_name(fabric->topology, nic, name);
	return errno == EADDRINUSE ? error_set(error, EIO, "another job is using %s", name)
	                           : error_set(error, EIO, "cannot open %s: %m", name);
}

void trainer_free(struct trainer *trainer)
{
	if (!trainer)
		return;
	for (uint32_t nic = 0; nic < trainer->n_adapters; nic++) {
		if (trainer->adapters[nic].out >= 0)
			close(trainer->adapters[nic].out);
		if (trainer->adapters[nic].in >= 0)
			close(trainer->adapters[nic].in);
	}
	if (trainer->poller >= 0)
		close(trainer->poller);
	free(trainer->adapters);
	free(trainer);
}

struct trainer *trainer_new(const struct fabric *fabric, const struct trainer_plan *plan,
                            struct error *error)
{
	struct trainer *trainer = calloc(1, sizeof(*trainer));
	/* Like a restarted job, each run has new queue pairs and PSNs. */
	struct random random = {clock_now_ns()};

	error_format(error, "out of memory or descriptors");
	if (!trainer)
		return NULL;
	trainer->poller = epoll_create1(EPOLL_CLOEXEC);
	trainer->adapters = calloc(fabric->topology->n_nics, sizeof(*trainer->adapters));
	if (trainer->poller < 0 || !trainer->adapters)
		goto fail;
	while (trainer->n_adapters < fabric->topology->n_nics)
		trainer->adapters[trainer->n_adapters++] = (struct adapter){.out = -1, .in = -1};
	trainer->first_qp = 0x100 + random_below(&random, LOW_24_BITS / 2);
	trainer->step_ns = plan->step_ns;
	trainer->duration_ns = plan->duration_ns;
	trainer->n_connections = MIN_OF(plan->n_pairs, TRAINER_PAIRS_MAX);
	for (uint32_t i = 0; i < trainer->n_connections; i++) {
		uint32_t psn = random_below(&random, LOW_24_BITS);

		trainer->connections[i] =
			(struct connection){.pair = plan->pairs[i], .psn = psn, .expected = psn};
		if (open_adapter(trainer, fabric, plan->pairs[i].from, error) ||
		    open_adapter(trainer, fabric, plan->pairs[i].to, error))
			goto fail;
	}
	return trainer;
fail:
	trainer_free(trainer);
	return NULL;
}

/* Returns its length. The invariant CRC stays zero, since no NIC will check it. */
static size_t write_transport(uint8_t *bth, const struct connection *connection, enum opcode opcode,
                              uint32_t qp, uint32_t psn)
{
	store_be32(bth, (uint32_t)opcode << 24 | DEFAULT_PARTITION);
	store_be32(bth + 4, qp);
	store_be32(bth + 8, (opcode == WRITE_LAST ? ACK_REQUESTED : 0) | (psn & LOW_24_BITS));
	if (opcode == ACKNOWLEDGE) {
		store_be32(bth + BTH_BYTES, connection->messages & LOW_24_BITS);
		return BTH_BYTES + AETH_BYTES + ICRC_BYTES;
	}
	if (opcode != WRITE_FIRST)
		return BTH_BYTES + PAYLOAD_BYTES + ICRC_BYTES;
	store_be32(bth + BTH_BYTES + RETH_BYTES - 4, MESSAGE_PACKETS * PAYLOAD_BYTES);
	return BTH_BYTES + RETH_BYTES + PAYLOAD_BYTES + ICRC_BYTES;
}

/* All but a message's middle travels in the class that the lab's switches mirror. */
static void send_packet(struct trainer *trainer, uint32_t index, enum opcode opcode, uint32_t psn)
{
	const struct connection *connection = &trainer->connections[index];
	bool back = opcode == ACKNOWLEDGE;
	const struct adapter *ends[] = {&trainer->adapters[connection->pair.from],
	                                &trainer->adapters[connection->pair.to]};
	uint8_t packet[PACKET_BYTES_MAX] = {0}, *udp = packet + packet_ip_bytes(ends[0]->address);
	uint32_t qp = trainer->first_qp + 2 * index;
	size_t length =
		UDP_BYTES + write_transport(udp + UDP_BYTES, connection, opcode, qp + back, psn);
	struct packet_fields ip = {.source = ends[back]->address,
	                           .destination = ends[!back]->address,
	                           .payload_bytes = length,
	                           .protocol = IPPROTO_UDP,
	                           .ttl = PROBE_TTL,
	                           .dscp = opcode == WRITE_MIDDLE ? DATA_DSCP : LAB_SHADOW_DSCP};
	union socket_address peer = fabric_socket_address(ip.destination, 0);

	packet_write_ip(packet, &ip);
	/* The kernel numbers an IPv4 packet, which tells a retransmission from a copy. */
	if (!address_is_ipv6(ip.destination))
		store_be32(packet + 4, 0);
	store_be16(udp, 0xc000 | (random_mix(qp) & 0x3fff));
	store_be16(udp + 2, ROCE_PORT);
	store_be16(udp + 4, length);
	packet_finish_udp(packet, udp);
	trainer->result.packets += sendto(ends[back]->out, packet, udp + length - packet, 0,
	                                  &peer.any, sizeof(peer)) > 0;
}

/* As in go-back-N, a packet counts only in its turn, and a repeated last one is answered again. */
static void take_packet(struct trainer *trainer, const struct rdma_header *header)
{
	uint32_t index = (header->context - trainer->first_qp) / 2;

	if (index >= trainer->n_connections)
		return;

	struct connection *connection = &trainer->connections[index];

	if (header->role == RDMA_ACK && connection->waiting &&
	    psn_ahead(header->psn, connection->psn, ROCE_PSN_BITS) == MESSAGE_PACKETS - 1) {
		connection->psn += MESSAGE_PACKETS;
		connection->waiting = false;
		trainer->n_waiting--;
	} else if (header->role == RDMA_REQUEST) {
		int32_t ahead = psn_ahead(header->psn, connection->expected, ROCE_PSN_BITS);

		connection->expected += ahead == 0;
		connection->messages += ahead == 0 && header->ends_message;
		if (ahead <= 0 && header->ends_message)
			send_packet(trainer, index, ACKNOWLEDGE, header->psn);
	}
}

static void receive(struct trainer *trainer, uint64_t wait_ns)
{
	struct epoll_event events[16];
	uint8_t bytes[PACKET_BYTES_MAX];
	struct rdma_header header;
	ssize_t length;
	int n_events = epoll_wait(trainer->poller, events, ARRAY_SIZE(events),
	                          (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));

	for (int i = 0; i < n_events; i++)
		while ((length = recv(trainer->adapters[events[i].data.u32].in, bytes,
		                      sizeof(bytes), 0)) > 0)
			if (roce_read(&(struct cursor){.at = bytes, .left = length}, length,
			              &header))
				take_packet(trainer, &header);
}

static void send_waiting(struct trainer *trainer)
{
	for (uint32_t i = 0; i < trainer->n_connections; i++) {
		uint32_t psn = trainer->connections[i].psn;

		if (!trainer->connections[i].waiting)
			continue;
		send_packet(trainer, i, WRITE_FIRST, psn);
		for (uint32_t middle = 1; middle < MESSAGE_PACKETS - 1; middle++)
			send_packet(trainer, i, WRITE_MIDDLE, psn + middle);
		send_packet(trainer, i, WRITE_LAST, psn + MESSAGE_PACKETS - 1);
		receive(trainer, 0);
	}
}

/* Returns false if the time ran out first. */
static bool play_phase(struct trainer *trainer, unsigned roles, uint64_t end_ns)
{
	for (uint32_t i = 0; i < trainer->n_connections; i++) {
		trainer->connections[i].waiting = roles & BIT(trainer->connections[i].pair.role);
		trainer->n_waiting += trainer->connections[i].waiting;
	}
	while (clock_now_ns() < end_ns) {
		uint64_t retry_ns = clock_now_ns() + RETRY_NS;

		send_waiting(trainer);
		while (trainer->n_waiting && clock_now_ns() < retry_ns)
			receive(trainer, elapsed_ns(retry_ns, clock_now_ns()));
		trainer->result.stuck = NONE;
		if (!trainer->n_waiting)
			return true;
		trainer->result.retries += trainer->n_waiting;
		for (uint32_t i = trainer->n_connections; i--;)
			if (trainer->connections[i].waiting)
				trainer->result.stuck = i;
	}
	return false;
}

struct trainer_result trainer_run(struct trainer *trainer)
{
	uint64_t end_ns = clock_now_ns() + trainer->duration_ns;

	trainer->result = (struct trainer_result){.stuck = NONE};
	for (;; trainer->result.steps++)
		for (unsigned phase = 0; phase < ARRAY_SIZE(phases); phase++) {
			uint64_t computed_ns =
				clock_now_ns() + trainer->step_ns / ARRAY_SIZE(phases);

			while (clock_now_ns() < MIN_OF(computed_ns, end_ns))
				receive(trainer,
				        elapsed_ns(MIN_OF(computed_ns, end_ns), clock_now_ns()));
			if (!play_phase(trainer, phases[phase], end_ns))
				return trainer->result;
		}
}
