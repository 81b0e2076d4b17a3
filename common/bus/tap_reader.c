#include "common/bus/tap_reader.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/bus/tap_wire.h"
#include "common/service/clock.h"

#define TAPS_MAX 2
#define ANSWER_PATIENCE_MS 5000
#define LOOK_INTERVAL_MS 2
/* An entry waits so long for earlier ones that other threads have yet to publish. */
#define HOLD_BACK_NS (10 * NS_PER_MS)

struct lane {
	struct tap_control *control;
	const uint8_t *ring;
	uint64_t next, head;
};

struct tap_reader {
	struct pollfd sockets[TAPS_MAX];
	struct iovec memories[TAPS_MAX];
	struct lane lanes[TAPS_MAX * TAP_LANES_MAX];
	unsigned n_taps, n_lanes;
	uint64_t horizon_ns; /* entries before it may be given */
	enum tape_ending ending;
};

struct tap_reader *tap_reader_new(void)
{
	return calloc(1, sizeof(struct tap_reader));
}

void tap_reader_free(struct tap_reader *reader)
{
	if (!reader)
		return;
	for (unsigned i = 0; i < reader->n_taps; i++) {
		munmap(reader->memories[i].iov_base, reader->memories[i].iov_len);
		close(reader->sockets[i].fd);
	}
	free(reader);
}

static int await(int socket)
{
	return poll(&(struct pollfd){socket, POLLIN, 0}, 1, ANSWER_PATIENCE_MS) == 1 ? 0
	                                                                             : -ETIMEDOUT;
}

static int read_greeting(int socket, const struct config *config, unsigned *n_lanes, int *memory)
{
	struct tap_greeting greeting = {0}, own = tap_greeting_of(config, 0);
	_Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(int))];
	struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof(greeting)},
	                         .msg_iovlen = 1,
	                         .msg_control = room,
	                         .msg_controllen = sizeof(room)};

	if (await(socket))
		return -ETIMEDOUT;
	if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) <= 0)
		return -ECONNREFUSED;
	if (CMSG_FIRSTHDR(&message))
		memcpy(memory, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(*memory));
	*n_lanes = greeting.n_lanes;
	if (memcmp(greeting.release, own.release, sizeof(own.release)) != 0 ||
	    greeting.layout != own.layout || greeting.n_lanes > TAP_LANES_MAX)
		return -EPROTO;
	if (greeting.digest != own.digest)
		return -EXDEV;
	return greeting.n_lanes ? 0 : -EBUSY;
}

/* The pages are allocated here, so that no writer has to. */
static int begin(struct tap_reader *reader, int socket, int memory, unsigned n_lanes)
{
	size_t bytes = tap_memory_bytes(n_lanes);
	uint8_t *mapped =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, memory, 0);
	char confirmation;

	if (mapped == MAP_FAILED)
		return -errno;
	for (unsigned i = 0; i < n_lanes; i++) {
		struct tap_control *control = (struct tap_control *)mapped + i;
		uint64_t head = control->head;

		control->tail = head;
		control->halted_ns = 0;
		reader->lanes[reader->n_lanes + i] =
			(struct lane){control, mapped + tap_memory_bytes(i), head, head};
	}
	if (send(socket, "", 1, MSG_NOSIGNAL) < 0 || await(socket) ||
	    recv(socket, &confirmation, 1, 0) != 1) {
		munmap(mapped, bytes);
		return -ETIMEDOUT;
	}
	reader->n_lanes += n_lanes;
	reader->memories[reader->n_taps] = (struct iovec){mapped, bytes};
	reader->sockets[reader->n_taps++] = (struct pollfd){socket, POLLIN, 0};
	return 0;
}

static const char *explain(int status)
{
	switch (status) {
	case -ECONNREFUSED:
		return "is not running on this machine";
	case -ETIMEDOUT:
		return "does not answer; it may be stopped or stuck, so restart it";
	case -EACCES:
		return "is closed to this user; run this as root, or as the services' user";
	case -EBUSY:
		return "is being read by another `faultline record` or `doctor`; wait for that to "
		       "end";
	case -EPROTO:
		return "is of another release than this command; restart the services";
	case -EXDEV:
		return "runs with other settings or another topology than the files now hold; "
		       "reload or restart the services";
	default:
		return strerror(-status);
	}
}

int tap_reader_attach(struct tap_reader *reader, const struct config *config, enum bus_service door,
                      struct error *error)
{
	int socket = bus_dial(config->state_dir, door), memory = -1;
	unsigned n_lanes = 0;
	int status = socket < 0 ? socket : read_greeting(socket, config, &n_lanes, &memory);

	if (!status)
		status = begin(reader, socket, memory, n_lanes);
	if (memory >= 0)
		close(memory);
	if (!status)
		return 0;
	if (socket >= 0)
		close(socket);
	error_format(error, "the %s %s", door == BUS_COLLECTOR_TAP ? "collector" : "localizer",
	             explain(status));
	return status;
}

static const struct tape_entry *peek(struct lane *lane)
{
	while (lane->next < lane->head) {
		size_t at = lane->next % TAP_LANE_BYTES;
		const struct tape_entry *entry = (const struct tape_entry *)(lane->ring + at);

		if (entry->kind != TAPE_PADDING)
			return entry;
		lane->next += tape_entry_span(entry->bytes);
	}
	return NULL;
}

/* Last lane first: whatever a thread wrote to a lower lane beforehand is then in sight too. */
static void look(struct tap_reader *reader, uint64_t until_ns)
{
	bool hung_up = poll(reader->sockets, reader->n_taps, LOOK_INTERVAL_MS) > 0;
	uint64_t now_ns = clock_now_ns();

	reader->horizon_ns = MIN_OF(elapsed_ns(now_ns, HOLD_BACK_NS), until_ns);
	if (reader->horizon_ns == until_ns || hung_up)
		reader->ending = hung_up ? ENDED_HANGUP : ENDED_TIME;
	for (unsigned i = reader->n_lanes; i-- > 0;) {
		struct lane *lane = &reader->lanes[i];
		uint64_t halted_ns = lane->control->halted_ns;

		lane->head = lane->control->head;
		if (halted_ns && halted_ns <= reader->horizon_ns) {
			reader->horizon_ns = halted_ns;
			reader->ending = lane->control->ending;
		}
	}
}

const struct tape_entry *tap_reader_next(struct tap_reader *reader, uint64_t until_ns,
                                         enum tape_ending *ending)
{
	const struct tape_entry *first = NULL;
	struct lane *chosen = NULL;

	for (struct lane *lane = reader->lanes; lane < reader->lanes + reader->n_lanes; lane++) {
		const struct tape_entry *entry = peek(lane);

		if (entry && entry->ns < (first ? first->ns : reader->horizon_ns)) {
			first = entry;
			chosen = lane;
		}
	}
	if (chosen) {
		chosen->next += tape_entry_span(first->bytes);
		return first;
	}
	for (struct lane *lane = reader->lanes; lane < reader->lanes + reader->n_lanes; lane++)
		lane->control->tail = lane->next;
	*ending = reader->ending;
	if (!reader->ending)
		look(reader, until_ns);
	return NULL;
}
