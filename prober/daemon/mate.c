#include "prober/daemon/mate.h"

#include <pthread.h>

#include "common/base/ring.h"
#include "common/bus/bus.h"
#include "common/port/engine.h"
#include "common/port/placement.h"
#include "common/service/clock.h"
#include "common/service/watchdog.h"

#define ANSWERS_MAX 65536
#define BATCHES_MAX 256

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads apart */
struct mate {
	struct ring answers, batches;
	atomic_uint_fast64_t heard_ns; /* all answers that came before it have been handed over */
	atomic_bool has_news, stopping;

	pthread_mutex_t lock; /* for these two, which change seldom */
	struct port_status news;
	struct prober_report report;

	/* The port's thread's. */
	_Alignas(CACHE_LINE_BYTES) bool overrun;
	uint64_t batches_dropped;

	/* Its own thread's. */
	_Alignas(CACHE_LINE_BYTES) struct prober *prober;
	struct outlet *outlet;
	struct bus_sender *to_collector;
	const struct dpdk_config *dpdk;
	int numa_node;
	unsigned number; /* among the process's further threads */
	pthread_t thread;
	bool started;
};

static int keep_report(void *context, const struct batch *batch, size_t bytes)
{
	struct mate *mate = context;

	(void)bytes;
	pthread_mutex_lock(&mate->lock);
	memcpy(&mate->report, batch->records, sizeof(mate->report));
	pthread_mutex_unlock(&mate->lock);
	return 0;
}

static void take_news(struct mate *mate)
{
	pthread_mutex_lock(&mate->lock);

	struct port_status news = mate->news;

	mate->has_news = mate->news.changed = mate->news.dropped = false;
	pthread_mutex_unlock(&mate->lock);
	round_heed(mate->prober, &news);
}

/* As in the first prober's round, the time of judging is read before the answers are taken. */
static unsigned take_turn(struct mate *mate)
{
	uint64_t heard_ns = atomic_load_explicit(&mate->heard_ns, memory_order_acquire);
	const struct prober_answer *answer;
	unsigned received = 0;

	for (; received < ANSWERS_MAX && (answer = ring_take(&mate->answers)); received++)
		prober_take_answer(mate->prober, answer);
	ring_release(&mate->answers);
	if (mate->has_news)
		take_news(mate);
	prober_tick(mate->prober, heard_ns);

	const struct batch *batch = ring_take(&mate->batches);

	if (batch) {
		prober_handle(mate->prober, batch, heard_ns);
		ring_release(&mate->batches);
		received += PORT_BURST_MAX;
	}
	return received + round_send(mate->prober, mate->outlet);
}

static void *work(void *context)
{
	struct mate *mate = context;
	uint64_t sleep_ns = 0;

	placement_settle(mate->dpdk, mate->numa_node, mate->number);
	port_adopt_thread();
	while (!mate->stopping) {
		watchdog_beat("worker");
		engine_rest(&sleep_ns, take_turn(mate));
	}
	return NULL;
}

struct mate *mate_new(const struct config *config, const struct plane *plane, struct share share,
                      struct port *port, const struct mate *elder)
{
	struct mate *mate = pages_new(1, sizeof(*mate));
	struct error error;

	if (!mate)
		return NULL;
	pthread_mutex_init(&mate->lock, NULL);
	mate->heard_ns = clock_now_ns();
	mate->outlet = port_outlet(port, share.index);
	mate->dpdk = &config->prober;
	mate->numa_node = port_numa_node(port);
	mate->number = plane->index * (share.count - 1) + share.index - 1;
	mate->to_collector = bus_sender_new(config->state_dir, BUS_COLLECTOR, &error);

	struct prober_sinks sinks = {bus_sink(mate->to_collector), {keep_report, mate}};

	mate->prober = prober_new_share(config->topology, plane, share, sinks, bus_new_epoch(),
	                                mate->heard_ns);
	if (mate->prober && elder)
		prober_inherit(mate->prober, elder->prober);
	mate->started = mate->to_collector && mate->prober &&
	                !ring_init(&mate->answers, ANSWERS_MAX, sizeof(struct prober_answer)) &&
	                !ring_init(&mate->batches, BATCHES_MAX, sizeof(struct batch)) &&
	                !pthread_create(&mate->thread, NULL, work, mate);
	if (mate->started)
		return mate;
	mate_free(mate);
	return NULL;
}

void mate_halt(struct mate *mate)
{
	mate->stopping = true;
	if (mate->started)
		pthread_join(mate->thread, NULL);
	mate->started = false;
}

void mate_free(struct mate *mate)
{
	mate_halt(mate);
	ring_fini(&mate->answers);
	ring_fini(&mate->batches);
	prober_free(mate->prober);
	bus_sender_free(mate->to_collector);
	pthread_mutex_destroy(&mate->lock);
	pages_free(mate);
}

void mate_pass_answer(struct mate *mate, const struct prober_answer *answer)
{
	struct prober_answer *slot = ring_claim(&mate->answers);

	if (slot)
		*slot = *answer;
	else
		mate->overrun = true;
}

void mate_pass_batch(struct mate *mate, const struct batch *batch)
{
	struct batch *slot = ring_claim(&mate->batches);

	if (slot)
		*slot = *batch;
	else
		mate->batches_dropped++;
	ring_publish(&mate->batches);
}

void mate_brief(struct mate *mate, const struct hearing *hearing)
{
	struct port_status news = hearing->status;

	if (news.changed || news.dropped || mate->overrun) {
		pthread_mutex_lock(&mate->lock);
		news.changed |= mate->news.changed;
		news.dropped |= mate->news.dropped || mate->overrun;
		mate->news = news;
		mate->has_news = true;
		pthread_mutex_unlock(&mate->lock);
		mate->overrun = false;
	}
	ring_publish(&mate->answers);
	atomic_store_explicit(&mate->heard_ns, hearing->began_ns, memory_order_release);
}

void mate_add_report(struct mate *mate, struct prober_report *sum)
{
	pthread_mutex_lock(&mate->lock);

	struct prober_report own = mate->report;

	pthread_mutex_unlock(&mate->lock);
	sum->port.own_drops += own.port.own_drops;
	sum->port.batches_dropped += own.port.batches_dropped + mate->batches_dropped;
	for (enum drop drop = 0; drop < DROP_COUNT; drop++)
		sum->port.drops[drop] += own.port.drops[drop];
	sum->sent += own.sent;
	sum->burst += own.burst;
	sum->job_probes += own.job_probes;
	sum->job_rate += own.job_rate;
	sum->capped += own.capped;
	sum->plan_flows += own.plan_flows;
	sum->plan_refused += own.plan_refused;
}
