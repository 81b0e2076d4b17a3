/* What the kernel knows about an interface, and DPDK's drivers for it do not pass on. */
#pragma once

#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/service/config.h"

struct interface {
	char name[IF_NAMESIZE];
	unsigned index;
	int control, counters;        /* a socket for questions, and /proc/net/dev */
	int member;                   /* a socket that keeps it in a multicast group, or -1 */
	int rings[CONFIG_QUEUES_MAX]; /* the af_packet driver's own sockets, by receive queue */
	unsigned n_rings;             /* 0 with any other driver */
	uint64_t drops;
};

enum interface_state {
	INTERFACE_UP,
	INTERFACE_DOWN,
	INTERFACE_SMALL_MTU,
	INTERFACE_GONE,
	INTERFACE_REPLACED, /* another now has its name */
};

/* Explains why af_packet could not use the interface, if that is so. Returns 0 or -errno. */
int interface_check(const char *name, unsigned mtu, struct error *error);

/*
 * Starts to watch an interface that a driver has opened, and has the kernel spread its frames over
 * so many of af_packet's queues. Returns 0 or -errno.
 */
int interface_attach(struct interface *interface, unsigned index, unsigned n_queues);
/* Has the NIC receive one multicast address until it is detached. Returns 0 or -errno. */
int interface_join(struct interface *interface, const struct mac *group);
void interface_detach(struct interface *interface);

enum interface_state interface_state(const struct interface *interface, unsigned mtu);
/* Whether the NIC, the kernel or a full ring has dropped a frame since the last call. Adds the
 * ring's to *missed. */
bool interface_dropped(struct interface *interface, uint64_t *missed);
/* Tries again to send what is left in the first ring. Returns true once nothing is. */
bool interface_flush(const struct interface *interface);
