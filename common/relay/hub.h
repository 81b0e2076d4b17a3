/*
 * The localizer's end of the trunks to all probe servers. It gives out their evidence in the order
 * in which it was sent, as one machine would have: one server's passes from before a fault must not
 * follow another's losses. One thread at a time may use it.
 */
#pragma once

#include "common/relay/trunk.h"

/* Of each server's evidence that waits for the others'. Beyond it, new batches are dropped. */
#define HUB_QUEUE_BYTES_MAX (256U << 20)

struct hub;

/* Servers are numbered in the fleet's order. send() must not block or keep the parcel. */
struct parcel_sink {
	void (*send)(void *context, unsigned server, const struct parcel *parcel, size_t bytes);
	void *context;
};

struct hub_counts {
	uint64_t parcels[ADMISSIONS];
	uint64_t missing;
	uint64_t overflow; /* batches that found a queue full */
	uint64_t
		delay_ns; /* the greatest age of the latest parcels of the servers that are heard */
};

/* The topology and the fleet must outlive it. NULL when out of memory. */
struct hub *hub_new(const struct topology *topology, const struct plane *fleet, unsigned n_fleet,
                    uint64_t run, struct parcel_sink sink);
/* Accepts NULL. */
void hub_free(struct hub *hub);

/*
 * Takes any bytes from a server. Evidence waits for hub_next(). An admitted batch of flows is left
 * in the parcel, ready for the flow table.
 */
enum admission hub_take(struct hub *hub, unsigned server, enum channel channel,
                        struct parcel *parcel, size_t bytes, uint64_t now_ns);

/*
 * The earliest batch, once no earlier one can come; else NULL. A silent server holds the others up
 * for TRUNK_LATE_NS, once. The batch has only batch_bytes(), and is valid until the next call.
 */
const struct batch *hub_next(struct hub *hub, uint64_t now_ns);

/* Sends a batch of the localizer's to the prober that its header names. */
void hub_order(struct hub *hub, const struct batch *batch, uint64_t now_ns);
/* Call it at least every TRUNK_HEARTBEAT_NS. */
void hub_tick(struct hub *hub, uint64_t now_ns);

struct hub_counts hub_counts(const struct hub *hub, uint64_t now_ns);
