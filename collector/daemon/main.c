#include <errno.h>
#include <stdlib.h>

#include "collector/daemon/collector_tap.h"
#include "collector/daemon/counter_feed.h"
#include "collector/daemon/round.h"
#include "collector/daemon/uplink.h"
#include "common/bus/kafka.h"
#include "common/port/engine.h"
#include "common/port/placement.h"
#include "common/service/clock.h"
#include "common/service/log.h"
#include "common/service/service.h"

_Static_assert(CONFIG_WORKERS_MAX <= CREW_WORKERS_MAX, "a crew must hold the workers");

/* What works beside the ports, on threads of its own. */
struct annex {
	struct ingester *ingester;
	struct counter_feed *feed;
	struct uplink *uplink; /* NULL unless this is a named probe server */
	struct collector_tap *tap;
};

/* What serves one plane. With one worker, that is the collector alone. */
struct station {
	struct staff staff;
	struct bus_sender *to_prober, *to_localizer; /* a sender serves one thread: the judge */
	struct ingester *ingester;
	struct collector_tap *tap;
	const struct collector *elder; /* while it is being set up, in a reload */
	const struct dpdk_config *dpdk;
	unsigned first_thread;
	int numa_node;
};

static void settle(void *context, unsigned thread)
{
	const struct station *station = context;

	placement_settle(station->dpdk, station->numa_node, station->first_thread + thread);
}

static struct collector *new_collector(const struct station *station, const struct config *config,
                                       const struct plane *plane, struct batch_sink prober,
                                       struct batch_sink localizer)
{
	struct collector_sinks sinks = {.prober = prober, .localizer = localizer};
	struct collector *collector =
		collector_new(config->topology, plane, sinks, bus_new_epoch(), clock_now_ns());

	if (collector && station->elder)
		collector_inherit(collector, station->elder);
	if (collector)
		collector_set_spill(collector, ingester_spill(station->ingester, plane->index, 0));
	return collector;
}

static bool start_receivers(struct station *station, struct crew_settings settings,
                            struct port *port, unsigned n_queues)
{
	struct staff *staff = &station->staff;

	for (unsigned queue = 1; queue < n_queues; queue++) {
		settings.spill = ingester_spill(station->ingester, settings.plane->index, queue);
		settings.watchers =
			collector_tap_watchers(station->tap, settings.plane->index, queue);

		struct receiver *receiver = receiver_new(&settings, settings.n_workers + queue,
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
	struct crew_settings settings = {config->topology,
	                                 plane,
	                                 config->collector.n_workers,
	                                 settle,
	                                 station,
	                                 ingester_spill(station->ingester, plane->index, 0),
	                                 station->staff.watchers};
	struct error error;

	station->to_prober = bus_sender_new(config->state_dir, BUS_PROBER, &error);
	station->to_localizer = bus_sender_new(config->state_dir, BUS_LOCALIZER, &error);
	if (station->to_prober && station->to_localizer)
		station->staff.collector =
			new_collector(station, config, plane, bus_sink(station->to_prober),
		                      bus_sink(station->to_localizer));
	if (station->staff.collector)
		station->staff.crew = crew_new(station->staff.collector, &settings);
	return station->staff.crew &&
	       start_receivers(station, settings, port,
	                       config->collector.ports[plane->index].n_queues);
}

static void halt(void *context)
{
	struct staff *staff = &((struct station *)context)->staff;

	for (unsigned i = 0; i < staff->n_receivers; i++)
		receiver_free(staff->receivers[i]);
	crew_free(staff->crew);
	staff->n_receivers = 0;
	staff->crew = NULL;
}

static void destroy(void *context)
{
	struct station *station = context;

	if (!station)
		return;
	halt(station);
	collector_free(station->staff.collector);
	bus_sender_free(station->to_prober);
	bus_sender_free(station->to_localizer);
	free(station);
}

/* Only once the service has claimed its place, so that a second one leaves the socket alone. */
static struct collector_tap *open_tap(struct annex *annex, const struct config *config)
{
	struct error error;

	if (!annex->tap && !(annex->tap = collector_tap_open(config, &error)))
		log_warning("%s", error.text);
	return annex->tap;
}

static void *create(void *annex, const struct config *config, const struct plane *plane,
                    struct port *port, struct batch_sink prober, struct batch_sink localizer,
                    const void *elder)
{
	unsigned n_workers = config->collector.n_workers;
	struct station *station = malloc(sizeof(*station));

	if (!station)
		return NULL;
	*station = (struct station){
		.ingester = ((struct annex *)annex)->ingester,
		.tap = open_tap(annex, config),
		.elder = elder ? ((const struct station *)elder)->staff.collector : NULL,
		.dpdk = &config->collector,
		.numa_node = port_numa_node(port)};
	station->staff.watchers = collector_tap_watchers(station->tap, plane->index, 0);
	/* A plane has a judge, its workers, and a thread for each queue but the first. */
	for (unsigned i = 0; i < plane->index; i++)
		station->first_thread += n_workers + config->collector.ports[i].n_queues;
	if (n_workers == 1)
		station->staff.collector = new_collector(station, config, plane, prober, localizer);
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

static void stop_annex(struct annex *annex)
{
	ingester_stop(annex->ingester);
	counter_feed_free(annex->feed);
	uplink_stop(annex->uplink);
	collector_tap_close(annex->tap);
	annex->tap = NULL;
	annex->feed = NULL;
	annex->uplink = NULL;
}

static int start_annex(struct annex *annex, const struct config *config, struct error *error)
{
	annex->uplink = config->server ? uplink_start(config, error) : NULL;
	if (config->server && !annex->uplink)
		return -EIO;
	annex->feed = counter_feed_new(config, ingester_evidence(annex->ingester), error);

	struct ingester_guest guest = counter_feed_guest(annex->feed);

	return annex->feed ? ingester_start(annex->ingester, &guest, error) : -EIO;
}

static int renew_annex(void *context, const struct config *config, struct error *error)
{
	struct annex *annex = context;

	stop_annex(annex);
	ingester_renew(annex->ingester, config);
	return start_annex(annex, config, error);
}

/* The annex starts before DPDK does, so that its threads do not inherit the ports' CPU. */
static int run(const struct config *config, struct error *error)
{
	struct annex annex = {.ingester = ingester_new(config, error)};
	struct engine engine = {.self = BUS_COLLECTOR,
	                        .peer = BUS_PROBER,
	                        .context = &annex,
	                        .create = create,
	                        .halt = halt,
	                        .renew = renew_annex,
	                        .destroy = destroy,
	                        .round = take_turn};
	int status = annex.ingester ? start_annex(&annex, config, error) : -EIO;

	if (!status)
		status = engine_run(&engine, config, error);
	stop_annex(&annex);
	ingester_free(annex.ingester);
	return status;
}

static int check(const struct config *config, struct error *error)
{
	int status = config->server ? kafka_check(config->kafka_properties, error) : 0;

	return status ? status : counter_feed_check(config, error);
}

int main(int argc, char **argv)
{
	static const struct service service = {
		.summary =
			"Joins mirror copies into probes' paths, and telemetry into flow records.",
		.on_probe_server = true,
		.check = check,
		.run = run};

	return service_main(&service, argc, argv);
}
