#include "localizer/api/clients.h"

#include <string.h>

void clients_init(struct clients *clients)
{
	memset(clients, 0, sizeof(*clients));
	pthread_mutex_init(&clients->lock, NULL);
}

static struct in6_addr address_of(const struct sockaddr *address)
{
	struct in6_addr wide = {0};

	if (address->sa_family == AF_INET6)
		return ((const struct sockaddr_in6 *)address)->sin6_addr;
	wide.s6_addr32[3] = ((const struct sockaddr_in *)address)->sin_addr.s_addr;
	return wide;
}

/* Tells those from the same address that it came or went, and returns how many they are. */
static unsigned tell_siblings(struct clients *clients, const struct client *client, int change)
{
	unsigned count = 0;

	for (struct client *other = clients->slots; other < clients->slots + CLIENT_SLOTS;
	     other++) {
		if (other == client || other->state != CLIENT_CONNECTED ||
		    !IN6_ARE_ADDR_EQUAL(&other->address, &client->address))
			continue;
		other->n_siblings += change;
		count++;
	}
	return count;
}

static void cut_off(struct clients *clients, struct client *client)
{
	shutdown(client->socket, SHUT_RDWR);
	tell_siblings(clients, client, -1);
	client->state = CLIENT_CUT_OFF;
	clients->counts.connected--;
	clients->counts.leaving++;
}

static bool yields_before(const struct client *a, const struct client *b)
{
	return a->n_siblings != b->n_siblings ? a->n_siblings > b->n_siblings
	                                      : a->since_ns < b->since_ns;
}

static void make_room(struct clients *clients)
{
	struct client *worst = NULL;

	for (struct client *client = clients->slots; client < clients->slots + CLIENT_SLOTS;
	     client++)
		if (client->state == CLIENT_CONNECTED &&
		    client->deadline_ns != CLIENT_BEING_SERVED &&
		    (!worst || yields_before(client, worst)))
			worst = client;
	if (!worst)
		return;
	cut_off(clients, worst);
	clients->counts.displaced++;
}

static struct client *free_slot(struct clients *clients)
{
	for (struct client *client = clients->slots; client < clients->slots + CLIENT_SLOTS;
	     client++)
		if (client->state == CLIENT_ABSENT)
			return client;
	return NULL;
}

struct client *clients_enter(struct clients *clients, int socket, const struct sockaddr *address,
                             uint64_t now_ns, uint64_t deadline_ns)
{
	pthread_mutex_lock(&clients->lock);
	if (clients->counts.connected >= CLIENTS_MAX)
		make_room(clients);

	struct client *client = free_slot(clients);

	if (client) {
		*client = (struct client){.state = CLIENT_CONNECTED,
		                          .socket = socket,
		                          .address = address_of(address),
		                          .since_ns = now_ns,
		                          .deadline_ns = deadline_ns};
		client->n_siblings = tell_siblings(clients, client, 1);
		clients->counts.connected++;
	} else {
		shutdown(socket, SHUT_RDWR);
	}
	pthread_mutex_unlock(&clients->lock);
	return client;
}

void clients_leave(struct clients *clients, struct client *client)
{
	if (!client)
		return;
	pthread_mutex_lock(&clients->lock);
	if (client->state == CLIENT_CONNECTED)
		cut_off(clients, client);
	clients->counts.leaving--;
	for (enum holding holding = 0; holding < HOLDINGS; holding++)
		clients->held_bytes[holding] -= client->held_bytes[holding];
	client->state = CLIENT_ABSENT;
	pthread_mutex_unlock(&clients->lock);
}

void clients_set_deadline(struct clients *clients, struct client *client, uint64_t now_ns,
                          uint64_t deadline_ns)
{
	if (!client)
		return;
	pthread_mutex_lock(&clients->lock);
	client->since_ns = now_ns;
	client->deadline_ns = deadline_ns;
	pthread_mutex_unlock(&clients->lock);
}

bool clients_hold(struct clients *clients, struct client *client, enum holding holding,
                  size_t bytes)
{
	static const struct {
		size_t small, budget;
	} bounds[HOLDINGS] = {{CLIENT_SMALL_BODY_BYTES, CLIENTS_BODY_BUDGET_BYTES},
	                      {CLIENT_SMALL_ANSWER_BYTES, CLIENTS_ANSWER_BUDGET_BYTES}};
	size_t charge = bytes > bounds[holding].small ? bytes : 0;

	if (!client)
		return false;
	pthread_mutex_lock(&clients->lock);

	size_t total = clients->held_bytes[holding] - client->held_bytes[holding] + charge;
	bool fits = total <= bounds[holding].budget;

	if (fits) {
		clients->held_bytes[holding] = total;
		client->held_bytes[holding] = charge;
	}
	pthread_mutex_unlock(&clients->lock);
	return fits;
}

void clients_cut_off_late(struct clients *clients, uint64_t now_ns)
{
	pthread_mutex_lock(&clients->lock);
	for (struct client *client = clients->slots; client < clients->slots + CLIENT_SLOTS;
	     client++) {
		if (client->state != CLIENT_CONNECTED || client->deadline_ns >= now_ns)
			continue;
		cut_off(clients, client);
		clients->counts.timed_out++;
	}
	pthread_mutex_unlock(&clients->lock);
}

struct client_counts clients_counts(struct clients *clients)
{
	pthread_mutex_lock(&clients->lock);

	struct client_counts counts = clients->counts;

	pthread_mutex_unlock(&clients->lock);
	return counts;
}
