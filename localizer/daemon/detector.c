#include "localizer/daemon/detector.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/service/clock.h"
#include "common/service/log.h"
#include "common/service/watchdog.h"
#include "localizer/daemon/detector_tap.h"
#include "localizer/locate/heritage.h"

#define IDLE_WAIT_MS 20
#define BATCHES_PER_TICK_MAX 256

struct detector {
	struct bus_listener *listener;
	struct bus_sender *to_probers;
	struct handoff *handoff;
	struct tracer *tracer;
	struct counter_keeper *counter_keeper;
	struct locator *locator;
	struct detector_tap tap;
	/* Whoever waits for the lock holds the gate, so nobody takes the lock twice in a row. */
	pthread_mutex_t gate, lock;
	pthread_t thread;
	atomic_bool stopping;
};

static void lock(struct detector *detector)
{
	pthread_mutex_lock(&detector->gate);
	pthread_mutex_lock(&detector->lock);
	pthread_mutex_unlock(&detector->gate);
}

static void unlock(struct detector *detector)
{
	pthread_mutex_unlock(&detector->lock);
}

static void *detect(void *context)
{
	struct detector *detector = context;

	pthread_setname_np(pthread_self(), "detect");
	while (!detector->stopping) {
		const struct batch *batch = bus_receive(detector->listener, IDLE_WAIT_MS);

		watchdog_beat("detect");
		lock(detector);
		detector_tap_turn(&detector->tap, detector->locator, clock_now_ns());
		for (unsigned taken = 1; batch; taken++) {
			detector_tap_batch(&detector->tap, batch);
			if (batch->header.type != RECORD_COUNTER_REPORT)
				locator_handle(detector->locator, batch, clock_now_ns());
			counter_keeper_offer(detector->counter_keeper, batch);
			if (batch->header.type == RECORD_SHADOW_RESULT)
				tracer_handle(detector->tracer, batch);
			batch = taken < BATCHES_PER_TICK_MAX ? bus_receive(detector->listener, 0)
			                                     : NULL;
		}
		locator_tick(detector->locator, clock_now_ns());
		unlock(detector);
	}
	return NULL;
}

static void on_fault(void *context, const struct fault *fault)
{
	struct detector *detector = context;

	handoff_put_fault(detector->handoff, fault);
	detector_tap_verdict(&detector->tap, fault);
}

static void on_path(void *handoff, const struct path_record *record, unsigned plane)
{
	(void)plane;
	handoff_put_path(handoff, record);
}

static struct locator *new_locator(struct detector *detector, const struct config *config,
                                   uint32_t first_fault_id)
{
	struct locator_settings settings = {.topology = config->topology,
	                                    .planes = config->planes,
	                                    .n_planes = config->n_planes,
	                                    .clear_after_ns = config->clear_after_ns,
	                                    .first_fault_id = first_fault_id,
	                                    .epoch = bus_new_epoch()};
	struct locator_sinks sinks = {.faults = {on_fault, detector},
	                              .probers = bus_sink(detector->to_probers),
	                              .path = on_path,
	                              .path_context = detector->handoff};

	return locator_new(&settings, sinks, clock_now_ns());
}

/* Without the memory for this, it learns everything again. */
static void inherit(struct locator *locator, const struct locator *elder)
{
	struct translation translation;

	if (translation_init(&translation, elder->settings.topology, locator->settings.topology) ==
	    0)
		locator_inherit(locator, elder, &translation);
	translation_fini(&translation);
}

/* Several servers' recordings lack the localizer's part, and detection can do without. */
static struct tap *open_tap(const struct config *config)
{
	struct error error;
	struct tap *tap = config->n_fleet ? NULL : tap_open(config, BUS_LOCALIZER_TAP, 1, &error);

	if (!tap && !config->n_fleet)
		log_warning("%s", error.text);
	return tap;
}

static void free_detector(struct detector *detector)
{
	tap_close(detector->tap.tap);
	locator_free(detector->locator);
	bus_sender_free(detector->to_probers);
	free(detector);
}

struct detector *detector_start(const struct config *config, struct bus_listener *listener,
                                struct handoff *handoff, struct tracer *tracer,
                                struct counter_keeper *counter_keeper, uint32_t first_fault_id,
                                const struct detector *elder, struct error *error)
{
	struct detector *detector = calloc(1, sizeof(*detector));

	error_format(error, "cannot start detection: out of memory or threads");
	if (!detector)
		return NULL;
	pthread_mutex_init(&detector->gate, NULL);
	pthread_mutex_init(&detector->lock, NULL);
	detector->listener = listener;
	detector->handoff = handoff;
	detector->tracer = tracer;
	detector->counter_keeper = counter_keeper;
	detector->to_probers = bus_sender_new(config->state_dir, BUS_PROBER, error);
	if (detector->to_probers)
		detector->locator = new_locator(detector, config, first_fault_id);
	if (detector->locator)
		detector->tap.tap = open_tap(config);
	if (detector->locator && elder)
		inherit(detector->locator, elder->locator);
	if (detector->locator && pthread_create(&detector->thread, NULL, detect, detector) == 0)
		return detector;
	free_detector(detector);
	return NULL;
}

void detector_halt(struct detector *detector)
{
	if (detector && !atomic_exchange(&detector->stopping, true))
		pthread_join(detector->thread, NULL);
}

void detector_stop(struct detector *detector)
{
	if (!detector)
		return;
	detector_halt(detector);
	free_detector(detector);
}

void detector_snapshot(struct detector *detector, struct snapshot *snapshot)
{
	bool more = true;

	for (uint32_t slice = 0; more; slice++) {
		lock(detector);
		more = snapshot_take(snapshot, detector->locator, slice, clock_now_ns());
		unlock(detector);
	}
}

void detector_declare(struct detector *detector, const struct container *containers, uint32_t count)
{
	lock(detector);
	overlay_declare(&detector->locator->overlay, containers, count, clock_now_ns());
	detector_tap_containers(&detector->tap, detector->locator);
	unlock(detector);
}

void detector_recall(struct detector *detector, const struct fault *open, size_t count)
{
	lock(detector);
	recall_faults(detector->locator, open, count, clock_now_ns());
	unlock(detector);
}

size_t detector_list_open(struct detector *detector, struct fault open[OPEN_FAULTS_MAX])
{
	lock(detector);

	size_t count = locator_list_open(detector->locator, open);

	unlock(detector);
	return count;
}

size_t detector_resume(struct detector *detector, struct fault open[OPEN_FAULTS_MAX])
{
	lock(detector);

	size_t count = locator_list_open(detector->locator, open);

	handoff_resume(detector->handoff);
	unlock(detector);
	return count;
}
