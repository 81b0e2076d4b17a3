/*
 * A DPDK port that owns an IP address: it answers for it, keeps its gateway resolved, and owns up
 * to every frame that it may have dropped. It belongs to the thread that called eal_start().
 */
#pragma once

#include "common/model/records.h"
#include "common/port/inlet.h"
#include "common/port/outlet.h"
#include "common/service/config.h"

struct port;

/* The configuration must outlive it, and number be unique. NULL with a message in *error. */
struct port *port_open(const struct port_config *config, unsigned number, struct error *error);
/* Accepts NULL. */
void port_close(struct port *port);
/* Takes an equal configuration in place of its own, and tells its status afresh. */
void port_renew(struct port *port, const struct port_config *config);

/* Of its NIC, or -1 if it has none or that is unknown. */
int port_numa_node(const struct port *port);

/* Another thread calls this before it uses a queue, to get a cache of buffers until it ends. */
void port_adopt_thread(void);

/* Queues, of as many as were configured. The first of each sort is for the port's own thread. */
struct inlet *port_inlet(struct port *port, unsigned queue);
struct outlet *port_outlet(struct port *port, unsigned queue);

/* When a frame of the first inlet's latest burst arrived, by the NIC's timestamp; or now_ns. */
uint64_t port_arrival_ns(const struct port *port, unsigned frame, uint64_t now_ns);
void port_send_copy(struct port *port, const uint8_t *frame, uint16_t length);

struct port_status {
	enum port_state state;
	struct mac own, gateway;
	bool changed;    /* any of the above, since the last call */
	bool dropped;    /* we lost or held up a frame, in either direction, since the last call */
	uint64_t missed; /* the frames among those that found no room on arrival */
};

/* Looks after the link and the gateway. Call it in every round; a drop shows within 5 ms. */
struct port_status port_poll(struct port *port, uint64_t now_ns);
