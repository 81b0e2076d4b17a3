#include "collector/daemon/receiver.h"

#include <pthread.h>

#include "collector/daemon/patience.h"
#include "common/port/engine.h"
#include "common/service/watchdog.h"

/* Longer than an idle thread sleeps, and a tenth of the shortest time that copies are given. */
#define LAG_MAX_NS (2 * NS_PER_MS)
#define WAIT_NS (20 * NS_PER_US)
#define FINISHED UINT64_MAX

/* The copies of a burst, or else one of its other frames. */
struct haul {
	struct collector_report counts;
	unsigned n_copies, other_bytes;
	union {
		struct decoded copies[COLLECTOR_BURST_MAX];
		uint8_t other[CREW_OTHER_BYTES_MAX];
	};
};

struct receiver {
	struct ring hauls;
	atomic_uint_fast64_t heard_ns; /* all frames that came before it have been published */
	atomic_bool stopping;
	pthread_t handle;

	/* Its own thread's. */
	struct crew_settings settings;
	unsigned thread;
	struct inlet *inlet;
	struct gate gate;
	struct collector_report counts;
};

static struct haul *new_haul(struct receiver *receiver)
{
	struct haul *haul = patience_claim(&receiver->hauls);

	haul->counts = receiver->counts;
	receiver->counts = (struct collector_report){0};
	haul->n_copies = haul->other_bytes = 0;
	return haul;
}

static void decode(struct receiver *receiver, const struct port_burst *burst)
{
	struct admitted admitted;
	struct haul *haul;

	gate_decode(&receiver->gate, burst->frames, burst->lengths, burst->count, &admitted);
	for (unsigned i = 0; i < admitted.n_others; i++) {
		haul = new_haul(receiver);
		haul->other_bytes = MIN_OF(admitted.others[i].left, sizeof(haul->other));
		memcpy(haul->other, admitted.others[i].at, haul->other_bytes);
	}
	haul = new_haul(receiver);
	haul->n_copies = admitted.n_copies;
	memcpy(haul->copies, admitted.copies, admitted.n_copies * sizeof(*haul->copies));
	ring_publish(&receiver->hauls);
}

static void *run(void *context)
{
	struct receiver *receiver = context;
	uint64_t sleep_ns = 0;

	if (receiver->settings.settle)
		receiver->settings.settle(receiver->settings.context, receiver->thread);
	port_adopt_thread();
	while (!receiver->stopping) {
		uint64_t began_ns = clock_now_ns();
		struct port_burst burst;

		watchdog_beat("receive");
		for (burst.total = 0; inlet_receive(receiver->inlet, &burst);) {
			watchers_see(&receiver->settings.watchers, burst.frames, burst.lengths,
			             burst.count, began_ns);
			decode(receiver, &burst);
		}
		atomic_store_explicit(&receiver->heard_ns, began_ns, memory_order_release);
		engine_rest(&sleep_ns, burst.total);
	}
	receiver->heard_ns = FINISHED;
	return NULL;
}

struct receiver *receiver_new(const struct crew_settings *settings, unsigned thread,
                              struct inlet *inlet)
{
	struct receiver *receiver = pages_new(1, sizeof(*receiver));

	if (!receiver)
		return NULL;
	receiver->settings = *settings;
	receiver->thread = thread;
	receiver->inlet = inlet;
	gate_init(&receiver->gate, settings->topology, settings->plane, &receiver->counts);
	receiver->gate.spill = settings->spill;
	if (!ring_init(&receiver->hauls, RECEIVER_BURSTS_MAX, sizeof(struct haul)) &&
	    !pthread_create(&receiver->handle, NULL, run, receiver))
		return receiver;
	ring_fini(&receiver->hauls);
	pages_free(receiver);
	return NULL;
}

void receiver_free(struct receiver *receiver)
{
	if (!receiver)
		return;
	receiver->stopping = true;
	/* It may be waiting for room. */
	for (; receiver->heard_ns != FINISHED; clock_sleep_ns(WAIT_NS))
		while (ring_take(&receiver->hauls))
			ring_release(&receiver->hauls);
	pthread_join(receiver->handle, NULL);
	ring_fini(&receiver->hauls);
	pages_free(receiver);
}

/* At most a ringful, which includes all that was published before. */
static unsigned take_hauls(struct receiver *receiver, struct crew *crew, uint64_t now_ns)
{
	const struct haul *haul;
	struct admitted admitted;
	unsigned frames = 0;

	for (unsigned i = 0; i < RECEIVER_BURSTS_MAX && (haul = ring_take(&receiver->hauls)); i++) {
		admitted.n_copies = haul->n_copies;
		memcpy(admitted.copies, haul->copies, haul->n_copies * sizeof(*haul->copies));
		admitted.n_others = haul->other_bytes > 0;
		admitted.others[0] = cursor_over(haul->other, haul->other_bytes);
		crew_receive_decoded(crew, &admitted, &haul->counts, now_ns);
		frames += haul->counts.port.received;
		ring_release(&receiver->hauls);
	}
	return frames;
}

unsigned receiver_hand_over(struct receiver *receiver, struct crew *crew, uint64_t now_ns)
{
	for (unsigned frames = 0;; clock_sleep_ns(WAIT_NS)) {
		uint64_t heard_ns = atomic_load_explicit(&receiver->heard_ns, memory_order_acquire);

		frames += take_hauls(receiver, crew, now_ns);
		if (heard_ns + LAG_MAX_NS >= now_ns)
			return frames;
	}
}
