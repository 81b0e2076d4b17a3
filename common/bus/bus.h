/*
 * Batches between the services of one machine, over Unix sockets in the state folder.
 * A listener or a sender belongs to one thread at a time.
 */
#pragma once

#include "common/model/batch.h"

#define BUS_PEERS_MAX 64

enum bus_service {
	BUS_PROBER,
	BUS_COLLECTOR,
	BUS_LOCALIZER,
	BUS_FLOWS, /* the localizer's second socket, so that flow records crowd out no evidence */
	BUS_COLLECTOR_TAP, /* these two carry no batches: see tap.h */
	BUS_LOCALIZER_TAP,
};

struct bus_listener;

/*
 * Creates the folder if it is missing and claims the service's place in it, which a second
 * instance is refused. The topology must outlive the listener. NULL with a message in *error.
 */
struct bus_listener *bus_listen(const char *state_dir, enum bus_service service,
                                const struct topology *topology, unsigned n_planes,
                                struct error *error);
/* Accepts NULL. */
void bus_listener_free(struct bus_listener *listener);
/* From now on it takes the batches of this topology. Senders stay connected. */
void bus_listener_renew(struct bus_listener *listener, const struct topology *topology,
                        unsigned n_planes);

/*
 * The next batch that passes batch_check() and whose plane is below n_planes, valid until the
 * next call. Waits up to timeout_ms, which may be 0. It can return NULL sooner, after a signal or
 * a run of refused batches.
 */
const struct batch *bus_receive(struct bus_listener *listener, int timeout_ms);
/* Readable while bus_receive() has work, for callers that wait on several things. */
int bus_listener_fd(const struct bus_listener *listener);

struct bus_sender;

/* Creates the folder if it is missing; the receiver need not run. NULL with a message. */
struct bus_sender *bus_sender_new(const char *state_dir, enum bus_service receiver,
                                  struct error *error);
/* Accepts NULL. */
void bus_sender_free(struct bus_sender *sender);

/* Never blocks: it refuses a batch while the receiver is absent or its queue is full. */
struct batch_sink bus_sink(struct bus_sender *sender);

/* Whether the receiver has much to catch up on, for a sender that would rather wait than drop. */
bool bus_sender_is_crowded(const struct bus_sender *sender);

/* A listening socket, for a service that has claimed its place already; or -errno. */
int bus_open_door(const char *state_dir, enum bus_service door);
/* A connected socket, or -errno: -ECONNREFUSED if nobody listens. It creates nothing. */
int bus_dial(const char *state_dir, enum bus_service service);

/* A number that differs between runs, for batch_writer_init(). */
uint64_t bus_new_epoch(void);
