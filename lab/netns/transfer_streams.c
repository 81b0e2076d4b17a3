#include "lab/netns/transfer_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/service/clock.h"
#include "lab/netns/namespace.h"
#include "lab/netns/shaping.h"

/* Reno halves its window at each loss, and every kernel has it. BBR would overlook 5%. */
#define CONGESTION_CONTROL "reno"
#define CHUNK_BYTES 65536
/* TCP gets one timeout of its own, 200 ms and more, and time to cross full queues. */
#define SILENCE_MIN_NS (500 * NS_PER_MS)
#define SILENCE_QUEUES 16
#define WAIT_MAX_NS (20 * NS_PER_MS)

enum socket_role {
	LISTENER, /* only in the first stream to each NIC */
	SENDER,
	RECEIVER,
	ROLES,
};

struct stream {
	union socket_address source, destination;
	int namespace;      /* the sender's */
	int sockets[ROLES]; /* or -1 */
	uint64_t sent;
	uint64_t active_ns; /* from which its silence counts */
	struct stream_progress progress;
};

struct streams {
	struct stream all[TRANSFER_FLOWS_MAX];
	uint32_t count;
	uint64_t allowed, silence_ns;
	char chunk[CHUNK_BYTES];
};

static bool set_option(int socket, int level, int name, int value)
{
	return setsockopt(socket, level, name, &value, sizeof(value)) == 0;
}

/* Linux changes its flow label after a timeout, and the path would change with it. */
static bool set_class(int socket, int family, int dscp)
{
	if (family == AF_INET)
		return set_option(socket, IPPROTO_IP, IP_TOS, dscp << 2);
	return set_option(socket, IPPROTO_IPV6, IPV6_TCLASS, dscp << 2) &&
	       set_option(socket, IPPROTO_IPV6, IPV6_AUTOFLOWLABEL, 0);
}

/* Closing it resets the connection, which frees the five-tuple at once. Returns -1 with errno. */
static int open_bound(const union socket_address *address, int dscp)
{
	static const struct linger abrupt = {.l_onoff = 1};
	int made = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (made < 0)
		return -1;
	if (set_class(made, address->any.sa_family, dscp) &&
	    set_option(made, SOL_SOCKET, SO_REUSEADDR, 1) &&
	    set_option(made, IPPROTO_TCP, TCP_NODELAY, 1) &&
	    set_option(made, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 2 * CHUNK_BYTES) &&
	    setsockopt(made, SOL_SOCKET, SO_LINGER, &abrupt, sizeof(abrupt)) == 0 &&
	    setsockopt(made, IPPROTO_TCP, TCP_CONGESTION, CONGESTION_CONTROL,
	               strlen(CONGESTION_CONTROL)) == 0 &&
	    bind(made, &address->any, sizeof(*address)) == 0)
		return made;
	close(made);
	return -1;
}

static void close_socket(struct stream *stream, enum socket_role role)
{
	if (stream->sockets[role] >= 0)
		close(stream->sockets[role]);
	stream->sockets[role] = -1;
}

static int connect_stream(struct stream *stream, uint64_t now_ns, struct error *error)
{
	close_socket(stream, SENDER);
	close_socket(stream, RECEIVER);
	stream->sent = stream->progress.received;
	stream->active_ns = now_ns;
	if (namespace_enter(stream->namespace, error))
		return -EIO;

	int sender = stream->sockets[SENDER] = open_bound(&stream->source, LAB_SHADOW_DSCP);

	if (sender >= 0 &&
	    (connect(sender, &stream->destination.any, sizeof(stream->destination)) == 0 ||
	     errno == EINPROGRESS))
		return 0;
	return error_set(error, EIO, "cannot connect from port %u: %m",
	                 ntohs(stream->source.v4.sin_port));
}

static int listen_for(struct stream *stream, int namespace, struct error *error)
{
	unsigned port = ntohs(stream->destination.v4.sin_port);

	if (namespace_enter(namespace, error))
		return -EIO;

	int listener = stream->sockets[LISTENER] = open_bound(&stream->destination, 0);

	if (listener >= 0 && listen(listener, TRANSFER_FLOWS_MAX) == 0)
		return 0;
	if (errno == EADDRINUSE)
		return error_set(error, EIO, "port %u is in use; choose another --port", port);
	return error_set(error, EIO, "cannot listen on port %u: %m", port);
}

static bool same_address(const union socket_address *a, const union socket_address *b)
{
	if (a->any.sa_family == AF_INET)
		return a->v4.sin_port == b->v4.sin_port &&
		       a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return a->v6.sin6_port == b->v6.sin6_port &&
	       IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

static bool has_listener(const struct streams *streams, const struct stream *stream)
{
	for (const struct stream *earlier = streams->all; earlier < stream; earlier++)
		if (same_address(&earlier->destination, &stream->destination))
			return true;
	return false;
}

static int add_stream(struct streams *streams, const struct fabric *fabric,
                      const struct transfer_flow *flow, uint16_t port, struct error *error)
{
	const struct nic *nics = fabric->topology->nics;
	struct stream *stream = &streams->all[streams->count++];
	char name[PORT_TEXT_SIZE];

	*stream = (struct stream){
		.source = fabric_socket_address(fabric_nic_address(fabric, flow->from),
	                                        flow->source_port),
		.destination = fabric_socket_address(fabric_nic_address(fabric, flow->to), port),
		.namespace = fcntl(fabric->namespaces[nics[flow->from].host], F_DUPFD_CLOEXEC, 0),
		.sockets = {-1, -1, -1}};
	if (stream->namespace < 0)
		return error_set(error, EIO, "cannot hold a host's namespace: %m");
	if (has_listener(streams, stream) ||
	    listen_for(stream, fabric->namespaces[nics[flow->to].host], error) == 0)
		return 0;
	error_prefix(error, "%s", topology_nic_name(fabric->topology, flow->to, name));
	return -EIO;
}

struct streams *streams_new(const struct fabric *fabric, const struct transfer_plan *plan,
                            uint64_t now_ns, struct error *error)
{
	struct streams *streams = calloc(1, sizeof(*streams));
	int status = 0;

	if (!streams) {
		error_format(error, "out of memory");
		return NULL;
	}
	streams->silence_ns = MAX_OF(SILENCE_MIN_NS, SILENCE_QUEUES * shaping_queue_ns(fabric));
	for (uint32_t i = 0; i < plan->n_flows && status == 0; i++)
		status = add_stream(streams, fabric, &plan->flows[i], plan->port, error);
	for (uint32_t i = 0; i < plan->n_flows && status == 0; i++)
		status = connect_stream(&streams->all[i], now_ns, error);
	if (status == 0)
		return streams;
	streams_free(streams);
	return NULL;
}

void streams_free(struct streams *streams)
{
	if (!streams)
		return;
	for (struct stream *each = streams->all; each < streams->all + streams->count; each++) {
		for (enum socket_role role = 0; role < ROLES; role++)
			close_socket(each, role);
		if (each->namespace >= 0)
			close(each->namespace);
	}
	free(streams);
}

void streams_allow(struct streams *streams, uint64_t total_bytes, uint64_t now_ns)
{
	streams->allowed = total_bytes;
	for (uint32_t i = 0; i < streams->count; i++)
		streams->all[i].active_ns = now_ns;
}

const struct stream_progress *streams_progress(const struct streams *streams, uint32_t flow)
{
	return &streams->all[flow].progress;
}

/* A connection that is none of the flows' is closed. */
static void accept_one(struct streams *streams, const struct stream *owner)
{
	union socket_address peer = {0};
	socklen_t size = sizeof(peer);
	int taken =
		accept4(owner->sockets[LISTENER], &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (taken < 0)
		return;
	for (struct stream *each = streams->all; each < streams->all + streams->count; each++) {
		if (same_address(&each->source, &peer) &&
		    same_address(&each->destination, &owner->destination)) {
			close_socket(each, RECEIVER);
			each->sockets[RECEIVER] = taken;
			return;
		}
	}
	close(taken);
}

/* After an error at either end the stream falls silent, and is opened again for that. */
static void send_some(const struct streams *streams, struct stream *stream)
{
	ssize_t bytes = send(stream->sockets[SENDER], streams->chunk,
	                     MIN_OF(streams->allowed - stream->sent, CHUNK_BYTES), MSG_NOSIGNAL);

	if (bytes > 0)
		stream->sent += bytes;
	else if (bytes == 0 || errno != EAGAIN)
		close_socket(stream, SENDER);
}

static void receive_some(struct streams *streams, struct stream *stream, uint64_t now_ns)
{
	/* With MSG_TRUNC, TCP discards the bytes and copies none. */
	ssize_t bytes = recv(stream->sockets[RECEIVER], streams->chunk, CHUNK_BYTES, MSG_TRUNC);

	if (bytes > 0) {
		stream->progress.received += bytes;
		stream->progress.heard_ns = stream->active_ns = now_ns;
		stream->progress.stalled = false;
	} else if (bytes == 0 || errno != EAGAIN) {
		close_socket(stream, RECEIVER);
	}
}

static int serve_stream(struct streams *streams, struct stream *stream,
                        const struct pollfd events[ROLES], uint64_t now_ns, struct error *error)
{
	if (events[LISTENER].revents)
		accept_one(streams, stream);
	if (events[SENDER].revents)
		send_some(streams, stream);
	if (events[RECEIVER].revents)
		receive_some(streams, stream, now_ns);
	if (stream->progress.received >= streams->allowed ||
	    elapsed_ns(now_ns, stream->active_ns) < streams->silence_ns)
		return 0;
	stream->progress.stalled = true;
	stream->progress.reconnections++;
	return connect_stream(stream, now_ns, error);
}

static void list_events(const struct streams *streams, const struct stream *stream,
                        struct pollfd events[ROLES])
{
	events[LISTENER] = (struct pollfd){stream->sockets[LISTENER], POLLIN, 0};
	events[SENDER] = (struct pollfd){
		stream->sent < streams->allowed ? stream->sockets[SENDER] : -1, POLLOUT, 0};
	events[RECEIVER] = (struct pollfd){stream->sockets[RECEIVER], POLLIN, 0};
}

int streams_serve(struct streams *streams, uint64_t deadline_ns, struct error *error)
{
	struct pollfd events[TRANSFER_FLOWS_MAX * ROLES];
	uint64_t left_ns = elapsed_ns(deadline_ns, clock_now_ns());
	struct timespec wait = {.tv_nsec = MIN_OF(left_ns, WAIT_MAX_NS)};
	uint32_t count = streams->count;
	int status = 0;

	for (uint32_t i = 0; i < count; i++)
		list_events(streams, &streams->all[i], &events[i * ROLES]);
	if (ppoll(events, count * ROLES, &wait, NULL) < 0 && errno != EINTR)
		return error_set(error, EIO, "cannot wait for the sockets: %m");

	uint64_t now_ns = clock_now_ns();

	for (uint32_t i = 0; i < count && status == 0; i++)
		status = serve_stream(streams, &streams->all[i], &events[i * ROLES], now_ns, error);
	return status;
}
