#include <stdlib.h>

#include "collector/daemon/round.h"
#include "common/port/engine.h"
#include "common/port/placement.h"
#include "common/service/clock.h"
#include "common/service/service.h"

_Static_assert(CONFIG_WORKERS_MAX <= CREW_WORKERS_MAX, "a crew must hold the workers");

/* What serves one plane. With one worker, that is the collector alone. */
struct station {
	struct staff staff;
	struct bus_sender *to_prober, *to_localizer; /* a sender serves one thread: the judge */
	const struct dpdk_config *dpdk;
	unsigned first_thread;
	int numa_node;
};

static void settle(void *context, unsigned thread)
{
	const struct station *station = context;

	placement_settle(station->dpdk, station->numa_node, station->first_thread + thread);
}

static struct collector *new_collector(const struct config *config, const struct plane *plane,
                                       struct batch_sink prober, struct batch_sink localizer)
{
	struct collector_sinks sinks = {.prober = prober, .localizer = localizer};

	return collector_new(config->topology, plane, sinks, bus_new_epoch(), clock_now_ns());
}

static bool start_receivers(struct staff *staff, const struct crew_settings *settings,
                            struct port *port, unsigned n_queues)
{
	for (unsigned queue = 1; queue < n_queues; queue++) {
		struct receiver *receiver = receiver_new(settings, settings->n_workers + queue,
		                                         port_inlet(port, queue));

		if (!receiver)
			return false;
		staff->receivers[staff->n_receivers++] = receiver;
	}
	return true;
}

static bool start_crew(struct station *station, const struct config *config,
                       const struct plane *plane, struct port *port)
{
	struct crew_settings settings = {config->topology, plane, config->collector.n_workers,
	                                 settle, station};
	struct error error;

	station->to_prober = bus_sender_new(config->state_dir, BUS_PROBER, &error);
	station->to_localizer = bus_sender_new(config->state_dir, BUS_LOCALIZER, &error);
	if (station->to_prober && station->to_localizer)
		station->staff.collector =
			new_collector(config, plane, bus_sink(station->to_prober),
		                      bus_sink(station->to_localizer));
	if (station->staff.collector)
		station->staff.crew = crew_new(station->staff.collector, &settings);
	return station->staff.crew &&
	       start_receivers(&station->staff, &settings, port,
	                       config->collector.ports[plane->index].n_queues);
}

static void destroy(void *context)
{
	struct station *station = context;

	if (!station)
		return;
	for (unsigned i = 0; i < station->staff.n_receivers; i++)
		receiver_free(station->staff.receivers[i]);
	crew_free(station->staff.crew);
	collector_free(station->staff.collector);
	bus_sender_free(station->to_prober);
	bus_sender_free(station->to_localizer);
	free(station);
}

static void *create(const struct config *config, const struct plane *plane, struct port *port,
                    struct batch_sink prober, struct batch_sink localizer)
{
	unsigned n_workers = config->collector.n_workers;
	struct station *station = malloc(sizeof(*station));

	if (!station)
		return NULL;
	*station = (struct station){.dpdk = &config->collector,

	                            .numa_node = port_numa_node(port)};
	/* A plane has a judge, its workers, and a thread for each queue but the first. */
	for (unsigned i = 0; i < plane->index; i++)
		station->first_thread += n_workers + config->collector.ports[i].n_queues;
	if (n_workers == 1)
		station->staff.collector = new_collector(config, plane, prober, localizer);
	if (n_workers == 1 ? station->staff.collector != NULL
	                   : start_crew(station, config, plane, port))
		return station;
	destroy(station);
	return NULL;
}

static unsigned take_turn(void *context, struct port *port, const struct batch *batch)
{
	struct station *station = context;

	return collector_round(&station->staff, port, batch);
}

static int run(const struct config *config, struct error *error)
{
	static const struct engine engine = {.self = BUS_COLLECTOR,
	                                     .peer = BUS_PROBER,
	                                     .create = create,
	                                     .destroy = destroy,
	                                     .round = take_turn};

	return engine_run(&engine, config, &config->collector, error);
}

int main(int argc, char **argv)
{
	static const struct service service = {
		.summary = "Joins the switches' mirror copies into the path that each probe took.",
		.run = run};

	return service_main(&service, argc, argv);
}
