#include "localizer/api/waiting_room.h"

#include <poll.h>

#include "common/service/clock.h"

void waiting_room_init(struct waiting_room *room)
{
	*room = (struct waiting_room){0};
	pthread_mutex_init(&room->lock, NULL);
	pthread_cond_init(&room->stirred, NULL);
}

void waiting_room_stir(struct waiting_room *room)
{
	pthread_mutex_lock(&room->lock);
	room->stirs++;
	pthread_cond_broadcast(&room->stirred);
	pthread_mutex_unlock(&room->lock);
}

void waiting_room_close(struct waiting_room *room)
{
	pthread_mutex_lock(&room->lock);
	room->closed = true;
	pthread_cond_broadcast(&room->stirred);
	pthread_mutex_unlock(&room->lock);
}

static bool take_seat(struct waiting_room *room)
{
	pthread_mutex_lock(&room->lock);

	bool seated = room->n_waiting < WAITING_ROOM_SEATS;

	room->n_waiting += seated;
	pthread_mutex_unlock(&room->lock);
	return seated;
}

static void leave_seat(struct waiting_room *room)
{
	pthread_mutex_lock(&room->lock);
	room->n_waiting--;
	pthread_mutex_unlock(&room->lock);
}

/* Returns false if the room has closed. */
static bool await_stir(struct waiting_room *room, uint64_t *stirs_seen)
{
	pthread_mutex_lock(&room->lock);
	while (!room->closed && room->stirs == *stirs_seen)
		pthread_cond_wait(&room->stirred, &room->lock);
	*stirs_seen = room->stirs;

	bool open = !room->closed;

	pthread_mutex_unlock(&room->lock);
	return open;
}

static bool has_left(const struct exchange *exchange)
{
	return poll(&(struct pollfd){.fd = exchange->socket, .events = POLLRDHUP}, 1, 0) > 0;
}

bool waiting_room_wait(struct waiting_room *room, struct exchange *exchange, uint64_t timeout_ns,
                       bool (*ready)(void *context), void *context)
{
	uint64_t deadline_ns = clock_now_ns() + timeout_ns, stirs_seen = 0;
	bool is_ready = ready(context);

	if (is_ready || timeout_ns == 0)
		return is_ready;
	if (!take_seat(room)) {
		exchange_busy(exchange, "too many clients are waiting already");
		return false;
	}
	while (!is_ready && clock_now_ns() < deadline_ns && !has_left(exchange) &&
	       await_stir(room, &stirs_seen))
		is_ready = ready(context);
	leave_seat(room);
	return is_ready;
}
