#include "common/port/engine.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>

#include "common/port/eal.h"
#include "common/service/clock.h"
#include "common/service/service.h"
#include "common/service/watchdog.h"

#define SLEEP_MIN_NS (8 * NS_PER_US)
/* A full ring outlasts this at 8 million frames a second. */
#define SLEEP_MAX_NS (500 * NS_PER_US)
#define TIMER_SLACK_NS NS_PER_US
#define BUSY_FRAMES (PORT_BURST_MAX / 2)
/* Asking an empty bus costs a system call. */
#define BUS_INTERVAL_NS NS_PER_MS

struct run {
	const struct engine *engine;
	const struct config *config;
	struct bus_listener *listener;
	struct bus_sender *to_peer, *to_localizer;
	struct port *ports[PLANES_MAX];
	void *cores[PLANES_MAX];
	cpu_set_t all_cpus; /* that the process began with */
};

static int join_bus(struct run *run, struct error *error)
{
	const struct config *config = run->config;

	run->listener = bus_listen(config->state_dir, run->engine->self, config->topology,
	                           config->n_planes, error);
	if (run->listener)
		run->to_peer = bus_sender_new(config->state_dir, run->engine->peer, error);
	if (run->to_peer)
		run->to_localizer = bus_sender_new(config->state_dir, BUS_LOCALIZER, error);
	return run->to_localizer ? 0 : -EIO;
}

static const struct dpdk_config *process_of(const struct run *run)
{
	return run->engine->self == BUS_PROBER ? &run->config->prober : &run->config->collector;
}

static int replace_core(struct run *run, unsigned i, struct error *error)
{
	const struct engine *engine = run->engine;
	void *core =
		engine->create(engine->context, run->config, &run->config->planes[i], run->ports[i],
	                       bus_sink(run->to_peer), bus_sink(run->to_localizer), run->cores[i]);

	if (!core)
		return error_set(error, ENOMEM,
		                 "out of memory; lower max_rate or timeout_ms, or add memory");
	engine->destroy(run->cores[i]);
	run->cores[i] = core;
	return 0;
}

static int open_planes(struct run *run, struct error *error)
{
	int status = 0;

	for (unsigned i = 0; !status && i < run->config->n_planes; i++) {
		run->ports[i] = port_open(&process_of(run)->ports[i], i, error);
		status = run->ports[i] ? replace_core(run, i, error) : -ENODEV;
	}
	return status;
}

/* The threads that it starts must not inherit the ports' CPU. */
static int renew_rest(struct run *run, struct error *error)
{
	cpu_set_t pinned;

	if (!run->engine->renew)
		return 0;
	sched_getaffinity(0, sizeof(pinned), &pinned);
	sched_setaffinity(0, sizeof(run->all_cpus), &run->all_cpus);

	int status = run->engine->renew(run->engine->context, run->config, error);

	sched_setaffinity(0, sizeof(pinned), &pinned);
	return status;
}

static int renew(void *context, const struct config *config, struct error *error)
{
	struct run *run = context;

	run->config = config;
	bus_listener_renew(run->listener, config->topology, config->n_planes);
	for (unsigned i = 0; i < config->n_planes; i++) {
		run->engine->halt(run->cores[i]);
		port_renew(run->ports[i], &process_of(run)->ports[i]);
	}

	int status = renew_rest(run, error);

	for (unsigned i = 0; !status && i < config->n_planes; i++)
		status = replace_core(run, i, error);
	return status;
}

static void close_planes(struct run *run)
{
	for (unsigned i = 0; i < run->config->n_planes; i++) {
		run->engine->destroy(run->cores[i]);
		port_close(run->ports[i]);
	}
}

/* Returns the most frames that any plane moved. */
static unsigned serve_planes(struct run *run, const struct batch *batch)
{
	unsigned most = 0;

	for (unsigned i = 0; i < run->config->n_planes; i++) {
		unsigned frames =
			run->engine->round(run->cores[i], run->ports[i],
		                           batch && batch->header.plane == i ? batch : NULL);

		most = MAX_OF(most, frames);
	}
	return most;
}

/* A trickle of frames does not shorten the sleep, or a small fabric would keep a core busy. */
void engine_rest(uint64_t *sleep_ns, unsigned frames)
{
	*sleep_ns = frames >= BUSY_FRAMES ? 0 : CLAMP(2 * *sleep_ns, SLEEP_MIN_NS, SLEEP_MAX_NS);
	if (*sleep_ns)
		clock_sleep_ns(*sleep_ns);
}

static int serve(struct run *run, struct error *error)
{
	uint64_t sleep_ns = 0, bus_ns = 0;

	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	service_ready();
	while (!service_stopping()) {
		watchdog_beat("port");
		if (reload_serve(renew, run, error))
			return -EIO;

		uint64_t now_ns = clock_now_ns();
		const struct batch *batch = NULL;

		if (now_ns >= bus_ns) {
			batch = bus_receive(run->listener, 0);
			bus_ns = batch ? 0 : now_ns + BUS_INTERVAL_NS;
		}

		unsigned frames = serve_planes(run, batch);

		if (frames >= BUSY_FRAMES || !batch)
			engine_rest(&sleep_ns, frames);
	}
	return 0;
}

static int run_ports(struct run *run, struct error *error)
{
	sched_getaffinity(0, sizeof(run->all_cpus), &run->all_cpus);

	int status = eal_start(process_of(run), run->config->n_planes, error);

	if (status)
		return status;
	status = open_planes(run, error);
	if (!status)
		status = serve(run, error);
	close_planes(run);
	eal_stop();
	return status;
}

int engine_run(const struct engine *engine, const struct config *config, struct error *error)
{
	struct run run = {.engine = engine, .config = config};
	int status = join_bus(&run, error);

	if (!status)
		status = run_ports(&run, error);
	bus_sender_free(run.to_localizer);
	bus_sender_free(run.to_peer);
	bus_listener_free(run.listener);
	return status;
}
