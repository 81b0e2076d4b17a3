#include "common/port/interface.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DESCRIPTORS_SEARCHED 1024
#define COUNTERS_BYTES_MAX 65536

/* None of the requests used here waits for the kernel's network lock. */
static bool ask(int control, const char *name, unsigned long request, struct ifreq *answer)
{
	snprintf(answer->ifr_name, sizeof(answer->ifr_name), "%s", name);
	return ioctl(control, request, answer) == 0;
}

static int check_link(int control, const char *name, unsigned mtu, struct error *error)
{
	struct ifreq answer;

	if (!ask(control, name, SIOCGIFHWADDR, &answer))
		return error_set(error, ENODEV,
		                 "no such interface; choose one that `ip link` lists");
	if (answer.ifr_hwaddr.sa_family != ARPHRD_ETHER)
		return error_set(error, ENODEV, "not an Ethernet interface; choose one that is");
	if (ask(control, name, SIOCGIFMTU, &answer) && (unsigned)answer.ifr_mtu < mtu)
		return error_set(error, EMSGSIZE,
		                 "its MTU of %d is below the probes' %u; lower prober.mtu, or run "
		                 "`ip link set %s mtu %u`",
		                 answer.ifr_mtu, mtu, name, mtu);
	return 0;
}

/* DPDK sets a port's MAC address and flags when it starts it, even to what they are. */
static bool may_administer(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) != 0 || sets[0].effective & 1U << CAP_NET_ADMIN;
}

int interface_check(const char *name, unsigned mtu, struct error *error)
{
	errno = EPERM;

	int control = may_administer() ? socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0) : -1;

	if (control < 0)
		return error_set(
			error, EPERM,
			"cannot open it: %s; run as root, or with CAP_NET_RAW and CAP_NET_ADMIN",
			strerror(errno));

	int status = check_link(control, name, mtu, error);

	close(control);
	return status;
}

/*
 * Takes the C library's place, to keep DPDK's af_packet driver out of fanout groups. It numbers its
 * group by process id XOR interface index, and fails if another has that number, as the prober
 * and the collector often would when started together. It would also send frames to queues that
 * only transmit.
 */
int setsockopt(int fd, int level, int optname, const void *optval, socklen_t optlen)
{
	if (level == SOL_PACKET && optname == PACKET_FANOUT)
		return 0;
	return syscall(SYS_setsockopt, fd, level, optname, optval, optlen);
}

/* The driver does not hand out its sockets, but it opens them in the order of its queues. */
static void find_rings(struct interface *interface, unsigned n_queues)
{
	interface->n_rings = 0;
	for (int descriptor = 0; descriptor < DESCRIPTORS_SEARCHED && interface->n_rings < n_queues;
	     descriptor++) {
		struct sockaddr_ll address = {0};
		socklen_t size = sizeof(address);

		if (getsockname(descriptor, (struct sockaddr *)&address, &size) == 0 &&
		    address.sll_family == AF_PACKET &&
		    (unsigned)address.sll_ifindex == interface->index)
			interface->rings[interface->n_rings++] = descriptor;
	}
}

/* The kernel numbers the group when the first joins, and then hashes flows as a NIC would. */
static int fan_out(const struct interface *interface)
{
	uint32_t group = (PACKET_FANOUT_HASH | PACKET_FANOUT_FLAG_UNIQUEID) << 16;

	for (unsigned i = 0; i < interface->n_rings; i++)
		if (syscall(SYS_setsockopt, interface->rings[i], SOL_PACKET, PACKET_FANOUT, &group,
		            sizeof(group)) ||
		    getsockopt(interface->rings[i], SOL_PACKET, PACKET_FANOUT, &group,
		               &(socklen_t){sizeof(group)}))
			return -errno;
	return 0;
}

int interface_attach(struct interface *interface, unsigned index, unsigned n_queues)
{
	if (!if_indextoname(index, interface->name))
		return -errno;
	interface->control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (interface->control < 0)
		return -errno;
	interface->counters = open("/proc/net/dev", O_RDONLY | O_CLOEXEC);
	interface->member = -1;
	interface->index = index;
	find_rings(interface, n_queues);
	interface_dropped(interface, &(uint64_t){0});
	return n_queues > 1 ? fan_out(interface) : 0;
}

int interface_join(struct interface *interface, const struct mac *group)
{
	struct packet_mreq request = {.mr_ifindex = (int)interface->index,
	                              .mr_type = PACKET_MR_MULTICAST,
	                              .mr_alen = MAC_BYTES};

	memcpy(request.mr_address, group->bytes, MAC_BYTES);
	interface->member = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	if (interface->member < 0 || setsockopt(interface->member, SOL_PACKET,
	                                        PACKET_ADD_MEMBERSHIP, &request, sizeof(request)))
		return -errno;
	return 0;
}

void interface_detach(struct interface *interface)
{
	if (!interface->index)
		return;
	close(interface->control);
	if (interface->counters >= 0)
		close(interface->counters);
	if (interface->member >= 0)
		close(interface->member);
	interface->index = 0;
}

enum interface_state interface_state(const struct interface *interface, unsigned mtu)
{
	struct ifreq answer;

	if (!ask(interface->control, interface->name, SIOCGIFINDEX, &answer))
		return INTERFACE_GONE;
	if ((unsigned)answer.ifr_ifindex != interface->index)
		return INTERFACE_REPLACED;
	if (!ask(interface->control, interface->name, SIOCGIFFLAGS, &answer) ||
	    !(answer.ifr_flags & IFF_RUNNING))
		return INTERFACE_DOWN;
	/* The kernel would discard the larger frames without a word. */
	if (ask(interface->control, interface->name, SIOCGIFMTU, &answer) &&
	    (unsigned)answer.ifr_mtu < mtu)
		return INTERFACE_SMALL_MTU;
	return INTERFACE_UP;
}

/* A line's columns are bytes, packets, errs, drop, fifo and three more, for each direction. */
static uint64_t sum_drop_columns(char *columns)
{
	uint64_t drops = 0;

	for (unsigned i = 0; i < 16; i++) {
		uint64_t value = strtoull(columns, &columns, 10);

		if (i % 8 == 3 || i % 8 == 4)
			drops += value;
	}
	return drops;
}

static uint64_t read_drops(const struct interface *interface)
{
	size_t name_bytes = strlen(interface->name), used = 0;
	char text[COUNTERS_BYTES_MAX];
	ssize_t bytes;

	while ((bytes = pread(interface->counters, text + used, sizeof(text) - 1 - used, used)) > 0)
		used += bytes;
	text[used] = '\0';
	for (char *line = strchr(text, '\n'); line; line = strchr(line, '\n')) {
		line += strspn(line, "\n ");
		if (strncmp(line, interface->name, name_bytes) == 0 && line[name_bytes] == ':')
			return sum_drop_columns(line + name_bytes + 1);
	}
	return interface->drops;
}

bool interface_dropped(struct interface *interface, uint64_t *missed)
{
	uint64_t drops_before = interface->drops, missed_before = *missed;

	for (unsigned i = 0; i < interface->n_rings; i++) {
		struct tpacket_stats ring = {0}; /* since the last reading */

		getsockopt(interface->rings[i], SOL_PACKET, PACKET_STATISTICS, &ring,
		           &(socklen_t){sizeof(ring)});
		*missed += ring.tp_drops;
	}
	interface->drops = read_drops(interface);
	return *missed != missed_before || interface->drops != drops_before;
}

bool interface_flush(const struct interface *interface)
{
	int stale = 0;

	/* An interface that was down leaves an error behind, which reading clears. */
	getsockopt(interface->rings[0], SOL_SOCKET, SO_ERROR, &stale, &(socklen_t){sizeof(stale)});
	return send(interface->rings[0], NULL, 0, MSG_DONTWAIT) >= 0;
}
