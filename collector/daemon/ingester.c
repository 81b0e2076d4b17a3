#include "collector/daemon/ingester.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "collector/daemon/shipper.h"
#include "collector/daemon/spillway.h"
#include "collector/daemon/udp.h"
#include "collector/flows/ingest.h"
#include "common/bus/bus.h"
#include "common/service/clock.h"
#include "common/service/log.h"
#include "common/service/service.h"
#include "common/service/watchdog.h"

#define FRAMES_PER_TURN 512
/* A ring outlasts this at 4 million frames a second. */
#define IDLE_WAIT_MS 4
/* While input flows, a nap lets it gather, and spares its senders the cost of waking us. */
#define NAP_NS (200 * NS_PER_US)
/* So at most 200,000 intervals end in a second. With more flows than that, they grow longer. */
#define SWEEP_INTERVAL_NS (10 * NS_PER_MS)
#define SWEEP_FLOWS 2000
#define REPORT_INTERVAL_NS (100 * NS_PER_MS)

enum load {
	LOAD_NONE,
	LOAD_SOME,
	LOAD_MORE_WAITS
};

struct ingester {
	const struct config *config;
	struct spillway *spillways[PLANES_MAX * CONFIG_QUEUES_MAX];
	unsigned n_spillways, first_spillway[PLANES_MAX];
	struct udp *udp;
	struct ingester_guest guest;
	struct meter *meter;
	struct ingest *ingest;
	struct bus_sender *to_flow_table, *to_detection;
	struct shipper shipper;
	struct batch_writer evidence;
	struct ingest_report report;
	uint64_t sweep_ns, report_ns;
	struct log_limit overload;
	pthread_t thread;
	bool running;
	atomic_bool stopping;
};

static bool create_spillways(struct ingester *ingester)
{
	const struct config *config = ingester->config;

	for (unsigned plane = 0; plane < config->n_planes; plane++) {
		ingester->first_spillway[plane] = ingester->n_spillways;
		for (unsigned i = 0; i < config->collector.ports[plane].n_queues; i++) {
			struct spillway *spillway = spillway_new();

			if (!spillway)
				return false;
			ingester->spillways[ingester->n_spillways++] = spillway;
		}
	}
	return true;
}

static bool create_meter(struct ingester *ingester)
{
	const struct telemetry_config *telemetry = &ingester->config->telemetry;
	struct meter_config settings = {
		.dialect = {.trimmed_dscps = telemetry->trimmed_dscps,
	                    .uet_port = telemetry->uet_port,
	                    .uet_protocol = telemetry->uet_protocol,
	                    .csig_compact_type = telemetry->csig_compact_type,
	                    .csig_wide_type = telemetry->csig_wide_type},
		.flows = telemetry->max_flows,
		.recent = METER_RECENT_DEFAULT,
		.interval_ns = telemetry->interval_ns,
		.idle_ns = telemetry->idle_ns,
		.burst_gap_ns = FLOW_BURST_GAP_NS,
		.seed = bus_new_epoch(),
		.emit = shipper_take,
		.context = &ingester->shipper};

	ingester->meter = meter_new(&settings);
	if (!ingester->meter)
		return false;
	/* Exporters do not wait for us, so a socket's first second may be as busy as any. */
	if (telemetry->n_listeners)
		meter_warm(ingester->meter);
	ingester->ingest = ingest_new(ingester->meter, ingester->config->topology);
	return ingester->ingest != NULL;
}

void ingester_renew(struct ingester *ingester, const struct config *config)
{
	ingester->config = config;
	ingest_set_topology(ingester->ingest, config->topology);
	shipper_init(&ingester->shipper, config, bus_sink(ingester->to_flow_table),
	             bus_new_epoch());
	ingester->shipper.n_sent = ingester->report.counts[INGEST_RECORDS];
	ingester->shipper.n_dropped = ingester->report.counts[INGEST_RECORDS_DROPPED];
	batch_writer_init(&ingester->evidence, bus_sink(ingester->to_detection), config->topology,
	                  0, bus_new_epoch());
}

static bool join_bus(struct ingester *ingester, struct error *error)
{
	const struct config *config = ingester->config;

	ingester->to_flow_table = bus_sender_new(config->state_dir, BUS_FLOWS, error);
	if (ingester->to_flow_table)
		ingester->to_detection = bus_sender_new(config->state_dir, BUS_LOCALIZER, error);
	if (!ingester->to_detection)
		return false;
	ingester_renew(ingester, config);
	return true;
}

struct ingester *ingester_new(const struct config *config, struct error *error)
{
	struct ingester *ingester = calloc(1, sizeof(*ingester));

	error_format(error, "out of memory; lower telemetry.max_flows, or add memory");
	if (!ingester)
		return NULL;
	ingester->config = config;
	ingester->guest.descriptor = -1;
	if (create_spillways(ingester) && create_meter(ingester) && join_bus(ingester, error))
		ingester->udp = udp_open(&config->telemetry, error);
	if (ingester->udp)
		return ingester;
	ingester_free(ingester);
	return NULL;
}

void ingester_free(struct ingester *ingester)
{
	if (!ingester)
		return;
	udp_close(ingester->udp);
	bus_sender_free(ingester->to_detection);
	bus_sender_free(ingester->to_flow_table);
	ingest_free(ingester->ingest);
	meter_free(ingester->meter);
	for (unsigned i = 0; i < ingester->n_spillways; i++)
		spillway_free(ingester->spillways[i]);
	free(ingester);
}

struct spill ingester_spill(struct ingester *ingester, unsigned plane, unsigned queue)
{
	return spillway_spill(ingester->spillways[ingester->first_spillway[plane] + queue]);
}

struct batch_writer *ingester_evidence(struct ingester *ingester)
{
	return &ingester->evidence;
}

static enum load load_of(unsigned taken, unsigned most)
{
	return taken == most ? LOAD_MORE_WAITS : taken ? LOAD_SOME : LOAD_NONE;
}

static enum load take_frames(struct ingester *ingester, struct spillway *spillway)
{
	struct cursor frame;
	struct ethernet ethernet;
	uint64_t arrival_ns;
	unsigned taken = 0;

	for (; taken < FRAMES_PER_TURN && spillway_take(spillway, &frame, &arrival_ns); taken++)
		if (packet_read_ethernet(&frame, &ethernet) == DROP_NONE)
			ingest_packet(ingester->ingest, frame, ethernet.type, arrival_ns);
	ingester->report.counts[INGEST_FRAMES] += taken;
	return load_of(taken, FRAMES_PER_TURN);
}

static enum load take_datagrams(struct ingester *ingester, unsigned socket)
{
	struct datagram datagrams[UDP_BURST_MAX];
	unsigned taken = udp_receive(ingester->udp, socket, datagrams);

	for (const struct datagram *datagram = datagrams; datagram < datagrams + taken; datagram++)
		if (!ingest_datagram(ingester->ingest, &datagram->arrival, datagram->payload,
		                     datagram->payload.left))
			ingester->report.counts[INGEST_NOT_TELEMETRY]++;
	ingester->report.counts[INGEST_DATAGRAMS] += taken;
	return load_of(taken, UDP_BURST_MAX);
}

static enum load take_input(struct ingester *ingester)
{
	enum load most = LOAD_NONE, load;

	for (unsigned i = 0; i < ingester->n_spillways; i++) {
		load = take_frames(ingester, ingester->spillways[i]);
		most = MAX_OF(most, load);
	}
	for (unsigned i = 0; i < ingester->config->telemetry.n_listeners; i++) {
		load = take_datagrams(ingester, i);
		most = MAX_OF(most, load);
	}
	return most;
}

static void count_drops(struct ingester *ingester)
{
	uint64_t *counts = ingester->report.counts;
	uint64_t before = counts[INGEST_FRAMES_DROPPED] + counts[INGEST_SOCKET_DROPS];

	counts[INGEST_SOCKET_DROPS] = udp_dropped(ingester->udp);
	counts[INGEST_FRAMES_DROPPED] = 0;
	for (unsigned i = 0; i < ingester->n_spillways; i++)
		counts[INGEST_FRAMES_DROPPED] += spillway_dropped(ingester->spillways[i]);
	if (counts[INGEST_FRAMES_DROPPED] + counts[INGEST_SOCKET_DROPS] != before)
		log_limited(&ingester->overload,
		            "telemetry comes faster than it is metered, so flows are undercounted; "
		            "sample or mirror less, or set telemetry.cpu to a free core");
}

static void send_report(struct ingester *ingester)
{
	const struct ingest_counters *ingested = ingest_counters(ingester->ingest);
	struct meter_counters metered = meter_counters(ingester->meter);
	struct ingest_report *report = &ingester->report;

	count_drops(ingester);
	report->counts[INGEST_OBSERVATIONS] = metered.observations;
	report->counts[INGEST_COPIES_MERGED] = metered.copies_merged;
	report->counts[INGEST_EVICTED] = metered.evicted;
	report->counts[INGEST_HOPS_REFUSED] = metered.hops_refused;
	report->counts[INGEST_EXPORTERS_EVICTED] = metered.exporters_evicted;
	report->counts[INGEST_FORGOTTEN_EARLY] = metered.forgotten_early;
	report->metered_flows = metered.live;
	report->sets_waiting = ingest_sets_waiting(ingester->ingest);
	report->losses = ingested->losses;
	memcpy(report->skipped, ingested->skipped, sizeof(report->skipped));
	shipper_report(&ingester->shipper, report);
}

static void do_chores(struct ingester *ingester, uint64_t now_ns)
{
	if (now_ns >= ingester->sweep_ns) {
		ingester->sweep_ns = now_ns + SWEEP_INTERVAL_NS;
		meter_sweep(ingester->meter, now_ns, SWEEP_FLOWS);
	}
	if (now_ns >= ingester->report_ns) {
		ingester->report_ns = now_ns + REPORT_INTERVAL_NS;
		ingest_expire(ingester->ingest, now_ns);
		send_report(ingester);
	}
}

/* The rings wake nobody, since that would cost their writers a system call. */
static void await_input(const struct ingester *ingester)
{
	struct pollfd descriptors[1 + CONFIG_LISTENERS_MAX] = {
		{.fd = ingester->guest.descriptor, .events = POLLIN}};
	unsigned n_sockets = ingester->config->telemetry.n_listeners;

	for (unsigned i = 0; i < n_sockets; i++)
		descriptors[1 + i] =
			(struct pollfd){.fd = udp_descriptor(ingester->udp, i), .events = POLLIN};
	poll(descriptors, 1 + n_sockets, IDLE_WAIT_MS);
}

static void strike_cpu(cpu_set_t *cpus, uint32_t cpu)
{
	if (cpu != NONE && CPU_COUNT(cpus) > 1)
		CPU_CLR(cpu, cpus);
}

/* Unless it is given a CPU, it keeps off those that probes were given. */
static void settle(const struct config *config)
{
	cpu_set_t cpus;

	service_background_thread("ingest");
	CPU_ZERO(&cpus);
	if (config->telemetry.cpu != NONE) {
		CPU_SET(config->telemetry.cpu, &cpus);
		if (sched_setaffinity(0, sizeof(cpus), &cpus))
			log_warning("telemetry.cpu: CPU %u is absent or closed to this service; "
			            "choose another",
			            config->telemetry.cpu);
	} else if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) {
		strike_cpu(&cpus, config->collector.cpu);
		strike_cpu(&cpus, config->prober.cpu);
		for (unsigned i = 0; i < config->collector.n_worker_cpus; i++)
			strike_cpu(&cpus, config->collector.worker_cpus[i]);
		for (unsigned i = 0; i < config->prober.n_worker_cpus; i++)
			strike_cpu(&cpus, config->prober.worker_cpus[i]);
		sched_setaffinity(0, sizeof(cpus), &cpus);
	}
}

static void *run(void *context)
{
	struct ingester *ingester = context;
	const struct ingester_guest *guest = &ingester->guest;

	settle(ingester->config);
	while (!ingester->stopping) {
		enum load load = take_input(ingester);
		uint64_t now_ns = clock_now_ns();

		watchdog_beat("ingest");
		if (guest->work && guest->work(guest->sink.context, now_ns))
			load = LOAD_MORE_WAITS;
		do_chores(ingester, now_ns);
		if (load == LOAD_NONE)
			await_input(ingester);
		else if (load == LOAD_SOME)
			clock_sleep_ns(NAP_NS);
	}
	meter_flush(ingester->meter, clock_now_ns());
	send_report(ingester);
	return NULL;
}

int ingester_start(struct ingester *ingester, const struct ingester_guest *guest,
                   struct error *error)
{
	if (guest) {
		ingester->guest = *guest;
		ingest_share(ingester->ingest, &guest->sink);
	}
	ingester->stopping = false;
	ingester->running = pthread_create(&ingester->thread, NULL, run, ingester) == 0;
	return ingester->running ? 0
	                         : error_set(error, EAGAIN,
	                                     "cannot start a thread; raise the limit on tasks");
}

void ingester_stop(struct ingester *ingester)
{
	if (!ingester || !ingester->running)
		return;
	ingester->stopping = true;
	pthread_join(ingester->thread, NULL);
	ingester->running = false;
}
