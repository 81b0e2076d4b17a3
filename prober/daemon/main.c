#include "common/port/engine.h"
#include "common/service/clock.h"
#include "common/service/service.h"
#include "prober/daemon/round.h"

static void *create(const struct config *config, const struct plane *plane, struct port *port,
                    struct batch_sink collector, struct batch_sink localizer)
{
	struct prober_sinks sinks = {.collector = collector, .localizer = localizer};

	(void)port;
	return prober_new(config->topology, plane, sinks, bus_new_epoch(), clock_now_ns());
}

static void destroy(void *prober)
{
	prober_free(prober);
}

static unsigned take_turn(void *prober, struct port *port, const struct batch *batch)
{
	return prober_round(prober, port, batch);
}

static int run(const struct config *config, struct error *error)
{
	static const struct engine engine = {.self = BUS_PROBER,
	                                     .peer = BUS_COLLECTOR,
	                                     .create = create,
	                                     .destroy = destroy,
	                                     .round = take_turn};

	return engine_run(&engine, config, &config->prober, error);
}

int main(int argc, char **argv)
{
	static const struct service service = {
		.summary =
			"Sends probes across every link of the fabric and matches their answers.",
		.run = run};

	return service_main(&service, argc, argv);
}
