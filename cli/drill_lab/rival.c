#include "cli/drill_lab/rival.h"

#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/service/clock.h"
#include "lab/netns/namespace.h"

#define TICK_NS NS_PER_MS
#define PAYLOAD_BYTES 1400

struct rival {
	const struct fabric *fabric;
	uint32_t link;
	pthread_t thread;
	atomic_bool stopping;
	int status; /* these two are the thread's, until it is joined */
	struct error error;
};

/* The far end discards the frames, whose type is one for experiments. */
static int flood(struct rival *rival, int sender)
{
	static const char payload[PAYLOAD_BYTES];
	char name[IFNAMSIZ];
	struct sockaddr_ll port = {.sll_family = AF_PACKET,
	                           .sll_protocol = htons(ETH_P_802_EX1),
	                           .sll_ifindex = (int)if_nametoindex(
					   fabric_interface(rival->fabric, rival->link, name)),
	                           .sll_halen = ETH_ALEN};
	uint64_t gap_ns = (uint64_t)((ETH_HLEN + PAYLOAD_BYTES) * 8e3 /
	                             (RIVAL_SHARE * rival->fabric->options.link_mbps));

	for (uint64_t due_ns = clock_now_ns(); !rival->stopping; clock_sleep_ns(TICK_NS))
		for (; due_ns < clock_now_ns(); due_ns += gap_ns)
			if (sendto(sender, payload, sizeof(payload), MSG_DONTWAIT,
			           (struct sockaddr *)&port, sizeof(port)) < 0 &&
			    errno != ENOBUFS && errno != EAGAIN)
				return error_set(&rival->error, EIO, "cannot congest %s: %m", name);
	return 0;
}

static void *run(void *context)
{
	struct rival *rival = context;
	uint32_t node = rival->fabric->topology->links[rival->link].from;

	rival->status = namespace_enter(rival->fabric->namespaces[node], &rival->error);
	if (rival->status)
		return NULL;

	int sender = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (sender < 0) {
		rival->status = error_set(&rival->error, EIO, "cannot open a packet socket: %m");
		return NULL;
	}
	rival->status = flood(rival, sender);
	close(sender);
	return NULL;
}

struct rival *rival_start(const struct fabric *fabric, uint32_t link, struct error *error)
{
	struct rival *rival = calloc(1, sizeof(*rival));

	if (rival) {
		rival->fabric = fabric;
		rival->link = link;
		if (pthread_create(&rival->thread, NULL, run, rival) == 0)
			return rival;
	}
	free(rival);
	error_format(error, "cannot start the thread that congests a link");
	return NULL;
}

int rival_stop(struct rival *rival, struct error *error)
{
	if (!rival)
		return 0;
	rival->stopping = true;
	pthread_join(rival->thread, NULL);

	int status = rival->status ? -EIO : 0;

	if (status)
		*error = rival->error;
	free(rival);
	return status;
}
