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
 * and the collector often would when started together. A group has no use: only the first queue is
 * read, so it must get every frame.
 */
int setsockopt(int fd, int level, int optname, const void *optval, socklen_t optlen)
{
	if (level == SOL_PACKET && optname == PACKET_FANOUT)
		return 0;
	return syscall(SYS_setsockopt, fd, level, optname, optval, optlen);
}

/* The driver does not hand out its socket, but the first that is bound there is its first queue's.
 */
static int find_ring(unsigned index)
{
	for (int descriptor = 0; descriptor < DESCRIPTORS_SEARCHED; descriptor++) {
		struct sockaddr_ll address = {0};
		socklen_t size = sizeof(address);

		if (getsockname(descriptor, (struct sockaddr *)&address, &size) == 0 &&
		    address.sll_family == AF_PACKET && (unsigned)address.sll_ifindex == index)
			return descriptor;
	}
	return -1;
}

int interface_attach(struct interface *interface, unsigned index)
{
	if (!if_indextoname(index, interface->name))
		return -errno;
	interface->control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (interface->control < 0)
		return -errno;
	interface->counters = open("/proc/net/dev", O_RDONLY | O_CLOEXEC);
	interface->index = index;
	interface->ring = find_ring(index);
	interface_dropped(interface, &(uint64_t){0});
	return 0;
}

void interface_detach(struct interface *interface)
{
	if (!interface->index)
		return;
	close(interface->control);
	if (interface->counters >= 0)
		close(interface->counters);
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
	struct tpacket_stats ring = {0}; /* since the last reading */
	socklen_t size = sizeof(ring);
	uint64_t before = interface->drops;

	if (interface->ring >= 0)
		getsockopt(interface->ring, SOL_PACKET, PACKET_STATISTICS, &ring, &size);
	interface->drops = read_drops(interface);
	*missed += ring.tp_drops;
	return ring.tp_drops || interface->drops != before;
}

bool interface_flush(const struct interface *interface)
{
	int stale = 0;

	/* An interface that was down leaves an error behind, which reading clears. */
	getsockopt(interface->ring, SOL_SOCKET, SO_ERROR, &stale, &(socklen_t){sizeof(stale)});
	return send(interface->ring, NULL, 0, MSG_DONTWAIT) >= 0;
}
