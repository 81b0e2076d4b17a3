#include "localizer/daemon/switchboard.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/bus/bus.h"
#include "common/bus/kafka_pipe.h"
#include "common/relay/hub.h"
#include "common/service/clock.h"
#include "common/service/watchdog.h"

#define IDLE_WAIT_MS 20
#define CROWDED_WAIT_MS 1
#define PARCELS_PER_TURN 64

struct switchboard {
	struct hub *hub;
	struct bus_listener *listener;
	struct bus_sender *senders[CHANNELS];
	struct kafka_pipe *readers[CHANNELS], *orders;
	int wake;
	pthread_t thread;
	atomic_bool stopping;
	pthread_mutex_t lock; /* for the counts */
	struct hub_counts counts;
	struct parcel parcel;
};

static void send_order(void *board, unsigned server, const struct parcel *parcel, size_t bytes)
{
	kafka_pipe_write(((struct switchboard *)board)->orders, server, parcel, bytes);
}

static void pass_orders(struct switchboard *board)
{
	const struct batch *batch;

	for (unsigned i = 0; i < PARCELS_PER_TURN && (batch = bus_receive(board->listener, 0)); i++)
		hub_order(board->hub, batch, clock_now_ns());
	hub_tick(board->hub, clock_now_ns());
	kafka_pipe_poll(board->orders);
}

static void deliver(struct switchboard *board, enum channel channel, const struct batch *batch)
{
	struct batch_sink sink = bus_sink(board->senders[channel]);

	sink.send(sink.context, batch, batch_bytes(batch));
}

/*
 * These two return how long to wait before the next turn. What a busy thread has no room for stays
 * where it is: evidence in the hub, and flows in Kafka.
 */
static int take_parcels(struct switchboard *board, enum channel channel)
{
	struct kafka_pipe *reader = board->readers[channel];
	unsigned server;
	size_t bytes;

	kafka_pipe_poll(reader);
	for (unsigned i = 0; i < PARCELS_PER_TURN; i++) {
		if (channel == CHANNEL_FLOWS && bus_sender_is_crowded(board->senders[channel]))
			return CROWDED_WAIT_MS;
		if (!kafka_pipe_read(reader, &server, &board->parcel, &bytes))
			return IDLE_WAIT_MS;

		enum admission admission = hub_take(board->hub, server, channel, &board->parcel,
		                                    bytes, clock_now_ns());

		if (!admission && channel == CHANNEL_FLOWS && parcel_has_batch(bytes))
			deliver(board, channel, &board->parcel.batch);
		kafka_pipe_note(reader, server, admission);
	}
	return 0;
}

static int pass_evidence(struct switchboard *board)
{
	for (unsigned i = 0; i < 2 * PARCELS_PER_TURN; i++) {
		if (bus_sender_is_crowded(board->senders[CHANNEL_MAIN]))
			return CROWDED_WAIT_MS;

		const struct batch *batch = hub_next(board->hub, clock_now_ns());

		if (!batch)
			return IDLE_WAIT_MS;
		deliver(board, CHANNEL_MAIN, batch);
	}
	return 0;
}

static void *relay(void *context)
{
	struct switchboard *board = context;
	struct pollfd waits[] = {{bus_listener_fd(board->listener), POLLIN, 0},
	                         {board->wake, POLLIN, 0}};

	pthread_setname_np(pthread_self(), "switchboard");
	for (int wait_ms = 0; !board->stopping;) {
		watchdog_beat("switchboard");
		poll(waits, ARRAY_SIZE(waits), wait_ms);
		eventfd_read(board->wake, &(eventfd_t){0});
		pass_orders(board);

		int taking_ms = take_parcels(board, CHANNEL_MAIN);
		int passing_ms = pass_evidence(board);
		int flows_ms = take_parcels(board, CHANNEL_FLOWS);

		wait_ms = MIN_OF(MIN_OF(taking_ms, passing_ms), flows_ms);
		pthread_mutex_lock(&board->lock);
		board->counts = hub_counts(board->hub, clock_now_ns());
		pthread_mutex_unlock(&board->lock);
	}
	return NULL;
}

static void free_board(struct switchboard *board)
{
	for (enum channel channel = 0; channel < CHANNELS; channel++) {
		kafka_pipe_close(board->readers[channel]);
		bus_sender_free(board->senders[channel]);
	}
	kafka_pipe_close(board->orders);
	bus_listener_free(board->listener);
	hub_free(board->hub);
	if (board->wake >= 0)
		close(board->wake);
	free(board);
}

static bool open_channel(struct switchboard *board, const struct config *config,
                         enum channel channel, enum bus_service service, enum pipe_topic topic,
                         struct error *error)
{
	board->senders[channel] = bus_sender_new(config->state_dir, service, error);
	if (board->senders[channel])
		board->readers[channel] = kafka_pipe_open(config, topic, board->wake, error);
	return board->readers[channel];
}

struct switchboard *switchboard_start(const struct config *config, struct error *error)
{
	struct switchboard *board = calloc(1, sizeof(*board));

	error_format(error, "cannot start the bus through Kafka: out of memory, files or threads");
	if (!board)
		return NULL;
	pthread_mutex_init(&board->lock, NULL);
	board->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	board->hub = hub_new(config->topology, config->fleet, config->n_fleet, bus_new_epoch(),
	                     (struct parcel_sink){send_order, board});
	if (board->wake >= 0 && board->hub)
		board->listener = bus_listen(config->state_dir, BUS_PROBER, config->topology,
		                             config->n_fleet, error);
	if (board->listener &&
	    open_channel(board, config, CHANNEL_MAIN, BUS_LOCALIZER, PIPE_EVIDENCE, error) &&
	    open_channel(board, config, CHANNEL_FLOWS, BUS_FLOWS, PIPE_FLOWS, error))
		board->orders = kafka_pipe_open(config, PIPE_ORDERS, board->wake, error);
	if (board->orders && pthread_create(&board->thread, NULL, relay, board) == 0)
		return board;
	free_board(board);
	return NULL;
}

void switchboard_stop(struct switchboard *board)
{
	if (!board)
		return;
	board->stopping = true;
	pthread_join(board->thread, NULL);
	free_board(board);
}

size_t switchboard_counters(struct switchboard *board,
                            struct own_counter counters[SWITCHBOARD_COUNTERS])
{
	if (!board)
		return 0;
	pthread_mutex_lock(&board->lock);

	struct hub_counts counts = board->counts;

	pthread_mutex_unlock(&board->lock);

	const uint64_t *parcels = counts.parcels;
	const struct own_counter all[SWITCHBOARD_COUNTERS] = {
		{"bus_admitted", "Messages taken from the probe servers", parcels[PARCEL_ADMITTED],
	         false},
		{"bus_late",
	         "Their messages that came too late to count, or before both ends had met",
	         parcels[PARCEL_LATE], false},
		{"bus_repeated", "Their messages that came twice, or after later ones",
	         parcels[PARCEL_REPEATED], false},
		{"bus_refused",
	         "Their messages that were malformed, or from a sender that does not belong",
	         parcels[PARCEL_RIVAL] + parcels[PARCEL_FOREIGN] + parcels[PARCEL_MALFORMED],
	         false},
		{"bus_missing", "Their messages that did not come in their turn", counts.missing,
	         false},
		{"bus_dropped", "Their messages that found the localizer's queue full",
	         counts.overflow, false},
		{"bus_round_trip_microseconds",
	         "Through Kafka to the slowest server that is heard, and back",
	         counts.delay_ns / NS_PER_US, true},
	};

	memcpy(counters, all, sizeof(all));
	return SWITCHBOARD_COUNTERS;
}
