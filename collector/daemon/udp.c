#include "collector/daemon/udp.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/service/clock.h"
#include "common/service/log.h"

/* Any datagram fits. The odd line keeps the buffers out of each other's sets of the cache. */
#define BUFFER_BYTES (UINT16_MAX + 1 + CACHE_LINE_BYTES)
#define MAPPED_IPV4_OFFSET 12

struct udp {
	int sockets[CONFIG_LISTENERS_MAX];
	uint32_t drops_seen[CONFIG_LISTENERS_MAX];
	unsigned n_sockets;
	uint64_t dropped;
	struct mmsghdr messages[UDP_BURST_MAX];
	struct iovec vectors[UDP_BURST_MAX];
	union socket_address senders[UDP_BURST_MAX];
	uint8_t buffers[UDP_BURST_MAX][BUFFER_BYTES];
};

/* The kernel doubles what it is asked for, to pay for its bookkeeping. */
static void enlarge_buffer(int socket, const struct endpoint *endpoint, int bytes)
{
	int granted = 0;

	if (setsockopt(socket, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes)))
		setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof(bytes));
	getsockopt(socket, SOL_SOCKET, SO_RCVBUF, &granted, &(socklen_t){sizeof(granted)});
	if (granted / 2 < bytes)
		log_info("%s has a buffer of only %d KiB; for all of telemetry.buffer_mib, raise "
		         "net.core.rmem_max or run with CAP_NET_ADMIN",
		         endpoint->listen, granted / 2 >> 10);
}

/* "[::]" takes IPv4 as well, unless that has a socket of its own on the port. */
static bool has_ipv4_twin(const struct telemetry_config *config, const struct endpoint *endpoint)
{
	for (unsigned i = 0; i < config->n_listeners; i++) {
		const union socket_address *other = &config->listeners[i].address;

		if (other->any.sa_family == AF_INET &&
		    other->v4.sin_port == endpoint->address.v6.sin6_port)
			return true;
	}
	return false;
}

static const char *cure_for(int cause)
{
	if (cause == EADDRINUSE)
		return "stop the program that has the port, or choose another";
	if (cause == EACCES)
		return "choose a port above 1023, or run with CAP_NET_BIND_SERVICE";
	return "choose an address that `ip address` lists; the collector's own port needs no entry";
}

static int open_socket(const struct telemetry_config *config, const struct endpoint *endpoint,
                       struct error *error)
{
	int family = endpoint->address.any.sa_family;
	int descriptor = socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (descriptor >= 0 && family == AF_INET6)
		setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY,
		           &(int){has_ipv4_twin(config, endpoint)}, sizeof(int));
	if (descriptor >= 0 &&
	    bind(descriptor, &endpoint->address.any, sizeof(endpoint->address)) == 0) {
		enlarge_buffer(descriptor, endpoint, (int)config->buffer_bytes);
		return descriptor;
	}
	error_format(error, "telemetry.listen: cannot listen on %s: %s; %s", endpoint->listen,
	             strerror(errno), cure_for(errno));
	if (descriptor >= 0)
		close(descriptor);
	return -1;
}

struct udp *udp_open(const struct telemetry_config *config, struct error *error)
{
	struct udp *udp = calloc(1, sizeof(*udp));

	if (!udp) {
		error_format(error, "out of memory");
		return NULL;
	}
	for (unsigned i = 0; i < UDP_BURST_MAX; i++) {
		udp->vectors[i] = (struct iovec){udp->buffers[i], sizeof(udp->buffers[i])};
		udp->messages[i].msg_hdr = (struct msghdr){.msg_name = &udp->senders[i],
		                                           .msg_namelen = sizeof(udp->senders[i]),
		                                           .msg_iov = &udp->vectors[i],
		                                           .msg_iovlen = 1};
	}
	for (unsigned i = 0; i < config->n_listeners; i++) {
		udp->sockets[i] = open_socket(config, &config->listeners[i], error);
		if (udp->sockets[i] < 0) {
			udp_close(udp);
			return NULL;
		}
		udp->n_sockets++;
	}
	return udp;
}

void udp_close(struct udp *udp)
{
	if (!udp)
		return;
	for (unsigned i = 0; i < udp->n_sockets; i++)
		close(udp->sockets[i]);
	free(udp);
}

int udp_descriptor(const struct udp *udp, unsigned socket)
{
	return udp->sockets[socket];
}

static struct ip_address address_of(const union socket_address *sender)
{
	const struct in6_addr *v6 = &sender->v6.sin6_addr;

	if (sender->any.sa_family == AF_INET)
		return ip_address_of(4, (const uint8_t *)&sender->v4.sin_addr);
	return IN6_IS_ADDR_V4MAPPED(v6) ? ip_address_of(4, v6->s6_addr + MAPPED_IPV4_OFFSET)
	                                : ip_address_of(6, v6->s6_addr);
}

unsigned udp_receive(struct udp *udp, unsigned socket, struct datagram datagrams[UDP_BURST_MAX])
{
	int count = recvmmsg(udp->sockets[socket], udp->messages, UDP_BURST_MAX, 0, NULL);
	uint64_t now_ns = clock_now_ns();

	for (int i = 0; i < count; i++) {
		/* Both families keep the port in the same place. */
		datagrams[i] = (struct datagram){
			.arrival = {.sender = address_of(&udp->senders[i]),
		                    .sender_port = ntohs(udp->senders[i].v4.sin_port),
		                    .now_ns = now_ns},
			.payload = cursor_over(udp->buffers[i], udp->messages[i].msg_len)};
		udp->messages[i].msg_hdr.msg_namelen = sizeof(udp->senders[i]);
	}
	return MAX_OF(count, 0);
}

/* SO_RXQ_OVFL tells the same counter, but only with a datagram that comes after the drops. */
uint64_t udp_dropped(struct udp *udp)
{
	for (unsigned i = 0; i < udp->n_sockets; i++) {
		uint32_t memory[SK_MEMINFO_VARS];

		if (getsockopt(udp->sockets[i], SOL_SOCKET, SO_MEMINFO, memory,
		               &(socklen_t){sizeof(memory)}))
			continue;
		udp->dropped += (uint32_t)(memory[SK_MEMINFO_DROPS] - udp->drops_seen[i]);
		udp->drops_seen[i] = memory[SK_MEMINFO_DROPS];
	}
	return udp->dropped;
}
