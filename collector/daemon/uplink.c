#include "collector/daemon/uplink.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/bus/bus.h"
#include "common/bus/kafka_pipe.h"
#include "common/service/clock.h"
#include "common/service/watchdog.h"

#define IDLE_WAIT_MS 20
#define PARCELS_PER_TURN 64

struct uplink {
	const struct config *config;
	struct trunk trunk;
	struct bus_listener *listeners[CHANNELS];
	struct kafka_pipe *writers[CHANNELS], *orders;
	struct bus_sender *to_prober;
	int wake;
	pthread_t thread;
	atomic_bool stopping;
	struct parcel parcel;
};

static void send_parcel(struct uplink *uplink, enum channel channel, const struct batch *batch)
{
	size_t bytes = trunk_wrap(&uplink->trunk, channel, batch, &uplink->parcel, clock_now_ns());

	kafka_pipe_write(uplink->writers[channel], 0, &uplink->parcel, bytes);
}

static void pass_batches(struct uplink *uplink, enum channel channel)
{
	const struct batch *batch;

	for (unsigned i = 0;
	     i < PARCELS_PER_TURN && (batch = bus_receive(uplink->listeners[channel], 0)); i++)
		send_parcel(uplink, channel, batch);
	kafka_pipe_poll(uplink->writers[channel]);
}

/* Returns true if more may be waiting. The prober misses no order for long: all are repeated. */
static bool pass_orders(struct uplink *uplink)
{
	struct batch_sink prober = bus_sink(uplink->to_prober);
	struct parcel *parcel = &uplink->parcel;
	unsigned taken = 0, server;

	kafka_pipe_poll(uplink->orders);
	for (size_t bytes;
	     taken < PARCELS_PER_TURN && kafka_pipe_read(uplink->orders, &server, parcel, &bytes);
	     taken++) {
		enum admission admission =
			trunk_admit(&uplink->trunk, CHANNEL_MAIN, parcel, bytes, clock_now_ns());

		if (!admission && parcel_has_batch(bytes))
			prober.send(prober.context, &parcel->batch, batch_bytes(&parcel->batch));
		kafka_pipe_note(uplink->orders, server, admission);
	}
	return taken == PARCELS_PER_TURN;
}

static void *relay(void *context)
{
	struct uplink *uplink = context;
	struct pollfd waits[] = {{bus_listener_fd(uplink->listeners[CHANNEL_MAIN]), POLLIN, 0},
	                         {bus_listener_fd(uplink->listeners[CHANNEL_FLOWS]), POLLIN, 0},
	                         {uplink->wake, POLLIN, 0}};

	pthread_setname_np(pthread_self(), "uplink");
	for (bool busy = false; !uplink->stopping;) {
		watchdog_beat("uplink");
		poll(waits, ARRAY_SIZE(waits), busy ? 0 : IDLE_WAIT_MS);
		eventfd_read(uplink->wake, &(eventfd_t){0});
		busy = pass_orders(uplink);
		for (enum channel channel = 0; channel < CHANNELS; channel++)
			pass_batches(uplink, channel);
		if (trunk_needs_heartbeat(&uplink->trunk, clock_now_ns()))
			send_parcel(uplink, CHANNEL_MAIN, NULL);
	}
	return NULL;
}

static void free_uplink(struct uplink *uplink)
{
	for (enum channel channel = 0; channel < CHANNELS; channel++) {
		kafka_pipe_close(uplink->writers[channel]);
		bus_listener_free(uplink->listeners[channel]);
	}
	kafka_pipe_close(uplink->orders);
	bus_sender_free(uplink->to_prober);
	if (uplink->wake >= 0)
		close(uplink->wake);
	free(uplink);
}

static bool open_channel(struct uplink *uplink, enum channel channel, enum bus_service service,
                         enum pipe_topic topic, struct error *error)
{
	const struct config *config = uplink->config;

	uplink->listeners[channel] =
		bus_listen(config->state_dir, service, config->topology, config->n_planes, error);
	if (uplink->listeners[channel])
		uplink->writers[channel] = kafka_pipe_open(config, topic, uplink->wake, error);
	return uplink->writers[channel];
}

struct uplink *uplink_start(const struct config *config, struct error *error)
{
	struct uplink *uplink = calloc(1, sizeof(*uplink));

	error_format(error, "cannot start the bus through Kafka: out of memory, files or threads");
	if (!uplink)
		return NULL;
	uplink->config = config;
	uplink->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	trunk_init(&uplink->trunk, config->topology, config->fleet, config->n_fleet,
	           bus_new_epoch());
	if (uplink->wake >= 0 &&
	    open_channel(uplink, CHANNEL_MAIN, BUS_LOCALIZER, PIPE_EVIDENCE, error) &&
	    open_channel(uplink, CHANNEL_FLOWS, BUS_FLOWS, PIPE_FLOWS, error))
		uplink->orders = kafka_pipe_open(config, PIPE_ORDERS, uplink->wake, error);
	if (uplink->orders)
		uplink->to_prober = bus_sender_new(config->state_dir, BUS_PROBER, error);
	if (uplink->to_prober && pthread_create(&uplink->thread, NULL, relay, uplink) == 0)
		return uplink;
	free_uplink(uplink);
	return NULL;
}

void uplink_stop(struct uplink *uplink)
{
	if (!uplink)
		return;
	uplink->stopping = true;
	pthread_join(uplink->thread, NULL);
	free_uplink(uplink);
}
