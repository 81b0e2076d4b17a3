#include "collector/daemon/crew.h"

#include <pthread.h>

#include "collector/daemon/patience.h"
#include "collector/daemon/worker.h"
#include "collector/judge.h"

#define ORDERS 256
/* Ids go to a worker in runs, which share cache lines of outcomes and a burst's errand. */
#define RUN_BITS 4
#define TURN_INTERVAL_NS NS_PER_MS

/* From the caller to the judge. */
struct order {
	enum {
		ORDER_TURN,
		ORDER_GATHER, /* the gate's counts, and the next arrivals of each worker */
		ORDER_BATCH,
		ORDER_OTHER,
		ORDER_STOP,
	} kind;
	uint32_t length;
	struct collector_turn turn;
	union {
		struct collector_report counts;
		struct batch batch;
		uint8_t frame[CREW_OTHER_BYTES_MAX];
	};
};

struct thread {
	struct crew *crew;
	unsigned number;
	pthread_t handle;
};

struct crew {
	struct worker workers[CREW_WORKERS_MAX];
	struct ring orders;
	struct crew_settings settings;
	struct collector *collector;
	unsigned worker_bits, n_threads;
	struct thread threads[1 + CREW_WORKERS_MAX];

	/* The caller's own. */
	struct gate gate;
	struct collector_report counts;
	struct errand *open[CREW_WORKERS_MAX]; /* claimed, and with room for more */
	struct collector_turn told;            /* the latest that the judge was sent */
	uint64_t gather_ns;
	uint32_t serial; /* copies since the last gathering */
};

static unsigned owner_of(const struct crew *crew, uint32_t id)
{
	return id >> RUN_BITS & (crew->settings.n_workers - 1);
}

/* Without the bits that chose the worker, so that its share fills a smaller ring evenly. */
static uint32_t local_id(const struct crew *crew, uint32_t id)
{
	return id >> RUN_BITS >> crew->worker_bits << RUN_BITS | (id & ((1U << RUN_BITS) - 1));
}

static const struct joined *take_finding(void *context, uint32_t id)
{
	struct crew *crew = context;
	const struct finding *finding = patience_take(&crew->workers[owner_of(crew, id)].findings);

	return &finding->joined;
}

static void judge_turn(struct crew *crew, const struct order *order)
{
	watchers_turn(&crew->settings.watchers, crew->collector, &order->turn);
	collector_turn(crew->collector, &order->turn);
}

static void judge_batch(struct crew *crew, const struct order *order)
{
	watchers_batch(&crew->settings.watchers, crew->collector, &order->batch,
	               order->turn.now_ns);
	collector_judge(crew->collector, &order->batch, (struct joined_source){take_finding, crew},
	                order->turn.now_ns);
	for (unsigned i = 0; i < crew->settings.n_workers; i++)
		ring_release(&crew->workers[i].findings);
}

static void add_arrivals(struct crew *crew, const struct order *order)
{
	collector_add_arrivals(crew->collector, &order->counts, NULL);
	for (unsigned i = 0; i < crew->settings.n_workers; i++) {
		const struct arrivals *arrivals = patience_take(&crew->workers[i].arrivals);

		collector_add_arrivals(crew->collector, &arrivals->counts, arrivals->streams);
		ring_release(&crew->workers[i].arrivals);
	}
}

static void run_judge(struct crew *crew)
{
	for (;; ring_release(&crew->orders)) {
		const struct order *order = patience_take(&crew->orders);

		if (order->kind == ORDER_TURN)
			judge_turn(crew, order);
		else if (order->kind == ORDER_GATHER)
			add_arrivals(crew, order);
		else if (order->kind == ORDER_BATCH)
			judge_batch(crew, order);
		else if (order->kind == ORDER_OTHER)
			collector_receive_other(crew->collector,
			                        cursor_over(order->frame, order->length));
		else
			return;
	}
}

static void *run_thread(void *context)
{
	const struct thread *thread = context;
	struct crew *crew = thread->crew;

	if (crew->settings.settle)
		crew->settings.settle(crew->settings.context, thread->number);
	if (thread->number == 0)
		run_judge(crew);
	else
		worker_run(&crew->workers[thread->number - 1]);
	return NULL;
}

static int start(struct crew *crew)
{
	const struct crew_settings *settings = &crew->settings;
	uint32_t n_slots = plane_probes_in_flight(settings->plane) / settings->n_workers;

	if (ring_init(&crew->orders, ORDERS, sizeof(struct order)))
		return -ENOMEM;
	for (unsigned i = 0; i < settings->n_workers; i++)
		if (worker_init(&crew->workers[i], settings->topology, settings->plane, n_slots))
			return -ENOMEM;
	for (; crew->n_threads <= settings->n_workers; crew->n_threads++) {
		struct thread *thread = &crew->threads[crew->n_threads];

		*thread = (struct thread){.crew = crew, .number = crew->n_threads};
		if (pthread_create(&thread->handle, NULL, run_thread, thread))
			return -EAGAIN;
	}
	return 0;
}

struct crew *crew_new(struct collector *collector, const struct crew_settings *settings)
{
	struct crew *crew = pages_new(1, sizeof(*crew));

	if (!crew)
		return NULL;
	crew->settings = *settings;
	crew->collector = collector;
	crew->worker_bits = __builtin_ctz(settings->n_workers);
	gate_init(&crew->gate, settings->topology, settings->plane, &crew->counts);
	crew->gate.spill = settings->spill;
	if (start(crew) == 0)
		return crew;
	crew_free(crew);
	return NULL;
}

static struct order *new_order(struct crew *crew, int kind)
{
	struct order *order = patience_claim(&crew->orders);

	order->kind = kind;
	order->turn = crew->told;
	return order;
}

static struct errand *new_errand(struct crew *crew, unsigned worker, int kind, uint64_t now_ns)
{
	struct errand *errand = patience_claim(&crew->workers[worker].errands);

	errand->kind = kind;
	errand->count = 0;
	errand->now_ns = now_ns;
	return crew->open[worker] = errand;
}

/* The order goes first: a worker's rings to the judge empty only once it has that. */
static void publish(struct crew *crew)
{
	ring_publish(&crew->orders);
	for (unsigned i = 0; i < crew->settings.n_workers; i++) {
		if (crew->open[i])
			ring_publish(&crew->workers[i].errands);
		crew->open[i] = NULL;
	}
}

void crew_free(struct crew *crew)
{
	if (!crew)
		return;
	if (crew->n_threads)
		new_order(crew, ORDER_STOP);
	for (unsigned i = 1; i < crew->n_threads; i++)
		new_errand(crew, i - 1, ERRAND_STOP, 0);
	publish(crew);
	for (unsigned i = 0; i < crew->n_threads; i++)
		pthread_join(crew->threads[i].handle, NULL);
	for (unsigned i = 0; i < crew->settings.n_workers; i++)
		worker_fini(&crew->workers[i]);
	ring_fini(&crew->orders);
	pages_free(crew);
}

static void spread(struct crew *crew, struct admitted *admitted, uint64_t now_ns)
{
	gate_shed(&crew->gate, now_ns, admitted);
	for (unsigned i = 0; i < admitted->n_others; i++) {
		struct order *order = new_order(crew, ORDER_OTHER);

		order->length = MIN_OF(admitted->others[i].left, sizeof(order->frame));
		memcpy(order->frame, admitted->others[i].at, order->length);
	}
	for (unsigned i = 0; i < admitted->n_copies; i++) {
		const struct decoded *copy = &admitted->copies[i];
		unsigned worker = owner_of(crew, copy->id);
		struct errand *errand = crew->open[worker];

		if (!errand)
			errand = new_errand(crew, worker, ERRAND_ADD, now_ns);
		errand->copies[errand->count] = *copy;
		errand->copies[errand->count].serial = crew->serial++;
		errand->copies[errand->count++].id = local_id(crew, copy->id);
	}
	publish(crew);
}

void crew_receive(struct crew *crew, const uint8_t *const frames[], const uint16_t lengths[],
                  unsigned count, uint64_t now_ns)
{
	struct admitted admitted;

	gate_decode(&crew->gate, frames, lengths, count, &admitted);
	spread(crew, &admitted, now_ns);
}

void crew_receive_decoded(struct crew *crew, struct admitted *admitted,
                          const struct collector_report *counts, uint64_t now_ns)
{
	gate_add_counts(&crew->counts, counts);
	spread(crew, admitted, now_ns);
}

static void send_gathering(struct crew *crew, uint64_t now_ns)
{
	crew->gather_ns = now_ns + COLLECTOR_REPORT_INTERVAL_NS;
	new_order(crew, ORDER_GATHER)->counts = crew->counts;
	crew->counts = (struct collector_report){0};
	crew->serial = 0;
	for (unsigned i = 0; i < crew->settings.n_workers; i++)
		new_errand(crew, i, ERRAND_GATHER, now_ns);
	publish(crew);
}

static void send_batch(struct crew *crew, const struct batch *batch)
{
	const struct outcome *outcomes = (const void *)batch->records;
	bool has_outcomes = batch->header.type == RECORD_OUTCOME;
	uint32_t count = has_outcomes ? batch->header.count : 0;

	memcpy(&new_order(crew, ORDER_BATCH)->batch, batch, batch_bytes(batch));
	for (uint32_t i = 0; i < count; i++) {
		unsigned worker = owner_of(crew, outcomes[i].id);
		struct errand *errand = crew->open[worker];

		if (!errand || errand->count == ERRAND_IDS_MAX)
			errand = new_errand(crew, worker, ERRAND_TAKE, 0);
		errand->ids[errand->count++] = local_id(crew, outcomes[i].id);
	}
	publish(crew);
}

/* Gatherings keep step with the collector's reports, since both follow the same times. */
void crew_turn(struct crew *crew, const struct collector_turn *turn, const struct batch *batch)
{
	bool gathers = turn->now_ns >= crew->gather_ns;

	if (!batch && !gathers && !turn->void_ns && !turn->missed &&
	    turn->now_ns < crew->told.now_ns + TURN_INTERVAL_NS)
		return;
	if (turn->missed)
		shedding_note_overflow(&crew->gate.shedding, turn->now_ns);
	crew->told = *turn;
	if (gathers)
		send_gathering(crew, turn->now_ns);
	new_order(crew, ORDER_TURN);
	if (batch)
		send_batch(crew, batch);
	else
		publish(crew);
}
