#include "lab/netns/delay.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <linux/if_packet.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

struct waiting {
	TAILQ_ENTRY(waiting) order;
	struct held_header header;
	uint8_t frame[];
};

struct delay_line {
	const struct fabric *fabric;
	struct ring_buffer *ring;
	TAILQ_HEAD(queue, waiting) queue; /* by the time due */
	size_t bytes;
	int home;                   /* the namespace to return to */
	int sockets[LAB_NODES_MAX]; /* by switch; -1 until needed */
};

static int take_in(void *context, void *record, size_t size)
{
	struct delay_line *line = context;
	struct waiting *before = TAILQ_LAST(&line->queue, queue);
	struct waiting *new = line->bytes < DELAY_LINE_BYTES ? malloc(sizeof(*new) + size) : NULL;
	const struct held_frame *held = record;

	if (!new)
		return 0;
	new->header = held->header;
	memcpy(new->frame, held->frame, held->header.bytes);
	line->bytes += held->header.bytes;
	while (before && before->header.due_ns > held->header.due_ns)
		before = TAILQ_PREV(before, queue, order);
	if (before)
		TAILQ_INSERT_AFTER(&line->queue, before, new, order);
	else
		TAILQ_INSERT_HEAD(&line->queue, new, order);
	return 0;
}

struct delay_line *delay_line_new(const struct fabric *fabric, int held)
{
	struct delay_line *line = calloc(1, sizeof(*line));

	if (!line)
		return NULL;
	line->fabric = fabric;
	TAILQ_INIT(&line->queue);
	for (size_t node = 0; node < LAB_NODES_MAX; node++)
		line->sockets[node] = -1;
	line->home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	line->ring = ring_buffer__new(held, take_in, line, NULL);
	if (line->home >= 0 && line->ring)
		return line;
	delay_line_free(line);
	return NULL;
}

void delay_line_free(struct delay_line *line)
{
	if (!line)
		return;
	for (struct waiting *each = TAILQ_FIRST(&line->queue), *next; each; each = next) {
		next = TAILQ_NEXT(each, order);
		free(each);
	}
	for (size_t node = 0; node < LAB_NODES_MAX; node++)
		if (line->sockets[node] >= 0)
			close(line->sockets[node]);
	if (line->home >= 0)
		close(line->home);
	ring_buffer__free(line->ring);
	free(line);
}

/* It bypasses the port's egress program, through which its frames have been already. */
static int socket_on(struct delay_line *line, uint32_t node)
{
	int bypass = 1;

	if (line->sockets[node] < 0 && setns(line->fabric->namespaces[node], CLONE_NEWNET) == 0) {
		line->sockets[node] = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
		setsockopt(line->sockets[node], SOL_PACKET, PACKET_QDISC_BYPASS, &bypass,
		           sizeof(bypass));
		setns(line->home, CLONE_NEWNET);
	}
	return line->sockets[node];
}

static void send_on(struct delay_line *line, const struct waiting *due)
{
	struct sockaddr_ll port = {.sll_family = AF_PACKET,
	                           .sll_ifindex = IFINDEX_FIRST_LINK + (int)due->header.link};

	sendto(socket_on(line, line->fabric->topology->links[due->header.link].from), due->frame,
	       due->header.bytes, MSG_DONTWAIT, (struct sockaddr *)&port, sizeof(port));
}

uint64_t delay_line_run(struct delay_line *line)
{
	struct timespec now;

	ring_buffer__consume(line->ring);
	for (struct waiting *first = TAILQ_FIRST(&line->queue), *next; first; first = next) {
		clock_gettime(CLOCK_MONOTONIC, &now);

		uint64_t left_ns =
			elapsed_ns(first->header.due_ns, now.tv_sec * NS_PER_S + now.tv_nsec);

		if (left_ns)
			return left_ns;
		send_on(line, first);
		next = TAILQ_NEXT(first, order);
		TAILQ_REMOVE(&line->queue, first, order);
		line->bytes -= first->header.bytes;
		free(first);
	}
	return UINT64_MAX;
}
