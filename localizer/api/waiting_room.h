/* Where a route waits for news, without keeping the server from stopping. */
#pragma once

#include <pthread.h>

#include "localizer/api/exchange.h"

/* Half of the connections, so that those who wait never shut out those who ask. */
#define WAITING_ROOM_SEATS 128

struct waiting_room {
	pthread_mutex_t lock;
	pthread_cond_t stirred;
	uint64_t stirs;
	unsigned n_waiting;
	bool closed;
};

void waiting_room_init(struct waiting_room *room);
/* Has everyone look again. */
void waiting_room_stir(struct waiting_room *room);
/* Ends every wait, now and later. */
void waiting_room_close(struct waiting_room *room);

/*
 * Asks `ready`, with no lock held, at once and after each stir. Returns true when it agrees, and
 * false once the time is up, the client has left or the room closes. If the room is full, it fails
 * the exchange with 503.
 */
bool waiting_room_wait(struct waiting_room *room, struct exchange *exchange, uint64_t timeout_ns,
                       bool (*ready)(void *context), void *context);
