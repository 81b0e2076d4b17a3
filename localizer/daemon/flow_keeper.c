#include "localizer/daemon/flow_keeper.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/bus/bus.h"
#include "common/service/clock.h"
#include "common/service/service.h"
#include "common/service/watchdog.h"

#define IDLE_WAIT_MS 20
#define DRAIN_NS (500 * NS_PER_MS)

struct flow_keeper {
	struct bus_listener *listener;
	struct live_flows *flows;
	struct flow_observer observers[FLOW_OBSERVERS_MAX];
	unsigned n_observers;
	pthread_t thread;
	atomic_uint_fast64_t stop_ns; /* 0 until it is to stop */
};

static void take_batch(struct flow_keeper *keeper, const struct batch *batch)
{
	struct ingest_report report;
	struct flow_record record;
	uint32_t word = 0;
	int status;

	if (feed_take_report(batch, &report))
		live_flows_note_report(keeper->flows, &report, clock_now_ns());
	while ((status = feed_take_flow(batch, &word, &record)) > 0) {
		live_flows_add(keeper->flows, &record);
		for (unsigned i = 0; i < keeper->n_observers; i++)
			keeper->observers[i].see(keeper->observers[i].context, &record);
	}
	if (status < 0)
		live_flows_note_refused(keeper->flows);
}

static void *keep(void *context)
{
	struct flow_keeper *keeper = context;

	service_background_thread("flows");
	for (;;) {
		const struct batch *batch = bus_receive(keeper->listener, IDLE_WAIT_MS);
		uint64_t now_ns = clock_now_ns(), stop_ns = keeper->stop_ns;

		watchdog_beat("flows");
		if (batch)
			take_batch(keeper, batch);
		live_flows_expire(keeper->flows, now_ns);
		for (unsigned i = 0; i < keeper->n_observers; i++)
			if (keeper->observers[i].tick)
				keeper->observers[i].tick(keeper->observers[i].context, now_ns);
		if (stop_ns && (!batch || now_ns > stop_ns + DRAIN_NS))
			return NULL;
	}
}

struct flow_keeper *flow_keeper_start(const struct config *config, struct live_flows *flows,
                                      const struct flow_observer *observers, unsigned n_observers,
                                      struct error *error)
{
	struct flow_keeper *keeper = calloc(1, sizeof(*keeper));

	error_format(error, "cannot start keeping flows: out of memory or threads");
	if (!keeper)
		return NULL;
	keeper->flows = flows;
	keeper->n_observers = MIN_OF(n_observers, FLOW_OBSERVERS_MAX);
	memcpy(keeper->observers, observers, keeper->n_observers * sizeof(*observers));
	keeper->listener =
		bus_listen(config->state_dir, BUS_FLOWS, config->topology, config->n_planes, error);
	if (keeper->listener && pthread_create(&keeper->thread, NULL, keep, keeper) == 0)
		return keeper;
	bus_listener_free(keeper->listener);
	free(keeper);
	return NULL;
}

void flow_keeper_stop(struct flow_keeper *keeper)
{
	if (!keeper)
		return;
	keeper->stop_ns = clock_now_ns();
	pthread_join(keeper->thread, NULL);
	bus_listener_free(keeper->listener);
	free(keeper);
}
