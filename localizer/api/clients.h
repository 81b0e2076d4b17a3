/*
 * The open connections, and what they may hold on to: a place, time, and memory. One is
 * cut off by shutting its socket down; its own thread then leaves. Any thread may call these.
 */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "common/service/endpoint.h"

#define CLIENTS_MAX 256
/* Those that were cut off take a moment to leave. */
#define CLIENT_SLOTS (2 * CLIENTS_MAX)
/* Bodies up to this size are always taken. The larger ones share a budget. */
#define CLIENT_SMALL_BODY_BYTES (64u << 10)
#define CLIENTS_BODY_BUDGET_BYTES (64u << 20)
/* Likewise for answers that wait to be read. */
#define CLIENT_SMALL_ANSWER_BYTES (1u << 20)
#define CLIENTS_ANSWER_BUDGET_BYTES (256u << 20)
/* The deadline of a client that waits for us. It is never cut off. */
#define CLIENT_BEING_SERVED UINT64_MAX

enum holding {
	HOLDING_BODY,
	HOLDING_ANSWER,
	HOLDINGS,
};

struct client {
	enum {
		CLIENT_ABSENT,
		CLIENT_CONNECTED,
		CLIENT_CUT_OFF
	} state;
	int socket;
	struct in6_addr address;
	unsigned n_siblings; /* others that are connected from its address */
	uint64_t since_ns, deadline_ns;
	size_t held_bytes[HOLDINGS]; /* of each budget */
};

struct client_counts {
	uint64_t connected, leaving;
	uint64_t timed_out, displaced;
};

struct clients {
	pthread_mutex_t lock;
	struct client slots[CLIENT_SLOTS];
	struct client_counts counts;
	size_t held_bytes[HOLDINGS];
};

void clients_init(struct clients *clients);

/*
 * Beyond CLIENTS_MAX the newcomer displaces another: of the address with the most connections, the
 * one that has kept us waiting longest. NULL, with the socket shut down, if no slot is free.
 */
struct client *clients_enter(struct clients *clients, int socket, const struct sockaddr *address,
                             uint64_t now_ns, uint64_t deadline_ns);
/* These three accept NULL. Leave before the socket is closed. */
void clients_leave(struct clients *clients, struct client *client);
void clients_set_deadline(struct clients *clients, struct client *client, uint64_t now_ns,
                          uint64_t deadline_ns);
/* Its body or answer now has this size. Returns false if the budget does not allow that. */
bool clients_hold(struct clients *clients, struct client *client, enum holding holding,
                  size_t bytes);

void clients_cut_off_late(struct clients *clients, uint64_t now_ns);
struct client_counts clients_counts(struct clients *clients);
