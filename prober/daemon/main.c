#include "common/port/engine.h"

#include "common/service/service.h"
#include "prober/daemon/team.h"

_Static_assert(CONFIG_QUEUES_MAX <= SHARES_MAX, "each transmit queue needs a share");

static void *create(void *context, const struct config *config, const struct plane *plane,
                    struct port *port, struct batch_sink collector, struct batch_sink localizer,
                    const void *elder)
{
	struct prober_sinks sinks = {.collector = collector, .localizer = localizer};

	(void)context;
	return team_new(config, plane, port, sinks, elder);
}

static void halt(void *team)
{
	team_halt(team);
}

static void destroy(void *team)
{
	team_free(team);
}

static unsigned take_turn(void *team, struct port *port, const struct batch *batch)
{
	(void)port;
	return team_round(team, batch);
}

static int run(const struct config *config, struct error *error)
{
	static const struct engine engine = {.self = BUS_PROBER,
	                                     .peer = BUS_COLLECTOR,
	                                     .create = create,
	                                     .halt = halt,
	                                     .destroy = destroy,
	                                     .round = take_turn};

	return engine_run(&engine, config, error);
}

int main(int argc, char **argv)
{
	static const struct service service = {
		.summary =
			"Sends probes across every link of the fabric and matches their answers.",
		.on_probe_server = true,
		.run = run};

	return service_main(&service, argc, argv);
}
