/* One receive queue of a port. It serves one thread, which need not be the port's. */
#pragma once

#include "common/port/outlet.h"
#include "common/wire/neighbour.h"

struct inlet;

/* Set total to 0 before each run of inlet_receive(). */
struct port_burst {
	const uint8_t *frames[PORT_BURST_MAX];
	uint16_t lengths[PORT_BURST_MAX];
	unsigned count;
	unsigned total; /* in this run */
};

/*
 * Replaces the burst with the next frames other than ARP and neighbour discovery. Call it until it
 * returns false: by then it has given all that were waiting when the run began, and a flood cannot
 * keep it going.
 */
bool inlet_receive(struct inlet *inlet, struct port_burst *burst);
/* The NIC's timestamp on a frame of the latest burst. Returns false if there is none. */
bool inlet_stamp(const struct inlet *inlet, unsigned frame, uint64_t *ticks);

/* The rest is for the port's thread. NULL when out of memory. */
struct inlet *inlet_new(const struct device *device, unsigned queue);
/* Accepts NULL. */
void inlet_free(struct inlet *inlet);
/* It starts shut. Once this has shut it, it leaves the device alone. */
void inlet_set_open(struct inlet *inlet, bool open);

/* Further ones are dropped while so many wait; their senders ask again. */
#define INLET_NEIGHBOUR_FRAMES 256

/* Copies the next frame of those two that arrived, and returns its length; or 0. */
uint16_t inlet_take_neighbour_frame(struct inlet *inlet, uint8_t frame[NEIGHBOUR_FRAME_MAX]);
