/* The ordinary UDP sockets on which telemetry arrives. For one thread. */
#pragma once

#include "common/service/config.h"
#include "common/telemetry/records.h"

#define UDP_BURST_MAX 64

struct datagram {
	struct telemetry_arrival arrival;
	struct cursor payload;
};

struct udp;

/* Binds each address of telemetry.listen, in order. NULL with a message in *error. */
struct udp *udp_open(const struct telemetry_config *config, struct error *error);
/* Accepts NULL. */
void udp_close(struct udp *udp);

int udp_descriptor(const struct udp *udp, unsigned socket);
/* Never waits. Returns how many there are; their bytes are valid until the next call. */
unsigned udp_receive(struct udp *udp, unsigned socket, struct datagram datagrams[UDP_BURST_MAX]);
/* Datagrams that the kernel had no room for, on all sockets since they were opened. */
uint64_t udp_dropped(struct udp *udp);
