#include "common/bus/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/pages.h"
#include "common/base/random.h"
#include "common/bus/tap_wire.h"
#include "common/service/service.h"

struct tap_lane {
	_Alignas(CACHE_LINE_BYTES) struct tap *tap;
	struct tap_control *control;
	uint8_t *ring;
	uint64_t head;
	uint32_t session;
	bool halted;
};

struct tap {
	struct tap_lane lanes[TAP_LANES_MAX];
	struct tap_greeting greeting;
	uint8_t *mapped;
	pthread_t thread;
	_Atomic uint32_t session; /* 0 while nobody reads */
	uint32_t sessions;
	int door, reader, memory, stop;
	bool started;
};

static uint64_t digest_topology(const struct topology *topology)
{
	const struct intmap *indexes = &topology->link_by_index;
	uint64_t digest = topology->fingerprint;

	for (const struct node *node = topology->nodes;
	     node < topology->nodes + topology->n_switches; node++)
		digest = random_mix(digest ^ node->decap ^ node->mirror.egress << 1 ^
		                    node->mirror.has_skip << 2 ^ node->mirror.skip << 8 ^
		                    (uint64_t)node->mirror.format << 16);
	for (uint32_t i = 0; i <= indexes->mask; i++)
		if (indexes->entries[i].value != NONE)
			digest += random_mix(random_mix(indexes->entries[i].key) ^
			                     indexes->entries[i].value);
	return digest;
}

struct tap_greeting tap_greeting_of(const struct config *config, unsigned n_lanes)
{
	uint64_t digest = random_mix(digest_topology(config->topology) ^ config->clear_after_ns);

	for (const struct plane *plane = config->planes; plane < config->planes + config->n_planes;
	     plane++) {
		const uint64_t values[] = {plane->prober_nic,  plane->collector_nic,
		                           plane->target_port, plane->mtu,
		                           plane->rate,        plane->max_rate,
		                           plane->timeout_ns,  plane->latency_ns};

		for (unsigned i = 0; i < ARRAY_SIZE(values); i++)
			digest = random_mix(digest ^ values[i]);
		for (unsigned i = 0; i < plane->n_dscps; i++)
			digest = random_mix(digest ^ plane->dscps[i]);
	}
	return (struct tap_greeting){FAULTLINE_VERSION, digest, TAPE_VERSION << 16 | BATCH_VERSION,
	                             n_lanes};
}

static bool greet(const struct tap *tap, int caller, bool welcome)
{
	struct tap_greeting greeting = tap->greeting;
	_Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(int))] = {0};
	struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof(greeting)},
	                         .msg_iovlen = 1};

	if (welcome) {
		struct cmsghdr *rights = (struct cmsghdr *)room;

		*rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)),
		                           .cmsg_level = SOL_SOCKET,
		                           .cmsg_type = SCM_RIGHTS};
		memcpy(CMSG_DATA(rights), &tap->memory, sizeof(int));
		message.msg_control = room;
		message.msg_controllen = sizeof(room);
	} else {
		greeting.n_lanes = 0;
	}
	return sendmsg(caller, &message, MSG_NOSIGNAL) > 0 && welcome;
}

static void admit(struct tap *tap)
{
	int caller = accept4(tap->door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (caller >= 0 && greet(tap, caller, tap->reader < 0))
		tap->reader = caller;
	else if (caller >= 0)
		close(caller);
}

/* Anything but the one request ends the session, and gives its memory back. */
static void hear_reader(struct tap *tap)
{
	char request;

	if (recv(tap->reader, &request, 1, 0) == 1 && !tap->session) {
		tap->session = ++tap->sessions;
		if (send(tap->reader, "", 1, MSG_NOSIGNAL) == 1)
			return;
	}
	tap->session = 0;
	close(tap->reader);
	tap->reader = -1;
	fallocate(tap->memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, TAP_CONTROLS_BYTES,
	          (off_t)tap->greeting.n_lanes * TAP_LANE_BYTES);
}

static void *serve(void *context)
{
	struct tap *tap = context;

	service_background_thread("tap");
	for (;;) {
		struct pollfd waits[] = {
			{tap->stop, POLLIN, 0}, {tap->reader, POLLIN, 0}, {tap->door, POLLIN, 0}};

		poll(waits, ARRAY_SIZE(waits), -1);
		if (waits[0].revents)
			return NULL;
		if (waits[1].revents)
			hear_reader(tap);
		else if (waits[2].revents)
			admit(tap);
	}
}

/* Sealed, so that no reader can take the pages from under a writer. */
static int share_memory(struct tap *tap, unsigned n_lanes)
{
	size_t bytes = tap_memory_bytes(n_lanes);

	tap->memory = memfd_create("faultline-tap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (tap->memory < 0 || ftruncate(tap->memory, (off_t)bytes) ||
	    fcntl(tap->memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -errno;
	tap->mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, tap->memory, 0);
	if (tap->mapped == MAP_FAILED)
		return -errno;
	/* A core dump would fill every page in order to write it. */
	madvise(tap->mapped, bytes, MADV_DONTDUMP);
	for (unsigned i = 0; i < n_lanes; i++)
		tap->lanes[i] = (struct tap_lane){.tap = tap,
		                                  .control = (struct tap_control *)tap->mapped + i,
		                                  .ring = tap->mapped + tap_memory_bytes(i)};
	return 0;
}

struct tap *tap_open(const struct config *config, enum bus_service door, unsigned n_lanes,
                     struct error *error)
{
	struct tap *tap = pages_new(1, sizeof(*tap));

	if (!tap) {
		error_format(error, "out of memory");
		return NULL;
	}
	tap->greeting = tap_greeting_of(config, n_lanes);
	tap->reader = tap->memory = -1;
	tap->mapped = MAP_FAILED;
	tap->door = bus_open_door(config->state_dir, door);
	tap->stop = eventfd(0, EFD_CLOEXEC);

	int status = tap->door < 0   ? tap->door
	             : tap->stop < 0 ? -errno
	                             : share_memory(tap, n_lanes);

	if (!status)
		status = -pthread_create(&tap->thread, NULL, serve, tap);
	tap->started = status == 0;
	if (tap->started)
		return tap;
	error_format(error, "state_dir %s: cannot open the socket for `faultline record`: %s",
	             config->state_dir, strerror(-status));
	tap_close(tap);
	return NULL;
}

void tap_close(struct tap *tap)
{
	if (!tap)
		return;
	if (tap->started) {
		eventfd_write(tap->stop, 1);
		pthread_join(tap->thread, NULL);
	}
	if (tap->mapped != MAP_FAILED)
		munmap(tap->mapped, tap_memory_bytes(tap->greeting.n_lanes));

	const int descriptors[] = {tap->door, tap->reader, tap->memory, tap->stop};

	for (unsigned i = 0; i < ARRAY_SIZE(descriptors); i++)
		if (descriptors[i] >= 0)
			close(descriptors[i]);
	pages_free(tap);
}

struct tap_lane *tap_lane(struct tap *tap, unsigned number)
{
	return &tap->lanes[number];
}

enum tap_state tap_poll(struct tap_lane *lane)
{
	uint32_t session = atomic_load_explicit(&lane->tap->session, memory_order_acquire);

	if (!session)
		return TAP_IDLE;
	if (session == lane->session)
		return lane->halted ? TAP_IDLE : TAP_RUNNING;
	lane->session = session;
	lane->halted = false;
	return TAP_BEGUN;
}

void tap_halt(struct tap_lane *lane, enum tape_ending ending, uint64_t now_ns)
{
	lane->halted = true;
	tap_publish(lane);
	lane->control->ending = ending;
	atomic_store_explicit(&lane->control->halted_ns, now_ns, memory_order_release);
}

/* An entry lies in one piece, so the end of the ring may have to be padded. */
void *tap_claim(struct tap_lane *lane, struct tape_entry entry)
{
	size_t span = tape_entry_span(entry.bytes), at = lane->head % TAP_LANE_BYTES;
	size_t padding = at + span > TAP_LANE_BYTES ? TAP_LANE_BYTES - at : 0;
	uint64_t tail = atomic_load_explicit(&lane->control->tail, memory_order_acquire);

	if (!lane->halted && lane->head + padding + span - tail > TAP_LANE_BYTES)
		tap_halt(lane, ENDED_OVERRUN, entry.ns);
	if (lane->halted)
		return NULL;
	if (padding)
		*(struct tape_entry *)(lane->ring + at) =
			(struct tape_entry){.bytes = padding - sizeof(entry), .kind = TAPE_PADDING};

	struct tape_entry *claimed = (struct tape_entry *)(lane->ring + (padding ? 0 : at));

	*claimed = entry;
	lane->head += padding + span;
	return claimed + 1;
}

void tap_write(struct tap_lane *lane, struct tape_entry entry, const void *payload)
{
	void *room = tap_claim(lane, entry);

	if (room)
		memcpy(room, payload, entry.bytes);
}

void tap_publish(struct tap_lane *lane)
{
	atomic_store_explicit(&lane->control->head, lane->head, memory_order_release);
}
