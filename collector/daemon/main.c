#include "collector/daemon/round.h"
#include "common/port/engine.h"
#include "common/service/clock.h"
#include "common/service/service.h"

static void *create(const struct topology *topology, const struct plane *plane,
                    struct batch_sink prober, struct batch_sink localizer)
{
	struct collector_sinks sinks = {.prober = prober, .localizer = localizer};

	return collector_new(topology, plane, sinks, bus_new_epoch(), clock_now_ns());
}

static void destroy(void *collector)
{
	collector_free(collector);
}

static unsigned take_turn(void *collector, struct port *port, const struct batch *batch)
{
	return collector_round(collector, port, batch);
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
