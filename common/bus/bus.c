#include "common/bus/bus.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/random.h"
#include "common/service/clock.h"
#include "common/service/log.h"

#define QUEUE_BYTES (16 << 20)
#define RECONNECT_INTERVAL_NS (10 * NS_PER_MS)
/* The services reload one after the other, so for a moment their topologies differ. */
#define FOREIGN_PATIENCE_NS (2 * NS_PER_S)
#define EVENTS_PER_RECEIVE_MAX 256
#define LISTENING BUS_PEERS_MAX /* its event's number; a peer's is its index */

static const char *const service_names[] = {
	[BUS_PROBER] = "prober",
	[BUS_COLLECTOR] = "collector",
	[BUS_LOCALIZER] = "localizer",
	[BUS_FLOWS] = "flow-table",
	[BUS_COLLECTOR_TAP] = "collector-tap",
	[BUS_LOCALIZER_TAP] = "localizer-tap",
};

struct peer {
	int socket; /* -1 if the place is free */
	bool refused_before;
	uint64_t foreign_ns; /* since when its topology has been another; or 0 */
};

struct bus_listener {
	const struct topology *topology;
	unsigned n_planes;
	int folder, lock, socket, epoll;
	struct peer peers[BUS_PEERS_MAX];
	struct log_limit crowded;
	struct batch batch;
};

struct bus_sender {
	enum bus_service receiver;
	int folder, socket;
	uint64_t connect_ns;
	struct log_limit trouble;
};

static void close_if_open(int *descriptor)
{
	if (*descriptor >= 0)
		close(*descriptor);
	*descriptor = -1;
}

static int open_folder(const char *state_dir, struct error *error)
{
	char path[PATH_MAX];
	int cause = 0;

	for (size_t end = 1; end <= strlen(state_dir) && end < sizeof(path); end++) {
		if (state_dir[end] != '/' && state_dir[end] != '\0')
			continue;
		snprintf(path, sizeof(path), "%.*s", (int)end, state_dir);
		if (mkdir(path, 0750) && errno != EEXIST && !cause)
			cause = errno;
	}

	int folder = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		error_format(error, "state_dir %s: %s; choose a folder that this user may write to",
		             state_dir, strerror(cause ? cause : errno));
	return folder;
}

/* By way of the open folder, since its own path may be too long for a socket address. */
static struct sockaddr_un socket_address(int folder, enum bus_service service)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s.sock", folder,
	         service_names[service]);
	return address;
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int watch(const struct bus_listener *listener, int descriptor, uint32_t number)
{
	return epoll_ctl(listener->epoll, EPOLL_CTL_ADD, descriptor,
	                 &(struct epoll_event){.events = EPOLLIN, .data.u32 = number});
}

/* The lock ends with its process, so a socket found while holding it is a dead one's. */
static int claim(struct bus_listener *listener, enum bus_service service)
{
	struct sockaddr_un address = socket_address(listener->folder, service);
	char lock_name[32];

	snprintf(lock_name, sizeof(lock_name), "%s.lock", service_names[service]);
	listener->lock = openat(listener->folder, lock_name,
	                        O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640);
	if (listener->lock < 0 || flock(listener->lock, LOCK_EX | LOCK_NB))
		return -errno;
	unlink(address.sun_path);
	listener->socket = new_socket();
	if (listener->socket < 0 ||
	    bind(listener->socket, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener->socket, BUS_PEERS_MAX))
		return -errno;
	listener->epoll = epoll_create1(EPOLL_CLOEXEC);
	return listener->epoll < 0 || watch(listener, listener->socket, LISTENING) ? -errno : 0;
}

struct bus_listener *bus_listen(const char *state_dir, enum bus_service service,
                                const struct topology *topology, unsigned n_planes,
                                struct error *error)
{
	struct bus_listener *listener = calloc(1, sizeof(*listener));

	if (!listener) {
		error_format(error, "out of memory");
		return NULL;
	}
	listener->topology = topology;
	listener->n_planes = n_planes;
	listener->lock = listener->socket = listener->epoll = -1;
	for (unsigned i = 0; i < BUS_PEERS_MAX; i++)
		listener->peers[i].socket = -1;
	listener->folder = open_folder(state_dir, error);
	if (listener->folder >= 0) {
		int status = claim(listener, service);

		if (!status)
			return listener;
		error_format(error, "state_dir %s: cannot listen as the %s: %s; %s", state_dir,
		             service_names[service],
		             status == -EWOULDBLOCK ? "another is running" : strerror(-status),
		             status == -EWOULDBLOCK ? "stop it, or choose another state_dir"
		                                    : "let this user write to the folder");
	}
	bus_listener_free(listener);
	return NULL;
}

void bus_listener_free(struct bus_listener *listener)
{
	if (!listener)
		return;
	for (unsigned i = 0; i < BUS_PEERS_MAX; i++)
		close_if_open(&listener->peers[i].socket);
	close_if_open(&listener->epoll);
	close_if_open(&listener->socket);
	close_if_open(&listener->lock);
	close_if_open(&listener->folder);
	free(listener);
}

void bus_listener_renew(struct bus_listener *listener, const struct topology *topology,
                        unsigned n_planes)
{
	listener->topology = topology;
	listener->n_planes = n_planes;
}

int bus_listener_fd(const struct bus_listener *listener)
{
	return listener->epoll;
}

static void admit(struct bus_listener *listener)
{
	int socket = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (socket < 0)
		return;
	for (unsigned i = 0; i < BUS_PEERS_MAX; i++) {
		if (listener->peers[i].socket < 0 && watch(listener, socket, i) == 0) {
			listener->peers[i] = (struct peer){.socket = socket};
			return;
		}
	}
	log_limited(&listener->crowded,
	            "more than %d senders use this state_dir; stop those that do not belong here",
	            BUS_PEERS_MAX);
	close(socket);
}

static void explain_refusal(const struct peer *peer, int status)
{
	struct ucred sender = {0};
	socklen_t size = sizeof(sender);
	const char *reason = "its records are malformed; check that it is a Faultline service";

	if (status == -EPROTO)
		reason = "it is another release; upgrade and restart all three services";
	else if (status == -EXDEV)
		reason = "it loaded another topology; reload all three services with the same file";
	else if (status == -ERANGE)
		reason = "it has more planes; restart all three services with the same "
			 "configuration";
	getsockopt(peer->socket, SOL_SOCKET, SO_PEERCRED, &sender, &size);
	log_warning("ignoring process %d: %s", sender.pid, reason);
}

static bool is_worth_a_warning(struct peer *peer, int status)
{
	if (status != -EXDEV) {
		peer->foreign_ns = 0;
		return status;
	}
	if (!peer->foreign_ns) {
		peer->foreign_ns = clock_now_ns();
		peer->refused_before = false;
	}
	return clock_now_ns() > peer->foreign_ns + FOREIGN_PATIENCE_NS;
}

static bool read_batch(struct bus_listener *listener, struct peer *peer)
{
	ssize_t bytes = recv(peer->socket, &listener->batch, sizeof(listener->batch), MSG_TRUNC);

	if (bytes <= 0) {
		if (bytes == 0 || (errno != EAGAIN && errno != EINTR)) {
			epoll_ctl(listener->epoll, EPOLL_CTL_DEL, peer->socket, NULL);
			close_if_open(&peer->socket);
		}
		return false;
	}

	int status = batch_check(&listener->batch, bytes, listener->topology);

	if (!status && listener->batch.header.plane >= listener->n_planes)
		status = -ERANGE;
	if (is_worth_a_warning(peer, status) && !peer->refused_before) {
		peer->refused_before = true;
		explain_refusal(peer, status);
	}
	return status == 0;
}

/* Asked for one event at a time, epoll serves the busy peers in turn. */
const struct batch *bus_receive(struct bus_listener *listener, int timeout_ms)
{
	uint64_t deadline_ns = timeout_ms ? clock_now_ns() + timeout_ms * NS_PER_MS : 0;
	struct epoll_event event;

	for (unsigned i = 0; i < EVENTS_PER_RECEIVE_MAX; i++) {
		if (epoll_wait(listener->epoll, &event, 1, timeout_ms) != 1)
			break;
		if (event.data.u32 == LISTENING)
			admit(listener);
		else if (read_batch(listener, &listener->peers[event.data.u32]))
			return &listener->batch;
		if (timeout_ms)
			timeout_ms = (elapsed_ns(deadline_ns, clock_now_ns()) + NS_PER_MS - 1) /
			             NS_PER_MS;
	}
	return NULL;
}

struct bus_sender *bus_sender_new(const char *state_dir, enum bus_service receiver,
                                  struct error *error)
{
	struct bus_sender *sender = calloc(1, sizeof(*sender));

	if (!sender) {
		error_format(error, "out of memory");
		return NULL;
	}
	sender->receiver = receiver;
	sender->socket = -1;
	sender->folder = open_folder(state_dir, error);
	if (sender->folder >= 0)
		return sender;
	free(sender);
	return NULL;
}

void bus_sender_free(struct bus_sender *sender)
{
	if (!sender)
		return;
	close_if_open(&sender->socket);
	close_if_open(&sender->folder);
	free(sender);
}

/* Without CAP_NET_ADMIN, net.core.wmem_max limits the queue. */
static void enlarge_queue(int socket)
{
	int bytes = QUEUE_BYTES;

	if (setsockopt(socket, SOL_SOCKET, SO_SNDBUFFORCE, &bytes, sizeof(bytes)))
		setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof(bytes));
}

static bool reconnect(struct bus_sender *sender)
{
	uint64_t now_ns = clock_now_ns();

	if (now_ns < sender->connect_ns)
		return false;

	struct sockaddr_un address = socket_address(sender->folder, sender->receiver);

	sender->socket = new_socket();
	if (sender->socket >= 0 &&
	    connect(sender->socket, (struct sockaddr *)&address, sizeof(address)) == 0) {
		enlarge_queue(sender->socket);
		return true;
	}
	if (errno == EACCES)
		log_limited(&sender->trouble,
		            "the %s's socket is closed to this user; run all three services as one",
		            service_names[sender->receiver]);
	close_if_open(&sender->socket);
	sender->connect_ns = now_ns + RECONNECT_INTERVAL_NS;
	return false;
}

/* The second attempt reaches a receiver that has restarted since the last batch. */
static int send_batch(void *context, const struct batch *batch, size_t bytes)
{
	struct bus_sender *sender = context;

	for (int attempt = 0; attempt < 2; attempt++) {
		if (sender->socket < 0 && !reconnect(sender))
			break;
		if (send(sender->socket, batch, bytes, MSG_NOSIGNAL) >= 0)
			return 0;
		if (errno == EAGAIN || errno == ENOBUFS || errno == ENOMEM) {
			log_limited(&sender->trouble,
			            "the %s is not keeping up, so records are dropped; give it a "
			            "core of its own, or raise net.core.wmem_max",
			            service_names[sender->receiver]);
			return -EAGAIN;
		}
		close_if_open(&sender->socket);
	}
	return -ENOTCONN;
}

struct batch_sink bus_sink(struct bus_sender *sender)
{
	return (struct batch_sink){.send = send_batch, .context = sender};
}

bool bus_sender_is_crowded(const struct bus_sender *sender)
{
	return sender->socket >= 0 && poll(&(struct pollfd){sender->socket, POLLOUT, 0}, 1, 0) == 0;
}

static int open_socket(const char *state_dir, enum bus_service service, bool listens)
{
	int folder = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int socket = folder < 0 ? -1 : new_socket(), status = socket;
	struct sockaddr_un address = socket_address(folder, service);

	if (socket >= 0 && listens) {
		unlink(address.sun_path);
		status = bind(socket, (struct sockaddr *)&address, sizeof(address));
		status = status ? status : listen(socket, BUS_PEERS_MAX);
	} else if (socket >= 0) {
		status = connect(socket, (struct sockaddr *)&address, sizeof(address));
	}
	if (status) {
		status = -errno;
		close_if_open(&socket);
	}
	close_if_open(&folder);
	return status ? status : socket;
}

int bus_open_door(const char *state_dir, enum bus_service door)
{
	return open_socket(state_dir, door, true);
}

int bus_dial(const char *state_dir, enum bus_service service)
{
	int socket = open_socket(state_dir, service, false);

	return socket == -ENOENT ? -ECONNREFUSED : socket;
}

uint64_t bus_new_epoch(void)
{
	return random_mix(clock_read_ns(CLOCK_REALTIME)) ^ random_mix(clock_now_ns() + getpid());
}
