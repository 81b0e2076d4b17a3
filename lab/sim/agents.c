#include "lab/sim/agents.h"

#include <stdlib.h>

#include "collector/counters/tracker.h"
#include "common/telemetry/telemetry.h"
#include "lab/sim/exports.h"

/* Links with a defect also send packet samples and drop notices, this often. */
#define SAMPLE_INTERVAL_NS (100 * NS_PER_MS)
#define NOTICED_DISCARDS 100 /* a second */
#define UPTIME_NS (30 * 86400 * NS_PER_S)
#define UNIX_OFFSET_NS (1700000000 * NS_PER_S)

struct agent {
	uint32_t sequence;
	uint64_t booted_ns; /* 0 for long ago */
	bool silent, frozen;
};

struct port {
	struct export_port shown;
	uint64_t out_base[TOTALS], in_base[TOTALS]; /* what it shows, less the link's totals */
};

/* Goes round all exporting ports once in a period. */
struct rota {
	uint64_t period_ns, done;
	void (*export)(struct agents *agents, uint32_t link, uint64_t now_ns);
};

struct agents {
	const struct scenario *scenario;
	struct fabric *fabric;
	struct traffic traffic;
	struct agent *list; /* by switch */
	struct port *ports; /* by link */
	uint32_t *order, n_ports;
	uint32_t *troubled, n_troubled;
	struct rota rotas[2];
	uint64_t sampled_ns;
	bool upset[UPSETS_MAX];

	struct telemetry *telemetry;
	struct telemetry_losses losses;
	struct tracker *tracker;
	struct batch_writer writer;
	uint8_t bytes[EXPORT_BYTES_MAX];
};

static uint32_t switch_of(const struct agents *agents, uint32_t link)
{
	return agents->scenario->topology->links[link].from;
}

static void read_port(struct agents *agents, uint32_t link, uint64_t now_ns)
{
	const struct traffic_link *out = traffic_read(&agents->traffic, link, now_ns);
	const struct traffic_link *in = traffic_read(
		&agents->traffic, agents->scenario->topology->links[link].reverse, now_ns);
	struct port *port = &agents->ports[link];

	for (enum total total = 0; total < TOTALS; total++) {
		port->shown.out[total] = port->out_base[total] + (uint64_t)out->totals[total];
		port->shown.in[total] = port->in_base[total] + (uint64_t)in->totals[total];
	}
	port->shown.down = out->latest.down;
	port->shown.queue_bytes = (uint32_t)out->latest.queue_bytes;
}

static void clear_counters(struct agents *agents, uint32_t id, uint64_t now_ns)
{
	const struct node *node = &agents->scenario->topology->nodes[id];

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++) {
		struct port *port = &agents->ports[link];

		read_port(agents, link, now_ns);
		for (enum total total = 0; total < TOTALS; total++) {
			port->out_base[total] -= port->shown.out[total];
			port->in_base[total] -= port->shown.in[total];
		}
	}
}

static void restart(struct agents *agents, uint32_t id, uint64_t now_ns)
{
	const struct node *node = &agents->scenario->topology->nodes[id];

	clear_counters(agents, id, now_ns);
	agents->list[id].booted_ns = now_ns;
	agents->list[id].sequence = 0;
	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++)
		agents->ports[link].shown.sequence = 0;
}

static void follow_upsets(struct agents *agents, uint64_t now_ns)
{
	const struct telemetry_plan *plan = &agents->scenario->telemetry;

	for (unsigned i = 0; i < plan->n_upsets; i++) {
		const struct upset *upset = &plan->upsets[i];
		uint32_t id = upset->when.component.id;
		bool present = defect_is_present(&upset->when, now_ns);

		if (present == agents->upset[i])
			continue;
		agents->upset[i] = present;
		if (upset->kind == UPSET_FREEZE)
			agents->list[id].frozen = present;
		else if (upset->kind != UPSET_CLEAR)
			agents->list[id].silent = present;
		if (upset->kind == UPSET_CLEAR && present)
			clear_counters(agents, id, now_ns);
		else if (upset->kind == UPSET_RESTART && !present)
			restart(agents, id, now_ns);
	}
}

/* Fills in what the next message of a port's switch says of itself. False if none gets through. */
static bool speak(struct agents *agents, uint32_t link, struct export_agent *said, uint64_t now_ns)
{
	const struct scenario *scenario = agents->scenario;
	uint32_t id = switch_of(agents, link);
	struct agent *agent = &agents->list[id];
	bool arrives = !scenario->telemetry.in_band;

	if (agent->silent || fabric_switch_is_dead(agents->fabric, id, now_ns))
		return false;
	*said = (struct export_agent){
		.name = scenario->topology->nodes[id].name,
		.address = scenario->topology->nodes[id].address,
		.sequence = ++agent->sequence,
		.uptime_ms = (agent->booted_ns ? now_ns - agent->booted_ns : now_ns + UPTIME_NS) /
	                     NS_PER_MS,
		.clock_ns = UNIX_OFFSET_NS + now_ns + agents->fabric->switches[id].clock_offset_ns,
		.pause_duration = scenario->telemetry.pause_duration};
	for (unsigned i = 0; i < scenario->n_planes && !arrives; i++)
		arrives = fabric_carries_export(agents->fabric, &scenario->planes[i], id, now_ns);
	return arrives;
}

static void receive_sflow(struct agents *agents, size_t length, uint64_t now_ns)
{
	telemetry_read(agents->telemetry, &(struct telemetry_arrival){.now_ns = now_ns},
	               cursor_over(agents->bytes, length), length);
}

static struct export_port *poll_port(struct agents *agents, uint32_t link, uint64_t now_ns)
{
	if (!agents->list[switch_of(agents, link)].frozen)
		read_port(agents, link, now_ns);
	return &agents->ports[link].shown;
}

static void export_sflow(struct agents *agents, uint32_t link, uint64_t now_ns)
{
	struct export_port *port = poll_port(agents, link, now_ns);
	struct export_agent agent;

	port->sequence++;
	if (speak(agents, link, &agent, now_ns))
		receive_sflow(agents, export_sflow_counters(agents->bytes, &agent, port), now_ns);
	if (!port->down && speak(agents, link, &agent, now_ns))
		receive_sflow(agents, export_sflow_queue(agents->bytes, &agent, port), now_ns);
}

static void export_gnmi(struct agents *agents, uint32_t link, uint64_t now_ns)
{
	const struct export_port *port = poll_port(agents, link, now_ns);
	char *text = (char *)agents->bytes;
	struct export_agent agent;
	struct error error;

	if (speak(agents, link, &agent, now_ns))
		tracker_take_gnmi(agents->tracker, text, export_gnmic_event(text, &agent, port),
		                  now_ns, &error);
}

static void sample_packets(struct agents *agents, uint32_t link, uint64_t now_ns)
{
	const struct traffic_state *state = &traffic_read(&agents->traffic, link, now_ns)->latest;
	struct export_port port = agents->ports[link].shown;
	bool overflows = state->rates[TOTAL_QUEUE_DROPS] > NOTICED_DISCARDS;
	struct export_agent agent;

	port.queue_bytes = (uint32_t)state->queue_bytes;
	if (!state->down && speak(agents, link, &agent, now_ns))
		receive_sflow(agents, export_sflow_queue(agents->bytes, &agent, &port), now_ns);
	if (agents->scenario->telemetry.drop_notices &&
	    state->rates[TOTAL_DISCARDS] > NOTICED_DISCARDS && speak(agents, link, &agent, now_ns))
		receive_sflow(
			agents,
			export_sflow_drop(agents->bytes, &agent, &port,
		                          overflows ? EXPORT_DROP_NO_BUFFER : EXPORT_DROP_ACL),
			now_ns);
}

void agents_advance(struct agents *agents, uint64_t now_ns)
{
	follow_upsets(agents, now_ns);
	for (struct rota *rota = agents->rotas; rota < agents->rotas + ARRAY_SIZE(agents->rotas);
	     rota++) {
		double periods = rota->period_ns ? (double)(now_ns - SCENARIO_START_NS) /
		                                           (double)rota->period_ns
		                                 : 0;

		for (uint64_t due = (uint64_t)(periods * agents->n_ports); rota->done < due;
		     rota->done++)
			rota->export(agents, agents->order[rota->done % agents->n_ports], now_ns);
	}
	if (agents->scenario->telemetry.sflow_period_ns &&
	    now_ns >= agents->sampled_ns + SAMPLE_INTERVAL_NS) {
		agents->sampled_ns = now_ns;
		for (uint32_t i = 0; i < agents->n_troubled; i++)
			sample_packets(agents, agents->troubled[i], now_ns);
	}
	tracker_tick(agents->tracker, now_ns);
}

/* Counters start anywhere in 32 bits, and a good many just before they wrap there. */
static uint64_t draw_base(struct random *random)
{
	return UINT32_MAX - (random_next(random) >> (32 + random_below(random, 24)));
}

static void add_port(struct agents *agents, uint32_t link, struct random *random)
{
	struct port *port = &agents->ports[link];
	uint32_t place = random_below(random, agents->n_ports + 1);

	port->shown.name = agents->scenario->topology->links[link].port;
	port->shown.index = agents->fabric->links[link].index;
	for (enum total total = 0; total < TOTALS; total++) {
		port->out_base[total] = draw_base(random);
		port->in_base[total] = draw_base(random);
	}
	agents->order[agents->n_ports++] = agents->order[place];
	agents->order[place] = link;
	if (agents->fabric->links[link].defects)
		agents->troubled[agents->n_troubled++] = link;
}

static bool start_collector(struct agents *agents, struct batch_sink sink)
{
	const struct topology *topology = agents->scenario->topology;
	struct telemetry_limits limits = TELEMETRY_LIMITS;

	limits.templates = limits.options = limits.backlog_sets = 1; /* sFlow needs none */
	batch_writer_init(&agents->writer, sink, topology, 0, agents->scenario->seed);
	agents->tracker = tracker_new(topology, NULL, &agents->writer);
	agents->telemetry =
		telemetry_new(&limits,
	                      &(struct telemetry_sink){tracker_take_traffic, tracker_take_counters,
	                                               agents->tracker},
	                      &agents->losses);
	return agents->tracker && agents->telemetry;
}

struct agents *agents_new(const struct scenario *scenario, struct fabric *fabric,
                          struct batch_sink sink)
{
	const struct topology *topology = scenario->topology;
	struct agents *agents = calloc(1, sizeof(*agents));

	if (!agents)
		return NULL;
	agents->scenario = scenario;
	agents->fabric = fabric;
	agents->rotas[0] = (struct rota){.period_ns = scenario->telemetry.sflow_period_ns,
	                                 .export = export_sflow};
	agents->rotas[1] = (struct rota){.period_ns = scenario->telemetry.gnmi_period_ns,
	                                 .export = export_gnmi};
	agents->list = calloc(topology->n_switches + 1, sizeof(*agents->list));
	agents->ports = calloc(topology->n_links + 1, sizeof(*agents->ports));
	agents->order = calloc(topology->n_links + 1, sizeof(*agents->order));
	agents->troubled = calloc(topology->n_links + 1, sizeof(*agents->troubled));
	if (!agents->list || !agents->ports || !agents->order || !agents->troubled ||
	    traffic_init(&agents->traffic, fabric, scenario->telemetry.background,
	                 SCENARIO_START_NS) ||
	    !start_collector(agents, sink)) {
		agents_free(agents);
		return NULL;
	}
	for (uint32_t link = 0; link < topology->n_links; link++)
		if (topology_is_switch(topology, switch_of(agents, link)) &&
		    !scenario->switches[switch_of(agents, link)].exports_nothing)
			add_port(agents, link, &agents->traffic.random);
	return agents;
}

void agents_free(struct agents *agents)
{
	if (!agents)
		return;
	telemetry_free(agents->telemetry);
	tracker_free(agents->tracker);
	traffic_fini(&agents->traffic);
	free(agents->list);
	free(agents->ports);
	free(agents->order);
	free(agents->troubled);
	free(agents);
}
